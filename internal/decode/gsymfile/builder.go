package gsymfile

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
)

// A Builder makes a little-endian GSYM file from ranges of code, which must come in order of address. The same
// ranges always give the same bytes.
type Builder struct {
	function function // the one that Add extends

	starts    []uint64 // of the finished functions
	recordAts []uint32 // where the record of each starts in records
	records   []byte

	strings     []string
	stringsSize uint64
	stringAt    map[string]uint32
	files       []byte
	fileIndex   map[string]uint32
}

// NewBuilder returns a Builder without functions.
func NewBuilder() *Builder {
	return &Builder{
		strings: []string{"", ""}, stringsSize: blankString + 1, stringAt: map[string]uint32{"": blankString},
		files: make([]byte, firstFile*fileEntrySize), fileIndex: map[string]uint32{},
	}
}

// stringOffset returns where the string table has text, and adds it if need be.
func (b *Builder) stringOffset(text string) uint32 {
	at, ok := b.stringAt[text]
	if !ok {
		at = uint32(b.stringsSize) // if that overflows, Write fails
		b.stringAt[text], b.strings = at, append(b.strings, text)
		b.stringsSize += uint64(len(text)) + 1
	}
	return at
}

// fileOf returns the index of a source file, and adds it if need be.
func (b *Builder) fileOf(path string) uint32 {
	index, ok := b.fileIndex[path]
	if ok {
		return index
	}
	dir, base := uint32(0), path
	if cut := strings.LastIndexByte(path, '/'); cut >= 0 && separatorAfter(path[:cut]) == "/" {
		dir, base = b.stringOffset(path[:cut]), path[cut+1:]
	}
	index = uint32(len(b.files) / fileEntrySize)
	b.fileIndex[path], b.files = index, appendU32(b.files, dir, b.stringOffset(base))
	return index
}

func appendU32(dst []byte, values ...uint32) []byte {
	for _, v := range values {
		dst = binary.LittleEndian.AppendUint32(dst, v)
	}
	return dst
}

// Write writes the file, which must have a function, with the start of buildID as its UUID.
func (b *Builder) Write(w io.Writer, buildID []byte) error {
	b.endFunction()
	count, base := uint64(len(b.starts)), b.starts[0]
	startSize := uint64(1)
	for startSize < 8 && (b.starts[count-1]-base)>>(8*startSize) != 0 {
		startSize *= 2
	}
	stringsAt := headerSize + alignUp(count*startSize) + 4*count + 4 + uint64(len(b.files))
	recordsAt := alignUp(stringsAt + b.stringsSize)
	if size := recordsAt + uint64(len(b.records)); size > math.MaxUint32 {
		return fmt.Errorf("%w: the GSYM file would have %d bytes, and the format ends at 4 GiB", work.ErrTooLarge, size)
	}

	uuid := UUIDOf(buildID)
	tables := appendU32(make([]byte, 0, stringsAt), magic)
	tables = append(binary.LittleEndian.AppendUint16(tables, version), uint8(startSize), uint8(len(uuid)))
	tables = binary.LittleEndian.AppendUint64(tables, base)
	tables = append(appendU32(tables, uint32(count), uint32(stringsAt), uint32(b.stringsSize)), uuid...)
	tables = padTo(tables, headerSize)
	for _, start := range b.starts {
		tables = binary.LittleEndian.AppendUint64(tables, start-base)[:uint64(len(tables))+startSize]
	}
	tables = padTo(tables, alignUp(uint64(len(tables))))
	for _, at := range b.recordAts {
		tables = appendU32(tables, uint32(recordsAt)+at)
	}
	tables = append(appendU32(tables, uint32(len(b.files)/fileEntrySize)), b.files...)

	out := bufio.NewWriterSize(w, 256<<10) // its first error sticks, and Flush returns it
	out.Write(tables)
	for _, text := range b.strings {
		out.WriteString(text)
		out.WriteByte(0)
	}
	out.Write(make([]byte, recordsAt-stringsAt-b.stringsSize))
	out.Write(b.records)
	return out.Flush()
}

// padTo appends zeros until data has that size.
func padTo(data []byte, size uint64) []byte {
	return append(data, make([]byte, size-uint64(len(data)))...)
}
