package reloc

import (
	"debug/elf"
	"math"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// An Effect says roughly what a relocation of code or data writes. A reader of a program's memory
// needs that to know which bytes of the file it can trust.
type Effect uint8

const (
	// Nothing leaves the bytes as they are.
	Nothing Effect = iota
	// Pointer writes an address: the symbol's, or the file's base if there is no symbol, plus the addend.
	Pointer
	// Other writes something else, such as an offset in an instruction or the address that an ifunc chooses.
	Other
)

// widestField is the most that a relocation of an object file writes: a 64-bit word, or two instructions.
const widestField = 8

// Effect returns what r, a relocation of t, writes, and to how many bytes at most. The effect is never
// Pointer in an object file.
func (t Table) Effect(r Relocation) (effect Effect, size uint64) {
	word, typ := uint64(wire.WordSize(t.Header.Class)), r.Type
	if isMIPS(t.Header.Machine) {
		typ &= math.MaxUint8 // on MIPS64 the other types only widen the first one's result
	}
	var k kind
	if kinds := kindsOf(t.Header.Machine); typ < uint32(len(kinds)) {
		k = kinds[typ]
	}
	switch {
	case typ == 0 || k.op == ignore:
		return Nothing, 0
	case t.Header.Type != elf.ET_REL:
		if k.fromBase || k.op == absolute && k.bias == 0 && uint64(k.field) == 8*word {
			return Pointer, word
		}
		return Other, word
	case k.field == 0 || k.field == uleb128:
		return Other, widestField
	}
	return Other, (uint64(k.field) + 7) / 8
}

// HasAddends reports whether the relocations hold their addends. Otherwise each addend is in the field
// that is patched.
func (t Table) HasAddends() bool { return t.cursor().hasAddends }
