package loader

import (
	"cmp"
	"debug/dwarf"
	"fmt"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/constnames"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/locations"
)

// A LocationKind says in which way a [Location] or an [UnwindRule] describes where a value is, and so
// which of its other fields are set.
type LocationKind string

// The kinds of location. Their comments name fields of [Location]. More kinds may be added; treat an
// unknown one as Computed.
const (
	// OptimizedOut says that the compiler did not keep the value anywhere.
	OptimizedOut = LocationKind(locations.OptimizedOut)
	// AtAddress says that the value is in memory at Address, as a global variable is.
	AtAddress = LocationKind(locations.AtAddress)
	// ThreadLocal says that the value is Offset bytes into the thread-local storage that each thread
	// has for this file.
	ThreadLocal = LocationKind(locations.ThreadLocal)
	// InRegister says that Register holds the value.
	InRegister = LocationKind(locations.InRegister)
	// AtRegisterOffset says that the value is in memory, at the address in Register plus Offset.
	AtRegisterOffset = LocationKind(locations.AtRegisterOffset)
	// AtFrameOffset says that the value is in memory, at the frame base plus Offset. The frame base is
	// the address that the function's DW_AT_frame_base gives.
	AtFrameOffset = LocationKind(locations.AtFrameOffset)
	// AtCFAOffset says that the value is in memory, at the canonical frame address (CFA) plus Offset.
	// [UnwindRow] explains the CFA.
	AtCFAOffset = LocationKind(locations.AtCFAOffset)
	// EntryValue describes a value by what Register held when the function was entered, plus Offset.
	// Nearly always IsValue is set, and that sum is the value. Otherwise it is the value's address.
	EntryValue = LocationKind(locations.EntryValue)
	// Constant says that the compiler knew the value. It is in Value, Bytes and Literal.
	Constant = LocationKind(locations.Constant)
	// InPieces says that the value is split into Pieces, as a struct in two registers is.
	InPieces = LocationKind(locations.InPieces)
	// ImplicitPointer says that the value is a pointer that the compiler optimised away. Only what it
	// pointed at is known: Offset bytes into the variable Target.
	ImplicitPointer = LocationKind(locations.ImplicitPointer)
	// Computed says that Expression fits none of the other kinds. [Location.Read] evaluates it.
	Computed = LocationKind(locations.Computed)
	// Unreliable says that the file gives a location which may be wrong, or which cannot be matched with
	// the value's type. Reason says why. A location in the stack frame is Unreliable in a prologue or an
	// epilogue. So is a register that GCC is known to reuse, and Go's compiler writes others.
	Unreliable = LocationKind(locations.Unreliable)
)

// A Location says where a value is: in a register, on the stack, at a fixed address, and so on. It is a
// DWARF location expression (DWARF 5, section 2.6), reduced to one of a few kinds. Fields that do not
// apply to its Kind are zero. [Location.Read] reads the value from a stopped thread.
type Location struct {
	// Kind says which of the fields from Address to Reason apply.
	Kind LocationKind
	// IsValue says that the address which Kind describes is the value itself, so no memory is read.
	// With AtRegisterOffset, rsp and 8, the value is then rsp+8, and not what is stored there.
	IsValue bool
	// MaybeUninitialized says that GCC has marked the value with DW_OP_GNU_uninit: the program may not have
	// set it, or all of it. GCC 12 also marks structs that are set, so [Location.Read] reads it all the same.
	MaybeUninitialized bool
	// Start and End bound the code, [Start, End), for which the location holds. If both are zero, it
	// holds wherever the variable is in scope and no other of its locations applies.
	Start, End Address

	// Address is the link-time address, for AtAddress.
	Address Address
	// Register is a DWARF register number, for InRegister, AtRegisterOffset and EntryValue.
	Register uint64
	// RegisterName is the ABI's name for Register, such as "rdi". It is empty if the name is not known.
	RegisterName string
	// Offset is a number of bytes. Kind says what it is added to.
	Offset int64
	// Base says what Offset is added to, for AtFrameOffset and AtCFAOffset. Base is the Location
	// that a value at that address would have, and may have a Base of its own: "frame base-20" has the
	// Base "CFA", which has the Base "rsp+32". For an ImplicitPointer, Base is the location of
	// Target.
	//
	// A base depends on the instruction, so only the methods that take an address set Base. The Base of
	// an AtCFAOffset stays nil unless the CFA is a register plus an offset.
	Base *Location

	// Value is a Constant of at most 64 bits, sign-extended if its type is signed.
	Value uint64
	// Bytes is a Constant that the file gives as bytes, in the file's byte order.
	Bytes []byte
	// Literal is a Constant as text, such as "-1".
	Literal string

	// Pieces are the parts of the value, for InPieces.
	Pieces []Piece
	// Target is the variable that an ImplicitPointer pointed into, or zero if the file does not say.
	Target Entry
	// TargetName is the name of Target, if it has one.
	TargetName string
	// Reason says in words why the location is Unreliable.
	Reason string

	// Expression is the DWARF expression as the file holds it. It is empty if there is none, as for a
	// DW_AT_const_value, or for an argument that was located by Go's calling convention.
	Expression []byte
	// Operations is Expression as text, such as "DW_OP_fbreg -20".
	Operations string

	file  *File
	saved *locations.Saved // what Read needs, so that changing the exported fields has no effect on it
}

// A Piece is one part of a value that is split over several locations. Pieces are listed in the order
// that they would have in memory. In Go there can be gaps between them, so use ValueBitOffset, and do
// not add up the sizes. A gap is padding, or a field that is optimised out.
type Piece struct {
	// BitSize is the size of the piece in bits.
	BitSize uint64
	// BitOffset is the bit of Location at which the piece starts, as when it lies in the upper half of
	// a register. It is not the offset in the whole value.
	BitOffset uint64
	// Location is where the piece is.
	Location Location
	// ValueBitOffset is how many bits of the whole value come before the piece, in every language.
	ValueBitOffset uint64
}

// Locations decodes an attribute of e that says where something is, such as [dwarf.AttrLocation] or
// [dwarf.AttrFrameBase]. If e lacks the attribute, Locations looks in the entries that
// DW_AT_abstract_origin and DW_AT_specification lead to. For AttrLocation it also accepts a
// DW_AT_const_value, which gives a [Constant].
//
// A single expression gives one Location. A location list gives one for each of its ranges, except for
// empty ranges and code that the linker dropped. In code that no Location covers, the value is
// optimised out. Where Go's compiler is wrong about a parameter, its ranges are cut at the end of the prologue,
// and each part is corrected as in [File.Variables].
//
// The error is [ErrNotFound] if neither e nor the entries that it leads to have the attribute.
func (e Entry) Locations(attr dwarf.Attr) ([]Location, error) {
	return callOn(e, func(o *opened, m *work.Meter, entry program.Entry) ([]Location, error) {
		found, ok, err := o.Locations().Locations(m, entry, attr)
		if err != nil {
			return nil, err
		}
		if !ok {
			return nil, &missingAttr{entry.Unit.Sections.File.Name, entry.Offset, attr}
		}
		return convert(found, o.location), nil
	})
}

func (o *opened) location(from *locations.Location) Location {
	l := Location{
		Target: o.entry(from.Target), TargetName: from.TargetName, Reason: from.Reason, MaybeUninitialized: from.MaybeUninitialized,
		Kind: LocationKind(from.Kind), IsValue: from.IsValue, Start: Address(from.Start), End: Address(from.End),
		Address: Address(from.Address), Register: from.Register, RegisterName: from.RegisterName, Offset: from.Offset,
		Value: from.Value, Bytes: from.Bytes, Literal: from.Literal,
		Expression: from.Expression, Operations: from.Operations, Pieces: convert(from.Pieces, o.piece),
		file: o.base(), saved: from.Save(),
	}
	if from.Base != nil {
		l.Base = new(o.location(from.Base))
	}
	return l
}

func (o *opened) piece(p *locations.Piece) Piece {
	return Piece{p.BitSize, p.BitOffset, o.location(&p.Location), p.ValueBitOffset}
}

// String describes the location in words, such as "in rdi" or "at frame base-20 (rsp+12)".
// It leaves out Start and End, and gives a piece's offset in the value only after a gap.
func (l Location) String() string {
	if l.MaybeUninitialized && l.Kind != OptimizedOut {
		return l.place() + " (may be uninitialized)"
	}
	return l.place()
}

func (l *Location) place() string {
	switch l.Kind {
	case OptimizedOut:
		return "optimized out"
	case Unreliable:
		return "unreliable (" + l.Reason + ")"
	case InRegister:
		return "in " + l.register()
	case Constant:
		return "constant " + l.Literal
	case ImplicitPointer:
		return "implicit pointer to " + withOffset(cmp.Or(l.TargetName, "an unnamed value"), l.Offset)
	case InPieces:
		parts := make([]string, len(l.Pieces))
		var end uint64
		for i, p := range l.Pieces {
			parts[i] = p.text()
			if p.ValueBitOffset != end {
				parts[i] = fmt.Sprintf("from byte %d, %s", p.ValueBitOffset/8, parts[i])
			}
			end = p.ValueBitOffset + p.BitSize
		}
		return "pieces {" + strings.Join(parts, "; ") + "}"
	}
	text := l.addressText()
	base, offset := l, l.Offset
	for base.Base != nil {
		base = base.Base
		offset += base.Offset
	}
	if l.Base != nil && base.Kind == AtRegisterOffset {
		text += " (" + withOffset(base.register(), offset) + ")"
	}
	if l.IsValue {
		return "equal to " + text
	}
	return "at " + text
}

// addressText returns the address that the location computes as a formula, such as "rsp+8".
func (l *Location) addressText() string {
	switch l.Kind {
	case AtAddress:
		return l.Address.String()
	case ThreadLocal:
		return fmt.Sprintf("thread-local offset %#x", l.Offset)
	case AtRegisterOffset:
		return withOffset(l.register(), l.Offset)
	case AtFrameOffset:
		return withOffset("frame base", l.Offset)
	case AtCFAOffset:
		return withOffset("CFA", l.Offset)
	case EntryValue:
		return withOffset(l.register()+"@entry", l.Offset)
	}
	return "computed (" + l.Operations + ")"
}

func (l *Location) register() string { return constnames.RegisterLabel(l.Register, l.RegisterName) }

func withOffset(base string, offset int64) string {
	if offset == 0 {
		return base
	}
	return fmt.Sprintf("%s%+d", base, offset)
}

func (p *Piece) text() string {
	switch {
	case p.BitOffset != 0:
		return fmt.Sprintf("%d bits from bit %d %v", p.BitSize, p.BitOffset, p.Location.place())
	case p.BitSize == 8:
		return fmt.Sprintf("1 byte %v", p.Location.place())
	case p.BitSize%8 == 0:
		return fmt.Sprintf("%d bytes %v", p.BitSize/8, p.Location.place())
	}
	return fmt.Sprintf("%d bits %v", p.BitSize, p.Location.place())
}
