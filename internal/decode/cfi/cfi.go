// Package cfi decodes call frame information: .debug_frame (DWARF 5, section 6.4) and its variant
// .eh_frame (Linux Standard Base, "Exception Frames"). It tells an unwinder how to recover a
// caller's registers at each address of a function.
//
// A section is a series of records. An FDE describes one function, and points at a CIE, which holds
// what many FDEs share. Both hold instructions. Running the CIE's and then the FDE's makes rows.
// Each row covers a range of code, and has a rule for each saved register and one for the canonical
// frame address (CFA), which is usually the stack pointer just before the call.
package cfi

import (
	"bytes"
	"debug/elf"
	"iter"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/expr"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// A Kind tells the records of a section apart.
type Kind uint8

// The kinds of record.
const (
	KindCIE Kind = iota
	KindFDE
	KindTerminator // a length of zero
)

// A Record holds the fields that a CIE and an FDE both start with.
type Record struct {
	Kind       Kind
	Offset     uint64
	Length     uint64 // the length field
	ID         uint64 // the CIE_id or CIE_pointer field
	OffsetSize uint8

	cieOffset uint64      // of an FDE's CIE, in the section
	body      wire.Cursor // the bytes not yet decoded: in a CIE or an FDE, the instructions
}

// A Pointer is an address that was stored in a DW_EH_PE encoding: a byte that gives the stored
// number's format, and the base that it counts from. For an indirect encoding, Address is that of
// the memory which holds the pointer.
type Pointer struct {
	Present bool // false if the record has no such pointer
	Address uint64
	Stored  uint64 // the number in the section, before the encoding's base is added
}

// A CIE is a common information entry: the parameters and the initial instructions that FDEs share.
type CIE struct {
	Record
	Version          uint8
	Augmentation     []byte // letters such as "zR", each of which announces an extension
	AugmentationData []byte
	AddrSize         uint8
	SegmentSize      uint8
	CodeAlignment    uint64  // multiplies the operand of each instruction that advances in the code
	DataAlignment    int64   // multiplies each operand of the kind FactoredOffset
	ReturnAddress    uint64  // the number of the register whose rule gives the return address
	Personality      Pointer // the language's routine for handling exceptions

	table                         *Table
	addressEncoding, lsdaEncoding uint8 // the DW_EH_PE encodings of the pointers in an FDE
	err                           error // from decoding the header
	initial                       Row   // the rules after the initial instructions, from which each FDE starts
	initialErr                    error // from running the initial instructions
}

// An FDE is a frame description entry. It describes the code in [Start, End).
type FDE struct {
	Record
	CIE        *CIE
	Start, End uint64
	LSDA       Pointer // the language-specific data area, which the personality routine reads
}

// A Table is a section of call frame information. It never changes, so it is safe for concurrent use.
type Table struct {
	section  *wire.Section
	address  uint64
	eh       bool
	machine  elf.Machine
	addrSize uint8
	cies     map[uint64]*CIE
	padded   int // how many records end in more zeros than alignment explains; see checkNop
}

// NewTable returns the table in a section that is already relocated, and is loaded at address. eh
// says that the section has the format of .eh_frame. NewTable decodes every CIE at once, but
// reports damage only when the damaged record is asked for.
func NewTable(section *wire.Section, address uint64, eh bool, file *elf.FileHeader) *Table {
	t := &Table{section: section, address: address, eh: eh, machine: file.Machine, addrSize: wire.WordSize(file.Class)}
	t.cies = map[uint64]*CIE{}
	// Find the CIEs by walking the records, and not from the pointers in FDEs. A damaged pointer
	// then cannot make a CIE out of the middle of another record.
	for r, err := range t.Records() {
		if err == nil && r.Kind == KindCIE {
			t.cies[r.Offset] = t.readCIE(r)
		}
		if r.endsInZeros() {
			t.padded++
		}
	}
	var s State
	for _, cie := range t.cies {
		s.start(cie.Instructions(), nil, 0)
		cie.initialErr = s.each(func(*Row) bool { return true })
		cie.initial.copyRules(&s.row)
	}
	return t
}

// Records yields the records in order, each with its damage if it has any. A damaged length ends
// the iteration, and so does a terminator in .eh_frame.
func (t *Table) Records() iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for c := t.section.At(0); c.More(); {
			r := t.readRecord(&c)
			if !yield(r, r.body.Err()) || t.eh && r.Kind == KindTerminator {
				return
			}
		}
	}
}

// FDEAt decodes the FDE at off, which must be the Offset of a record of KindFDE.
func (t *Table) FDEAt(off uint64) (FDE, error) {
	c := t.section.At(off)
	return t.FDE(t.readRecord(&c))
}

func (t *Table) readRecord(c *wire.Cursor) Record {
	r := Record{Offset: c.Pos()}
	r.body, r.OffsetSize = c.Contribution()
	r.Length = r.body.Len()
	if r.Length == 0 && c.Err() == nil {
		r.Kind = KindTerminator
		if t.atHole(r.Offset) {
			c.FailZeros(r.Offset, "records")
			r.body.Fail(c.Err())
		}
	} else {
		t.readID(&r)
		if c.AtZeros(1) && t.section.Data[c.Pos()-1] == 0 && t.atHole(c.Pos()) { // the hole may start in this record
			r.body.FailZeros(c.Pos(), "records")
		}
	}
	return r
}

// readID reads Record.ID, which tells a CIE from an FDE.
// In .eh_frame it is 0 in a CIE, and in an FDE the distance back to its CIE.
// In .debug_frame it is all ones in a CIE, and in an FDE the offset of its CIE.
func (t *Table) readID(r *Record) {
	var cieID uint64
	if t.eh {
		here := r.body.Pos()
		r.ID = r.body.Uint(4)
		r.cieOffset = here - r.ID
	} else {
		r.ID = r.body.Uint(r.OffsetSize)
		r.cieOffset, cieID = r.ID, 1<<(8*r.OffsetSize)-1
	}
	if r.ID != cieID {
		r.Kind = KindFDE
	}
}

// CIE returns the CIE that a record of KindCIE holds, or that a record of KindFDE points at. It
// fails if there is no CIE there, or if the CIE's header is damaged.
func (t *Table) CIE(r Record) (*CIE, error) {
	if r.Kind == KindCIE {
		r.cieOffset = r.Offset
	}
	cie := t.cies[r.cieOffset]
	if cie == nil {
		return nil, t.section.Errorf(r.Offset, "the FDE refers to %#x, where no CIE starts", r.cieOffset)
	}
	return cie, cie.err
}

func (t *Table) readCIE(r Record) *CIE {
	cie := &CIE{Record: r, table: t, AddrSize: t.addrSize, lsdaEncoding: pointerOmitted}
	c := &cie.body
	if cie.Version = c.U8(); cie.Version != 1 && cie.Version != 3 && cie.Version != 4 {
		c.Failf(r.Offset, "unsupported CIE version %d", cie.Version)
	}
	cie.Augmentation = c.String()
	if cie.Version >= 4 {
		if cie.AddrSize, cie.SegmentSize = c.U8(), c.U8(); cie.AddrSize == 0 || cie.AddrSize > 8 {
			c.Failf(r.Offset, "unsupported address size %d", cie.AddrSize)
		}
	}
	if c.InZeros(c.Pos()) {
		c.FailZeros(c.Pos(), "the parameters of a CIE")
	}
	cie.CodeAlignment, cie.DataAlignment = c.ULEB(), c.SLEB()
	if cie.Version == 1 {
		cie.ReturnAddress = c.Uint(1)
	} else {
		cie.ReturnAddress = c.ULEB()
	}
	cie.readAugmentation()
	cie.err = c.Err()
	return cie
}

// IsSignal reports whether the CIE's functions are signal trampolines, whose callers were
// interrupted and made no call.
func (cie *CIE) IsSignal() bool { return bytes.IndexByte(cie.Augmentation, 'S') >= 0 }

// Errorf returns a *wire.Error with the record's offset.
func (r *Record) Errorf(format string, args ...any) error {
	return r.body.Section().Errorf(r.Offset, format, args...)
}

// BigEndian reports whether the record's section is big-endian.
func (r *Record) BigEndian() bool { return r.body.Section().BigEndian }

func (cie *CIE) hasAugmentationData() bool { return bytes.HasPrefix(cie.Augmentation, []byte("z")) }

func (cie *CIE) readAugmentation() {
	letters, data := cie.Augmentation, cie.body.Sub(0)
	if cie.hasAugmentationData() {
		letters, data = letters[1:], cie.body.Sub(cie.body.ULEB())
		cie.AugmentationData = data.Rest()
	}
	for _, letter := range letters {
		switch letter {
		case 'L':
			cie.lsdaEncoding = data.U8()
		case 'P':
			cie.Personality = cie.readPointer(&data, data.U8(), 0)
		case 'R':
			cie.addressEncoding = data.U8()
		case 'S', 'B', 'G': // a signal frame, AArch64's B key, a tagged stack: none has data
		default:
			data.Failf(cie.Offset, "unknown letter %q in the augmentation", letter)
		}
	}
	cie.body.Fail(data.Err())
}

// Encoding returns the encoding of the expressions in the CIE and its FDEs.
func (cie *CIE) Encoding() die.Encoding {
	return die.Encoding{Version: 4, AddrSize: cie.AddrSize, OffsetSize: cie.OffsetSize}
}

// FDE decodes a record of KindFDE.
func (t *Table) FDE(r Record) (FDE, error) {
	cie, err := t.CIE(r)
	if err != nil {
		return FDE{}, err
	}
	fde := FDE{Record: r, CIE: cie}
	c := &fde.body
	fde.Start = cie.readLocation(c)
	fde.End = fde.Start + cie.readPointer(c, cie.addressEncoding&^pointerBaseMask, 0).Address
	if cie.hasAugmentationData() {
		// Some linkers leave the data out where there is no LSDA.
		if data := c.Sub(c.ULEB()); data.More() {
			fde.LSDA = cie.readPointer(&data, cie.lsdaEncoding, fde.Start)
			c.Fail(data.Err())
		}
	}
	cie.checkNop(c) // a hole here may reach back into the address and the length, which decide whether the FDE is read at all
	return fde, c.Err()
}

// NewFDE returns an FDE without instructions, for rows that are made from something other than call
// frame information. section gives the byte order, and is named in errors.
func NewFDE(section *wire.Section, addrSize uint8, returnAddress uint64, signal bool) FDE {
	r := Record{Kind: KindFDE, OffsetSize: 4, body: section.Range(0, 0)}
	cie := &CIE{Record: r, AddrSize: addrSize, ReturnAddress: returnAddress}
	if signal {
		cie.Augmentation = []byte("S")
	}
	return FDE{Record: r, CIE: cie}
}

// SameInstructions reports whether two FDEs have the same instructions byte for byte, and their
// CIEs too.
func (fde *FDE) SameInstructions(other *FDE) bool {
	return bytes.Equal(fde.body.Rest(), other.body.Rest()) && bytes.Equal(fde.CIE.body.Rest(), other.CIE.body.Rest())
}

// The high bits of a DW_EH_PE encoding, which say what a stored pointer counts from. DW_EH_PE_textrel
// and DW_EH_PE_datarel are not supported, since the section does not give their bases.
const (
	pointerBaseMask = 0x70
	pointerAbsolute = 0x00
	pointerPCRel    = 0x10
	pointerFuncRel  = 0x40
	pointerAligned  = 0x50
	pointerIndirect = 0x80
	pointerOmitted  = 0xff
)

// readLocation reads the address of code, in an FDE's header or in DW_CFA_set_loc.
func (cie *CIE) readLocation(c *wire.Cursor) uint64 {
	if cie.addressEncoding&pointerIndirect != 0 {
		c.Failf(c.Pos(), "unsupported encoding %#x for the address of code", cie.addressEncoding)
	}
	c.Skip(uint64(cie.SegmentSize))
	return cie.readPointer(c, cie.addressEncoding, 0).Address
}

// readPointer reads a pointer in a DW_EH_PE encoding. funcStart is the base of DW_EH_PE_funcrel.
func (cie *CIE) readPointer(c *wire.Cursor, encoding uint8, funcStart uint64) Pointer {
	if encoding == pointerOmitted {
		return Pointer{}
	}
	start, base, knownBase := c.Pos(), uint64(0), true
	switch here := cie.table.address + start; encoding & pointerBaseMask {
	case pointerAbsolute:
	case pointerPCRel:
		base = here
	case pointerFuncRel:
		base = funcStart
	case pointerAligned:
		c.Skip(-here % uint64(max(cie.AddrSize, 1)))
	default:
		knownBase = false
	}
	stored, known := expr.ReadPointer(c, encoding, cie.AddrSize)
	if !known || !knownBase {
		c.Failf(start, "unsupported pointer encoding %#x", encoding)
	}
	return Pointer{Present: true, Address: (base + stored) & cie.Encoding().MaxAddress(), Stored: stored}
}
