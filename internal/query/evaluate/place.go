package evaluate

import (
	"math"

	"github.com/dwarfdump/dwarfdump/internal/decode/expr"
)

type placeKind uint8

const (
	unsaid     placeKind = iota
	inMemory             // at value
	inRegister           // number
	onStack              // value itself
	inBlock              // block itself
	missing              // for reason
)

// A place is where a value or a piece lies (DWARF 5, section 2.6.1.1).
type place struct {
	kind   placeKind
	number uint64
	value  Value
	block  []byte
	reason string
}

type piece struct {
	place
	bitSize, bitOffset uint64
}

// place returns what the operations since the last piece have said.
func (s *stack) place() place {
	switch {
	case s.ended.kind != unsaid:
		return s.ended
	case len(s.values) > 0:
		return place{kind: inMemory, value: s.pick(0)}
	}
	return place{kind: missing, reason: "the value, or a piece of it, is optimized out"}
}

func (s *stack) endPiece(op *expr.Op) {
	bitSize, bitOffset := op.Piece()
	s.pieces = append(s.pieces, piece{s.place(), bitSize, bitOffset})
	s.values, s.ended = s.values[:0], place{}
}

// Address runs a location, and returns where in memory it lies.
func (e Expression) Address() (uint64, error) {
	s := &stack{}
	if err := e.run(s); err != nil {
		return 0, err
	}
	last := s.place()
	switch {
	case s.pieces == nil && last.kind == inMemory:
		return last.value.Uint64(), nil
	case s.pieces == nil && last.kind == missing:
		return 0, Unavailable("%s", last.reason)
	}
	return 0, Unavailable("the value has no address here")
}

// An Object says what is wanted of a location.
type Object struct {
	BitSize   uint64
	BitOffset uint64 // in the location, as DW_OP_bit_piece gives it
	Float     bool
	// Used holds the bytes that matter. The others are padding, which pieces may leave out. It may be nil.
	Used func(from, to uint64) bool
}

// Read runs a location, and returns the object's bytes. If it does not fill the last, its bits
// come first in the order of the machine. The caller bounds the size.
func (e Expression) Read(o Object) ([]byte, error) {
	s := &stack{}
	if err := e.run(s); err != nil {
		return nil, err
	}
	switch {
	case s.pieces == nil:
		s.pieces = []piece{{s.place(), o.BitSize, o.BitOffset}}
	case s.ended.kind != unsaid || len(s.values) > 0:
		return nil, e.Errorf("an expression goes on after its last piece")
	default: // compilers leave out a last piece that is nowhere
		s.pieces = append(s.pieces, piece{place: s.place(), bitSize: math.MaxUint64})
	}
	data := make([]byte, (o.BitSize+7)/8)
	var filled uint64
	for _, p := range s.pieces {
		if filled == o.BitSize {
			break
		}
		wanted := min(p.bitSize, o.BitSize-filled)
		afterX87 := o.Float && filled == 8*X87Size // Clang gives a long double a piece of that size
		isPadding := p.kind == missing && (afterX87 || o.Used != nil && !o.Used(filled, filled+wanted))
		if !isPadding && wanted > 0 {
			source, first, err := e.source(&p, wanted, o.Float && p.bitSize == o.BitSize)
			if err != nil {
				return nil, err
			}
			copyBits(data, filled, source, first, wanted, e.BigEndian)
		}
		filled += wanted
	}
	return data, nil
}

// source returns bytes that hold the first bits of a piece, and the bit at which they start.
func (e *Expression) source(p *piece, bits uint64, isFloat bool) (data []byte, first uint64, err error) {
	switch p.kind {
	case missing:
		return nil, 0, Unavailable("%s", p.reason)
	case inMemory:
		first = p.bitOffset % 8
		data = make([]byte, (first+bits+7)/8)
		err = e.ReadMemory(data, (p.value.Uint64()+p.bitOffset/8)&e.Encoding.MaxAddress())
		return data, first, err
	case inBlock:
		data = p.block
	case onStack:
		// A piece may be wider than the stack. Only a type or a literal tells its high bits.
		v := p.value
		if v.isInteger() && (v.Class != Generic || v.literal) && p.bitSize <= 8*maxValueSize {
			v = Integer(Type{v.Class, max(v.Size, (p.bitSize+7)/8)}, v.integer())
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

// copyBits sets n bits of dst, which are clear. Bits count as the machine numbers them.
func copyBits(dst []byte, to uint64, src []byte, from, n uint64, bigEndian bool) {
	if to%8 == 0 && from%8 == 0 {
		whole := n &^ 7
		copy(dst[to/8:], src[from/8:][:whole/8])
		to, from, n = to+whole, from+whole, n-whole
	}
	var mirror uint64
	if bigEndian {
		mirror = 7
	}
	for i := range n {
		bit := src[(from+i)/8] >> ((from+i)%8 ^ mirror) & 1
		dst[(to+i)/8] |= bit << ((to+i)%8 ^ mirror)
	}
}
