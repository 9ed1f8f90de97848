package macros

import (
	"path"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/line"
	"github.com/dwarfdump/dwarfdump/internal/decode/macro"
	"github.com/dwarfdump/dwarfdump/internal/decode/unitindex"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// An inclusion is one reading of a file by the preprocessor. A header that is included twice has two.
// The zero inclusion stands for being outside every file.
type inclusion struct {
	isFile bool
	number uint64 // of the file, in the line table
	offset uint64 // where in the list the inclusion begins, which tells it from others of the same file
}

// An includeStack tracks which files are open while one list is read.
type includeStack struct {
	unit   *program.Unit
	list   program.MacroList
	header macro.Header
	open   []inclusion
	table  *line.Table // read on first use
}

func (f *includeStack) current() inclusion {
	if len(f.open) == 0 {
		return inclusion{}
	}
	return f.open[len(f.open)-1]
}

// path returns the path of an included file. It returns "" for the zero inclusion, or if there is no
// line table.
func (f *includeStack) path(m *work.Meter, in inclusion) (path string, err error) {
	if in.isFile && f.table == nil {
		f.table, err = f.readTable(m)
	}
	if !in.isFile || f.table == nil {
		return "", err
	}
	dir, err := f.unit.CompDir()
	if err != nil {
		return "", err
	}
	path, ok := f.table.Path(in.number, dir)
	if !ok {
		const format = "macros start file %d, which the line table at %#x does not have"
		return "", f.list.Section().Bytes().Errorf(f.list.Offset, format, in.number, f.table.Offset)
	}
	return path, nil
}

// readTable returns the line table that the list's file numbers refer to. In a split unit that is the
// table of the .dwo file, although DW_AT_decl_file in the same unit refers to the skeleton's table.
func (f *includeStack) readTable(m *work.Meter) (*line.Table, error) {
	sections := f.list.Sections
	if sections.Line.Size == 0 || !sections.IsDWO && !f.header.HasLineOffset() {
		return f.unit.Lines()
	}
	section, err := sections.Line.Load()
	if err != nil {
		return nil, err
	}
	off := f.unit.Part(unitindex.Line).Offset + f.header.LineOffset
	if err := m.Spend(line.HeaderExpansion*int64(min(line.HeaderLength(section, off), section.Size())), "macros"); err != nil {
		return nil, err
	}
	if sections != f.unit.Sections {
		return line.Read(section, off, f.unit.AddrSize, sections)
	}
	return line.Read(section, off, f.unit.AddrSize, f.unit)
}

// recoverImports appends the hits of the lists that a split unit of GCC imports. GCC leaves the offset
// of each import to a relocation, and a .dwo file has no relocations, so every offset is 0. But the
// imported lists follow the unit's own list, which ends at ownEnd, so they can be read in turn. imports
// has, for each import, the inclusion that was open there.
func (s *search) recoverImports(hits []hit, imports []inclusion, files *includeStack, ownEnd uint64) ([]hit, error) {
	list := files.list
	end := list.Section().Size
	if part := s.unit.Part(unitindex.Macro); part.Size > 0 {
		end = min(end, part.Offset+part.Size)
	}
	var found [][]hit
	for list.Offset = ownEnd; list.Offset < end; {
		own, next, err := s.read(list, 1)
		if err != nil {
			return hits, err
		}
		found, list.Offset = append(found, own), next
	}
	importers, err := files.pairImports(s.meter, imports, len(found))
	for i := 0; i < len(found) && err == nil; i++ {
		hits, err = s.appendInFile(hits, found[i], files, importers[i])
	}
	return hits, err
}

// pairImports returns, for each of count lists, the inclusion that imports it, or the zero inclusion
// where that is not certain. The lists are in the order in which they are first imported, so if there
// are as many imports as lists, they pair up in order. Otherwise some list is imported twice, which
// only happens when a file is included again. The imports that come before the first repeated file,
// or after the last, still pair up.
func (f *includeStack) pairImports(m *work.Meter, imports []inclusion, count int) ([]inclusion, error) {
	if len(imports) == count {
		return imports, nil
	}
	first, last := len(imports), -1 // of the imports that may be repeats
	firstOffset := map[string]uint64{}
	for i, in := range imports {
		file, err := f.path(m, in)
		if err != nil {
			return nil, err
		}
		name := path.Base(file) // GCC shares a list between files of one base name
		if offset, seen := firstOffset[name]; !seen {
			firstOffset[name] = in.offset
		} else if offset != in.offset {
			first, last = min(first, i), i
		}
	}
	importers := make([]inclusion, count)
	if tail := imports[last+1:]; len(imports) > count && first+len(tail) <= count {
		copy(importers, imports[:first])
		copy(importers[count-len(tail):], tail)
	}
	return importers, nil
}
