package locations

import (
	"bytes"
	"debug/dwarf"
	"encoding/binary"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/decode/expr"
	"github.com/dwarfdump/dwarfdump/internal/decode/lists"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A scalar is a part of a Go value that one register can hold: a number, a pointer, or half of a complex
// number or of a number that is wider than a word. Strings, slices and interfaces are structs of scalars.
type scalar struct {
	offset, size int64 // in bytes
	isFloat      bool
}

// maxScalars is more than the argument registers of any machine.
const maxScalars = 64

// scalarsOf returns the scalars of the type t, by offset. It returns false for a type that Go never splits
// or keeps in registers: a very large one, or one that holds an array of several elements.
func (q *query) scalarsOf(t program.Entry) (list []scalar, ok bool) {
	r := q.types
	var add func(t program.Entry, offset int64) bool
	add = func(t program.Entry, offset int64) bool {
		t = r.Underlying(t)
		size := r.Size(t)
		defer r.Ascend()
		switch encoding := r.Encoding(t); {
		case !r.Descend(t) || size == types.Unknown || offset == types.Unknown:
			return false
		case t.Tag() == dwarf.TagArrayType:
			d := r.Dimensions(t)
			return len(d) == 1 && (d[0].Count == 0 || d[0].Count == 1 && add(r.Elem(t), offset))
		case types.HasMembers(t):
			for field := range r.Children(t) {
				if types.IsField(field) && !add(r.Elem(field), r.Sum(field, offset, types.WholeBytes(r.SpanOf(field, 0).BitOffset))) {
					return false
				}
			}
		case encoding == types.Complex, encoding.IsInteger() && size > types.PointerSize(t):
			half, isFloat := size/2, encoding == types.Complex
			list = append(list, scalar{offset, half, isFloat}, scalar{offset + half, half, isFloat})
		default:
			list = append(list, scalar{offset, size, encoding == types.Float})
		}
		return len(list) <= maxScalars
	}
	ok = add(t, 0)
	return list, ok
}

// placeGoPieces gives each piece of l its offset in the value, or makes l Unreliable.
//
// Go does not lay pieces end to end, as DWARF asks. Optimised code has a piece for each scalar that the
// compiler still tracks, and none for padding or for a scalar that is never used. If one scalar is left,
// its place is given without DW_OP_piece, as if it were the whole value. Code from -N has a piece for
// every scalar, and empty pieces for some of the padding, whose sizes can be wrong.
func (a *attribute) placeGoPieces(l *Location, optimized bool) {
	t := a.subjectType()
	scalars, ok := a.scalarsOf(t)
	pieces := slices.Clone(l.Pieces)
	if l.Kind == InRegister && ok && len(scalars) == 1 {
		if scalars[0].size == a.types.Size(t) {
			return
		}
		pieces = []Piece{{BitSize: 8 * uint64(scalars[0].size), Location: *l}}
		from := &pieces[0].Location.provenance
		from.isPiece, from.bitSize = true, pieces[0].BitSize
	}
	if !optimized {
		pieces = slices.DeleteFunc(pieces, func(p Piece) bool { return p.Location.Kind == OptimizedOut })
	}
	if !ok || !matchScalars(pieces, scalars) {
		l.distrust(unmatchedPieces)
		return
	}
	code := endToEnd(pieces)
	if bytes.Equal(code, l.provenance.code.bytes) { // Go followed the standard
		return
	}
	l.Kind, l.Register, l.RegisterName, l.Pieces = InPieces, 0, "", pieces
	l.provenance.code.bytes = code
}

// matchScalars sets the offset of each piece to that of a scalar of its size, keeping their order. It
// returns false unless there is exactly one way to do so. That is so if matching from the first piece
// and matching from the last agree.
func matchScalars(pieces []Piece, scalars []scalar) bool {
	fits := func(p, s int) bool { return pieces[p].BitSize == 8*uint64(scalars[s].size) }
	p := 0
	for s := 0; s < len(scalars) && p < len(pieces); s++ {
		if fits(p, s) {
			pieces[p].moveTo(8 * uint64(scalars[s].offset))
			p++
		}
	}
	if p == 0 || p < len(pieces) {
		return false
	}
	for s := len(scalars) - 1; s >= 0 && p > 0; s-- {
		if fits(p-1, s) {
			p--
			if pieces[p].ValueBitOffset != 8*uint64(scalars[s].offset) {
				return false
			}
		}
	}
	return true
}

// endToEnd returns the expression that DWARF would have for the pieces: one with an empty piece in each
// gap. Reading the value runs it in place of Go's.
func endToEnd(pieces []Piece) (code []byte) {
	var end uint64
	for i := range pieces {
		p := &pieces[i]
		if p.ValueBitOffset > end {
			code = appendOperation(code, expr.OpPiece, (p.ValueBitOffset-end)/8)
		}
		code = appendOperation(append(code, p.Location.provenance.code.bytes...), expr.OpPiece, p.BitSize/8)
		end = p.ValueBitOffset + p.BitSize
	}
	return code
}

// appendOperation appends an operation whose operand is an unsigned LEB128 number.
func appendOperation(code []byte, op expr.Opcode, operand uint64) []byte {
	return binary.AppendUvarint(append(code, byte(op)), operand)
}

// mayBeLoneScalar reports whether l, a stack slot in a list from optimised Go, may hold just one of the
// value's scalars. Go splits only small values, and a value that it has not split stays in the
// function's own frame, or in that of a result. A lone scalar shows by lying among the arguments, or
// in a register somewhere in the list.
func (a *attribute) mayBeLoneScalar(l *Location) (lone bool, err error) {
	const maxSplitWords = 4
	t := a.subjectType()
	if a.types.Size(t) > maxSplitWords*int64(a.holder.Unit.AddrSize) {
		return false, nil
	}
	if scalars, ok := a.scalarsOf(t); !ok || len(scalars) < 2 {
		return false, nil
	}
	if l.Offset >= 0 {
		return !a.types.IsResult(a.subject), nil
	}
	err = a.eachListEntry(func(entry *lists.Entry) (more bool, _ error) {
		_, lone = loneRegister(a.holder.Unit, entry.Expr)
		return !lone, nil
	})
	return lone, err
}
