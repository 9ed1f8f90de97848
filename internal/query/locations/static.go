package locations

import "debug/elf"

// static returns the location of an address, given in both views.
func (a *attribute) static(stored, placed uint64) Location {
	last := a.holder.Unit.MaxAddress()
	if !a.module.placed.Debug.Relocatable() {
		if stored == last || stored == 0 && !a.module.loaded(0) {
			return Location{Kind: OptimizedOut} // the linker discarded it
		}
		return Location{Kind: Static, Address: Address{Offset: stored}}
	}
	if placed == stored { // it is in no section: another file defines the symbol, or it is a common one
		return Location{Kind: Computed}
	}
	// An address may stray outside its section, as that of a[-1] does, so ask for the section's start.
	section, offset := a.addresses.Unplace((placed - stored) & last)
	if section != "" && offset == 0 {
		return Location{Kind: Static, Address: Address{section, stored}}
	}
	if section, offset = a.addresses.Unplace(placed); section == "" {
		return Location{Kind: Computed}
	}
	return Location{Kind: Static, Address: Address{section, offset}}
}

// threadLocal returns the location of an offset in the module's thread-local storage.
func (a *attribute) threadLocal(offset uint64) Location {
	if offset == a.holder.Unit.MaxAddress() {
		return Location{Kind: OptimizedOut}
	}
	// In a split unit GCC gives the address of the variable's initial value in place of its offset.
	if file := a.module.stored.Debug; a.holder.Unit.Image.IsDWO && !file.Relocatable() {
		for _, p := range file.ELF.Progs {
			if p.Type == elf.PT_TLS && offset >= p.Memsz && offset-p.Vaddr < p.Memsz {
				offset -= p.Vaddr
			}
		}
	}
	return Location{Kind: ThreadLocal, Offset: int64(offset)}
}
