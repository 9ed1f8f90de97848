package loader_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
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
