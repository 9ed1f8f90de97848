package gsymfile

import (
	"bytes"
	"unicode/utf8"
)

// String returns the string at an offset of the string table. The result aliases the file.
func (t *Table) String(offset uint32) ([]byte, error) {
	if t.startsString(offset) {
		text, rest, ended := bytes.Cut(t.strings[offset:], []byte{0})
		// Only the first strings are empty, so other zeros that follow a zero have overwritten something.
		ended = ended && (len(text) == 0 && offset <= blankString || len(text) > 0 && (len(rest) == 0 || rest[0] != 0))
		// A string that is not UTF-8 may be in another encoding, or may run into garbage. Garbage also takes the place of later strings.
		if ended && (utf8.Valid(text) || t.hasAllStrings()) {
			return text, nil
		}
	}
	return nil, t.file.Errorf(t.stringsAt+uint64(offset), "no whole string starts here")
}

func (t *Table) startsString(offset uint32) bool {
	return uint64(offset) < uint64(len(t.strings)) && (offset == 0 || t.strings[offset-1] == 0)
}

// hasAllStrings reports whether each string that the file refers to is there. The first call reads all of the file.
func (t *Table) hasAllStrings() bool {
	whole, _ := t.allStrings.Get(func() (bool, error) { return t.findAllStrings(), nil })
	return whole
}

func (t *Table) findAllStrings() bool {
	whole := true
	for at := 0; at < len(t.files) && whole; at += 4 {
		whole = t.startsString(t.u32(t.files[at:]))
	}
	for i := 0; i < t.Len && whole; i++ {
		f, err := t.Function(i)
		whole = err == nil && t.startsString(f.Name)
		for c := t.file.Range(f.calls.from, f.calls.to); c.More() && whole; {
			if c.Rest()[0] == 0 { // the end of a list
				c.Skip(1)
				continue
			}
			readRanges(&c, 0)
			_, name, _, _ := readCall(&c)
			whole = t.startsString(name)
		}
	}
	return whole
}

// Path returns the path of the source file with that index. It is empty for an unknown file.
func (t *Table) Path(index uint32) (string, error) {
	if uint64(index) >= uint64(len(t.files)/fileEntrySize) {
		return "", t.file.Errorf(t.stringsAt, "there is no source file %d", index)
	}
	entry := t.files[int(index)*fileEntrySize:]
	dir, err := t.String(t.u32(entry))
	if err != nil {
		return "", err
	}
	base, err := t.String(t.u32(entry[4:]))
	return string(dir) + separatorAfter(string(dir)) + string(base), err
}
