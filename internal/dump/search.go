package dump

import (
	"cmp"
	"debug/dwarf"
	"fmt"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/file/object"
	"github.com/dwarfdump/dwarfdump/internal/meaning/addrspace"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/lookup"
)

// beginSearch prints the title of p, which is the line "NAME: file format ...", and reports whether p has any
// units to search.
func (d *Dumper) beginSearch(p *program.Program) bool {
	d.Title(p.Modules[0].File)
	return p.Modules[0].Debug.HasUnits()
}

// Names prints the entries whose names match the pattern.
func (d *Dumper) Names(p *program.Program, pattern lookup.Pattern) {
	if !d.beginSearch(p) {
		return
	}
	file := p.Modules[0].Debug
	index := lookup.NewIndex(p, addrspace.New(p))
	d.W.Warn(index.Search(d.Meter, pattern, func(found []program.Entry) bool {
		file = d.printFound(file, found)
		return d.W.Err() == nil
	}))
}

// Find prints the entries that a name index such as .debug_names would list under any of the wanted names,
// in the order of the file. The file need not have an index.
func (d *Dumper) Find(p *program.Program, wanted []string) {
	if !d.beginSearch(p) {
		return
	}
	index := lookup.NewIndex(p, addrspace.New(p))
	var found []program.Entry
	for i, name := range wanted {
		named, err := index.Find(d.Meter, lookup.Everything, name, wanted[i+1:]...)
		found = append(found, named...)
		d.W.Warn(err)
	}
	found = slices.DeleteFunc(found, func(e program.Entry) bool {
		listed, err := isIndexed(e)
		d.W.Warn(err)
		return !listed
	})
	units, err := p.QueryUnits()
	d.W.WarnTransient(err) // index.Find has reported any damage
	rank := make(map[*program.Unit]int, len(units))
	for i, u := range units {
		rank[u] = i
	}
	slices.SortFunc(found, func(a, b program.Entry) int {
		return cmp.Or(cmp.Compare(rank[a.Unit], rank[b.Unit]), cmp.Compare(a.Offset, b.Offset))
	})
	d.printFound(p.Modules[0].Debug, slices.CompactFunc(found, func(a, b program.Entry) bool { return a.Key() == b.Key() }))
}

// isIndexed reports whether a named entry belongs in a name index (DWARF 5, section 6.1.1.1).
func isIndexed(e program.Entry) (bool, error) {
	switch e.Tag() {
	case dwarf.TagSubprogram, dwarf.TagInlinedSubroutine, dwarf.TagLabel:
		return e.Has(dwarf.AttrLowpc) || e.Has(dwarf.AttrRanges) || e.Has(dwarf.AttrEntrypc), nil
	case dwarf.TagVariable:
		if !e.Has(dwarf.AttrConstValue) {
			return e.MentionsStorage(), nil
		}
		if local, err := lookup.IsLocal(e); local || err != nil {
			return false, err
		}
	case dwarf.TagEnumerator:
		return false, nil
	}
	return !e.Flag(dwarf.AttrDeclaration), nil
}

// printFound prints entries, with a new title before each that lies in another file than the one before, such
// as a .dwo. The parameter file and the result are the file whose title was printed last.
func (d *Dumper) printFound(file *object.File, found []program.Entry) *object.File {
	for len(found) > 0 {
		if next := found[0].Unit.Sections.File; next != file {
			if file = next; !d.Entries.JSON {
				d.W.Byte('\n')
			}
			d.Title(file)
		}
		n := slices.IndexFunc(found, func(e program.Entry) bool { return e.Unit.Sections.File != file })
		if n < 0 {
			n = len(found)
		}
		d.output(found[0].Unit.Program()).Selected(found[:n])
		found = found[n:]
	}
	return file
}

// Signature prints the type unit with that signature, and fails if there is none. Unlike the other
// methods of Dumper, it can take a whole archive.
func (d *Dumper) Signature(p *program.Program, signature uint64) error {
	u, err := p.TypeUnit(signature)
	if err != nil {
		return err
	}
	if u == nil {
		return fmt.Errorf("%s: no type unit has the signature %#016x; --units lists them", p.Name, signature)
	}
	if d.Title(u.Sections.File); !d.Entries.JSON {
		d.W.String("\n" + u.Source.Name + " contents:\n")
	}
	d.output(p).Unit(u)
	return nil
}
