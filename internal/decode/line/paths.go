package line

import (
	"math"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
)

// Paths gives the paths of a version 5 table's files one at a time. A unit lists hundreds of
// headers and has code from a few, so for queries this is several times as fast as Read.
type Paths struct {
	table       *Table
	dirs, files column
}

// A column is where the entries of the directory or file table lie.
type column struct {
	fields  []field
	offsets []uint32 // from the table's Entries
}

// Paths finds the directories and files. t has version 5, and needs only its parameters.
func (t *Table) Paths() (*Paths, error) {
	p := &Paths{table: t}
	c := t.Section.Range(t.Entries, t.Program)
	if c.Len() > math.MaxUint32 {
		return nil, t.Section.TooLargef(t.Offset, "the line table's header takes more than 4 GiB")
	}
	var skipped die.Value
	for _, column := range [...]*column{&p.dirs, &p.files} {
		var count uint64
		column.fields, count = t.readFormat(&c, nil)
		column.offsets = make([]uint32, count)
		for i := range column.offsets {
			column.offsets[i] = uint32(c.Pos() - t.Entries)
			for j := range column.fields {
				t.Encoding.Read(&c, &column.fields[j].spec, &skipped)
			}
		}
	}
	return p, c.Err()
}

// Size returns the bytes that p holds.
func (p *Paths) Size() int { return 4 * (len(p.dirs.offsets) + len(p.files.offsets)) }

// Path is Table.Path, but returns "" where that returns false.
func (p *Paths) Path(file uint64, compDir []byte, strings Strings) (string, error) {
	if file >= uint64(len(p.files.offsets)) {
		return "", nil
	}
	// A table of the first directory, the file's own, and the file gives the same path.
	small := &Table{Encoding: p.table.Encoding, Dirs: make([]Dir, 0, 2), Files: make([]File, 1)}
	read := func(in *column, i uint64, entry *File) error {
		c := p.table.Section.Range(p.table.Entries+uint64(in.offsets[i]), p.table.Program)
		small.readEntry(&c, in.fields, strings, entry)
		return c.Err()
	}
	f := &small.Files[0]
	if err := read(&p.files, file, f); err != nil {
		return "", err
	}
	var dir File
	for _, i := range [...]uint64{0, f.Dir} {
		if i >= uint64(len(p.dirs.offsets)) {
			break
		}
		if err := read(&p.dirs, i, &dir); err != nil {
			return "", err
		}
		small.Dirs = append(small.Dirs, Dir{Name: dir.Name})
	}
	f.Dir = min(f.Dir, 1)
	path, _ := small.Path(0, compDir)
	return path, nil
}
