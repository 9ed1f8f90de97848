// Package text formats numbers, strings and JSON without allocating, and writes the output of
// parallel jobs in order.
//
// A string from the input may hold bytes that a terminal would act on. Each function here that
// takes a string says whether it escapes it. A function that does not is only for dwarfdump's own words.
package text

import (
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf8"
)

// hexPairs holds the two hexadecimal digits of each byte, with the first digit in the low 8 bits.
var hexPairs = func() (pairs [256]uint16) {
	for i := range pairs {
		pairs[i] = binary.LittleEndian.Uint16(hex.AppendEncode(nil, []byte{byte(i)}))
	}
	return pairs
}()

// PutHex8 writes v as eight hexadecimal digits.
func PutHex8(dst *[8]byte, v uint32) {
	binary.LittleEndian.PutUint64(dst[:], uint64(hexPairs[v>>24])|uint64(hexPairs[uint8(v>>16)])<<16|
		uint64(hexPairs[uint8(v>>8)])<<32|uint64(hexPairs[uint8(v)])<<48)
}

// AppendDigits appends v in hexadecimal, padded with zeros to width digits. A width above 16
// counts as 16.
func AppendDigits(b []byte, v uint64, width int) []byte {
	n := min(max((bits.Len64(v|1)+3)>>2, width), 16)
	if cap(b)-len(b) < 16 {
		b = slices.Grow(b, 16)
	}
	// Shift the wanted digits to the top of v, write eight or sixteen, and keep the first n.
	digits := (*[16]byte)(b[len(b) : len(b)+16])
	v <<= 4 * (16 - n) & 63
	if PutHex8((*[8]byte)(digits[:]), uint32(v>>32)); n > 8 {
		PutHex8((*[8]byte)(digits[8:]), uint32(v))
	}
	return b[:len(b)+n]
}

// AppendHex is AppendDigits with "0x" before the digits.
func AppendHex(b []byte, v uint64, width int) []byte {
	return AppendDigits(append(b, '0', 'x'), v, width)
}

// AppendUint appends v in decimal.
func AppendUint(b []byte, v uint64) []byte {
	switch {
	case v < 10:
		return append(b, '0'+byte(v))
	case v < 100:
		return append(b, '0'+byte(v/10), '0'+byte(v%10))
	case v < 1000:
		return append(b, '0'+byte(v/100), '0'+byte(v/10%10), '0'+byte(v%10))
	case v < 10000: // as most line numbers are
		return append(b, '0'+byte(v/1000), '0'+byte(v/100%10), '0'+byte(v/10%10), '0'+byte(v%10))
	}
	return strconv.AppendUint(b, v, 10)
}

// AppendInt appends v in decimal.
func AppendInt(b []byte, v int64) []byte {
	if v < 0 {
		return AppendUint(append(b, '-'), -uint64(v))
	}
	return AppendUint(b, uint64(v))
}

const spaces = "                                                                "

// AppendSpaces appends n spaces.
func AppendSpaces(b []byte, n int) []byte {
	for ; n > len(spaces); n -= len(spaces) {
		b = append(b, spaces...)
	}
	return append(b, spaces[:max(n, 0)]...)
}

// isPlainASCII reports whether s is printable ASCII, and so needs no escaping. If s is to be quoted, it must also have
// no quote or backslash. Nearly every string is plain, so it tests eight bytes at a time.
func isPlainASCII(s []byte, quoted bool) bool {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	// special is not zero if any byte of x needs escaping. Its four terms find a byte that is above
	// '~', is less than ' ', is a quote, or is a backslash.
	special := func(x uint64) uint64 {
		found := (x + ones) | (x - ones*' ')
		if quoted {
			found |= (x ^ ones*'"' - ones) | (x ^ ones*'\\' - ones)
		}
		return found & highs
	}
	if len(s) < 8 {
		x := uint64(ones * 'a')
		for _, c := range s {
			x = x<<8 | uint64(c)
		}
		return special(x) == 0
	}
	found := special(binary.LittleEndian.Uint64(s[len(s)-8:]))
	for ; len(s) > 32; s = s[32:] {
		found |= special(binary.LittleEndian.Uint64(s)) | special(binary.LittleEndian.Uint64(s[8:])) |
			special(binary.LittleEndian.Uint64(s[16:])) | special(binary.LittleEndian.Uint64(s[24:]))
	}
	for ; len(s) > 8; s = s[8:] {
		found |= special(binary.LittleEndian.Uint64(s))
	}
	return found == 0
}

// appendCString appends s as it would stand between the quotes of a C string, using only ASCII.
func appendCString(b, s []byte) []byte {
	if isPlainASCII(s, true) {
		return append(b, s...)
	}
	for _, c := range s {
		switch {
		case c == '"' || c == '\\':
			b = append(b, '\\', c)
		case c < ' ' || c > '~':
			b = appendEscapedByte(b, c)
		default:
			b = append(b, c)
		}
	}
	return b
}

func appendEscapedByte(b []byte, c byte) []byte {
	switch c {
	case '\t':
		return append(b, '\\', 't')
	case '\n':
		return append(b, '\\', 'n')
	}
	return append(b, '\\', '0'+c>>6, '0'+c>>3&7, '0'+c&7)
}

// AppendSafe appends s, and escapes only what a terminal would act on: control characters,
// characters that change the direction of text, and bytes that are not UTF-8. ESC becomes \033.
func AppendSafe(b, s []byte) []byte {
	if isPlainASCII(s, false) {
		return append(b, s...)
	}
	for len(s) > 0 {
		r, n := utf8.DecodeRune(s)
		if r == utf8.RuneError && n == 1 || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			for _, c := range s[:n] {
				b = appendEscapedByte(b, c)
			}
		} else {
			b = append(b, s[:n]...)
		}
		s = s[n:]
	}
	return b
}

// Safe returns s, escaped as AppendSafe does.
func Safe(s string) string { return string(AppendSafe(nil, []byte(s))) }

// AppendJSON appends s as a JSON string. A byte that is not UTF-8 becomes U+FFFD. Control
// characters are escaped even where JSON allows them, since the output may reach a terminal.
func AppendJSON(b, s []byte) []byte {
	b = append(b, '"')
	if isPlainASCII(s, true) {
		return append(append(b, s...), '"')
	}
	for _, r := range string(s) {
		switch {
		case r == '"' || r == '\\':
			b = append(b, '\\', byte(r))
		case r == '\n' || r == '\t':
			b = appendEscapedByte(b, byte(r))
		case r == '\r':
			b = append(b, '\\', 'r')
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			b = AppendDigits(append(b, '\\', 'u'), uint64(r), 4)
		default:
			b = utf8.AppendRune(b, r)
		}
	}
	return append(b, '"')
}
