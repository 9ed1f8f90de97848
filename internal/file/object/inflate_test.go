package object

import (
	"bytes"
	"compress/flate"
	"compress/zlib"
	"debug/elf"
	"encoding/binary"
	"errors"
	"hash/adler32"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	dt "github.com/dwarfdump/dwarfdump/internal/dev/dwarftest"
)

// These tests expect the same of the default build and of that with the tag libdeflate.

// sampleText returns bytes that compress about twofold.
func sampleText(size int) []byte {
	text, random := make([]byte, size), rand.New(rand.NewPCG(1, 2))
	for i := range text {
		text[i] = "aaaabbcdefghijk\x00"[random.IntN(16)]
	}
	return text
}

// deflated compresses with the standard library, which the product does not use.
func deflated(text []byte, level int) []byte {
	var out bytes.Buffer
	w, _ := zlib.NewWriterLevel(&out, level)
	w.Write(text)
	w.Close()
	return out.Bytes()
}

// withStream returns a file whose section .debug_x is a zlib stream that claims to hold size bytes.
func withStream(stream []byte, size int) dt.ELF {
	stored := new(dt.Buf).U32(uint32(elf.COMPRESS_ZLIB)).U32(0).U64(uint64(size)).U64(1).U8(stream...).Bytes
	return dt.ELF{Sections: []dt.Section{{Name: ".debug_x", Flags: elf.SHF_COMPRESSED, Data: stored}}}
}

func openSection(t *testing.T, path string, options Options) (*Input, *Section) {
	t.Helper()
	in, err := Open(t.Context(), path, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { in.Close() })
	return in, in.Files[0].Section(".debug_x")
}

func TestVerdictsOnZlibStreams(t *testing.T) {
	for _, size := range []int{1000, inflateStep + 1000} {
		text := sampleText(size)
		sound := deflated(text, flate.BestSpeed)
		body, last := sound[2:], len(sound)-1
		for name, c := range map[string]struct {
			stream []byte
			size   int
			cause  string
		}{
			"sound":                  {sound, size, ""},
			"stored blocks":          {deflated(text, flate.NoCompression), size, ""},
			"bytes after the stream": {slices.Concat(sound, make([]byte, 3*size)), size, ""},
			"many empty blocks":      {slices.Concat(sound[:2], bytes.Repeat([]byte{0, 0, 0, 0xff, 0xff}, size/2), body), size, ""},
			"an empty dictionary":    {slices.Concat([]byte{0x78, 0x20, 0, 0, 0, 1}, body), size, ""},
			"another dictionary":     {slices.Concat([]byte{0x78, 0x20, 0, 0, 0, 2}, body), size, "invalid dictionary"},
			"bad header":             {slices.Concat([]byte{0x78, 0}, body), size, "invalid header"},
			"reserved block type":    {slices.Concat(sound[:2], []byte{7}, body), size, "corrupt input"},
			"claims less":            {sound, size - 1, "size that its header claims"},
			"claims more":            {sound, size + 1, "unexpected EOF"},
			"wrong checksum":         {append(sound[:last:last], sound[last]^1), size, "invalid checksum"},
			"cut in the checksum":    {sound[:last], size, "unexpected EOF"},
			"cut in the data":        {sound[:last/2], size, "unexpected EOF"},
		} {
			path := withStream(c.stream, c.size).File(t)
			for _, access := range []Access{Read, Map, ReadWhole} {
				_, s := openSection(t, path, Options{Access: access, Ledger: new(Ledger)})
				got, err := s.Load()
				if c.cause == "" && (err != nil || !bytes.Equal(got.Data, text)) ||
					c.cause != "" && (err == nil || work.IsTransient(err) || !strings.Contains(err.Error(), c.cause)) {
					t.Errorf("%s, %d bytes, access %d: got %v, want %q", name, size, access, err, c.cause)
				}
			}
		}
	}
}

func TestInflatingGoesOnAfterAFailedRead(t *testing.T) {
	text, failure := sampleText(6*chunkSize), errors.New("the disk failed")
	path := withStream(deflated(text, flate.BestSpeed), len(text)).File(t)
	for failing := 1; ; failing++ {
		untilFailure := -1
		_, s := openSection(t, path, Options{Intercept: func() error {
			if untilFailure--; untilFailure == 0 {
				return failure
			}
			return nil
		}})
		untilFailure = failing
		if _, err := s.Load(); untilFailure > 0 && failing > 1 {
			return
		} else if !errors.Is(err, failure) || !work.IsTransient(err) {
			t.Fatalf("read %d: got %v", failing, err)
		}
		if got, err := s.Load(); err != nil || !bytes.Equal(got.Data, text) {
			t.Fatalf("after read %d: got %v", failing, err)
		}
	}
}

func TestInflatingAClosedFile(t *testing.T) {
	path := withStream(deflated([]byte("text"), flate.BestSpeed), 4).File(t)
	for _, access := range []Access{Read, Map} {
		in, s := openSection(t, path, Options{Access: access, Ledger: new(Ledger)})
		in.Close()
		if _, err := s.Load(); !errors.Is(err, fs.ErrClosed) || !work.IsTransient(err) {
			t.Errorf("access %d: got %v", access, err)
		}
	}
}

// A memory fault in C would kill the test.
func TestLibdeflateNeverReadsTheMapping(t *testing.T) {
	if !hasLibdeflate {
		t.Skip("needs the tag libdeflate")
	}
	text := sampleText(chunkSize)
	path := withStream(deflated(text, flate.BestSpeed), len(text)).File(t)
	_, s := openSection(t, path, Options{Access: Map, Ledger: new(Ledger)})
	if err := os.Truncate(path, 5000); err != nil {
		t.Skip(err) // not every system allows it for a mapped file
	}
	if _, err := s.Load(); !errors.Is(err, ErrChanged) || !work.IsTransient(err) {
		t.Errorf("got %v", err)
	}
}

// The rest of a section is being decompressed on another core when the file is cut short or closed.
func TestAccidentsAfterAPartialRead(t *testing.T) {
	text := sampleText(12 * inflateStep)
	file := withStream(deflated(text, flate.HuffmanOnly), len(text))
	for _, cut := range []bool{false, true} {
		path := file.File(t)
		in, s := openSection(t, path, Options{Access: Map, Ledger: &Ledger{Streaming: true}})
		if err := s.LoadRange(0, 1); err != nil {
			t.Fatal(err)
		}
		for s.Pieces[0].payload.mapping != nil && s.stream.published.Load() == inflateStep { // until that core has begun
			runtime.Gosched()
		}
		if cut {
			os.Truncate(path, 0) // not every system allows it for a mapped file
		}
		in.Close()
		if got, err := s.Load(); !errors.Is(err, fs.ErrClosed) && (err != nil || !bytes.Equal(got.Data, text)) {
			t.Errorf("cut %t: got other bytes, or %v", cut, err)
		}
	}
}

// A memory fault may pass, as on a network's file system. It stops the decoder in the middle of a step.
func TestInflatingGoesOnAfterAFault(t *testing.T) {
	text := sampleText(3 * inflateStep)
	file := withStream(deflated(text, flate.BestSpeed), len(text))
	path, ledger := file.File(t), &Ledger{Streaming: true}
	_, s := openSection(t, path, Options{Access: Map, Ledger: ledger})
	if s.Pieces[0].payload.mapping == nil || os.Truncate(path, inflateStep) != nil {
		t.Skip("needs a mapped file that can be cut short")
	}
	if err := ledger.Survive(path, func() error { return LoadAll(s) }); !errors.Is(err, ErrChanged) {
		t.Fatalf("got %v", err)
	}
	file.Write(t, path)
	if got, err := s.Load(); err != nil || !bytes.Equal(got.Data, text) {
		t.Errorf("got other bytes, or %v", err)
	}
}

func TestOnlyLibdeflateFillsASectionAtOnce(t *testing.T) {
	text := sampleText(touchStep + inflateStep)
	path := withStream(deflated(text, flate.NoCompression), len(text)).File(t)
	for _, streaming := range []bool{false, true} {
		ledger := &Ledger{Streaming: streaming}
		_, s := openSection(t, path, Options{Access: Map, Ledger: ledger})
		if err := s.LoadRange(0, 1); err != nil || (ledger.streams == nil) != (hasLibdeflate && !streaming) {
			t.Errorf("streaming %t: %d sections are left to verify, and %v", streaming, len(ledger.streams), err)
		}
		if got, err := s.Load(); err != nil || !bytes.Equal(got.Data, text) {
			t.Errorf("streaming %t: got other bytes, or %v", streaming, err)
		}
	}
}

// unusedLengthCode is "a" and then the length code 286, which RFC 1951 (3.2.6) says never occurs. Its checksum
// is that of 259 times "a", as if the code were 285. libdeflate 1.14 reads it so.
const unusedLengthCode = "\x78\x01\x4b\x1c\x03\x00\xd9\xa8\x62\x24"

// --verify streams, and so finds the same faults in both builds.
func TestStreamingRefusesAnUnusedCode(t *testing.T) {
	path := withStream([]byte(unusedLengthCode), 259).File(t)
	_, s := openSection(t, path, Options{Access: Map, Ledger: &Ledger{Streaming: true}})
	if _, err := s.Load(); err == nil || !strings.Contains(err.Error(), "corrupt input") {
		t.Errorf("got %v", err)
	}
}

// FuzzInflate holds a section against the standard library's reading of its stream. libdeflate lets a few faults
// in a block's codes pass, so it may accept more, but only bytes that have the stream's checksum.
func FuzzInflate(f *testing.F) {
	for _, text := range [][]byte{[]byte("text"), make([]byte, 3000), sampleText(300)} {
		for _, level := range []int{flate.HuffmanOnly, flate.NoCompression, flate.BestCompression} {
			f.Add(deflated(text, level), uint16(len(text)))
		}
	}
	f.Add([]byte(unusedLengthCode), uint16(259))
	f.Fuzz(func(t *testing.T, stream []byte, size uint16) {
		contents := withStream(stream, int(size)).Bytes()
		in, err := NewInput(t.Context(), "input", bytes.NewReader(contents), int64(len(contents)), nil, nil)
		if err != nil || size == 0 {
			t.Skip()
		}
		got, err := in.Files[0].Section(".debug_x").Load()
		var want []byte
		r, wantErr := zlib.NewReader(bytes.NewReader(stream))
		if wantErr == nil {
			want, wantErr = io.ReadAll(r)
		}
		_, badCodes := errors.AsType[flate.CorruptInputError](wantErr)
		switch {
		case wantErr == nil && len(want) == int(size):
			if err != nil || !bytes.Equal(got.Data, want) {
				t.Errorf("a sound stream gave other bytes, or %v", err)
			}
		case err != nil:
		case !hasLibdeflate || !badCodes || !bytes.Contains(stream, binary.BigEndian.AppendUint32(nil, adler32.Checksum(got.Data))):
			t.Errorf("accepted %d bytes where the standard library finds %d, and %v", size, len(want), wantErr)
		}
	})
}
