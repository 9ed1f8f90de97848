package sections

import (
	"github.com/dwarfdump/dwarfdump/internal/dump/listtext"
	"github.com/dwarfdump/dwarfdump/internal/text"
)

// formatName names the 32-bit or the 64-bit format.
func formatName(offsetSize uint8) string {
	if offsetSize == 8 {
		return "DWARF64"
	}
	return "DWARF32"
}

// digits returns the number of hexadecimal digits in that many bytes.
func digits(size uint8) int { return 2 * int(size) }

// printLength prints the fields with which most headers start.
func printLength(w *text.Writer, length uint64, offsetSize uint8, version uint16) {
	w.Printf("length = 0x%0*x, format = %s, version = 0x%04x", digits(offsetSize), length, formatName(offsetSize), version)
}

// printOffset prints the offset with which a line starts.
func printOffset(w *text.Writer, off uint64) {
	w.Hex(off, 8)
	w.String(": ")
}

// printRange prints a half-open range.
func printRange(w *text.Writer, low, high uint64, size uint8) {
	w.Buf = listtext.AppendRange(w.Buf, low, high, size)
}
