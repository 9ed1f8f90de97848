package locations

import (
	"debug/dwarf"
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/constnames"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/evaluate"
)

// A provenance records the attribute and the expression that a Location was decoded from. Reading a
// value runs that expression, and does not use the Kind and the fields that it was decoded to.
type provenance struct {
	subject program.Key // the entry that was asked about
	attr    dwarf.Attr
	section *object.Section
	code    exprBytes
	// isPiece says that the location is one piece of the subject, with these fields of its Piece.
	isPiece                            bool
	bitSize, bitOffset, valueBitOffset uint64
}

func (a *attribute) provenance(c exprBytes) provenance {
	return provenance{subject: a.subject.Key(), attr: a.value.Attr, section: a.section, code: c}
}

// newEvaluation returns an evaluation, in this frame, of the expression that l was decoded from.
func (f *activation) newEvaluation(l *Location) (*evaluation, error) {
	s := &l.provenance
	subject, err := s.subject.Unit.EntryAt(s.subject.Offset)
	if err != nil {
		return nil, err
	}
	a, _, err := f.findAttribute(subject, s.attr)
	a.section = s.section
	r := &evaluation{query: f.query, activation: f, attribute: &a, code: s.code, holds: l.covers}
	if err == nil {
		err = r.checkFrame(l)
	}
	return r, err
}

var errOptimizedOut = evaluate.Unavailable("the value is optimized out")

// ErrNotDecoded is the error for reading a Location that was not decoded from an attribute, such as the
// zero Location.
var ErrNotDecoded = errors.New("the Location is not that of a variable or an attribute")

// beginEvaluation returns an evaluation of l, if l can be read and holds at the frame's address.
func (x *Index) beginEvaluation(m *work.Meter, l *Location, frame *Frame) (*evaluation, error) {
	switch {
	case l.Kind == OptimizedOut:
		return nil, errOptimizedOut
	case l.Reason != "":
		return nil, evaluate.Unavailable("%s", l.Reason)
	case l.provenance.subject.Unit == nil:
		return nil, ErrNotDecoded
	case frame.Index != nil && l.covers != (program.Range{}) && !l.covers.Contains(frame.Address):
		return nil, evaluate.Unavailable("the location holds for other code than the frame's")
	}
	return (&activation{query: x.query(m), Frame: frame, steps: new(evaluate.Steps)}).newEvaluation(l)
}

// MemoryAddress returns the run-time address of the value at l. For an attribute such as a frame base,
// it returns the number that the expression computes. The error is evaluate.ErrUnavailable if the value
// is not in memory.
func (x *Index) MemoryAddress(m *work.Meter, l *Location, frame *Frame) (uint64, error) {
	r, err := x.beginEvaluation(m, l, frame)
	if err != nil {
		return 0, err
	}
	if r.code.bytes == nil {
		return 0, evaluate.Unavailable("a constant has no address")
	}
	if !r.locatesSubject() {
		return r.expression().Uint64()
	}
	return r.expression().Address()
}

// Read returns the bytes of the variable, or of the piece, that is at l. The error is
// evaluate.ErrUnavailable if they cannot be known in this frame.
func (x *Index) Read(m *work.Meter, l *Location, frame *Frame) ([]byte, error) {
	r, err := x.beginEvaluation(m, l, frame)
	if err != nil {
		return nil, err
	}
	if !r.locatesSubject() {
		return nil, evaluate.Unavailable("%s has no type to say what to read", constnames.Attr(r.value.Attr))
	}
	return r.read(l)
}

func (r *evaluation) read(l *Location) ([]byte, error) {
	object, err := r.object(l)
	if err != nil {
		return nil, err
	}
	var data []byte
	switch err = r.meter.Spend(int64(object.BitSize/8), "values"); {
	case err != nil:
	case l.Kind == Constant && !l.provenance.isPiece || r.code.bytes == nil:
		data, err = r.constantBytes(l, object.BitSize/8)
	default:
		data, err = r.expression().Read(object)
	}
	if err != nil && r.hasComputedLength && !work.IsTransient(err) && !errors.Is(err, evaluate.ErrUnavailable) {
		err = fmt.Errorf("%w: %w", errJunkLength, err)
	}
	return data, work.WorstError(r.types.Err(), err)
}

// maxObjectSize caps a size in bytes, so that it cannot overflow when it is converted to bits. The
// meter refuses to read an object long before it is that large.
const maxObjectSize = 1 << 48

// object returns the size and shape of what is to be read at l: a piece, or the variable's type.
func (r *evaluation) object(l *Location) (evaluate.Object, error) {
	t, from := r.subjectType(), &l.provenance
	holdsFloat := func(bit uint64) bool {
		scalars, _ := r.scalarsOf(t)
		return slices.ContainsFunc(scalars, func(s scalar) bool { return s.isFloat && 8*uint64(s.offset) == from.valueBitOffset+bit })
	}
	if from.isPiece {
		return evaluate.Object{BitSize: min(from.bitSize, 8*maxObjectSize), BitOffset: from.bitOffset, HoldsFloat: holdsFloat}, nil
	}
	size, err := r.sizeOf(t, 0)
	switch {
	case err != nil:
		return evaluate.Object{}, err
	case size == types.Unknown && l.Kind == Constant && l.Bytes != nil:
		size = int64(len(l.Bytes))
	case size == types.Unknown:
		return evaluate.Object{}, evaluate.Unavailable("the size of the value's type is not known")
	case size != r.types.Size(t):
		r.hasComputedLength = true
		if err := r.checkLength(uint64(size)); err != nil {
			return evaluate.Object{}, err
		}
	}
	return evaluate.Object{
		BitSize:    8 * uint64(min(size, maxObjectSize)),
		Float:      r.types.Encoding(t) == types.Float,
		HoldsFloat: holdsFloat,
		HoldsData:  func(from, to uint64) bool { return holdsData(r.types, t, int64(from), int64(to)) },
	}, r.types.Err()
}

// holdsData reports whether any of the bits [from, to) of the type t is not padding. It returns true
// when in doubt.
func holdsData(r *types.Reader, t program.Entry, from, to int64) bool {
	t = r.Underlying(t)
	defer r.Ascend()
	switch {
	case !r.Descend(t):
		return true
	case t.Tag() == dwarf.TagArrayType && r.Size(t) > 0 && r.Size(t) == r.Size(r.Elem(t)): // it has one element
		return holdsData(r, r.Elem(t), from, to)
	case !types.HasMembers(t) || !types.IsDefinition(t):
		return true
	}
	for child := range r.Children(t) {
		if child.Tag() == dwarf.TagVariantPart {
			return true
		}
		if !types.IsField(child) {
			continue
		}
		member := r.Elem(child)
		at := r.SpanOf(child, r.Size(member))
		if at.BitOffset == types.Unknown || at.BitSize == types.Unknown {
			return true
		}
		if max(from, at.BitOffset) < min(to, at.BitOffset+at.BitSize) && holdsData(r, member, from-at.BitOffset, to-at.BitOffset) {
			return true
		}
	}
	return false
}

// constantBytes returns a value that the compiler knew, as memory would hold it.
func (r *evaluation) constantBytes(l *Location, size uint64) ([]byte, error) {
	have, t := uint64(len(l.Bytes)), r.subjectType()
	isX87 := have == evaluate.X87Size && r.types.Encoding(t) == types.Float
	var n *big.Int
	switch {
	case l.Kind == AtAddress:
		address, err := r.Frame.relocate(l.Address)
		if err != nil {
			return nil, err
		}
		n = new(big.Int).SetUint64(address)
	case r.value.Class.IsString() && r.types.Encoding(t) == types.Address:
		return nil, evaluate.Unavailable("the pointer is optimized out, and only its text is known")
	case l.Bytes != nil && (have >= size || r.value.Class.IsString() || isX87):
		data := make([]byte, size) // zeros fill an array after its string, and pad a long double
		copy(data, l.Bytes)
		return data, nil
	case l.Bytes != nil:
		return nil, evaluate.Unavailable("the constant has %d of the value's %d bytes", have, size)
	case r.code.bytes == nil:
		n = r.types.Integer(r.holder, &r.value, t)
	default:
		n = r.types.Integer(r.holder, asValue(l), t)
	}
	return evaluate.FromBigInt(evaluate.Type{Size: size}, n).Bytes(r.holder.Unit.Section.BigEndian), nil
}
