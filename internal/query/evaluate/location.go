package evaluate

import (
	"math"
)

type locationKind uint8

const (
	undecided  locationKind = iota // no operation has ended the location yet
	inMemory                       // value is the object's address
	inRegister                     // number is the register
	onStack                        // value is the object (DW_OP_stack_value)
	inBlock                        // block is the object (DW_OP_implicit_value)
	missing                        // reason says why the object cannot be read
)

// A location is where an object, or one piece of it, lies (DWARF 5, section 2.6.1.1).
type location struct {
	kind   locationKind
	number uint64
	value  Value
	block  []byte
	reason string
}

type piece struct {
	location
	bitSize, bitOffset uint64
}

// location returns the location that the operations since the last piece describe.
func (s *stack) location() location {
	switch {
	case s.ended.kind != undecided:
		return s.ended
	case len(s.values) > 0:
		return location{kind: inMemory, value: s.pick(0)}
	}
	return location{kind: missing, reason: "the value, or a piece of it, is optimized out"}
}

// Address runs a location expression, and returns the address of the object. The error is
// ErrUnavailable unless the object lies in memory, in one piece.
func (e Expression) Address() (uint64, error) {
	s := &stack{}
	if err := e.run(s); err != nil {
		return 0, err
	}
	last := s.location()
	switch {
	case s.pieces == nil && last.kind == inMemory:
		return last.value.Uint64(), nil
	case s.pieces == nil && last.kind == missing:
		return 0, Unavailable("%s", last.reason)
	}
	return 0, Unavailable("the value has no address here")
}

// An Object describes what Expression.Read is to read. An expression says where an object is, but not
// its size or type.
type Object struct {
	BitSize   uint64
	BitOffset uint64 // where in the location the object starts, as in DW_OP_bit_piece
	Float     bool   // the object is a floating-point number
	// HoldsData reports whether any of the bits [from, to) of the object is not padding. Padding
	// needs no location, and reads as zeros. If HoldsData is nil, every bit is data.
	HoldsData func(from, to uint64) bool
	// HoldsFloat reports whether a floating-point number, such as a member, starts at a bit of the object.
	// It may be nil.
	HoldsFloat func(bit uint64) bool
}

// Read runs a location expression, and returns the object's bytes as memory would hold them. If the
// object ends within a byte, it takes the low bits of that byte on a little-endian machine, and the
// high bits on a big-endian one. Read allocates little more than it has been able to read, but the caller must
// bound o.BitSize, since padding needs no reading.
func (e Expression) Read(o Object) ([]byte, error) {
	s := &stack{}
	if err := e.run(s); err != nil {
		return nil, err
	}
	switch {
	case s.pieces == nil:
		s.pieces = []piece{{s.location(), o.BitSize, o.BitOffset}}
	case s.ended.kind != undecided || len(s.values) > 0:
		return nil, e.Errorf("an expression goes on after its last piece")
	default: // compilers omit the last piece if it is optimised out, so add a missing piece for the rest
		s.pieces = append(s.pieces, piece{location: s.location(), bitSize: math.MaxUint64})
	}
	data := []byte{}
	growTo := func(bits uint64) { data = append(data, make([]byte, (bits+7)/8-uint64(len(data)))...) }
	var filled uint64
	for _, p := range s.pieces {
		if filled == o.BitSize {
			break
		}
		wanted := min(p.bitSize, o.BitSize-filled)
		afterX87 := o.Float && filled == 8*X87Size // Clang describes only the first 10 bytes of a long double
		isPadding := p.kind == missing && (afterX87 || o.HoldsData != nil && !o.HoldsData(filled, filled+wanted))
		if !isPadding && wanted > 0 {
			isFloat := o.Float && p.bitSize == o.BitSize || p.kind == inRegister && o.HoldsFloat != nil && o.HoldsFloat(filled)
			source, first, err := e.pieceBytes(&p, wanted, isFloat)
			if err != nil {
				return nil, err
			}
			if p.kind == inMemory && wanted == o.BitSize && first == 0 && wanted%8 == 0 {
				return source, nil
			}
			growTo(filled + wanted)
			copyBits(data, filled, source, first, wanted, e.BigEndian)
		}
		filled += wanted
	}
	growTo(o.BitSize)
	return data, nil
}

// pieceBytes fetches a piece, of which the given number of bits are wanted. It returns bytes that
// contain those bits, and the number of the bit in them at which the piece starts.
func (e *Expression) pieceBytes(p *piece, bits uint64, isFloat bool) (data []byte, first uint64, err error) {
	switch p.kind {
	case missing:
		return nil, 0, Unavailable("%s", p.reason)
	case inMemory:
		first = p.bitOffset % 8
		data, err = e.memory((p.value.Uint64()+p.bitOffset/8)&e.Encoding.MaxAddress(), (first+bits+7)/8)
		return data, first, err
	case inBlock:
		data = p.block
	case onStack:
		// A piece may be wider than the value. The value can be extended if it has a type, or is
		// a literal. The high bits of any other generic value are unknown.
		v := p.value
		if v.isInteger() && (v.Class != Generic || v.isLiteral) && p.bitSize <= 8*maxValueSize {
			v = FromBigInt(Type{v.Class, max(v.Size, (p.bitSize+7)/8)}, v.integer())
		}
		data = v.Bytes(e.BigEndian)
	case inRegister:
		data, err = e.registerBytes(p.number, (p.bitOffset+p.bitSize+7)/8, isFloat)
	}
	if err != nil {
		return nil, 0, err
	}
	size := 8 * uint64(len(data))
	if p.bitOffset > size || p.bitSize > size-p.bitOffset {
		return nil, 0, Unavailable("a value of %d bits lies in a place that has %d", p.bitSize, size)
	}
	if e.BigEndian && p.kind != inBlock { // the offset counts from the least significant bit
		return data, size - p.bitOffset - p.bitSize, nil
	}
	return data, p.bitOffset, nil
}

// memory reads size bytes in steps that double, so that a size which is junk fails before much is allocated.
func (e *Expression) memory(addr, size uint64) (data []byte, err error) {
	const firstStep = 1 << 16
	for done := uint64(0); done < size && err == nil; done = uint64(len(data)) {
		data = append(data, make([]byte, min(size-done, max(done, firstStep)))...)
		err = e.ReadMemory(data[done:], addr+done)
	}
	return data, err
}

// copyBits copies n bits, starting at srcBit, to the bits of dst that start at dstBit. Those bits of dst
// must be zero. Bit 0 is the low bit of the first byte, or the high bit if bigEndian.
func copyBits(dst []byte, dstBit uint64, src []byte, srcBit, n uint64, bigEndian bool) {
	if dstBit%8 == 0 && srcBit%8 == 0 {
		inFullBytes := n &^ 7
		copy(dst[dstBit/8:], src[srcBit/8:][:inFullBytes/8])
		dstBit, srcBit, n = dstBit+inFullBytes, srcBit+inFullBytes, n-inFullBytes
	}
	var mirror uint64 // 7 reverses the numbering of the bits in a byte
	if bigEndian {
		mirror = 7
	}
	for i := range n {
		bit := src[(srcBit+i)/8] >> ((srcBit+i)%8 ^ mirror) & 1
		dst[(dstBit+i)/8] |= bit << ((dstBit+i)%8 ^ mirror)
	}
}
