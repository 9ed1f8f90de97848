package layout

import (
	"debug/dwarf"

	"github.com/dwarfdump/dwarfdump/internal/language"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

func (b *builder) defaultLowerBound(u *program.Unit) int64 {
	if code := language.Of(u); code != 0 {
		bound, _ := code.LowerBound()
		return bound
	}
	oneBased, err := b.oneBased.Get(b.findOneBased)
	if b.fail(err); oneBased[u] {
		return 1
	}
	return 0
}

// findOneBased returns the units whose arrays start at 1, and those that they import: the
// partial units of dwz name no language.
func (r *Reader) findOneBased() (map[*program.Unit]bool, error) {
	units, err := r.program.LiveUnits()
	if err != nil {
		return nil, err
	}
	found := map[*program.Unit]bool{}
	var queue []*program.Unit
	for _, u := range units {
		if bound, _ := language.Of(u).LowerBound(); bound == 1 {
			found[u], queue = true, append(queue, u)
		}
	}
	for i := 0; i < len(queue); i++ {
		root, _ := queue[i].Root()
		for child, err := range root.Children() {
			if err != nil {
				return nil, err
			}
			if child.Tag() != dwarf.TagImportedUnit {
				continue
			}
			imported, err := child.Ref(dwarf.AttrImport)
			if err != nil && !r.program.Tolerates(err) {
				return nil, err
			}
			if imported.Valid() && !found[imported.Unit] {
				found[imported.Unit], queue = true, append(queue, imported.Unit)
			}
		}
		queue[i].Release()
	}
	return found, nil
}
