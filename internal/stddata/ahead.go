package stddata

import (
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// workAhead does work for later steps while .debug_info loads. It loads the other sections. If
// .debug_info is large and compressed, it also runs the line programs, and inspects each unit as
// soon as that is inflated. Without it, a large compressed debug file takes a third longer.
//
// It only fills caches, and ignores errors: the step that needs a result finds the remembered
// damage, or tries again after a transient error.
func (bd *builder) workAhead() {
	var sections []*object.Section
	for _, m := range bd.program.Modules {
		sections = append(sections, referencedSections(m.Sections)...)
	}
	set := bd.program.Modules[0].Sections
	if !bd.ownsInfo || !set.Info.Compressed() {
		_ = object.LoadAll(sections...)
		return
	}
	// Inflating .debug_info takes longest and can use only one core. Keep to one other core, so as
	// not to slow it down.
	for _, s := range sections {
		if _, err := s.Load(); err != nil {
			return
		}
	}
	if _, err := bd.doubtsOf(set); err != nil || set.File.Relocatable() {
		return
	}
	for off := uint64(0); off < set.Line.Size; {
		p, err := bd.lineProgramAt(set, off)
		if err != nil {
			break
		}
		off = p.table.End
	}
	var own scratch
	finder := newTypeFinder(bd.types.Reader(bd.meter))
	for u, err := range set.UnitsOf(set.Info) {
		if err != nil || bd.meter.Err() != nil || bd.inspectAhead(u, finder, &own) != nil {
			return
		}
	}
}

// inspectAhead inspects a unit and, while its abbreviations are decoded, finds its dropped code
// too.
func (bd *builder) inspectAhead(u *program.Unit, finder *typeFinder, own *scratch) error {
	defer u.Release()
	_, err := bd.inspect(u, finder, func(table *die.Table) error {
		root, err := u.Root()
		if err != nil || !root.Valid() || !hasAddresses(u) {
			return work.UnlessDamage(err)
		}
		hasDropped, err := bd.rootShowsDrops(root)
		if err == nil && hasDropped {
			_, err = bd.dropsOf(u, table, own)
		}
		return work.UnlessDamage(err)
	})
	return err
}
