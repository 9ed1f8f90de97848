package lookup

import (
	"bytes"
	"debug/dwarf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	dt "github.com/dwarfdump/dwarfdump/internal/dev/dwarftest"
	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/internal/meaning/addrspace"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

func open(t *testing.T, path string, debugDirs ...string) *program.Program {
	t.Helper()
	var options program.Options
	options.DebugDirs = append([]string{}, debugDirs...)
	p, err := program.Open(t.Context(), path, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Close() })
	return p.Placed()
}

func index(p *program.Program) *Index { return NewIndex(p, addrspace.New(p)) }

func search(t *testing.T, p *program.Program, pattern Pattern) ([]program.Entry, error) {
	t.Helper()
	var found []program.Entry
	err := index(p).Search(p.Meter(t.Context()), pattern, func(batch []program.Entry) bool {
		found = append(found, batch...)
		return true
	})
	return found, err
}

// lookup asks by scanning and through the table, which must agree.
func lookup(t *testing.T, p *program.Program, name string) []program.Entry {
	t.Helper()
	indexed := index(p)
	indexed.asked.Store(scansBeforeTable)
	scanned, err := index(p).Find(p.Meter(t.Context()), Everything, name)
	if err != nil {
		t.Fatal(err)
	}
	fromTable, err := indexed.Find(p.Meter(t.Context()), Everything, name)
	if err != nil || !slices.EqualFunc(scanned, fromTable, func(a, b program.Entry) bool { return a.Key() == b.Key() }) {
		t.Fatalf("%s: the scan finds %x, but the table %x, %v", name, offsets(scanned), offsets(fromTable), err)
	}
	return scanned
}

func offsets(entries []program.Entry) (list []uint64) {
	for _, e := range entries {
		list = append(list, e.Offset)
	}
	return list
}

func distinctNames(t *testing.T, entries []program.Entry) string {
	t.Helper()
	var list []string
	for _, e := range entries {
		name, err := naming.Qualified(e.Unit.Program().Meter(t.Context()), e, types.AppendArguments)
		if err != nil {
			t.Fatal(err)
		}
		list = append(list, name)
	}
	slices.Sort(list)
	return strings.Join(slices.Compact(list), "; ")
}

func TestLookupInEveryPackaging(t *testing.T) {
	for _, name := range testenv.Fixtures(t, "^(gcc|clang)") {
		p := open(t, testenv.Fixture(t, name), testenv.DebugDir(t, name))
		compute := lookup(t, p, "compute")
		if len(compute) == 0 || compute[0].Tag() != dwarf.TagSubprogram || !compute[0].Has(dwarf.AttrLowpc) && !compute[0].Has(dwarf.AttrRanges) {
			t.Errorf("%s: compute's code is not first among %x", name, offsets(compute))
		}
		if point := lookup(t, p, "g_point"); len(point) == 0 || !point[0].Has(dwarf.AttrLocation) {
			t.Errorf("%s: g_point's definition is not first among %x", name, offsets(point))
		}
		if !slices.ContainsFunc(lookup(t, p, "leaf"), func(e program.Entry) bool { return e.Tag() == dwarf.TagInlinedSubroutine }) {
			t.Errorf("%s: no inlined call of leaf", name)
		}
		want := map[string]string{"Packet": "Packet", "BLUE": "BLUE", "acket": "", "length": ""}
		if strings.Contains(name, "-cxx-") {
			want = map[string]string{
				"Inner": "geo::Outer::Inner", "Outer::Inner": "geo::Outer::Inner", "::Inner": "", "geo::Inner": "",
				"geo::Box<int>": "geo::Box<int>", "::geo::Circle::area": "geo::Circle::area", "_ZNK3geo6Circle4areaEv": "geo::Circle::area",
			}
		}
		for asked, names := range want {
			if got := distinctNames(t, lookup(t, p, asked)); got != names {
				t.Errorf("%s: %s finds %q, want %q", name, asked, got, names)
			}
		}
	}
}

const scopesSource = `
namespace ns {
inline namespace v1 { struct Widget { int part; static int total; int size(int scale); }; }
namespace { int hidden; }
enum Plain { loose }; enum class Scoped { tight };
template <class T> struct Holder { T held; struct In { int x; } in; };
int use() { struct Local { int y; } l{hidden++}; static int calls; return l.y + calls++; }
}
int ns::Widget::total;
int ns::Widget::size(int scale) { return part * scale; }
struct Widget { char other; } w;
ns::Plain plain; ns::Scoped scoped; ns::Holder<ns::Plain> holder;
`

func TestScopes(t *testing.T) {
	dir := testenv.Build(t, `g++ -g -c s.cc -o gcc; g++ -gdwarf-4 -c s.cc -o gcc4; clang++-19 -g -c s.cc -o clang
		g++ -g -fdebug-types-section -c s.cc -o gcc-types; clang++-19 -g -fdebug-types-section -c s.cc -o clang-types`,
		map[string]string{"s.cc": scopesSource}, "g++", "clang++-19")
	for _, file := range []string{"gcc", "gcc4", "clang", "gcc-types", "clang-types"} {
		p := open(t, dir+"/"+file)
		for asked, want := range map[string]string{
			"Widget":                            "Widget; ns::v1::Widget",
			"::Widget":                          "Widget",
			"ns::Widget":                        "ns::v1::Widget",
			"ns::v1::Widget::size":              "ns::v1::Widget::size",
			"ns::Widget::total":                 "ns::v1::Widget::total",
			"s::Widget":                         "",
			"ns::hidden":                        "ns::(anonymous namespace)::hidden",
			"ns::(anonymous namespace)::hidden": "ns::(anonymous namespace)::hidden",
			"ns::loose":                         "ns::loose",
			"ns::Plain::loose":                  "ns::loose",
			"ns::Scoped::tight":                 "ns::Scoped::tight",
			"Holder<ns::Plain>":                 "ns::Holder<ns::Plain>",
			"ns::Holder<ns::Plain>::In":         "ns::Holder<ns::Plain>::In",
			"ns::use::calls":                    "calls",
			"::calls":                           "",
			"use::Local":                        "ns::use::Local",
		} {
			if got := distinctNames(t, lookup(t, p, asked)); got != want {
				t.Errorf("%s: %s finds %q, want %q", file, asked, got, want)
			}
		}
		if found := lookup(t, p, "ns::Widget"); !found[0].Has(dwarf.AttrByteSize) {
			t.Errorf("%s: the definition of ns::Widget is not first", file)
		}
		for _, c := range []struct {
			pattern Pattern
			want    string
		}{
			{Pattern{Names: []string{"NS::widget::PART"}, IgnoreCase: true}, "ns::v1::Widget::part"},
			{Pattern{Names: []string{"^ns::Widget::[ps]"}, Regex: true}, "ns::v1::Widget::part; ns::v1::Widget::size"},
			{Pattern{Names: []string{"^ns$"}, Regex: true}, "ns"},
		} {
			if found, err := search(t, p, c.pattern); err != nil || distinctNames(t, found) != c.want {
				t.Errorf("%s: %v finds %q, %v; want %q", file, c.pattern, distinctNames(t, found), err, c.want)
			}
		}
	}
}

func TestGoAndRust(t *testing.T) {
	for fixture, cases := range map[string]map[string]string{
		"go":   {"main.compute": "main.compute", "compute": "main.compute", "Mixed": "main.Mixed", "abi.Type": "internal/abi.Type", "ain.compute": ""},
		"rust": {"main::leaf": "main::leaf", "Figure::Rect": "main::Figure::Rect"},
	} {
		t.Run(fixture, func(t *testing.T) {
			p := open(t, testenv.Fixture(t, fixture))
			for asked, want := range cases {
				if got := distinctNames(t, lookup(t, p, asked)); got != want {
					t.Errorf("%s finds %q, want %q", asked, got, want)
				}
			}
		})
	}
}

func TestSearchAgreesWithLLVM(t *testing.T) {
	entryLine := regexp.MustCompile(`(?m)^0x([0-9a-f]+): +DW_TAG`)
	for _, name := range []string{"gcc-c-v5-O2", "gcc-cxx-v5-lto", "gcc-cxx-v5-dwz", "gcc-cxx-v5-types", "clang-cxx-v5-lto", "clang-cxx-v5-types", "clang-c-v5-linked-ppc"} {
		path := testenv.Fixture(t, name)
		p := open(t, path)
		for _, pattern := range []Pattern{
			{Names: []string{"n", "leaf", "x", "Packet", "_ZNK3geo6Circle4areaEv"}},
			{Names: []string{"POINT", "Area"}, IgnoreCase: true},
			{Names: []string{"^[[:upper:]]", "e.f$"}, Regex: true},
			{Names: []string{"le(af)?x*", "Pa.*ket|middle", "xyz{0}|N.de"}, Regex: true},
			{Names: []string{"PA.KET"}, Regex: true, IgnoreCase: true},
			{Names: []string{"."}, Regex: true, IgnoreCase: true},
		} {
			args := []string{path, fmt.Sprint("--regex=", pattern.Regex), fmt.Sprint("--ignore-case=", pattern.IgnoreCase)}
			for _, n := range pattern.Names {
				args = append(args, "--name="+n)
			}
			var want, got []string
			for _, match := range entryLine.FindAllStringSubmatch(testenv.Run(t, "llvm-dwarfdump-19", args...), -1) {
				want = append(want, match[1])
			}
			found, err := search(t, p, pattern)
			for _, e := range found {
				got = append(got, fmt.Sprintf("%08x", e.Offset))
			}
			if diff := cmp.Diff(want, got); diff != "" || err != nil || len(got) == 0 {
				t.Errorf("%s: %v: %v (-llvm +ours):\n%s", name, pattern, err, diff)
			}
		}
	}
}

func unit(children ...*dt.Entry) dt.Unit {
	return dt.Unit{Root: dt.E(dwarf.TagCompileUnit).With(children...)}
}

func function(attrs ...dt.Attr) *dt.Entry { return dt.E(dwarf.TagSubprogram, attrs...) }

// The values are those of DWARF 5, tables 7.17 and 7.19.
func TestIdentifierCase(t *testing.T) {
	const c, cobol, pascal, modula2, vendor = 0x02, 0x06, 0x09, 0x0a, 0x8fff
	const sensitive, upCase, downCase, insensitive, absent = 0, 1, 2, 3, 4
	for _, row := range []struct {
		language, rule uint64
		want           int
	}{
		{c, absent, 0}, {c, sensitive, 0}, {modula2, absent, 0}, {vendor, absent, 0},
		{cobol, absent, 1}, {pascal, absent, 1}, {c, insensitive, 1}, {modula2, downCase, 1}, {vendor, upCase, 1},
	} {
		attrs := []dt.Attr{dt.Num(dwarf.AttrLanguage, dt.FormData2, row.language)}
		if row.rule != absent {
			attrs = append(attrs, dt.Num(dwarf.AttrIdentifierCase, dt.FormData1, row.rule))
		}
		root := dt.E(dwarf.TagCompileUnit, attrs...).With(function(dt.Str(dwarf.AttrName, dt.FormStrp, "AddUp")))
		p := open(t, dt.Program{Units: []dt.Unit{{Root: root}}}.Build().ELF().File(t))
		if same, other := lookup(t, p, "AddUp"), lookup(t, p, "aDDuP"); len(same) != 1 || len(other) != row.want {
			t.Errorf("%+v: got %d entries in the same case, and %d in another", row, len(same), len(other))
		}
	}
}

func TestStringFormsAndLinks(t *testing.T) {
	built := dt.Program{Units: []dt.Unit{
		unit(
			function(dt.Ref(dwarf.AttrAbstractOrigin, dt.FormRef4, "abstract")).As("concrete"),
			function(dt.Ref(dwarf.AttrSpecification, dt.FormRefAddr, "tail")).As("abstract"),
			function(dt.Str(dwarf.AttrName, dt.FormStrp, "resend"), dt.Ref(dwarf.AttrSpecification, dt.FormRefAddr, "tail")),
		),
		unit(
			function(dt.Num(dwarf.AttrName, dt.FormStrp, uint64(len("re")))).As("tail"),
			function(dt.Str(dwarf.AttrName, dt.FormStrx, "send")).As("index"),
			function(dt.Str(dwarf.AttrName, dt.FormLineStrp, "send")).As("line"),
			function(dt.Indirect(dt.Str(dwarf.AttrName, dt.FormString, "send"))).As("indirect"),
			function(dt.Str(dwarf.AttrName, dt.FormStrp, "sender")),
			function(dt.Ref(dwarf.AttrSpecification, dt.FormRef4, "loop")).As("loop"),
		),
	}}.Build()
	var want []uint64
	for _, label := range []string{"concrete", "abstract", "tail", "index", "line", "indirect"} {
		want = append(want, built.Offset(label))
	}
	if got := offsets(lookup(t, open(t, built.ELF().File(t)), "send")); !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}

func TestDamageKeepsOtherUnits(t *testing.T) {
	name := dt.Str(dwarf.AttrName, dt.FormStrp, "f")
	for want, damaged := range map[string]*dt.Entry{
		"out of bounds":    function(dt.Num(dwarf.AttrName, dt.FormStrp, 1<<20)),
		"lies outside":     function(dt.Num(dwarf.AttrSpecification, dt.FormRef4, 1<<20)),
		"unknown form":     function(dt.Block(dwarf.AttrLocation, 0x7e, 1)),
		"scopes form a cy": dt.E(dwarf.TagStructType, dt.Ref(dwarf.AttrSpecification, dt.FormRef4, "in")).With(function(name).As("in")),
	} {
		built := dt.Program{Units: []dt.Unit{
			unit(damaged),
			unit(dt.E(dwarf.TagNamespace, dt.Str(dwarf.AttrName, dt.FormStrp, "ns")).With(function(name).As("sound"))),
		}}.Build()
		found, err := search(t, open(t, built.ELF().File(t)), Pattern{Names: []string{"ns::f"}})
		if err == nil || !strings.Contains(err.Error(), want) || !slices.Equal(offsets(found), []uint64{built.Offset("sound")}) {
			t.Errorf("got %x, %v; want the sound entry and %q", offsets(found), err, want)
		}
	}
}

func TestDamagedHeaderKeepsEarlierUnits(t *testing.T) {
	name := dt.Str(dwarf.AttrName, dt.FormStrp, "f")
	built := dt.Program{Units: []dt.Unit{unit(function(name).As("sound")), unit(function(name))}}.Build()
	path := built.ELF().File(t)
	contents, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	info := testenv.Section(t, path, ".debug_info")
	binary.LittleEndian.PutUint32(contents[bytes.Index(contents, info)+len(info)/2:], 1<<20) // the second unit's length
	if err := os.WriteFile(path, contents, 0o600); err != nil {
		t.Fatal(err)
	}
	p := open(t, path)
	for _, asked := range []int64{0, scansBeforeTable} {
		x := index(p)
		x.asked.Store(asked)
		found, err := x.Find(p.Meter(t.Context()), Everything, "f")
		if err == nil || !slices.Equal(offsets(found), []uint64{built.Offset("sound")}) {
			t.Errorf("got %x, %v; want the sound entry and the damage", offsets(found), err)
		}
	}
}

// The text that an expression requires narrows the search, and must lose no match.
func TestQualifiedExpressions(t *testing.T) {
	for _, fixture := range []string{"gcc-cxx-v5-lto", "gcc-cxx-v5-dwz", "gcc-cxx-v5-types", "clang-cxx-v5-types"} {
		p := open(t, testenv.Fixture(t, fixture))
		for _, source := range []string{"Circle::.*a$", "^geo::", "Outer::In|Box<int>::", "(?i)CIRCLE::area", "e::[at]", "::this"} {
			narrowed, err := search(t, p, Pattern{Names: []string{source}, Regex: true})
			const never = `|\b\B` // an alternative that requires no text
			all, allErr := search(t, p, Pattern{Names: []string{source + never}, Regex: true})
			if err != nil || allErr != nil || !slices.Equal(offsets(narrowed), offsets(all)) || len(all) == 0 && source != "::this" {
				t.Errorf("%s: %s finds %x, %v; want %x, %v", fixture, source, offsets(narrowed), err, offsets(all), allErr)
			}
		}
	}
}

func TestDeepOrLongScopesAreBounded(t *testing.T) {
	name := func(s string) dt.Attr { return dt.Str(dwarf.AttrName, dt.FormStrp, s) }
	for depth, length := range map[int]int{4000: 1 << 11, 2: 1 << 19} {
		nest := dt.E(dwarf.TagNamespace, name("n"))
		for range 1000 {
			nest = nest.With(function(name("f")))
		}
		for range depth {
			nest = dt.E(dwarf.TagNamespace, name(strings.Repeat("n", length))).With(nest)
		}
		p := open(t, dt.Program{Units: []dt.Unit{unit(nest)}}.Build().ELF().File(t))
		if _, err := index(p).Find(p.Meter(t.Context()), Everything, "other::f"); !errors.Is(err, work.ErrTooLarge) {
			t.Errorf("depth %d: got %v, want a refusal", depth, err)
		}
		if near, _ := index(p).Near(p.Meter(t.Context()), "other::f", nil); near != nil {
			t.Errorf("depth %d: got %.100q, which nobody would type", depth, near)
		}
	}
}

func TestOverlappingNames(t *testing.T) {
	const length = 1 << 16
	children := []*dt.Entry{function(dt.Str(dwarf.AttrName, dt.FormStrp, strings.Repeat("a", length)))}
	for off := range uint64(length / 8) {
		children = append(children, function(dt.Num(dwarf.AttrName, dt.FormStrp, off)))
	}
	p := open(t, dt.Program{Units: []dt.Unit{unit(children...)}}.Build().ELF().File(t))
	if _, err := search(t, p, Pattern{Names: []string{"b"}, IgnoreCase: true}); !errors.Is(err, work.ErrTooLarge) || !strings.Contains(err.Error(), "overlap") {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestBadRegexp(t *testing.T) {
	for _, expression := range []string{"(", ""} {
		if err := (Pattern{Names: []string{expression}, Regex: true}).Check(); err == nil || !strings.Contains(err.Error(), "bad regular expression") {
			t.Errorf("%q: got %v", expression, err)
		}
	}
}

func TestSuggest(t *testing.T) {
	p := open(t, testenv.Fixture(t, "gcc-cxx-v5"))
	for asked, want := range map[string]string{
		"packet": "Packet", "Pakcet": "Packet", "Box": "Box<int>", "gio::Circle": "geo::Circle", "list_len": "list_length",
	} {
		if got, err := index(p).Near(p.Meter(t.Context()), asked, nil); err != nil || len(got) == 0 || got[0] != want {
			t.Errorf("%s: got %q, want %q first", asked, got, want)
		}
	}
	if got, err := index(p).Near(p.Meter(t.Context()), "computer", naming.IsType); err != nil || got != nil {
		t.Errorf("got %q, but no type is near", got)
	}
}

func TestConcurrentLookups(t *testing.T) {
	p := open(t, testenv.Fixture(t, "gcc-cxx-v5-split-types"))
	x := index(p)
	var wg sync.WaitGroup
	for _, name := range slices.Repeat([]string{"Packet", "geo::Circle", "compute", "leaf", "g_node", "Node"}, 4) {
		wg.Go(func() {
			if found, err := x.Find(p.Meter(t.Context()), Everything, name); len(found) == 0 || err != nil {
				t.Errorf("%s: %d entries, %v", name, len(found), err)
			}
		})
	}
	wg.Wait()
}
