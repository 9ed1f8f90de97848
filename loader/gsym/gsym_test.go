package gsym_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/loader"
	"github.com/dwarfdump/dwarfdump/loader/gsym"
)

// samplePath is a file that users could have stored: it was written from the fixture gcc-c-v5-O2. Every release must
// read it, so it is never written anew.
const samplePath = "testdata/sample.gsym"

const sampleBuildID = "85ece2d23dfc65e404b65eadfc82661525df9d84"

func sample() []byte { return must(os.ReadFile(samplePath)) }

func TestStoredSampleIsRead(t *testing.T) {
	f := must(gsym.Config{BuildID: must(hex.DecodeString(sampleBuildID))}.Open(samplePath))
	defer f.Close()
	for addr, want := range map[uint64]string{ // as llvm-symbolizer has them for the fixture
		0xfff:  "",
		0x1000: "main ./src/a.c:37\n",
		0x1074: "",
		0x108b: "leaf ./src/a.c:22\nmiddle ./src/a.c:27\ncompute ./src/a.c:34\n",
		0x109c: "middle ./src/a.c:28\ncompute ./src/a.c:34\n",
		0x10b0: "compute ./src/a.c:35\n",
		0x1114: "cold_path ./src/b.c:15\n",
		0x1115: "",
	} {
		if got, err := f.Frames(addr); stack(got) != want || errors.Is(err, loader.ErrNotFound) != (want == "") {
			t.Errorf("%#x: got\n%s%v\nwant\n%s", addr, stack(got), err, want)
		}
	}
	if frames := must(f.Frames(0x109c)); !frames[0].Inlined || frames[1].Inlined || frames[1].Start.Offset != 0x1080 {
		t.Errorf("%+v", frames)
	}
	var symbols []string
	for s, err := range f.AllSymbols() {
		symbols = append(symbols, fmt.Sprint(s.Name, " ", s.Address, " ", s.Size, " ", err))
	}
	want := []string{ // as nm -S has them
		"main 0x1000 116 <nil>", "compute 0x1080 49 <nil>", "never_called 0x10c0 9 <nil>", "list_length 0x10d0 42 <nil>", "cold_path 0x1100 21 <nil>",
	}
	if !slices.Equal(symbols, want) {
		t.Errorf("the symbols are %q", symbols)
	}
}

func TestFilesOfLLVMAreRead(t *testing.T) {
	for _, name := range []string{"gcc-c-v5-O2", "clang-cxx-v5-lto", "clang-c-v5-linked-ppc", "clang-c-v5-linked-riscv64", "rust"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(t.TempDir(), "llvm.gsym")
			testenv.Run(t, "llvm-gsymutil-19", "--quiet", "--convert", testenv.Fixture(t, name), "-o", path)
			f := must(gsym.Config{NoDemangle: true}.Open(path))
			defer f.Close()
			var addresses []uint64
			for s := range f.AllSymbols() {
				for offset := uint64(0); offset < s.Size; offset += 1 + s.Size/40 {
					addresses = append(addresses, s.Address.Offset+offset)
				}
			}
			for i, want := range readByLLVM(t, path, addresses) {
				if got, err := f.Frames(addresses[i]); err != nil || stack(got) != want && want != "" {
					t.Fatalf("at %#x we read\n%s%v\nand LLVM\n%s", addresses[i], stack(got), err, want)
				}
			}
		})
	}
}

// isDamageIn reports whether err says that the file of that name is damaged.
func isDamageIn(name string, err error) bool {
	damage, ok := errors.AsType[*loader.FormatError](err)
	return ok && damage.File == name && strings.HasPrefix(err.Error(), name+": ")
}

func TestEveryCutIsRefused(t *testing.T) {
	whole := sample()
	for size := range len(whole) - 3 { // the last bytes may be padding
		if _, err := (gsym.Config{}).New("cut.gsym", whole[:size]); !isDamageIn("cut.gsym", err) {
			t.Errorf("at %d of %d bytes: %v", size, len(whole), err)
		}
	}
	if path := save(t, nil); !isDamageIn(path, second(gsym.Open(path))) {
		t.Error("an empty file is not refused")
	}
}

func second(_ *gsym.File, err error) error { return err }

func TestOtherFilesAreRefused(t *testing.T) {
	const versionAt, uuidSizeAt = 4, 7
	with := func(at int, value byte) []byte { return slices.Replace(sample(), at, at+1, value) }
	for want, data := range map[string][]byte{
		"not a GSYM file":  must(os.ReadFile(testenv.Fixture(t, "gcc-c-v5"))),
		"version 2":        with(versionAt, 2),
		"of another build": sample(),
		"has no UUID":      with(uuidSizeAt, 0),
	} {
		path := save(t, data)
		if _, err := (gsym.Config{BuildID: []byte{0x85, 0xec}}).Open(path); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), path) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := gsym.Open("absent.gsym"); !errors.Is(err, fs.ErrNotExist) {
		t.Error(err)
	}
}

// TestZerosNeverChangeAnAnswer puts a hole at each offset of a file, as a download that never finished would.
func TestZerosNeverChangeAnAnswer(t *testing.T) {
	for _, whole := range [][]byte{sample(), convert(t, openProgram(t, loader.Config{}, testenv.Fixture(t, "clang-cxx-v5-lto")))} {
		sound, want := must(gsym.Config{}.New("sound", whole)), map[uint64]string{}
		for s := range sound.AllSymbols() {
			for addr := s.Address.Offset; addr <= s.Address.Offset+s.Size; addr++ {
				frames, _ := sound.Frames(addr)
				want[addr] = stack(frames)
			}
		}
		for _, size := range []int{32, 512} {
			for at := range len(whole) - 32 {
				holed := bytes.Clone(whole)
				clear(holed[at:min(at+size, len(holed))])
				f, err := gsym.Config{BuildID: must(sound.BuildID())}.New("holed", holed)
				if err != nil {
					continue
				}
				for addr, want := range want {
					if got, err := f.Frames(addr); stack(got) != want && !isDamageIn("holed", err) {
						t.Errorf("with %d zeros at %#x, %#x has\n%s%v\nwant\n%s", size, at, addr, stack(got), err, want)
						break
					}
				}
			}
		}
	}
}

// TestGarbageNeverChangesAName puts a sector of 0xff over the end of a name, as erased flash memory would.
func TestGarbageNeverChangesAName(t *testing.T) {
	whole := convert(t, openProgram(t, loader.Config{}, testenv.Fixture(t, "rust")))
	tried := 0
	for s := range must(gsym.Config{}.New("sound", whole)).AllSymbols() {
		garbled := bytes.Clone(whole)
		copy(garbled[bytes.Index(whole, []byte("\x00"+s.Name+"\x00"))+2:], bytes.Repeat([]byte{0xff}, 512))
		f, err := gsym.Config{}.New("garbled", garbled)
		if err == nil {
			_, err = f.Frames(s.Address.Offset)
		}
		if !isDamageIn("garbled", err) {
			t.Errorf("%s: %v", s.Name, err)
		}
		if tried++; tried == 50 {
			break
		}
	}
}

func TestFileThatChangesIsNotTrusted(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the file is read whole there")
	}
	other := convert(t, openProgram(t, loader.Config{}, testenv.Fixture(t, "clang-c-v5")))
	for name, change := range map[string]func(path string) error{
		"emptied":     func(path string) error { return os.Truncate(path, 0) },
		"overwritten": func(path string) error { return os.WriteFile(path, other, 0o666) },
		"touched":     func(path string) error { return os.Chtimes(path, time.Time{}, time.Unix(1, 0)) },
	} {
		path := save(t, sample())
		f := must(gsym.Open(path))
		must(f.Frames(0x1000))
		if err := change(path); err != nil {
			t.Fatal(err)
		}
		if frames, err := f.Frames(0x1000); !errors.Is(err, loader.ErrChanged) || frames != nil || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: %v, %v", name, frames, err)
		}
		for _, err := range f.AllSymbols() {
			if !errors.Is(err, loader.ErrChanged) {
				t.Errorf("%s: AllSymbols: %v", name, err)
			}
		}
		f.Close()
	}
}

func TestCloseUnderCalls(t *testing.T) {
	f := must(gsym.Open(samplePath))
	kept := must(f.Frames(0x10b0))
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			for {
				frames, err := f.Frames(0x10b0)
				if errors.Is(err, os.ErrClosed) {
					return
				}
				if !slices.Equal(frames, kept) {
					t.Errorf("%v, %v", frames, err)
					return
				}
			}
		})
	}
	runtime.Gosched()
	if err := errors.Join(f.Close(), f.Close()); err != nil {
		t.Error(err)
	}
	callers.Wait()
	if _, err := f.BuildID(); !errors.Is(err, os.ErrClosed) || stack(kept) != "compute ./src/a.c:35\n" {
		t.Errorf("after Close: %v, %v", kept, err)
	}
}

func FuzzFile(f *testing.F) {
	f.Add(sample())
	f.Add(convert(f, openProgram(f, loader.Config{}, testenv.Fixture(f, "clang-cxx-v5-lto"))))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := gsym.Config{}.New("fuzzed", data)
		if err != nil {
			if !isDamageIn("fuzzed", err) {
				t.Fatal(err)
			}
			return
		}
		for s := range file.AllSymbols() {
			for offset := uint64(0); offset <= s.Size; offset += 1 + s.Size/16 {
				frames, err := file.Frames(s.Address.Offset + offset)
				isExpected := errors.Is(err, loader.ErrNotFound) || errors.Is(err, loader.ErrTooLarge) || isDamageIn("fuzzed", err)
				if isExpected == (len(frames) > 0) || len(frames) > 0 && frames[len(frames)-1].Inlined {
					t.Fatalf("%v, %v", frames, err)
				}
			}
		}
	})
}
