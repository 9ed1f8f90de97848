package rust

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

// The parameters of Punycode (RFC 3492, section 5).
const (
	punyDigits                 = "abcdefghijklmnopqrstuvwxyz0123456789"
	punyBase                   = int64(len(punyDigits))
	minThreshold, maxThreshold = 1, 26
	skew, damp, initialBias    = 38, 700, 72
)

// punycode decodes an identifier that is not all ASCII (RFC 3492, section 6.2). Its ASCII characters come
// first. After the last underscore, numbers say which other characters to insert, and where.
func (d *decoder) punycode(text string) string {
	cut := strings.LastIndexByte(text, '_')
	decoded, numbers := []rune(text[:max(cut, 0)]), text[cut+1:]
	d.Spend(len(text))
	character, at, bias := int64(utf8.RuneSelf), int64(0), int64(initialBias)
	for divisor := int64(damp); numbers != "" && !d.Failed; divisor = 2 {
		var delta int64
		delta, numbers = d.punyNumber(numbers, bias)
		places := int64(len(decoded) + 1)
		bias = adaptBias(delta/divisor, places)
		character, at = character+(at+delta)/places, (at+delta)%places
		if d.Require(character <= utf8.MaxRune && utf8.ValidRune(rune(character))); !d.Failed {
			d.Spend(len(decoded) - int(at))
			decoded, at = slices.Insert(decoded, int(at), rune(character)), at+1
		}
	}
	return string(decoded)
}

// punyNumber reads a number of variable length, which ends at the first digit below its threshold.
func (d *decoder) punyNumber(text string, bias int64) (n int64, rest string) {
	weight := int64(1)
	for i := 0; i < len(text) && weight <= math.MaxInt32; i++ {
		digit := int64(strings.IndexByte(punyDigits, text[i]))
		if digit < 0 {
			break
		}
		n += digit * weight
		threshold := min(max(punyBase*int64(i+1)-bias, minThreshold), maxThreshold)
		if digit < threshold {
			return n, text[i+1:]
		}
		weight *= punyBase - threshold
	}
	d.Failed = true
	return 0, ""
}

// adaptBias returns the bias for the next number, from the last one after its division (RFC 3492, section 6.1).
func adaptBias(delta, places int64) (bias int64) {
	const steps = punyBase - minThreshold
	for delta += delta / places; delta > steps*maxThreshold/2; delta /= steps {
		bias += punyBase
	}
	return bias + (steps+1)*delta/(delta+skew)
}
