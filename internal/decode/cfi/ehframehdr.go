package cfi

import (
	"debug/elf"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// searchEncoding is DW_EH_PE_datarel|DW_EH_PE_sdata4: a signed offset of four bytes from the start
// of .eh_frame_hdr. Linkers use it for that section's search table, which lists the FDEs by address.
const searchEncoding = 0x3b

// ReadEHFrameHdr decodes a .eh_frame_hdr that is loaded at address (Linux Standard Base, "Exception
// Frames"). It returns the address of .eh_frame, and the highest address of an FDE in the search
// table. lastFDE is 0 if there is no search table in the usual encoding.
func ReadEHFrameHdr(section *wire.Section, address uint64, file *elf.FileHeader) (ehFrame, lastFDE uint64, err error) {
	pointers := CIE{table: &Table{address: address}, AddrSize: wire.WordSize(file.Class)} // readPointer needs no more of a CIE
	c := section.At(0)
	if version := c.U8(); version != 1 {
		c.Failf(0, "unsupported version %d", version)
	}
	ehFrameEncoding, countEncoding, tableEncoding := c.U8(), c.U8(), c.U8()
	ehFrame = pointers.readPointer(&c, ehFrameEncoding, 0).Address
	count := pointers.readPointer(&c, countEncoding, 0).Address
	for ; count > 0 && tableEncoding == searchEncoding && c.More(); count-- {
		c.Skip(4) // the address of the FDE's function
		lastFDE = max(lastFDE, address+uint64(c.Int(4)))
	}
	return ehFrame, lastFDE, c.Err()
}
