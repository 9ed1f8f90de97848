package loader

import (
	"debug/dwarf"
	"iter"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A UnitKind says what a unit is for.
type UnitKind string

// The kinds of unit, named after the DW_UT constants of DWARF 5. A unit of an earlier version gets the kind
// that it would have in version 5.
const (
	CompileUnit      UnitKind = "compile"       // describes one source file
	TypeUnit         UnitKind = "type"          // describes one type, which other units refer to by its signature
	PartialUnit      UnitKind = "partial"       // holds entries that several units import, as dwz makes them
	SkeletonUnit     UnitKind = "skeleton"      // is what the program keeps of a split compile unit; it names the split file
	SplitCompileUnit UnitKind = "split_compile" // a compile unit in a .dwo or .dwp file
	SplitTypeUnit    UnitKind = "split_type"    // a type unit in a .dwo or .dwp file
)

// A Unit describes one unit, a tree of entries with a header, as its file stores it.
type Unit struct {
	Kind     UnitKind
	Version  int    // of DWARF: 2 to 5
	File     string // the file or archive member that holds the unit
	Section  string // the ELF section that holds the unit
	Offset   uint64 // where the unit's header starts in that section
	Size     uint64 // in bytes, with the header
	Name     string // the name of the source file, of a type unit's type, or of a skeleton's split file
	Producer string // the compiler, often with its flags
	Language int    // a DW_LANG constant, or 0 if none is recorded
	ID       uint64 // the signature of a type unit, or the dwo ID that pairs a skeleton with its split unit
	Root     Entry  // the unit's first entry, which holds all the others
}

// Units visits every unit, in the order that they have in [File.DWARF]'s Data. If several type units have one
// signature, only the first is visited. The exception is the file's first .debug_info section, all of whose
// units are visited, because the Data keeps that section whole.
//
// A damaged unit yields an error, and the visit goes on. Last come the errors for units that cannot be
// reached, because they follow a damaged header or lie in a missing file. An error of the system or the
// context ends the visit.
func (f *File) Units() iter.Seq2[Unit, error] {
	return func(yield func(Unit, error) bool) {
		f, err := f.tied(f.complete())
		var list unitList
		if err == nil {
			list, err = call(f, (*opened).listUnits)
		}
		if err != nil {
			yield(Unit{}, err)
			return
		}
		for _, root := range list.roots {
			unit, err := call(f, func(o *opened, _ *work.Meter) (Unit, error) {
				key, ok := root.Strong()
				if !ok {
					return Unit{}, f.shared().ErrClosed()
				}
				return o.unit(key.Unit)
			})
			more := yield(unit, err)
			if key, ok := root.Strong(); ok {
				key.Unit.Release()
			}
			if !more || work.IsTransient(err) {
				return
			}
		}
		for _, err := range list.unreachable {
			if !yield(Unit{}, err) {
				return
			}
		}
	}
}

// A unitList is the units that can be reached, and the errors that say why others cannot.
type unitList struct {
	roots       []program.WeakKey
	unreachable []error
}

func (o *opened) listUnits(*work.Meter) (list unitList, _ error) {
	units, err := o.Placed.Units()
	if len(units) == 0 {
		return list, err
	}
	for _, u := range units {
		list.roots = append(list.roots, program.Key{Unit: u, Offset: u.First}.Weak())
	}
	for _, err := range o.Placed.UnitErrors() {
		list.unreachable = append(list.unreachable, public(err))
	}
	return list, nil
}

// unit reads the public description of u from its header and its root.
func (o *opened) unit(u *program.Unit) (Unit, error) {
	unit := Unit{Version: int(u.Version), File: u.Section.File, Section: u.Section.Name, Offset: u.Offset - u.PieceBase, Size: u.End - u.Offset}
	root, err := u.Root()
	if err != nil {
		return unit, err
	}
	id, hasID, _ := u.DwoID() // it fails only if Root does
	unit.Root, unit.ID, unit.Language = o.entry(root), id, int(language.Number(root))

	named, nameAttr := root, dwarf.AttrName
	switch split := u.Sections.IsDWO; {
	case u.IsTypeUnit():
		if unit.Kind = TypeUnit; split {
			unit.Kind = SplitTypeUnit
		}
		if named, err = u.TypeEntry(); err == nil {
			named, err = named.OriginWith(dwarf.AttrName)
		}
	case split:
		unit.Kind = SplitCompileUnit
	case hasID:
		unit.Kind, nameAttr = SkeletonUnit, program.DwoNameAttr(root)
	case root.Tag() == dwarf.TagPartialUnit:
		unit.Kind = PartialUnit
	default:
		unit.Kind = CompileUnit
	}
	text := func(e program.Entry, attr dwarf.Attr) string {
		s, failure := e.String(attr)
		if !o.Placed.Tolerates(failure) {
			err = work.WorstError(err, failure)
		}
		return string(s)
	}
	unit.Name, unit.Producer = text(named, nameAttr), text(root, dwarf.AttrProducer)
	return unit, err
}
