package types

import (
	"bytes"
	"debug/dwarf"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	dt "github.com/dwarfdump/dwarfdump/internal/dev/dwarftest"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// The DW_LANG constants of the units that are built here.
const (
	langAda     = 0x0d
	langC       = 0x0c
	langFortran = 0x3f
	langGo      = 0x16
	langZig     = 0x27
)

func named(tag dwarf.Tag, name string, attrs ...dt.Attr) *dt.Entry {
	return dt.E(tag, append(attrs, dt.Str(dwarf.AttrName, dt.FormString, name))...).As(name)
}

func of(label string) dt.Attr                  { return dt.Ref(dwarf.AttrType, dt.FormRef4, label) }
func number(attr dwarf.Attr, n uint64) dt.Attr { return dt.Num(attr, dt.FormUdata, n) }

func base(name string, encoding Encoding, size uint64, attrs ...dt.Attr) *dt.Entry {
	attrs = append(attrs, number(dwarf.AttrEncoding, uint64(encoding)), number(dwarf.AttrByteSize, size))
	return named(dwarf.TagBaseType, name, attrs...)
}

func build(t *testing.T, language dt.Attr, entries ...*dt.Entry) subject {
	root := dt.E(dwarf.TagCompileUnit, language).With(entries...)
	return open(t, dt.Program{Units: []dt.Unit{{Root: root}}}.Build().ELF().File(t))
}

func in(language uint64) dt.Attr { return number(dwarf.AttrLanguage, language) }

func TestBounds(t *testing.T) {
	entries := func() []*dt.Entry {
		list := []*dt.Entry{base("u8", Unsigned, 1), base("u16", Unsigned, 2), base("u64", Unsigned, 8), base("i8", Signed, 1)}
		upper := func(form dt.Form, n uint64) dt.Attr { return dt.Num(dwarf.AttrUpperBound, form, n) }
		zero := number(dwarf.AttrLowerBound, 0)
		for name, subrange := range map[string][]dt.Attr{
			"byte":    {of("u8"), zero, upper(dt.FormData1, 0xff)},
			"wide":    {of("u16"), zero, upper(dt.FormData1, 0xff)},
			"empty":   {of("u64"), zero, upper(dt.FormUdata, 1<<64-1)},
			"signed":  {of("i8"), dt.Num(dwarf.AttrLowerBound, dt.FormData1, 0xfe), upper(dt.FormData1, 1)},
			"usual":   {upper(dt.FormData1, 3)},
			"strided": {zero, upper(dt.FormData1, 3), number(dwarf.AttrStride, 6)},
		} {
			list = append(list, named(dwarf.TagVariable, name, of(name+"[]")),
				dt.E(dwarf.TagArrayType, of("u16")).As(name+"[]").With(dt.E(dwarf.TagSubrangeType, subrange...)))
		}
		return list
	}
	s := build(t, in(langC), entries()...)
	s.expect(map[string]string{
		"byte": "0 [0:0]", "wide": "512 [0:256]", "empty": "0 [0:0]", "signed": "8 [-2:4]", "usual": "8 [0:4]", "strided": "24 [0:4]",
	}, s.extentOf)
	s = build(t, in(langAda), entries()...)
	s.expect(map[string]string{"byte": "512 [0:256]", "usual": "6 [1:3]"}, s.extentOf)

	const attrLanguageName, nameFortran = 0x90, 0x09
	for _, language := range []dt.Attr{in(langFortran), number(attrLanguageName, nameFortran)} {
		s = build(t, language, entries()...)
		s.expect(map[string]string{"usual": "u16 :: usual(3)"}, s.Declare)
	}
}

// Each release writes these entries for "func f(_ bool, n int)", "type Named func(int) bool" and "func(int) bool", unless
// it is recent enough to record more.
func TestOlderReleasesOfGo(t *testing.T) {
	const unknown = " /* other parameters and results unknown */"
	for release, function := range map[string]string{"1.20; regabi": "func f(n int)" + unknown, "1.22.3": "func f(n int)"} {
		functionType := func(name string) *dt.Entry {
			return named(dwarf.TagSubroutineType, name).With(dt.E(dwarf.TagFormalParameter, of("int")), dt.E(dwarf.TagFormalParameter, of("*bool")))
		}
		code := []dt.Attr{dt.Num(dwarf.AttrLowpc, dt.FormAddr, 0x1000), number(dwarf.AttrHighpc, 1)}
		root := dt.E(dwarf.TagCompileUnit, in(langGo), dt.Str(dwarf.AttrProducer, dt.FormString, "Go cmd/compile go"+release)).With(
			base("int", Signed, 8), base("bool", Boolean, 1), named(dwarf.TagPointerType, "*bool", of("bool")),
			named(dwarf.TagSubprogram, "f", code...).With(named(dwarf.TagFormalParameter, "n", of("int"))),
			functionType("Named"), functionType("func(int) bool"))
		s := open(t, dt.Program{Units: []dt.Unit{{Root: root}}}.Build().ELF().File(t))
		s.expect(map[string]string{"f": function}, s.Declare)
		s.expect(map[string]string{"Named": "int -> true", "func(int) bool": "int -> bool false"}, func(e program.Entry) string {
			signature, text := s.Signature(e), ""
			for _, p := range signature.Parameters {
				text += s.Spell(p.Type) + " "
			}
			text += "-> "
			for _, p := range signature.Results {
				text += s.Spell(p.Type) + " "
			}
			return fmt.Sprint(text, signature.Incomplete)
		})
	}
}

// Under -g1 a unit describes no types, and so no parameters.
func TestSignatureWithoutTypes(t *testing.T) {
	incomplete := func(s subject) func(program.Entry) string {
		return func(e program.Entry) string { return fmt.Sprint(s.Signature(e).Incomplete) }
	}
	s := build(t, in(langC), named(dwarf.TagSubprogram, "f"))
	s.expect(map[string]string{"f": "true"}, incomplete(s))
	s = build(t, in(langC), named(dwarf.TagSubprogram, "f"), base("int", Signed, 4), named(dwarf.TagVariable, "v", of("int")))
	s.expect(map[string]string{"f": "false"}, incomplete(s))
}

// These are the entries that Zig's own backend writes for packed struct(u16) { a: bool, b: u3, c: u12 }.
func TestZigPackedStruct(t *testing.T) {
	field := func(name, typ string, bit uint64) *dt.Entry {
		return named(dwarf.TagMember, name, of(typ), number(dwarf.AttrDataBitOffset, bit))
	}
	s := build(t, in(langZig), base("u16", Unsigned, 2), base("bool", Boolean, 1),
		base("u3", Unsigned, 1, number(dwarf.AttrBitSize, 3)), base("u12", Unsigned, 2, number(dwarf.AttrBitSize, 12)),
		named(dwarf.TagStructType, "Flags", of("u16")).With(field("a", "bool", 0), field("b", "u3", 1), field("c", "u12", 4)),
		named(dwarf.TagVariable, "flags", of("Flags")),
		named(dwarf.TagSubprogram, "set").With(named(dwarf.TagFormalParameter, "to", of("u3"))))
	s.expect(map[string]string{"a": "{1 0 1 true}", "b": "{1 1 3 true}", "c": "{2 4 12 true}"}, func(e program.Entry) string {
		return fmt.Sprint(s.SpanOf(e, s.Size(s.Elem(e))))
	})
	s.expect(map[string]string{"flags": "2"}, s.extentOf)
	s.expect(map[string]string{"b": "b: u3", "flags": "var flags: Flags", "set": "fn set(to: u3) void"}, s.Declare)
}

func TestConstants(t *testing.T) {
	value := func(form dt.Form, n uint64) dt.Attr { return dt.Num(dwarf.AttrConstValue, form, n) }
	block := func(data ...byte) dt.Attr { return dt.Block(dwarf.AttrConstValue, dt.FormBlock1, data...) }
	const minusOne, signedFixed = 1<<64 - 1, 0x0d
	minusTwo := append([]byte{0xfe}, bytes.Repeat([]byte{0xff}, 15)...)
	entries := []*dt.Entry{
		base("i32", Signed, 4), base("u32", Unsigned, 4), base("i128", Signed, 16), base("u128", Unsigned, 16),
		base("half", Float, 2), base("float", Float, 4), base("double", Float, 8), base("quad", Float, 16),
		base("decimal", Decimal, 4), base("complex", Complex, 8), base("fixed", signedFixed, 2),
		named(dwarf.TagEnumerationType, "enum", of("i128")), dt.E(dwarf.TagPointerType).As("pointer"),
		named(dwarf.TagStructType, "wrapped", number(dwarf.AttrByteSize, 4)).With(named(dwarf.TagMember, "f", of("float"))),
	}
	wants := map[string]string{}
	for i, c := range []struct {
		typ   string
		value dt.Attr
		want  string
	}{
		{"i32", value(dt.FormData4, 0xffffffff), "-1"},
		{"i32", value(dt.FormData1, 200), "200"},
		{"wrapped", value(dt.FormUdata, 0x3fc00000), "{00 00 c0 3f}"},
		{"i32", block(0xfe, 0xff, 0xff, 0xff), "-2"},
		{"u32", value(dt.FormSdata, minusOne), "4294967295"},
		{"u128", value(dt.FormSdata, minusOne), "340282366920938463463374607431768211455"},
		{"enum", block(minusTwo...), "-2"},
		{"pointer", value(dt.FormUdata, 4096), "0x1000"},
		{"float", value(dt.FormUdata, 0x3fc00000), "1.5"},
		{"double", block(0, 0, 0, 0, 0, 0, 0xf8, 0x3f), "1.5"},
		{"half", value(dt.FormUdata, 0x3e00), "{00 3e}"},
		{"half", block(0, 0x3e), "{00 3e}"},
		{"quad", block(minusTwo...), "{fe" + strings.Repeat(" ff", 15) + "}"},
		{"decimal", value(dt.FormData4, 0x3200000f), "{0f 00 00 32}"},
		{"complex", block(0, 0, 0x80, 0x3f, 0, 0, 0, 0), "{00 00 80 3f 00 00 00 00}"},
		{"fixed", value(dt.FormSdata, minusOne), "{ff ff}"},
		{"pointer", dt.Str(dwarf.AttrConstValue, dt.FormString, "a\n"), `"a\n"`},
	} {
		name := fmt.Sprint(c.typ, " ", i)
		entries, wants[name] = append(entries, named(dwarf.TagVariable, name, of(c.typ), c.value)), c.want
	}
	s := build(t, in(langC), entries...)
	s.expect(wants, func(e program.Entry) string {
		v, _ := e.Value(dwarf.AttrConstValue)
		return s.Constant(e, &v, s.TypeOf(e)).Literal
	})
}

// In each language, every question about a type that contains itself ends, and says why.
func TestCycles(t *testing.T) {
	for _, language := range []uint64{langC, langFortran, langZig} {
		s := build(t, in(language),
			dt.E(dwarf.TagConstType, of("const")).As("const"), named(dwarf.TagVariable, "qualified", of("const")),
			dt.E(dwarf.TagArrayType, of("array")).As("array").With(dt.E(dwarf.TagSubrangeType, number(dwarf.AttrCount, 1))),
			named(dwarf.TagVariable, "nested", of("array")))
		for _, name := range []string{"qualified", "nested"} {
			e := s.entries[name]
			for question, ask := range map[string]func(){
				"size":        func() { s.Size(s.TypeOf(e)) },
				"alignment":   func() { s.Align(s.TypeOf(e)) },
				"dimensions":  func() { s.AllDimensions(s.TypeOf(e)) },
				"declaration": func() { s.Declare(e) },
			} {
				s.Reset()
				ask()
				if !errors.Is(s.Err(), work.ErrTooLarge) || !strings.Contains(s.Err().Error(), "refers to itself") {
					t.Errorf("language %#x: the %s of %s gives the error %v", language, question, name, s.Err())
				}
			}
		}
	}
}
