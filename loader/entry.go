package loader

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"fmt"
	"iter"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// An Entry refers to one debugging information entry (DIE), which describes one thing in the program, such as
// a function, a variable or a type. Its methods read the entry from the file. The zero Entry refers to
// nothing, and its methods fail.
//
// Entries are comparable, and can be map keys: two from one File are equal if they refer to the same entry,
// also after Close.
type Entry struct {
	file *File
	key  program.WeakKey
	tag  dwarf.Tag
}

var errZeroEntry = errors.New("the Entry is zero")

func (o *opened) entry(e program.Entry) Entry { return o.base().entry(e) }

// entry returns the public form of e, or the zero Entry if e is not valid. f is the File of a result.
func (f *File) entry(e program.Entry) Entry {
	if !e.Valid() {
		return Entry{}
	}
	return Entry{(*File)(f.handle().Base()), e.Key().Weak(), e.Tag()}
}

// callOn runs the body of a method of e by way of the function call. body also gets the entry that e refers to.
func callOn[T any](e Entry, body func(*opened, *work.Meter, program.Entry) (T, error)) (none T, _ error) {
	if e.file == nil {
		return none, errZeroEntry
	}
	return call(e.file, func(o *opened, m *work.Meter) (T, error) {
		key, ok := e.key.Strong()
		if !ok { // Close came after the call began
			return none, e.file.shared().ErrClosed()
		}
		entry, err := key.Entry()
		if err != nil {
			return none, err
		}
		return body(o, m, entry)
	})
}

// Tag returns the entry's tag, or 0 for the zero Entry.
func (e Entry) Tag() dwarf.Tag { return e.tag }

// Parent returns the entry that holds e, or the zero Entry for the root of a unit.
func (e Entry) Parent() (Entry, error) {
	return callOn(e, func(o *opened, _ *work.Meter, entry program.Entry) (Entry, error) {
		parent, err := entry.Parent()
		return o.entry(parent), err
	})
}

// Children visits the entries directly below e, in order. If it meets an error, it yields that and ends.
func (e Entry) Children() iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for next, more := uint64(0), true; more; {
			batch, err := callOn(e, func(o *opened, _ *work.Meter, entry program.Entry) (childBatch, error) {
				return o.children(entry, next)
			})
			for _, child := range batch.entries {
				if !yield(child, nil) {
					return
				}
			}
			if err != nil {
				yield(Entry{}, err)
				return
			}
			next, more = batch.next, batch.next != 0
		}
	}
}

// A childBatch is some of an entry's children, and where to go on.
type childBatch struct {
	entries []Entry
	next    uint64 // the offset of the next child, or 0
}

// children reads a batch of parent's children. It starts with the child at offset, or with the first child if
// offset is 0. Batches are short, so that little is read in vain for a caller who stops early.
func (o *opened) children(parent program.Entry, offset uint64) (batch childBatch, err error) {
	const batchSize = 64
	if !parent.Abbrev.Children {
		return batch, nil
	}
	w, err := parent.Unit.WalkFrom(cmp.Or(offset, parent.End))
	if err != nil {
		return batch, err
	}
	for w.Next() && w.Abbrev != nil {
		if len(batch.entries) == batchSize {
			batch.next = w.Offset
			break
		}
		batch.entries = append(batch.entries, o.entry(program.Entry{Entry: w.Entry, Unit: parent.Unit}))
		w.SkipChildren()
	}
	return batch, w.Err()
}

// Unit returns the unit that holds the entry.
func (e Entry) Unit() (Unit, error) {
	return callOn(e, func(o *opened, _ *work.Meter, entry program.Entry) (Unit, error) { return o.unit(entry.Unit) })
}

// Ranges returns the addresses of the code of a function, an inlined call, a lexical block, or the whole unit
// if e is a root. It leaves out empty ranges, and code that the linker dropped.
func (e Entry) Ranges() ([]Range, error) {
	return callOn(e, func(o *opened, m *work.Meter, entry program.Entry) ([]Range, error) {
		ranges, err := o.Space().AppendRanges(m, nil, entry)
		if err != nil {
			return nil, err
		}
		return o.ranges(ranges), nil
	})
}

// A Position is a point in a source file. A field is zero if the compiler did not record it.
type Position struct {
	File         string
	Line, Column int
}

// Position returns where the entry is declared in the source. A part that e lacks is taken from the entry
// that its DW_AT_abstract_origin or DW_AT_specification leads to. Go records no file for a function that it has
// inlined, so that comes from the function's code.
func (e Entry) Position() (Position, error) {
	return callOn(e, func(o *opened, m *work.Meter, entry program.Entry) (Position, error) {
		position, err := entry.Position()
		if err == nil {
			position, err = o.Addresses().CompletePosition(m, entry, position)
		}
		if err != nil {
			return Position{}, err
		}
		return Position(position), nil
	})
}

// Declaration returns the declaration of a function, variable, constant, parameter, member, typedef
// or enumerator in the language of its unit, without a body or a semicolon:
//
//	int scale(const struct config *c, int by)
//	func main.read(name string) (n int, err error)
//
// For a type other than a typedef it returns the type's name, and for any other entry "".
func (e Entry) Declaration() (string, error) {
	return askTypes(e, (*types.Reader).Declare)
}

// TypeBySignature returns the type that a type unit defines, given the unit's 8-byte signature, which is
// [Unit.ID] and the value of DW_FORM_ref_sig8. The error is [ErrNotFound] if there is no such unit.
func (f *File) TypeBySignature(signature uint64) (Entry, error) {
	return call(f, func(o *opened, _ *work.Meter) (Entry, error) {
		u, err := o.Placed.TypeUnit(signature)
		if u == nil && err == nil {
			err = fmt.Errorf("%s: type unit with signature %#016x: %w", o.Placed.Name, signature, ErrNotFound)
		}
		if u == nil {
			return Entry{}, err
		}
		e, err := u.TypeEntry()
		return o.entry(e), err
	})
}
