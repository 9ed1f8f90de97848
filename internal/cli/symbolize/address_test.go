package symbolize

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/loader"
)

var specs = map[string]Spec{
	"0x1F":                        {Offset: 0x1f},
	"add":                         {Offset: 0xadd},
	"00000000000000000001":        {Offset: 1},
	"\u00a0“0X10”,\u200b":         {Offset: 0x10},
	"0x10#hot":                    {Offset: 0x10},
	"[<ffffffff81000000>]":        {Offset: 0xffffffff81000000},
	"an_operator+0x0/0x10":        {Name: "an_operator", Size: 0x10},
	"add+0":                       {Name: "add"},
	"'main', # the start":         {Name: "main"},
	"main + 10":                   {Name: "main", Offset: 0x10},
	"<main+10>:":                  {Name: "main", Offset: 10},
	"0x555555555139 <main+10>":    {Name: "main", Offset: 10},
	"a.o:.text#2+0x4":             {Name: "a.o:.text#2", Offset: 4},
	"f.cold+0x2b/0x90 [xfs 12ab]": {Name: "f.cold", Offset: 0x2b, Size: 0x90, Module: "xfs"},
	"N::operator+(int)":           {Name: "N::operator+(int)"},
	"<a::B as c::D>::f::<u8>":     {Name: "<a::B as c::D>::f::<u8>"},
	"f::<dyn a::B + c::D>":        {Name: "f::<dyn a::B + c::D>"},
	"<N<int>::f()+10>":            {Name: "N<int>::f()", Offset: 10},
	"f(int) [clone .cold]":        {Name: "f(int) [clone .cold]"},
	"int (&f<int>()) [8]":         {Name: "int (&f<int>()) [8]"},
	"f+1 [8021q]":                 {Name: "f", Offset: 1, Module: "8021q"},
	"N::operator++()+0x4":         {Name: "N::operator++()", Offset: 4},
	"f()::{lambda()#1}+1":         {Name: "f()::{lambda()#1}", Offset: 1},
	"(anonymous namespace)::f()":  {Name: "(anonymous namespace)::f()"},
}

func TestParseSpec(t *testing.T) {
	for text, want := range specs {
		if got, err := ParseSpec(text); got != want || err != nil {
			t.Errorf("%q: got %+v, %v; want %+v", text, got, err, want)
		}
	}
	for _, bad := range []string{"", ",", "(nil)", "0x", "12zz", "-1", "+1", "main+", "main+zz", "f+1/", "1 2", "1,2",
		"10000000000000000", `"main`, "# main", "1\x000\x00"} {
		if got, err := ParseSpec(bad); err == nil {
			t.Errorf("%q: got %+v", bad, got)
		}
	}
}

func FuzzParseSpec(f *testing.F) {
	for text := range specs {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		spec, err := ParseSpec(text)
		if err != nil {
			return
		}
		if !strings.Contains(text, spec.Name) {
			t.Errorf("%q gave the name %q", text, spec.Name)
		}
		// What was an address stays that address.
		old, err := loader.ParseAddress(text)
		if err == nil && old.Section == "" && spec != (Spec{Offset: old.Offset}) {
			t.Errorf("%q gave %+v, want %v", text, spec, old)
		}
	})
}

func TestResolve(t *testing.T) {
	dir, twin := testenv.Twins(t)
	f, err := loader.Open(filepath.Join(dir, "vmlinux"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	entry, err := ParseAddress(f, "entry", noNotice(t))
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]uint64{
		"entry+0/0x1":                          entry[0].Offset,
		"inner+1/0x2":                          entry[0].Offset + 2,
		"one":                                  twin[0].Value + 64,
		"twin+4/0x40":                          twin[0].Value + 4,
		"twin+4/0x80":                          twin[1].Value + 4,
		fmt.Sprintf("twin+4/%x", twin[1].Size): twin[1].Value + 4,
		"twin+0x40":                            twin[1].Value + 0x40,
	} {
		if got, err := ParseAddress(f, text, noNotice(t)); !slices.Equal(got, []loader.Address{{Offset: want}}) || err != nil {
			t.Errorf("%s: got %v, %v; want %#x", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		"twin+4":               fmt.Sprintf("%#x (a.c), %#x (b.c)", twin[0].Value+4, twin[1].Value+4),
		"one+4/0x500":          "another build",
		"one+4/0x5":            "another build",
		"three":                "no symbol or section",
		"one+ffffffffffffffff": "past the last address",
	} {
		_, err := ParseAddress(f, text, noNotice(t))
		if _, ok := errors.AsType[*NameError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestResolveSourceNames(t *testing.T) {
	f, err := loader.Open(testenv.Fixture(t, "gcc-cxx-v5"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	want, err := ParseAddress(f, "_ZNK3geo6Circle4areaEv+2", noNotice(t))
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{"Circle::area+2", "geo::Circle::area() const+0x2"} {
		if got, err := ParseAddress(f, text, noNotice(t)); !slices.Equal(got, want) || err != nil {
			t.Errorf("%s: got %v, %v; want %v", text, got, err, want)
		}
	}
}

func noNotice(t *testing.T) func(string) {
	return func(notice string) { t.Errorf("got the notice %q", notice) }
}

func TestNamesThatReadAsNumbers(t *testing.T) {
	dir := testenv.Build(t, "g++ -g s.cc", map[string]string{"s.cc": `
extern "C" int add(int a) { return a + 1; }
extern "C" void face() { __asm__(".skip 0x10000, 0x90"); } // so 0xface is an address too
int f1(int a) { return a; }
namespace n { long dead[2]; }
int main() {}`}, "g++", "nm")
	address := map[string]uint64{}
	for line := range strings.Lines(testenv.Run(t, "nm", "--defined-only", filepath.Join(dir, "a.out"))) {
		fields := strings.Fields(line)
		address[fields[2]], _ = ParseHex(fields[0])
	}
	f, err := loader.Open(filepath.Join(dir, "a.out"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	for text, want := range map[string]struct {
		at     uint64
		notice string
	}{
		"add":        {address["add"], ""},
		" 'add', ":   {address["add"], ""},
		"<add>":      {address["add"], ""},
		"add+1":      {address["add"] + 1, ""},
		"0xadd":      {0xadd, ""},
		"abc":        {0xabc, ""},
		"beef":       {0xbeef, ""},
		"face":       {address["face"], "write 0xface"},
		"f1":         {address["_Z2f1i"], ""},
		"dead":       {address["_ZN1n4deadE"], "write 0xdead"},
		"dead+0xf":   {address["_ZN1n4deadE"] + 0xf, ""},
		"dead+0x10":  {address["_ZN1n4deadE"] + 0x10, "past the end of dead"},
		"add+0x100":  {address["add"] + 0x100, "past the end of add"},
		"f1(int)+40": {address["_Z2f1i"] + 0x40, "past the end of f1(int)"},
	} {
		var notice string
		got, err := ParseAddress(f, text, func(s string) { notice = s })
		if err != nil || got[0].Offset != want.at || !strings.Contains(notice, want.notice) || (notice == "") != (want.notice == "") {
			t.Errorf("%q: got %v, %q, %v; want %#x, %q", text, got, notice, err, want.at, want.notice)
		}
	}
	// A line of input finds a symbol too, but a plain word there starts no search of the entries.
	reader := Reader{File: f}
	for text, want := range map[string]Spec{"add": {Name: "add"}, "f1": {Offset: 0xf1}, "ffffffff81000000": {Offset: 0xffffffff81000000}} {
		if got, err := reader.Parse(Input{Text: text, Number: 1}); got != want || err != nil {
			t.Errorf("the line %q: got %+v, %v; want %+v", text, got, err, want)
		}
	}
}
