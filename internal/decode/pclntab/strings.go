package pclntab

import "bytes"

// A String is the offset in Table.Section of the name of a function or a file. 0 stands for the empty name.
// Two functions can have equal names at different offsets, as a function and its wrapper do.
type String uint32

// stringIn returns the String at off in the part [start, end) of the table, and false if it lies outside.
func (t *Table) stringIn(start, end uint64, off uint32) (String, bool) {
	if t.version == go12 { // its names lie among the records
		end = t.Section.Size()
	}
	return String(start + uint64(off)), start+uint64(off) < end
}

// startsString reports whether s is the start of a name, and not its middle.
func (t *Table) startsString(s String) bool {
	at := uint64(s)
	return t.version == go12 || at == t.names || at == t.files || t.Section.Data[at-1] == 0
}

// Bytes returns the text of s, which aliases the table.
func (t *Table) Bytes(s String) ([]byte, error) {
	if s == 0 {
		return nil, nil
	}
	text, err := t.Section.StringAt(uint64(s))
	// Names follow each other without a gap, so zeros behind one have cut it short. Only the last of a part has padding.
	next, end := uint64(s)+uint64(len(text))+1, t.values
	if uint64(s) < t.units {
		end = t.units
	}
	const mostPadding = 32
	isCut := t.version != go12 && next+mostPadding < end && t.Section.Data[next] == 0
	if err != nil || len(text) == 0 || isCut || !t.startsString(s) {
		return nil, t.damaged(uint64(s), "a name is not whole")
	}
	return text, nil
}

// isAmongZeros reports whether the slot of a unit's list of files lies in a run of four that are 0. No unit lists a file twice,
// so those do not all name the first file.
func (t *Table) isAmongZeros(slot uint64) bool {
	const run = 4 * 4
	around := t.Section.Data[max(slot-(run-4), t.units):min(slot+run, t.files)]
	return bytes.Contains(around, make([]byte, run))
}

// file returns the name of the file with that number in f's compilation unit, or 0 if the linker dropped the name.
func (t *Table) file(f *Function, number int32) (String, error) {
	const dropped = 1<<32 - 1
	slot := t.units + 4*(uint64(f.unit)+uint64(number))
	c := t.Section.At(slot)
	off := c.U32()
	if off == dropped {
		return 0, nil
	}
	name, ok := t.stringIn(t.files, t.values, off)
	if !ok || c.Err() != nil || t.version != go12 && (slot >= t.files || off == 0 && t.isAmongZeros(slot)) {
		return 0, t.damaged(f.record, "a function names a file that is not listed")
	}
	return name, nil
}
