package loader_test

import (
	"bytes"
	"debug/dwarf"
	"errors"
	"fmt"
	"iter"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"weak"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/internal/engine"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/loader"
)

// A watchedFile knows whether the memory behind its File has been collected.
type watchedFile struct {
	*loader.File
	program weak.Pointer[program.Program]
	alive   map[string]func() bool
}

func openWatched(t *testing.T, path string, debugDirs ...string) *watchedFile {
	config := engine.Config{DebugDirs: append([]string{}, debugDirs...)}
	p := surely(program.Open(t.Context(), path, config.Options()))
	return &watchedFile{(*loader.File)(engine.NewHandle(t.Context(), config, p)), weak.Make(p), map[string]func() bool{}}
}

func watch[T any](w *watchedFile, name string, part *T) {
	pointer := weak.Make(part)
	w.alive[name] = func() bool { return pointer.Value() != nil }
}

// Close begins to watch the program, at which every index points, and its files and their sections.
func (w *watchedFile) Close() error {
	p := w.program.Value()
	for i, view := range []*program.Program{p, p.Placed()} {
		watch(w, fmt.Sprint("program ", i), view)
		files, _ := view.Files()
		for _, m := range view.Modules {
			files = append(files, m.Debug)
		}
		for _, file := range files {
			w.watchFile(fmt.Sprint(file.Name, " ", i), file)
		}
	}
	return w.File.Close()
}

func (w *watchedFile) watchFile(name string, file *object.File) {
	const tiny = 16 // a smaller allocation may share its block with anything
	watch(w, name, file)
	for _, s := range file.Sections() {
		if data := s.Bytes().Data; len(data) >= tiny {
			watch(w, name+" "+s.Name, &data[0])
		}
	}
}

// pinned closes the File, and returns what is still alive while kept is.
func (w *watchedFile) pinned(t *testing.T, kept ...any) (names []string) {
	mustSucceed(t, w.Close())
	runtime.GC()
	for name, alive := range w.alive {
		if alive() {
			names = append(names, name)
		}
	}
	runtime.KeepAlive(kept)
	slices.Sort(names)
	return names
}

// suspend takes one item from each iterator among values, and leaves it waiting in its yield.
func suspend(t *testing.T, values []reflect.Value) {
	for _, v := range values {
		if v.Kind() == reflect.Func && !v.IsNil() && v.Type().CanSeq2() {
			next, stop := iter.Pull2(v.Seq2())
			next()
			t.Cleanup(stop)
		}
	}
}

func TestNoResultPinsAClosedFile(t *testing.T) {
	eachTrial(t, func(t *testing.T, tr trial) {
		// A worker that is done but has not yet exited may hold a file through one collection. A result holds it every time.
		if first := tr.pinnedByResults(t); len(first) > 0 && len(tr.pinnedByResults(t)) > 0 {
			t.Errorf("its results pin %q", first)
		}
	})
}

func (tr trial) pinnedByResults(t *testing.T) []string {
	m := tr.methods[tr.index]
	f := openWatched(t, testenv.Fixture(t, tr.fixture), testenv.DebugDir(t, tr.fixture))
	receivers := m.receivers(f.File)
	answers := slices.Concat(m.ask(receivers), m.ask(withContext(t.Context(), receivers)))
	for _, a := range answers {
		suspend(t, a.values)
	}
	pinned := f.pinned(t, receivers, answers)
	if m.method.Type.Out(0) == reflect.TypeFor[*dwarf.Data]() { // it needs its sections
		return slices.DeleteFunc(pinned, func(name string) bool { return strings.Contains(name, " .debug_") })
	}
	return pinned
}

func TestWatchedFileSeesAPin(t *testing.T) {
	f := openWatched(t, testenv.Fixture(t, "gcc-c-v5"))
	info := surely(f.program.Value().Modules[0].File.Section(".debug_info").Load()).Data
	if pinned := f.pinned(t, info[100:101]); len(pinned) == 0 || !strings.HasSuffix(pinned[0], ".debug_info") {
		t.Errorf("a slice of .debug_info pins %q", pinned)
	}
}

// The rule of a stub is an expression, and a caller's Machine comes from the rules of its callee.
func TestUnwindingPinsNothing(t *testing.T) {
	dir := testenv.Build(t, "gcc -g -fcf-protection=none -Wl,-z,lazy s.c", map[string]string{
		"s.c": `int puts(const char *); int main(void) { return puts(""); }`}, "gcc")
	f := openWatched(t, dir+"/a.out")
	stub := surely(f.Symbols("puts@plt"))[0].Address
	var row loader.UnwindRow
	mustSucceed(t, f.Unwind(stub, &row))
	if row.CFA.Kind != loader.Computed {
		t.Skipf("the rule of a stub is %v here", row.CFA)
	}
	rule := row.CFA.String()
	stack, _ := loader.Backtrace(onesMachine{}, stub.Offset, func(addr uint64) (*loader.File, loader.Address, error) {
		return f.File, loader.Address{Offset: addr}, nil
	})
	if len(stack) != 2 {
		t.Fatalf("%d frames", len(stack))
	}
	if pinned := f.pinned(t, &row, stack); len(pinned) > 0 || row.CFA.String() != rule {
		t.Errorf("%q is pinned, and the rule %s became %v", pinned, rule, row.CFA)
	}
	const rbx = 3
	if data, err := stack[1].Machine.Register(rbx); err != nil || data[0] != 1 {
		t.Errorf("a register of the caller after Close: %x, %v", data, err)
	}
}

// A onesMachine has 1 in every byte.
type onesMachine struct{}

func (onesMachine) Register(uint64) ([]byte, error) { return bytes.Repeat([]byte{1}, 8), nil }

func (onesMachine) ReadMemory(buf []byte, _ uint64) error {
	copy(buf, bytes.Repeat([]byte{1}, len(buf)))
	return nil
}

func TestMissingErrorPinsNothing(t *testing.T) {
	dir := testenv.Build(t, `gcc s.c -o full; objcopy --only-keep-debug full symbols
		objcopy --strip-all --add-gnu-debuglink=symbols full a.out`, map[string]string{"s.c": "int main(void) {}"}, "gcc", "objcopy")
	f := openWatched(t, dir+"/a.out")
	_, lookupErr := f.Lookup("absent")
	_, dataErr := f.DWARF()
	if pinned := f.pinned(t, lookupErr, dataErr); len(pinned) > 0 || !errors.Is(dataErr, loader.ErrNoDWARF) {
		t.Errorf("%v pins %q", dataErr, pinned)
	}
}

func TestResultsAfterClose(t *testing.T) {
	path := testenv.Fixture(t, "gcc-c-v5")
	f := openWithConfig(t, loader.Config{}, path)
	function, header := surely(f.FunctionsNamed("compute"))[0], f.Header()
	frame, point := surely(f.Frames(function.Start.Offset))[0], surely(f.Lookup("g_point"))[0]
	location := surely(point.Locations(dwarf.AttrLocation))[0]
	set := map[loader.Entry]bool{function.Entry: true}
	mustSucceed(t, f.Close())
	runtime.GC()
	if !set[frame.Entry] || set[point] || frame.Entry.Tag() != dwarf.TagSubprogram || frame.Function != "compute" || f.Header() != header {
		t.Errorf("after Close the frame is %+v, and the header %+v", frame, f.Header())
	}
	_, nameErr := point.Name()
	_, readErr := location.Read(&loader.StackFrame{Machine: onesMachine{}})
	_, framesErr := f.Frames(function.Start.Offset)
	for _, err := range []error{nameErr, readErr, framesErr, f.Sections()[0].Err, lastError(f.Types())} {
		if !errors.Is(err, os.ErrClosed) || !strings.HasPrefix(err.Error(), path+": ") {
			t.Errorf("got %v, want os.ErrClosed with the path", err)
		}
	}
}

// Run with -race. A collection right after Close takes away what the calls have only weak pointers to.
func TestCloseDuringEveryCall(t *testing.T) {
	eachTrial(t, func(t *testing.T, tr trial) {
		f := openFixtureCase(t, tr.fixture)
		receivers := tr.methods[tr.index].receivers(f)
		var callers sync.WaitGroup
		for _, receivers := range [][]any{receivers, withContext(t.Context(), receivers)} {
			callers.Go(func() {
				for range 3 {
					if err := tr.check(os.ErrClosed, receivers); err != nil {
						t.Error(err)
					}
				}
			})
		}
		runtime.Gosched()
		mustSucceed(t, f.Close())
		runtime.GC()
		callers.Wait()
	})
}
