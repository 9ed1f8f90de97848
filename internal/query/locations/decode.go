package locations

import (
	"bytes"
	"debug/dwarf"
	"math"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/expr"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/exprtext"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/spell"
)

// An operation is one of an expression in the stored view.
type operation struct {
	expr.Op
	placedArg uint64 // its first operand in the placed view
}

// decode decodes an expression that lies at off. placed is the same one in the placed view.
func (a *attribute) decode(stored, placed []byte, section *wire.Section, off uint64) (l Location, err error) {
	const costPerByte = 64 // as an operation and as text
	if err := a.spend(a.holder, locationCost+costPerByte*len(stored)); err != nil {
		return l, err
	}
	u := a.holder.Unit
	var ops []operation
	r, twin := expr.NewReader(stored, u.Encoding, u.Section.BigEndian), expr.NewReader(placed, u.Encoding, u.Section.BigEndian)
	for r.Next() {
		twin.Next()
		ops = append(ops, operation{r.Op, twin.Args[0]})
	}
	switch {
	case r.Err() != nil && r.Code.Known():
		return l, section.Errorf(off, "%v", r.Err())
	case r.Err() != nil: // a vendor's operation, which the caller may know
		l.Kind = Computed
	default:
		l, err = a.composite(ops, stored)
	}
	if err == nil && l.Kind == Constant {
		err = a.typeConstant(&l)
	}
	a.attach(&l, stored)
	return l, err
}

// attach puts the raw expression beside what was made of it.
func (a *attribute) attach(l *Location, code []byte) {
	if len(code) == 0 {
		return
	}
	u := a.holder.Unit
	printer := exprtext.Printer{Encoding: u.Encoding, BigEndian: u.Section.BigEndian, Registers: registersOf(u), Types: baseTypes{u}}
	text, _ := printer.Append(nil, code) // the text shows where it could not go on
	l.Expression, l.Operations = bytes.Clone(code), string(text)
}

func registersOf(u *program.Unit) spell.Registers {
	return spell.RegistersOf(&u.Image.Module.Debug.ELF.FileHeader)
}

// baseTypes names the types of typed operations.
type baseTypes struct{ unit *program.Unit }

func (t baseTypes) BaseType(unitOffset uint64) (uint64, []byte, bool) {
	const longestName = 256
	e, _ := t.unit.EntryAt(t.unit.Offset + unitOffset)
	name, err := e.String(dwarf.AttrName)
	return e.Offset, name[:min(len(name), longestName)], err == nil && e.Tag() == dwarf.TagBaseType
}

// composite splits an expression into its pieces, if it has any (DWARF 5, section 2.6.1.2).
func (a *attribute) composite(ops []operation, code []byte) (Location, error) {
	var pieces []Piece
	first, branches := 0, false
	for i, op := range ops {
		piece := Piece{BitSize: op.Args[0], BitOffset: op.Args[1]}
		switch op.Code {
		case expr.OpBra, expr.OpSkip:
			branches = branches || leavesPiece(ops, first, i)
			continue
		case expr.OpPiece:
			piece.BitSize = min(piece.BitSize, math.MaxUint64/8) * 8
		case expr.OpBitPiece:
		default:
			continue
		}
		err := a.spend(a.holder, locationCost)
		if err == nil {
			piece.Location, err = a.simple(ops[first:i])
		}
		if err != nil {
			return Location{}, err
		}
		if piece.Location.Kind == Constant {
			a.fitConstant(&piece.Location, &piece)
		}
		a.attach(&piece.Location, code[ops[first].Offset:op.Offset])
		pieces, first = append(pieces, piece), i+1
	}
	switch {
	case pieces == nil:
		return a.simple(ops)
	case first < len(ops) || branches:
		return Location{Kind: Computed}, nil
	}
	return Location{Kind: Pieces, Pieces: pieces}, nil
}

// leavesPiece reports whether the branch ops[i] jumps out of the piece that starts at ops[first].
func leavesPiece(ops []operation, first, i int) bool {
	const longestSearch = 256
	to := ops[i].End + ops[i].Args[0]
	if to <= ops[i].Offset {
		return to < ops[first].Offset
	}
	for _, op := range ops[i:min(len(ops), i+longestSearch)] {
		if op.Offset >= to || op.Code == expr.OpPiece || op.Code == expr.OpBitPiece {
			return op.Offset < to
		}
	}
	return true
}

// simple decodes an expression without pieces.
func (a *attribute) simple(ops []operation) (l Location, err error) {
	ops, _ = cutLast(ops, expr.OpGNUUninit)
	if len(ops) == 0 {
		return Location{Kind: OptimizedOut}, nil
	}
	if op := &ops[0]; len(ops) == 1 {
		if number, ok := registerOf(&op.Op); ok {
			return a.withRegister(Location{Kind: Register}, number), nil
		}
		switch op.Code {
		case expr.OpImplicitValue:
			return a.bytesConstant(op.Block), nil
		case expr.OpImplicitPointer, expr.OpGNUImplicitPointer:
			return a.implicitPointer(&op.Op)
		}
	}
	ops, isValue := cutLast(ops, expr.OpStackValue)
	computed := Location{Kind: Computed, IsValue: isValue}
	if len(ops) == 0 {
		return computed, nil
	}
	l, rest, err := a.term(ops)
	addend, ok := a.addend(rest)
	if err != nil || l.Kind == Computed || !ok || l.Bytes != nil && (len(rest) > 0 || !isValue) {
		return computed, err
	}
	switch l.IsValue = isValue; l.Kind {
	case OptimizedOut:
		l.IsValue = false
	case Static:
		l.Address.Offset += uint64(addend)
	case Constant:
		if l.Value += uint64(addend); !isValue {
			l = Location{Kind: Static, Address: Address{Offset: l.Value & a.holder.Unit.MaxAddress()}}
		}
	default:
		l.Offset += addend
	}
	return l, nil
}

func (a *attribute) implicitPointer(op *expr.Op) (Location, error) {
	if op.Args[0] == 0 { // GCC leaves it to a relocation, which no split file has
		return Location{Kind: ImplicitPointer, Offset: int64(op.Args[1])}, nil
	}
	target, err := a.holder.Unit.Follow(&die.Value{Class: die.ClassInfoRef, Offset: a.holder.Offset, Uint: op.Args[0]})
	if err != nil {
		return Location{}, err
	}
	name, err := target.Name()
	if err != nil {
		return Location{}, err
	}
	return Location{Kind: ImplicitPointer, Target: target, TargetName: string(name), Offset: int64(op.Args[1])}, a.spend(a.holder, len(name))
}

func cutLast(ops []operation, code expr.Opcode) ([]operation, bool) {
	if n := len(ops); n > 0 && ops[n-1].Code == code {
		return ops[:n-1], true
	}
	return ops, false
}

func registerOf(op *expr.Op) (number uint64, ok bool) {
	if expr.OpReg0 <= op.Code && op.Code <= expr.OpReg31 {
		return uint64(op.Code - expr.OpReg0), true
	}
	return op.Args[0], op.Code == expr.OpRegx
}

func literalOf(op *expr.Op) (value uint64, ok bool) {
	if expr.OpLit0 <= op.Code && op.Code <= expr.OpLit31 {
		return uint64(op.Code - expr.OpLit0), true
	}
	return op.Args[0], expr.OpConst1u <= op.Code && op.Code <= expr.OpConsts
}

func (a *attribute) withRegister(l Location, number uint64) Location {
	l.Register, l.RegisterName = number, registersOf(a.holder.Unit).ABIName(number)
	return l
}

// term decodes the operations that push the first value, and returns the others.
func (a *attribute) term(ops []operation) (l Location, rest []operation, err error) {
	op, rest := ops[0], ops[1:]
	switch code := op.Code; {
	case expr.OpBreg0 <= code && code <= expr.OpBreg31:
		return a.withRegister(Location{Kind: RegisterOffset, Offset: int64(op.Args[0])}, uint64(code-expr.OpBreg0)), rest, nil
	case code == expr.OpBregx:
		return a.withRegister(Location{Kind: RegisterOffset, Offset: int64(op.Args[1])}, op.Args[0]), rest, nil
	case code == expr.OpFbreg:
		return Location{Kind: FrameOffset, Offset: int64(op.Args[0])}, rest, nil
	case code == expr.OpCallFrameCFA:
		return Location{Kind: CFAOffset}, rest, nil
	case code == expr.OpEntryValue || code == expr.OpGNUEntryValue:
		return a.entryValue(op.Block), rest, nil
	case code == expr.OpConstType || code == expr.OpGNUConstType:
		return a.bytesConstant(op.Block), rest, nil
	}

	stored, isNumber := literalOf(&op.Op)
	placed, isAddress := op.placedArg, op.Code == expr.OpAddr
	switch op.Code {
	case expr.OpAddrx, expr.OpGNUAddrIndex:
		stored, placed, isAddress, err = a.lookUp(op.Args[0])
	case expr.OpConstx, expr.OpGNUConstIndex:
		stored, _, isNumber, err = a.lookUp(op.Args[0])
	}
	switch {
	case err != nil || !isNumber && !isAddress:
		return Location{Kind: Computed}, nil, err
	case len(rest) > 0 && (rest[0].Code == expr.OpFormTLSAddress || rest[0].Code == expr.OpGNUPushTLSAddress):
		return a.threadLocal(stored), rest[1:], nil
	case isAddress:
		return a.static(stored, placed), rest, nil
	}
	return Location{Kind: Constant, Value: stored}, rest, nil
}

func (a *attribute) lookUp(index uint64) (stored, placed uint64, ok bool, err error) {
	if stored, ok, err = a.storedUnit.LookupAddress(index); ok {
		placed, ok, err = a.holder.Unit.LookupAddress(index)
	}
	return stored, placed, ok, err
}

func (a *attribute) entryValue(code []byte) Location {
	u := a.holder.Unit
	if r := expr.NewReader(code, u.Encoding, u.Section.BigEndian); r.Next() && r.End == uint64(len(code)) {
		if number, ok := registerOf(&r.Op); ok {
			return a.withRegister(Location{Kind: EntryValue}, number)
		}
	}
	return Location{Kind: Computed}
}

// addend returns what the operations add to the value before them, if that is all they do.
func (a *attribute) addend(ops []operation) (sum int64, ok bool) {
	for len(ops) > 0 {
		if ops[0].Code == expr.OpPlusUconst {
			sum, ops = sum+int64(ops[0].Args[0]), ops[1:]
			continue
		}
		n, ok := literalOf(&ops[0].Op)
		switch {
		case ok && len(ops) > 1 && ops[1].Code == expr.OpPlus:
			sum += int64(n)
		case ok && len(ops) > 1 && ops[1].Code == expr.OpMinus:
			sum -= int64(n)
		default:
			return 0, false
		}
		ops = ops[2:]
	}
	return signExtend(uint64(sum), 8*uint64(a.holder.Unit.AddrSize)), true
}
