package container

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// through returns the output of a shell command that reads the file "in".
func through(t *testing.T, command string, in []byte) []byte {
	t.Helper()
	dir := testenv.Build(t, "{ "+command+"; } >out", map[string]string{"in": string(in)}, strings.Fields(command)[0])
	return must(os.ReadFile(filepath.Join(dir, "out")))
}

func decompress(in []byte, limit int64) ([]byte, error) {
	return Decompress(context.Background(), Identify(in), bytes.NewReader(in), limit)
}

// samples returns text compressed in each way, without outside tools.
func samples(text string) map[Kind][]byte {
	compress := func(open func(io.Writer) io.WriteCloser) []byte {
		var b bytes.Buffer
		w := open(&b)
		must(io.WriteString(w, text))
		must(0, w.Close())
		return b.Bytes()
	}
	return map[Kind][]byte{
		XZ:   compress(func(w io.Writer) io.WriteCloser { return must(xz.NewWriter(w)) }),
		Zstd: compress(func(w io.Writer) io.WriteCloser { return must(zstd.NewWriter(w)) }),
		Gzip: compress(func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }),
	}
}

func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestDecompress(t *testing.T) {
	// Noise is stored, its repeat needs a long window, and zeros fill several chunks at the best ratio.
	noise := make([]byte, 150<<10)
	must(rand.NewChaCha8([32]byte{}).Read(noise))
	mixed := slices.Concat(noise, []byte(strings.Repeat("some text ", 999)), noise, make([]byte, 4<<20))
	for _, command := range []string{
		"xz -1c in",
		"xz -c --check=crc32 --lzma2=preset=0,dict=1MiB in", // as the kernel's build does
		"xz -0c --check=sha256 -T2 --block-size=100KiB in",
		"xz -0c --check=none in",
		`xz -0c /dev/null; head -c 99 in | xz -0; printf '\0\0\0\0'; tail -c +100 in | xz -0`,
		"zstd -qc in",
		"zstd -q --long=30 --no-check <in",
		`zstd --version >&2; printf '\x53\x2a\x4d\x18\1\0\0\0x'; head -c 99 in | zstd; tail -c +100 in | zstd`,
		"gzip -c in",
		"gzip -c in; head -c 1 /dev/zero",
		"gzip -c /dev/null; gzip -c in; head -c 10240 /dev/zero",
		"xz -0c in; head -c 511 /dev/zero",
		"zstd -qc --no-check in; head -c 511 /dev/zero",
		"gzip -c /dev/null; head -c 99 in | gzip; tail -c +100 in | gzip",
	} {
		t.Run(command, func(t *testing.T) {
			for _, want := range [][]byte{mixed, []byte("short"), nil} {
				in := through(t, command, want)
				if got, err := decompress(in, int64(len(want))); err != nil || !bytes.Equal(got, want) {
					t.Errorf("got %d bytes, %v; want the %d that went in", len(got), err, len(want))
				}
				if _, err := decompress(in, int64(len(want))-1); len(want) > 0 && !errors.Is(err, ErrLimit) {
					t.Errorf("with a limit one short of %d: got %v, want ErrLimit", len(want), err)
				}
			}
		})
	}
}

func TestDamageIsNeverSilent(t *testing.T) {
	text := strings.Repeat("the same few words ", 20)
	for kind, in := range samples(text) {
		for i := range in {
			if _, err := Decompress(t.Context(), kind, bytes.NewReader(in[:i]), math.MaxInt64); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("kind %d cut to %d bytes: got %v", kind, i, err)
			}
			damaged := bytes.Clone(in)
			damaged[i] ^= 0x11
			if got, err := Decompress(t.Context(), kind, bytes.NewReader(damaged), math.MaxInt64); err == nil && string(got) != text {
				t.Errorf("kind %d with byte %d changed: got %q", kind, i, got)
			}
		}
	}
}

// Zeros before more data may have taken the place of a member or a frame.
func TestOnlyZerosMayFollowAStream(t *testing.T) {
	for kind, in := range samples("text") {
		for _, rest := range []string{"junk", "\x00junk", "\x00\x00\x00" + string(in)} {
			if got, err := decompress(slices.Concat(in, []byte(rest)), 99); err == nil {
				t.Errorf("kind %d before %q: got %q", kind, rest, got)
			}
		}
	}
}

// The frame asks for a window of 1 GiB, and has enough blocks that they might fill it.
func TestALongZstdWindow(t *testing.T) {
	const blocks = 5000
	var frame bytes.Buffer
	z := must(zstd.NewWriter(&frame, zstd.WithEncoderCRC(false)))
	line := strings.Repeat("a few words ", 20)
	for range blocks {
		must(io.WriteString(z, line))
		must(0, z.Flush())
	}
	must(0, z.Close())
	frame.Bytes()[zstdWindowByte] = (30 - zstdMinWindowLog) << zstdExponentShift
	if got, err := decompress(frame.Bytes(), math.MaxInt64); err != nil || string(got) != strings.Repeat(line, blocks) {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
}

func TestUnsupportedFiltersAreNamed(t *testing.T) {
	for flag, want := range map[string]string{"--x86": "BCJ filter", "--delta": "delta filter"} {
		_, err := decompress(through(t, "xz -c "+flag+" --lzma2=preset=0 in", []byte("code")), 99)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", flag, err)
		}
	}
}

func TestBombsCostNoMoreThanTheLimit(t *testing.T) {
	const limit = 8 << 20
	for kind, megabyte := range samples(string(make([]byte, 1<<20))) {
		bomb := bytes.Repeat(megabyte, 1000)
		var err error
		cost := allocated(func() { _, err = decompress(bomb, limit) })
		if most := uint64(2*limit + 4*len(bomb)); !errors.Is(err, ErrLimit) || cost > most {
			t.Errorf("kind %d: got %v after allocating %d bytes", kind, err, cost)
		}
	}
}

func TestSizesThatLieAllocateLittle(t *testing.T) {
	// The block header follows 12 bytes of stream header: length, flags, filter, length of properties, dictionary.
	hugeDictionary := samples("x")[XZ]
	header := hugeDictionary[12:24]
	header[4] = 40
	binary.LittleEndian.PutUint32(header[8:], crc32.ChecksumIEEE(header[:8]))
	for name, c := range map[string]struct{ in, want string }{
		"xz dictionary of 4 GiB": {string(hugeDictionary), "x"},
		"xz chunks of 2 MiB":     {string(hugeDictionary[:24]) + strings.Repeat("\xff\xff\xff\x00\x00\x5d\x00", 99), ""},
		"zstd window of 2 TiB":   {zstdMagic + "\x00\xf8" + "\x09\x00\x00x", "x"},
		"zstd contents of 1 GiB": {zstdMagic + "\xa0\x00\x00\x00\x40" + "\x09\x00\x00x", ""},
	} {
		var got []byte
		var err error
		cost := allocated(func() { got, err = decompress([]byte(c.in), math.MaxInt64) })
		if string(got) != c.want || (err == nil) != (c.want != "") || cost > 2<<20 {
			t.Errorf("%s: got %q, %v after allocating %d bytes", name, got, err, cost)
		}
	}
}

func FuzzDecompress(f *testing.F) {
	for _, in := range samples(strings.Repeat("the same few words ", 20)) {
		f.Add(in)
	}
	f.Fuzz(func(t *testing.T, in []byte) {
		const limit = 1 << 20
		if out, err := decompress(in, limit); len(out) > limit || err != nil && out != nil {
			t.Fatalf("got %d bytes and %v", len(out), err)
		}
	})
}
