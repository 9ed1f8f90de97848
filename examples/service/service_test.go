package main

import (
	"debug/elf"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
)

func addressOf(t *testing.T, path, function string) uint64 {
	f, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	symbols, _ := f.Symbols()
	for _, s := range symbols {
		if s.Name == function {
			return s.Value
		}
	}
	t.Fatalf("%s has no %s", path, function)
	return 0
}

func expectFunction(t *testing.T, s *Service, path string, addr uint64, want string) {
	frames, err := s.Frames(t.Context(), path, addr)
	if err != nil || frames[len(frames)-1].Function != want || frames[0].Line == 0 {
		t.Errorf("%s %#x: %v, %v; want %s", path, addr, frames, err, want)
	}
}

func TestServe(t *testing.T) {
	path := testenv.Fixture(t, "gcc-c-v5")
	s := NewService(t.TempDir(), 1)
	defer s.Close()
	var out strings.Builder
	requests := fmt.Sprintf("%s %#x\r\nnonsense\n", path, addressOf(t, path, "main"))
	err := serve(s, strings.NewReader(requests), &out)
	first, second, _ := strings.Cut(out.String(), "\n")
	if err != nil || !strings.HasPrefix(first, `"main" at "`) || !strings.HasPrefix(second, "error: ") {
		t.Errorf("%v: %s", err, &out)
	}
}

func TestFilesAreEvictedUnderRequests(t *testing.T) {
	s := NewService(t.TempDir(), 1)
	defer s.Close()
	var requests sync.WaitGroup
	for _, name := range []string{"gcc-c-v5", "clang-c-v4", "gcc-c-v5-split-O2", "gcc-c-v5-zlib"} {
		path := testenv.Fixture(t, name)
		main := addressOf(t, path, "main")
		for i := range uint64(8) {
			requests.Go(func() { expectFunction(t, s, path, main+i, "main") })
		}
	}
	requests.Wait()
	if stored := storedFiles(s); len(s.files) != 1 || len(stored) != 4 {
		t.Errorf("%d files are open, and these are stored: %q", len(s.files), stored)
	}
}

func storedFiles(s *Service) []string {
	paths, _ := filepath.Glob(filepath.Join(s.dir, "*"))
	return paths
}

func TestOnlyCompleteFilesAreStored(t *testing.T) {
	dir := testenv.Build(t, "gcc -g -Wl,--build-id a.c -o full; strip -g full -o stripped; gcc -g -Wl,--build-id=none a.c -o anonymous",
		map[string]string{"a.c": "int main(void) { return 0; }"}, "gcc", "strip")
	full, stripped, anonymous := filepath.Join(dir, "full"), filepath.Join(dir, "stripped"), filepath.Join(dir, "anonymous")
	main := addressOf(t, full, "main")
	s := NewService(t.TempDir(), 1)
	defer s.Close()
	if frames, err := s.Frames(t.Context(), stripped, main); err != nil || frames[0].Function != "main" || frames[0].Line != 0 {
		t.Errorf("from symbols: %v, %v", frames, err)
	}
	expectFunction(t, s, anonymous, addressOf(t, anonymous, "main"), "main")
	if stored := storedFiles(s); len(stored) > 0 {
		t.Errorf("%q are stored", stored)
	}
	expectFunction(t, s, full, main, "main")
	expectFunction(t, s, stripped, main, "main") // its lines can come only from the stored file

	stored := storedFiles(s)[0]
	whole, _ := os.ReadFile(stored)
	const uuidAt = 28
	for _, damaged := range [][]byte{whole[:100], slices.Concat(whole[:uuidAt], []byte("else"), whole[uuidAt+4:])} {
		s.Close()
		if err := os.WriteFile(stored, damaged, 0o666); err != nil {
			t.Fatal(err)
		}
		expectFunction(t, s, full, main, "main")
	}
}

func TestFileIsDeployedAgain(t *testing.T) {
	s := NewService(t.TempDir(), 2)
	defer s.Close()
	live := filepath.Join(t.TempDir(), "live")
	for _, name := range []string{"gcc-c-v5", "clang-c-v4"} {
		contents, err := os.ReadFile(testenv.Fixture(t, name))
		if err == nil {
			err = os.WriteFile(live, contents, 0o666)
		}
		if err != nil {
			t.Fatal(err)
		}
		expectFunction(t, s, live, addressOf(t, live, "list_length"), "list_length")
	}
}

func TestReproducibleBuildTakesThePlaceOfAnother(t *testing.T) {
	s := NewService(t.TempDir(), 2)
	defer s.Close()
	const size = 1 << 18
	live, next := filepath.Join(t.TempDir(), "live"), filepath.Join(t.TempDir(), "next")
	for _, name := range []string{"gcc-c-v5", "clang-c-v4"} {
		contents, err := os.ReadFile(testenv.Fixture(t, name))
		err = errors.Join(err, os.WriteFile(next, contents, 0o666), os.Truncate(next, size),
			os.Chtimes(next, time.Time{}, time.Unix(1, 0)), os.Rename(next, live))
		if err != nil {
			t.Fatal(err)
		}
		for _, function := range []string{"list_length", "compute", "main"} {
			expectFunction(t, s, live, addressOf(t, live, function), function)
		}
	}
}

// The service sees the same as here if a new file gets the inode of a deleted one.
func TestReproducibleBuildIsCopiedOverAnother(t *testing.T) {
	dir := testenv.Build(t, "for f in one two; do gcc -g -shared -fPIC -Wl,--build-id -Df=$f a.c -o $f; done",
		map[string]string{"a.c": "int f(void) { return 0; }"}, "gcc")
	s := NewService(t.TempDir(), 2)
	defer s.Close()
	live := filepath.Join(dir, "live")
	for _, name := range []string{"one", "two"} {
		contents, err := os.ReadFile(filepath.Join(dir, name))
		if err = errors.Join(err, os.WriteFile(live, contents, 0o666), os.Truncate(live, 1<<18), os.Chtimes(live, time.Time{}, time.Unix(1, 0))); err != nil {
			t.Fatal(err)
		}
		expectFunction(t, s, live, addressOf(t, live, name), name)
	}
}

// BenchmarkThousandPrograms asks about each function of the first thousand programs and libraries among the arguments
// after -args and those of the system. It reports the heap while all are open, and its peak during their conversion.
func BenchmarkThousandPrograms(b *testing.B) {
	programs, _ := filepath.Glob("/usr/bin/*")
	libraries, _ := filepath.Glob("/usr/lib/*/*.so*")
	for b.Loop() {
		s := NewService(b.TempDir(), maxFiles)
		for _, path := range slices.Concat(flag.Args(), libraries, programs) {
			if len(s.files) < maxFiles {
				askAboutEachFunction(b, s, path)
			}
		}
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		b.ReportMetric(float64(len(s.files)), "programs")
		b.ReportMetric(float64(memory.HeapInuse)/(1<<20), "heap-MiB")
		b.ReportMetric(float64(memory.HeapSys)/(1<<20), "peak-heap-MiB")
		s.Close()
	}
}

func askAboutEachFunction(b *testing.B, s *Service, path string) {
	f, err := s.open(b.Context(), path)
	if err != nil { // a script, or a library without code
		return
	}
	for symbol, err := range f.AllSymbols() {
		if err == nil {
			_, err = s.Frames(b.Context(), path, symbol.Address.Offset)
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}
