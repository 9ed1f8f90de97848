// Package origin decides whether two entries describe the same function of the source.
//
// Following DW_AT_abstract_origin and DW_AT_specification settles that only within a unit: each unit
// that uses a function from a header describes the function anew. Names do not settle it either.
// Static functions share names, and GCC records a linkage name for some copies of a lambda and none
// for others. So a function gets a Key that is made of what the source says about it: its name,
// position, parameters and scopes.
//
// Where the entries leave a doubt, two keys for one function are preferred to one key for two.
package origin

import (
	"debug/dwarf"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A Key is equal for the entries of one function of the source, and differs for those of any other,
// within the limits that docs/names.md lists.
// It holds only text, and no offset or pointer, so it depends on no order of units or of questions.
type Key struct {
	name   string // what the function's definition shares with every declaration of it
	detail string // what tells it from other functions of that name, such as its position
}

// Declared returns the part of k that a function's definition shares with its declarations, which
// lie at other positions. Static functions of one name share it too.
func (k Key) Declared() Key { return Key{name: k.name} }

// GoKey returns the key of a Go function. isWrapper says that the compiler made the function up.
//
// A Go name has its package's whole path, so only a wrapper between calling conventions shares it. Methods, closures and
// generic functions have no such wrapper, so for them isWrapper does not count: their inlined calls do not record it.
func GoKey(name string, isWrapper bool) Key {
	if isWrapper && naming.IsPlainGoFunction(name) {
		return Key{name, "wrapper"}
	}
	return Key{name: name}
}

// InGoTable returns the key of a function that only Go's own table describes, and that is declared in that file.
func InGoTable(name, file string) Key {
	if path.Ext(file) == ".s" { // functions that are local to a file of assembly can share a name
		return Key{name, file}
	}
	return GoKey(name, file == types.GoGenerated)
}

// A Table remembers the keys of one program. The zero value is ready, and safe for concurrent use.
type Table struct {
	keys     work.Cache[program.Key, Key]
	ordinals work.Cache[program.Key, map[uint64]int] // by parent, then by a child's offset: see builder.ordinal
}

// Of returns the key of a subprogram or an inlined subroutine. It fails if the entries cannot be read
// or are damaged, and the key then means nothing.
func (t *Table) Of(m *work.Meter, model *types.Model, e program.Entry) (Key, error) {
	if e.Has(dwarf.AttrAbstractOrigin) { // all the calls of a function in one unit then share a result
		var err error
		if e, err = e.Ref(dwarf.AttrAbstractOrigin); err != nil {
			return Key{}, err
		}
	}
	return t.keys.Get(e.Key(), func() (Key, int, error) {
		b := builder{Reader: model.Reader(m), meter: m, table: t, seen: map[program.Key]bool{}}
		key, isGo := b.goFunction(e)
		if !isGo {
			key = Key{b.function(e), string(b.detail)}
		}
		return key, len(key.name) + len(key.detail), b.Err()
	})
}

// A builder works out one Key. The Reader keeps the first error, so no method returns one.
type builder struct {
	*types.Reader
	meter  *work.Meter
	table  *Table
	detail []byte
	seen   map[program.Key]bool // the types that localArguments has looked at
}

func (b *builder) add(text string) {
	b.Spend(int64(len(text)))
	b.detail = append(append(b.detail, text...), 0)
}

// goFunction returns the key of f, and false if f is no Go function or is local to a file of assembly.
func (b *builder) goFunction(f program.Entry) (Key, bool) {
	if b.Language(f) != language.Go || !f.Flag(dwarf.AttrExternal) && !f.Flag(dwarf.AttrTrampoline) {
		return Key{}, false
	}
	return GoKey(b.Name(f), b.IsGoWrapper(f)), true
}

// function returns the name for the key of f, and adds to the detail.
func (b *builder) function(f program.Entry) string {
	for origin, err := range f.AbstractOrigins() {
		f = b.Check(origin, err)
	}
	declaration := b.Check(f.Original())
	code, external := b.Language(declaration), declaration.Flag(dwarf.AttrExternal)
	linkage := b.linkageName(declaration)
	switch mangled := naming.IsMangled(linkage); {
	case mangled && code == language.Rust:
		return b.rustFunction(f, declaration, linkage)
	case mangled && (code != language.CPlusPlus || external):
		// The linkage name of the first declaration is the same in each unit, and for all the variants of
		// a constructor. That of a static C++ function is not used, since only Clang records it.
		b.position(f, external)
		return string(linkage)
	}

	name, isLocal := b.Name(f), false
	isInstance := strings.Contains(name, "<")
	if code == language.CPlusPlus {
		isLocal = b.scopes(f, isInstance && !external || mayNameLocalType(name))
	}
	at := b.position(f, isLocal || external && code == language.CPlusPlus)
	if at.Line > 0 && at.Column == 0 && (isLocal || isInstance) {
		// Only Clang records no columns. It gives different local types one name, but gives every
		// definition a linkage name, in which the variants of a constructor demangle alike.
		b.add(naming.Demangle(string(b.linkageName(f)), naming.LLVM))
	}
	if at.Line == 0 && !f.Has(dwarf.AttrSpecification) && !isLocal { // as in assembly, or under -gline-tables-only
		b.ordinal(f)
	}
	if at.File == "" && !external && !isLocal { // nothing says that the function comes from a header
		b.unit(f)
	}

	// C has no overloads. Its parameters are added only to match the copies that C++ makes of a header's function.
	if code != language.CPlusPlus && !isHeader(at.File) {
		return name
	}
	parameters, err := types.SpellParameters(b.meter, declaration, true)
	b.Fail(err)
	if parameters = naming.Normal(parameters); strings.Contains(name, naming.Separator) {
		return name + parameters
	}
	b.add(parameters) // not in the name, since C may declare the same function without them
	return name
}

// rustFunction is function for Rust. Each crate that compiles a generic or inline function puts another
// hash in its linkage name, so the hash is dropped, and entries must supply what only the hash told.
func (b *builder) rustFunction(f, declaration program.Entry, linkage []byte) string {
	b.position(f, false)
	b.Spend(int64(len(linkage)))
	name := naming.Demangle(string(linkage), naming.GNU) // this style has no hash
	if strings.Contains(name, "{") || strings.Contains(name, " as ") {
		// The scopes number each closure and each impl of a trait. Those of other methods vary with -C debuginfo.
		b.add(b.Name(f))
	}
	own := string(b.Text(declaration, dwarf.AttrName)) // unlike name, it always has the type arguments
	if !strings.Contains(own, "<") {
		b.ordinal(declaration) // a macro may define one name in several blocks
	}
	return name + own
}

// position adds the file and line at which e is declared, and returns the whole position. identified says
// that the rest of the key tells e from anything in another header, so that ShortPath is enough.
func (b *builder) position(e program.Entry, identified bool) program.Position {
	at, err := Position(e)
	b.Fail(err)
	file := fullPath(at.File)
	if identified {
		file = ShortPath(at.File)
	}
	b.add(file + ":" + strconv.Itoa(at.Line))
	return at
}

// unit adds the directory and name of e's unit, so that no copy from another source file has the key.
func (b *builder) unit(e program.Entry) {
	dir, err := e.Unit.CompDir()
	b.Fail(err)
	b.add(string(dir))
	b.add(string(b.Text(b.Check(e.Unit.Root()), dwarf.AttrName)))
}

// Position returns where e is declared. It is Entry.Position, except that missing line tables are no
// error. The result is zero if they were stripped. It lacks the file if they lie in a missing companion
// that the program was opened to do without.
func Position(e program.Entry) (program.Position, error) {
	if !e.Valid() || e.Unit.Sections.Module.Plain.Line.Size == 0 {
		return program.Position{}, nil
	}
	at, err := e.Position()
	if err != nil && e.Unit.Program().Tolerates(err) {
		err = nil
	}
	return at, err
}

// ShortPath returns as much of a path as all units are sure to agree on. They may reach one header
// through different symbolic links, so of a header that is only the last component.
func ShortPath(file string) string {
	if isHeader(file) {
		return path.Base(file)
	}
	return path.Clean(file)
}

// fullPath cleans a path. With -ffile-prefix-map=ROOT=. a header's directory is recorded relative to ROOT,
// yet is joined to the unit's directory, as in ./build/lib/./src/a.h. fullPath cuts that to src/a.h.
func fullPath(file string) string {
	if _, rest, _ := strings.Cut(file, "/./"); strings.HasPrefix(file, "./") && strings.Contains(rest, "/") && isHeader(file) {
		file = rest
	}
	return path.Clean(file)
}

func isHeader(file string) bool {
	suffix := path.Ext(file)
	return suffix == "" || strings.HasPrefix(suffix, ".h") || suffix == ".tcc"
}

func (b *builder) linkageName(e program.Entry) []byte {
	linkage, err := e.LinkageName()
	b.Fail(err)
	if naming.IsMangled(linkage) {
		return naming.WithoutClone(linkage)
	}
	return linkage
}

// mayNameLocalType reports whether a name may have a lambda, a type of a function or a type of an
// anonymous namespace among its template arguments.
func mayNameLocalType(name string) bool { return strings.ContainsAny(name, "({") }

// scopes adds what the qualified name of a C++ function or class leaves open: the position of each unnamed
// class around e, and the key of the function around e. If withArguments is set, it calls localArguments for e
// and each class around e. It reports whether e lies in a function or an unnamed class.
func (b *builder) scopes(e program.Entry, withArguments bool) (isLocal bool) {
	scopes, err := naming.AppendScopes(b.meter, nil, e)
	b.Fail(err)
	if withArguments {
		b.localArguments(b.Check(e.OriginWith(dwarf.AttrName)))
	}
	inFunction := slices.ContainsFunc(scopes, func(s naming.Scope) bool { return naming.IsFunction(s.Entry.Tag()) })
	for _, s := range scopes {
		if naming.IsFunction(s.Entry.Tag()) {
			defer b.Ascend()
			if !b.Descend(s.Entry) {
				return true
			}
			if len(s.Name) == 0 { // Clang may write an empty entry for a function that it has only inlined
				b.position(e, false)
			} else {
				b.add(b.function(s.Entry))
			}
			return true
		}
		if types.HasMembers(s.Entry) && isUnnamed(s.Name) {
			isLocal = true
			b.localType(s.Entry, inFunction)
		}
		if types.HasMembers(s.Entry) && withArguments {
			b.localArguments(b.Check(s.Entry.PastStub()))
		}
	}
	return isLocal
}

// isUnnamed reports whether a name is empty, or one that GCC makes up, such as <lambda(int)>.
func isUnnamed(name []byte) bool { return len(name) == 0 || name[0] == '<' }

// localArguments adds the position of each local type among the template arguments and parameters of e.
// GCC spells alike all the lambdas of a function that take the same parameters, and so too the
// instances of a template for those lambdas.
func (b *builder) localArguments(e program.Entry) {
	defer b.Ascend()
	if !b.Descend(e) {
		return
	}
	for child := range b.Children(e) {
		switch child.Tag() {
		case die.TagGNUTemplateParameterPack, die.TagGNUFormalParameterPack:
			b.localArguments(child)
		case dwarf.TagTemplateValueParameter:
			if !child.Has(dwarf.AttrConstValue) { // an address, which may be that of a static function or variable
				b.unit(e)
			}
		case dwarf.TagTemplateTypeParameter, dwarf.TagFormalParameter:
			t := b.Elem(child)
			for n := 0; t.Valid() && !types.HasLayout(t) && n < types.MaxDepth; n++ {
				t = b.Elem(t)
			}
			if !types.HasLayout(t) || b.seen[t.Key()] {
				continue
			}
			b.seen[t.Key()] = true
			name := b.Name(t)
			isLocal := b.scopes(t, name == "" || mayNameLocalType(name))
			if isLocal || name == "" || strings.Contains(name, naming.AnonymousNamespace) {
				b.localType(t, isLocal)
			}
		}
	}
}

// localType adds the position of a type that its name does not identify. nested says that the key has
// the position of a scope around t as well.
func (b *builder) localType(t program.Entry, nested bool) {
	at := b.position(t, nested)
	b.add(strconv.Itoa(at.Column))
	if isUnnamed(b.Text(t, dwarf.AttrName)) && at.Line > 0 { // a macro gives all its lambdas one position
		b.ordinal(t)
	}
}

// ordinal adds how many earlier siblings of e have its tag, name and position. Siblings that share a linkage
// name count as one. This is the last resort, since a unit that leaves out a sibling counts differently.
func (b *builder) ordinal(e program.Entry) {
	parent := b.Check(e.Parent())
	if !parent.Valid() {
		return
	}
	ordinals, err := b.table.ordinals.Get(parent.Key(), func() (map[uint64]int, int, error) {
		type likeness struct {
			tag          dwarf.Tag
			name         string
			line, column uint64
		}
		const bytesPerOrdinal = 32
		counts, byLinkage, ordinals := map[likeness]int{}, map[string]int{}, map[uint64]int{}
		for child := range b.Children(parent) {
			like := likeness{tag: child.Tag(), name: string(b.Text(child, dwarf.AttrName))}
			like.line, _ = child.Constant(dwarf.AttrDeclLine)
			like.column, _ = child.Constant(dwarf.AttrDeclColumn)
			linkage := string(b.Text(child, dwarf.AttrLinkageName))
			n, repeated := byLinkage[linkage]
			if !repeated || linkage == "" {
				n = counts[like]
				counts[like], byLinkage[linkage] = n+1, n
			}
			if n > 0 && (like.name != "" || types.HasLayout(child)) {
				ordinals[child.Offset] = n
			}
		}
		return ordinals, bytesPerOrdinal * len(ordinals), b.Err()
	})
	b.Fail(err)
	b.add(strconv.Itoa(ordinals[e.Offset]))
}
