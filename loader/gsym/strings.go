package gsym

import (
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/loader"
)

// A stringKind says what the number of a stringKey counts.
type stringKind uint32

const (
	functionName stringKind = iota // an offset in the string table
	sourcePath                     // an index in the table of files
)

type stringKey struct {
	file   uint64 // File.id
	kind   stringKind
	number uint32
}

// A copiedString is a name or a path that has been copied out of a file.
type copiedString struct {
	key    stringKey
	stored string
	shown  string // a name, demangled
}

func (s *copiedString) size() int {
	if s == nil {
		return 0
	}
	return len(s.stored) + len(s.shown)
}

// recentStrings spares the copying and demangling of the names that occur most, which are those of small inlined functions.
// All Files share it, so its memory does not grow with their number. A string replaces whichever had its slot.
var (
	recentStrings [1 << recentBits]atomic.Pointer[copiedString]
	recentBytes   atomic.Int64 // the sum of their sizes
)

const (
	recentBits     = 15
	maxRecentBytes = 16 << 20
)

// remember puts s in a slot of recentStrings. If that would pass the bound, it empties the slot, which makes room for later strings.
func remember(slot *atomic.Pointer[copiedString], s *copiedString) {
	if recentBytes.Load()+int64(s.size()) > maxRecentBytes {
		s = nil
	}
	recentBytes.Add(int64(s.size() - slot.Swap(s).size()))
}

// stringOf returns a name or a path of f. Call it inside read.
func (f *File) stringOf(kind stringKind, number uint32) (*copiedString, error) {
	const spread = 0x9e3779b97f4a7c15 // 2^64 divided by the golden ratio
	key := stringKey{f.id, kind, number}
	slot := &recentStrings[(f.id<<33|uint64(kind)<<32|uint64(number))*spread>>(64-recentBits)]
	if s := slot.Load(); s != nil && s.key == key {
		return s, nil
	}
	s, err := f.copyString(key)
	if err == nil {
		remember(slot, s)
	}
	return s, err
}

func (f *File) copyString(key stringKey) (*copiedString, error) {
	if key.kind == sourcePath {
		path, err := f.table.Path(key.number)
		return &copiedString{key: key, stored: path}, err
	}
	text, err := f.table.String(key.number)
	name := &copiedString{key: key, stored: string(text)}
	if name.shown = name.stored; !f.noDemangle {
		name.shown = loader.Demangle(name.stored, loader.DemangleLLVM)
	}
	return name, err
}
