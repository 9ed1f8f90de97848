// Package frames prints .debug_frame and .eh_frame as llvm-dwarfdump does. Such a section is a list of
// records, each a CIE or an FDE (DWARF 5, section 6.4.1). For each record the dump shows the header, the
// instructions, and the rows of unwind rules that the instructions make.
package frames

import (
	"debug/elf"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/cfi"
	"github.com/dwarfdump/dwarfdump/internal/decode/constnames"
	"github.com/dwarfdump/dwarfdump/internal/decode/exprtext"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// A Source is a section of call frame information.
type Source struct {
	Section *wire.Section // already relocated
	Address uint64        // of the section; PC-relative pointers count from it
	EH      bool          // the section has the format of .eh_frame, not of .debug_frame
	Header  *elf.FileHeader
	Flags   uint32 // the ELF header's e_flags, on which the names of registers can depend
}

type dumper struct {
	Source
	w       *text.Writer
	table   *cfi.Table
	printer exprtext.Printer
	meter   *work.Meter
	rowsErr error // set once the meter's limit on work is passed; no more rows are printed then
}

// Dump prints what follows the section's heading: an empty line and every record, or if offset is not nil,
// the record that starts there. Damage goes to w.Warn.
func Dump(m *work.Meter, w *text.Writer, src Source, offset *uint64, verbose bool) {
	registers := constnames.RegistersOf(src.Header, src.Flags)
	d := dumper{
		Source:  src,
		w:       w,
		table:   cfi.NewTable(src.Section, src.Address, src.EH, src.Header),
		printer: exprtext.Printer{BigEndian: src.Section.BigEndian, Registers: registers, Verbose: verbose},
		meter:   m,
	}
	if offset == nil {
		w.Byte('\n')
	}
	for record, err := range d.table.Records() {
		if offset == nil || record.Offset == *offset {
			if err == nil {
				err = d.printRecord(record)
			}
			w.Warn(err)
		} else if record.Offset < *offset {
			w.Warn(err) // the damage may hide the record that is wanted
		}
		if !w.Spill() || offset != nil && record.Offset >= *offset {
			return
		}
	}
}

func (d *dumper) printRecord(r cfi.Record) error {
	switch r.Kind {
	case cfi.KindCIE:
		cie, err := d.table.CIE(r)
		if err != nil {
			return err
		}
		d.printCIEHeader(cie)
		return d.printProgram(cie, nil)
	case cfi.KindFDE:
		fde, err := d.table.FDE(r)
		if err != nil {
			return err
		}
		d.printFDEHeader(&fde)
		return d.printProgram(fde.CIE, &fde)
	}
	d.w.Printf("%08x ZERO terminator\n", r.Offset)
	return nil
}

func (d *dumper) printRecordStart(r *cfi.Record) {
	w, width := d.w, 2*int(r.OffsetSize)
	w.Digits(r.Offset, 8)
	w.Byte(' ')
	w.Digits(r.Length, width)
	w.Byte(' ')
	if d.EH {
		width = 8
	}
	w.Digits(r.ID, width)
}

func (d *dumper) printCIEHeader(cie *cfi.CIE) {
	w := d.w
	d.printRecordStart(&cie.Record)
	w.Printf(" CIE\n  Format:                %s\n", constnames.Format(cie.OffsetSize))
	if d.EH && cie.Version != 1 {
		w.String("WARNING: unsupported CIE version\n") // as llvm-dwarfdump warns; the CIE is decoded all the same
	}
	w.Printf("  Version:               %d\n  Augmentation:          ", cie.Version)
	w.Quoted(cie.Augmentation)
	w.Byte('\n')
	if cie.Version >= 4 {
		w.Printf("  Address size:          %d\n  Segment desc size:     %d\n", cie.AddrSize, cie.SegmentSize)
	}
	w.Printf("  Code alignment factor: %d\n  Data alignment factor: %d\n", cie.CodeAlignment, cie.DataAlignment)
	w.Printf("  Return address column: %d\n", cie.ReturnAddress)
	d.printPointer("  Personality Address: ", cie.Personality)
	if len(cie.AugmentationData) > 0 {
		w.Printf("  Augmentation data:     % X\n", cie.AugmentationData)
	}
	w.Byte('\n')
}

func (d *dumper) printFDEHeader(fde *cfi.FDE) {
	w := d.w
	d.printRecordStart(&fde.Record)
	w.String(" FDE cie=")
	w.Digits(fde.CIE.Offset, 8)
	w.String(" pc=")
	w.Digits(fde.Start, 8)
	w.String("...")
	w.Digits(fde.End, 8)
	w.String("\n  Format:       ")
	w.String(constnames.Format(fde.OffsetSize))
	w.Byte('\n')
	d.printPointer("  LSDA Address: ", fde.LSDA)
}

// printPointer prints the address of a personality routine or of its table of exception handlers (LSDA), if the
// record has one. If the section has no address, as in an object file, a PC-relative pointer cannot be
// resolved, and the stored value is printed.
func (d *dumper) printPointer(label string, p cfi.Pointer) {
	if !p.Present {
		return
	}
	if d.Address == 0 {
		p.Address = p.Stored
	}
	d.w.String(label)
	d.w.Digits(p.Address, 16)
	d.w.Byte('\n')
}

// printProgram prints the instructions and rows of fde, or those of cie if fde is nil.
func (d *dumper) printProgram(cie *cfi.CIE, fde *cfi.FDE) error {
	d.printer.Encoding = cie.Encoding()
	r, rows := cie.Instructions(), cie.Rows
	if fde != nil {
		r, rows = fde.Instructions(), fde.Rows
	}
	for r.Next() && d.w.Spill() {
		d.printInstruction(&r, fde != nil)
	}
	d.w.Byte('\n')
	// If damage ended the rows early, the last one would seem to cover the rest of the function. So a
	// first pass looks for damage, and if there is any, no row is printed.
	err := rows(func(*cfi.Row) bool { return true })
	if err == nil && d.rowsErr == nil {
		err = rows(func(row *cfi.Row) bool { return d.printRow(row, fde != nil) })
		err = work.WorstError(d.rowsErr, err)
	}
	d.w.Byte('\n')
	return err
}

func (d *dumper) printInstruction(r *cfi.Reader, hasAddress bool) {
	w := d.w
	w.String("  ")
	w.String(r.Name)
	w.Byte(':')
	var err error
	for i, kind := range r.Operands {
		if kind == cfi.None {
			break
		}
		w.Byte(' ')
		switch v := r.Args[i]; kind {
		case cfi.Register:
			d.printRegister(v)
		case cfi.Location:
			w.Digits(v, 0)
		case cfi.Delta:
			if w.Uint(v); hasAddress {
				w.String(" to ")
				w.Hex(r.Location, 0)
			}
		case cfi.Offset:
			w.Buf = exprtext.AppendSigned(w.Buf, int64(v))
		case cfi.FactoredOffset:
			w.Int(int64(v))
		case cfi.AddressSpace:
			w.Printf("in addrspace%d", v)
		case cfi.Expression:
			w.Buf, err = d.printer.Append(w.Buf, r.Block)
		}
	}
	if w.Byte('\n'); err != nil {
		w.Warn(d.Section.Errorf(r.Offset, "%v", err))
	}
}

func (d *dumper) printRegister(n uint64) {
	if name := d.printer.Registers.Name(n); name != "" {
		d.w.String(name)
	} else {
		d.w.String("reg")
		d.w.Uint(n)
	}
}
