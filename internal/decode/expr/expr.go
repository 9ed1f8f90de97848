// Package expr decodes DWARF expressions (DWARF 5, sections 2.5, 2.6 and 7.7.1): the programs for a
// stack machine that compute a value, or say where a variable lives. It does not evaluate them, and
// does not allocate.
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
	Args        [2]uint64 // the operands in order; signed ones are sign-extended, and a block is given by its length
	Block       []byte    // the bytes of a block operand, which are the last of the operation; aliases the expression
}

// RefersToInfo reports whether the first operand, just after the opcode, is an offset in
// .debug_info as wide as DW_FORM_ref_addr.
func (o *Op) RefersToInfo() bool { return operations[o.Code].operands[0] == InfoRef }

// Register returns the register that DW_OP_reg0 to DW_OP_reg31 or DW_OP_regx names. It returns
// false for any other operation.
func (o *Op) Register() (number uint64, ok bool) {
	if OpReg0 <= o.Code && o.Code <= OpReg31 {
		return uint64(o.Code - OpReg0), true
	}
	return o.Args[0], o.Code == OpRegx
}

// BaseRegister returns the register and the offset whose sum DW_OP_breg0 to DW_OP_breg31 or
// DW_OP_bregx pushes. It returns false for any other operation.
func (o *Op) BaseRegister() (number uint64, offset int64, ok bool) {
	if OpBreg0 <= o.Code && o.Code <= OpBreg31 {
		return uint64(o.Code - OpBreg0), int64(o.Args[0]), true
	}
	return o.Args[0], int64(o.Args[1]), o.Code == OpBregx
}

// Literal returns the constant that DW_OP_lit0 to DW_OP_lit31, or one of DW_OP_const1u to
// DW_OP_consts, pushes. It returns false for any other operation.
func (o *Op) Literal() (value uint64, ok bool) {
	if OpLit0 <= o.Code && o.Code <= OpLit31 {
		return uint64(o.Code - OpLit0), true
	}
	return o.Args[0], OpConst1u <= o.Code && o.Code <= OpConsts
}

// Piece returns the size and the offset, in bits, of a DW_OP_piece or a DW_OP_bit_piece.
func (o *Op) Piece() (bitSize, bitOffset uint64) {
	if o.Code == OpPiece {
		return min(o.Args[0], math.MaxUint64/8) * 8, 0
	}
	return o.Args[0], o.Args[1]
}

// A Reader steps through the operations of an expression. It does not enter the expression nested
// in a DW_OP_entry_value, which is that operation's Block. The next operation is read at End, so an
// evaluator takes a branch by setting End.
type Reader struct {
	Op
	code      []byte
	encoding  die.Encoding
	bigEndian bool
	damage    string // why the Reader stopped, or ""
}

// NewReader returns a Reader that stands before the first operation.
func NewReader(code []byte, enc die.Encoding, bigEndian bool) Reader {
	return Reader{code: code, encoding: enc, bigEndian: bigEndian}
}

// Next decodes the next operation. It returns false at the end, and at an operation that is unknown
// or damaged; Code and Offset are then those of the bad operation.
func (r *Reader) Next() bool {
	if r.End >= uint64(len(r.code)) || r.damage != "" {
		return false
	}
	r.Code, r.Offset, r.Args, r.Block = Opcode(r.code[r.End]), r.End, [2]uint64{}, nil
	r.End++
	switch op := &operations[r.Code]; {
	case op.operands[0] != None:
		r.readOperands(op.operands)
	case op.name == "":
		r.damage = "unknown operation"
	}
	return r.damage == ""
}

// Err returns the damage that stopped Next, if any. The error gives the offset within the
// expression, and the caller adds where the expression lies.
func (r *Reader) Err() error {
	if r.damage == "" {
		return nil
	}
	return fmt.Errorf("%s at byte %d of an expression: %s", r.Code, r.Offset, r.damage)
}

const (
	llvmNop = 1 // DW_OP_LLVM_nop, the only known operand of DW_OP_LLVM_user

	// The first operand of DW_OP_WASM_location is a kind, from 0 to wasmLocalIndirect. The second is an
	// index, which takes four bytes for the kind wasmGlobalFixed and is otherwise a LEB128.
	wasmGlobalFixed   = 3
	wasmLocalIndirect = 4
)

// readOperands decodes the operands at r.End. To avoid allocating, it slices Block from r.code, and
// never keeps the cursor's bytes or error: either would move the local Section to the heap.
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
			r.damage = "an operand has an unknown encoding"
		}
	}
	if r.End = c.Pos(); c.Err() != nil {
		r.damage = "an operand is cut off or too large"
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

// ReadPointer reads a value in a DW_EH_PE encoding, and reports whether it knows the format. The
// encoding's high bits name a base address that the value counts from; ReadPointer does not add it.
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
