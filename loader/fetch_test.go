package loader_test

import (
	"context"
	"debug/elf"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/loader"
)

// A fakeServer is a Config.Fetch that has one file.
type fakeServer struct {
	path     string
	failure  error
	requests atomic.Int64
}

func (s *fakeServer) open(t *testing.T, input string) *loader.File {
	return openWithConfig(t, loader.Config{DebugDirs: []string{}, AllowMissing: true, Fetch: func(context.Context, []byte) (string, error) {
		s.requests.Add(1)
		return s.path, s.failure
	}}, input)
}

// strippedTwin returns a copy of a program without its debug sections, and the address of its main.
func strippedTwin(t *testing.T, full string) (stripped string, main loader.Address) {
	stripped = filepath.Join(t.TempDir(), "stripped")
	testenv.Run(t, "strip", "-g", "-o", stripped, full)
	return stripped, surely(openWithConfig(t, loader.Config{}, full).Symbols("main"))[0].Address
}

func TestFetchOnlyWhenNeeded(t *testing.T) {
	server := &fakeServer{path: testenv.Fixture(t, "gcc-c-v5")}
	stripped, main := strippedTwin(t, server.path)
	f := server.open(t, stripped)
	surely(f.BuildID())
	surely(f.ELF())
	surely(f.Resolve(loader.Address{Section: ".text"}))
	offset := surely(f.FileOffset(main))
	mapping := loader.Mapping{Start: 0x7000_0000, End: 0x7000_1000, Offset: offset &^ 0xfff}
	surely(f.AddressOf(mapping, mapping.Start))
	surely(f.LoadBias(mapping, ""))
	if err := errors.Join(f.Unwind(main, new(loader.UnwindRow)), f.ReadMemory(make([]byte, 1), main)); err != nil || server.requests.Load() != 0 {
		t.Fatalf("got %v after %d requests", err, server.requests.Load())
	}
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			if frames, err := f.WithContext(t.Context()).FramesAt(main); err != nil || frames[0].Line == 0 {
				t.Errorf("got %v, %v", frames, err)
			}
		})
	}
	if callers.Wait(); server.requests.Load() != 1 {
		t.Errorf("%d requests", server.requests.Load())
	}
}

func TestUnwindFetchesDebugFrame(t *testing.T) {
	dir := t.TempDir()
	server := &fakeServer{path: filepath.Join(dir, "full")}
	surely(0, os.WriteFile(dir+"/a.c", []byte("int main(void) { return 0; }"), 0o666))
	testenv.Run(t, "gcc", "-g", "-fno-asynchronous-unwind-tables", "-Wl,--build-id", "-o", server.path, dir+"/a.c")
	stripped, main := strippedTwin(t, server.path)
	if err := server.open(t, stripped).Unwind(main, new(loader.UnwindRow)); err != nil || server.requests.Load() != 1 {
		t.Errorf("got %v after %d requests", err, server.requests.Load())
	}
}

func TestFetchIsTriedAgainUnlessTheFileDoesNotExist(t *testing.T) {
	full := testenv.Fixture(t, "gcc-c-v5")
	stripped, main := strippedTwin(t, full)
	for failure, recovers := range map[error]bool{errors.New("503"): true, context.DeadlineExceeded: true, fs.ErrNotExist: false} {
		server := &fakeServer{path: full, failure: failure}
		f := server.open(t, stripped)
		if frames := surely(f.FramesAt(main)); frames[0].Function != "main" || frames[0].Line != 0 || !errors.Is(f.CheckDWARF(), loader.ErrNoDWARF) {
			t.Errorf("during %v: got %v", failure, frames)
		}
		server.failure = nil
		frames, tried := surely(f.FramesAt(main)), surely(f.Searches())[0].Tried
		if frames[0].Line != 0 != recovers || len(tried) != 1 {
			t.Errorf("after %v: got %v, having tried %v", failure, frames, tried)
		}
	}
}

func TestResultsOutliveALateSupplement(t *testing.T) {
	const fixture = "gcc-c-v4-dwz-multi"
	server := &fakeServer{path: filepath.Join(filepath.Dir(testenv.Fixture(t, fixture)), "common.debug"), failure: errors.New("503")}
	f := server.open(t, fixtureWithout(t, fixture, "common.debug"))
	var early []loader.Entry
	for unit, err := range f.Units() {
		server.failure, early = nil, append(early, surely(unit, err).Root)
		surely(f.Lookup("main")) // its name is in the supplementary file
	}
	for _, root := range early {
		surely(root.Ranges())
		for child, err := range root.Children() {
			if parent := surely(surely(child, err).Parent()); parent != root {
				t.Errorf("the parent of %v is %v, not %v", child, parent, root)
			}
		}
	}
}

func TestADownloadOutlivesItsCallButNotClose(t *testing.T) {
	full := testenv.Fixture(t, "gcc-c-v5")
	stripped, main := strippedTwin(t, full)
	for _, closes := range []bool{false, true} {
		call, cancel := context.WithCancel(t.Context())
		arrived, requests := make(chan struct{}), 0
		f := openWithConfig(t, loader.Config{Fetch: func(ctx context.Context, _ []byte) (string, error) {
			requests++
			cancel()
			select {
			case <-arrived:
			case <-ctx.Done():
			}
			return full, ctx.Err()
		}}, stripped)
		if _, err := f.WithContext(call).FramesAt(main); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		if closes {
			surely(0, f.Close()) // it waits for the download
			continue
		}
		close(arrived)
		if frames := surely(f.FramesAt(main)); frames[0].Line == 0 || requests != 1 {
			t.Errorf("got %v after %d requests", frames, requests)
		}
	}
}

func TestAServerThatIsDownIsSpared(t *testing.T) {
	const calls = 200
	server := &fakeServer{failure: errors.New("503")}
	stripped, main := strippedTwin(t, testenv.Fixture(t, "gcc-c-v5"))
	f := server.open(t, stripped)
	for range calls {
		surely(f.FramesAt(main))
	}
	if n := server.requests.Load(); n < 2 || n > calls/10 {
		t.Errorf("%d requests", n)
	}
}

// A Fetch that was written for a download during Open may rely on that context's values, and give a relative path.
func TestALateFetchIsLikeOneDuringOpen(t *testing.T) {
	type key struct{}
	full := testenv.Fixture(t, "gcc-c-v5")
	stripped, _ := strippedTwin(t, full)
	ctx, cancel := context.WithCancel(context.WithValue(t.Context(), key{}, filepath.Base(full)))
	f := surely(loader.Config{Fetch: func(ctx context.Context, _ []byte) (string, error) {
		path, _ := ctx.Value(key{}).(string)
		return path, ctx.Err()
	}}.Open(ctx, stripped))
	defer f.Close()
	cancel()
	t.Chdir(filepath.Dir(full))
	if err := f.CheckDWARF(); err != nil {
		t.Error(err)
	}
}

func TestEveryMethodAnswersFromAServerAsFromTheDisk(t *testing.T) {
	full := testenv.Fixture(t, "gcc-c-v5")
	stripped, config := filepath.Join(t.TempDir(), "stripped"), loader.Config{DebugFile: full, AllowMissing: true}
	for _, flag := range []string{"--strip-all", "--strip-sections"} {
		testenv.Run(t, "llvm-objcopy-19", flag, full, stripped)
		local := openWithConfig(t, config, stripped)
		for _, m := range apiMethods(t, local) {
			if len(m.arguments[0]) > 0 && m.arguments[0][0].Type() == reflect.TypeFor[loader.Address]() {
				inText := append([]reflect.Value{reflect.ValueOf(loader.Address{Section: ".text", Offset: 16})}, m.arguments[0][1:]...)
				m.arguments = slices.Insert(m.arguments, 0, inText)
			}
			if m.name == "loader.File.Searches" { // the two differ by design
				continue
			}
			remote := (&fakeServer{path: full}).open(t, stripped)
			want := m.ask(m.receivers(local))
			for i, got := range m.ask(m.receivers(remote)) {
				if got.text.String() != want[i].text.String() {
					t.Errorf("%s, %s: got %.200q, want %.200q", flag, m.name, &got.text, &want[i].text)
				}
			}
			remote.Close()
		}
	}
}

// Kernel modules are object files, and are stripped like programs.
func TestAnObjectFileKeepsItsAnswersAfterADownload(t *testing.T) {
	dir := t.TempDir()
	surely(0, os.WriteFile(dir+"/a.c", []byte("int other(void) { return 1; } int main(void) { return 0; }"), 0o666))
	testenv.Run(t, "gcc", "-g", "-r", "-ffunction-sections", "-Wl,--build-id", "-o", dir+"/full", dir+"/a.c")
	testenv.Run(t, "objcopy", "--only-keep-debug", dir+"/full", dir+"/debug")
	stripped, main := strippedTwin(t, dir+"/full")
	headers := surely(elf.Open(stripped))
	defer headers.Close()
	code := headers.Section(".text.main")
	f := (&fakeServer{path: dir + "/debug"}).open(t, stripped)
	for range 2 {
		var row loader.UnwindRow
		buf := make([]byte, code.Size)
		if err := errors.Join(f.Unwind(main, &row), f.ReadMemory(buf, main)); err != nil || row.Start != main || !slices.Equal(buf, surely(code.Data())) {
			t.Errorf("got a row at %v, the code %x and %v", row.Start, buf, err)
		}
		if offset, err := f.FileOffset(main); offset != code.Offset {
			t.Errorf("got the offset %#x and %v, want %#x", offset, err, code.Offset)
		}
		surely(0, f.CheckDWARF())
	}
}

func TestSymbolsFromAServerDoNotEndTheSearch(t *testing.T) {
	full := testenv.Fixture(t, "gcc-c-v5")
	symbols, main := strippedTwin(t, full)
	testenv.Run(t, "strip", "-o", symbols+".bare", symbols)
	server := &fakeServer{path: symbols}
	f := server.open(t, symbols+".bare")
	for _, path := range []string{symbols, symbols, full} {
		server.path = path
		if frames := surely(f.FramesAt(main)); frames[0].Function != "main" || frames[0].Line != 0 != (path == full) {
			t.Errorf("with %s: got %v", path, frames)
		}
	}
}
