package loader

import (
	"fmt"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/query/addresses"
)

// A Frame is one line of a stack trace: a function, and a position in its source. One address has several
// frames if calls were inlined there. A field is zero if it is unknown.
type Frame struct {
	// Function is the name to show: the demangled linkage name, or else the qualified name. See
	// [Config.NoDemangle].
	Function string
	// LinkageName is the name that the linker knows. Where the compiler recorded none, as for
	// C and for some inlined C++, it is the function's name without qualifiers.
	LinkageName string

	// In the innermost frame, File, Line and Column are the source position of the instruction. In each outer
	// frame they are the position of the inlined call. Line is 0 for code that the compiler ascribes to no line.
	File         string
	Line, Column int
	// Discriminator tells apart the blocks of code that share a line.
	Discriminator int

	// Start is where the function, or this inlined copy of it, is entered. The address that was asked about can be
	// lower, as when the compiler moved rarely run code elsewhere. For a frame that comes from a symbol, Start is
	// the symbol's address.
	Start Address
	// StartLine is the line at which the function is declared. pprof's Function.start_line and Go's profile-guided
	// optimisation need it. It is 0 for a frame that comes from a symbol.
	StartLine int

	// Inlined says that this function was inlined into that of the next frame.
	Inlined bool
	// Entry is the DW_TAG_subprogram or DW_TAG_inlined_subroutine. It is zero for a frame that comes from a symbol
	// or a line table alone.
	Entry Entry
}

// Frames returns the function, file and line of a link-time address. If calls were inlined there, it returns a
// frame for each, innermost first, and then one for the function that holds them all. For a return address
// from a stack pass addr-1, which lies inside the call.
//
// Where no entry describes the address, Frames uses line tables, the table that Go programs carry for their
// runtime, and the symbols of [File.Symbols]. If the linker folded identical functions into one, Frames names
// one of them.
//
// The error is [ErrNotFound] if nothing is known. In an object file addr is an offset in a section of code. If
// several such sections are long enough to hold it, the error names them: use [File.FramesAt].
func (f *File) Frames(addr uint64) ([]Frame, error) { return f.FramesAt(Address{Offset: addr}) }

// FramesAt is like [File.Frames] for an address that may have a section. In an archive, the "MEMBER:" before
// the section can be left out if the address could lie in only one member.
func (f *File) FramesAt(at Address) ([]Frame, error) { return f.AppendFrames(nil, at) }

// AppendFrames is like [File.FramesAt], but appends to dst so that a caller can reuse a slice. With an error
// it returns dst unchanged.
func (f *File) AppendFrames(dst []Frame, at Address) ([]Frame, error) {
	// If the context cannot end, avoid the function call: its closure would cost an allocation for each address.
	if f.context().Done() == nil {
		o, err := f.complete()
		if err != nil {
			return dst, err
		}
		m := work.Borrow(f.context(), o.Placed)
		dst, err = o.appendFramesAt(m, dst, at)
		m.Return()
		return dst, public(err)
	}
	frames, err := call(f, func(o *opened, m *work.Meter) ([]Frame, error) { return o.appendFramesAt(m, nil, at) })
	return append(dst, frames...), err
}

func (o *opened) appendFramesAt(m *work.Meter, dst []Frame, at Address) ([]Frame, error) {
	addr, err := o.place(at)
	if err != nil {
		return dst, err
	}
	before := len(dst)
	err = o.Addresses().Frames(m, addr, func(found []addresses.Frame) { dst = o.appendFrames(dst, found) })
	if len(dst) == before && err == nil {
		err = o.unknownAddress(at)
	}
	return dst, err
}

func (o *opened) appendFrames(dst []Frame, found []addresses.Frame) []Frame {
	dst = slices.Grow(dst, len(found))
	for i := range found {
		from := &found[i]
		dst = append(dst, Frame{
			Function: from.Name, LinkageName: from.Linkage,
			File: from.File, Line: int(from.Line), Column: int(from.Column), Discriminator: int(from.Discriminator),
			StartLine: int(from.StartLine), Inlined: from.Inlined, Entry: o.entry(from.Entry),
		})
		if from.HasStart {
			dst[len(dst)-1].Start = o.unplace(from.Start)
		}
	}
	return dst
}

// EmbeddedSource returns the text of a source file, which Clang stores under -gembed-source. The path is the File of
// one of the frames at the address. The error is [ErrNotFound] if the unit that has the address holds no text for it.
func (f *File) EmbeddedSource(at Address, path string) (string, error) {
	return call(f, func(o *opened, m *work.Meter) (string, error) {
		addr, err := o.place(at)
		if err != nil {
			return "", err
		}
		var source []byte
		line, err := o.Addresses().LineAt(m, addr)
		if err == nil && line.Unit != nil {
			source, err = line.Unit.EmbeddedSource(m, path)
		}
		if err == nil && len(source) == 0 {
			err = fmt.Errorf("%s: the text of %s: %w", o.Placed.Name, path, ErrNotFound)
		}
		return string(source), err
	})
}

// CheckDWARF returns nil if the file or its debug file has entries, and any supplementary file that those need
// was found. Otherwise the error is [ErrNoDWARF] or a [*MissingError]. It reads no section, so it is a cheap way
// to learn why [File.Frames] gives only names from symbols. Like a query, it first asks [Config.Fetch] for what is missing.
func (f *File) CheckDWARF() error {
	o, err := f.complete()
	if err != nil {
		return err
	}
	return public(o.Placed.Err())
}
