// Package macro decodes the lists of #define, #undef and #include directives in .debug_macro (DWARF
// 5, section 6.3, and GNU's version 4) and in the older .debug_macinfo. In this package an entry is
// one item of such a list, not a DIE.
package macro

import (
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// The opcodes (DW_MACRO). .debug_macinfo has only the first five, and VendorExt.
const (
	End = iota
	Define
	Undef
	StartFile
	EndFile
	DefineStrp
	UndefStrp
	Import
	DefineSup
	UndefSup
	ImportSup
	DefineStrx
	UndefStrx
	VendorExt = 0xff
)

// Bits of Header.Flags.
const (
	flagOffset64 = 1 << iota
	flagLineOffset
	flagOperandsTable
)

// A Kind says which operands an entry has.
type Kind uint8

// The kinds, with the fields of an Entry that each sets.
const (
	KindPlain  Kind = iota // no fields: the end of a file or of the list, or an opcode whose operands are skipped
	KindMacro              // a #define or #undef: Line and Text
	KindFile               // the start of a file: the Line of the #include, and in Operand the file's number in the line table
	KindImport             // another list to be read at this point: Operand is its offset, for ImportSup in the supplementary file
	KindVendor             // DW_MACINFO_vendor_ext: a constant in Operand, and Text
)

// textForms holds the form in which each opcode of KindMacro encodes its text.
var textForms = [...]die.Form{
	Define: die.FormString, Undef: die.FormString,
	DefineStrp: die.FormStrp, UndefStrp: die.FormStrp,
	DefineSup: die.FormStrpSup, UndefSup: die.FormStrpSup,
	DefineStrx: die.FormStrx, UndefStrx: die.FormStrx,
}

// A Header starts a list. A list of .debug_macinfo has no header, which a Version of 0 stands for.
type Header struct {
	die.Encoding
	Flags      uint8
	LineOffset uint64 // of the line table that numbers the files, in .debug_line
}

// HasLineOffset reports whether LineOffset is present.
func (h *Header) HasLineOffset() bool { return h.Flags&flagLineOffset != 0 }

// An Entry is one entry of a list.
type Entry struct {
	Opcode  uint8
	Kind    Kind
	Line    uint64
	Operand uint64
	Text    die.Value // a string that is not yet resolved, such as "MAX(a,b) ..."
}

// IsDefinition reports whether the entry defines a macro.
func (e *Entry) IsDefinition() bool {
	defines := e.Opcode == Define || e.Opcode == DefineStrp || e.Opcode == DefineSup || e.Opcode == DefineStrx
	return defines && e.Kind == KindMacro
}

// A Reader visits the entries of one list, its terminator included.
type Reader struct {
	Header
	Entry

	cursor   wire.Cursor
	operands map[uint8][]byte // the forms of the operands of each opcode that the header describes
	split    bool
	done     bool
}

// NewInfoReader returns a reader of the .debug_macinfo list at off.
func NewInfoReader(section *wire.Section, off uint64) Reader { return Reader{cursor: section.At(off)} }

// NewReader returns a reader of the .debug_macro list at off. split says that the section is
// .debug_macro.dwo. Damage in the header shows in Err.
func NewReader(section *wire.Section, off uint64, split bool) Reader {
	r := Reader{cursor: section.At(off), split: split}
	c := &r.cursor
	r.Version, r.Flags, r.OffsetSize = c.U16(), c.U8(), 4
	if r.Version != 4 && r.Version != 5 {
		c.Failf(off, "unsupported macro table version %d", r.Version)
	}
	if r.Flags&flagOffset64 != 0 {
		r.OffsetSize = 8
	}
	if r.HasLineOffset() {
		r.LineOffset = c.Uint(r.OffsetSize)
		c.Fail(section.CheckOffsets(off, c.Pos()))
	}
	if r.Flags&flagOperandsTable != 0 {
		r.operands = map[uint8][]byte{}
		for range c.U8() {
			opcode := c.U8()
			r.operands[opcode] = c.Bytes(c.ULEB())
		}
	}
	return r
}

// Pos returns the offset of the next entry. After the terminator, the next list starts there.
func (r *Reader) Pos() uint64 { return r.cursor.Pos() }

// Err returns the error that ended the list, if any.
func (r *Reader) Err() error { return r.cursor.Err() }

// Next moves to the next entry. It returns false on an error, and once it has given the terminator.
func (r *Reader) Next() bool {
	if r.done {
		return false
	}
	c := &r.cursor
	start, op := c.Pos(), c.U8()
	r.Entry = Entry{Opcode: op}
	switch {
	case op == End, op == EndFile:
	case op == StartFile:
		r.Kind, r.Line, r.Operand = KindFile, c.ULEB(), c.ULEB()
	case r.Version == 0 && op == VendorExt:
		r.Kind, r.Operand, r.Text = KindVendor, c.ULEB(), r.ReadForm(c, die.FormString)
	case r.Version == 0 && op > EndFile, op > UndefStrx:
		r.skipOperands(start)
	case op == Import, op == ImportSup:
		r.Kind, r.Operand = KindImport, c.Uint(r.OffsetSize)
	default:
		form := textForms[op]
		if form == die.FormStrp && r.split && r.Version == 4 { // GCC writes an index, not an offset
			form = die.FormGNUStrIndex
		}
		r.Kind, r.Line, r.Text = KindMacro, c.ULEB(), r.ReadForm(c, form)
		c.Fail(c.Section().CheckOffsets(start, c.Pos()))
	}
	// The next list starts with its version, or in .debug_macinfo with an opcode.
	if r.done = op == End; r.done && c.InZeros(start) && (c.AtZeros(2) || r.Version == 0) {
		c.FailZeros(start, "the rest of a list of macros")
	}
	return c.Err() == nil
}

// skipOperands passes over the operands of an unknown opcode, which the header must describe. It
// refuses an operand that takes no bytes, since one byte could otherwise cost any amount of work.
func (r *Reader) skipOperands(start uint64) {
	c := &r.cursor
	forms, ok := r.operands[r.Opcode]
	if !ok {
		c.Failf(start, "unknown macro opcode %#x", r.Opcode)
	}
	for _, form := range forms {
		if r.ReadForm(c, die.Form(form)).Offset == c.Pos() {
			c.Failf(start, "macro opcode %#x has an operand of no width", r.Opcode)
			return
		}
	}
}
