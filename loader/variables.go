package loader

import (
	"fmt"

	"github.com/dwarfdump/dwarfdump/internal/work"
)

// A Variable is a parameter or a local variable at one address.
type Variable struct {
	// Name is empty for a parameter without one. Go puts & before that of a variable that it
	// has moved to the heap, and describes the pointer.
	Name string
	// Type is zero if the file gives none. TypeName spells it as the source does.
	Type     Entry
	TypeName string
	// File and Line say where it is declared, if that is known.
	File string
	Line int

	// Frame is its function's index in what [File.Frames] returns for the address.
	Frame     int
	Parameter bool
	// Shadowed says that the name means another variable of the frame here.
	Shadowed bool

	// Entry is the variable's own, or if this copy of the function has none, that of another or of the abstract instance.
	Entry    Entry
	Location Location
}

// Variables returns the parameters and local variables in scope at a link-time address, static
// ones included, each with its location there. The innermost frame comes first, and within a
// frame the innermost block. For a return address from a stack, pass one less.
//
// Variables that the compiler removed are there too, as [OptimizedOut]. Those of a block that has
// no code left are listed with the block around it, and shadow nothing.
//
// The error is [ErrNotFound] if no entry describes a function there. Object files are as for [File.Frames].
func (f *File) Variables(addr uint64) ([]Variable, error) {
	return f.VariablesAt(Address{Offset: addr})
}

// VariablesAt is [File.Variables] for an address that may have a section.
func (f *File) VariablesAt(at Address) ([]Variable, error) {
	return call(f, func(m *work.Meter) ([]Variable, error) { return f.variablesAt(m, at) })
}

func (f *File) variablesAt(m *work.Meter, at Address) ([]Variable, error) {
	addr, err := f.place(at)
	if err != nil {
		return nil, err
	}
	found, ok, err := f.locationIndex().Variables(m, addr)
	if !ok && err == nil {
		if err = f.placed.Err(); err == nil {
			err = fmt.Errorf("%s: function at address %v: %w", f.placed.Name, at, ErrNotFound)
		}
	}
	if err != nil {
		return nil, err
	}
	variables := make([]Variable, len(found))
	for i := range found {
		from := &found[i]
		variables[i] = Variable{
			Name: from.Name, Type: f.entry(from.Type), TypeName: from.TypeName, File: from.File, Line: from.Line,
			Frame: from.Frame, Parameter: from.Parameter, Shadowed: from.Shadowed,
			Entry: f.entry(from.Entry), Location: f.location(&from.Location),
		}
	}
	return variables, nil
}
