// Package stddata builds the Data: one *dwarf.Data for a whole program.
//
// Package debug/dwarf reads one set of sections, knows nothing of split or supplementary files, and
// misreads some valid DWARF. So this package writes new sections for it to read. It may change how
// a fact is encoded or where it lives, but not the fact, except with Options.RepairTypes. The
// package does four things:
//
//   - It joins the sections of all the program's files, and rebases the values that point into
//     them: each gets the offset that its target has in the joined section (join.go, rebase.go).
//   - It replaces the forms that debug/dwarf cannot follow with others of the same width
//     (abbrev.go).
//   - It repairs the types that Data.Type would misread (typerules.go, typefinder.go, edits.go).
//   - It sorts line tables, corrects the ranges of roots, and takes out the code that the linker
//     dropped (lines.go, rootranges.go, dropped.go).
//
// Entries keep their offsets within their unit, so references inside a unit stay valid. Only a root
// may start earlier, if its unit gets a shorter header. An entry that must change is encoded again in
// the bytes that it already has (reencode.go). builder.go runs the steps, and tolerance_test.go tests
// each behaviour of debug/dwarf that they rely on.
//
// A stub is an entry that stands for a type in a type unit, and names it by DW_AT_signature. An
// alias is a typedef or a qualifier such as const: a type that only renames or marks another.
package stddata

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// Options say what to change beyond the repairs that are always made.
type Options struct {
	RepairTypes bool // replace the tags that Data.Type does not know with the nearest that it does
}

// A Maker makes any number of Datas for one program, which all share one copy of the new sections.
// The zero value is ready to use, and is safe for concurrent use.
type Maker struct {
	sections work.Lazy[*dataSections]
	// writable is a view of the program whose .debug_info may be written to. It outlives a build that a
	// transient error ended, so that the next build need not read the section from its start.
	writable *program.Program
}

// Data returns a new Data of p. The Data keeps pointing at p's bytes, so p must not be a mapped
// file. Only the first successful call builds the sections, so every call must give the same
// program and options. It fails if the entries of a unit are damaged, or if a section would pass 4
// GiB.
func (mk *Maker) Data(m *work.Meter, p *program.Program, options Options) (*dwarf.Data, error) {
	s, err := mk.sections.Get(func() (*dataSections, error) { return mk.build(m, p, options) })
	if err != nil {
		return nil, err
	}
	d := s.first.Swap(nil)
	if d == nil {
		if d, err = s.newData(); err != nil {
			return nil, err
		}
	}
	if err := s.finishData(d); err != nil {
		return nil, err
	}
	return d, nil
}

// largeInfo is the size from which it is worth avoiding a second copy of .debug_info.
const largeInfo = 8 << 20

// build makes the sections. It reads a large .debug_info into a private buffer, which it can then
// write to without copying it. If that buffer stays unchanged, because nothing needed repair or because
// rebasing wrote to a new one, build gives it to p, so that queries need not read the section again.
func (mk *Maker) build(m *work.Meter, p *program.Program, options Options) (*dataSections, error) {
	if mk.writable == nil && len(p.Modules) == 1 && p.Modules[0].Sections.Info.Size >= largeInfo {
		mk.writable = p.WithPrivateInfo()
	}
	bd := &builder{Options: options, meter: m, program: cmp.Or(mk.writable, p), ownsInfo: mk.writable != nil}
	s, err := bd.build()
	if work.IsTransient(err) {
		return nil, err
	}
	if err == nil && bd.ownsInfo && (bd.rebases || !bd.changed) {
		p.Modules[0].Sections.Info.TakeBuffer(mk.writable.Modules[0].Sections.Info)
	}
	mk.writable = nil
	return s, err
}

// A dataSections holds the new sections. They never change once they are built, so many Datas can share
// them.
type dataSections struct {
	name string // of the program, for errors
	// roots lists the roots of the version 5 units: see finishData.
	roots []dwarf.Offset
	first atomic.Pointer[dwarf.Data] // a result of newData from the build, which the first call of Maker.Data takes

	info, abbrev, line, str, lineStr, strOffsets, addr, ranges, rngLists []byte
}

// newData does the slow part of making a Data. dwarf.New reads only the abbreviations and the
// headers of the units, so other goroutines may write to all other bytes while it runs.
func (s *dataSections) newData() (*dwarf.Data, error) {
	d, err := dwarf.New(s.abbrev, nil, nil, s.info, s.line, nil, s.ranges, s.str)
	if err != nil {
		return nil, s.wrapError(err)
	}
	return d, nil
}

// finishData gives a result of newData the sections of DWARF 5, and makes it safe for concurrent
// Readers.
func (s *dataSections) finishData(d *dwarf.Data) error {
	rngLists := s.rngLists
	if rngLists == nil { // or else debug/dwarf looks for the lists of version 5 in .debug_ranges
		rngLists = []byte{}
	}
	for name, contents := range map[string][]byte{
		".debug_addr": s.addr, ".debug_line_str": s.lineStr,
		".debug_str_offsets": s.strOffsets, ".debug_rnglists": rngLists,
	} {
		if err := d.AddSection(name, contents); err != nil {
			return s.wrapError(err)
		}
	}
	// The first Reader to visit a version 5 unit decodes its root, and stores DW_AT_addr_base and its like in
	// the Data. Only that Reader sees a failure. Visit each unit now, so that later Readers only read.
	r := d.Reader()
	for _, root := range s.roots {
		r.Seek(root)
		if _, err := r.Next(); err != nil {
			return s.wrapError(err)
		}
	}
	return nil
}

// wrapError turns an error of debug/dwarf into one that names the file.
func (s *dataSections) wrapError(err error) error {
	const prefix = "debug/dwarf cannot read this: "
	if e, ok := errors.AsType[dwarf.DecodeError](err); ok {
		return &wire.Error{File: s.name, Section: ".debug_" + e.Name, Offset: uint64(e.Offset), Reason: prefix + e.Err}
	}
	return &wire.Error{File: s.name, Reason: prefix + err.Error()}
}
