package stddata

import (
	"github.com/dwarfdump/dwarfdump/internal/file/object"
)

// A joinedSection is a new section. It consists of the original sections of one name from each of the
// program's files, one after another, and then of extra bytes that this package adds.
type joinedSection struct {
	parts  []*object.Section
	starts map[*object.Section]uint64 // where each part starts in the new section
	size   uint64                     // of the parts
	extra  []byte

	strings map[string]uint64 // the offset of each string that addString has added
}

// add appends an original section, unless it is empty or is a part already.
func (j *joinedSection) add(s *object.Section) {
	if _, ok := j.starts[s]; ok || s.Size == 0 {
		return
	}
	if j.starts == nil {
		j.starts = map[*object.Section]uint64{}
	}
	j.parts, j.starts[s] = append(j.parts, s), j.size
	j.size += s.Size
}

// end returns the offset of the next extra byte.
func (j *joinedSection) end() uint64 { return j.size + uint64(len(j.extra)) }

// addString returns the offset of a string among the extra bytes, and adds it if it is new.
func (j *joinedSection) addString(text string) uint64 {
	offset, ok := j.strings[text]
	if !ok {
		if j.strings == nil {
			j.strings = map[string]uint64{}
		}
		offset = j.end()
		j.strings[text], j.extra = offset, append(append(j.extra, text...), 0)
	}
	return offset
}

// bytes returns the contents, which the caller must not change. A lone part is not copied if
// nothing was added.
func (j *joinedSection) bytes() ([]byte, error) {
	if len(j.parts) != 1 || len(j.extra) > 0 {
		return j.copy()
	}
	part, err := j.parts[0].Load()
	if err != nil {
		return nil, err
	}
	return part.Data, nil
}

// copy returns the contents in a new buffer, or nil if there are none.
func (j *joinedSection) copy() ([]byte, error) {
	out, err := j.allocate()
	if err == nil {
		j.fill(out)
	}
	return out, err
}

// allocate loads the parts, and returns a buffer of the section's size for fill, or nil if that size is 0.
func (j *joinedSection) allocate() ([]byte, error) {
	if err := object.LoadAll(j.parts...); err != nil || j.end() == 0 {
		return nil, err
	}
	return object.NewBuffer(j.end()), nil
}

// fill copies the contents into a buffer from allocate.
func (j *joinedSection) fill(out []byte) {
	for _, s := range j.parts {
		copy(out[j.starts[s]:], s.Bytes().Data)
	}
	copy(out[j.size:], j.extra)
}
