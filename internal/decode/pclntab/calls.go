package pclntab

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// A Call is one call that was inlined into a function, directly or into another such call.
type Call struct {
	Name      String // of the function that is called
	StartLine uint32 // where that function is declared; 0 before Go 1.20
	Parent    int32  // the call that holds this one, which has a lower index, or NoCall
	File      String // with Line, where the call is written
	Line      uint32
	Start     uint32 // the offset in the function of the call's lowest address, including the calls inside it
}

// HasCalls reports whether the table says that calls were inlined into f. It is false before Go 1.18.
func (f *Function) HasCalls() bool { return f.calls != 0 }

// CheckCalls returns an error if the table's inlined calls are not read, so that a function without any proves nothing.
func (t *Table) CheckCalls() error {
	if t.version < go118 {
		return fmt.Errorf("%s: inlined calls in the table of a Go older than 1.18: %w", t.Section.File, errors.ErrUnsupported)
	}
	return nil
}

// Calls returns the calls that were inlined into function i, and how many bytes it read for them.
func (t *Table) Calls(i int) (calls []Call, work uint64, err error) {
	var r Reader
	f := &r.Function
	if err := r.enter(t, i); err != nil || !f.HasCalls() {
		return nil, r.Work, err
	}
	if t.InlineTrees == nil {
		return nil, 0, t.damaged(f.record, "the Go runtime's data does not say where the inlined calls are listed")
	}
	// No field gives the number of calls, but the last has code, since a call comes before those inside it.
	steps, last := r.calls, int32(NoCall)
	for steps.end < f.End {
		call := steps.seek(steps.end)
		if last = max(last, call); call < NoCall {
			return nil, 0, t.damaged(f.record, unsoundCall)
		}
	}
	if work = 2 * (steps.Pos() - steps.first); last == NoCall {
		return nil, work, nil
	}
	if _, ok := t.treeRecord(t.InlineTrees, f, last); !ok { // this bounds the allocation
		return nil, work, t.damaged(f.record, unsoundCall)
	}
	calls, steps = make([]Call, int(last)+1), r.calls
	work += treeRecordSize * uint64(len(calls))
	if err := r.readCalls(calls); err != nil {
		return nil, work + r.Work, err
	}
	for from := f.Start; from < f.End; from = steps.end {
		for n := steps.seek(from); n > NoCall && calls[n].Start == noStart; n = calls[n].Parent {
			calls[n].Start = uint32(from - f.Start)
		}
	}
	return calls, work + r.Work, nil
}

const unsoundCall = "an inlined call has no sound record"

// readCalls fills in all of calls but their Start. r must be at the start of their function. A call's record gives
// only its site: an instruction whose row has the call's position and parent.
func (r *Reader) readCalls(calls []Call) error {
	t, f := r.table, &r.Function
	sites := make([]uint64, 0, 64) // each has the site in its high half, and the index of the call in its low half
	for n := range calls {
		record, ok := t.treeRecord(t.InlineTrees, f, int32(n))
		if !ok {
			return t.damaged(f.record, unsoundCall)
		}
		calls[n] = Call{Name: record.name, StartLine: record.startLine, Parent: NoCall, Start: noStart}
		sites = append(sites, uint64(record.site)<<32|uint64(n))
	}
	slices.Sort(sites)
	// The compiler leaves site 0 for a call that initializes a global. If the code there lies in such a call, it tells nothing.
	_, isFirstUnsited := slices.BinarySearch(sites, uint64(r.calls.seek(f.Start)))
	for _, key := range sites {
		site, n := key>>32, int32(uint32(key))
		found, err := r.advance(f.Start + site)
		switch {
		case err != nil:
			return err
		case site == 0 && isFirstUnsited:
		case !found || r.Call >= n:
			return t.damaged(f.record, unsoundCall)
		default:
			calls[n].Parent, calls[n].File, calls[n].Line = r.Call, r.File, r.Line
		}
	}
	return nil
}

// noStart is the Start of a call that has no code.
const noStart = 1<<32 - 1

// A treeRecord is one record of an inline tree.
type treeRecord struct {
	name      String
	startLine uint32
	site      uint32 // the offset in the function of an instruction whose row is that of the call
}

const treeRecordSize = 16

// treeRecord reads record i of f's inline tree, and reports whether it makes sense.
func (t *Table) treeRecord(trees *wire.Section, f *Function, i int32) (record treeRecord, ok bool) {
	size, nameAt := uint64(treeRecordSize), uint64(4)
	if t.version == go118 {
		size, nameAt = 20, 12
	}
	c := trees.At(uint64(f.tree) + size*uint64(i) + nameAt)
	name, site := c.U32(), c.U32()
	if t.version >= go120 {
		record.startLine = c.U32()
	}
	record.site = site
	record.name, ok = t.stringIn(t.names, t.units, name)
	isZeros := name == 0 && site == 0
	if t.version >= go120 && (name == 0 || site == 0) { // either may be 0, but then the line vouches for it
		first, _ := t.Function(0)
		isZeros = record.startLine == 0 || name == 0 && record.startLine != first.StartLine
	}
	return record, ok && c.Err() == nil && !isZeros && uint64(site) < f.End-f.Start
}

// AreInlineTrees reports whether trees starts at the symbol go:func.*, by checking that the inline trees
// of the first functions make sense there. The runtime keeps the symbol's address in a field that
// moves from one release to the next, so a caller has to try each address that may be it.
func (t *Table) AreInlineTrees(trees *wire.Section) bool {
	const mostTried = 64
	tried, sound := 0, 0
	for i := 0; i < t.Len && tried < mostTried; i++ {
		f, err := t.Function(i)
		if err != nil || !f.HasCalls() {
			continue
		}
		tried++
		if record, ok := t.treeRecord(trees, &f, 0); ok && t.startsString(record.name) {
			sound++
		}
	}
	return sound > tried*3/4 // not all, so that one damaged tree does not cost the others
}
