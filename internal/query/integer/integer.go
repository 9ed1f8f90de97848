// Package integer reads constants of any width as their types do.
//
// It imports only the standard library.
package integer

import (
	"math/big"
	"slices"
)

// An Encoding is a DW_ATE constant (DWARF 5, table 7.11), or 0 for none.
type Encoding uint64

// The encodings that change how a constant reads.
const (
	Address      Encoding = 0x01
	boolean      Encoding = 0x02
	Float        Encoding = 0x04
	signed       Encoding = 0x05
	signedChar   Encoding = 0x06
	unsigned     Encoding = 0x07
	unsignedChar Encoding = 0x08
	signedFixed  Encoding = 0x0d
	utf          Encoding = 0x10
)

// IsSigned reports whether the top bit of a value makes it negative, in two's complement.
func (e Encoding) IsSigned() bool { return e == signed || e == signedChar || e == signedFixed }

// IsWhole reports whether a value is a whole number.
func (e Encoding) IsWhole() bool {
	return e == boolean || signed <= e && e <= unsignedChar || e == utf
}

// FromBytes returns the unsigned number that data holds.
func FromBytes(data []byte, bigEndian bool) *big.Int {
	if !bigEndian {
		data = slices.Clone(data)
		slices.Reverse(data)
	}
	return new(big.Int).SetBytes(data)
}

// Wrap sets n to what an integer of that many bytes makes of it, and returns it.
func Wrap(n *big.Int, size int, signed bool) *big.Int {
	modulus := new(big.Int).Lsh(big.NewInt(1), 8*uint(size))
	if n.Mod(n, modulus); signed && n.BitLen() == 8*size && size > 0 {
		n.Sub(n, modulus)
	}
	return n
}
