package loader

import (
	"fmt"
	"iter"
	"math"

	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/locations"
	"github.com/dwarfdump/dwarfdump/internal/work"
)

// Globals visits the variables that have static or thread-local storage, static locals included,
// in the order of their entries. It reads no further than the loop goes. One that the linker
// dropped or the compiler removed is left out, and one that several units describe comes once.
//
// The Location of each is [AtAddress] or [ThreadLocal], unless the compiler has split it
// ([InPieces]) or packed it into one byte ([Computed]).
//
// An error comes last. If a unit is damaged, the variables of the others come before it.
func (f *File) Globals() iter.Seq2[Variable, error] {
	return func(yield func(Variable, error) bool) {
		units, damage := call(f, func(*work.Meter) ([]*program.Unit, error) {
			if err := f.placed.Err(); err != nil {
				return nil, err
			}
			return f.placed.LiveUnits()
		})
		if work.IsTransient(damage) {
			units = nil
		}
		seen := map[globalKey]bool{}
		for u, err := range program.InTurn(f.placed.Meter(f.ctx), units) {
			var found []locations.Variable
			if err == nil {
				found, err = call(f, func(m *work.Meter) ([]locations.Variable, error) {
					return f.locationIndex().Globals(m, u)
				})
			}
			damage = work.Graver(damage, err)
			if work.IsTransient(err) {
				break
			}
			for i := 0; i < len(found) && f.ctx.Err() == nil; i++ {
				key := globalKey{u.Image.Module, found[i].Name, found[i].Location.Storage()}
				if !seen[key] && !yield(f.variable(&found[i]), nil) {
					return
				}
				seen[key] = true
			}
		}
		if err := work.Graver(damage, f.ctx.Err()); err != nil {
			yield(Variable{}, err)
		}
	}
}

type globalKey struct {
	module  *program.Module
	name    string
	storage uint64
}

// A Global is the variable that holds an address of data.
type Global struct {
	Variable
	// Offset is that of the address in the variable.
	Offset uint64
}

// GlobalAt returns the global or static local variable that holds a link-time address. Where
// several do, as under Fortran's EQUIVALENCE, it is the one that starts nearest. The first call
// reads every unit.
//
// The error is [ErrNotFound] if there is none; [File.SymbolsAt] may still know a name. In an object
// file the address needs its section.
func (f *File) GlobalAt(at Address) (Global, error) {
	return call(f, func(m *work.Meter) (Global, error) {
		if err := f.placed.Err(); err != nil {
			return Global{}, err
		}
		if at.Section == "" && (f.placed.Archive || f.placed.Modules[0].File.Relocatable()) {
			return Global{}, fmt.Errorf("%s: variable at address %v: %w; give its section too, as in .data+%[2]v",
				f.placed.Name, at, ErrNotFound)
		}
		addr, err := f.place(at)
		if err != nil {
			return Global{}, err
		}
		found, offset, ok, err := f.locationIndex().GlobalAt(m, addr)
		if !ok && err == nil {
			err = fmt.Errorf("%s: variable at address %v: %w", f.placed.Name, at, ErrNotFound)
		}
		if err != nil {
			return Global{}, err
		}
		return Global{f.variable(&found), offset}, nil
	})
}

// Members returns the innermost members or elements of the variable that hold the address, as
// [Type.MembersAtOffset] does.
func (g Global) Members() ([]Member, error) {
	return Type{g.Type}.MembersAtOffset(int64(min(g.Offset, math.MaxInt64)))
}
