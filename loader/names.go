package loader

import (
	"debug/dwarf"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/addrspace"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/layout"
	"github.com/dwarfdump/dwarfdump/internal/query/lookup"
)

// Lookup returns the entries that name matches: functions, inlined calls, variables, types, enumerators
// and namespaces. Definitions come first, then inlined calls, local variables and declarations.
//
// The name may be a linkage name, a plain name ("area"), or have some or all of its qualifiers
// ("Circle::area", "geo::Circle::area"). After a leading "::" it must have them all. It may be spelled
// as in the source, or as any answer of this package prints it. A parameter list picks one overload.
// A template's name without arguments stands for all its instances. A name that only the symbol table
// has, such as an alias, gives the function or variable at the symbol's address. docs/names.md has the rules.
//
// The first few calls each scan the program; later ones use an index. The error is [ErrNotFound]
// if nothing matches, and [File.Suggest] can then find similar names.
// If a unit is damaged, the matches in the other units are returned with the error.
func (f *File) Lookup(name string) ([]Entry, error) {
	return call(f, func(o *opened, m *work.Meter) ([]Entry, error) {
		found, err := o.findNamed(m, lookup.Everything, name)
		return convert(found, func(e *program.Entry) Entry { return o.entry(*e) }), err
	})
}

// findNamed returns the entries that name matches. Unless one of them has an address, it also seeks name in the
// symbol table, and puts the entries at those symbols' addresses first. If it finds nothing and meets no other
// error, the error wraps ErrNotFound.
func (o *opened) findNamed(m *work.Meter, subject lookup.Subject, name string) ([]program.Entry, error) {
	found, err := o.Names().Find(m, subject, name)
	if work.IsTransient(err) || slices.ContainsFunc(found, hasAddress) {
		return found, err
	}
	symbols, symbolErr := o.Names().Symbols(name)
	if len(found)+len(symbols) == 0 && symbolErr == nil {
		symbols, symbolErr = o.Names().DemangledSymbols(m, name)
	}
	if slices.ContainsFunc(found, func(e program.Entry) bool { return e.Has(dwarf.AttrLocation) }) {
		// A local data symbol of that name is the static variable that was just found. Seeking that
		// variable again by its address would read every unit.
		symbols = slices.DeleteFunc(symbols, func(s addrspace.Symbol) bool { return s.Data && s.Local })
	}
	found, aliasErr := o.withEntriesAt(m, subject, symbols, found)
	if err = work.WorstError(err, symbolErr, aliasErr); work.IsTransient(err) {
		return nil, err
	}
	switch {
	case len(found) > 0 || err != nil:
		return found, err
	case subject == lookup.Functions && len(symbols) > 0 && symbols[0].Data:
		return nil, fmt.Errorf("%s: function %q: %w; it is a variable", o.Placed.Name, name, ErrNotFound)
	case len(symbols) > 0:
		return nil, fmt.Errorf("%s: entry for %q: %w; the symbol table has it at %v, but no unit describes that",
			o.Placed.Name, name, ErrNotFound, o.unplace(symbols[0].Start))
	case subject == lookup.Functions:
		return nil, o.unknownName("function", name)
	}
	return nil, o.unknownName("name", name)
}

// hasAddress reports whether e is a function with code or a global variable with storage. A symbol of the same
// name would only lead to e again.
func hasAddress(e program.Entry) bool {
	if naming.IsFunction(e.Tag()) {
		return e.HasRanges()
	}
	return e.Has(dwarf.AttrLocation) && (e.Flag(dwarf.AttrExternal) || e.Has(dwarf.AttrSpecification))
}

// withEntriesAt returns the functions and variables at the addresses of symbols, followed by rest.
// Each entry comes once. After an error the remaining symbols are skipped.
func (o *opened) withEntriesAt(m *work.Meter, subject lookup.Subject, symbols []addrspace.Symbol,
	rest []program.Entry) (found []program.Entry, err error) {
	seen := map[program.Key]bool{}
	for i := 0; i < len(symbols) && err == nil; i++ {
		var e program.Entry
		if e, err = o.entryOfSymbol(m, subject, symbols[i]); err == nil && e.Valid() && !seen[e.Key()] {
			seen[e.Key()], found = true, append(found, e)
		}
	}
	return append(found, slices.DeleteFunc(rest, func(e program.Entry) bool { return seen[e.Key()] })...), err
}

func (o *opened) entryOfSymbol(m *work.Meter, subject lookup.Subject, symbol addrspace.Symbol) (program.Entry, error) {
	if !symbol.Data {
		return o.Addresses().FunctionAt(m, symbol.Start)
	}
	if subject == lookup.Functions || symbol.ThreadLocal {
		return program.Entry{}, nil
	}
	global, offset, ok, err := o.Locations().GlobalAt(m, symbol.Start)
	if !ok || offset != 0 {
		return program.Entry{}, err
	}
	return global.Entry, err
}

// unknownName returns the ErrNotFound for a name that nothing has. what is the kind of thing that was sought.
func (o *opened) unknownName(what, name string) error {
	return fmt.Errorf("%s: %s %q: %w", o.Name, what, name, work.ErrUnknownName)
}

// Suggest returns up to five names from the file that are like name, best first. They
// differ from name by a typing error, by their qualifiers or template arguments, or contain it.
//
// For a name after a keyword, as in "struct Pakcet", it suggests only types, of any kind. For a name
// with parameters, as in "comptue()", it suggests only functions. Each call scans the program. If no
// name is alike, the result is empty and the error nil. If a unit is damaged, the names in the other
// units are returned with the error.
func (f *File) Suggest(name string) ([]string, error) {
	return call(f, func(o *opened, m *work.Meter) ([]string, error) {
		name := strings.TrimSpace(name)
		// The command picks the kind by adding "struct " or "()" to a name that may have either already.
		switch keyword, rest := layout.CutKeyword(name); {
		case keyword != "" && !strings.HasSuffix(rest, "()"):
			_, rest = layout.CutKeyword(rest)
			return o.Layouts().NearTypes(m, rest)
		case naming.WithoutParameters(name) != name:
			if once := strings.TrimSuffix(name, "()"); naming.WithoutParameters(once) != once {
				name = once
			}
			return o.near(m, name, naming.IsFunction)
		default:
			return o.near(m, name, nil)
		}
	})
}

// near is lookup.Index.Near, except that a Go program without entries gets names from the table of its runtime.
func (o *opened) near(m *work.Meter, name string, keep func(dwarf.Tag) bool) ([]string, error) {
	if !errors.Is(o.Placed.Err(), ErrNoDWARF) {
		return o.Names().Near(m, name, keep)
	}
	near := lookup.NewNearest(naming.WithoutParameters(name))
	searched, err := o.Addresses().GoNames(m, func(name []byte) { near.OfferWithTails(name, language.Go) })
	if !searched && err == nil {
		err = o.Placed.Err()
	}
	return near.Names(), err
}

// Name returns the entry's name with its qualifiers, such as "geo::Circle::area", or "" if it
// has none. It looks through specifications, abstract origins and type signatures.
func (e Entry) Name() (string, error) {
	return callOn(e, func(_ *opened, m *work.Meter, entry program.Entry) (string, error) {
		return naming.Qualified(m, entry, types.AppendArguments)
	})
}
