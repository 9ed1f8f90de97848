package evaluate

import (
	"debug/elf"
	"math"
	"math/big"
)

// register returns the contents of a register as a value of type t.
func (e *Expression) register(number uint64, t Type) (Value, error) {
	data, err := e.registerBytes(number, t.Size, t.Class == Float)
	if err != nil {
		return Value{}, err
	}
	if t.Class != Generic && uint64(len(data)) < t.Size {
		return Value{}, Unavailable("a value of %d bytes lies in register %d, which has %d", t.Size, number, len(data))
	}
	return FromBytes(t, data, e.BigEndian), nil
}

// A floatFormat says how a register holds a floating-point number that is narrower than the register.
type floatFormat uint8

const (
	lowBytes  floatFormat = iota // in its low-order bytes, like an integer
	highBytes                    // in its high-order bytes: s390's floating-point and vector registers
	asDouble                     // converted to a double: PowerPC's floating-point registers
	asX87                        // converted to the 80-bit format: x86's st0 to st7
)

func floatFormatOf(processor elf.Machine, number uint64) floatFormat {
	within := func(first, last uint64) bool { return first <= number && number <= last }
	switch {
	case processor == elf.EM_X86_64 && within(33, 40), processor == elf.EM_386 && within(11, 18):
		return asX87
	case (processor == elf.EM_PPC || processor == elf.EM_PPC64) && within(32, 63):
		return asDouble
	case processor == elf.EM_S390 && (within(16, 31) || within(68, 83)):
		return highBytes
	}
	return lowBytes
}

// X87Size is the size in bytes of a number in x86's 80-bit floating-point format, without padding.
const X87Size = 10

// registerBytes returns the contents of a register that holds an object of size bytes. It undoes the
// register's floatFormat, so that the object is the low-order bytes of the result.
func (e *Expression) registerBytes(number, size uint64, isFloat bool) ([]byte, error) {
	data, err := e.Register(number)
	if err != nil {
		return nil, err
	}
	if len(data) == 0 {
		return nil, Unavailable("register %d is empty", number)
	}
	have, t := uint64(len(data)), Type{Float, size}
	switch format := floatFormatOf(e.Processor, number); {
	case format == highBytes:
		return data[:min(size, have)], nil
	case format == asDouble && size == 4 && have == 8 && isFloat:
		return fromFloat(t, FromBytes(Type{Float, 8}, data, e.BigEndian).float()).Bytes(e.BigEndian), nil
	case format == asX87 && t.isFloat() && have >= X87Size: // the parameter isFloat is not needed: st0 to st7 hold only floats
		return fromX87(t, data).Bytes(false), nil
	case format == asX87 && have >= X87Size && size <= 16: // a long double, padded with zeros
		return FromBytes(t, data[:X87Size], false).Bytes(false), nil
	}
	return data, nil
}

// fromX87 rounds a number in the 80-bit format to t.
func fromX87(t Type, data []byte) Value {
	const signBit, infinite, bias, fractionBits = 0x8000, 0x7fff, 16383, 63
	word := Type{Size: 8}
	mantissa, high := FromBytes(word, data[:8], false).Uint64(), FromBytes(word, data[8:X87Size], false).Uint64()
	exact := new(big.Float).SetUint64(mantissa)
	switch exponent := int(high &^ signBit); {
	case exponent != infinite:
		exact.SetMantExp(exact, exponent-bias-fractionBits)
	case mantissa<<1 != 0:
		return fromFloat(t, math.NaN())
	default:
		exact.SetInf(false)
	}
	if high&signBit != 0 {
		exact.Neg(exact)
	}
	return roundTo(t, exact)
}

// RegisterAddress returns the contents of a register, cut to the size of an address.
func (e Expression) RegisterAddress(number uint64) (uint64, error) {
	v, err := e.register(number, e.genericType())
	return v.Uint64(), err
}
