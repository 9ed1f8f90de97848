package line

import (
	"debug/dwarf"
	"debug/elf"
	"io"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/dev/dwarftest"
	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
)

type stringSections map[die.Class]*wire.Section

func (s stringSections) String(v *die.Value) ([]byte, error) { return s[v.Class].StringAt(v.Uint) }

func section(data []byte) *wire.Section {
	return &wire.Section{File: "f", Name: ".debug_line", Data: data}
}

// version4 builds a table with the directory "dir", the file "a.c" in it, and the vendor opcode 13.
func version4(minLength, maxOps, lineRange byte, program ...byte) []byte {
	return new(dwarftest.Buf).Unit(func(b *dwarftest.Buf) {
		b.U16(4).Sized(func(b *dwarftest.Buf) {
			b.U8(minLength, maxOps, 1, 0xfd, lineRange, 14).U8(0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1, 2)
			b.Str("dir").U8(0).Str("a.c").U8(1, 0, 0, 0)
		}).U8(program...)
	}).Bytes
}

// version5 builds a table with no program, whose directory and file tables are the given bytes.
func version5(tables ...byte) []byte {
	return new(dwarftest.Buf).Unit(func(b *dwarftest.Buf) {
		b.U16(5).U8(8, 0).Sized(func(b *dwarftest.Buf) { b.U8(1, 1, 1, 0xfd, 12, 1).U8(tables...) })
	}).Bytes
}

func mustRead(t *testing.T, data []byte) *Table {
	t.Helper()
	table, err := Read(section(data), 0, 8, nil)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func TestRows(t *testing.T) {
	row := func(address uint64, line uint32) Row { return Row{Address: address, File: 1, Line: line, IsStmt: true} }
	for _, tc := range []struct {
		name  string
		table []byte
		want  []Row
		fault string
	}{
		{name: "no program", table: version4(1, 1, 12)},
		{name: "special opcodes", table: version4(2, 1, 12, 14, 14+12*3+7, 255), want: []Row{row(0, 1<<32-2), row(6, 2), row(46, 0)}},
		{
			name:  "VLIW",
			table: version4(16, 3, 12, OpAdvancePC, 7, OpCopy, 14+12*2+3),
			want:  []Row{{Address: 32, OpIndex: 1, File: 1, Line: 1, IsStmt: true}, row(48, 1)},
		},
		{
			name:  "unknown opcodes and padding",
			table: version4(1, 1, 12, 13, 0x81, 1, 1, 0, 3, 0x80, 1, 1, 0, 0, OpFixedAdvancePC, 1, 1, OpCopy),
			want:  []Row{row(0x101, 1)},
		},
		{
			name:  "a row clears the discriminator and a sequence everything",
			table: version4(1, 1, 12, OpSetColumn, 5, 0, 2, ExtSetDiscriminator, 9, OpCopy, 0, 1, ExtEndSequence, OpCopy),
			want: []Row{
				{File: 1, Line: 1, IsStmt: true, Column: 5, Discriminator: 9},
				{File: 1, Line: 1, IsStmt: true, Column: 5, EndSequence: true},
				row(0, 1),
			},
		},
		{
			name:  "tombstone",
			table: version4(1, 1, 12, 0, 3, ExtSetAddress, 0xff, 0xff, OpCopy, 0, 3, ExtSetAddress, 0xfe, 0xff, OpCopy),
			want:  []Row{{Address: 0xffff, File: 1, Line: 1, IsStmt: true, Tombstoned: true}, row(0xfffe, 1)},
		},
		{name: "line_range 0", table: version4(1, 1, 0, OpCopy, 20), want: []Row{row(0, 1)}, fault: "line_range is 0"},
		{
			name:  "a hole in a sequence",
			table: version4(1, 1, 12, slices.Concat([]byte{OpAdvancePC, 4, OpCopy}, make([]byte, 100), []byte{OpCopy})...),
			want:  []Row{row(4, 1)},
			fault: "zeros lie where",
		},
		{name: "cut operand", table: version4(1, 1, 12, OpAdvancePC, 0x80), fault: "unexpected end"},
		{name: "no address", table: version4(1, 1, 12, 0, 1, ExtSetAddress), fault: "address size 0"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var got []Row
			rows := mustRead(t, tc.table).Rows()
			for rows.Next() {
				got = append(got, rows.Row)
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Error(diff)
			}
			if err := rows.Err(); (err == nil) != (tc.fault == "") || err != nil && !strings.Contains(err.Error(), tc.fault) {
				t.Errorf("error %v, want %q", err, tc.fault)
			}
		})
	}
}

func TestFirstRowsAreAdded(t *testing.T) {
	start := func(address byte) []byte { return []byte{0, 3, ExtSetAddress, address, 0} }
	end := []byte{OpAdvancePC, 4, 0, 1, ExtEndSequence}
	table := mustRead(t, version4(1, 1, 12, slices.Concat(
		start(0x10), []byte{OpAdvancePC, 2, OpAdvanceLine, 4, OpCopy}, end, // the first row is missing
		start(0x20), []byte{OpCopy}, start(0x28), end, // it is there, and the second address starts no sequence
		start(0x30), end, // it would be the only one
		start(0x40), end, // FirstRow has none
		start(0), end, // the linker dropped the code
	)...))
	if table.IsFromGo() {
		t.Error("a table with other parameters passes for one of Go's")
	}
	rowsOf := func(rows Rows) (got [][3]uint64) {
		for rows.Next() {
			got = append(got, [3]uint64{rows.Address, uint64(rows.File), uint64(rows.Line)})
		}
		return got
	}
	recorded := [][3]uint64{{0x12, 1, 5}, {0x16, 1, 5}, {0x20, 1, 1}, {0x2c, 1, 1}, {0x34, 1, 1}, {0x44, 1, 1}, {4, 1, 1}}
	if got := rowsOf(table.Rows()); !slices.Equal(got, recorded) {
		t.Errorf("as recorded: got %v, want %v", got, recorded)
	}
	table.FirstRow = func(address uint64, next Row) (file, line uint32) {
		if address == 0x40 {
			return 0, 0
		}
		return 2, next.Line + 10
	}
	want := slices.Insert(slices.Insert(recorded, 4, [3]uint64{0x30, 2, 11}), 0, [3]uint64{0x10, 2, 15})
	if got := rowsOf(table.Rows()); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	var draft Draft
	if _, err := table.OutlineWithMarks(0, &draft); err != nil {
		t.Fatal(err)
	}
	if got := rowsOf(table.RowsAfter(&draft.Marks[0])); !slices.Equal(got, want[1:]) {
		t.Errorf("from the mark of an added row: got %v, want %v", got, want[1:])
	}
}

func TestDecodeSpecialDividesExactly(t *testing.T) {
	for lineRange := 1; lineRange < 256; lineRange++ {
		rows := (&Table{Section: section(nil), LineRange: uint8(lineRange)}).Rows()
		for op := range 256 {
			if operations, lines := rows.decodeSpecial(uint8(op)); int(operations) != op/lineRange || int(lines) != op%lineRange {
				t.Fatalf("%d / %d gives %d and %d", op, lineRange, operations, lines)
			}
		}
	}
}

func TestDamagedHeaders(t *testing.T) {
	for fault, data := range map[string][]byte{
		"runs past the end of the section": version4(1, 1, 12)[:20],
		"version 6":                        {2, 0, 0, 0, 6, 0},
		"header length":                    {6, 0, 0, 0, 4, 0, 1, 0, 0, 0},
		"do not fit":                       version5(1, ContentPath, byte(die.FormString), 0xff, 0xff, 0xff, 0x7f),
		"have no path":                     version5(0, 1, 0, 0),
		"cannot have form":                 version5(1, ContentPath, byte(die.FormData1), 0, 0, 0),
	} {
		if _, err := Read(section(data), 0, 8, nil); err == nil || !strings.Contains(err.Error(), fault) {
			t.Errorf("error %v, want %q", err, fault)
		}
	}
}

func TestStringValues(t *testing.T) {
	const strp, lineStrp = byte(die.FormStrp), byte(die.FormLineStrp)
	data := version5(1, ContentPath, lineStrp, 1, 7, 0, 0, 0,
		3, ContentPath, strp, 0x81, 0x40, lineStrp, 0x77, strp, 1, 8, 0, 0, 0, 9, 0, 0, 0, 10, 0, 0, 0)
	var got []byte
	for v := range mustRead(t, data).StringValues() {
		got = append(got, data[v.Offset])
	}
	if want := []byte{7, 8, 9, 10}; !slices.Equal(got, want) {
		t.Errorf("the values lie at bytes %v, want %v", got, want)
	}
}

func TestDefinedFile(t *testing.T) {
	table := mustRead(t, version4(1, 1, 12, 0, 6, ExtDefineFile, 'b', 0, 1, 0, 0))
	for file, want := range []string{"", "/w/dir/a.c", "/w/dir/b", ""} {
		if got, ok := table.Path(uint64(file), []byte("/w")); got != want || ok != (want != "") {
			t.Errorf("file %d is %q, %v; want %q", file, got, ok, want)
		}
	}
}

func TestPath(t *testing.T) {
	for _, tc := range []struct {
		version       uint16
		compDir, dirs string
		dir           uint64
		name, want    string
	}{
		{4, "/w", "src", 0, "a.c", "/w/a.c"},
		{4, "/w/", "src", 1, "a.c", "/w/src/a.c"},
		{4, "/w", "/usr", 1, "a.c", "/usr/a.c"},
		{4, "/w", "src", 1, "/a.c", "/a.c"},
		{4, "", "src", 1, "a.c", "src/a.c"},
		{4, "/w", "src", 2, "a.c", ""},
		{5, "build", "build src", 0, "a.c", "build/a.c"},
		{5, "build", "build src", 1, "a.c", "build/src/a.c"},
		{5, "", "/w src", 1, "a.c", "/w/src/a.c"},
		{5, `C:\w`, `C:\w src`, 1, "a.c", `C:\w\src\a.c`},
		{5, `C:\w`, `C:\w d:/sdk`, 1, "a.c", "d:/sdk/a.c"},
		{5, "/w", `/w \\host\share`, 1, "a.c", `\\host\share\a.c`},
		{5, "/w", "/w src", 1, `C:\a.c`, `C:\a.c`},
	} {
		table := &Table{Encoding: die.Encoding{Version: tc.version}, Files: []File{{Name: []byte(tc.name), Dir: tc.dir}}}
		for _, dir := range strings.Fields(tc.dirs) {
			table.Dirs = append(table.Dirs, Dir{Name: []byte(dir)})
		}
		if got, ok := table.Path(table.FirstIndex(), []byte(tc.compDir)); ok != (tc.want != "") || ok && got != tc.want {
			t.Errorf("%+v gives %q, %v", tc, got, ok)
		}
	}
}

func TestAgainstStandardLibrary(t *testing.T) {
	for _, name := range testenv.Fixtures(t, `^(gcc|clang)-(c|cxx)-v[2-5](-O2|-gc-.*|-compdir|-linked-riscv64)?$|^gcc-c-v.-dwarf64`) {
		t.Run(name, func(t *testing.T) {
			input := testenv.Fixture(t, name)
			f, err := elf.Open(input)
			if err != nil {
				t.Fatal(err)
			}
			defer f.Close()
			data, err := f.DWARF()
			if err != nil {
				t.Fatal(err)
			}
			lines := section(testenv.Section(t, input, ".debug_line"))
			names := stringSections{die.ClassLineStrp: section(testenv.Section(t, input, ".debug_line_str"))}
			count := 0
			for r := data.Reader(); ; r.SkipChildren() {
				root, err := r.Next()
				if err != nil {
					t.Fatal(err)
				}
				if root == nil {
					break
				}
				table, err := Read(lines, uint64(root.Val(dwarf.AttrStmtList).(int64)), 8, names)
				if err != nil {
					t.Fatal(err)
				}
				theirs, err := data.LineReader(root)
				if err != nil {
					t.Fatal(err)
				}
				count += compareRows(t, table, theirs)
			}
			if count == 0 {
				t.Error("no rows")
			}
		})
	}
}

func compareRows(t *testing.T, table *Table, theirs *dwarf.LineReader) (count int) {
	var e dwarf.LineEntry
	rows := table.Rows()
	for ; rows.Next(); count++ {
		if err := theirs.Next(&e); err != nil {
			t.Fatal(err)
		}
		want := Row{
			Address: e.Address, File: rows.File, Line: uint32(e.Line), Column: uint32(e.Column),
			Discriminator: uint32(e.Discriminator), IsStmt: e.IsStmt, BasicBlock: e.BasicBlock,
			EndSequence: e.EndSequence, PrologueEnd: e.PrologueEnd, EpilogueBegin: e.EpilogueBegin,
		}
		if file, _ := table.Path(uint64(rows.File), nil); rows.Row != want || path.Base(file) != path.Base(e.File.Name) {
			t.Fatalf("got %+v in %s, want %+v in %s", rows.Row, file, want, e.File.Name)
		}
	}
	if err := theirs.Next(&e); rows.Err() != nil || err != io.EOF {
		t.Errorf("ours ended with %v, theirs with %v", rows.Err(), err)
	}
	return count
}

func FuzzTable(f *testing.F) {
	f.Add(version4(4, 3, 12, 0, 6, ExtDefineFile, 'b', 0, 1, 0, 0, 13, 1, 1, 99, 0, 1, 1))
	for _, name := range []string{"gcc-c-v3", "clang-c-v5", "gcc-c-v5-dwarf64"} {
		f.Add(testenv.Section(f, testenv.Fixture(f, name), ".debug_line"))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		table, err := Read(section(data), 0, 0, nil)
		if err != nil {
			return
		}
		for v := range table.StringValues() {
			if v.Offset >= table.Program {
				t.Fatalf("a string at %#x lies outside the header", v.Offset)
			}
		}
		var in Instruction
		rows, steps := table.Rows(), table.Rows()
		for steps.Step(&in) {
			if in.Emitted && (!rows.Next() || rows.Row != steps.Row) {
				t.Fatalf("Step gives %+v, Next %+v", steps.Row, rows.Row)
			}
			table.Path(uint64(steps.File), nil)
		}
	})
}
