package macros_test

import (
	"context"
	"debug/dwarf"
	"errors"
	"fmt"
	"path"
	"slices"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/macro"
	dt "github.com/dwarfdump/dwarfdump/internal/dev/dwarftest"
	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/macros"
)

func open(t *testing.T, file string) *program.Program {
	t.Helper()
	p, err := program.Open(t.Context(), file, program.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Close() })
	return p
}

// check compares the definitions of a macro with want, whose files have no directory. It returns Find's error.
func check(t *testing.T, p *program.Program, name string, want ...macros.Definition) error {
	t.Helper()
	got, err := macros.Find(p.Meter(t.Context()), p, name)
	for i := range got {
		_, got[i].File = path.Split(got[i].File)
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s: %s: got %+v, %v; want %+v", p.Name, name, got, err, want)
	}
	return err
}

func at(file string, line uint64, text string) macros.Definition {
	return macros.Definition{Text: text, File: file, Line: line}
}

// Both units of the fixtures include testdata/src/types.h, and its definitions are found once.
func TestFixtures(t *testing.T) {
	for _, fixture := range []string{"gcc-c-v5-macros", "clang-c-v5-macros"} {
		p := open(t, testenv.Fixture(t, fixture))
		if err := errors.Join(
			check(t, p, "TAG_LEN", at("types.h", 9, "TAG_LEN 4")),
			check(t, p, "TYPES_H", at("types.h", 4, "TYPES_H")),
			check(t, p, "__SIZEOF_POINTER__", at("", 0, "__SIZEOF_POINTER__ 8")),
			check(t, p, "TAG"),      // only a prefix of a name
			check(t, p, "__thread"), // inside an #ifdef that is false
		); err != nil {
			t.Error(err)
		}
	}
	if err := check(t, open(t, testenv.Fixture(t, "gcc-c-v5")), "TAG_LEN"); err != nil {
		t.Errorf("without macro sections: %v", err)
	}
}

// A section builds .debug_macro (DWARF 5, section 6.3).
type section struct{ dt.Buf }

// The files of each unit's line table.
const mainC, oneH, twoH = 0, 1, 2

// list appends a list that has the entries, and returns its offset.
func (s *section) list(entries ...[]byte) uint64 {
	const version, noFlags = 5, 0
	offset := s.Len()
	s.U16(version).U8(noFlags).U8(slices.Concat(entries...)...).U8(macro.End)
	return offset
}

func define(line byte, text string) []byte {
	return new(dt.Buf).U8(macro.Define, line).Str(text).Bytes
}

func undef(line byte, name string) []byte { return new(dt.Buf).U8(macro.Undef, line).Str(name).Bytes }

func imports(list uint64) []byte { return new(dt.Buf).U8(macro.Import).Offset(list).Bytes }

// inFile puts the entries between the start and the end of a file.
func inFile(file byte, entries ...[]byte) []byte {
	return slices.Concat([]byte{macro.StartFile, 0, file}, slices.Concat(entries...), []byte{macro.EndFile})
}

// program returns a program with one unit for each of the lists.
func (s *section) program(t *testing.T, lists ...uint64) *program.Program {
	var units []dt.Unit
	for _, list := range lists {
		units = append(units, unitWith(list, dt.File{Name: "main.c"}, dt.File{Name: "one.h"}, dt.File{Name: "two.h"}))
	}
	return s.withUnits(t, units)
}

func unitWith(list uint64, files ...dt.File) dt.Unit {
	return dt.Unit{
		Root:  dt.E(dwarf.TagCompileUnit, dt.Num(dwarf.AttrMacros, dt.FormSecOffset, list)),
		Lines: &dt.LineTable{Dirs: []string{"/src"}, Files: files},
	}
}

func (s *section) withUnits(t *testing.T, units []dt.Unit) *program.Program {
	return open(t, dt.Program{Units: units}.Build().ELF().With(".debug_macro", s.Bytes).File(t))
}

func TestDefinitionHasTheInnermostOpenFile(t *testing.T) {
	var s section
	p := s.program(t, s.list(
		define(0, "N 0"), // from the command line
		inFile(mainC,
			inFile(oneH, define(1, "N 1"), inFile(twoH, define(2, "N(x) x"))),
			undef(3, "N"), define(4, "N 4"), define(5, "NAME 5"),
		),
	))
	err := check(t, p, "N", at("", 0, "N 0"), at("one.h", 1, "N 1"), at("two.h", 2, "N(x) x"), at("main.c", 4, "N 4"))
	if err != nil {
		t.Error(err)
	}
}

// An imported list names no file. Its definitions lie in the file that is open at the import.
func TestImports(t *testing.T) {
	var s section
	shared := s.list(define(7, "N 1"))
	fromOne, fromTwo := s.list(inFile(oneH, imports(shared))), s.list(inFile(twoH, imports(shared)))
	fromNowhere := s.list(imports(shared)) // left out, since other units give this definition a file
	p := s.program(t, fromNowhere, fromTwo, fromOne, fromTwo)
	if err := check(t, p, "N", at("two.h", 7, "N 1"), at("one.h", 7, "N 1")); err != nil {
		t.Error(err)
	}
}

// An imported list may open files itself. Their numbers then mean other files in each importing unit.
func TestImportedListThatOpensAFile(t *testing.T) {
	var s section
	own := s.list(imports(s.list(inFile(0, define(7, "N 1")))))
	var units []dt.Unit
	var want []macros.Definition
	for i := range 200 { // more than there are goroutines, each of which remembers the lists that it has read
		file := fmt.Sprintf("%d.h", i)
		units = append(units, unitWith(own, dt.File{Name: file}))
		want = append(want, at(file, 7, "N 1"))
	}
	if err := check(t, s.withUnits(t, units), "N", want...); err != nil {
		t.Error(err)
	}
}

func TestDamageCostsOnlyTheRestOfItsList(t *testing.T) {
	for about, damage := range map[string][]byte{
		"an unknown opcode":          {0x55},
		"a file that is not listed":  inFile(9, define(2, "N 2")),
		"an import past the section": imports(1 << 20),
	} {
		var s section
		p := s.program(t, s.list(inFile(mainC, define(1, "N 1"), damage, define(3, "N 3"))), s.list(inFile(oneH, define(4, "N 4"))))
		if err := check(t, p, "N", at("main.c", 1, "N 1"), at("one.h", 4, "N 4")); err == nil || work.IsTransient(err) {
			t.Errorf("%s: got %v, want damage", about, err)
		}
	}
}

func TestListThatImportsItself(t *testing.T) {
	var s section
	if err := check(t, s.program(t, s.list(imports(0))), "N"); !errors.Is(err, work.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestCancelled(t *testing.T) {
	p := open(t, testenv.Fixture(t, "gcc-c-v5-macros"))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if got, err := macros.Find(p.Meter(ctx), p, "TAG_LEN"); got != nil || !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, %v", got, err)
	}
}
