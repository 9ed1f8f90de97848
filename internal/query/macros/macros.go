// Package macros finds the definitions of a preprocessor macro in .debug_macro (DWARF 5, section 6.3)
// or the older .debug_macinfo.
//
// Each unit has a list that records what the preprocessor met, in order: definitions, and the start and
// end of each included file. A list can import another list, so that many units share the definitions
// of one header.
package macros

import (
	"bytes"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/parallel"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/macro"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A Definition is one #define.
type Definition struct {
	Text string // what follows "#define ", such as "MAX(a,b) ((a) > (b) ? (a) : (b))"
	File string // empty if Line is 0, or the file is not recorded
	Line uint64 // 0 if the macro is predefined, or comes from the command line
}

// Find returns the distinct definitions of the macro with the given name, in the order of the units.
// Finding none is no error. If a unit is damaged, the other definitions are returned with the error.
func Find(m *work.Meter, p *program.Program, name string) ([]Definition, error) {
	var errs work.Errors
	units, err := p.QueryUnits()
	if errs.Stop(err) {
		return nil, err
	}
	var withMacros []*program.Unit
	for _, u := range units {
		if u.Sections.HasMacros() && !u.IsTypeUnit() {
			withMacros = append(withMacros, u)
		}
	}
	searches := make([]search, parallel.Workers())
	for i := range searches {
		searches[i] = search{meter: m, name: []byte(name), imported: map[importKey]importedHits{}}
	}
	byUnit := make([][]hit, len(withMacros))
	err = program.ScanWith(m, searches, withMacros, func(s *search, i int, u *program.Unit) error {
		list, err := u.Macros()
		if list.Sections != nil {
			s.unit = u
			byUnit[i], _, err = s.read(list, 0)
		}
		return err
	})
	if errs.Stop(err) {
		return nil, err
	}
	return distinctDefinitions(slices.Concat(byUnit...)), errs.Err()
}

// distinctDefinitions returns the definitions without repeats. It also leaves out a definition that has no
// file, if another has the same text and line and does have a file.
func distinctDefinitions(hits []hit) (all []Definition) {
	hasFile := map[Definition]bool{}
	for _, h := range hits {
		if h.File != "" {
			hasFile[Definition{Text: h.Text, Line: h.Line}] = true
		}
	}
	for _, h := range hits {
		if !hasFile[h.Definition] {
			all = append(all, h.Definition)
		}
	}
	return withoutRepeats(all)
}

// withoutRepeats removes each element that equals an earlier one. It reuses the memory of list.
func withoutRepeats[T comparable](list []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(list, func(v T) bool {
		isRepeat := seen[v]
		seen[v] = true
		return isRepeat
	})
}

// A hit is a definition of the wanted macro in one list.
type hit struct {
	Definition
	// needsFile says that File is yet to be set. If the list opens no file around the definition, File
	// comes from the list that imports it.
	needsFile bool
}

// A search is the state of one goroutine of Find.
type search struct {
	meter    *work.Meter
	name     []byte
	unit     *program.Unit
	imported map[importKey]importedHits // for each imported list read so far: most units import the same lists
}

type importKey struct {
	list       program.MacroList
	strOffsets uint64 // the importing unit's DW_AT_str_offsets_base, on which the list's strings depend
}

type importedHits struct {
	hits []hit
	unit *program.Unit // for which the list was read
}

// holdFor reports whether the hits are right for the importing unit u. A file that the list itself opens
// gets its path from the unit, so a hit in such a file is right for only one unit.
func (c importedHits) holdFor(u *program.Unit) bool {
	return c.unit == u || c.unit != nil && !slices.ContainsFunc(c.hits, func(h hit) bool { return h.Line != 0 && !h.needsFile })
}

// maxImportDepth ends a cycle of imports. Real files need two levels: GCC's imported lists import
// nothing, and dwz adds one level.
const maxImportDepth = 64

// read returns the hits in a list and in the lists that it imports, and the offset at which the list
// ends. depth counts the imports that led to the list.
func (s *search) read(list program.MacroList, depth int) (hits []hit, end uint64, err error) {
	r, err := list.Reader()
	if err != nil {
		return nil, 0, err
	}
	files := includeStack{unit: s.unit, list: list, header: r.Header}
	var unresolved []inclusion // the file around each import to which GCC gave no offset, as it does in a .dwo file
	for err == nil && r.Next() {
		var found []hit
		switch {
		case r.Kind == macro.KindFile:
			files.open = append(files.open, inclusion{true, r.Operand, r.Pos()})
		case r.Opcode == macro.EndFile:
			files.open = files.open[:max(len(files.open)-1, 0)]
		case r.IsDefinition():
			found, err = s.matchDefinition(list, &r.Entry)
		case r.Kind != macro.KindImport:
		case list.Sections.IsDWO && r.Operand == 0 && depth == 0:
			unresolved = append(unresolved, files.current())
		default:
			found, err = s.readImport(list, &r.Entry, depth)
		}
		if len(found) > 0 && err == nil {
			hits, err = s.appendInFile(hits, found, &files, files.current())
		}
	}
	err = work.WorstError(s.meter.Spend(int64(r.Pos()-list.Offset), "macros"), err, r.Err())
	if err == nil && unresolved != nil {
		hits, err = s.recoverImports(hits, unresolved, &files, r.Pos())
	}
	return hits, r.Pos(), err
}

// matchDefinition returns one hit if e defines the wanted macro, and otherwise none.
func (s *search) matchDefinition(list program.MacroList, e *macro.Entry) ([]hit, error) {
	resolve := list.Sections.String
	if list.Sections == s.unit.Sections {
		resolve = s.unit.String
	}
	text, err := resolve(&e.Text)
	// Reading a long text counts on the meter, since any number of definitions can share one string.
	const longText = 4096
	if len(text) > longText {
		err = s.meter.Spend(int64(len(text)), "macros")
	}
	rest, ok := bytes.CutPrefix(text, s.name)
	if err != nil || !ok || len(rest) > 0 && rest[0] != ' ' && rest[0] != '(' {
		return nil, err
	}
	// A definition at line 0 comes from the command line or the compiler, and so has no file.
	return []hit{{Definition{Text: string(bytes.TrimRight(text, " ")), Line: e.Line}, e.Line != 0}}, nil
}

// readImport returns the hits in the list that e imports. It returns none if that list is in a
// supplementary file that is allowed to be missing.
func (s *search) readImport(from program.MacroList, e *macro.Entry, depth int) ([]hit, error) {
	if depth == maxImportDepth {
		return nil, from.Section().Bytes().TooLargef(from.Offset, "the imports of macros form a cycle, or lie too deep")
	}
	list, err := s.unit.ImportedMacros(from, e)
	if s.unit.Program().Tolerates(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	key := importKey{list: list}
	if key.strOffsets, _, err = s.unit.StrOffsetsBase(); err != nil {
		return nil, err
	}
	if earlier := s.imported[key]; earlier.holdFor(s.unit) {
		return earlier.hits, nil
	}
	hits, _, err := s.read(list, depth+1)
	if err != nil {
		return nil, err
	}
	hits = withoutRepeats(hits) // or imports of imports would multiply them
	s.imported[key] = importedHits{hits, s.unit}
	return hits, nil
}

// appendInFile appends found to hits. A hit that still needs a file gets the path of includer, unless
// includer is the zero inclusion.
func (s *search) appendInFile(hits, found []hit, files *includeStack, includer inclusion) ([]hit, error) {
	path, err := files.path(s.meter, includer)
	if err != nil {
		return hits, err
	}
	for _, h := range found {
		if h.needsFile && includer.isFile {
			h.File, h.needsFile = path, false
		}
		if err := s.meter.Spend(int64(work.EntryCost+len(h.Text)+len(h.File)), "macros"); err != nil {
			return hits, err
		}
		hits = append(hits, h)
	}
	return hits, nil
}
