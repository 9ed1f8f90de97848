package report

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/cli/symbolize"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/meaning/origin"
	"github.com/dwarfdump/dwarfdump/loader"
)

// A declaration is one thing in the source, which any number of entries may describe.
type declaration struct {
	kind, name, text string // such as "function", "f" and "int f(char c)"
	position         loader.Position
	owner            string         // the type that an enumerator or a member belongs to
	member           *loader.Member // of a member or an element
	incomplete       bool           // a function may have parameters or results that text lacks
	entries          []loader.Entry

	addresses []loader.Address // of each out-of-line copy, or of each variable
	copies    []loader.Function
	location  *loader.Location // of a variable whose location is the same throughout its life
}

// Whatis answers --whatis: it prints each distinct declaration of a name. If children is set, it also prints
// each copy of a function, with the copy's variables.
func Whatis(w *text.Writer, f *loader.File, name string, children bool, format Format) error {
	entries, lookupErr := lookUpWithDot(f, name)
	if lookupErr != nil && len(entries) == 0 && !errors.Is(lookupErr, loader.ErrNotFound) {
		return lookupErr
	}
	set := declarationSet{byKey: map[declarationKey]*declaration{}, defined: map[declarationKey]bool{}}
	for _, e := range entries {
		w.Warn(set.add(e))
	}
	found := set.preferGlobal()
	switch {
	case errors.Is(lookupErr, loader.ErrNotFound):
		var err error
		found, err = membersNamed(f, name)
		lookupErr = cmp.Or(err, lookupErr)
	case len(found) > 0 && isLocal(found[0]): // a constructor's local, say, which must not hide the member
		members, err := work.Optional(membersNamed(f, name))
		w.Warn(err)
		if members != nil {
			found = members
		}
	}
	macros, err := f.Macros(name)
	if !errors.Is(err, loader.ErrNotFound) {
		w.Warn(err)
	}
	for _, m := range macros {
		position := loader.Position{File: m.File, Line: m.Line}
		found = append(found, &declaration{kind: "macro", name: m.Name, text: m.String(), position: position})
	}
	for _, d := range found {
		w.Warn(d.findAddresses(children))
		w.Warn(printDeclaration(w, d, children, format))
	}
	if len(found) > 0 && errors.Is(lookupErr, loader.ErrNotFound) {
		return nil
	}
	return withNearNames(lookupErr, f, name)
}

// lookUpWithDot is File.Lookup, except that a dot may stand for the last "::", as in Circle.area.
func lookUpWithDot(f *loader.File, name string) ([]loader.Entry, error) {
	entries, err := f.Lookup(name)
	if other, hasDot := symbolize.DotAsScope(name); hasDot && errors.Is(err, loader.ErrNotFound) {
		if scoped, scopedErr := f.Lookup(other); !errors.Is(scopedErr, loader.ErrNotFound) {
			return scoped, scopedErr
		}
	}
	return entries, err
}

// A declarationSet merges the entries that describe one declaration.
type declarationSet struct {
	list    []*declaration
	byKey   map[declarationKey]*declaration
	defined map[declarationKey]bool // whether a definition was added, by the key that it shares with its declarations
}

// A declarationKey tells a function by its origin, and anything else by its text and position.
type declarationKey struct {
	function         origin.Key
	kind, text, file string
	line             int
}

// add merges e into the set. It leaves e out if e only declares something whose definition was added before.
// File.Lookup returns definitions first, so none comes later.
func (set *declarationSet) add(e loader.Entry) (err error) {
	d := &declaration{}
	if d.kind, err = kindOfEntry(e); err != nil {
		return err
	}
	if d.name, err = e.Name(); err != nil {
		return err
	}
	key, shared := declarationKey{}, declarationKey{kind: d.kind, text: d.name}
	if d.kind == "function" {
		function, err := loader.Function{Entry: e}.Origin()
		if err != nil {
			return err
		}
		key.function = origin.Key(function)
		shared = declarationKey{function: key.function.Declared()}
	}
	declares, err := onlyDeclares(e)
	if err != nil || declares && set.defined[shared] {
		return err
	}
	set.defined[shared] = set.defined[shared] || !declares

	var repeated bool
	if d.text, repeated, err = declareGoType(e, d.name); repeated || err != nil {
		return err
	}
	if d.text == "" {
		if d.text, err = declarationOf(e); err != nil {
			return err
		}
	}
	if d.position, err = positionOf(e); err != nil {
		return err
	}
	d.text = cmp.Or(d.text, d.kind+" "+d.name)
	if d.kind == "function" {
		signature, err := loader.Type{Entry: e}.Signature()
		if err != nil {
			return err
		}
		d.incomplete = signature.Incomplete
	} else {
		key = d.keyByText()
	}
	if set.byKey[key] == nil {
		set.byKey[key], set.list = d, append(set.list, d)
	}
	set.byKey[key].merge(d, e)
	return nil
}

// merge adds to d the entry e, which by itself gave other. Units may spell a declaration and its path in different
// ways. Each is picked by its text, so that the order of the link does not matter.
func (d *declaration) merge(other *declaration, e loader.Entry) {
	d.entries = append(d.entries, e)
	d.position.File = bestPath(d.position.File, other.position.File)
	d.incomplete = d.incomplete && other.incomplete
	if other.kind == d.kind && cmp.Or(len(d.text)-len(other.text), cmp.Compare(other.text, d.text)) < 0 {
		d.name, d.text = other.name, other.text // the longest, since one that is shorter may lack the parameters' names
	}
}

// onlyDeclares reports whether e is a declaration. So is an entry without code whose abstract origin is
// one, which GCC writes for each variant of a constructor that a unit calls.
func onlyDeclares(e loader.Entry) (bool, error) {
	origin, err := work.Optional(e.Attr(dwarf.AttrAbstractOrigin))
	if err == nil && origin.Entry.Tag() == dwarf.TagSubprogram {
		var code []loader.Range
		if code, err = e.Ranges(); len(code) == 0 {
			e = origin.Entry
		}
	}
	flag, flagErr := work.Optional(e.Attr(dwarf.AttrDeclaration))
	return flag.Int != 0, work.WorstError(err, flagErr)
}

func (d *declaration) keyByText() declarationKey {
	key := declarationKey{kind: d.kind, text: naming.Normal(d.text), file: origin.ShortPath(d.position.File), line: d.position.Line}
	switch {
	case d.kind == "namespace":
		key.file, key.line = "", 0
	case strings.HasSuffix(d.text, elided): // Go describes each struct again as a typedef, and the two must merge
		key.kind = ""
	}
	return key
}

// declarationOf is Entry.Declaration, except that a struct, union or enum of a language other than C
// and C++ gets the first line of its definition. Its spelling alone would not say what kind of type it is.
func declarationOf(e loader.Entry) (string, error) {
	if kind := (loader.Type{Entry: e}).Kind(); kind != loader.StructType && kind != loader.UnionType && kind != loader.EnumType {
		return e.Declaration()
	}
	code, err := languageOfEntry(e)
	var l *loader.Layout
	if syntaxes[code] != nil && err == nil {
		l, err = work.Optional(e.Layout())
	}
	if err != nil {
		return "", err
	}
	if l == nil {
		return e.Declaration()
	}
	head, hasBrace := strings.CutSuffix(syntaxes[code].headOf(l), "{")
	if hasBrace {
		head += elided
	}
	return head, nil
}

// positionOf returns the position of e. An enumerator that records none, as is usual, gets its enum's.
func positionOf(e loader.Entry) (loader.Position, error) {
	position, err := e.Position()
	if err != nil || position.Line != 0 || e.Tag() != dwarf.TagEnumerator {
		return position, err
	}
	enum, err := e.Parent()
	if err != nil {
		return position, err
	}
	return enum.Position()
}

func isLocal(d *declaration) bool { return d.kind == "local" || d.kind == "parameter" }

// preferGlobal returns the declarations without locals and parameters, unless there is nothing else.
func (set *declarationSet) preferGlobal() []*declaration {
	global := slices.DeleteFunc(slices.Clone(set.list), isLocal)
	if len(global) > 0 {
		return global
	}
	return set.list
}

func kindOfEntry(e loader.Entry) (string, error) {
	switch e.Tag() {
	case dwarf.TagSubprogram, dwarf.TagInlinedSubroutine, dwarf.TagEntryPoint:
		return "function", nil
	case dwarf.TagEnumerator:
		return "enumerator", nil
	case dwarf.TagNamespace, dwarf.TagModule:
		return "namespace", nil
	case dwarf.TagFormalParameter:
		return "parameter", nil
	case dwarf.TagConstant:
		return "constant", nil
	case dwarf.TagVariable:
		return kindOfVariable(e)
	}
	return cmp.Or(string(loader.Type{Entry: e}.Kind()), "variable"), nil
}

// kindOfVariable returns "local" or "variable". A static local is a "variable", since it has an address.
func kindOfVariable(e loader.Entry) (string, error) {
	parent, err := e.Parent()
	if err != nil || !naming.IsFunction(parent.Tag()) && !naming.IsBlock(parent.Tag()) {
		return "variable", err
	}
	external, err := work.Optional(e.Attr(dwarf.AttrExternal))
	if err != nil || external.Int != 0 {
		return "variable", err
	}
	locations, err := work.Optional(e.Locations(dwarf.AttrLocation))
	if len(locations) == 1 && symbolize.IsStatic(&locations[0]) {
		return "variable", err
	}
	return "local", err
}

// findAddresses finds where the copies of a function or a variable lie, or the type of an enumerator.
// If inlined is set, a function that has no out-of-line copy gets its inlined ones.
func (d *declaration) findAddresses(inlined bool) (err error) {
	switch d.kind {
	case "function":
		err = d.findCopies(dwarf.TagSubprogram)
		for _, fn := range d.copies {
			d.addresses = append(d.addresses, fn.Start)
		}
		if inlined && len(d.copies) == 0 && err == nil {
			err = d.findCopies(dwarf.TagInlinedSubroutine)
		}
	case "variable":
		err = d.findStorage()
	case "enumerator":
		var enum loader.Type
		if enum, err = d.entries[0].Type(); err == nil {
			d.owner, err = enum.Spelling()
		}
	}
	return err
}

func (d *declaration) findCopies(tag dwarf.Tag) error {
	seen := map[loader.Range]bool{}
	for _, e := range d.entries {
		if e.Tag() != tag {
			continue
		}
		fn, err := work.Optional(e.Function())
		if err != nil {
			return err
		}
		if len(fn.Ranges) > 0 && !seen[fn.Ranges[0]] {
			seen[fn.Ranges[0]], d.copies = true, append(d.copies, fn)
		}
	}
	return nil
}

func (d *declaration) findStorage() error {
	seen := map[loader.Address]bool{}
	for _, e := range d.entries {
		locations, err := work.Optional(e.Locations(dwarf.AttrLocation))
		if err != nil {
			return err
		}
		if len(locations) != 1 {
			continue
		}
		l := &locations[0]
		inMemory := symbolize.IsStatic(l) && l.Kind == loader.AtAddress
		if d.location == nil || d.location.Kind == loader.OptimizedOut || inMemory && len(d.addresses) == 0 {
			d.location = l
		}
		if inMemory && !seen[l.Address] {
			seen[l.Address], d.addresses = true, append(d.addresses, l.Address)
		}
	}
	return nil
}
