package addresses

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/base/parallel"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/line"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
	"github.com/dwarfdump/dwarfdump/internal/meaning/ownership"
	"github.com/dwarfdump/dwarfdump/internal/meaning/spans"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A unit is what the Index remembers of one unit, or of a bare table: a line table in a file that has no
// units. Its parts are read on first use.
type unit struct {
	module *module
	main   *program.Unit // the unit, or its skeleton if it is split; nil for a bare table
	table  *line.Table   // set only for a bare table

	functions work.Lazy[*functions]
	sequences work.Lazy[*sequences]
	header    work.Lazy[header]
	tracks    work.Lazy[bool] // see tracksVariables
	warm      atomic.Bool     // it is in recentUnits
	pinned    atomic.Bool     // its variables were asked for. They need tables that are slow to decode, so recentUnits leaves those

	mu           sync.Mutex        // guards the maps below
	paths        map[uint32]string // by file number
	declarations map[program.Key]declaration
}

func (mod *module) unit(main *program.Unit) *unit {
	return mod.units.Make(main, func() *unit { return &unit{module: mod, main: main} })
}

// release frees the large decoded tables of the unit and of its split unit. They are decoded again on demand.
func (u *unit) release() {
	if u.main != nil {
		u.main.ReleaseLarge()
	}
	if all, ok := u.functions.Peek(); ok && all.unit != nil {
		all.unit.ReleaseLarge()
	}
}

// Root implements ownership.Unit.
func (u *unit) Root() (program.Entry, error) {
	if u.main == nil {
		return program.Entry{}, nil
	}
	return u.main.Root()
}

// LineSpans implements ownership.Unit.
func (u *unit) LineSpans(m *work.Meter) ([]spans.Span, error) {
	lines, err := u.liveSequences(m)
	if err == nil {
		err = m.Spend(ownership.SpanCost*int64(len(lines.spans.All())), "line tables")
	}
	if err != nil {
		return nil, err
	}
	return lines.spans.All(), lines.damage
}

// FunctionSpans implements ownership.FinderUnit. It gives none for a skeleton, since a search
// through all units must not open every split file.
func (u *unit) FunctionSpans(m *work.Meter) ([]spans.Span, error) {
	if u.main != nil {
		if skeleton, err := u.main.IsSkeleton(); skeleton || err != nil {
			return nil, err
		}
	}
	all, err := u.liveFunctions(m)
	if err != nil {
		return nil, err
	}
	return all.spans.All(), all.damage
}

// scan calls visit with each index of units, as program.Scan does, but also accepts bare tables.
func scan(m *work.Meter, units []*unit, visit func(i int) error) error {
	var mains []*program.Unit
	var indexes []int
	var errs work.Errors
	for i, u := range units {
		if u.main != nil {
			mains, indexes = append(mains, u.main), append(indexes, i)
		} else if errs.Stop(visit(i)) {
			return errs.Err()
		}
	}
	return work.WorstError(program.Scan(m, mains, func(i int, _ *program.Unit) error { return visit(indexes[i]) }), errs.Err())
}

// checkRoots returns an error if no unit claims addr because a root has lost its address. Any unit may be the one, so
// all are checked, once. It lowers limit to the address at which that could change.
func (mod *module) checkRoots(m *work.Meter, addr uint64, limit *spans.Limit) error {
	if mod.Sections.Addr.Size == 0 || !mod.InCode(addr, limit) {
		return nil
	}
	_, err := mod.rootsChecked.Get(func() (none struct{}, err error) {
		units, err := mod.codeUnits()
		return none, work.WorstError(work.UnlessDamage(err), scan(m, units, func(i int) error { return units[i].checkRoot(m) }))
	})
	return err
}

func (u *unit) checkRoot(m *work.Meter) error {
	if u.main == nil {
		return nil
	}
	liveness, err := u.module.index.Liveness(m, u.main)
	if err != nil {
		return err
	}
	return liveness.CheckRoot(m)
}

// listedUnit returns the unit at an offset that .debug_aranges gives, or nil if no unit starts there.
func (mod *module) listedUnit(offset uint64) (*unit, error) {
	mod.inflate()
	main, err := mod.Sections.UnitAt(mod.Sections.Info, offset)
	if err != nil {
		return nil, work.UnlessDamage(err)
	}
	return mod.unit(main), nil
}

// inflate starts to decompress .debug_info, in parallel with the other sections that every query needs. Only its
// first call does anything. It ignores errors, which come again to whoever reads the damaged section.
func (mod *module) inflate() {
	set := mod.Sections
	if !set.Info.Compressed() {
		return
	}
	_, _ = mod.inflated.Get(func() (none struct{}, err error) {
		others := []*object.Section{set.Abbrev, set.Line, set.RngLists, set.Ranges, set.Str}
		if mod.index.wantsLocations.Load() {
			others = append(others, set.LocLists, set.Loc)
		}
		var g parallel.Group
		g.Go(func() {
			for _, section := range others {
				_, _ = section.Load()
			}
		})
		// In a small file, as in most of Go, the other sections may take longer. So this core helps, from the other end.
		const smallInfo = 16 << 20
		if err = set.Info.LoadRange(0, min(1, set.Info.Size)); set.Info.Size <= smallInfo {
			_, _ = set.Info.Load()
			for _, section := range slices.Backward(others) {
				_, _ = section.Load()
			}
		}
		g.Wait()
		return none, err
	})
}

// codeUnits returns the units that may have code, or the bare tables of a module without units. With damage
// it still returns the sound ones.
func (mod *module) codeUnits() ([]*unit, error) {
	if !mod.Sections.HasUnits() {
		return mod.bare.Get(mod.readBareTables)
	}
	if mod.Sections.IsDWO {
		_, err := mod.Sections.Units()
		return nil, cmp.Or(err, mod.NoSkeleton())
	}
	if mod.Sections.Info.Compressed() {
		mod.inflate()
		_, _ = mod.Sections.Info.Load() // Units would do this under a lock that other queries need. It returns any error
	}
	mains, err := mod.Sections.Units()
	var units []*unit
	for _, main := range mains {
		if !main.IsTypeUnit() {
			units = append(units, mod.unit(main))
		}
	}
	return units, err
}

// codeUnits returns the codeUnits of all modules. With damage it still returns the sound ones.
func (x *Index) codeUnits() (units []*unit, err error) {
	if err := x.check(); err != nil {
		return nil, err
	}
	var errs work.Errors
	for _, mod := range x.Modules() {
		more, err := x.module(mod.Module).codeUnits()
		if errs.Stop(err) {
			return nil, err
		}
		units = append(units, more...)
	}
	return units, errs.Err()
}

// readBareTables returns a unit for each table in .debug_line, up to the first damaged one.
func (mod *module) readBareTables() (units []*unit, err error) {
	section, err := mod.Plain.Line.Load()
	for off := uint64(0); err == nil && off < section.Size(); {
		var table *line.Table
		if table, err = line.Read(section, off, 0, bareStrings{mod.Plain}); err == nil {
			units, off = append(units, &unit{module: mod, table: table}), table.End
		}
	}
	return units, err
}

// bareStrings resolves the strings in the header of a bare table. A name is empty if its string section was
// removed along with .debug_info.
type bareStrings struct{ *program.SectionSet }

func (s bareStrings) String(v *die.Value) ([]byte, error) {
	if v.Class == die.ClassStrp && s.Str.Size == 0 || v.Class == die.ClassLineStrp && s.LineStr.Size == 0 {
		return nil, nil
	}
	return s.SectionSet.String(v)
}

// loadCodeUnits is codeUnits for a caller that will read every unit. It loads all of .debug_info
// at once, because the cores would otherwise wait for each other at each chunk of the file.
func (mod *module) loadCodeUnits() ([]*unit, error) {
	units, err := mod.codeUnits()
	_, loadErr := mod.Sections.Info.Load()
	return units, work.WorstError(err, work.UnlessDamage(loadErr))
}
