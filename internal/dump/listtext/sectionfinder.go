package listtext

import (
	"debug/dwarf"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/lists"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A SectionFinder finds the section of an object file that an address lies in, which a verbose dump prints after
// the address: [0x0, 0x10) ".text". In an object file every section starts at 0, so only the relocation
// that made the address can tell. A section is given by its ELF index, and 0 means unknown.
type SectionFinder struct {
	W    *text.Writer
	Unit *program.Unit // the unit that uses the lists; nil when a whole section of lists is dumped
	File *object.File  // the file that is dumped; needed only if Unit is nil

	file   *object.File   // the file that counts describes
	counts map[string]int // how many sections have each name
	base   int            // the section of the current list's base address
}

// OfValue returns the section of an address-valued attribute of u.
func (f *SectionFinder) OfValue(u *program.Unit, v *die.Value) int {
	if v.Class == die.ClassAddress {
		return f.at(u.Source, v.Offset)
	}
	if v.Form == die.FormLLVMAddrxOffset {
		return f.ofIndex(v.Uint >> 32)
	}
	return f.ofIndex(v.Uint)
}

// ofIndex returns the section of the address at an index of the unit's part of .debug_addr.
func (f *SectionFinder) ofIndex(index uint64) int {
	if f.Unit == nil {
		return 0
	}
	section, base, err := f.Unit.AddrTable()
	if section == nil {
		f.W.WarnTransient(err)
		return 0
	}
	return f.at(section, base+index*uint64(f.Unit.AddrSize))
}

// at returns the section of the address that is stored at off in a debug section.
func (f *SectionFinder) at(section *object.Section, off uint64) int {
	codeSection, err := section.SectionOfAddress(off)
	f.W.WarnTransient(err)
	return codeSection
}

// startList prepares for a new list, whose base address is at first the DW_AT_low_pc of the unit's root.
func (f *SectionFinder) startList() {
	if f.base = 0; f.Unit == nil {
		return
	}
	root, err := f.Unit.RootWith(dwarf.AttrLowpc)
	f.W.WarnTransient(err)
	if v, ok := root.Value(dwarf.AttrLowpc); ok {
		f.base = f.OfValue(root.Unit, &v)
	}
}

// ofListEntry returns the section of r's current list entry. Call it for each list entry in order, since
// it keeps track of the base address.
func (f *SectionFinder) ofListEntry(r *lists.Reader, addrSize uint8) (codeSection int) {
	switch r.Kind {
	case lists.BaseAddressx, lists.StartxEndx, lists.StartxLength:
		codeSection = f.ofIndex(r.A)
	case lists.OffsetPair:
		if codeSection = f.base; codeSection != 0 || r.Format() == lists.RngLists || r.Format() == lists.LocLists {
			break
		}
		fallthrough
	default:
		codeSection = f.ofOperand(r, addrSize)
	}
	if r.Kind == lists.BaseAddress || r.Kind == lists.BaseAddressx {
		f.base = codeSection
	}
	return codeSection
}

// ofOperand returns the section of the address that r's current list entry holds. In version 5 the address
// follows the byte for the kind. Before that a list entry is two addresses, and the second is used.
func (f *SectionFinder) ofOperand(r *lists.Reader, addrSize uint8) int {
	operand := r.Offset + 1
	if r.Format() == lists.Ranges || r.Format() == lists.Loc {
		operand = r.Offset + uint64(addrSize)
	}
	return f.at(f.codeFile().Section(r.Section().Name), operand)
}

// printOperandSection prints the section of the address that a list entry holds itself. It prints
// nothing for a version 5 list entry that has only indexes or offsets.
func (f *SectionFinder) printOperandSection(r *lists.Reader, addrSize uint8) {
	if r.Format() == lists.Loc || lists.BaseAddress <= r.Kind && r.Kind <= lists.StartLength {
		f.Print(f.ofOperand(r, addrSize))
	}
}

// codeFile returns the file whose sections the addresses lie in. For a split unit that is the skeleton's
// file.
func (f *SectionFinder) codeFile() *object.File {
	if f.Unit == nil {
		return f.File
	}
	if skeleton := f.Unit.Skeleton(); skeleton != nil {
		return skeleton.Sections.File
	}
	return f.Unit.Sections.File
}

// Print prints a section's name in quotes, and its index too if several sections have that name. It prints
// nothing for 0.
func (f *SectionFinder) Print(section int) {
	if file := f.codeFile(); file != f.file {
		f.file, f.counts = file, map[string]int{}
		for _, s := range file.ELF.Sections {
			f.counts[s.Name]++
		}
	}
	if section <= 0 || section >= len(f.file.ELF.Sections) {
		return
	}
	w, name := f.W, f.file.ELF.Sections[section].Name
	w.String(` "`)
	w.Safe([]byte(name))
	w.Byte('"')
	if f.counts[name] > 1 {
		w.Printf(" [%d]", section)
	}
}
