package evaluate

import (
	"cmp"
	"math"
	"math/big"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/decode/expr"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// A Class says how arithmetic treats the bits of a value.
type Class uint8

// The classes.
const (
	// Generic is the standard's generic type: an integer as wide as an address. Each operation decides
	// whether to treat it as signed.
	Generic  Class = iota
	Signed         // an integer in two's complement
	Unsigned       // an integer that is never negative
	Float          // an IEEE 754 number; arithmetic needs a size of 4 or 8 bytes
	// Opaque is a value that can be moved but not computed with, such as a decimal or complex number.
	Opaque
)

// A Type is the type of a value on the stack (DWARF 5, section 2.5.1).
type Type struct {
	Class Class
	Size  uint64 // in bytes
}

// maxValueSize is the largest size of a value in bytes. An operation stores such a size in one byte.
const maxValueSize = 255

// FitsStack reports whether a value on the stack can have the type's size.
func (t Type) FitsStack() bool { return 0 < t.Size && t.Size <= maxValueSize }

func (t Type) width() uint { return 8 * uint(t.Size) }

func (t Type) isInteger() bool { return t.Class <= Unsigned }

// isFloat reports whether t is float32 or float64, the floating-point types that Go can compute in.
func (t Type) isFloat() bool { return t.Class == Float && (t.Size == 4 || t.Size == 8) }

// A Value is an element of the stack.
type Value struct {
	Type
	bits *big.Int // the bit pattern as an unsigned number; shared between copies, so never modified
	// isLiteral says that the value is a constant of the expression that is not negative and was not cut
	// to fit the stack. So it can be extended with zeros to any width.
	isLiteral bool
}

var one = big.NewInt(1)

// FromBigInt returns n in two's complement, cut to the size of t.
func FromBigInt(t Type, n *big.Int) Value {
	mask := new(big.Int).Lsh(one, t.width())
	mask.Sub(mask, one)
	return Value{Type: t, bits: mask.And(n, mask)}
}

// FromUint64 returns the value whose bit pattern is n, cut or extended with zeros to the size of t.
func FromUint64(t Type, n uint64) Value { return FromBigInt(t, new(big.Int).SetUint64(n)) }

// FromBytes is like FromUint64 for an unsigned number of any length, given as bytes.
func FromBytes(t Type, data []byte, bigEndian bool) Value {
	return FromBigInt(t, wire.BigUint(data, bigEndian))
}

// Bytes returns the value as it would lie in memory.
func (v Value) Bytes(bigEndian bool) []byte {
	data := v.bits.FillBytes(make([]byte, v.Size))
	if !bigEndian {
		slices.Reverse(data)
	}
	return data
}

// Uint64 returns the low 64 bits of the bit pattern, or 0 for the zero Value.
func (v Value) Uint64() uint64 {
	return v.Reinterpret(Type{Size: 8}).bits.Uint64()
}

// Int64 is like Uint64, but first extends the sign of a value whose class is not Unsigned.
func (v Value) Int64() int64 {
	if v.bits == nil {
		return 0
	}
	return int64(FromBigInt(Type{Size: 8}, v.integer()).Uint64())
}

// Reinterpret returns the value's bit pattern as a value of type t, cut or extended with zeros.
func (v Value) Reinterpret(t Type) Value { return FromBigInt(t, cmp.Or(v.bits, new(big.Int))) }

func (v Value) hasTopBit() bool { return uint(v.bits.BitLen()) == v.width() }

func (v Value) signed() *big.Int {
	if !v.hasTopBit() {
		return v.bits
	}
	n := new(big.Int).Lsh(one, v.width())
	return n.Sub(v.bits, n)
}

// integer returns the number that v stands for. A generic value counts as signed.
func (v Value) integer() *big.Int {
	if v.Class == Unsigned {
		return v.bits
	}
	return v.signed()
}

func (v Value) float() float64 {
	if v.Size == 4 {
		return float64(math.Float32frombits(uint32(v.Uint64())))
	}
	return math.Float64frombits(v.Uint64())
}

func fromFloat(t Type, f float64) Value {
	if t.Size == 4 {
		return FromUint64(t, uint64(math.Float32bits(float32(f))))
	}
	return FromUint64(t, math.Float64bits(f))
}

func unsupportedTypes(code expr.Opcode) error {
	return Unavailable("%s is not supported for the types of its operands", code)
}

func unary(code expr.Opcode, v Value) (Value, error) {
	switch {
	case v.isFloat() && code == expr.OpAbs:
		return fromFloat(v.Type, math.Abs(v.float())), nil
	case v.isFloat() && code == expr.OpNeg:
		return fromFloat(v.Type, -v.float()), nil
	case !v.isInteger():
		return v, unsupportedTypes(code)
	case code == expr.OpAbs:
		return FromBigInt(v.Type, new(big.Int).Abs(v.integer())), nil
	case code == expr.OpNeg:
		return FromBigInt(v.Type, new(big.Int).Neg(v.bits)), nil
	}
	return FromBigInt(v.Type, new(big.Int).Not(v.bits)), nil
}

// unify converts the two integer operands of an operation to one type, and returns false if that could
// change the result. The standard requires operands of one type, but Clang mixes generic values with
// typed ones. That is harmless unless the result depends on whether an operand is signed.
func unify(code expr.Opcode, a, b Value) (Value, Value, bool) {
	switch {
	case !a.isInteger() || !b.isInteger():
		return a, b, false
	case a.Type == b.Type:
		return a, b, true
	}
	t := a.Type
	if t.Class == Generic {
		t = b.Type
	}
	x, y := FromBigInt(t, a.integer()), FromBigInt(t, b.integer())
	switch code {
	case expr.OpPlus, expr.OpMinus, expr.OpMul, expr.OpAnd, expr.OpOr, expr.OpXor:
		return x, y, a.Class == Generic || b.Class == Generic || a.Size == b.Size
	}
	return x, y, x.signed().Cmp(a.integer()) == 0 && y.signed().Cmp(b.integer()) == 0 &&
		(t.Class == Signed || !x.hasTopBit() && !y.hasTopBit())
}

func binary(code expr.Opcode, a, b Value) (Value, error) {
	if a.isFloat() && a.Type == b.Type {
		return floatBinary(code, a, b)
	}
	a, b, ok := unify(code, a, b)
	if !ok {
		return a, unsupportedTypes(code)
	}
	x, y, n := a.integer(), b.integer(), new(big.Int)
	if y.Sign() == 0 && (code == expr.OpDiv || code == expr.OpMod) {
		return a, Unavailable("%s divides by zero", code)
	}
	switch code {
	case expr.OpPlus:
		n.Add(x, y)
	case expr.OpMinus:
		n.Sub(x, y)
	case expr.OpMul:
		n.Mul(x, y)
	case expr.OpDiv:
		n.Quo(x, y)
	case expr.OpMod:
		if a.Class == Generic { // the generic type's remainder is unsigned, although its division is signed
			x, y = a.bits, b.bits
		}
		n.Rem(x, y)
	case expr.OpAnd:
		n.And(x, y)
	case expr.OpOr:
		n.Or(x, y)
	case expr.OpXor:
		n.Xor(x, y)
	}
	return FromBigInt(a.Type, n), nil
}

func floatBinary(code expr.Opcode, a, b Value) (Value, error) {
	switch x, y := a.float(), b.float(); code {
	case expr.OpPlus:
		return fromFloat(a.Type, x+y), nil
	case expr.OpMinus:
		return fromFloat(a.Type, x-y), nil
	case expr.OpMul:
		return fromFloat(a.Type, x*y), nil
	case expr.OpDiv:
		return fromFloat(a.Type, x/y), nil
	}
	return a, unsupportedTypes(code)
}

func shift(code expr.Opcode, v, count Value) (Value, error) {
	if !v.isInteger() || !count.isInteger() {
		return v, unsupportedTypes(code)
	}
	by := v.width()
	if count.bits.IsUint64() {
		by = uint(min(count.bits.Uint64(), uint64(by)))
	}
	switch code {
	case expr.OpShl:
		return FromBigInt(v.Type, new(big.Int).Lsh(v.bits, by)), nil
	case expr.OpShr:
		return FromBigInt(v.Type, new(big.Int).Rsh(v.bits, by)), nil
	}
	return FromBigInt(v.Type, new(big.Int).Rsh(v.signed(), by)), nil
}

func compare(code expr.Opcode, a, b Value) (bool, error) {
	var order int
	if a.isFloat() && a.Type == b.Type {
		if math.IsNaN(a.float()) || math.IsNaN(b.float()) {
			return code == expr.OpNe, nil
		}
		order = cmp.Compare(a.float(), b.float())
	} else {
		a, b, ok := unify(code, a, b)
		if !ok {
			return false, unsupportedTypes(code)
		}
		order = a.integer().Cmp(b.integer())
	}
	switch code {
	case expr.OpEq:
		return order == 0, nil
	case expr.OpNe:
		return order != 0, nil
	case expr.OpLt:
		return order < 0, nil
	case expr.OpLe:
		return order <= 0, nil
	case expr.OpGt:
		return order > 0, nil
	}
	return order >= 0, nil
}

// convert executes DW_OP_convert: it keeps the number, where Reinterpret keeps the bits.
func convert(v Value, t Type) (Value, error) {
	switch {
	case v.Type == t:
		return v, nil
	case v.isFloat() && t.isFloat():
		return fromFloat(t, v.float()), nil
	case v.isFloat() && t.isInteger() && !math.IsNaN(v.float()) && !math.IsInf(v.float(), 0):
		n, _ := big.NewFloat(v.float()).Int(nil)
		return FromBigInt(t, n), nil
	case !v.isInteger():
		return v, unsupportedTypes(expr.OpConvert)
	}
	n := v.integer()
	if v.Class == Generic && t.Class == Unsigned {
		n = v.bits
	}
	switch {
	case t.isInteger():
		return FromBigInt(t, n), nil
	case t.isFloat():
		return roundTo(t, new(big.Float).SetInt(n)), nil
	}
	return v, unsupportedTypes(expr.OpConvert)
}

// roundTo returns the number of type t that is nearest to exact. It does not reach a float32 by way of
// a float64, which would round twice.
func roundTo(t Type, exact *big.Float) Value {
	if t.Size == 4 {
		f, _ := exact.Float32()
		return fromFloat(t, float64(f))
	}
	f, _ := exact.Float64()
	return fromFloat(t, f)
}
