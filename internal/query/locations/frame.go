package locations

import (
	"cmp"
	"debug/dwarf"
	"sync"

	"github.com/dwarfdump/dwarfdump/internal/decode/cfi"
	"github.com/dwarfdump/dwarfdump/internal/object"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/spans"
)

// A frameIndex finds the call frame information of an address.
type frameIndex struct {
	mu      sync.Mutex // a cfi.Table is not safe for concurrent use
	entries []frameEntry
	spans   spans.Table
}

type frameEntry struct {
	table  *cfi.Table
	record cfi.Record
}

// readFrames leaves out what is damaged: a location is right without the rule for its base.
func (m *module) readFrames() (*frameIndex, error) {
	x := &frameIndex{}
	var covered []spans.Span
	for _, section := range []*object.Section{m.placed.File.Section(".eh_frame"), m.placed.Debug.Section(".debug_frame")} {
		contents, err := section.Load()
		if err != nil || len(section.Pieces) == 0 {
			continue
		}
		file := section.File
		table := cfi.NewTable(contents, file.SectionAddress(section.Pieces[0].Index), section.Name == ".eh_frame", &file.ELF.FileHeader)
		for record, err := range table.Records() {
			if err != nil || record.Kind != cfi.KindFDE {
				continue
			}
			if fde, err := table.FDE(record); err == nil && m.loaded(fde.Start) {
				covered = append(covered, spans.Span{Low: fde.Start, High: fde.End, Item: len(x.entries)})
				x.entries = append(x.entries, frameEntry{table, record})
			}
		}
	}
	x.spans = spans.NewTable(covered)
	return x, nil
}

// cfa returns the canonical frame address at addr, or nil unless that is a register plus an offset.
func (m *module) cfa(u *program.Unit, addr uint64) *Location {
	x, _ := m.frames.Get(m.readFrames)
	span, ok := x.spans.Find(addr)
	if !ok {
		return nil
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	entry := x.entries[span.Item]
	fde, err := entry.table.FDE(entry.record)
	if err != nil {
		return nil
	}
	var rule cfi.Rule
	err = fde.Rows(func(row *cfi.Row) bool {
		if row.Location <= addr {
			rule = row.CFA
		}
		return row.Location <= addr
	})
	if err != nil || rule.Kind != cfi.RuleRegister || rule.InMemory {
		return nil
	}
	return &Location{Kind: RegisterOffset, Register: rule.Base, RegisterName: registersOf(u).ABIName(rule.Base), Offset: rule.Offset}
}

// A stackFrame finds the bases of one function at one point, when a location first needs them.
type stackFrame struct {
	*query
	function program.Entry
	point
	base, cfa *Location
	hasCFA    bool // cfa has been looked for
}

func (q *query) newStackFrame(function program.Entry, addr uint64) (*stackFrame, error) {
	ranges, err := function.AppendRanges(nil)
	return &stackFrame{query: q, function: function, point: point{addr, len(ranges) > 0 && ranges[0].Low == addr}}, err
}

// resolve sets the Base of l and of its pieces.
func (f *stackFrame) resolve(l *Location) (err error) {
	for i := range l.Pieces {
		err = cmp.Or(err, f.resolve(&l.Pieces[i].Location))
	}
	switch l.Kind {
	case FrameOffset:
		if f.base == nil {
			err = f.findBase()
		}
		if l.Base = f.base; err == nil {
			err = f.spend(f.function, locationCost*(1+len(f.base.Pieces))) // the caller copies it
		}
	case CFAOffset:
		if !f.hasCFA {
			f.cfa, f.hasCFA = f.modules[f.function.Unit.Image.Module].cfa(f.function.Unit, f.addr), true
		}
		l.Base = f.cfa
	}
	return err
}

func (f *stackFrame) findBase() error {
	base, err := f.at(f.function, dwarf.AttrFrameBase, f.point)
	f.base, base.IsValue = &base, false
	switch base.Kind {
	case Register: // the frame base is what the register holds
		base.Kind = RegisterOffset
	case CFAOffset:
		return f.resolve(&base)
	}
	return err
}
