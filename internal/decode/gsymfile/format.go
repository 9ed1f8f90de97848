// Package gsymfile decodes and encodes version 1 of GSYM, LLVM's file for symbolizing. The format is described in
// LLVM's headers under llvm/DebugInfo/GSYM.
//
// A file holds, in this order: a header, the sorted start address of each function, the offset of each function's
// record, a table of source files, a table of strings, and the records. A record has the function's size and name,
// its line table, and the tree of the calls that were inlined into it. A function whose code lies in several places
// has a record for each.
//
// The format has no checksum. So the decoder checks all that the layout implies, such as that each part ends
// where the next begins. That finds a file that was cut short, or has a hole of zeros or a sector of garbage, but
// not a changed byte that leaves a valid number or name.
package gsymfile

import (
	"encoding/binary"
	"strings"
)

const (
	magic   = 0x4753594d // "GSYM"
	version = 1

	headerSize = 48
	// maxUUIDSize is how many bytes of a build ID the header has room for.
	maxUUIDSize = 20
	// alignment is that of each record, and of the tables of offsets and of files.
	alignment = 4
	// fileEntrySize is the size of two string offsets: a source file's directory and its base name.
	fileEntrySize = 8
)

// The kinds of part that follow a record's size and name. Readers skip the kinds that they do not know.
const (
	partEnd = iota
	partLines
	partCalls
)

// The opcodes of a line table. Each from opFirstSpecial up advances both the address and the line, and adds a row.
const (
	opEnd         = iota
	opSetFile     // takes the index of a file
	opAdvancePC   // takes a number of bytes, and adds a row
	opAdvanceLine // takes a signed number of lines
	opFirstSpecial
)

// firstFile is the index of the source file at which each line table starts. Index 0 stands for no file.
const firstFile = 1

// blankString is the offset of a second empty string, after the one at 0. LLVM takes a name at offset 0 for damage,
// and leaves out an inlined call whose file is there, so the Builder puts unknown names and files here.
const blankString = 1

// HasMagic reports whether head is the start of a GSYM file, in either byte order.
func HasMagic(head []byte) bool {
	return len(head) >= 4 && (binary.LittleEndian.Uint32(head) == magic || binary.BigEndian.Uint32(head) == magic)
}

// UUIDOf returns the part of a build ID that a GSYM file can hold.
func UUIDOf(buildID []byte) []byte { return buildID[:min(len(buildID), maxUUIDSize)] }

// separatorAfter returns what joins a file's directory to its base name. As in LLVM, a directory that has
// only backslashes is one of Windows.
func separatorAfter(dir string) string {
	switch {
	case dir == "" || strings.HasSuffix(dir, "/"):
		return ""
	case strings.Contains(dir, `\`) && !strings.Contains(dir, "/"):
		return `\`
	}
	return "/"
}

func alignUp(n uint64) uint64 { return (n + alignment - 1) &^ (alignment - 1) }
