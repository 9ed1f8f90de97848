package locations

import (
	"debug/dwarf"
	"fmt"
	"math"
	"math/big"
	"strconv"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/integer"
)

// constant decodes an attribute that holds the value itself.
func (a *attribute) constant() (l Location, err error) {
	v := &a.stored
	switch {
	case v.IsConstant():
		l = Location{Kind: Constant, IsValue: true, Value: v.Uint}
	case v.Class == die.ClassBlock, v.Form == die.FormData16:
		l = a.bytesConstant(v.Bytes)
	case v.Class.IsString():
		s, err := a.storedUnit.String(v)
		if err == nil {
			err = a.spend(a.holder, len(s))
		}
		return Location{Kind: Constant, IsValue: true, Bytes: append([]byte{}, s...), Literal: strconv.Quote(string(s))}, err
	case v.Class.IsAddress():
		stored, err := a.storedUnit.Address(v)
		if err != nil {
			return l, err
		}
		placed, err := a.holder.Unit.Address(&a.placed)
		l = a.static(stored, placed)
		l.IsValue = l.Kind != OptimizedOut
		return l, err
	default:
		return l, a.holder.Errorf("form %#x does not hold a constant", uint16(v.Form))
	}
	if err := a.spend(a.holder, len(l.Bytes)); err != nil {
		return l, err
	}
	err = a.typeConstant(&l)
	return l, err
}

func (a *attribute) bytesConstant(data []byte) Location {
	l := Location{Kind: Constant, IsValue: true, Bytes: append([]byte{}, data...)}
	if 0 < len(data) && len(data) <= 8 {
		section := wire.Section{Data: data, BigEndian: a.holder.Unit.Section.BigEndian}
		c := section.At(0)
		l.Value = c.Uint(uint8(len(data)))
	}
	return l
}

func signExtend(v, bits uint64) int64 { return int64(v<<(64-bits)) >> (64 - bits) }

func truncate(v, bits uint64) uint64 { return v << (64 - bits) >> (64 - bits) }

func hexBytes(data []byte) string { return fmt.Sprintf("{% x}", data) }

// fitConstant cuts a constant down to its piece, which has no type.
func (a *attribute) fitConstant(l *Location, piece *Piece) {
	if l.Bytes != nil {
		l.Literal = hexBytes(l.Bytes)
		return
	}
	if piece.BitOffset == 0 && piece.BitSize < 64 {
		l.Value = truncate(l.Value, piece.BitSize)
	}
	l.Literal = fmt.Sprintf("%#x", l.Value)
}

// typeConstant reads a constant as the variable's type does. Compilers choose the shortest
// encoding, so -1 may stand for the largest unsigned value, or the reverse.
func (a *attribute) typeConstant(l *Location) error {
	var encoding integer.Encoding
	var size uint64
	if attr := a.stored.Attr; attr == dwarf.AttrLocation || attr == dwarf.AttrConstValue {
		var err error
		if encoding, size, err = scalarOf(a.subject); err != nil {
			return err
		}
	}
	signed, whole := encoding.IsSigned(), encoding.IsWhole()
	const widestInteger = 64
	switch bits, n := 8*size, len(l.Bytes); {
	case whole && 8 < n && n <= widestInteger:
		l.Literal = integer.Wrap(integer.FromBytes(l.Bytes, a.holder.Unit.Section.BigEndian), n, signed).String()
	case whole && 8 < size && size <= widestInteger && a.stored.Signed():
		l.Literal = integer.Wrap(big.NewInt(int64(l.Value)), int(size), signed).String()
	case l.Bytes != nil && (uint64(n) != size || n > 8 || encoding == 0):
		l.Literal = hexBytes(l.Bytes)
	case encoding == integer.Float && size == 4:
		l.Value = truncate(l.Value, bits)
		l.Literal = strconv.FormatFloat(float64(math.Float32frombits(uint32(l.Value))), 'g', -1, 32)
	case encoding == integer.Float && size == 8:
		l.Literal = strconv.FormatFloat(math.Float64frombits(l.Value), 'g', -1, 64)
	case signed && 0 < size && size <= 8:
		l.Value = uint64(signExtend(l.Value, bits))
		l.Literal = strconv.FormatInt(int64(l.Value), 10)
	case encoding == integer.Address && 0 < size && size <= 8:
		l.Value = truncate(l.Value, bits)
		l.Literal = fmt.Sprintf("%#x", l.Value)
	case whole && 0 < size && size <= 8:
		l.Value = truncate(l.Value, bits)
		l.Literal = strconv.FormatUint(l.Value, 10)
	case a.stored.Signed() || !a.stored.IsConstant() && (signed || !whole):
		l.Literal = strconv.FormatInt(int64(l.Value), 10)
	default:
		l.Literal = strconv.FormatUint(l.Value, 10)
	}
	return nil
}

// scalarOf returns the encoding and size of e's type. The encoding is 0 unless it is a scalar.
func scalarOf(e program.Entry) (encoding integer.Encoding, size uint64, err error) {
	const maxAliases = 64
	for range maxAliases {
		if e, err = typeOf(e); !e.Valid() {
			return 0, 0, err
		}
		if e, err = e.PastStub(); err != nil {
			return 0, 0, err
		}
		size, _ = e.Constant(dwarf.AttrByteSize)
		if code, ok := e.Constant(dwarf.AttrEncoding); ok { // a base type, or one of GCC's enums
			return integer.Encoding(code), size, nil
		}
		switch e.Tag() {
		case dwarf.TagPointerType, dwarf.TagReferenceType, dwarf.TagRvalueReferenceType:
			return integer.Address, uint64(e.Unit.AddrSize), nil
		case dwarf.TagTypedef, dwarf.TagConstType, dwarf.TagVolatileType, dwarf.TagRestrictType, dwarf.TagAtomicType, dwarf.TagEnumerationType, dwarf.TagSubrangeType:
		default:
			return 0, size, nil
		}
	}
	return 0, 0, nil
}

// typeOf returns the type that e or one of its origins has, or the zero Entry.
func typeOf(e program.Entry) (program.Entry, error) {
	holder, err := e.Holder(dwarf.AttrType)
	if err != nil {
		return program.Entry{}, err
	}
	return holder.Ref(dwarf.AttrType)
}
