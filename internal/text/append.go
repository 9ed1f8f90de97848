// Package text formats output without allocating, and writes the output of parallel jobs in order.
//
// It imports only parallel.
package text

import (
	"encoding/binary"
	"math/bits"
	"strconv"
	"unicode"
	"unicode/utf8"
)

// hex8 spreads the eight nibbles of v over eight bytes and turns each into its digit.
func hex8(v uint32) uint64 {
	x := uint64(v)
	x = (x | x<<16) & 0x0000ffff0000ffff
	x = (x | x<<8) & 0x00ff00ff00ff00ff
	x = (x | x<<4) & 0x0f0f0f0f0f0f0f0f
	letters := (x + 0x0606060606060606) >> 4 & 0x0101010101010101
	return x + 0x3030303030303030 + letters*('a'-'0'-10)
}

// AppendDigits appends v in hexadecimal, padded with zeros to at least width digits (at most 16).
func AppendDigits(b []byte, v uint64, width int) []byte {
	n := min(max((bits.Len64(v)+3)/4, width, 1), 16)
	if n > 8 {
		b = binary.BigEndian.AppendUint64(b, hex8(uint32(v>>32))<<(8*(16-n)&63))
		return binary.BigEndian.AppendUint64(b[:len(b)-(16-n)], hex8(uint32(v)))
	}
	b = binary.BigEndian.AppendUint64(b, hex8(uint32(v))<<(8*(8-n)&63))
	return b[:len(b)-(8-n)]
}

// AppendHex is AppendDigits after "0x".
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

// plain reports whether s is printable ASCII with no quote or backslash, as nearly every
// string is. It tests eight bytes at a time.
func plain(s []byte) bool {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	special := func(x uint64) uint64 {
		return (x | (x + ones) | (x - ones*' ') | (x ^ ones*'"' - ones) | (x ^ ones*'\\' - ones)) & highs
	}
	if len(s) < 8 {
		x := uint64(ones * 'a')
		for _, c := range s {
			x = x<<8 | uint64(c)
		}
		return special(x) == 0
	}
	found := special(binary.LittleEndian.Uint64(s[len(s)-8:]))
	for ; len(s) > 8; s = s[8:] {
		found |= special(binary.LittleEndian.Uint64(s))
	}
	return found == 0
}

// AppendEscaped appends s as the inside of a C string, in ASCII.
func AppendEscaped(b, s []byte) []byte {
	if plain(s) {
		return append(b, s...)
	}
	for _, c := range s {
		switch {
		case c == '"' || c == '\\':
			b = append(b, '\\', c)
		case c < ' ' || c > '~':
			b = appendEscape(b, c)
		default:
			b = append(b, c)
		}
	}
	return b
}

func appendEscape(b []byte, c byte) []byte {
	switch c {
	case '\t':
		return append(b, '\\', 't')
	case '\n':
		return append(b, '\\', 'n')
	}
	return append(b, '\\', '0'+c>>6, '0'+c>>3&7, '0'+c&7)
}

// AppendSafe appends s as it is, but escapes what a terminal would act on: control
// characters, and bytes that are not UTF-8.
func AppendSafe(b, s []byte) []byte {
	if plain(s) {
		return append(b, s...)
	}
	for len(s) > 0 {
		r, n := utf8.DecodeRune(s)
		if r == utf8.RuneError && n == 1 || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			for _, c := range s[:n] {
				b = appendEscape(b, c)
			}
		} else {
			b = append(b, s[:n]...)
		}
		s = s[n:]
	}
	return b
}

// Safe is AppendSafe for a string.
func Safe(s string) string { return string(AppendSafe(nil, []byte(s))) }

// AppendJSON appends s as a JSON string. A byte that is not UTF-8 becomes U+FFFD. Control
// characters are escaped even where JSON allows them, since the output may reach a terminal.
func AppendJSON(b, s []byte) []byte {
	b = append(b, '"')
	if plain(s) {
		return append(append(b, s...), '"')
	}
	for _, r := range string(s) {
		switch {
		case r == '"' || r == '\\':
			b = append(b, '\\', byte(r))
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			b = AppendDigits(append(b, '\\', 'u'), uint64(r), 4)
		default:
			b = utf8.AppendRune(b, r)
		}
	}
	return append(b, '"')
}
