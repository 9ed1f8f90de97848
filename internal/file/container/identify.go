// Package container tells a file's format by its first bytes, and reads the formats that wrap ELF
// files: ar archives, and whole files compressed with xz, zstd or gzip. Nothing is allocated merely
// because a file declares a large size.
package container

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"
	"unicode"

	"github.com/dwarfdump/dwarfdump/internal/decode/gsymfile"
)

// A Kind is the format of a file.
type Kind int

// The formats that Identify knows.
const (
	Unknown Kind = iota
	ELF
	Archive
	ThinArchive // an archive that holds only the paths of its members
	XZ
	Zstd
	Gzip
	GSYM // not ELF, but the command reads it too
)

// HeadSize is how much of a file's start Identify and Describe look at.
const HeadSize = 64

const (
	archiveMagic = "!<arch>\n"
	thinMagic    = "!<thin>\n"
	xzMagic      = "\xfd7zXZ\x00"
	zstdMagic    = "\x28\xb5\x2f\xfd"
	gzipMagic    = "\x1f\x8b"

	// A zstd stream may open with a skippable frame, whose magic number may have any low four bits.
	zstdSkippableMagic = 0x184d2a50
	zstdSkippableFree  = 0xf
)

// Identify returns the format of the file that starts with head.
func Identify(head []byte) Kind {
	switch {
	case startsWith(head, elf.ELFMAG):
		return ELF
	case startsWith(head, archiveMagic):
		return Archive
	case startsWith(head, thinMagic):
		return ThinArchive
	case startsWith(head, xzMagic):
		return XZ
	case startsWith(head, zstdMagic),
		len(head) >= 4 && binary.LittleEndian.Uint32(head)&^zstdSkippableFree == zstdSkippableMagic:
		return Zstd
	case startsWith(head, gzipMagic):
		return Gzip
	case gsymfile.HasMagic(head):
		return GSYM
	}
	return Unknown
}

// foreignFormats lists the files that people mistake for ELF.
var foreignFormats = []struct {
	what   string
	magics []string
}{
	{"a Mach-O file", []string{"\xfe\xed\xfa\xce", "\xce\xfa\xed\xfe", "\xfe\xed\xfa\xcf", "\xcf\xfa\xed\xfe"}},
	{"a Mach-O universal binary or a Java class file", []string{"\xca\xfe\xba\xbe", "\xca\xfe\xba\xbf"}},
	{"a PE file (a Windows or EFI program, or a bootable kernel image)", []string{"MZ"}},
	{"a PDB file", []string{"Microsoft C/C++ MSF"}},
	{"a script", []string{"#!"}},
	{"a WebAssembly module", []string{"\x00asm"}},
	{"LLVM bitcode", []string{"BC\xc0\xde", "\xde\xc0\x17\x0b"}},
	{"a Go object file", []string{"go object "}},
	{"a zip archive", []string{"PK\x03\x04"}},
	{"an RPM package", []string{"\xed\xab\xee\xdb"}},
	{"compressed with bzip2", []string{"BZh"}},
	{"compressed with LZ4", []string{"\x04\x22\x4d\x18", "\x02\x21\x4c\x18"}},
	{"a Git LFS pointer", []string{"version https://git-lfs"}},
	{"a linker script", []string{"/* GNU ld script", "INPUT(", "INPUT (", "GROUP(", "GROUP (", "OUTPUT_FORMAT("}},
}

// IsCutMagic reports whether head is the start of an ELF file that was cut off within its magic
// number.
func IsCutMagic(head []byte) bool {
	return len(head) > 0 && strings.HasPrefix(elf.ELFMAG, string(head))
}

// Describe says, for an error message, why a file of the kind Unknown or GSYM cannot be read as ELF.
func Describe(head []byte) string {
	const notELF = "not an ELF file"
	if len(head) == 0 {
		return "the file is empty"
	}
	if IsCutMagic(head) {
		return "the file is truncated: it ends inside the ELF header"
	}
	if gsymfile.HasMagic(head) {
		return notELF + ": it is a GSYM file"
	}
	for _, f := range foreignFormats {
		if slices.ContainsFunc(f.magics, func(magic string) bool { return startsWith(head, magic) }) {
			return notELF + ": it is " + f.what
		}
	}
	// head may end inside a UTF-8 character, which does not make it binary.
	text := strings.TrimRight(string([]rune(string(head))), string(unicode.ReplacementChar))
	if text != "" && !strings.ContainsFunc(text, isBinary) {
		return notELF + ": it is text"
	}
	return notELF
}

func isBinary(r rune) bool {
	return r == unicode.ReplacementChar || unicode.IsControl(r) && !unicode.IsSpace(r)
}

func startsWith(b []byte, magic string) bool { return bytes.HasPrefix(b, []byte(magic)) }
