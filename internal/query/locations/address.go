package locations

import (
	"bytes"
	"debug/elf"

	"github.com/dwarfdump/dwarfdump/internal/decode/expr"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
	"github.com/dwarfdump/dwarfdump/internal/query/evaluate"
)

// A storedAddress is an address that an expression or attribute holds, with where in the debug sections
// it is stored. In an object file, only the relocation there says which section the address belongs to.
// The value alone does not, because it can lie outside its section, as &a[-1] does.
type storedAddress struct {
	section *object.Section
	offset  uint64
	value   uint64 // a placed address: in an object file, after each section was given addresses of its own
}

// sectionStart returns the placed address of the section that s is relocated against. It returns false
// if there is no such section.
func (s storedAddress) sectionStart() (uint64, bool, error) {
	index, err := s.section.SectionOfAddress(s.offset)
	return s.section.File.SectionAddress(index), index != 0, err
}

// addressOperand returns the operand of DW_OP_addr, or the element of .debug_addr that the operand of
// an indexed operation selects. It returns false for an index in a split unit that has no skeleton.
func (a *attribute) addressOperand(op *expr.Op, c exprBytes) (storedAddress, bool, error) {
	if op.Code == expr.OpAddr {
		return storedAddress{a.section, c.offset + op.Offset + 1, op.Args[0]}, true, nil
	}
	return a.indexedAddress(op.Args[0])
}

func (a *attribute) indexedAddress(index uint64) (s storedAddress, ok bool, err error) {
	u := a.holder.Unit
	s.value, ok, err = u.LookupAddress(index)
	if ok {
		s.section, s.offset, err = u.AddrTable()
		s.offset += index * uint64(u.AddrSize)
	}
	return s, ok && err == nil, err
}

// staticLocation returns the location of a variable at the address s. That is normally AtAddress. It is
// OptimizedOut if the linker dropped the variable, and Computed in an object file if the address is in
// none of that file's sections.
func (a *attribute) staticLocation(s storedAddress) (Location, error) {
	module := a.moduleOf(a.holder.Unit)
	if !module.Debug.Relocatable() {
		kept, err := module.KeepsVariable(a.holder, s.value)
		if !kept {
			return Location{Kind: OptimizedOut}, err
		}
		return Location{Kind: AtAddress, Address: Address{Offset: s.value}, placed: s.value}, nil
	}
	base, ok, err := s.sectionStart()
	section, _ := a.space.Unplace(base)
	if !ok || section == "" { // another file defines the symbol, or it is a common one
		return Location{Kind: Computed}, err
	}
	offset := (s.value - base) & a.holder.Unit.MaxAddress()
	return Location{Kind: AtAddress, Address: Address{section, offset}, placed: s.value}, nil
}

// withSectionOffsets returns a copy of the expression c as users are to see it. In an object file it turns the
// placed address of each DW_OP_addr back into an offset in its section.
func (a *attribute) withSectionOffsets(c exprBytes) ([]byte, error) {
	u, stored := a.holder.Unit, bytes.Clone(c.bytes)
	if !a.section.File.Relocatable() {
		return stored, nil
	}
	for r := u.Operations(c.bytes); r.Next(); {
		if r.Code == expr.OpAddr {
			base, _, err := storedAddress{section: a.section, offset: c.offset + r.Offset + 1}.sectionStart()
			if err != nil {
				return nil, err
			}
			address := evaluate.FromUint64(evaluate.Type{Size: uint64(u.AddrSize)}, r.Args[0]-base)
			copy(stored[r.Offset+1:], address.Bytes(u.Section.BigEndian))
		}
	}
	return stored, nil
}

// threadLocal returns the location of an offset in the module's thread-local storage. An offset of all
// ones is the linker's mark for a variable that it dropped.
func (a *attribute) threadLocal(offset uint64) Location {
	if offset == a.holder.Unit.MaxAddress() {
		return Location{Kind: OptimizedOut}
	}
	// In a split unit GCC gives the address of the variable's initial value in place of its offset.
	if file := a.holder.Unit.Sections.Module.Debug; a.holder.Unit.Sections.IsDWO && !file.Relocatable() {
		for _, p := range file.ELF.Progs {
			if p.Type == elf.PT_TLS && offset >= p.Memsz && offset-p.Vaddr < p.Memsz {
				offset -= p.Vaddr
			}
		}
	}
	return Location{Kind: ThreadLocal, Offset: int64(offset)}
}
