package report

import (
	"errors"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/loader"
)

// An extent is the bytes that a variable takes, or that one of its members does.
type extent struct {
	typeName string
	offset   int64 // from the start of the variable
	size     int64
}

// A dataAnswer is one line of the answer to --data: a variable, and one member that holds the address.
type dataAnswer struct {
	at       loader.Address
	name     string // of the variable
	file     string // of its declaration
	line     int
	offset   uint64 // of the address in the variable
	variable extent
	path     string // of the member, such as "pos.y"; empty if no member is named
	part     extent // the member, or else the whole variable
	note     string // why no member is named
}

// Data prints the global variable at an address, with the innermost member there. A union can give
// several members, and each gets a line. If no entry describes the address, Data prints its symbol.
func Data(w *text.Writer, f *loader.File, at loader.Address, format Format) error {
	data, err := dataOfGlobal(f, at)
	if errors.Is(err, loader.ErrNotFound) || errors.Is(err, loader.ErrNoDWARF) {
		data, err = dataOfSymbol(f, at, err)
	}
	for i := range data {
		if format.JSON {
			data[i].record(w, format)
		} else {
			data[i].print(w)
		}
	}
	return err
}

func dataOfGlobal(f *loader.File, at loader.Address) (data []dataAnswer, _ error) {
	g, err := f.GlobalAt(at)
	if err != nil {
		return nil, err
	}
	t := loader.Type{Entry: g.Type}
	whole := extent{g.TypeName, 0, g.Size}
	d := dataAnswer{at: at, name: g.Name, file: g.File, line: g.Line, offset: g.Offset, variable: whole, part: whole}
	if t == (loader.Type{}) {
		return []dataAnswer{d}, nil
	}
	members, err := g.Members()
	if hole, ok := errors.AsType[*loader.HoleError](err); ok {
		d.note = hole.Error()
	}
	if errors.Is(err, loader.ErrNotFound) {
		return []dataAnswer{d}, nil
	}
	for _, m := range members {
		d.path, d.part = m.Path, extent{m.TypeName, m.Offset, m.Size}
		data = append(data, d)
	}
	return data, err
}

// dataOfSymbol answers from the symbol table. It returns notFound if no data symbol holds the address.
func dataOfSymbol(f *loader.File, at loader.Address, notFound error) ([]dataAnswer, error) {
	symbols, err := work.Optional(f.SymbolsAt(at))
	if err != nil {
		return nil, err
	}
	holds := func(s loader.Symbol) bool { return !s.Code && at.Offset-s.Address.Offset < max(s.Size, 1) }
	i := slices.IndexFunc(symbols, holds)
	if i < 0 {
		return nil, notFound
	}
	s := symbols[i]
	whole := extent{size: int64(s.Size)}
	return []dataAnswer{{
		at: at, name: loader.Demangle(s.Name, loader.DemangleLLVM), offset: at.Offset - s.Address.Offset,
		variable: whole, part: whole, note: "only the symbol table names it",
	}}, nil
}

// start returns the address at which the variable, or its member, starts.
func (d *dataAnswer) start(of extent) loader.Address {
	return loader.Address{Section: d.at.Section, Offset: d.at.Offset - d.offset + uint64(of.offset)}
}

// withPath returns the name of a variable followed by the path to a member or an element, which may be empty.
func withPath(variable, path string) string {
	if path == "" || strings.ContainsAny(path[:1], "[(") {
		return variable + path
	}
	return variable + "." + path
}

func (d *dataAnswer) print(w *text.Writer) {
	styled(w, text.String, text.Safe(withPath(d.name, d.path)))
	if into := int64(d.offset) - d.part.offset; into > 0 {
		w.Printf("+%d", into)
	}
	w.String(": ")
	if d.part.typeName != "" {
		styled(w, text.Tag, text.Safe(d.part.typeName))
		w.String(", ")
	}
	w.String("size " + known(d.part.size) + " at ")
	printAddress(w, d.start(d.part))
	if position := spellPosition(d.file, d.line); position != "" {
		w.String(", declared at " + position)
	}
	if d.note != "" {
		w.String("; " + text.Safe(d.note))
	}
	w.Byte('\n')
}

func (d *dataAnswer) record(w *text.Writer, format Format) {
	r := format.record(w)
	recordAddress(&r, "address", d.at)
	r.String("variable", d.name)
	r.String("path", d.path)
	r.StringOrNull("type", d.part.typeName)
	recordAddress(&r, "start", d.start(d.part))
	recordKnown(&r, "size", d.part.size)
	r.StringOrNull("variable_type", d.variable.typeName)
	recordAddress(&r, "variable_start", d.start(d.variable))
	recordKnown(&r, "variable_size", d.variable.size)
	recordPosition(&r, loader.Position{File: d.file, Line: d.line})
	if d.note != "" {
		r.String("note", d.note)
	}
	r.End()
}
