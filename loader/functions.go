package loader

import (
	"errors"
	"fmt"
	"iter"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/origin"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/addresses"
	"github.com/dwarfdump/dwarfdump/internal/query/lookup"
)

// A Function is one copy of a function's code that the linker kept: an out-of-line body, or one
// inlined call. [Function.Origin] tells which copies come from the same function of the source.
type Function struct {
	// Name and LinkageName are as in a [Frame].
	Name, LinkageName string
	// File and Line are where the function is declared. Each is zero if it is not recorded.
	File string
	Line int

	// Ranges is the copy's code in order of address, including the calls that were inlined into it.
	// There is at least one range.
	Ranges []Range
	// Start is where the copy is entered, which need not be its lowest address. For an inlined copy
	// the compiler may name an instruction just outside Ranges.
	Start Address
	// PrologueEnd is where a debugger would stop: the frame is set up, and the parameters lie where
	// their locations say. It equals Start for an inlined copy, and for optimised code
	// from GCC, whose location lists hold from the first instruction. In optimised code a parameter
	// that lives in the frame may still be [Unreliable] there. In Go it lies behind the check that may
	// grow the stack, but the frame may be one or two instructions from complete.
	PrologueEnd Address

	// Inlined says that the copy is an inlined call.
	Inlined bool
	// Entry is the copy's DW_TAG_subprogram, or its DW_TAG_inlined_subroutine. It is zero for a copy that is known
	// only from the table of a Go program's runtime, as after -ldflags='-s -w'.
	Entry Entry

	// file and inTable stand in for an Entry that is zero.
	file    *File
	inTable addresses.GoCopy
}

// An Origin identifies one function of a program's source. It is opaque: compare it with ==, or use
// it as the key of a map. It stays valid after [File.Close], and keeps nothing of the file in memory.
type Origin origin.Key

// Origin returns the identity of the source function that fn is a copy of. It is equal for the
// function's out-of-line bodies, clones such as f.isra.0, variants of a constructor, and inlined calls,
// in whichever unit they lie. It differs for functions that only share a name: static functions,
// overloads, lambdas, and the instances of a template. docs/names.md has the limits.
//
// It uses only the field Entry, unless fn came without one, and stops when that entry's context ends. It fails
// if the entries cannot be read or are damaged.
func (fn Function) Origin() (Origin, error) {
	if fn.isFromTable() {
		return call(fn.file, func(*opened, *work.Meter) (Origin, error) {
			return Origin(origin.InGoTable(fn.Name, fn.File)), nil
		})
	}
	return callOn(fn.Entry, func(o *opened, m *work.Meter, e program.Entry) (Origin, error) {
		key, err := o.Origins.Of(m, o.Types(), e)
		if err != nil {
			return Origin{}, err
		}
		return Origin(key), nil
	})
}

// Functions visits the out-of-line copies of functions, in the order of their entries. It reads no
// further than the loop goes. A copy that several units describe is visited once. Go code without entries
// comes last, in order of address, from the table of the program's runtime.
//
// An error comes last. If a unit is damaged, the functions of the other units come before the error.
func (f *File) Functions() iter.Seq2[Function, error] {
	return stream(f, func(o *opened, _ *work.Meter) (*pass[Function], error) {
		cursor, err := o.Addresses().Functions()
		return &pass[Function]{next: func(m *work.Meter) (batch[Function], error) {
			found, err := cursor.Next(m)
			return batch[Function]{convert(found, o.function), len(found) == 0}, err
		}}, err
	})
}

// FunctionsNamed returns every copy of the functions that name matches, inlined copies too, in order
// of address. The name is matched as in [File.Lookup]. The error is [ErrNotFound] if there is no copy.
func (f *File) FunctionsNamed(name string) ([]Function, error) {
	return call(f, func(o *opened, m *work.Meter) ([]Function, error) {
		entries, inTable, err := o.findFunctions(m, name)
		if err != nil {
			return nil, err
		}
		found, err := o.Addresses().Copies(m, entries)
		if found = inTable.WithCopies(found); len(found) == 0 && err == nil {
			err = fmt.Errorf("%s: code of %q: %w; the function is known, but was only declared, or was left out",
				o.Placed.Name, name, ErrNotFound)
		}
		return convert(found, o.function), err
	})
}

// findFunctions returns the entries of the functions that name matches, and the matches in Go's own table. The error
// wraps ErrNotFound if there are neither.
func (o *opened) findFunctions(m *work.Meter, name string) ([]program.Entry, addresses.GoMatch, error) {
	inTable, err := o.Addresses().GoNamed(m, name)
	if err != nil {
		return nil, inTable, err
	}
	entries, err := o.findNamed(m, lookup.Functions, name)
	switch isMissing := !work.IsFatal(err) && (errors.Is(err, ErrNoDWARF) || errors.Is(err, ErrNotFound)); {
	case isMissing && len(inTable.Copies) > 0:
		err = nil
	case isMissing && inTable.Searched && errors.Is(err, ErrNoDWARF):
		err = fmt.Errorf("%w%s%w", o.unknownName("function", name), inGoTable, ErrNoDWARF)
	}
	return entries, inTable, err
}

// Function returns the copy of a function that e describes. The error is [ErrNotFound] unless e
// is a subprogram or an inlined subroutine with code that the linker kept.
func (e Entry) Function() (Function, error) {
	return callOn(e, func(o *opened, m *work.Meter, entry program.Entry) (Function, error) {
		found, err := o.Addresses().Copies(m, []program.Entry{entry})
		if len(found) == 0 && err == nil {
			err = fmt.Errorf("%s: code of the entry at %#x: %w", entry.Unit.Section.File, entry.Offset, ErrNotFound)
		}
		if err != nil {
			return Function{}, err
		}
		return o.function(&found[0]), nil
	})
}

// InlinedCalls returns the copies of functions that were inlined into fn, at any depth. Each copy
// comes before the copies that were inlined into it. It stops when the context of fn.Entry ends.
// The error is [errors.ErrUnsupported] if fn has no Entry, and the Go that built it is older than 1.18.
func (fn Function) InlinedCalls() ([]Function, error) {
	if fn.isFromTable() {
		return call(fn.file, func(o *opened, m *work.Meter) ([]Function, error) {
			found, err := o.Addresses().GoCalls(m, fn.inTable)
			return convert(found, o.function), err
		})
	}
	return callOn(fn.Entry, func(o *opened, m *work.Meter, e program.Entry) ([]Function, error) {
		found, err := o.Addresses().Calls(m, e)
		return convert(found, o.function), err
	})
}

func (fn *Function) isFromTable() bool { return fn.file != nil && fn.Entry == Entry{} }

func (o *opened) function(from *addresses.Function) Function {
	fn := Function{
		Name: from.Name, LinkageName: from.Linkage, File: from.Declared.File, Line: from.Declared.Line,
		Ranges: o.ranges(from.Ranges), Start: o.unplace(from.Start), PrologueEnd: o.unplace(from.PrologueEnd),
		Inlined: from.Inlined, Entry: o.entry(from.Entry),
	}
	if !from.Entry.Valid() {
		fn.file, fn.inTable = o.base(), from.InTable
	}
	return fn
}
