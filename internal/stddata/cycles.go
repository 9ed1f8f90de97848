package stddata

import (
	"debug/dwarf"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// debug/dwarf finds the size of a typedef, a qualifier or an array by recursion along DW_AT_type. On
// a cycle of such types it overflows the stack, which ends the process and cannot be recovered from.
// So a file with such a cycle gets no Data.

// takesSizeFromType reports whether a type with that tag gets its size from its DW_AT_type.
func takesSizeFromType(tag dwarf.Tag) bool { return types.IsAliasTag(tag) || tag == dwarf.TagArrayType }

// mayStartCycle reports whether p, the DW_AT_type of a typedef, qualifier or array, is worth following. A
// cycle cannot consist only of references to earlier entries of the same unit, so those are not followed.
// A cycle through a type unit is found from that unit's type: see find.
func (f *typeFinder) mayStartCycle(p *die.Pick) bool {
	if p.Class != die.ClassUnitRef {
		return true
	}
	target := f.unit.Offset + p.Uint
	return target >= p.Entry && takesSizeFromType(f.abbrevAt(target).Tag)
}

// checkChain follows DW_AT_type from start for as long as debug/dwarf would, and sets f.cycle if
// that never ends.
func (f *typeFinder) checkChain(start program.Entry) {
	const longChain = 16 // real chains are shorter, so only steps beyond this are recorded
	var passed map[program.Key]bool
	// An entry with DW_AT_signature counts as a link too, since appendConverted may make it a typedef.
	for t, n := start, 0; (takesSizeFromType(t.Tag()) || t.Has(dwarf.AttrSignature)) && f.cycle == nil; n++ {
		if n >= longChain {
			if f.acyclic[t.Key()] {
				break
			}
			if passed[t.Key()] {
				f.cycle = start.Errorf("the type leads into a cycle of typedefs, qualifiers or arrays")
				return
			}
			if passed == nil {
				passed = map[program.Key]bool{}
			}
			passed[t.Key()] = true
		}
		if t.Has(dwarf.AttrSignature) && !takesSizeFromType(t.Tag()) {
			t = f.types.Check(t.PastStub())
		} else {
			t = f.typeOf(t)
		}
	}
	for key := range passed {
		f.acyclic[key] = true
	}
}
