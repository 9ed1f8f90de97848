package program

import (
	"debug/dwarf"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
)

// GoCopies holds the entries of the copies of a Go function, in the order of the file.
//
// Go's abstract entry of an inlined function lacks its file and some of its parameters, which only the copies have.
// If another package than the function's own inlined it, nothing but the name links that entry to the body.
type GoCopies struct {
	Bodies []Key // the function's own, and that of a wrapper between calling conventions
	Calls  []Key // the inlined calls that lie in the unit of the abstract entry, where the linker puts the first
}

// GoCopies returns the copies of the Go functions that have e's name. The first call reads every Go unit. It leaves
// out what damage hides, since whoever reads the damaged unit reports that.
func (e Entry) GoCopies(m *work.Meter) (GoCopies, error) {
	name, err := e.Name()
	if err != nil {
		return GoCopies{}, err
	}
	all, err := e.Unit.Sections.goFunctions(m)
	if copies := all.byName[string(name)]; copies != nil {
		return *copies, err
	}
	return GoCopies{}, err
}

// GoHasLoop reports whether a Go function in e's file has a loop over an iterator. name is the function's whole name, or
// only the part after its last dot. It reads what GoCopies does.
func (e Entry) GoHasLoop(m *work.Meter, name string) (bool, error) {
	all, err := e.Unit.Sections.goFunctions(m)
	return all.withLoops[name], err
}

// CutGoLoop reports whether a Go function is the body of a loop over an iterator, as main.f-range1 is, and returns
// the name of the function around that loop.
func CutGoLoop(name string) (outer string, isLoop bool) {
	return strings.CutSuffix(strings.TrimRight(name, "0123456789"), "-range")
}

// A goIndex lists the Go functions of a SectionSet.
type goIndex struct {
	byName    map[string]*GoCopies
	withLoops map[string]bool // see GoHasLoop
}

func (set *SectionSet) goFunctions(m *work.Meter) (goIndex, error) {
	return set.goIndex.Get(func() (goIndex, error) { return set.readGoIndex(m) })
}

var goCopySkim = NewSkim(func(a *die.Abbrev, attr dwarf.Attr) bool {
	return attr == dwarf.AttrName && a.Tag == dwarf.TagSubprogram ||
		attr == dwarf.AttrAbstractOrigin && (a.Tag == dwarf.TagSubprogram || a.Tag == dwarf.TagInlinedSubroutine)
})

// A namedGoCopies is the copies that one entry with a name leads to.
type namedGoCopies struct {
	name string
	GoCopies
}

func (set *SectionSet) readGoIndex(m *work.Meter) (goIndex, error) {
	units, err := set.Units()
	if work.IsTransient(err) {
		return goIndex{}, err
	}
	found := make([][]namedGoCopies, len(units))
	err = Scan(m, units, func(i int, u *Unit) (err error) {
		found[i], err = u.readGoCopies(m)
		return err
	})
	if work.IsTransient(err) {
		return goIndex{}, err
	}
	count := 0
	for _, list := range found {
		count += len(list)
	}
	x := goIndex{make(map[string]*GoCopies, count), map[string]bool{}}
	for _, list := range found {
		for i := range list {
			x.add(&list[i])
		}
	}
	return x, nil
}

func (x goIndex) add(f *namedGoCopies) {
	if all := x.byName[f.name]; all == nil {
		x.byName[f.name] = &f.GoCopies
	} else {
		all.Bodies, all.Calls = append(all.Bodies, f.Bodies...), append(all.Calls, f.Calls...)
	}
	if outer, isLoop := CutGoLoop(f.name); isLoop {
		x.withLoops[outer], x.withLoops[outer[strings.LastIndexByte(outer, '.')+1:]] = true, true
	}
}

func (u *Unit) readGoCopies(m *work.Meter) (found []namedGoCopies, err error) {
	if _, err := u.Root(); err != nil || u.Language() != langGo {
		return nil, err
	}
	abstract := map[uint64]int{} // from an entry's offset to its index in found; the linker puts these entries first
	for pick, err := range goCopySkim.Of(u) {
		if err != nil {
			return found, err
		}
		at := Key{u, pick.Entry}
		if pick.Depth > 1 { // an inlined call; these are too many to decode
			v := u.Value(pick)
			to, offset, err := u.Target(&v)
			if work.IsTransient(err) {
				return nil, err
			}
			if i, ok := abstract[offset]; ok && to == u {
				found[i].Calls = append(found[i].Calls, at)
			}
			continue
		}
		e, err := at.Entry()
		if err != nil {
			return found, err
		}
		name, err := e.Name()
		if err = work.WorstError(err, m.Spend(int64(len(name)), "names")); err != nil {
			return found, err
		}
		f := namedGoCopies{name: string(name)}
		if e.HasRanges() {
			f.Bodies = []Key{at}
		} else {
			abstract[at.Offset] = len(found)
		}
		found = append(found, f)
	}
	return found, nil
}
