package types

import (
	"bytes"
	"cmp"
	"debug/dwarf"
	"slices"
	"strconv"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// unitLanguages is a Reader's cache of the languages and compilers of units.
type unitLanguages struct {
	last     *program.Unit
	lastCode language.Code
	passed   map[*program.Unit]language.Code // see passLanguage

	goUnit     *program.Unit // the last unit that GoCompiler read
	goCompiler GoCompiler
}

// Language returns the language of e's unit, or 0. The partial units that dwz makes name no language, and
// take that of a unit that uses them.
func (r *Reader) Language(e program.Entry) language.Code {
	if !e.Valid() {
		return 0
	}
	if e.Unit != r.languages.last {
		r.languages.lastCode = r.languageOf(e.Unit)
		r.languages.last = e.Unit
	}
	return r.languages.lastCode
}

func (r *Reader) languageOf(u *program.Unit) language.Code {
	root, err := u.Root()
	r.Fail(err)
	code := language.OfRoot(root)
	if code != 0 || root.Tag() != dwarf.TagPartialUnit {
		return code
	}
	if code, ok := r.languages.passed[u]; ok || r.model == nil {
		return code
	}
	imported, err := r.model.imported.Get(r.findImportedLanguages)
	r.Fail(err)
	if code, ok := imported.byUnit[u]; ok {
		return code
	}
	return imported.only
}

// passLanguage is called when a reference leads from one unit into another. It notes the referrer's language,
// which the target takes if it is a partial unit. A question about one variable then needs no pass over all
// units by findImportedLanguages. A BulkReader notes nothing and makes that pass, since its answers must not
// depend on the order of its questions.
func (r *Reader) passLanguage(referrer, target *program.Unit) {
	if r.bulk || target.IsTypeUnit() || r.languages.passed[target] != 0 {
		return
	}
	code := r.languageOf(referrer)
	if r.languages.passed == nil {
		r.languages.passed = map[*program.Unit]language.Code{}
	}
	r.languages.passed[target] = code
}

// importedLanguages holds the languages of partial units.
type importedLanguages struct {
	only   language.Code // of all compile units, if they agree
	byUnit map[*program.Unit]language.Code
}

// findImportedLanguages gives each partial unit the language of the units that import it most directly.
// If those differ, the lowest language.Code wins, so that the order of the link does not matter. C thus
// wins over C++, which is right since entries that both share are valid C.
// If all units have one language it reads no imports. It ignores damage, which is reported by whoever reads
// the damaged units.
func (r *Reader) findImportedLanguages() (importedLanguages, error) {
	units, err := r.model.program.MainUnits()
	if work.IsTransient(err) {
		return importedLanguages{}, err
	}
	found := importedLanguages{byUnit: map[*program.Unit]language.Code{}}
	var queue []*program.Unit
	mixed := false
	for _, u := range units {
		root, err := u.Root()
		if work.IsTransient(err) {
			return found, err
		}
		if code := language.OfRoot(root); code != 0 && code != language.Assembly {
			mixed = mixed || len(queue) > 0 && code != found.only
			found.only, found.byUnit[u], queue = code, code, append(queue, u)
		}
	}
	if !mixed {
		return found, nil
	}
	found.only = 0
	slices.SortStableFunc(queue, func(a, b *program.Unit) int { return cmp.Compare(found.byUnit[a], found.byUnit[b]) })
	for len(queue) > 0 {
		importers, imports := queue, make([][]*program.Unit, len(queue))
		err := program.Scan(r.meter, importers, func(i int, u *program.Unit) (err error) {
			imports[i], err = importsOf(u)
			return err
		})
		if work.IsTransient(err) {
			return found, err
		}
		queue = nil
		for i, importer := range importers {
			for _, u := range imports[i] {
				if found.byUnit[u] == 0 {
					found.byUnit[u], queue = found.byUnit[importer], append(queue, u)
				}
			}
		}
	}
	return found, nil
}

// importsOf returns the units that u imports ahead of its own entries, which is where dwz puts imports.
func importsOf(u *program.Unit) (imports []*program.Unit, err error) {
	root, err := u.Root()
	if err != nil {
		return nil, err
	}
	for child, err := range root.Children() {
		v, ok := child.Value(dwarf.AttrImport)
		if !ok || child.Tag() != dwarf.TagImportedUnit {
			return imports, err
		}
		imported, _, err := u.Target(&v)
		if err != nil {
			return imports, err
		}
		imports = append(imports, imported)
	}
	return imports, nil
}

// producer returns the DW_AT_producer of a unit, or nil. Type units and partial units have none.
func (r *Reader) producer(u *program.Unit) []byte {
	text, err := r.Check(u.Root()).String(dwarf.AttrProducer)
	r.Fail(work.UnlessDamage(err))
	return text
}

// IsGCC reports whether a unit says that GCC wrote it.
func (r *Reader) IsGCC(u *program.Unit) bool { return bytes.HasPrefix(r.producer(u), []byte("GNU ")) }

// In a DW_AT_producer, these come before the number that tells a compiler's releases apart.
const (
	clang     = "clang version "
	rustc     = "rustc version 1."
	goRelease = " go1."
)

// version returns the release of the compiler that wrote e, such as 19 for clang or 77 for rustc. It
// returns 0 if another compiler wrote e.
func (r *Reader) version(e program.Entry, compiler string) int {
	_, rest, _ := strings.Cut(string(r.producer(e.Unit)), compiler)
	n, _ := strconv.Atoi(strings.TrimSuffix(rest, strings.TrimLeft(rest, "0123456789")))
	return n
}
