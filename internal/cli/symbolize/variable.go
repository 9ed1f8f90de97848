package symbolize

// This file finds global variables and their members by name, such as motors[1].rate.

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/loader"
)

// A Part is a member or an element of a global variable, or the whole variable.
type Part struct {
	loader.Member                 // zero for the whole variable
	Variable      loader.Entry    // the variable's entry
	Location      loader.Location // of the part
}

// LocationOfMember returns where a member lies, given the location of its global variable. Unless the result is
// [loader.AtAddress] or [loader.ThreadLocal], the member has no memory of its own, or none that the file tells.
func LocationOfMember(variable *loader.Location, m *loader.Member) loader.Location {
	if m.BitOffset == loader.Unknown {
		return loader.Location{Kind: loader.Unreliable, Reason: "its offset is decided at run time"}
	}
	l, start := *variable, uint64(m.BitOffset)
	for _, piece := range variable.Pieces {
		if into := start - piece.ValueBitOffset; into < piece.BitSize && into+uint64(max(m.BitSize, 0)) <= piece.BitSize {
			l, start = piece.Location, into+piece.BitOffset
			break
		}
	}
	switch {
	case l.IsValue:
	case l.Kind == loader.AtAddress:
		l = loader.Location{Kind: l.Kind, Address: loader.Address{Section: l.Address.Section, Offset: l.Address.Offset + start/8}}
	case l.Kind == loader.ThreadLocal:
		l = loader.Location{Kind: l.Kind, Offset: l.Offset + int64(start/8)}
	}
	return l
}

// IsInMemory reports whether a value lies at one address, which is the same for all threads.
func IsInMemory(l *loader.Location) bool { return l.Kind == loader.AtAddress && !l.IsValue }

// IsStatic reports whether a location is the same address, or thread-local offset, at all times.
func IsStatic(l *loader.Location) bool {
	return l.Start == l.End && !l.IsValue && (l.Kind == loader.AtAddress || l.Kind == loader.ThreadLocal)
}

// globalsAmong returns the variables among entries whose location is the same at all times, and outside any stack frame.
func globalsAmong(entries []loader.Entry) (globals []Part, _ error) {
	for _, e := range entries {
		if e.Tag() != dwarf.TagVariable && e.Tag() != dwarf.TagConstant {
			continue
		}
		at, err := work.Optional(e.Locations(dwarf.AttrLocation))
		if err != nil {
			return nil, err
		}
		if len(at) == 1 && at[0].Start == at[0].End && hasStaticPart(&at[0]) {
			globals = append(globals, Part{Variable: e, Location: at[0]})
		}
	}
	return globals, nil
}

// hasStaticPart reports whether some of a value lies in static or thread-local memory.
func hasStaticPart(l *loader.Location) bool {
	return IsStatic(l) || slices.ContainsFunc(l.Pieces, func(p loader.Piece) bool { return hasStaticPart(&p.Location) })
}

// mostSplits bounds the ways in which a name is split into a variable and a path, since each costs a lookup.
const mostSplits = 8

// PartsNamed returns what a name such as motors[1].rate leads to in each global variable of the name that it starts with.
// It returns nothing if there is no such variable. The error is [loader.ErrNotFound] if there is one, but it lacks the member.
func PartsNamed(f *loader.File, name string) ([]Part, error) {
	return partsNamed(f, name, func(string) bool { return true })
}

// partsNamed is PartsNamed, but seeks only the variables that mayExist accepts.
func partsNamed(f *loader.File, name string, mayExist func(variable string) bool) (parts []Part, miss error) {
	if first, _, _ := strings.Cut(name, " "); slices.Contains([]string{"struct", "class", "union"}, first) { // Lookup would ignore it
		return nil, nil
	}
	// The names of Go's variables hold dots themselves, so any dot may end the name.
	for end, splits := 1, 0; end < len(name) && splits < mostSplits && parts == nil; end++ {
		if !strings.ContainsRune(".%[(", rune(name[end])) || !mayExist(name[:end]) {
			continue
		}
		splits++
		entries, err := lookup(f, name[:end])
		if err != nil {
			return nil, err
		}
		globals, err := globalsAmong(entries)
		if err != nil {
			return nil, err
		}
		for _, part := range globals {
			switch err := part.narrow(f, name[end:]); {
			case err == nil:
				parts = append(parts, part)
			case errors.Is(err, loader.ErrNotFound):
				miss = cmp.Or(miss, fmt.Errorf("%.80q: %w", name, err))
			default:
				return nil, err
			}
		}
	}
	if parts != nil {
		return parts, nil
	}
	return nil, miss
}

// narrow turns p, a whole variable, into its member at a path.
func (p *Part) narrow(f *loader.File, path string) error {
	t, err := p.Variable.Type()
	if errors.Is(err, loader.ErrNotFound) {
		return fmt.Errorf("%w: the variable's type is not recorded, as under -g1; compile with -g", loader.ErrNotFound)
	}
	if err != nil {
		return err
	}
	if p.Member, err = t.Member(path); err != nil {
		return err
	}
	whole := p.Location
	p.Location = LocationOfMember(&whole, &p.Member)
	size, err := t.Size()
	if err != nil || p.Offset+p.Size <= size || !IsInMemory(&whole) {
		return err
	}
	symbol, err := SymbolAt(f, whole.Address) // only the symbol tells where a flexible array ends
	if symbol.Address == whole.Address && symbol.Size != 0 && uint64(p.Offset+p.Size) > symbol.Size {
		return fmt.Errorf("%w: the variable has only %d bytes", loader.ErrNotFound, symbol.Size)
	}
	return err
}

// lookup is [loader.File.Lookup], for which a miss or a file without DWARF is no error.
func lookup(f *loader.File, name string) ([]loader.Entry, error) {
	entries, err := work.Optional(f.Lookup(name))
	if errors.Is(err, loader.ErrNoDWARF) {
		return nil, nil
	}
	return entries, err
}

// symbolsOfParts returns a symbol for each address at which one of the parts lies. If there are parts, but none has
// an address, the error is a NameError that says why.
func symbolsOfParts(f *loader.File, name string, parts []Part) (symbols []loader.Symbol, _ error) {
	for _, part := range parts {
		at := part.Location.Address
		if !IsInMemory(&part.Location) || slices.ContainsFunc(symbols, func(s loader.Symbol) bool { return s.Address == at }) {
			continue
		}
		holder, err := SymbolAt(f, at)
		if err != nil {
			return nil, err
		}
		if part.Path != "" || holder.Address != at {
			holder = loader.Symbol{Address: at, Size: uint64(max(part.Size, 0)), File: holder.File}
		}
		symbols = append(symbols, holder)
	}
	if symbols == nil && parts != nil {
		return nil, &NameError{Message: fmt.Sprintf("%.80q has no one address; its location is: %v", name, parts[0].Location)}
	}
	return symbols, nil
}
