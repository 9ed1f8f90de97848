package addrspace

import (
	"bytes"
	"debug/dwarf"
	"debug/elf"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/expr"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// checkVariableAtZero returns an error if e, a variable whose address is 0, has lost that address. A linker gives every
// mention of a global symbol the same address, and removes the symbol if it drops the variable.
func (m *Module) checkVariableAtZero(e program.Entry) error {
	declared, err := e.OriginWith(dwarf.AttrExternal)
	if err != nil || !declared.Flag(dwarf.AttrExternal) {
		return work.UnlessDamage(err)
	}
	want, err := expectSymbol(e)
	if err != nil {
		return err
	}
	if parent, err := declared.Parent(); !want.exact && (!parent.Valid() || !isRoot(parent)) { // its name is not all of its symbol's
		return work.UnlessDamage(err)
	}
	symbols, err := m.Symbols()
	if err != nil {
		return work.UnlessDamage(err)
	}
	for _, s := range symbols.Named(string(want.name)) {
		if !s.Data || s.Local || s.ThreadLocal || s.Start == 0 {
			continue
		}
		if folded, err := m.mayBeFolded(s.Start); folded || err != nil {
			return err
		}
		// If objcopy made e's symbol local or renamed it, s is that of another variable.
		if described, err := m.globals.Get(m.readGlobals); described[s.Start] || err != nil {
			return err
		}
		return e.Errorf("the address of a variable that the linker kept is 0: zeros may have overwritten it")
	}
	return nil
}

// mayBeFolded reports whether the linker may have folded several equal constants into the one at addr. lld and mold can. The
// other constants then keep their symbols, but their entries get the address 0.
func (m *Module) mayBeFolded(addr uint64) (bool, error) {
	if s := m.SectionAt(addr); s != nil && s.Flags&elf.SHF_WRITE != 0 && s.Name != ".data.rel.ro" {
		return false, nil
	}
	tools, err := m.Debug.Section(".comment").Load()
	if err != nil {
		return true, work.UnlessDamage(err)
	}
	return tools.Size() == 0 || bytes.Contains(tools.Data, []byte("LLD")) || bytes.Contains(tools.Data, []byte("mold")), nil
}

func mayLocateGlobal(a *die.Abbrev, attr dwarf.Attr) bool {
	return attr == dwarf.AttrLocation && a.Tag == dwarf.TagVariable && (a.Has(dwarf.AttrExternal) || a.Has(dwarf.AttrSpecification))
}

var globalSkim = program.NewSkim(mayLocateGlobal)

// readGlobals returns the addresses that the module's entries give to global variables. It leaves out what is damaged.
func (m *Module) readGlobals() (map[uint64]bool, error) {
	var errs work.Errors
	units, err := m.Sections.Units()
	errs.Add(work.UnlessDamage(err))
	addresses := map[uint64]bool{}
	for _, u := range units {
		split, err := u.Split()
		if errs.Add(work.UnlessDamage(err)); split != nil {
			u = split
		}
		for pick, err := range globalSkim.Of(u) {
			if err == nil {
				if v, isStatic := staticAddress(u, new(u.Value(pick))); isStatic {
					var addr uint64
					addr, err = u.Address(&v)
					addresses[addr] = true
				}
			}
			errs.Add(work.UnlessDamage(err))
		}
	}
	return addresses, errs.Err()
}

// staticAddress returns the address, or the index of one, with which a picked location starts.
func staticAddress(u *program.Unit, location *die.Value) (address die.Value, ok bool) {
	c := u.Section.Range(location.Offset, u.End)
	switch ops := u.Operations(u.ReadForm(&c, location.Form).Bytes); {
	case !ops.Next():
	case ops.Code == expr.OpAddr:
		return die.Value{Class: die.ClassAddress, Uint: ops.Args[0]}, true
	case ops.Code == expr.OpAddrx, ops.Code == expr.OpGNUAddrIndex:
		return die.Value{Class: die.ClassAddressIndex, Uint: ops.Args[0]}, true
	}
	return die.Value{}, false
}
