package sections

import (
	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// An ownerIndex finds the owner of a line table or a macro list, which is the unit that points at it. Only
// the owner can resolve the table's string indexes and give its directory. The units' roots are read on the
// first question, so a dump that needs no owner reads none.
type ownerIndex struct {
	set      *program.SectionSet
	tableOf  func(*program.Unit) (off uint64, ok bool) // gives the offset of a unit's table; called only if the root is readable
	byOffset work.Lazy[map[uint64]*program.Unit]
}

// of returns the owner of the table at off, or nil. Damaged units are passed over, so any error is
// transient.
func (o *ownerIndex) of(off uint64) (*program.Unit, error) {
	byOffset, err := o.byOffset.Get(o.find)
	return byOffset[off], err
}

// find maps the offset of each table to its owner. It avoids SectionSet.Units, which would decompress
// .debug_str too.
func (o *ownerIndex) find() (map[uint64]*program.Unit, error) {
	byOffset := map[uint64]*program.Unit{}
	for _, section := range []*object.Section{o.set.Info, o.set.Types} {
		for u, err := range o.set.UnitsOf(section) {
			if err == nil {
				_, err = u.Root()
			}
			if work.IsTransient(err) {
				return nil, err
			}
			if err != nil {
				continue
			}
			// A type unit may share the table of a compile unit. Only the latter has DW_AT_comp_dir.
			if off, ok := o.tableOf(u); ok && (byOffset[off] == nil || byOffset[off].IsTypeUnit()) {
				byOffset[off] = u
			}
		}
	}
	return byOffset, nil
}

// An ownedTable is the line table or macro list at an offset. It implements line.Strings. Its method
// String needs the table's owner only for a string that is given by its index.
type ownedTable struct {
	*ownerIndex
	offset uint64
}

func (t *ownedTable) String(v *die.Value) ([]byte, error) {
	if v.Class == die.ClassStringIndex {
		if u, err := t.of(t.offset); err != nil {
			return nil, err
		} else if u != nil {
			return u.String(v)
		}
	}
	return t.set.String(v) // for an index this fails, and says that a unit is needed
}

// compDir returns the DW_AT_comp_dir of the table's owner, or nil.
func (t *ownedTable) compDir(w *text.Writer) (dir []byte) {
	u, err := t.of(t.offset)
	if u != nil {
		dir, err = u.CompDir()
	}
	w.Warn(err)
	return dir
}
