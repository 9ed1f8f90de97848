package naming

import (
	"bytes"
	"debug/dwarf"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// Separator lies between a scope and what it holds.
const Separator = "::"

// AnonymousNamespace stands for the name of a namespace that has none.
const AnonymousNamespace = "(anonymous namespace)"

var anonymousNamespace = []byte(AnonymousNamespace)

// maxScopes bounds the scopes around one entry. It ends a cycle of specifications in a damaged file.
const maxScopes = 8192

// An Arguments appends the template arguments of e, with their angle brackets. It is needed where the recorded
// name leaves them out, as under -gsimple-template-names. The caller supplies one from package types,
// which this package cannot import.
type Arguments func(m *work.Meter, b []byte, e program.Entry) ([]byte, error)

// A Scope is a namespace, module, class, enum or function around an entry, such as geo in geo::Circle.
type Scope struct {
	Entry    program.Entry
	Name     []byte // as OwnName gives it; empty for a type without a name
	Optional bool   // a query may leave it out: an inline namespace, a scope without a name, or a plain enum
	Hidden   bool   // the qualified name leaves it out: a plain enum, or a function around a variable
}

// Shown reports whether the scope is part of the qualified name.
func (s Scope) Shown() bool { return !s.Hidden && len(s.Name) > 0 }

// OwnName returns the entry's own name, without scopes. It looks through origins, and is nil if there is no name.
// A namespace without a name gives AnonymousNamespace.
func OwnName(e program.Entry) ([]byte, error) {
	name, err := e.Name()
	if name == nil && err == nil && e.Tag() == dwarf.TagNamespace {
		return anonymousNamespace, nil
	}
	return withoutSimplifiedArguments(name), err
}

// simplifiedPrefix starts a name from -gsimple-template-names=mangled: "_STN|name|<arguments>".
const simplifiedPrefix = "_STN|"

func withoutSimplifiedArguments(name []byte) []byte {
	rest, ok := bytes.CutPrefix(name, []byte(simplifiedPrefix))
	if !ok {
		return name
	}
	own, _, _ := bytes.Cut(rest, []byte("|"))
	return own
}

// Qualified returns the entry's name after the names of the namespaces and types that declare it, or "" if
// the entry has no name. A function's name is put before its local types, but not before its variables. If
// arguments is nil, no template arguments are added to the names that the file has.
func Qualified(m *work.Meter, e program.Entry, arguments Arguments) (string, error) {
	var buffer [128]byte
	name, err := AppendQualified(m, buffer[:0], e, arguments)
	return string(name), err
}

// AppendQualified appends what Qualified returns. With an error it appends nothing.
func AppendQualified(m *work.Meter, b []byte, e program.Entry, arguments Arguments) ([]byte, error) {
	own, err := OwnName(e)
	if len(own) == 0 || err != nil {
		return b, err
	}
	var buffer [8]Scope
	scopes := append(buffer[:0], Scope{Entry: e, Name: own})
	code := language.Of(e.Unit)
	separator, hasScopes := ScopeSeparator(code), code.HasScopes() // finding a parent costs a scan of the unit
	switch {
	case code == language.Zig: // Zig puts a type that nothing declares, such as ?u32, in an arbitrary module
		hasScopes = !IsType(e.Tag()) || e.Has(dwarf.AttrDeclLine)
	case code == language.D && string(own) == dMain:
		scopes[0].Name = []byte("main")
	case code == language.D && e.Tag() == dwarf.TagVariable && !holdsItsScopes(string(own), code):
		// gdc puts a static member in the module, so only its linkage name has the struct.
		linkage, err := e.LinkageName()
		plain, cost := demangleWithCost(string(linkage), LLVM)
		if err = work.WorstError(err, m.Spend(int64(cost), "demangled names")); err != nil {
			return b, err
		}
		if strings.HasSuffix(plain, "."+string(own)) {
			return append(b, plain...), nil
		}
	}
	if hasScopes {
		if scopes, err = AppendScopes(m, scopes, e); err != nil {
			return b, err
		}
	}
	if err := m.Spend(int64(len(own)), "names"); err != nil {
		return b, err
	}
	name := b
	for i, s := range slices.Backward(scopes) {
		if !s.Shown() {
			continue
		}
		if name, err = s.Append(m, name, arguments); err != nil {
			return b, err
		}
		if i > 0 {
			name = append(name, separator...)
		}
	}
	return name, nil
}

// Append appends the scope's name. If the recorded name lacks its template arguments, arguments adds them.
func (s Scope) Append(m *work.Meter, b []byte, arguments Arguments) ([]byte, error) {
	b = append(b, s.Name...)
	if arguments == nil || !mayBeTemplate(s.Entry.Tag()) || hasArguments(s.Name) {
		return b, nil
	}
	if code := language.Of(s.Entry.Unit); !code.HasScopes() || HasPaths(code) || code == language.Rust {
		return b, nil // rustc gives a method the template parameters of its type, and a variant those of its enum
	}
	holder, err := templateHolder(s.Entry)
	if err != nil {
		return b, err
	}
	return arguments(m, b, holder)
}

func mayBeTemplate(tag dwarf.Tag) bool {
	return IsRecord(tag) || IsFunction(tag) || tag == dwarf.TagVariable || tag == dwarf.TagTemplateAlias
}

// hasArguments reports whether a recorded name ends in template arguments. "operator->" does not.
func hasArguments(name []byte) bool {
	return bytes.HasSuffix(name, []byte(">")) && len(stemOf(name)) < len(name)
}

// templateHolder returns the entry whose children are the template parameters of e.
func templateHolder(e program.Entry) (program.Entry, error) {
	if e.Has(dwarf.AttrSignature) {
		return e.PastStub()
	}
	return e.OriginWith(dwarf.AttrName)
}

// AppendScopes appends the scopes in which e was first declared, innermost first. It fails if the entries are
// damaged or form a cycle.
func AppendScopes(m *work.Meter, scopes []Scope, e program.Entry) ([]Scope, error) {
	at, inType, local := e, IsType(e.Tag()), false
	isZig := e.Has(attrZigParent) // the names that Zig prints start with the file, not with its module
	code := language.Of(e.Unit)
	for range maxScopes {
		var err error
		if HasPaths(code) {
			if name, err := OwnName(at); err != nil || holdsItsScopes(string(name), code) {
				return scopes, err
			}
		}
		if at, err = declaringParent(at); !at.Valid() {
			return scopes, err
		}
		s := Scope{Entry: at}
		switch tag := at.Tag(); {
		case tag == dwarf.TagModule && isZig:
			s.Optional, s.Hidden = true, true
		case tag == dwarf.TagNamespace, tag == dwarf.TagModule:
			s.Optional = at.Flag(dwarf.AttrExportSymbols)
		case tag == dwarf.TagEnumerationType:
			s.Optional = !at.Flag(dwarf.AttrEnumClass)
			s.Hidden = s.Optional && code != language.D
		case IsRecord(tag):
			inType = true
		case IsFunction(tag):
			local = local || !inType
		default:
			s.Entry = program.Entry{}
		}
		if s.Name, err = OwnName(s.Entry); err != nil {
			return nil, err
		}
		if err := m.Spend(work.EntryCost+int64(len(s.Name)), "names and their scopes"); err != nil {
			return nil, err
		}
		if s.Entry.Valid() {
			s.Optional = s.Optional || len(s.Name) == 0 || string(s.Name) == AnonymousNamespace
			s.Hidden = s.Hidden || local
			scopes = append(scopes, s)
		}
	}
	return nil, e.Unit.Section.TooLargef(e.Offset, "the entry's scopes form a cycle, or lie too deep")
}

// attrZigParent refers to the scope of a declaration. Zig's own backend writes it, because that backend makes
// every declaration a direct child of its module.
const attrZigParent dwarf.Attr = 0x2ccd

// declaringParent returns the parent of the entry that first declared e.
func declaringParent(e program.Entry) (program.Entry, error) {
	declaration, err := e.Original()
	if err != nil {
		return program.Entry{}, err
	}
	if declaration.Has(attrZigParent) && language.Of(declaration.Unit) == language.Zig {
		return declaration.Ref(attrZigParent)
	}
	return declaration.Parent()
}

// IsRecord reports whether tag is that of a struct, class, union or interface.
func IsRecord(tag dwarf.Tag) bool {
	return tag == dwarf.TagStructType || tag == dwarf.TagClassType || tag == dwarf.TagUnionType ||
		tag == dwarf.TagInterfaceType
}

// IsType reports whether tag is that of a type that has a name of its own, unlike a pointer or an array.
func IsType(tag dwarf.Tag) bool {
	return IsRecord(tag) || tag == dwarf.TagEnumerationType || tag == dwarf.TagTypedef ||
		tag == dwarf.TagTemplateAlias || tag == dwarf.TagBaseType
}

// IsFunction reports whether a tag is that of a function or an inlined call.
func IsFunction(tag dwarf.Tag) bool {
	return tag == dwarf.TagSubprogram || tag == dwarf.TagInlinedSubroutine
}

// IsBlock reports whether a tag is that of a block of a function.
func IsBlock(tag dwarf.Tag) bool {
	return tag == dwarf.TagLexDwarfBlock || tag == dwarf.TagTryDwarfBlock || tag == dwarf.TagCatchDwarfBlock
}
