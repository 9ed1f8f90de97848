package locations

import (
	"bytes"
	"debug/dwarf"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/parallel"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/addrspace"
	"github.com/dwarfdump/dwarfdump/internal/meaning/spans"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A globalIndex finds the global variable at an address.
type globalIndex struct {
	spans   spans.Table // each Item is an index into extents
	extents []extent
	damage  error // the first damage that was met, which may have kept a variable out of extents
}

// An extent is the memory of one variable, or of one of its pieces.
type extent struct {
	program.Range
	variable    program.Key
	offset      uint64 // how far into the variable the extent starts
	sizeUnknown bool   // the type does not give the whole size, so the variable may reach past High
	name        []byte // of the variable
}

// buildGlobalIndex reads the globals of every unit, in parallel.
func (x *Index) buildGlobalIndex(m *work.Meter) (*globalIndex, error) {
	p := x.space.Program()
	var errs work.Errors
	units, err := p.QueryUnits()
	if errs.Stop(err) {
		return nil, err
	}
	// This types.Model does not look for the definition of a type that is only declared, which would mean
	// building the index of names. extentAt takes the size of a variable of such a type from its symbol.
	model, queries := types.NewModel(p, nil), make([]query, parallel.Workers())
	for i := range queries {
		queries[i] = query{Index: x, meter: m, types: model.BulkReader(m)}
	}
	byUnit := make([][]extent, len(units))
	err = program.ScanWith(m, queries, units, func(q *query, i int, u *program.Unit) error {
		return q.eachGlobal(u, func(e program.Entry, l *Location) error {
			byUnit[i] = q.appendExtents(byUnit[i], e, l)
			return q.types.Err()
		})
	})
	if errs.Stop(err) {
		return nil, err
	}
	data := &globalIndex{extents: slices.Concat(byUnit...), damage: errs.Err()}
	covered := make([]spans.Span, len(data.extents))
	for i, e := range data.extents {
		covered[i] = spans.Span{Low: e.Low, High: e.High, Item: i}
	}
	data.spans = spans.NewTable(covered)
	return data, nil
}

// appendExtents appends the extents of the global e, whose location is l. Thread-local memory has none.
func (q *query) appendExtents(all []extent, e program.Entry, l *Location) []extent {
	name, _ := e.Name() // eachGlobal has read it without an error
	add := func(l *Location, offset, size uint64, sizeUnknown bool) {
		if l.isPacked {
			size = 1
		}
		if l.staticPart() != nil && l.Kind != ThreadLocal {
			all = append(all, extent{program.Range{Low: l.placed, High: l.placed + size}, e.Key(), offset, sizeUnknown, name})
		}
	}
	for i := range l.Pieces {
		p := &l.Pieces[i]
		add(&p.Location, p.ValueBitOffset/8, (p.BitSize+7)/8, false)
	}
	if l.Pieces == nil {
		size, isOpen := q.sizeOfVariable(e)
		add(l, 0, uint64(max(size, 0)), isOpen)
	}
	return all
}

// endsInFlexibleArray reports whether t is an array of size 0, or a struct whose last member is such
// an array. A variable of such a type can be larger than the type.
func (q *query) endsInFlexibleArray(t program.Entry) bool {
	t = q.types.Underlying(t)
	if t.Tag() == dwarf.TagStructType {
		var last program.Entry
		for child := range q.types.Children(t) {
			if types.IsField(child) {
				last = child
			}
		}
		t = q.types.Underlying(q.types.Elem(last))
	}
	return t.Tag() == dwarf.TagArrayType && q.types.Size(t) == 0
}

// GlobalAt returns the global whose memory includes addr, and the offset of addr in it. If there is
// none it returns false, with any damage that may be the reason. The first call reads every unit.
func (x *Index) GlobalAt(m *work.Meter, addr uint64) (v Variable, offset uint64, ok bool, err error) {
	data, err := x.globals.Get(func() (*globalIndex, error) { return x.buildGlobalIndex(m) })
	if err != nil {
		return v, 0, false, err
	}
	found, err := x.extentAt(data, addr)
	if found == nil {
		return v, 0, false, work.WorstError(err, data.damage)
	}
	q := x.query(m)
	e, l, err := q.global(found.variable.Unit, found.variable.Offset)
	if err == nil {
		v, err = q.describeGlobal(e, &l)
	}
	return v, found.offset + addr - found.Low, err == nil, err
}

// extentAt returns the extent that includes addr, or nil. An extent of unknown size also counts if it
// starts at addr, or at the start of a symbol that includes addr.
func (x *Index) extentAt(data *globalIndex, addr uint64) (*extent, error) {
	if span, ok := data.spans.Find(addr); ok {
		return x.startingAt(data, span.Low, func(e *extent) bool { return addr < e.High })
	}
	symbols, err := x.symbolsAt(addr)
	if err != nil {
		return nil, err
	}
	for _, s := range append([]addrspace.Symbol{{Start: addr}}, symbols...) {
		if e, err := x.startingAt(data, s.Start, func(e *extent) bool { return e.sizeUnknown }); e != nil || err != nil {
			return e, err
		}
	}
	return nil, nil
}

func (x *Index) symbolsAt(addr uint64) ([]addrspace.Symbol, error) {
	module := x.space.ModuleAt(addr)
	if module == nil {
		return nil, nil
	}
	symbols, err := module.Symbols()
	if err != nil {
		return nil, err
	}
	return symbols.At(addr), nil
}

// startingAt returns an extent whose Low is addr and for which keep returns true, or nil. There can be several.
// A weak variable lies at the address of the one that replaced it, so an extent that ends where a symbol does
// comes first. The linker also merges equal constants, so then the first name in the alphabet does.
func (x *Index) startingAt(data *globalIndex, addr uint64, keep func(*extent) bool) (*extent, error) {
	var found []*extent // in the order of the units
	for _, span := range slices.Backward(data.spans.StartingAt(addr)) {
		if e := &data.extents[span.Item]; keep(e) {
			found = append(found, e)
		}
	}
	if found == nil {
		return nil, nil
	}
	if slices.ContainsFunc(found, func(e *extent) bool { return e.High != found[0].High }) {
		symbols, err := x.symbolsAt(addr)
		if err != nil {
			return nil, err
		}
		fitsNoSymbol := func(e *extent) bool {
			return !slices.ContainsFunc(symbols, func(s addrspace.Symbol) bool { return s.Start+s.Size == e.High })
		}
		if fitting := slices.DeleteFunc(slices.Clone(found), fitsNoSymbol); len(fitting) > 0 {
			found = fitting
		}
	}
	return slices.MinFunc(found, func(a, b *extent) int { return bytes.Compare(a.name, b.name) }), nil
}
