package layout

import (
	"bytes"
	"debug/dwarf"
	"math/big"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/integer"
)

type sign uint8

const (
	signUnknown sign = iota
	signed
	unsigned
)

// maxIntegerSize bounds a constant, whose decimal form costs more than linear time.
const maxIntegerSize = 1024

// An integerFormat is what a constant's type adds to its form.
type integerFormat struct {
	sign sign
	size int64
}

func (b *builder) integerFormat(t program.Entry) integerFormat {
	format := integerFormat{size: b.sizeOf(t)}
	for n := 0; n < maxDepth; n++ {
		t = b.underlying(t)
		switch encoding, ok := t.Constant(dwarf.AttrEncoding); {
		case integer.Encoding(encoding).IsSigned():
			format.sign = signed
		case ok:
			format.sign = unsigned
		case t.Tag() == dwarf.TagEnumerationType || t.Tag() == dwarf.TagSubrangeType:
			t = b.typeOf(t)
			continue
		}
		return format
	}
	b.tooLarge()
	return format
}

// integer returns the number that a constant of e stands for. It is never nil.
func (b *builder) integer(e program.Entry, v *die.Value, format integerFormat) *big.Int {
	n := new(big.Int)
	var width int64 // of the bits that n holds, in bytes
	switch {
	case v.Signed():
		if n.SetInt64(int64(v.Uint)); n.Sign() < 0 && format.sign == unsigned && 0 < format.size && format.size <= maxIntegerSize {
			integer.Wrap(n, int(min(format.size, 8)), false)
		}
		return n
	case v.Form == die.FormUdata:
		n.SetUint64(v.Uint)
		width = format.size
	case v.IsConstant():
		n.SetUint64(v.Uint)
		width = dataWidth(v.Form)
	case (v.Class == die.ClassBlock || v.Class == die.ClassConstant) && len(v.Bytes) <= maxIntegerSize:
		n, width = integer.FromBytes(v.Bytes, e.Unit.Section.BigEndian), int64(len(v.Bytes))
		b.spend(len(v.Bytes))
	default:
		b.fail(e.Errorf("form %#x does not hold a number of at most %d bytes", uint16(v.Form), maxIntegerSize))
	}
	if format.sign == signed && width > 0 && int64(n.BitLen()) == 8*width && (width >= format.size || extendsSign(e)) {
		integer.Wrap(n, int(width), true)
	}
	return n
}

func dataWidth(form die.Form) int64 {
	switch form {
	case die.FormData1:
		return 1
	case die.FormData2:
		return 2
	case die.FormData4:
		return 4
	}
	return 8
}

// extendsSign reports whether a constant of e is negative when its form is narrower than its
// signed type and has its top bit set. The standard leaves that open. GCC writes 200 as the byte
// 0xc8 and keeps DW_FORM_sdata for negative numbers; LLVM means -56 by that byte, and writes
// discriminants so, but not enumerators or bounds.
func extendsSign(e program.Entry) bool {
	if c := compilerOf(e.Unit); c != unknownCompiler {
		return c != gcc
	}
	return e.Tag() == dwarf.TagVariant
}

type compiler uint8

const (
	unknownCompiler compiler = iota // type units and partial units name none
	gcc
	otherCompiler
)

func compilerOf(u *program.Unit) compiler {
	root, _ := u.Root()
	v, _ := root.Value(dwarf.AttrProducer)
	if !v.Class.IsString() {
		return unknownCompiler
	}
	switch producer, err := u.String(&v); {
	case err != nil:
		return unknownCompiler
	case bytes.HasPrefix(producer, []byte("GNU ")):
		return gcc
	}
	return otherCompiler
}
