// Package typename spells a type as C and C++ do. A declarator wraps around its name, so each
// type has a part before the name and a part after it.
//
// It imports program, the decoders, spell and text.
package typename

import (
	"bytes"
	"debug/dwarf"
	"iter"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/language"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/spell"
)

// Types may be cyclic, and a few dozen can spell a name of any length. No compiler comes near these bounds.
const (
	maxDepth  = 500
	maxVisits = 20_000
	maxLength = 1 << 20
	maxWalked = 256 << 20
)

// A Printer spells types. The zero Printer does so as llvm-dwarfdump does. It is not safe for concurrent use.
type Printer struct {
	// Source asks for what a programmer would write: "struct point" in C, restrict and _Atomic
	// around their types, and complete declarators, all of which llvm-dwarfdump leaves out.
	Source bool

	// Memo, if set, keeps the parts of names for the next ones. It is for one value of Source.
	Memo *Memo

	spelling
}

// A spelling is the state of one name.
type spelling struct {
	buf           []byte
	start         int
	top           program.Entry
	depth, visits int
	walked        int64
	suffixes      int  // how many arrays and functions there were: only they have a part after the name
	afterWord     bool // a name or keyword came last, so the next needs a space
	afterTemplate bool // a '>' came last, so another needs a space
	err           error
}

// Append appends the name of t to b. The zero Entry is void. The result may hold any bytes.
func (p *Printer) Append(b []byte, t program.Entry) ([]byte, error) {
	return p.AppendDeclaration(b, t, nil)
}

// AppendDeclaration appends a declaration of name with the type t. With an error it appends nothing.
func (p *Printer) AppendDeclaration(b []byte, t program.Entry, name []byte) ([]byte, error) {
	p.spelling = spelling{buf: b, start: len(b), top: t}
	t = p.check(p.pastStub(t))
	p.before(t)
	if len(name) > 0 {
		p.space()
		p.buf = append(p.buf, name...)
	}
	if p.suffixes > 0 {
		p.after(t, false)
	}
	if p.err != nil {
		return b, p.err
	}
	return p.buf, nil
}

// Visits returns how many entries the last name took, for a caller that bounds the cost of many.
func (p *Printer) Visits() int { return p.visits }

// Work returns what the last name cost, in bytes of entries passed over or their like.
func (p *Printer) Work() int64 { return p.walked + 64*int64(p.visits) }

// children visits the children of e, and counts the bytes that this passes over.
func (p *Printer) children(e program.Entry) iter.Seq[program.Entry] {
	return func(yield func(program.Entry) bool) {
		if !e.Valid() || !e.Abbrev.Children {
			return
		}
		w, err := e.Unit.WalkFrom(e.End)
		for p.fail(err); p.err == nil && w.Next() && w.Abbrev != nil && yield(program.Entry{Entry: w.Entry, Unit: e.Unit}); {
			w.SkipChildren()
		}
		if err == nil {
			p.fail(w.Err())
			p.walked += int64(w.Pos() - e.End)
		}
	}
}

func (p *Printer) write(s string) { p.buf = append(p.buf, s...) }

func (p *Printer) space() {
	if p.afterWord {
		p.write(" ")
	}
}

func (p *Printer) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

// check passes e on. After an error it gives the zero Entry, which ends every recursion.
func (p *Printer) check(e program.Entry, err error) program.Entry {
	p.fail(err)
	if p.visits++; p.err == nil && (p.depth > maxDepth || p.visits > maxVisits || p.walked > maxWalked || len(p.buf)-p.start > maxLength) {
		p.err = p.top.Errorf("the type refers to itself, or its name is too long to spell")
	}
	if p.err != nil {
		return program.Entry{}
	}
	return e
}

// pastStub keeps a named stub in a package, where llvm-dwarfdump follows no signature and so
// takes the scope from the stub.
func (p *Printer) pastStub(e program.Entry) (program.Entry, error) {
	if !p.Source && e.Has(dwarf.AttrSignature) && e.Has(dwarf.AttrName) && e.Unit.Image.IsPackage() {
		return e, nil
	}
	return e.PastStub()
}

func (p *Printer) follow(e program.Entry, attr dwarf.Attr) program.Entry {
	to, err := e.Ref(attr)
	if err == nil {
		to, err = p.pastStub(to)
	}
	return p.check(to, err)
}

func (p *Printer) inner(e program.Entry) program.Entry { return p.follow(e, dwarf.AttrType) }

func (p *Printer) text(e program.Entry, attr dwarf.Attr) []byte {
	s, err := e.String(attr)
	p.fail(err)
	return s
}

// shape returns the tag by which t is spelled. Go and Rust name their pointers, arrays and
// functions in their own syntax, which the Source style keeps.
func (p *Printer) shape(t program.Entry) dwarf.Tag {
	switch t.Tag() {
	case dwarf.TagPointerType, dwarf.TagArrayType, dwarf.TagSubroutineType:
		if p.Source && t.Has(dwarf.AttrName) {
			return dwarf.TagBaseType
		}
	}
	return t.Tag()
}

func (p *Printer) whole(t program.Entry) {
	suffixes := p.suffixes
	if p.before(t); p.suffixes > suffixes {
		p.after(t, false)
	}
}

func (p *Printer) before(t program.Entry) {
	p.depth++
	p.afterWord = true
	switch p.shape(t) {
	case 0:
		p.write("void")
	case dwarf.TagPointerType:
		p.pointerBefore(t, "*")
	case dwarf.TagReferenceType:
		p.pointerBefore(t, "&")
	case dwarf.TagRvalueReferenceType:
		p.pointerBefore(t, "&&")
	case dwarf.TagPtrToMemberType:
		p.memberPointerBefore(t)
	case dwarf.TagSubroutineType:
		p.suffixes++
		p.beforeInner(t)
		p.space()
		p.afterWord = false
	case dwarf.TagArrayType:
		p.suffixes++
		p.beforeInner(t)
	case dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType, dwarf.TagEnumerationType, dwarf.TagNamespace:
		if p.keyword(t); !p.Source || t.Has(dwarf.AttrName) {
			p.scopesOf(t)
		}
		p.name(t)
	case dwarf.TagTypedef:
		if p.Source {
			p.scopesOf(t)
		}
		p.name(t)
	default:
		if p.isQualifier(t) {
			p.qualifiedBefore(t)
		} else {
			p.name(t)
		}
	}
	p.depth--
}

// after writes what follows the name. member says that t is what a pointer to member points at.
func (p *Printer) after(t program.Entry, member bool) {
	p.depth++
	switch p.shape(t) {
	case dwarf.TagSubroutineType:
		p.signature(t, member, 0)
	case dwarf.TagArrayType:
		p.bounds(t)
		if p.Source {
			p.after(p.inner(t), false)
		}
	case dwarf.TagPointerType, dwarf.TagReferenceType, dwarf.TagRvalueReferenceType, dwarf.TagPtrToMemberType:
		to := p.inner(t)
		if p.bindsTighter(to) {
			p.write(")")
		}
		p.after(to, t.Tag() == dwarf.TagPtrToMemberType)
	default:
		if p.isQualifier(t) {
			if bare, q := p.unqualify(t); bare.Tag() == dwarf.TagSubroutineType {
				p.signature(bare, false, q)
			} else {
				p.after(bare, false)
			}
		}
	}
	p.depth--
}

// bindsTighter reports whether a pointer to t needs parentheses.
func (p *Printer) bindsTighter(t program.Entry) bool {
	for p.isQualifier(t) {
		t = p.inner(t)
	}
	return p.shape(t) == dwarf.TagSubroutineType || p.shape(t) == dwarf.TagArrayType
}

func (p *Printer) pointerBefore(t program.Entry, symbol string) {
	to := p.beforeInner(t)
	p.space()
	if to.Valid() && p.bindsTighter(to) {
		p.write("(")
	}
	p.write(symbol)
	p.afterWord, p.afterTemplate = false, false
}

func (p *Printer) memberPointerBefore(t program.Entry) {
	to := p.inner(t)
	p.before(to)
	wrapped := p.bindsTighter(to)
	if !wrapped || p.Source {
		p.space()
	}
	if wrapped {
		p.write("(")
	}
	if class := p.follow(t, dwarf.AttrContainingType); class.Valid() {
		p.whole(class)
		p.write("::")
	}
	p.write("*")
	p.afterWord, p.afterTemplate = false, false
}

// scopesOf writes the namespaces and types that hold e, each followed by "::".
func (p *Printer) scopesOf(e program.Entry) {
	if p.Source && e.Has(dwarf.AttrSpecification) { // a type unit defines its type outside its scope
		e = p.follow(e, dwarf.AttrSpecification)
	}
	if !e.Valid() || p.Source && language.Of(e.Unit).IsC() { // C has no scopes, and finding a parent costs a scan
		return
	}
	scope := p.check(e.Parent())
	switch scope.Tag() {
	case 0, dwarf.TagCompileUnit, dwarf.TagTypeUnit, dwarf.TagSkeletonUnit, dwarf.TagSubprogram, dwarf.TagLexDwarfBlock:
		return
	case dwarf.TagPartialUnit, dwarf.TagInlinedSubroutine:
		// llvm-dwarfdump takes these for scopes without a name, where it can see them.
		if img := scope.Unit.Image; p.Source || img == img.Module.Sup {
			return
		}
	}
	key, start := memoKey{scope.Key(), true}, len(p.buf)
	if p.recall(key) {
		return
	}
	scope = p.check(p.pastStub(scope))
	p.depth++
	p.scopesOf(scope)
	p.depth--
	p.name(scope)
	p.write("::")
	p.remember(key, start)
}

var keywords = map[dwarf.Tag]string{
	dwarf.TagStructType: "struct ", dwarf.TagClassType: "class ", dwarf.TagUnionType: "union ", dwarf.TagEnumerationType: "enum ",
}

// keyword writes the word that C needs before the tag of a type, and every language before an anonymous one.
func (p *Printer) keyword(t program.Entry) {
	if p.Source && (!t.Has(dwarf.AttrName) || language.Of(t.Unit).IsC()) {
		p.write(keywords[t.Tag()])
	}
}

// simplified starts a name from clang's -gsimple-template-names=mangled: "_STN|name|<arguments>".
const simplified = "_STN|"

func (p *Printer) name(e program.Entry) {
	p.afterWord = true
	name := p.text(e, dwarf.AttrName)
	switch {
	case name == nil:
		p.anonymous(e)
		return
	case e.Tag() == dwarf.TagUnspecifiedType && string(name) == "decltype(nullptr)":
		name = []byte("std::nullptr_t")
	case bytes.HasPrefix(name, []byte(simplified)):
		name, _, _ = bytes.Cut(name[len(simplified):], []byte("|"))
	}
	p.buf = append(p.buf, name...)
	p.afterTemplate = bytes.HasSuffix(name, []byte(">"))
	if !p.afterTemplate && e.Tag() != dwarf.TagNamespace {
		p.templateArguments(e)
	}
}

func (p *Printer) anonymous(e program.Entry) {
	kind, isType := strings.CutSuffix(strings.TrimPrefix(spell.Tag(e.Tag()), "DW_TAG_"), "_type")
	switch {
	case e.Tag() == dwarf.TagNamespace:
		p.write("(anonymous namespace)")
	case p.Source && keywords[e.Tag()] != "":
		p.write("{...}")
	case p.Source:
		p.write(kind)
	case isType:
		p.write(kind)
		p.write(" ")
	}
}
