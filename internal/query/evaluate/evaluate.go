// Package evaluate runs DWARF expressions (DWARF 5, sections 2.5 and 2.6) against the registers and
// memory of a stopped thread. Both the locations of variables and the rules for unwinding use it.
//
// An expression is a program for a stack machine. It computes either a number, such as an array's bound
// ([Expression.Value]), or the location of an object ([Expression.Read]). The package knows nothing of
// entries or files: whatever an operation refers to comes from a [Context].
package evaluate

import (
	"debug/elf"
	"errors"
	"fmt"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/expr"
)

// ErrUnavailable says that a value cannot be known, although nothing is damaged.
var ErrUnavailable = errors.New("unavailable")

// Unavailable returns an error that wraps ErrUnavailable and gives the reason.
func Unavailable(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrUnavailable, fmt.Sprintf(format, args...))
}

// A Machine gives the registers and memory of a thread. It has the contract of loader.Machine.
type Machine interface {
	Register(number uint64) ([]byte, error)
	ReadMemory(buf []byte, addr uint64) error
}

// A Context gives an expression everything that lies outside its own bytes.
type Context interface {
	Machine
	// Fetch returns a value that depends on the frame or the file: a relocated address, the frame base
	// (without DW_OP_fbreg's offset), the canonical frame address, an entry value or a variable's
	// value. For DW_OP_form_tls_address and its GNU form, op.Args[0] is the offset that was popped off
	// the stack.
	Fetch(op expr.Op) (Value, error)
	// BaseType returns the type of a typed operation, given the offset of its entry in the unit.
	BaseType(unitOffset uint64) (Type, error)
	// Procedure returns the expression that DW_OP_call2, DW_OP_call4 or DW_OP_call_ref runs. If its
	// Code is empty, the call does nothing.
	Procedure(op expr.Op) (Expression, error)
	// Errorf returns an error that reports damage at the expression's offset in its file.
	Errorf(format string, args ...any) error
}

// An Expression is the bytes of a DWARF expression, with all that is needed to run them.
type Expression struct {
	Context
	Code      []byte
	Encoding  die.Encoding
	BigEndian bool
	Processor elf.Machine // decides how registers hold floating-point numbers
	Steps     *Steps      // must not be nil
}

// Limits on the work for one value. They are far above what compilers need, and leave room for loops:
// GCC uses one to count the bits of a word.
const (
	maxSteps     = 1 << 16
	maxStack     = 1 << 10
	maxCallDepth = 64
)

// Steps counts the operations that are run for one value, and how deep expressions are nested. One
// expression can need another, such as a frame base or a procedure. They all share one Steps, so that a
// cycle among them ends in work.ErrTooLarge.
type Steps struct{ taken, depth int }

// Enter counts one more level of nesting. If that is too deep, it returns an error made with errorf.
// Otherwise the caller must call Leave.
func (s *Steps) Enter(errorf func(string, ...any) error) error {
	if s.depth == maxCallDepth {
		return tooLarge(errorf("expressions need each other more than %d deep, as in a cycle", maxCallDepth))
	}
	s.depth++
	return nil
}

// Leave undoes Enter.
func (s *Steps) Leave() { s.depth-- }

// Cost returns how much to spend on a work.Meter for the operations so far.
func (s *Steps) Cost() int64 { return work.EntryCost * int64(s.taken) }

func tooLarge(err error) error { return fmt.Errorf("%v: %w", err, work.ErrTooLarge) }

// Uint64 returns the low 64 bits of the result of e.Value.
func (e Expression) Uint64(initial ...uint64) (uint64, error) {
	v, err := e.Value(initial...)
	return v.Uint64(), err
}

// Value runs an expression that computes one value, on a stack that starts with the initial values. The
// result is the top of the stack. An expression that only names a register, as a frame base may, gives
// the register's contents. An expression with pieces is damage.
func (e Expression) Value(initial ...uint64) (Value, error) {
	s := &stack{}
	for _, n := range initial {
		s.push(e.Generic(n))
	}
	if err := e.run(s); err != nil {
		return Value{}, err
	}
	switch last := s.location(); {
	case s.pieces != nil:
		return Value{}, e.Errorf("an expression has pieces where one value is needed")
	case last.kind == inRegister:
		return e.register(last.number, e.genericType())
	case last.kind == inMemory || last.kind == onStack:
		return last.value, nil
	}
	return Value{}, Unavailable("an expression gives no value here")
}

// A stack is the state of one run of an expression.
type stack struct {
	values []Value
	// problem says what is wrong with the current operation, as the end of a sentence about it. run
	// checks it after each operation, so that pop and pick need not return errors.
	problem string
	ended   location // set by an operation that ends a location, such as DW_OP_reg0 or DW_OP_stack_value
	pieces  []piece
}

func (s *stack) push(v Value) { s.values = append(s.values, v) }

// pick returns a value without removing it: the top for depth 0, the next for 1, and so on.
// If there is none, it sets s.problem.
func (s *stack) pick(depth uint64) Value {
	if depth >= uint64(len(s.values)) {
		s.problem = "finds too few values on the stack"
		return FromUint64(Type{Size: 1}, 0)
	}
	return s.values[len(s.values)-1-int(depth)]
}

func (s *stack) pop() Value {
	v := s.pick(0)
	s.values = s.values[:max(len(s.values)-1, 0)]
	return v
}

// run executes all the operations of e on s.
func (e *Expression) run(s *stack) error {
	if err := e.Steps.Enter(e.Errorf); err != nil {
		return err
	}
	defer e.Steps.Leave()

	r := expr.NewReader(e.Code, e.Encoding, e.BigEndian)
	for r.Next() {
		e.Steps.taken++
		if e.Steps.taken > maxSteps {
			return tooLarge(e.Errorf("an expression runs more than %d operations, as in a loop", maxSteps))
		}
		err := e.step(s, &r)
		switch {
		case s.problem != "":
			return e.Errorf("%s at byte %d of an expression %s", r.Code, r.Offset, s.problem)
		case err != nil:
			return err
		case len(s.values) > maxStack:
			return tooLarge(e.Errorf("an expression overflows its stack of %d values", maxStack))
		}
	}
	switch {
	case r.Err() == nil:
		return nil
	case r.Code.Known():
		return e.Errorf("%v", r.Err())
	}
	return Unavailable("%s is an operation that this package does not know", r.Code)
}

// step executes the operation that r has just read. An operation that produces a new value is passed
// on to e.compute.
func (e *Expression) step(s *stack, r *expr.Reader) error {
	switch r.Code {
	case expr.OpNop, expr.OpGNUUninit: // GCC also puts its mark on values that are initialised
		return nil
	case expr.OpPiece, expr.OpBitPiece:
		bitSize, bitOffset := r.Piece()
		s.pieces = append(s.pieces, piece{s.location(), bitSize, bitOffset})
		s.values, s.ended = s.values[:0], location{} // the next piece starts with an empty stack
		return nil
	case expr.OpSkip:
		e.jump(s, r)
		return nil
	}
	if s.ended.kind != undecided {
		s.problem = "follows the end of a location"
		return nil
	}
	if number, ok := r.Register(); ok {
		s.ended = location{kind: inRegister, number: number}
		return nil
	}
	switch r.Code {
	case expr.OpBra:
		if s.pop().bits.Sign() != 0 {
			e.jump(s, r)
		}
	case expr.OpStackValue:
		if len(s.values) == 0 && r.End < uint64(len(e.Code)) { // as rustc writes for a piece that it has lost
			s.ended = s.location()
		} else {
			s.ended = location{kind: onStack, value: s.pop()}
		}
	case expr.OpImplicitValue:
		s.ended = location{kind: inBlock, block: r.Block}
	case expr.OpImplicitPointer, expr.OpGNUImplicitPointer:
		s.ended = location{kind: missing, reason: "the pointer is optimized out, and only its target is known"}
	case expr.OpCall2, expr.OpCall4, expr.OpCallRef:
		procedure, err := e.Procedure(r.Op)
		if err != nil || len(procedure.Code) == 0 {
			return err
		}
		return procedure.run(s)
	case expr.OpDup, expr.OpPick:
		s.push(s.pick(r.Args[0]))
	case expr.OpOver:
		s.push(s.pick(1))
	case expr.OpDrop:
		s.pop()
	case expr.OpSwap:
		top, second := s.pop(), s.pop()
		s.values = append(s.values, top, second)
	case expr.OpRot:
		top, second, third := s.pop(), s.pop(), s.pop()
		s.values = append(s.values, top, third, second)
	default:
		v, err := e.compute(s, &r.Op)
		if err != nil {
			return err
		}
		s.push(v)
	}
	return nil
}

func (e *Expression) jump(s *stack, r *expr.Reader) {
	r.End += r.Args[0]
	if r.End > uint64(len(e.Code)) {
		s.problem = "jumps out of the expression"
	}
}

// compute takes op's operands off the stack, and returns its result.
func (e *Expression) compute(s *stack, op *expr.Op) (Value, error) {
	if n, ok := op.Literal(); ok {
		v := e.Generic(n)
		v.isLiteral = v.Uint64() == n && !v.hasTopBit()
		return v, nil
	}
	if number, offset, ok := op.BaseRegister(); ok {
		base, err := e.register(number, e.genericType())
		return e.Generic(base.Uint64() + uint64(offset)), err
	}
	switch op.Code {
	case expr.OpFbreg:
		base, err := e.Fetch(*op)
		return e.Generic(base.Uint64() + op.Args[0]), err
	case expr.OpFormTLSAddress, expr.OpGNUPushTLSAddress:
		return e.Fetch(expr.Op{Code: op.Code, Args: [2]uint64{s.pop().Uint64()}})
	case expr.OpAddr, expr.OpAddrx, expr.OpGNUAddrIndex, expr.OpConstx, expr.OpGNUConstIndex, expr.OpCallFrameCFA,
		expr.OpEntryValue, expr.OpGNUEntryValue, expr.OpGNUParameterRef, expr.OpGNUVariableValue:
		return e.Fetch(*op)
	case expr.OpDeref:
		return e.load(s, uint64(e.Encoding.AddrSize), e.genericType())
	case expr.OpDerefSize:
		if size := op.Args[0]; size > e.genericType().Size { // invalid, but Clang reads a spilled vector register this way
			return e.load(s, size, Type{Unsigned, size})
		}
		return e.load(s, op.Args[0], e.genericType())
	case expr.OpPlusUconst:
		v := s.pop()
		return binary(expr.OpPlus, v, FromUint64(v.Type, op.Args[0]))
	case expr.OpAbs, expr.OpNeg, expr.OpNot:
		return unary(op.Code, s.pop())
	case expr.OpAnd, expr.OpDiv, expr.OpMinus, expr.OpMod, expr.OpMul, expr.OpOr, expr.OpPlus, expr.OpXor:
		right, left := s.pop(), s.pop()
		return binary(op.Code, left, right)
	case expr.OpShl, expr.OpShr, expr.OpShra:
		count, v := s.pop(), s.pop()
		return shift(op.Code, v, count)
	case expr.OpEq, expr.OpGe, expr.OpGt, expr.OpLe, expr.OpLt, expr.OpNe:
		right, left := s.pop(), s.pop()
		holds, err := compare(op.Code, left, right)
		if holds {
			return e.Generic(1), err
		}
		return e.Generic(0), err
	}
	for i, operand := range op.Code.Operands() {
		if operand == expr.BaseType && op.Code != expr.OpXderefType {
			return e.computeTyped(s, op, op.Args[i])
		}
	}
	// The remaining operations need an object's address, an address space or a WebAssembly engine.
	return Value{}, Unavailable("%s needs more than registers and memory", op.Code)
}

// computeTyped returns the result of an operation that names a base type. A unitOffset of 0 names the
// generic type.
func (e *Expression) computeTyped(s *stack, op *expr.Op, unitOffset uint64) (v Value, err error) {
	t := e.genericType()
	if unitOffset != 0 {
		t, err = e.BaseType(unitOffset)
	}
	if err != nil {
		return v, err
	}
	if !t.FitsStack() {
		s.problem = fmt.Sprintf("names a type of %d bytes", t.Size)
		return v, nil
	}
	switch op.Code {
	case expr.OpConstType, expr.OpGNUConstType:
		return FromBytes(t, op.Block, e.BigEndian), nil
	case expr.OpRegvalType, expr.OpGNURegvalType:
		return e.register(op.Args[0], t)
	case expr.OpDerefType, expr.OpGNUDerefType:
		return e.load(s, op.Args[0], t)
	case expr.OpConvert, expr.OpGNUConvert:
		return convert(s.pop(), t)
	}
	return s.pop().Reinterpret(t), nil
}

func (e *Expression) genericType() Type { return Type{Size: uint64(e.Encoding.AddrSize)} }

// Generic returns n as a value of the generic type, cut to the size of an address.
func (e Expression) Generic(n uint64) Value { return FromUint64(e.genericType(), n) }

// load pops an address, and returns the memory there, which is size bytes long, as a value of type t.
func (e *Expression) load(s *stack, size uint64, t Type) (Value, error) {
	addr := s.pop().Uint64()
	if s.problem != "" {
		return Value{}, nil
	}
	data := make([]byte, size)
	err := e.ReadMemory(data, addr)
	return FromBytes(t, data, e.BigEndian), err
}
