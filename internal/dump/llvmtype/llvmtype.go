// Package llvmtype spells a type exactly as llvm-dwarfdump 19 does, mistakes included, so that the two
// text dumps compare equal. For example, "int *restrict" is spelled "restrict ". Package types has the
// right spelling, which every other output uses.
//
// A stub is an entry that only holds the DW_AT_signature of a type in a type unit.
package llvmtype

import (
	"bytes"
	"debug/dwarf"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/decode/constnames"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// New returns a function that appends the spelling of the type t to b. t may be a stub. The function
// reads entries through r. After an error it appends nothing, and r.Err has the error. The function is not
// safe for concurrent use.
func New(r *types.Reader) func(b []byte, t program.Entry) []byte {
	s := style{types.NewPrinter(r)}
	s.Style = s
	return func(b []byte, t program.Entry) []byte { return s.Append(b, s.pastStub(t, nil)) }
}

// style is the types.Style that has llvm-dwarfdump's habits.
type style struct{ *types.Printer }

// pastStub returns the type that e stands for if e is a stub, and otherwise e. A named stub in a .dwp file
// is kept: llvm-dwarfdump follows no signature there, and so prints the scopes of the stub. The parameter
// err is the error of reading e, which is passed on to the Reader.
func (s style) pastStub(e program.Entry, err error) program.Entry {
	if e.Has(dwarf.AttrSignature) && !(e.Has(dwarf.AttrName) && e.Unit.Sections.IsPackage()) {
		e, err = e.PastStub()
	}
	return s.Check(e, err)
}

func (s style) Target(e program.Entry, attr dwarf.Attr) program.Entry { return s.pastStub(e.Ref(attr)) }

// Shape treats restrict and _Atomic as base types, so the types that they qualify are not printed.
func (s style) Shape(t program.Entry) dwarf.Tag {
	if t.Tag() == dwarf.TagRestrictType || t.Tag() == dwarf.TagAtomicType {
		return dwarf.TagBaseType
	}
	return t.Tag()
}

// Name writes the name of t. Only a struct, class, union, enum or namespace is qualified with its scopes;
// a typedef is not.
func (s style) Name(t program.Entry) {
	switch t.Tag() {
	case dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType, dwarf.TagEnumerationType, dwarf.TagNamespace:
		s.writeScopes(t)
	}
	s.writeOwnName(t)
}

// writeScopes writes the namespaces and types that hold e, each followed by "::".
func (s style) writeScopes(e program.Entry) {
	defer s.Ascend()
	if !s.Enter(e) {
		return
	}
	scope := s.Check(e.Parent())
	switch scope.Tag() {
	case 0, dwarf.TagCompileUnit, dwarf.TagTypeUnit, dwarf.TagSkeletonUnit, dwarf.TagSubprogram, dwarf.TagLexDwarfBlock:
		return
	case dwarf.TagPartialUnit, dwarf.TagInlinedSubroutine:
		// llvm-dwarfdump prints these as scopes with an empty name, which gives a leading "::".
		// But it never opens a supplementary file, so a type in such a file need not have the mistake.
		if set := scope.Unit.Sections; set == set.Module.Sup {
			return
		}
	}
	key, start := types.MemoKey{Key: scope.Key(), AsScope: true}, len(s.Out)
	if s.Recall(key) {
		return
	}
	scope = s.pastStub(scope, nil)
	s.writeScopes(scope)
	s.writeOwnName(scope)
	s.Write("::")
	s.Remember(key, start)
}

func (s style) writeOwnName(e program.Entry) {
	s.AfterWord = true
	if !e.Has(dwarf.AttrName) {
		s.writeAnonymous(e)
		return
	}
	name, err := naming.OwnName(e)
	s.Fail(err)
	if e.Tag() == dwarf.TagUnspecifiedType && string(name) == "decltype(nullptr)" {
		name = []byte("std::nullptr_t")
	}
	s.Out = append(s.Out, name...)
	s.AfterTemplate = bytes.HasSuffix(name, []byte(">"))
	if !s.AfterTemplate && e.Tag() != dwarf.TagNamespace {
		s.TemplateArguments(e)
	}
}

// writeAnonymous writes what stands for an entry without a name. For a type it writes the middle of the
// tag: "structure " for DW_TAG_structure_type.
func (s style) writeAnonymous(e program.Entry) {
	kind, isType := strings.CutSuffix(strings.TrimPrefix(constnames.Tag(e.Tag()), "DW_TAG_"), "_type")
	switch {
	case e.Tag() == dwarf.TagNamespace:
		s.Write(naming.AnonymousNamespace)
	case isType && e.Tag() != dwarf.TagUnspecifiedType:
		s.Write(kind)
		s.Write(" ")
	}
}

// Parameters returns the parameters of the function type f. At a child of f that is no parameter, as when GCC
// puts a type among them, it stops and reports false, which ends the spelling there.
func (s style) Parameters(f program.Entry) (list []program.Entry, none string, more bool) {
	for child := range s.Children(f) {
		if child.Tag() != dwarf.TagFormalParameter && child.Tag() != dwarf.TagUnspecifiedParameters {
			return list, "", false
		}
		list = append(list, s.Check(child, nil))
	}
	return list, "", true
}

// A bound is a constant attribute of a subrange, if it is known.
type bound struct {
	value uint64
	known bool
}

func boundOf(subrange program.Entry, attr dwarf.Attr) bound {
	v, ok := subrange.Value(attr)
	return bound{v.Uint, ok && v.IsConstant() && v.Form != die.FormSdata}
}

func (s style) writeNumber(v uint64) { s.Out = text.AppendUint(s.Out, v) }

// Bounds writes "[4]" for a dimension that starts at its language's default index, and otherwise a
// half-open interval such as "[[2, 6)]". It reports false, so the rest of the element type is left out,
// such as the parameters in an array of function pointers.
func (s style) Bounds(array program.Entry) bool {
	first, known := language.Of(array.Unit).LowerBound()
	defaultLower := bound{uint64(first), known}
	for child := range s.Children(array) {
		if child.Tag() != dwarf.TagSubrangeType {
			continue
		}
		lower, upper := boundOf(child, dwarf.AttrLowerBound), boundOf(child, dwarf.AttrUpperBound)
		count := boundOf(child, dwarf.AttrCount)
		if lower == defaultLower {
			lower.known = false
		}
		s.Write("[")
		switch {
		case lower.known || !defaultLower.known && (count.known || upper.known):
			s.writeInterval(lower, upper, count)
		case count.known:
			s.writeNumber(count.value)
		case upper.known:
			s.writeNumber(upper.value - defaultLower.value + 1)
		}
		s.Write("]")
	}
	return false
}

func (s style) writeInterval(lower, upper, count bound) {
	s.Write("[")
	if lower.known {
		s.writeNumber(lower.value)
	} else {
		s.Write("?")
	}
	s.Write(", ")
	switch {
	case count.known && lower.known:
		s.writeNumber(lower.value + count.value)
	case count.known:
		s.Write("? + ")
		s.writeNumber(count.value)
	case upper.known:
		s.writeNumber(upper.value + 1)
	default:
		s.Write("?")
	}
	s.Write(")")
}
