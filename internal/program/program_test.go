package program

import (
	"bytes"
	"context"
	"debug/dwarf"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	dt "github.com/dwarfdump/dwarfdump/internal/dev/dwarftest"
	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/internal/file/locate"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func openPath(t *testing.T, path string, options Options) *Program {
	p := must(Open(t.Context(), path, options))
	t.Cleanup(func() { p.Close() })
	return p
}

func programOf(t *testing.T, file dt.ELF) *Program {
	contents := file.Bytes()
	return must(New(t.Context(), "input", bytes.NewReader(contents), int64(len(contents)), Options{}))
}

func named(tag dwarf.Tag, name string) *dt.Entry {
	return dt.E(tag, dt.Str(dwarf.AttrName, dt.FormString, name)).As(name)
}

// If every reference leads to a unit of Program.Units, an entry has one Key however it is reached.
func TestEveryReferenceLeadsIntoUnits(t *testing.T) {
	for _, name := range testenv.Fixtures(t, ".") {
		options := Options{Options: locate.Options{DebugDirs: []string{testenv.DebugDir(t, name)}}}
		units := must(openPath(t, testenv.Fixture(t, name), options).Placed().Units())
		for _, u := range units {
			for w := must(u.Walk()); w.Next(); {
				for v := range (Entry{w.Entry, u}).All() {
					if v.Class.IsReference() && !slices.Contains(units, must(u.Follow(v)).Unit) {
						t.Errorf("%s: the reference at %#x of %s leads out", name, v.Offset, u.Sections.File.Name)
					}
				}
			}
		}
	}
}

// The tree is deep enough, and is asked about often enough, that both descendToParent and Scopes answer.
func TestParentAndFindEntry(t *testing.T) {
	parents := map[string]string{}
	var grow func(name string, depth int) *dt.Entry
	grow = func(name string, depth int) *dt.Entry {
		e := named(dwarf.TagStructType, name)
		children := map[bool]int{true: 4, false: 1}[depth < 3]
		for i := 0; i < children && depth < maxDescentDepth+3; i++ {
			child := fmt.Sprint(name, "/", i)
			parents[child] = name
			e.With(grow(child, depth+1))
		}
		return e
	}
	built := dt.Program{Units: []dt.Unit{{Root: grow("root", 0)}}}.Build()
	u := must(programOf(t, built.ELF()).Units())[0]
	starts, asked := map[uint64]bool{u.First: true}, 0
	for child, parent := range parents {
		if asked++; asked%(2*maxReads) == 0 {
			u.Release()
		}
		starts[built.Offset(child)] = true
		if got := must(must(u.EntryAt(built.Offset(child))).Parent()); got.Offset != built.Offset(parent) {
			t.Fatalf("the parent of %s is %s", child, must(got.Name()))
		}
	}
	if must(must(u.Root()).Parent()).Valid() {
		t.Error("the root has a parent")
	}
	for off := range u.End {
		if must(u.FindEntry(off)).Valid() != starts[off] {
			t.Fatalf("FindEntry is wrong at %#x", off)
		}
	}
}

func TestPointQueriesKeepLittle(t *testing.T) {
	root := named(dwarf.TagCompileUnit, "a.c")
	for i := range 3000 {
		root.With(named(dwarf.TagVariable, fmt.Sprint("v", i)))
	}
	built := dt.Program{Units: []dt.Unit{{Root: root}}}.Build()
	u := must(programOf(t, built.ELF()).Units())[0]
	if name := must(must(u.Root()).Name()); string(name) != "a.c" || u.abbrevs.decodes.Load() != 0 {
		t.Errorf("the root, %s, took %d tables", name, u.abbrevs.decodes.Load())
	}
	must(must(u.EntryAt(built.Offset("v2999"))).Parent())
	if _, scanned := u.scopes.Peek(); scanned {
		t.Error("one Parent listed all scopes")
	}
	if marks := must(u.Scopes()).marks; u.End-marks[len(marks)-1].offset > 2*markSpacing {
		t.Error("FindEntry would walk over a long run of entries without children")
	}
}

func TestZerosBetweenUnits(t *testing.T) {
	for _, order := range []bool{false, true} {
		built := dt.Program{BigEndian: order, Units: []dt.Unit{{Root: named(dwarf.TagCompileUnit, "a.c")}}}.Build()
		unit := built.Section(".debug_info")
		for _, size := range []int{4, 8, 13, 15, 16, 17, 18, 19, 3 * peekSize} {
			zeros := make([]byte, size)
			p := programOf(t, built.ELF().With(".debug_info", slices.Concat(unit, zeros, unit, zeros)))
			units, err := p.Units()
			wantErrors := 0
			if size >= leastAlignment {
				wantErrors = 2
			}
			counted := err == nil || strings.Contains(err.Error(), fmt.Sprint(size, " bytes of zeros"))
			if len(units) != 2 || len(p.UnitErrors()) != wantErrors || !counted {
				t.Errorf("big-endian %t, %d zeros: %d units, and %v", order, size, len(units), p.UnitErrors())
			}
		}
	}
}

func TestZerosInPlaceOfEntries(t *testing.T) {
	rootWith := func(producer string, deep bool) *dt.Entry {
		root := dt.E(dwarf.TagCompileUnit, dt.Str(dwarf.AttrProducer, dt.FormString, producer))
		for i, parent := 0, root; i < 200; i++ {
			child := named(dwarf.TagNamespace, fmt.Sprint("n", i))
			parent.With(child)
			if deep {
				parent = child
			}
		}
		return root
	}
	for name, c := range map[string]struct {
		root            *dt.Entry
		zeroed, damaged bool
	}{
		"unfinished":   {rootWith("GNU C17", false), true, true},
		"room to grow": {rootWith("zig 0.15.1", false), true, false},
		"deep":         {rootWith("GNU C17", true), false, false},
	} {
		built := dt.Program{Units: []dt.Unit{{Root: c.root}}}.Build()
		info := slices.Clone(built.Section(".debug_info"))
		if c.zeroed {
			clear(info[built.Offset("n100"):])
		}
		units, listErr := programOf(t, built.ELF().With(".debug_info", info)).Units()
		var childErr error
		children := 0
		for _, childErr = range must(units[0].Root()).Children() {
			children++
		}
		// The error takes the place of n99, since the zeros may have cut its name short.
		if (listErr != nil) != c.damaged || (childErr != nil) != c.damaged || c.damaged && children != 100 {
			t.Errorf("%s: %d children: %v, %v", name, children, listErr, childErr)
		}
	}
}

func TestNASMsNullEntries(t *testing.T) {
	for producer, damaged := range map[string]bool{"NASM 2.16.01": false, "GNU AS 2.40": true} {
		function := dt.E(dwarf.TagSubprogram, dt.Num(dwarf.AttrFrameBase, dt.FormData4, 0))
		root := dt.E(dwarf.TagCompileUnit, dt.Str(dwarf.AttrProducer, dt.FormString, producer)).With(function)
		built := dt.Program{Units: []dt.Unit{{Root: root}}}.Build()
		info := append(slices.Clone(built.Section(".debug_info")), 0, 0, 0, 0)
		info[0] += 4
		var err error
		for _, err = range must(must(programOf(t, built.ELF().With(".debug_info", info)).Units())[0].Root()).Children() {
		}
		if (err != nil) != damaged {
			t.Errorf("%s: %v", producer, err)
		}
	}
}

// With LTO one split file has several units, which refer to each other.
func TestReferenceFindsTheOtherSkeleton(t *testing.T) {
	skeleton := func(id uint64) dt.Unit {
		return dt.Unit{Type: dt.UnitSkeleton, ID: id, Root: dt.E(dwarf.TagSkeletonUnit, dt.Str(dwarf.AttrDwoName, dt.FormString, "x.dwo"))}
	}
	call := dt.E(dwarf.TagInlinedSubroutine, dt.Ref(dwarf.AttrAbstractOrigin, dt.FormRefAddr, "callee")).As("call")
	built := dt.Program{Units: []dt.Unit{skeleton(1), skeleton(2), skeleton(3),
		{Type: dt.UnitSplitCompile, ID: 1, Root: dt.E(dwarf.TagCompileUnit).With(call)},
		{Type: dt.UnitSplitCompile, ID: 2, Root: dt.E(dwarf.TagCompileUnit).With(named(dwarf.TagSubprogram, "callee"))},
	}}.Build()
	dir := t.TempDir()
	built.DWO().Write(t, dir+"/x.dwo")
	main := must(openPath(t, built.ELF().Write(t, dir+"/x"), Options{}).MainUnits())
	callee := must(must(must(main[0].Split()).EntryAt(built.Offset("call"))).Original())
	if callee.Unit.Skeleton() != main[1] || main[2].paired.Done() {
		t.Error("the reference must pair its own skeleton, and no other")
	}
}

func TestMissingSplitFilesAreReportedInTheOrderOfTheUnits(t *testing.T) {
	var skeletons []dt.Unit
	var want, got []string
	for i := range 4 {
		want = append(want, fmt.Sprint(i, ".dwo"))
		root := dt.E(dwarf.TagSkeletonUnit, dt.Str(dwarf.AttrDwoName, dt.FormString, want[i]))
		skeletons = append(skeletons, dt.Unit{Type: dt.UnitSkeleton, ID: uint64(i + 1), Root: root})
	}
	options := Options{AllowMissing: true, Searched: func(s *locate.Search) { got = append(got, s.Name) }}
	p := openPath(t, dt.Program{Units: skeletons}.Build().ELF().File(t), options)
	units := must(p.MainUnits())
	// The searches end in the reverse order, as those of racing goroutines can.
	err := ScanWith(p.Meter(t.Context()), make([]struct{}, 1), units, func(_ *struct{}, i int, _ *Unit) error {
		_, err := units[len(units)-1-i].Split()
		return err
	})
	must(p.Units()) // must not report them again
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v and %v, want %v", got, err, want)
	}
}

func TestOneStringReadsOneChunk(t *testing.T) {
	const size = 4 << 20
	long := bytes.Repeat([]byte{'x'}, 300<<10) // longer than a chunk
	others := bytes.Repeat([]byte("y\x00"), size/2)
	strs := slices.Concat(others, long, []byte("\x00short\x00"), others, []byte("no end"))
	var reads atomic.Int32
	count := func() error { reads.Add(1); return nil }
	set := openPath(t, dt.ELF{}.With(".debug_str", strs).File(t), Options{Intercept: count}).Modules[0].Plain
	reads.Store(0)
	stringAt := func(off int) ([]byte, error) { return set.String(&die.Value{Class: die.ClassStrp, Uint: uint64(off)}) }
	if got := must(stringAt(size + len(long) + 1)); string(got) != "short" || reads.Load() != 1 {
		t.Errorf("%q took %d reads", got, reads.Load())
	}
	if got := must(stringAt(size)); !bytes.Equal(got, long) || reads.Load() != 2 {
		t.Errorf("%d bytes took %d reads", len(got), reads.Load())
	}
	for _, off := range []int{len(strs) - 2, len(strs)} {
		if got, err := stringAt(off); err == nil {
			t.Errorf("at %#x: %q", off, got)
		}
	}
}

func TestScanGoesOnOnlyAfterDamage(t *testing.T) {
	unit := dt.Unit{Root: dt.E(dwarf.TagCompileUnit)}
	p := programOf(t, dt.Program{Units: slices.Repeat([]dt.Unit{unit}, 10)}.Build().ELF())
	units := must(p.Units())
	damage, transient := errors.New("damage"), work.Transient(errors.New("transient"))
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for _, c := range []struct {
		ctx    context.Context
		errs   map[int]error
		visits int
		want   error
	}{
		{t.Context(), map[int]error{2: damage, 5: errors.New("later")}, 10, damage},
		{t.Context(), map[int]error{2: damage, 5: transient}, 6, transient},
		{ended, nil, 0, context.Canceled},
	} {
		visits := []int{0}
		err := ScanWith(p.Meter(c.ctx), visits, units, func(count *int, i int, _ *Unit) error {
			*count++
			return c.errs[i]
		})
		if err != c.want || visits[0] != c.visits {
			t.Errorf("got %v after %d visits, want %v after %d", err, visits[0], c.want, c.visits)
		}
	}
}
