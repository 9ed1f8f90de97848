package stddata

import (
	"cmp"
	"debug/dwarf"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// An entry that is encoded again needs a new abbreviation, and so a new code. A code is a LEB128,
// and in a large table the next free one takes more bytes than the entry's old code did. Most
// entries can make room for that. Some cannot, such as an _Atomic type after dwz, which may be just
// a code and a reference of one byte each. This file finds such an entry a short code, of one byte:
// either one that its unit does not use, or one that it takes from entries which do have room.

const (
	firstLongCode = 0x80 // the codes below this take one byte
	maxCodeSize   = binary.MaxVarintLen32
)

// A codeLength tells the codes of one byte from the others.
type codeLength int

const (
	shortCode codeLength = iota
	longCode
)

// A codedAbbrev is an abbreviation that this package added.
type codedAbbrev struct {
	code  uint64
	bytes string // the encoded abbreviation, without its code
}

// codeFor returns a code of at most size bytes for an abbreviation, which it adds to the unit's table
// if needed. It returns false if no code that short is free.
func (w *entryWriter) codeFor(abbrev []byte, size int) (uint64, bool) {
	a, ok := w.table.added[string(abbrev)]
	if !ok || ulebSize(a.code) > size {
		if a.code = w.table.nextCode(longCode); ulebSize(a.code) > size { // try a long code first, since short ones are scarce
			a.code = w.table.nextCode(shortCode)
		}
		if ulebSize(a.code) > size {
			return 0, false
		}
		a.bytes = string(abbrev)
		w.table.add(a)
	}
	w.added = append(w.added, a)
	return a.code, true
}

// freeShortCodes tries to make a short code free. It gives the unit a private table, with only the
// abbreviations that the unit still uses. If those take every short code, it moves all the entries
// of the least used abbreviations to long codes. Each call walks the unit, so each frees twice as
// many codes as the one before.
func (w *entryWriter) freeShortCodes() error {
	if w.toFree == 0 {
		return nil
	}
	table, users, err := w.usersOfCodes()
	if err != nil {
		return err
	}
	if w.useOwnTable(table, users); w.table.nextCode(shortCode) < firstLongCode {
		return nil
	}
	var candidates [][]program.Entry
	for _, entries := range users {
		if len(entries) > 0 && entries[0].Abbrev.Code < firstLongCode && !slices.ContainsFunc(entries, w.mustStay) {
			candidates = append(candidates, entries)
		}
	}
	slices.SortStableFunc(candidates, func(a, b []program.Entry) int { return cmp.Compare(len(a), len(b)) })
	failsToMove := func(e program.Entry) bool { return !w.writeEdit(&edit{entry: e, tag: e.Tag()}, nil) } // gives e a long code if it has room
	freed := 0
	for _, entries := range candidates {
		if freed < w.toFree && !slices.ContainsFunc(entries, failsToMove) {
			users[entries[0].Abbrev.Index], freed = nil, freed+1
		}
	}
	w.toFree = 2 * freed
	w.useOwnTable(table, users)
	return nil
}

// relabelAsTypedef changes the tag of the abbreviation with that code to DW_TAG_typedef, in this
// unit alone.
func (w *entryWriter) relabelAsTypedef(code uint64) error {
	table, users, err := w.usersOfCodes()
	if err == nil {
		w.useOwnTable(table, users, code)
	}
	return err
}

// usersOfCodes returns the unit's original table and, by Abbrev.Index, the entries that still use
// each abbreviation because they have not been encoded again.
func (w *entryWriter) usersOfCodes() (*die.Table, [][]program.Entry, error) {
	u := w.unit
	defer u.Release()
	table, err := u.Abbrevs()
	if err == nil {
		err = w.meter.Spend(int64(u.End-u.First+table.Size), "type repairs")
	}
	if err != nil {
		return nil, nil, err
	}
	users := make([][]program.Entry, len(table.Abbrevs))
	walker := u.NewWalker(table, u.First)
	for walker.Next() {
		if a := walker.Abbrev; a != nil && !w.rewritten[walker.Offset-u.Offset] {
			users[a.Index] = append(users[a.Index], program.Entry{Entry: walker.Entry, Unit: u})
		}
	}
	return table, users, walker.Err()
}

// mustStay reports whether an entry must keep its code, because another repair relies on its bytes
// or its abbreviation.
func (w *entryWriter) mustStay(e program.Entry) bool {
	tag, gained := w.repaired(e.Abbrev)
	_, edited := w.edits.index[e.Offset]
	return edited || tag != e.Tag() || gained.attr != 0 || e.Offset == e.Unit.First || e.HasRanges() || e.Has(dwarf.AttrSignature)
}

// useOwnTable gives the unit a private table, of the original abbreviations that have users and
// those added for the unit so far. The abbreviations with the codes newTypedefs become typedefs.
func (w *entryWriter) useOwnTable(table *die.Table, users [][]program.Entry, newTypedefs ...uint64) {
	own := &abbrevTable{aliasesStubs: w.table.aliasesStubs, changed: true, typedefs: map[uint64]bool{}}
	maps.Copy(own.typedefs, w.table.typedefs)
	for _, code := range newTypedefs {
		own.typedefs[code] = true
	}
	for i, entries := range users {
		if len(entries) > 0 {
			own.bytes = own.appendConverted(own.bytes, &table.Abbrevs[i], w.abbrevRules)
			own.take(table.Abbrevs[i].Code)
		}
	}
	for _, a := range w.added {
		if !own.isTaken(a.code) {
			own.add(a)
		}
	}
	w.table = own
}
