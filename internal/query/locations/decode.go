package locations

import (
	"debug/dwarf"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/constnames"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/expr"
	"github.com/dwarfdump/dwarfdump/internal/decode/exprtext"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// An exprBytes is the bytes of an expression, or of one of its pieces, with their offset in the
// attribute's section. The offset is needed for errors, and to find relocations.
type exprBytes struct {
	bytes  []byte
	offset uint64
}

// decode reduces an expression to a Location. An expression that fits no simpler kind is Computed.
func (a *attribute) decode(c exprBytes) (l Location, err error) {
	const costPerByte = 256 // memory for the decoded operations and their text
	if err := a.spend(locationCost + costPerByte*len(c.bytes)); err != nil {
		return l, err
	}
	var room [4]expr.Op
	ops, r := room[:0], a.holder.Unit.Operations(c.bytes)
	for r.Next() {
		ops = append(ops, r.Op)
	}
	switch {
	case r.Err() != nil && (r.Code.Known() || r.Code == 0): // no operation is 0, so zeros have overwritten it
		return l, a.section.Bytes().Errorf(c.offset, "%v", r.Err())
	case r.Err() != nil: // an unknown operation is no damage: it may be a vendor's extension
		l.Kind = Computed
	default:
		l, err = a.decodeComposite(ops, c)
	}
	l.MaybeUninitialized = slices.ContainsFunc(ops, isUninit)
	if err == nil && l.Kind == Constant {
		err = a.interpretConstant(&l, asValue(&l))
	}
	if err != nil {
		return l, err
	}
	err = a.attachExpression(&l, c)
	return l, err
}

// attachExpression sets the Expression, Operations and provenance of l from c, the bytes that l was
// decoded from.
func (a *attribute) attachExpression(l *Location, c exprBytes) (err error) {
	l.provenance = a.provenance(c)
	if len(c.bytes) == 0 {
		return nil
	}
	u := a.holder.Unit
	printer := exprtext.Printer{
		Encoding: u.Encoding, BigEndian: u.Section.BigEndian, Registers: registersOf(u), Types: &a.baseTypes,
	}
	a.baseTypes = baseTypes{unit: u}
	l.Expression, err = a.withSectionOffsets(c)
	if err != nil {
		return err
	}
	a.text, _ = printer.Append(a.text[:0], l.Expression) // the text itself shows an operation that could not be decoded
	l.Operations = string(a.text)
	return a.baseTypes.err
}

func registersOf(u *program.Unit) constnames.Registers { return u.Sections.Module.Debug.Registers() }

// baseTypes gives exprtext.Printer the names of the base types that typed operations refer to. A
// damaged reference shows in the text, and is not an error.
type baseTypes struct {
	unit *program.Unit
	err  error // the first transient error
}

func (t *baseTypes) BaseType(unitOffset uint64) (uint64, []byte, bool) {
	const longestName = 256
	var name []byte
	e, err := t.unit.EntryAt(t.unit.Offset + unitOffset)
	if err == nil {
		name, err = e.String(dwarf.AttrName)
	}
	t.err = work.WorstError(t.err, work.UnlessDamage(err))
	return e.Offset, name[:min(len(name), longestName)], err == nil && e.Tag() == dwarf.TagBaseType
}

// decodeComposite decodes the operations of a whole expression, which may have pieces (DWARF 5, section
// 2.6.1.2). If a branch leaves its piece, or operations follow the last piece, the pieces cannot be
// read separately and the location is Computed.
func (a *attribute) decodeComposite(ops []expr.Op, c exprBytes) (Location, error) {
	var pieces []Piece
	ops, isMarked := cutLast(ops, expr.OpGNUUninit) // after the last piece it marks them all
	first, branches, offset := 0, false, uint64(0)
	for i, op := range ops {
		switch op.Code {
		case expr.OpBra, expr.OpSkip:
			branches = branches || leavesPiece(ops, first, i)
			continue
		case expr.OpPiece, expr.OpBitPiece:
		default:
			continue
		}
		piece, err := a.decodePiece(ops[first:i+1], c)
		if err != nil {
			return Location{}, err
		}
		piece.moveTo(offset)
		piece.Location.MaybeUninitialized = isMarked || slices.ContainsFunc(ops[first:i], isUninit)
		offset += piece.BitSize
		pieces, first = append(pieces, piece), i+1
	}
	switch {
	case pieces == nil:
		return a.decodeSimple(ops, c)
	case first < len(ops) && a.isNoAddress(ops[first:]): // in DWARF 2 Clang leaves out a constant's piece too
		return Location{Kind: Unreliable, Reason: noAddress}, nil
	case first < len(ops) || branches:
		return Location{Kind: Computed}, nil
	}
	// Clang also leaves out DW_OP_stack_value for a number that is narrower than its register, and gives the register's size.
	if p := &pieces[0]; len(pieces) == 1 && p.Location.Kind == AtRegisterOffset && !p.Location.IsValue && !a.types.IsGCC(a.holder.Unit) {
		if size := a.types.Size(a.subjectType()); size > 0 && uint64(size) < p.BitSize/8 {
			return Location{Kind: Unreliable, Reason: noAddress}, a.types.Err()
		}
	}
	return Location{Kind: InPieces, Pieces: pieces}, nil
}

// decodePiece decodes one piece of c. The last of ops is its DW_OP_piece or DW_OP_bit_piece.
func (a *attribute) decodePiece(ops []expr.Op, c exprBytes) (p Piece, err error) {
	last := &ops[len(ops)-1]
	p.BitSize, p.BitOffset = last.Piece()
	if err := a.spend(locationCost); err != nil {
		return p, err
	}
	p.Location, err = a.decodeSimple(ops[:len(ops)-1], c)
	if err != nil {
		return p, err
	}
	if p.Location.Kind == Constant {
		a.fitConstant(&p)
	}
	start := ops[0].Offset
	err = a.attachExpression(&p.Location, exprBytes{c.bytes[start:last.Offset], c.offset + start})
	from := &p.Location.provenance
	from.isPiece, from.bitSize, from.bitOffset = true, p.BitSize, p.BitOffset
	return p, err
}

// leavesPiece reports whether the branch ops[i] jumps out of the piece that starts at ops[first]. To
// stay fast it also returns true for a very long jump forward.
func leavesPiece(ops []expr.Op, first, i int) bool {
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

// decodeSimple decodes an expression without pieces. It recognises a lone register, implicit value or
// implicit pointer. It also recognises one pushed value to which constants are added, with or without
// DW_OP_stack_value at the end.
func (a *attribute) decodeSimple(ops []expr.Op, c exprBytes) (l Location, err error) {
	ops, _ = cutLast(ops, expr.OpGNUUninit)
	if len(ops) == 0 {
		return Location{Kind: OptimizedOut}, nil
	}
	if op := &ops[0]; len(ops) == 1 {
		if number, ok := op.Register(); ok {
			return a.withRegister(Location{Kind: InRegister}, number), nil
		}
		switch op.Code {
		case expr.OpImplicitValue:
			return bytesConstant(op.Block), nil
		case expr.OpImplicitPointer, expr.OpGNUImplicitPointer:
			return a.implicitPointer(op)
		}
	}
	ops, isValue := cutLast(ops, expr.OpStackValue)
	computed := Location{Kind: Computed, IsValue: isValue}
	if len(ops) == 0 { // as rustc writes for a piece that it has lost
		return Location{Kind: OptimizedOut}, nil
	}
	if !isValue && a.isNoAddress(ops) {
		return Location{Kind: Unreliable, Reason: noAddress}, nil
	}
	l, rest, err := a.firstTerm(ops, c)
	if l.Kind == AtAddress && isValue && len(rest) > 0 && rest[0].Code == expr.OpDerefSize && rest[0].Args[0] == 1 {
		computed.placed, computed.isPacked = l.placed, true
	}
	addend, ok := a.addend(rest)
	if err != nil || l.Kind == Computed || !ok || l.Bytes != nil && (len(rest) > 0 || !isValue) {
		return computed, err
	}
	switch l.IsValue = isValue; l.Kind {
	case OptimizedOut:
		l.IsValue = false
	case AtAddress:
		l.Address.Offset += uint64(addend)
		l.placed += uint64(addend)
	case Constant:
		if l.Value += uint64(addend); !isValue {
			l = Location{Kind: AtAddress, Address: Address{Offset: l.Value & a.holder.Unit.MaxAddress()}}
		}
	default:
		l.Offset += addend
	}
	return l, nil
}

// isNoAddress reports whether a variable's location is a bare number, or ends by cutting a number down to fewer
// bits than an address has. Clang then means the value itself, and has left out DW_OP_stack_value.
func (a *attribute) isNoAddress(ops []expr.Op) bool {
	last := len(ops) - 1
	if !a.locatesSubject() {
		return false
	}
	if last == 0 { // only a variable that does not move can have a fixed address
		_, isLiteral := ops[0].Literal()
		return isLiteral && a.isList() && !a.types.IsGCC(a.holder.Unit)
	}
	mask, isLiteral := ops[last-1].Literal()
	isLowBits := isLiteral && mask&(mask+1) == 0 && mask < a.holder.Unit.MaxAddress()
	return ops[last].Code == expr.OpAnd && isLowBits || ops[last].Code == expr.OpConvert && ops[last].Args[0] != 0
}

func (a *attribute) implicitPointer(op *expr.Op) (Location, error) {
	if op.Args[0] == 0 { // the target is unknown: GCC leaves it to a relocation, and a split file has none
		return Location{Kind: ImplicitPointer, Offset: int64(op.Args[1])}, nil
	}
	target, err := a.follow(die.ClassInfoRef, op.Args[0])
	if err != nil {
		return Location{}, err
	}
	name, err := target.Name()
	if err != nil {
		return Location{}, err
	}
	l := Location{Kind: ImplicitPointer, Target: target, TargetName: string(name), Offset: int64(op.Args[1])}
	return l, a.spend(len(name))
}

func isUninit(op expr.Op) bool { return op.Code == expr.OpGNUUninit }

func cutLast(ops []expr.Op, code expr.Opcode) ([]expr.Op, bool) {
	if n := len(ops); n > 0 && ops[n-1].Code == code {
		return ops[:n-1], true
	}
	return ops, false
}

func (a *attribute) withRegister(l Location, number uint64) Location {
	l.Register, l.RegisterName = number, registersOf(a.holder.Unit).ABIName(number)
	return l
}

// firstTerm decodes the operations at the start of ops that push the first value, such as DW_OP_fbreg
// -20. It returns the remaining operations too.
func (a *attribute) firstTerm(ops []expr.Op, c exprBytes) (l Location, rest []expr.Op, err error) {
	op, rest := ops[0], ops[1:]
	if number, offset, ok := op.BaseRegister(); ok {
		return a.withRegister(Location{Kind: AtRegisterOffset, Offset: offset}, number), rest, nil
	}
	number, hasNumber := op.Literal()
	isAddress := op.Code == expr.OpAddr || op.Code == expr.OpAddrx || op.Code == expr.OpGNUAddrIndex
	var from storedAddress
	switch op.Code {
	case expr.OpFbreg:
		return Location{Kind: AtFrameOffset, Offset: int64(op.Args[0])}, rest, nil
	case expr.OpCallFrameCFA:
		return Location{Kind: AtCFAOffset}, rest, nil
	case expr.OpEntryValue, expr.OpGNUEntryValue:
		if register, ok := loneRegister(a.holder.Unit, op.Block); ok {
			return a.withRegister(Location{Kind: EntryValue}, register), rest, nil
		}
	case expr.OpConstType, expr.OpGNUConstType:
		return bytesConstant(op.Block), rest, nil
	case expr.OpAddr, expr.OpAddrx, expr.OpGNUAddrIndex, expr.OpConstx, expr.OpGNUConstIndex:
		from, hasNumber, err = a.addressOperand(&op, c)
		number = from.value
	}
	switch {
	case !hasNumber:
		return Location{Kind: Computed}, nil, err
	case len(rest) > 0 && rest[0].Code.IsThreadLocal():
		return a.threadLocal(number), rest[1:], nil
	case isAddress:
		l, err = a.staticLocation(from)
		return l, rest, err
	}
	return Location{Kind: Constant, Value: number}, rest, nil
}

// loneRegister returns the register that an expression names, and false if it does anything else.
func loneRegister(u *program.Unit, code []byte) (uint64, bool) {
	r := u.Operations(code)
	if !r.Next() || r.End != uint64(len(code)) {
		return 0, false
	}
	return r.Register()
}

// addend returns the constant that ops add to the value before them, wrapped to the size of an address.
// It returns false if they do anything else.
func (a *attribute) addend(ops []expr.Op) (sum int64, ok bool) {
	for len(ops) > 0 {
		if ops[0].Code == expr.OpPlusUconst {
			sum, ops = sum+int64(ops[0].Args[0]), ops[1:]
			continue
		}
		n, ok := ops[0].Literal()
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
	unused := 64 - 8*a.holder.Unit.AddrSize
	return sum << unused >> unused, true
}
