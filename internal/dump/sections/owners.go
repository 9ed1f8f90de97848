package sections

import (
	"debug/dwarf"
	"sync"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/unitindex"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// owners finds the unit that points at a table. It reads the roots only when it is first asked.
type owners func() map[uint64]*program.Unit

// ownersBy returns the owners of the tables that one of attrs points at.
func ownersBy(img *program.Image, kind unitindex.Kind, attrs ...dwarf.Attr) owners {
	return sync.OnceValue(func() map[uint64]*program.Unit {
		byOffset := map[uint64]*program.Unit{}
		units, _ := img.Units() // a damaged unit does not hide the others
		for _, u := range units {
			root, _ := u.Root()
			for _, attr := range attrs {
				// A type unit shares its table with a compilation unit, which knows more.
				v, ok := root.Value(attr)
				if off := u.Part(kind).Offset + v.Uint; ok && (byOffset[off] == nil || byOffset[off].IsTypeUnit()) {
					byOffset[off] = u
				}
			}
			u.Release()
		}
		return byOffset
	})
}

// tableStrings resolves the strings of the table at an offset. Only an index needs its owner.
type tableStrings struct {
	image  *program.Image
	owners owners
	offset uint64
}

func (s *tableStrings) String(v *die.Value) ([]byte, error) {
	if v.Class == die.ClassStringIndex {
		if u := s.owners()[s.offset]; u != nil {
			return u.String(v)
		}
	}
	return s.image.String(v)
}
