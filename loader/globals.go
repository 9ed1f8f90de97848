package loader

import (
	"fmt"
	"iter"
	"math"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/locations"
)

// Globals visits the variables that have static or thread-local storage, static locals included, in the
// order of their entries. It reads a few units at a time, so breaking out of the loop saves the rest of
// the work. A variable that the linker dropped or the compiler removed is left out, and a variable that
// several units describe is visited once. One whose symbol has another size comes last, and only if no other
// entry describes it, since it may be a weak variable that was replaced.
//
// The Location of each is [AtAddress] or [ThreadLocal], with these exceptions. A variable that the
// compiler split into its members is [InPieces]. One that it shrank to a single byte is [Computed], and
// so is a common symbol of an object file, which has no address yet.
//
// If there is an error, it is the last thing visited. Damage in one unit does not keep the variables of
// the other units from being visited first.
func (f *File) Globals() iter.Seq2[Variable, error] {
	return stream(f, func(o *opened, _ *work.Meter) (*pass[Variable], error) {
		if err := o.Placed.Err(); err != nil {
			return nil, err
		}
		units, err := o.Placed.QueryUnits()
		g := &globalsPass{opened: o, units: program.Batches{Rest: units}, seen: map[globalKey]bool{}}
		if g.errs.Stop(err) {
			return nil, err
		}
		return &pass[Variable]{next: g.next}, nil
	})
}

// A globalsPass is the state of [File.Globals]. Each call of next returns the globals of a batch of units.
type globalsPass struct {
	*opened
	units    program.Batches
	latest   []*program.Unit // the last batch
	errs     work.Errors
	seen     map[globalKey]bool
	deferred []locations.Variable // those that another variable may have replaced
}

func (g *globalsPass) next(m *work.Meter) (b batch[Variable], _ error) {
	for _, u := range g.latest {
		u.Release() // the body of the caller's loop may have decoded its tables again
	}
	if g.latest = g.units.Next(); len(g.latest) == 0 {
		for i := range g.deferred {
			b.items = g.appendNew(b.items, &g.deferred[i])
		}
		b.last = true
		return b, g.errs.Err()
	}
	found, err := g.Locations().Globals(m, g.latest)
	if g.errs.Stop(err) {
		return b, err
	}
	for i := range found {
		if found[i].MayBeReplaced {
			g.deferred = append(g.deferred, found[i])
		} else {
			b.items = g.appendNew(b.items, &found[i])
		}
	}
	return b, nil
}

// appendNew appends v to list, unless another entry for that variable has been visited.
func (g *globalsPass) appendNew(list []Variable, v *locations.Variable) []Variable {
	key := globalKey{v.Entry.Unit.Sections.Module, v.Name, v.Location.StorageStart()}
	if g.seen[key] {
		return list
	}
	g.seen[key] = true
	return append(list, g.variable(v))
}

// A globalKey is equal for the entries that describe one variable in several units.
type globalKey struct {
	module  *program.Module
	name    string
	storage uint64
}

// A Global is the result of [File.GlobalAt]: a variable, and how far into it the address lies.
type Global struct {
	Variable
	// Offset is the number of bytes from the start of the variable to the address.
	Offset uint64
}

// GlobalAt returns the global or static local variable whose memory includes a link-time address. If
// several variables overlap there, as under Fortran's EQUIVALENCE, it returns the one that starts
// nearest to the address. docs/variables.md says which it picks among several that start together. The first
// call reads every unit to build an index.
//
// The error is [ErrNotFound] if no variable includes the address; [File.SymbolsAt] may still know a
// name for it. In an object file or an archive, at.Section must be set.
func (f *File) GlobalAt(at Address) (Global, error) {
	return call(f, func(o *opened, m *work.Meter) (Global, error) {
		if err := o.Placed.Err(); err != nil {
			return Global{}, err
		}
		if at.Section == "" && (o.Placed.Archive || o.Placed.Modules[0].File.Relocatable()) {
			return Global{}, fmt.Errorf("%s: variable at address %v: %w; give its section too, as in .data+%[2]v",
				o.Placed.Name, at, ErrNotFound)
		}
		addr, err := o.place(at)
		if err != nil {
			return Global{}, err
		}
		found, offset, ok, err := o.Locations().GlobalAt(m, addr)
		if !ok && err == nil {
			err = fmt.Errorf("%s: variable at address %v: %w", o.Placed.Name, at, ErrNotFound)
		}
		if err != nil {
			return Global{}, err
		}
		return Global{o.variable(&found), offset}, nil
	})
}

// Members returns the innermost struct members or array elements of the variable that include the
// address. It is [Type.MembersAtOffset] for the variable's type and g.Offset.
func (g Global) Members() ([]Member, error) {
	return Type{g.Type}.MembersAtOffset(int64(min(g.Offset, math.MaxInt64)))
}
