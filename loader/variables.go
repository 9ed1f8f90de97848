package loader

import (
	"fmt"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/constnames"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/locations"
)

// A Variable is a parameter, a local variable or a global variable, with where its value is.
type Variable struct {
	// Name is empty for an unnamed parameter. A global's name is qualified, as in "geo::origin". When
	// Go moves a variable x to the heap, it describes a pointer named "&x", and x only if x is a parameter.
	Name string
	// Type is the entry of the variable's type, or the zero Entry if the file gives no type.
	Type Entry
	// TypeName is the type as the source would write it, such as "const char *". It is empty for a global whose Type is zero.
	TypeName string
	// File and Line are the position of the declaration. They are zero if it is not recorded.
	File string
	Line int
	// Size is that of a global variable in bytes, or [Unknown]. Unlike the size of its type, it includes the elements of
	// a flexible array. Only [File.Globals] and [File.GlobalAt] set it.
	Size int64

	// Frame says which function the variable belongs to, where calls are inlined. It is an index into
	// what [File.Frames] returns for the same address, so 0 is the innermost function. Only
	// [File.Variables] and [File.VariablesAt] set it.
	Frame int
	// Parameter is true for a parameter, and false for a local or global variable.
	Parameter bool
	// Result says that the parameter is a result of a Go function. Go describes results as parameters.
	Result bool
	// Shadowed says that another variable of the same Frame hides this variable: at the address that
	// was asked about, the name means that other variable.
	Shadowed bool

	// Entry is the entry that describes the variable. An optimised copy of a function may have no entry
	// for it. Entry is then the one in the function's origin, which all copies share, or for a static
	// local the one in the copy that gives its address.
	Entry Entry
	// Location is where the value is at the address that was asked about. A global has the same
	// Location at every address. [Entry.Variables] takes no address, and leaves Location zero.
	Location Location
	// Locations lists where the value is over the whole function, as [Entry.Locations] does. Only
	// [Entry.Variables] sets it. It is empty if the variable is optimised out everywhere.
	Locations []Location
}

// Variables returns the parameters and local variables that are in scope at a link-time address, each
// with its Location there. Static locals are included. The variables of the innermost inlined call come
// first, and within one call those of the innermost block. For a return address taken from a stack,
// pass the address minus one, which lies inside the call instruction.
//
// A variable that the compiler removed is listed as [OptimizedOut]. If all the code of a block was
// removed, its variables are listed with the enclosing block, and hide no other variable. Scopes follow
// the language: a Go variable is listed only from the line of its declaration on, and in C, C++ and Go
// a variable hides an outer one of the same name only once it has been declared.
//
// A location in the stack frame is [Unreliable] while the function makes or leaves that frame. If the line
// table, which shows where that is, is damaged, the variables are returned with that error.
//
// The error is [ErrNotFound] if no entry describes a function at addr. In an object file, addr is read
// as [File.Frames] reads it. If only the unwind rule at addr is damaged, the variables are
// returned with that error, and no [AtCFAOffset] location has a Base.
func (f *File) Variables(addr uint64) ([]Variable, error) {
	return f.VariablesAt(Address{Offset: addr})
}

// VariablesAt is like [File.Variables], but takes an [Address], which can name a section of an object
// file.
func (f *File) VariablesAt(at Address) ([]Variable, error) {
	return call(f, func(o *opened, m *work.Meter) ([]Variable, error) {
		addr, err := o.place(at)
		if err != nil {
			return nil, err
		}
		found, ok, err := o.Locations().Variables(m, addr)
		if !ok && err == nil {
			if err = o.Placed.Err(); err == nil {
				err = fmt.Errorf("%s: function at address %v: %w", o.Placed.Name, at, ErrNotFound)
			}
		}
		return convert(found, o.variable), err
	})
}

// Variables returns the parameters and then the local variables of e, which is a function or an inlined
// call. The variables of nested blocks are included, but not those of calls that were inlined into e.
// Each Variable has Locations set, and not Location.
//
// The error is [ErrNotFound] if e is any other kind of entry.
func (e Entry) Variables() ([]Variable, error) {
	return e.variables(func(o *opened, m *work.Meter, function program.Entry) ([]locations.Variable, error) {
		return o.Locations().FunctionVariables(m, function)
	})
}

// VariablesAt returns the same variables as [Entry.Variables], but each with its Location at one
// address. A variable whose block does not cover the address is [OptimizedOut], unless it is static.
// Pass [Function.Start] to learn where the arguments arrive. That works even if the instruction there
// belongs to another inlined call, so that [File.VariablesAt] would not list them.
//
// From a Go function's Start to its PrologueEnd, this method and File.VariablesAt locate the arguments by
// Go's calling convention. [Entry.Variables] lists what the compiler wrote, which can be wrong there.
//
// The error is [ErrNotFound] if the address lies outside the function or, for an inlined call, outside
// the function that the call was inlined into.
func (e Entry) VariablesAt(at Address) ([]Variable, error) {
	return e.variables(func(o *opened, m *work.Meter, function program.Entry) ([]locations.Variable, error) {
		addr, err := o.place(at)
		if err != nil {
			return nil, err
		}
		found, ok, err := o.Locations().FunctionVariablesAt(m, function, addr)
		if !ok && err == nil {
			err = fmt.Errorf("%s: address %v in the code of the function: %w", o.Placed.Name, at, ErrNotFound)
		}
		return found, err
	})
}

// variables checks that e is a function or an inlined call, and converts the results of find for it.
func (e Entry) variables(find func(*opened, *work.Meter, program.Entry) ([]locations.Variable, error)) ([]Variable, error) {
	return callOn(e, func(o *opened, m *work.Meter, function program.Entry) ([]Variable, error) {
		if !naming.IsFunction(e.tag) {
			file := function.Unit.Sections.File.Name
			return nil, fmt.Errorf("%s: variables of a %s: %w; it is no function", file, constnames.Tag(e.tag), ErrNotFound)
		}
		found, err := find(o, m, function)
		return convert(found, o.variable), err
	})
}

func (o *opened) variable(from *locations.Variable) Variable {
	v := Variable{
		Name: from.Name, Type: o.entry(from.Type), TypeName: from.TypeName, File: from.File, Line: from.Line, Size: from.Size,
		Frame: from.Frame, Parameter: from.Parameter, Result: from.Result, Shadowed: from.Shadowed,
		Entry: o.entry(from.Entry), Locations: convert(from.Locations, o.location),
	}
	if from.Location.Kind != "" {
		v.Location = o.location(&from.Location)
	}
	return v
}
