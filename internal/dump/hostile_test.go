package dump

import (
	"bytes"
	"debug/dwarf"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	dt "github.com/dwarfdump/dwarfdump/internal/dev/dwarftest"
	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/internal/dump/entries"
	"github.com/dwarfdump/dwarfdump/internal/dump/sections"
	"github.com/dwarfdump/dwarfdump/internal/file/locate"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/lookup"
)

func checkJSON(t *testing.T, out string) {
	t.Helper()
	for line := range strings.Lines(out) {
		if !json.Valid([]byte(line)) {
			t.Fatalf("invalid JSON: %q", line)
		}
	}
}

func named(name string) dt.Attr  { return dt.Str(dwarf.AttrName, dt.FormString, name) }
func typed(label string) dt.Attr { return dt.Ref(dwarf.AttrType, dt.FormRef4, label) }

func unitOf(children ...*dt.Entry) dt.Unit {
	return dt.Unit{Root: dt.E(dwarf.TagCompileUnit).With(children...)}
}

// survives requires a warning that holds want, in text and JSON, and that an entry named "last" is still printed.
func survives(t *testing.T, f dt.ELF, want string) {
	t.Helper()
	p := open(t, f.File(t))
	for _, o := range []entries.Options{{}, {JSON: true}} {
		out, warnings := capture(p, o, allUnits)
		if o.JSON {
			checkJSON(t, out)
		}
		if !strings.Contains(out, `"last"`) {
			t.Errorf("JSON %v: the dump stops early", o.JSON)
		}
		if len(warnings) == 0 || !strings.Contains(warnings[0], want) || !strings.Contains(warnings[0], "input: .debug_") {
			t.Errorf("JSON %v: got the warnings %q, want %q with a section", o.JSON, warnings, want)
		}
	}
}

func TestHostileReferences(t *testing.T) {
	doubling := []*dt.Entry{dt.E(dwarf.TagBaseType, named("int")).As("0")}
	for i := range 40 {
		parameter := dt.E(dwarf.TagFormalParameter, typed(strconv.Itoa(i)))
		doubling = append(doubling, dt.E(dwarf.TagSubroutineType).With(parameter, parameter).As(strconv.Itoa(i+1)))
	}
	self := func(tag dwarf.Tag, attrs ...dt.Attr) []*dt.Entry { return []*dt.Entry{dt.E(tag, attrs...).As("self")} }
	for name, c := range map[string]struct {
		entries []*dt.Entry
		want    string
	}{
		"pointer":     {self(dwarf.TagPointerType, typed("self")), "refers to itself"},
		"qualifier":   {self(dwarf.TagConstType, typed("self")), "refers to itself"},
		"array":       {self(dwarf.TagArrayType, typed("self")), "refers to itself"},
		"template":    {[]*dt.Entry{dt.E(dwarf.TagClassType, named("C")).With(dt.E(dwarf.TagTemplateTypeParameter, typed("self"))).As("self")}, "refers to itself"},
		"exponential": {doubling, "too long to spell"},
		"origin":      {self(dwarf.TagSubprogram, dt.Ref(dwarf.AttrAbstractOrigin, dt.FormRef4, "self")), ""},
		"outside":     {self(dwarf.TagVariable, dt.Num(dwarf.AttrType, dt.FormRef4, 0x7fffffff)), ""},
		"signature":   {self(dwarf.TagVariable, dt.Num(dwarf.AttrType, dt.FormRefSig8, 0x1234)), "1234"},
		"expression":  {self(dwarf.TagVariable, dt.Block(dwarf.AttrLocation, dt.FormExprloc, 0x03, 1)), ""},
	} {
		t.Run(name, func(t *testing.T) {
			unit := unitOf(append(c.entries, dt.E(dwarf.TagVariable, named("last")))...)
			survives(t, dt.Program{Units: []dt.Unit{unit}}.Build().ELF(), c.want)
		})
	}
}

// Naming each of these qualified types means passing all the members to reach the template parameter.
func TestManyCostlyNamesAreRefused(t *testing.T) {
	const count = 40_000
	huge := dt.E(dwarf.TagStructType, named("huge")).As("huge")
	children := []*dt.Entry{huge}
	for i := range count {
		huge.With(dt.E(dwarf.TagMember, typed("huge")))
		label := strconv.Itoa(i)
		children = append(children, dt.E(dwarf.TagConstType, typed("huge")).As(label), dt.E(dwarf.TagVariable, typed(label)))
	}
	huge.With(dt.E(dwarf.TagTemplateTypeParameter))
	p := dt.Program{Units: []dt.Unit{unitOf(append(children, dt.E(dwarf.TagVariable, named("last")))...)}}
	out, warnings := capture(open(t, p.Build().ELF().File(t)), entries.Options{}, allUnits)
	if !strings.Contains(out, `"last"`) || len(warnings) == 0 || !strings.Contains(warnings[0], "too large: its types") {
		t.Errorf("want the whole dump and a warning, got %d bytes and %q", len(out), warnings[:min(len(warnings), 1)])
	}
}

// One worker prints all the units and several workers share them out, but the warnings must be the same.
func TestWarningsDoNotDependOnTheWorkers(t *testing.T) {
	const users = 20
	units := []dt.Unit{unitOf(dt.E(dwarf.TagPointerType, typed("self")).As("self"))}
	for range users {
		units = append(units, unitOf(dt.E(dwarf.TagVariable, dt.Ref(dwarf.AttrType, dt.FormRefAddr, "self"))))
	}
	p := open(t, dt.Program{Units: units}.Build().ELF().File(t))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, workers := range []int{1, 4} {
		runtime.GOMAXPROCS(workers)
		if _, warnings := capture(p, entries.Options{}, allUnits); len(warnings) != len(units) {
			t.Errorf("%d workers: got %d warnings, want one for each of %d units", workers, len(warnings), len(units))
		}
	}
}

// The function is declared at line 3 in a unit whose line table is damaged, and defined at line 7 in another.
func TestLookupKeepsTheStartLineAfterDamage(t *testing.T) {
	line := func(n uint64) dt.Attr { return dt.Num(dwarf.AttrDeclLine, dt.FormData1, n) }
	code := []dt.Attr{dt.Addr(dwarf.AttrLowpc, dt.FormAddr, 0x1000), dt.Num(dwarf.AttrHighpc, dt.FormData1, 0x10)}
	declaration := dt.E(dwarf.TagSubprogram, named("f"), dt.Num(dwarf.AttrDeclFile, dt.FormData1, 1), line(3)).As("f")
	definition := dt.E(dwarf.TagSubprogram, append(code, dt.Ref(dwarf.AttrSpecification, dt.FormRefAddr, "f"), line(7))...)
	built := dt.Program{Units: []dt.Unit{{
		Root: dt.E(dwarf.TagCompileUnit, code...).With(definition),
		Lines: &dt.LineTable{Dirs: []string{"/src"}, Files: []dt.File{{Name: "a.c"}, {Name: "a.c"}},
			Rows: []dt.Row{{Address: 0x1000, File: 1, Line: 8}, {Address: 0x1010, End: true}}},
	}, {
		Root: dt.E(dwarf.TagCompileUnit, dt.Num(dwarf.AttrStmtList, dt.FormSecOffset, 0xffff)).With(declaration),
	}}}.Build()
	out, warnings := capture(open(t, built.ELF().File(t)), entries.Options{}, func(d *Dumper, p *program.Program) {
		_, err := d.Lookup(p, "", 0x1000)
		d.W.Warn(err)
	})
	if !strings.HasSuffix(out, "start line 7\n") || len(warnings) == 0 {
		t.Errorf("got the warnings %q and\n%s", warnings, out)
	}
}

func TestCorruptUnitIsPassedOver(t *testing.T) {
	built := dt.Program{Units: []dt.Unit{unitOf(dt.E(dwarf.TagVariable).As("victim")), unitOf(dt.E(dwarf.TagVariable, named("last")))}}.Build()
	const versionAt, abbrevOffsetAt = 4, 8
	for off, want := range map[uint64]string{built.Offset("victim"): "offset 0xd: unknown abbreviation code 99", versionAt: "version 99", abbrevOffsetAt: ""} {
		info := bytes.Clone(built.Section(".debug_info"))
		info[off] = 99
		survives(t, built.ELF().With(".debug_info", info), want)
	}
}

func TestDeepNestingIsRefused(t *testing.T) {
	built := dt.Program{Units: []dt.Unit{unitOf(dt.E(dwarf.TagVariable, named("last")))}}.Build()
	const rootCode = 1
	deep := new(dt.Buf).Unit(func(b *dt.Buf) {
		b.U16(5).U8(byte(dt.UnitCompile), 8).U32(0).U8(bytes.Repeat([]byte{rootCode}, 1_000_000)...)
	})
	survives(t, built.ELF().With(".debug_info", append(deep.Bytes, built.Section(".debug_info")...)), "the limit is 4096 levels; raise it with --max-depth")
}

// The file is sparse: its first unit is one entry with a block of 5 GiB.
func TestPast4GiB(t *testing.T) {
	if runtime.GOOS != "linux" || strconv.IntSize < 64 {
		t.Skip("needs sparse files and a large address space")
	}
	const hole = 5 << 30
	built := dt.Program{Units: []dt.Unit{
		{DWARF64: true, Root: dt.E(dwarf.TagCompileUnit, dt.Block(dwarf.AttrConstValue, dt.FormBlock))},
		unitOf(dt.E(dwarf.TagBaseType, named("int")).As("int"), dt.E(dwarf.TagVariable, named("far"), typed("int")).As("far")),
	}}.Build()
	const lengthSize, blockAt = 12, 25
	info := built.Section(".debug_info")
	head, tail := binary.AppendUvarint(bytes.Clone(info[:blockAt]), hole), info[blockAt+1:]
	binary.LittleEndian.PutUint64(head[4:], uint64(len(head))-lengthSize+hole)
	shift := uint64(len(head)) + hole - (blockAt + 1)

	// Move the section behind the rest of the file, by its header's sh_offset and sh_size.
	elfBytes := dt.ELF{}.With(".debug_info", nil).With(".debug_abbrev", built.Section(".debug_abbrev")).Bytes()
	header := elfBytes[binary.LittleEndian.Uint64(elfBytes[0x28:])+64:]
	binary.LittleEndian.PutUint64(header[24:], uint64(len(elfBytes)))
	binary.LittleEndian.PutUint64(header[32:], uint64(len(info))+shift)
	file, err := os.Create(filepath.Join(t.TempDir(), "input"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for at, data := range map[int64][]byte{0: append(elfBytes, head...), int64(len(elfBytes)+len(head)) + hole: tail} {
		if _, err := file.WriteAt(data, at); err != nil {
			t.Fatal(err)
		}
	}
	p, err := program.Open(t.Context(), file.Name(), program.Options{Map: true})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()

	far := built.Offset("far") + shift
	var r sections.Request
	r.Kinds[sections.Info], r.Offsets[sections.Info] = true, &far
	want := fmt.Sprintf("%#x: DW_TAG_variable DW_AT_name (\"far\") DW_AT_type (%#x \"int\")", far, built.Offset("int")+shift)
	for flag, task := range map[string]func(*Dumper, *program.Program){
		"--debug-info": func(d *Dumper, p *program.Program) { d.Sections(p, r) },
		"--name":       func(d *Dumper, p *program.Program) { d.Names(p, lookup.Pattern{Names: []string{"far"}}) },
	} {
		if out, warnings := capture(p, entries.Options{}, task); !strings.Contains(strings.Join(strings.Fields(out), " "), want) || warnings != nil {
			t.Errorf("%s: got %q and the warnings %q, want %q", flag, out, warnings, want)
		}
	}
}

func FuzzEntries(f *testing.F) {
	for _, name := range []string{"gcc-c-v5-obj", "clang-c-v5-obj-crel", "clang-c-v4-gc-lld", "clang-cxx-v5-types-ppc", "clang-c-v5-split-single-obj"} {
		data, err := os.ReadFile(testenv.Fixture(f, name))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		options := program.Options{Options: locate.Options{NoSearch: true}, AllowMissing: true, MaxBytes: 1 << 20, MaxDepth: 64}
		p, err := program.New(t.Context(), "input", bytes.NewReader(data), int64(len(data)), options)
		if err != nil {
			return
		}
		defer p.Close()
		tasks := func(d *Dumper, p *program.Program) {
			allUnits(d, p)
			d.Names(p, lookup.Pattern{Names: []string{"leaf", "x"}})
			d.Find(p, []string{"g_point"})
			_, err := d.Lookup(p, ".text", 4)
			d.W.Warn(err)
			d.Sizes(p)
		}
		out, _ := capture(p, entries.Options{Verbose: len(data)%2 == 0, SplitUnits: true, Parents: true, Children: true}, tasks)
		if strings.ContainsFunc(out, func(r rune) bool { return r < ' ' && r != '\n' && r != '\t' }) {
			t.Errorf("a control character in %q", out)
		}
		out, _ = capture(p, entries.Options{JSON: true, SplitUnits: true, Parents: true, Children: true}, tasks)
		checkJSON(t, out)
	})
}
