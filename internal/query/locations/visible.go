package locations

import (
	"debug/dwarf"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/decode/lists"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/addresses"
)

// locals holds the variables of one function, from the blocks that cover an address, innermost block
// first. It is cached and shared between goroutines, so it never changes once it is made.
type locals struct {
	list         []local
	language     language.Code
	hasNamesakes bool // two of the variables have the same name, so one may hide the other
}

// A local is a parameter or a local variable, with the scope that it is listed in.
type local struct {
	Declaration
	scope           program.Entry
	depth           int  // of scope: 0 for the function itself, and more for a block
	inCodelessBlock bool // the variable belongs to a block inside scope that has no code left
}

// sourceName returns the name without the "&" that Go puts before a variable that it moved to the heap.
func (v *local) sourceName() string { return strings.TrimPrefix(v.Name, "&") }

func (l *locals) findNamesakes() {
	names := make([]string, len(l.list))
	for i := range l.list {
		names[i] = l.list[i].sourceName()
	}
	slices.Sort(names)
	l.hasNamesakes = len(slices.Compact(names)) < len(l.list)
}

// A precedence ranks the variables of one name at one position in the source. The name means the
// variable with the greatest precedence. The elements are compared in order, and prefer a variable that:
//   - is not in a block without code;
//   - has been declared by that position;
//   - lies in a deeper block;
//   - in Go, is not captured by the closure;
//   - in Go, is declared on a later line.
type precedence [5]int

// precedence returns the precedence of v at a position. DWARF gives a variable the whole of its block,
// but in C, C++ and Go the name keeps its outer meaning until the declaration. In Go that includes the
// declaration's own line, as in n := n + 1.
func (l *locals) precedence(v *local, at program.Position) precedence {
	declared := true
	switch {
	case v.Parameter || at.Line == 0:
	case l.language == language.Go:
		declared = v.Line < at.Line || v.isCaptured()
	case l.language.IsCFamily():
		declared = v.Line <= at.Line || v.File != at.File
	}
	c := precedence{oneIf(!v.inCodelessBlock), oneIf(declared), v.depth}
	if l.language == language.Go {
		c[3], c[4] = oneIf(!v.isCaptured()), v.Line
	}
	return c
}

func (c precedence) less(than precedence) bool { return slices.Compare(c[:], than[:]) < 0 }

func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (v *local) isCaptured() bool { return v.Entry.Has(language.AttrGoClosureOffset) }

// appendVisible appends the locals that are in scope at the address, with their locations. frame is the
// index of their function among the inlined calls there.
func (lc *locator) appendVisible(all []Variable, l *locals, frame int) ([]Variable, error) {
	var at program.Position
	if l.hasNamesakes || l.language == language.Go {
		var err error
		at, err = lc.position(frame)
		if err != nil {
			return nil, err
		}
	}
	first := len(all)
	var visible []*local // parallel to all[first:], and only filled if there are namesakes
	listed := map[nameAndLine]bool{}
	for i := range l.list {
		v := &l.list[i]
		inScope, err := lc.inStartScope(v)
		if err != nil {
			return nil, err
		}
		if !inScope || l.language == language.Go && !v.Parameter && !v.isCaptured() && 0 < at.Line && at.Line < v.Line {
			continue
		}
		location, err := lc.locate(v.Entry, 0)
		if err != nil {
			return nil, err
		}
		if l.hasNamesakes {
			id := nameAndLine{v.Name, v.Line}
			if v.inCodelessBlock && listed[id] && location.Kind == OptimizedOut {
				continue // a variable of this name and line is listed already; each use of a macro can leave one
			}
			visible, listed[id] = append(visible, v), true
		}
		all = append(all, Variable{Declaration: &v.Declaration, Frame: frame, Location: location})
	}
	l.markShadowed(all[first:], visible, at)
	return all, nil
}

// markShadowed sets all[i].Shadowed if a variable of the same name has a greater precedence than
// visible[i]. Variables of equal precedence, such as the parameters of a pack, do not hide each other.
// A variable of a block without code hides nothing, since it may not be in scope.
func (l *locals) markShadowed(all []Variable, visible []*local, at program.Position) {
	best := map[string]precedence{}
	for _, v := range visible {
		if c := l.precedence(v, at); !v.inCodelessBlock && v.Name != "" && best[v.sourceName()].less(c) {
			best[v.sourceName()] = c
		}
	}
	for i, v := range visible {
		all[i].Shadowed = l.precedence(v, at).less(best[v.sourceName()])
	}
}

// position returns the source position at the address for one of the inlined calls there, 0 being the
// innermost. It returns the zero Position if that is not known.
func (lc *locator) position(frame int) (at program.Position, err error) {
	if lc.frames == nil {
		err = lc.addresses.Frames(lc.meter, lc.addr, func(found []addresses.Frame) { lc.frames = slices.Clone(found) })
	}
	if frame < len(lc.frames) {
		at.File, at.Line = lc.frames[frame].File, int(lc.frames[frame].Line)
	}
	return at, err
}

// inStartScope reports whether the address lies in the part of its block to which DW_AT_start_scope
// limits v. It returns true if v lacks that attribute.
func (lc *locator) inStartScope(v *local) (bool, error) {
	start, ok := v.Entry.Value(dwarf.AttrStartScope)
	if !ok {
		return true, nil
	}
	u := v.Entry.Unit
	if u.Version < 4 || !u.IsRangeList(&start) { // an offset from the block's start, as always before version 4
		ranges, err := lc.space.AppendRanges(lc.meter, nil, v.scope)
		if len(ranges) == 0 || !ranges[0].Contains(lc.addr) { // the offset applies only to the block's first range
			return true, err
		}
		return lc.addr-ranges[0].Low >= start.Uint, err
	}
	list, inScope := attribute{query: lc.query, holder: v.Entry, value: start}, false
	err := list.eachListEntry(func(entry *lists.Entry) (more bool, _ error) {
		inScope = entry.Low <= lc.addr && lc.addr < entry.High
		return !inScope, nil
	})
	return inScope, err
}
