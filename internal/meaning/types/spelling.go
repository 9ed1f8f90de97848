package types

import (
	"bytes"
	"debug/dwarf"
	"slices"
	"strconv"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/constnames"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// printer returns the Printer with which r spells types as a programmer would.
func (r *Reader) printer() *Printer {
	if r.source == nil {
		r.source = NewPrinter(r)
		r.source.Style, r.source.tidy = source{r.source}, true
	}
	return r.source
}

// beginSpelling returns r's Printer, with its buffer emptied for a new spelling.
func (r *Reader) beginSpelling() *Printer {
	p := r.printer()
	p.begin(p.Out[:0])
	return p
}

// Spell returns a type as its language writes it, such as "const char *[4]" or "[]main.T". The names come
// from the input, so the result may hold any bytes.
func (r *Reader) Spell(t program.Entry) string { return r.SpellMember(t, nil, 0) }

// AppendSpelling appends what Spell returns. After an error it appends nothing.
func (r *Reader) AppendSpelling(b []byte, t program.Entry) []byte {
	p := r.printer()
	own := p.Out
	p.begin(b)
	p.declare(t, nil, 0)
	b, p.Out = p.end(), own
	return b
}

// SpellMember returns the declaration of a member whose type is t, such as "char tag[4]". Without a name it
// returns the spelling of t. If t is an array, the argument indexed says how many of its outermost
// dimensions to leave out: 1 gives a row of a matrix.
func (r *Reader) SpellMember(t program.Entry, name []byte, indexed int) string {
	p := r.beginSpelling()
	p.declare(t, name, indexed)
	return string(p.end())
}

// declare writes what SpellMember returns, in the syntax of t's language.
func (p *Printer) declare(t program.Entry, name []byte, indexed int) {
	if t.Has(dwarf.AttrSignature) {
		t = p.Follow(t, dwarf.AttrSignature)
	}
	switch code := p.Language(t); {
	case code == language.Fortran:
		p.fortranEntity(t, name, indexed)
	case syntaxOf(code) != nil:
		leftToRight{p, syntaxOf(code)}.entity(t, name, indexed)
	case indexed > 0:
		p.beforeInner(t)
		if len(name) > 0 {
			p.space()
			p.writeBytes(name)
		}
		source{p}.dimensions(t, indexed)
		p.after(p.inner(t), false)
	case naming.IsFunction(t.Tag()):
		p.function(t, name)
	default:
		p.around(t, name)
	}
}

// Name returns the qualified name of any entry, or "" if it has none.
func (r *Reader) Name(e program.Entry) string { return string(r.borrowName(e)) }

// borrowName is Name without the copy. The result is valid until r spells anything else.
func (r *Reader) borrowName(e program.Entry) []byte {
	p := r.beginSpelling()
	p.qualified(e)
	return p.end()
}

// ownName returns the name of e without its scopes.
func (r *Reader) ownName(e program.Entry) []byte {
	name, err := naming.OwnName(e)
	r.Fail(err)
	r.Spend(int64(len(name)))
	return name
}

// qualified writes the qualified name of e. If e is a type and p has a memo, the text of the scopes may
// come from there.
func (p *Printer) qualified(e program.Entry) {
	if p.err != nil || !e.Valid() {
		return
	}
	code := p.Language(e)
	if !code.HasScopes() || e.Tag() == dwarf.TagBaseType { // finding a parent costs a scan
		p.writeBytes(p.ownName(e))
		return
	}
	// Only types are remembered, and only in the languages that join scopes with "::".
	if p.memo == nil || !naming.IsType(e.Tag()) || naming.ScopeSeparator(code) != naming.Separator {
		p.take(naming.AppendQualified(p.meter, p.Out, e, p.appendArguments))
		return
	}
	own := naming.Scope{Entry: e, Name: p.ownName(e)}
	if len(own.Name) > 0 {
		p.writeScopes(e)
		p.take(own.Append(p.meter, p.Out, p.appendArguments))
	}
}

// writeScopes writes the scopes that come before the name of t, such as "std::". The types in one scope share
// that text, so it is remembered under t's parent.
func (p *Printer) writeScopes(t program.Entry) {
	declared := t
	if t.Has(dwarf.AttrSpecification) || t.Has(dwarf.AttrSignature) || t.Has(dwarf.AttrAbstractOrigin) {
		declared = p.Check(t.Original())
	}
	if !declared.Valid() {
		return
	}
	key, start := MemoKey{p.Check(declared.Parent()).Key(), true}, len(p.Out)
	if key.Unit == nil || p.Recall(key) {
		return
	}
	for _, scope := range slices.Backward(p.scopesOf(t)) {
		if scope.Shown() && p.err == nil {
			p.take(scope.Append(p.meter, p.Out, p.appendArguments))
			p.Write(naming.Separator)
		}
	}
	p.Remember(key, start)
}

// take accepts the results of a function that appended to p.Out.
func (p *Printer) take(out []byte, err error) {
	p.Out = out
	p.Fail(err)
}

func (p *Printer) appendArguments(_ *work.Meter, b []byte, e program.Entry) ([]byte, error) {
	p.Out = b
	p.TemplateArguments(e)
	return p.Out, p.err
}

// source is the Style in which a programmer writes C or C++. Style describes its methods.
type source struct{ *Printer }

func (s source) Target(e program.Entry, attr dwarf.Attr) program.Entry { return s.Follow(e, attr) }

// Shape treats a pointer, array or function type that has a name as a base type, so that it is spelled by
// that name. GCC's __vtbl_ptr_type is an example.
func (s source) Shape(t program.Entry) dwarf.Tag {
	switch tag := t.Tag(); tag {
	case dwarf.TagPointerType, dwarf.TagArrayType, dwarf.TagSubroutineType:
		if t.Has(dwarf.AttrName) {
			return dwarf.TagBaseType
		}
	}
	return t.Tag()
}

func (s source) Name(t program.Entry) {
	named := t.Has(dwarf.AttrName) || t.Has(dwarf.AttrSpecification) && s.hasName(t)
	if HasLayout(t) && (!named || s.is(t, language.C)) {
		s.Write(string(KindOf(t.Tag())))
		s.Write(" ")
	}
	switch {
	case !named:
		s.Write(unnamed(t))
	case s.isNullPointer(t):
		s.Write("std::nullptr_t")
	case naming.IsType(t.Tag()):
		s.qualified(t)
	default:
		s.writeBytes(s.ownName(t))
	}
	s.AfterWord, s.AfterTemplate = true, bytes.HasSuffix(s.Out, []byte(">"))
}

// unnamed returns what stands for the name of a type that has none.
func unnamed(t program.Entry) string {
	if HasLayout(t) {
		return "{...}"
	}
	return strings.TrimSuffix(strings.TrimPrefix(constnames.Tag(t.Tag()), "DW_TAG_"), "_type")
}

func (s source) Bounds(array program.Entry) bool {
	s.dimensions(array, 0)
	return true
}

// dimensions writes an array's dimensions, but skips the given number of outermost ones. One that does not
// start at its language's usual index gets both bounds, as in "[2..5]".
func (s source) dimensions(array program.Entry, skip int) {
	usual, _ := s.Language(array).LowerBound()
	list := s.Dimensions(array)
	for _, d := range list[min(skip, len(list)):] {
		s.Write("[")
		switch {
		case d.Count == Unknown:
		case d.Lower == usual:
			s.number(d.Count)
		default:
			s.number(d.Lower)
			s.Write("..")
			s.number(d.Lower + d.Count - 1)
		}
		s.Write("]")
	}
}

func (p *Printer) number(n int64) { p.Out = strconv.AppendInt(p.Out, n, 10) }

func (s source) Parameters(f program.Entry) (list []program.Entry, none string, more bool) {
	if s.is(f, language.C) && s.flag(f, dwarf.AttrPrototyped) {
		none = "void"
	}
	return s.Reader.Parameters(f), none, true
}
