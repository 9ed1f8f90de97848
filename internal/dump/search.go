package dump

import (
	"debug/dwarf"
	"fmt"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/dump/entries"
	"github.com/dwarfdump/dwarfdump/internal/object"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/names"
)

// Names prints the entries whose names match the pattern.
func (d *Dumper) Names(p *program.Program, pattern names.Pattern) {
	m := p.Modules[0]
	d.Title(m.File)
	if !m.Debug.HasUnits() {
		return
	}
	units, err := p.LiveUnits()
	if err != nil { // the sound units of the file itself can still be searched
		d.W.Warn(err)
		units, _ = m.Image.Units()
	}
	file := m.Debug
	d.W.Warn(names.SearchInBatches(units, pattern, func(found []program.Entry) bool {
		file = d.printFound(file, found)
		return d.W.Err() == nil
	}))
}

// Find prints what an accelerator table would list under each name: its definitions.
func (d *Dumper) Find(p *program.Program, wanted []string) {
	m := p.Modules[0]
	d.Title(m.File)
	if !m.Debug.HasUnits() {
		return
	}
	index := names.New(p)
	for _, name := range wanted {
		found, err := index.Lookup(name)
		d.printFound(m.Debug, slices.DeleteFunc(slices.Clone(found), func(e program.Entry) bool { return e.Flag(dwarf.AttrDeclaration) }))
		d.W.Warn(err)
	}
}

// printFound prints entries, under the title of each companion file that they lie in. file is
// the one whose title came last, before the call and in its result.
func (d *Dumper) printFound(file *object.File, found []program.Entry) *object.File {
	for len(found) > 0 {
		if next := found[0].Unit.Image.File; next != file {
			if file = next; !d.Entries.JSON {
				d.W.Byte('\n')
			}
			d.Title(file)
		}
		n := slices.IndexFunc(found, func(e program.Entry) bool { return e.Unit.Image.File != file })
		if n < 0 {
			n = len(found)
		}
		entries.Selected(d.W, found[:n], d.Entries)
		found = found[n:]
	}
	return file
}

// Signature prints the type unit with that signature. p may be an archive.
func (d *Dumper) Signature(p *program.Program, signature uint64) error {
	u, err := p.TypeUnit(signature)
	if err != nil {
		return err
	}
	if u == nil {
		return fmt.Errorf("%s: no type unit has the signature %#016x; --units lists them", p.Name, signature)
	}
	if d.Title(u.Image.File); !d.Entries.JSON {
		d.W.String("\n" + u.Source.Name + " contents:\n")
	}
	entries.Unit(d.W, u, d.Entries)
	return nil
}
