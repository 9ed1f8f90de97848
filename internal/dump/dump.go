// Package dump prints what is in a file, in llvm-dwarfdump's text or as JSON Lines: whole sections, the
// entries that match a name or hold an address, and the sizes of sections.
//
// A method of Dumper takes a program of one ELF file, which is an input or one member of an archive. It goes
// on after damage, and reports the damage to W.Warn. The formatting is in the subpackages: entries for units,
// frames for call frame information, sections for all other sections, listtext for range and location lists,
// and llvmtype for the names of types.
package dump

import (
	"fmt"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/parallel"
	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/constnames"
	"github.com/dwarfdump/dwarfdump/internal/dump/entries"
	"github.com/dwarfdump/dwarfdump/internal/dump/sections"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A Dumper prints the dumps of one input.
type Dumper struct {
	W       *text.Writer
	Meter   *work.Meter // limits the work for the whole input, so the members of an archive share the limit
	Entries entries.Options
	Input   string // the input's name, which starts each hint; it is the same for all members of an archive, so Notice can drop repeats
	NoTitle bool   // leave out the "file format" line, as llvm-dwarfdump does with --uuid
	// Notice tells the user of something that is not damage, after the output so far.
	Notice func(message string)

	models work.Keyed[*program.Program, *types.Model]
}

// output returns an entries.Output for the entries of p.
func (d *Dumper) output(p *program.Program) entries.Output {
	model := d.models.Make(p, func() *types.Model { return types.NewModel(p, nil) })
	return entries.Output{Options: d.Entries, W: d.W, Meter: d.Meter, Types: model}
}

// Title prints the "NAME: file format ..." line that starts the text of a file. JSON has no such line.
func (d *Dumper) Title(file *object.File) {
	if !d.Entries.JSON && !d.NoTitle {
		d.W.Printf("%s:\tfile format %s\n", text.Safe(file.Name), constnames.FileFormat(&file.ELF.FileHeader))
	}
}

// Sections prints the sections that r selects.
func (d *Dumper) Sections(p *program.Program, r sections.Request) {
	m := p.Modules[0]
	d.Title(m.File)
	r.Verbose, r.JSON, r.Units = d.Entries.Verbose, d.Entries.JSON, d.printUnits
	if m.DWO.HasUnits() && (r.All || r.Kinds[sections.RngLists]) {
		d.pairSplitUnits(m)
	}
	sections.Dump(d.Meter, d.W, p, r)
	if (r.All || r.Kinds[sections.Info]) && r.Offsets[sections.Info] == nil && d.W.Err() == nil {
		d.hintAtOmittedUnits(m, r.All || r.Kinds[sections.Types])
	}
}

// Sources prints the paths of p's source files.
func (d *Dumper) Sources(p *program.Program) { sections.Sources(d.W, p, d.Entries.JSON) }

// printUnits implements sections.Request.Units.
func (d *Dumper) printUnits(set *program.SectionSet, section *object.Section, offset *uint64) {
	output := d.output(set.Module.Program)
	switch {
	case section.Size == 0:
	case offset != nil:
		if !output.AtOffset(set, section, *offset) {
			d.Notice(fmt.Sprintf("%s: no entry starts at offset %#x of %s", set.File.Name, *offset, section.Name))
		}
	default:
		if set.IsDWO && !d.Entries.SplitUnits {
			d.pairSplitUnits(set.Module)
		}
		// Decompress the sections that entries point into while the first units are printed. If one fails, the entry
		// that needs it reports the error.
		var ahead parallel.Group
		for _, s := range []*object.Section{set.Str, set.Line, set.LocLists, set.Loc, set.RngLists, set.Ranges} {
			if s.Size > 0 && !d.Entries.SummarizeTypes {
				ahead.Go(func() { _, _ = s.Load() })
			}
		}
		output.Section(set, section)
		ahead.Wait()
	}
}

// pairSplitUnits finds the split unit of each skeleton of m. With -gsplit-dwarf=single both lie in one
// file, and a split unit can show its addresses only once it is paired with its skeleton.
func (d *Dumper) pairSplitUnits(m *program.Module) {
	for _, u := range d.readableUnits(m.Plain) {
		_, err := u.Split()
		d.W.WarnTransient(err)
	}
}

// readableUnits returns the units whose headers can be read. It leaves a damaged header for the dump of
// .debug_info to report.
func (d *Dumper) readableUnits(set *program.SectionSet) []*program.Unit {
	units, err := set.Units()
	d.W.WarnTransient(err)
	return units
}

// hintAtOmittedUnits tells the user of type units or split units that the dump has left out, and names the
// flag that shows them.
func (d *Dumper) hintAtOmittedUnits(m *program.Module, showsTypes bool) {
	if !showsTypes && m.Plain.Types.Size+m.DWO.Types.Size > 0 {
		d.Notice(d.Input + ": there are type units in .debug_types; --debug-types shows them")
	}
	if m.DWO.HasUnits() {
		return
	}
	seen := map[*program.SectionSet]bool{}
	for _, u := range d.readableUnits(m.Plain) {
		// Before version 5, only its root shows that a unit is a skeleton. Skeletons need .debug_addr,
		// so without that section the roots are not worth reading.
		if u.Version < 5 && m.Plain.Addr.Size == 0 {
			continue
		}
		if is, _ := u.IsSkeleton(); is && !d.Entries.SplitUnits { // the dump has reported any error
			d.Notice(d.Input + ": most entries are in split units; --dwo shows them")
			return
		}
		split, _ := u.Split()
		if split == nil || seen[split.Sections] {
			continue
		}
		seen[split.Sections] = true
		if slices.ContainsFunc(d.readableUnits(split.Sections), (*program.Unit).IsTypeUnit) {
			d.Notice(d.Input + ": there are type units in the split files; " +
				"--units lists them, and --signature shows one")
			return
		}
	}
}
