package evaluate

import (
	"cmp"
	"math"
	"math/big"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/decode/expr"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// A Class says how the bits of a value are computed with.
type Class uint8

// The classes.
const (
	// Generic is an integer as wide as an address. Each operation says whether it is signed.
	Generic Class = iota
	Signed
	Unsigned
	Float
	// Opaque can be moved but not computed with, as a decimal or complex number.
	Opaque
)

// A Type is that of a value on the stack.
type Type struct {
	Class Class
	Size  uint64 // in bytes
}

// maxValueSize is the most that an operand of one byte can say.
const maxValueSize = 255

// FitsStack reports whether an operation can have the type.
func (t Type) FitsStack() bool { return 0 < t.Size && t.Size <= maxValueSize }

func (t Type) width() uint { return 8 * uint(t.Size) }

func (t Type) isInteger() bool { return t.Class <= Unsigned }

// isFloat reports whether Go can compute in the type.
func (t Type) isFloat() bool { return t.Class == Float && (t.Size == 4 || t.Size == 8) }

// A Value is an element of the stack.
type Value struct {
	Type
	bits *big.Int // not negative, and never changed
	// literal says that the expression spelled it out, so the width of the stack has cut nothing off.
	literal bool
}

var one = big.NewInt(1)

// Integer cuts n down to the type, in two's complement.
func Integer(t Type, n *big.Int) Value {
	mask := new(big.Int).Lsh(one, t.width())
	mask.Sub(mask, one)
	return Value{Type: t, bits: mask.And(n, mask)}
}

// Number returns the value whose bits are n.
func Number(t Type, n uint64) Value { return Integer(t, new(big.Int).SetUint64(n)) }

// FromBytes returns the value whose bits are the low ones of data.
func FromBytes(t Type, data []byte, bigEndian bool) Value {
	return Integer(t, wire.BigUint(data, bigEndian))
}

// Bytes returns the value as it would lie in memory.
func (v Value) Bytes(bigEndian bool) []byte {
	data := v.bits.FillBytes(make([]byte, v.Size))
	if !bigEndian {
		slices.Reverse(data)
	}
	return data
}

// Uint64 returns the low bits, or 0 for the zero Value.
func (v Value) Uint64() uint64 {
	if v.bits == nil {
		return 0
	}
	return Integer(Type{Size: 8}, v.bits).bits.Uint64()
}

// Int64 is Uint64 for the number that an integer stands for.
func (v Value) Int64() int64 {
	if v.bits == nil {
		return 0
	}
	return int64(Integer(Type{Size: 8}, v.integer()).Uint64())
}

// Reinterpret returns the value's bits in another type.
func (v Value) Reinterpret(t Type) Value { return Integer(t, cmp.Or(v.bits, new(big.Int))) }

func (v Value) topBit() bool { return uint(v.bits.BitLen()) == v.width() }

func (v Value) signed() *big.Int {
	if !v.topBit() {
		return v.bits
	}
	n := new(big.Int).Lsh(one, v.width())
	return n.Sub(v.bits, n)
}

// integer returns the number that v stands for. A generic one counts as signed.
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
		return Number(t, uint64(math.Float32bits(float32(f))))
	}
	return Number(t, math.Float64bits(f))
}

func cannot(code expr.Opcode) error {
	return Unavailable("%s is not supported for the types of its operands", code)
}

func unary(code expr.Opcode, v Value) (Value, error) {
	switch {
	case v.isFloat() && code == expr.OpAbs:
		return fromFloat(v.Type, math.Abs(v.float())), nil
	case v.isFloat() && code == expr.OpNeg:
		return fromFloat(v.Type, -v.float()), nil
	case !v.isInteger():
		return v, cannot(code)
	case code == expr.OpAbs:
		return Integer(v.Type, new(big.Int).Abs(v.integer())), nil
	case code == expr.OpNeg:
		return Integer(v.Type, new(big.Int).Neg(v.bits)), nil
	}
	return Integer(v.Type, new(big.Int).Not(v.bits)), nil
}

// unify gives two integers one type. The standard asks that they have it, but Clang mixes
// generic values with typed ones. That is sound unless the result depends on a sign.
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
	x, y := Integer(t, a.integer()), Integer(t, b.integer())
	switch code {
	case expr.OpPlus, expr.OpMinus, expr.OpMul, expr.OpAnd, expr.OpOr, expr.OpXor:
		return x, y, a.Class == Generic || b.Class == Generic || a.Size == b.Size
	}
	return x, y, x.signed().Cmp(a.integer()) == 0 && y.signed().Cmp(b.integer()) == 0 &&
		(t.Class == Signed || !x.topBit() && !y.topBit())
}

func binary(code expr.Opcode, a, b Value) (Value, error) {
	if a.isFloat() && a.Type == b.Type {
		return floatBinary(code, a, b)
	}
	a, b, ok := unify(code, a, b)
	if !ok {
		return a, cannot(code)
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
		if a.Class == Generic { // unsigned, though its division is signed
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
	return Integer(a.Type, n), nil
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
	return a, cannot(code)
}

func shift(code expr.Opcode, v, count Value) (Value, error) {
	if !v.isInteger() || !count.isInteger() {
		return v, cannot(code)
	}
	by := v.width()
	if count.bits.IsUint64() {
		by = uint(min(count.bits.Uint64(), uint64(by)))
	}
	switch code {
	case expr.OpShl:
		return Integer(v.Type, new(big.Int).Lsh(v.bits, by)), nil
	case expr.OpShr:
		return Integer(v.Type, new(big.Int).Rsh(v.bits, by)), nil
	}
	return Integer(v.Type, new(big.Int).Rsh(v.signed(), by)), nil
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
			return false, cannot(code)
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

func convert(v Value, t Type) (Value, error) {
	switch {
	case v.Type == t:
		return v, nil
	case v.isFloat() && t.isFloat():
		return fromFloat(t, v.float()), nil
	case v.isFloat() && t.isInteger() && !math.IsNaN(v.float()) && !math.IsInf(v.float(), 0):
		n, _ := big.NewFloat(v.float()).Int(nil)
		return Integer(t, n), nil
	case !v.isInteger():
		return v, cannot(expr.OpConvert)
	}
	n := v.integer()
	if v.Class == Generic && t.Class == Unsigned {
		n = v.bits
	}
	switch {
	case t.isInteger():
		return Integer(t, n), nil
	case t.isFloat():
		return roundTo(t, new(big.Float).SetInt(n)), nil
	}
	return v, cannot(expr.OpConvert)
}

// roundTo rounds once, where going through a float64 would round twice.
func roundTo(t Type, exact *big.Float) Value {
	if t.Size == 4 {
		f, _ := exact.Float32()
		return fromFloat(t, float64(f))
	}
	f, _ := exact.Float64()
	return fromFloat(t, f)
}
