package line

import "bytes"

// FirstIndex returns the number of the first directory and of the first file.
func (t *Table) FirstIndex() uint64 {
	if t.Version >= 5 {
		return 0
	}
	return 1
}

// File returns the file with that number, or nil. Before version 5, numbers beyond the header's
// list belong to the files that the program adds with DW_LNE_define_file.
func (t *Table) File(index uint64) *File {
	if index < t.FirstIndex() {
		return nil
	}
	if index -= t.FirstIndex(); index < uint64(len(t.Files)) {
		return &t.Files[index]
	}
	if t.Version < 5 {
		t.defineOnce.Do(t.findDefinedFiles)
	}
	if index -= uint64(len(t.Files)); index < uint64(len(t.definedFiles)) {
		return &t.definedFiles[index]
	}
	return nil
}

func (t *Table) findDefinedFiles() {
	if o, _ := t.Outline(0); !o.Irregular { // several times as fast as stepping
		return
	}
	var in Instruction
	for rows := t.Rows(); rows.Step(&in); {
		if in.Opcode == OpExtended && in.Extended == ExtDefineFile {
			t.definedFiles = append(t.definedFiles, in.File)
		}
	}
}

// pathParts returns the compilation directory, the file's directory and the file's name. The parts
// before an absolute one are empty. It returns false if the file or its directory does not exist.
func (t *Table) pathParts(file uint64, compDir []byte) (parts [3][]byte, ok bool) {
	f := t.File(file)
	if f == nil {
		return parts, false
	}
	if parts[2] = f.Name; IsAbsolute(f.Name) {
		return parts, true
	}
	if i := f.Dir - t.FirstIndex(); i < uint64(len(t.Dirs)) {
		parts[1] = t.Dirs[i].Name
	} else if f.Dir != 0 {
		return parts, false
	}
	if t.IsRelative(f.Dir, parts[1]) {
		parts[0] = compDir
	}
	return parts, true
}

// IsRelative reports whether the directory with that number and name is relative to the compilation
// directory. Directory 0 of version 5 is the compilation directory itself, so it counts as relative
// only if its name is empty.
func (t *Table) IsRelative(dir uint64, name []byte) bool {
	isCompDir := t.Version >= 5 && dir == 0 && len(name) > 0
	return !isCompDir && !IsAbsolute(name)
}

// CompDir returns the compilation directory: the unit's DW_AT_comp_dir, given as unitDir, or if
// that is empty, directory 0 of a version 5 table.
func (t *Table) CompDir(unitDir []byte) []byte {
	if len(unitDir) == 0 && t.Version >= 5 && len(t.Dirs) > 0 {
		return t.Dirs[0].Name
	}
	return unitDir
}

// Path returns the full path of a file, joined in the style of the system that built it.
// compDir is the unit's DW_AT_comp_dir; if it is empty, a version 5 table supplies its own.
// The result is false if the table has no such file, or lacks the file's directory.
func (t *Table) Path(file uint64, compDir []byte) (string, bool) {
	parts, ok := t.pathParts(file, t.CompDir(compDir))
	return join(parts, separatorOf(parts)), ok
}

// Join returns the path of a name that may be relative to dir, by the rules of Path.
func Join(dir, name []byte) string {
	if IsAbsolute(name) {
		return string(name)
	}
	parts := [3][]byte{1: dir, 2: name}
	return join(parts, separatorOf(parts))
}

// DumpPath is Path as llvm-dwarfdump prints it. It differs in two ways: it always joins
// with a slash, and a unit without DW_AT_comp_dir, such as a type unit, keeps relative paths.
func (t *Table) DumpPath(file uint64, compDir []byte) (string, bool) {
	parts, ok := t.pathParts(file, compDir)
	return join(parts, '/'), ok
}

func join(parts [3][]byte, separator byte) string {
	var buf [256]byte
	path := buf[:0]
	for _, part := range parts {
		if n := len(path); n > 0 && path[n-1] != '/' && path[n-1] != separator {
			path = append(path, separator)
		}
		path = append(path, part...)
	}
	return string(path)
}

func hasDrive(path []byte) bool {
	return len(path) >= 3 && (path[0]|0x20)-'a' < 26 && path[1] == ':' && (path[2] == '\\' || path[2] == '/')
}

// IsAbsolute reports whether a path is absolute on Unix or on Windows.
func IsAbsolute(path []byte) bool {
	return len(path) > 0 && (path[0] == '/' || path[0] == '\\') || hasDrive(path)
}

// separatorOf guesses the separator of the system that built a path. It returns the first slash or
// backslash in the first part that is not empty, and a slash if that part has neither.
func separatorOf(parts [3][]byte) byte {
	for _, part := range parts {
		if i := bytes.IndexAny(part, `/\`); i >= 0 {
			return part[i]
		} else if len(part) > 0 {
			break
		}
	}
	return '/'
}
