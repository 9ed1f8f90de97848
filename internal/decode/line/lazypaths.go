package line

import (
	"math"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
)

// A Paths gives the paths of a version 5 table's files, and decodes each only when it is asked for. A
// unit lists hundreds of header files but has code from few, so for a query this is several times
// as fast as decoding the whole header with Read.
type Paths struct {
	table       *Table
	dirs, files entryOffsets
}

// An entryOffsets says where each item of a list of directories or files starts, and how to decode
// it.
type entryOffsets struct {
	fields  []field
	offsets []uint32 // counted from Table.Entries
}

// Paths finds where each directory and file of the header starts, and fails at any damage. The
// table must be of version 5, and may come from ReadParameters.
func (t *Table) Paths() (*Paths, error) {
	p := &Paths{table: t}
	c := t.Section.Range(t.Entries, t.Program)
	if c.Len() > math.MaxUint32 {
		return nil, t.Section.TooLargef(t.Offset, "the line table's header takes more than 4 GiB")
	}
	var skipped die.Value
	var zeros zeroPaths
	for _, list := range [...]*entryOffsets{&p.dirs, &p.files} {
		var count uint64
		list.fields, count = t.readFormat(&c, nil)
		list.offsets = make([]uint32, count)
		for i := range list.offsets {
			list.offsets[i] = uint32(c.Pos() - t.Entries)
			for j := range list.fields {
				if t.Encoding.Read(&c, &list.fields[j].spec, &skipped); list.fields[j].content == ContentPath {
					zeros.check(&c, i, &skipped)
				}
			}
		}
	}
	return p, t.endHeader(&c)
}

// Size returns about how many bytes of memory p takes.
func (p *Paths) Size() int { return 4 * (len(p.dirs.offsets) + len(p.files.offsets)) }

// Path returns what Table.Path would, or "" if the file or its directory does not exist. It fails
// if strings cannot resolve a name.
func (p *Paths) Path(file uint64, compDir []byte, strings Strings) (string, error) {
	if file >= uint64(len(p.files.offsets)) {
		return "", nil
	}
	// Leave the rules for joining to Table.Path, by giving it a table of only what they need:
	// directory 0, the file's directory as number 1, and the file.
	small := &Table{Encoding: p.table.Encoding, Dirs: make([]Dir, 0, 2), Files: make([]File, 1)}
	read := func(list *entryOffsets, i uint64, entry *File) error {
		c := p.table.Section.Range(p.table.Entries+uint64(list.offsets[i]), p.table.Program)
		small.readEntry(&c, list.fields, strings, entry)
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
