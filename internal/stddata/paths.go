package stddata

import (
	"encoding/binary"
	"path"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/line"
)

// This file repairs the paths in version 5 line tables, which debug/dwarf gets wrong in three ways. It
// joins a file's directory to its name even if the name is absolute, it never adds the compilation
// directory, and it cannot read a string through an index (DW_FORM_strx).

// A newPath is a path to add to .debug_line_str, and the field of a header that must point at it.
type newPath struct {
	offset uint64 // of the field, in the table's original section
	text   string
}

// repairPaths returns the fields of a version 5 header that must change. Usually it is enough to point each
// relative directory at a path that starts with compDir. That cannot mend an absolute file name, an indexed
// string, a relative directory that is not in .debug_line_str, or a table without directories. In those cases
// repairPaths also returns new lists of directories and files, to be written at t.Entries.
func repairPaths(m *work.Meter, t *line.Table, compDir []byte) (paths []newPath, entries []byte, err error) {
	compDir = t.CompDir(compDir)
	hasCompDir := len(compDir) > 0 && string(compDir) != "."
	fullPaths := hasCompDir && len(t.Dirs) == 0 || slices.ContainsFunc(t.Files, func(f line.File) bool {
		return !isReadable(&f.NameValue) || line.IsAbsolute(f.Name) && len(t.Dirs) > 0
	})
	if fullPaths {
		return listFullPaths(m, t, compDir)
	}
	for i := range t.Dirs {
		dir := &t.Dirs[i]
		relative := hasCompDir && t.IsRelative(uint64(i), dir.Name)
		if !isReadable(&dir.NameValue) || relative && dir.NameValue.Class != die.ClassLineStrp {
			return listFullPaths(m, t, compDir)
		}
		if !relative {
			continue
		}
		if err := m.Spend(int64(len(compDir)), "paths"); err != nil {
			return nil, nil, err
		}
		paths = append(paths, newPath{dir.NameValue.Offset, line.Join(compDir, dir.Name)})
	}
	return paths, nil, nil
}

// isReadable reports whether debug/dwarf can read a string of that form in a line table's header.
func isReadable(v *die.Value) bool {
	return v.Form == die.FormString || v.Form == die.FormStrp || v.Form == die.FormLineStrp
}

// listFullPaths encodes a header's lists anew, with no directories and with the whole path for each file. It
// returns nothing if the new lists would not fit in the table.
func listFullPaths(m *work.Meter, t *line.Table, compDir []byte) (paths []newPath, entries []byte, err error) {
	format := []byte{line.ContentPath, byte(die.FormLineStrp)}
	if t.HasModTime {
		format = append(format, line.ContentTimestamp, byte(die.FormUdata))
	}
	if t.HasSize {
		format = append(format, line.ContentSize, byte(die.FormUdata))
	}
	const noFields, noDirectories = 0, 0
	entries = append([]byte{noFields, noDirectories, byte(len(format) / 2)}, format...)
	entries = binary.AppendUvarint(entries, uint64(len(t.Files)))
	paths = make([]newPath, len(t.Files))
	for i := range t.Files {
		text, _ := t.Path(uint64(i), compDir) // cannot fail: a table in which a file lacks its directory is not repaired
		if err := m.Spend(int64(len(text)), "paths"); err != nil {
			return nil, nil, err
		}
		if text != "" && !strings.Contains(text, `\`) {
			text = path.Clean(text) // as debug/dwarf does in every other table
		}
		paths[i] = newPath{t.Entries + uint64(len(entries)), text}
		entries = append(entries, make([]byte, t.OffsetSize)...)
		if t.HasModTime {
			entries = binary.AppendUvarint(entries, t.Files[i].ModTime)
		}
		if t.HasSize {
			entries = binary.AppendUvarint(entries, t.Files[i].Size)
		}
	}
	if t.Entries+uint64(len(entries)) > t.End { // the names were shorter than offsets, and the table has few or no rows
		return nil, nil, nil
	}
	return paths, entries, nil
}
