// Package expr decodes DWARF expressions (DWARF 5, sections 2.5, 2.6 and 7.7.1) without
// allocating. It does not evaluate them.
//
// It imports only wire and die.
package expr

import (
	"fmt"
	"math"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// An Op is one operation.
type Op struct {
	Code        Opcode
	Offset, End uint64    // within the expression
	Args        [2]uint64 // the operands in order; signed ones are sign-extended, a block's is its length
	Block       []byte    // aliases the expression, and ends at End
}

// RefersToInfo reports whether the first operand, just after the opcode, is an offset in
// .debug_info as wide as DW_FORM_ref_addr.
func (o *Op) RefersToInfo() bool { return operations[o.Code].operands[0] == InfoRef }

// Register returns the register, if the operation says that a value is in one.
func (o *Op) Register() (number uint64, ok bool) {
	if OpReg0 <= o.Code && o.Code <= OpReg31 {
		return uint64(o.Code - OpReg0), true
	}
	return o.Args[0], o.Code == OpRegx
}

// BaseRegister returns the register and the offset, if the operation pushes their sum.
func (o *Op) BaseRegister() (number uint64, offset int64, ok bool) {
	if OpBreg0 <= o.Code && o.Code <= OpBreg31 {
		return uint64(o.Code - OpBreg0), int64(o.Args[0]), true
	}
	return o.Args[0], int64(o.Args[1]), o.Code == OpBregx
}

// Literal returns the number, if the operation pushes one that it holds.
func (o *Op) Literal() (value uint64, ok bool) {
	if OpLit0 <= o.Code && o.Code <= OpLit31 {
		return uint64(o.Code - OpLit0), true
	}
	return o.Args[0], OpConst1u <= o.Code && o.Code <= OpConsts
}

// Piece returns the extent that DW_OP_piece or DW_OP_bit_piece gives.
func (o *Op) Piece() (bitSize, bitOffset uint64) {
	if o.Code == OpPiece {
		return min(o.Args[0], math.MaxUint64/8) * 8, 0
	}
	return o.Args[0], o.Args[1]
}

// A Reader steps through an expression. It does not enter the Block of an entry value.
// Setting End makes it jump.
type Reader struct {
	Op
	code      []byte
	encoding  die.Encoding
	bigEndian bool
	fault     string
}

// NewReader returns a Reader that stands before the first operation.
func NewReader(code []byte, enc die.Encoding, bigEndian bool) Reader {
	return Reader{code: code, encoding: enc, bigEndian: bigEndian}
}

// Next decodes the next operation. It returns false at the end, and at a fault, where
// Code and Offset are those of the bad operation.
func (r *Reader) Next() bool {
	if r.End >= uint64(len(r.code)) || r.fault != "" {
		return false
	}
	r.Code, r.Offset, r.Args, r.Block = Opcode(r.code[r.End]), r.End, [2]uint64{}, nil
	r.End++
	switch op := &operations[r.Code]; {
	case op.operands[0] != None:
		r.readOperands(op.operands)
	case op.name == "":
		r.fault = "unknown operation"
	}
	return r.fault == ""
}

// Err returns the fault that stopped Next. The caller adds where the expression lies.
func (r *Reader) Err() error {
	if r.fault == "" {
		return nil
	}
	return fmt.Errorf("%s at byte %d of an expression: %s", r.Code, r.Offset, r.fault)
}

const (
	llvmNop = 1

	// The last two spaces of DW_OP_WASM_location.
	wasmGlobalFixed   = 3
	wasmLocalIndirect = 4
)

// readOperands keeps nothing that its cursor returns by reference, so that the section stays on the stack.
func (r *Reader) readOperands(kinds [2]Operand) {
	section := wire.Section{Data: r.code, BigEndian: r.bigEndian}
	c := section.At(r.End)
	for i := 0; i < len(kinds) && kinds[i] != None; i++ {
		var v uint64
		known := true
		switch kind := kinds[i]; kind {
		case SLEB:
			v = uint64(c.SLEB())
		case ULEB, Register, BaseType:
			v = c.ULEB()
		case Unsigned1, Unsigned2, Unsigned4, Unsigned8:
			v = c.Uint(1 << (kind - Unsigned1))
		case Signed1, Signed2, Signed4, Signed8:
			v = uint64(c.Int(1 << (kind - Signed1)))
		case Address:
			v, known = c.Uint(r.encoding.AddrSize), r.encoding.AddrSize != 0
		case InfoRef:
			v, known = c.Uint(r.encoding.RefAddrSize()), r.encoding.RefAddrSize() != 0
		case Block, Block1, Expression:
			if kind == Block1 {
				v = c.Uint(1)
			} else {
				v = c.ULEB()
			}
			if c.Skip(v); c.Err() == nil {
				r.Block = r.code[c.Pos()-v : c.Pos() : c.Pos()]
			}
		case Encoded:
			v, known = ReadPointer(&c, uint8(r.Args[0]), r.encoding.AddrSize)
		case WASMIndex:
			if r.Args[0] == wasmGlobalFixed {
				v = c.Uint(4)
			} else {
				v, known = c.ULEB(), r.Args[0] <= wasmLocalIndirect
			}
		case LLVMUser:
			v = c.ULEB()
			known = v == llvmNop
		}
		if r.Args[i] = v; !known {
			r.fault = "an operand has an unknown encoding"
		}
	}
	if r.End = c.Pos(); c.Err() != nil {
		r.fault = "an operand is cut off or too large"
	}
}

// The formats in the low four bits of a DW_EH_PE encoding (Linux Standard Base, "DWARF Extensions").
const (
	pointerFormatMask = 0x0f

	pointerAbsolute = 0x00
	pointerULEB     = 0x01
	pointerUdata2   = 0x02
	pointerUdata8   = 0x04
	pointerSigned   = 0x08
	pointerSLEB     = 0x09
	pointerSdata2   = 0x0a
	pointerSdata8   = 0x0c
)

// ReadPointer reads a value in a DW_EH_PE encoding, and reports whether its format is a
// known one. It does not add the base that the high bits of the encoding name.
func ReadPointer(c *wire.Cursor, encoding, addrSize uint8) (v uint64, known bool) {
	switch format := encoding & pointerFormatMask; {
	case format == pointerAbsolute:
		return c.Uint(addrSize), addrSize != 0
	case format == pointerSigned:
		return uint64(c.Int(addrSize)), addrSize != 0
	case format == pointerULEB:
		return c.ULEB(), true
	case format == pointerSLEB:
		return uint64(c.SLEB()), true
	case pointerUdata2 <= format && format <= pointerUdata8:
		return c.Uint(2 << (format - pointerUdata2)), true
	case pointerSdata2 <= format && format <= pointerSdata8:
		return uint64(c.Int(2 << (format - pointerSdata2))), true
	}
	return 0, false
}
