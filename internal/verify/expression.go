package verify

import (
	"fmt"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/expr"
)

// expressionError returns the first fault of a DWARF expression, or of what its operands point at. The
// parameter depth counts the DW_OP_entry_value operations that enclose the expression.
func (c *checker) expressionError(code []byte, depth int) error {
	if depth > expr.MaxNesting {
		return fmt.Errorf("%w: entry values are nested too deeply", work.ErrTooLarge)
	}
	u := c.unit.Unit
	branches := false
	r := u.Operations(code)
	for r.Next() {
		branches = branches || r.Code == expr.OpBra || r.Code == expr.OpSkip
		if err := c.operandError(&r.Op, depth); err != nil {
			return err
		}
	}
	if r.Err() != nil || !branches {
		return r.Err()
	}
	return branchError(u.Operations(code), uint64(len(code)))
}

func (c *checker) operandError(op *expr.Op, depth int) error {
	u := c.unit.Unit
	switch op.Code {
	case expr.OpAddrx, expr.OpConstx, expr.OpGNUAddrIndex, expr.OpGNUConstIndex:
		return c.addressError(op.Args[0])
	case expr.OpCall2, expr.OpCall4, expr.OpGNUParameterRef:
		return c.operandTargetError(op, die.ClassUnitRef)
	}
	for i, kind := range op.Code.Operands() {
		switch kind {
		case expr.Expression:
			return c.expressionError(op.Block, depth+1)
		case expr.InfoRef:
			if op.Args[0] == 0 && u.Sections.IsDWO { // GCC leaves 0 for a relocation to fill in, and split files have none
				return nil
			}
			return c.operandTargetError(op, die.ClassInfoRef)
		case expr.BaseType:
			if op.Args[i] == 0 { // 0 stands for the generic type, which has no entry
				continue
			}
			if at := c.kindAt(u, u.Offset+op.Args[i]); at != baseType && at != hiddenByDamage {
				return fmt.Errorf("%s points at %#x, where no base type starts", op.Code, u.Offset+op.Args[i])
			}
		}
	}
	return nil
}

func (c *checker) operandTargetError(op *expr.Op, class die.Class) error {
	to, off, err := c.unit.Target(&die.Value{Class: class, Uint: op.Args[0]})
	if err != nil || c.kindAt(to, off) == noEntry {
		return fmt.Errorf("%s has the operand %#x, where no entry starts", op.Code, op.Args[0])
	}
	return nil
}

// branchError returns an error if a branch lands neither on an operation nor on the end of the expression.
func branchError(start expr.Reader, size uint64) error {
	var offsets []uint64
	r := start
	for r.Next() {
		offsets = append(offsets, r.Offset)
	}
	r = start
	for r.Next() {
		if to := r.End + r.Args[0]; (r.Code == expr.OpBra || r.Code == expr.OpSkip) && to != size {
			if _, found := slices.BinarySearch(offsets, to); !found {
				return fmt.Errorf("%s at byte %d jumps to byte %d, where no operation starts", r.Code, r.Offset, int64(to))
			}
		}
	}
	return nil
}
