package locations

import (
	"debug/dwarf"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/addresses"
	"github.com/dwarfdump/dwarfdump/internal/query/evaluate"
)

// An array's length may be a value of the program, as for a variable-length array of C. Until the program has
// computed it, and in a damaged stack, it is junk. So nothing is allocated for such an array before it is known to exist.

var errJunkLength = evaluate.Unavailable("the array's length is impossible, and may not have been set")

// sizeOf returns the size in bytes of a type, or types.Unknown. It evaluates the bounds of a
// variable-length array in this frame. An array with no bound takes no room as a member, but
// here its size is unknown: the optimiser has dropped the bound.
func (r *evaluation) sizeOf(t program.Entry, depth int) (int64, error) {
	size := r.types.Size(t)
	t = r.types.Underlying(t)
	if size > 0 || t.Tag() != dwarf.TagArrayType || depth == program.MaxOrigins ||
		types.IsDescriptor(t) || t.Has(dwarf.AttrStride) || t.Has(dwarf.AttrStrideSize) {
		return size, r.types.Err()
	}
	size, err := r.sizeOf(r.types.Elem(t), depth+1)
	for child := range r.types.Children(t) {
		if err != nil || size == types.Unknown || child.Tag() != dwarf.TagSubrangeType || child.Has(dwarf.AttrStride) {
			return types.Unknown, err
		}
		count, err := r.countOf(child)
		if err != nil || count == types.Unknown {
			return types.Unknown, err
		}
		high, low := bits.Mul64(uint64(size), uint64(count))
		if high != 0 || low > maxObjectSize {
			return types.Unknown, errJunkLength
		}
		size = int64(low)
	}
	return size, work.WorstError(err, r.types.Err())
}

// countOf returns the number of elements in one dimension of an array, or types.Unknown.
func (r *evaluation) countOf(subrange program.Entry) (count int64, err error) {
	dimension := r.types.Subrange(subrange) // has the bounds that are constants
	switch {
	case dimension.Count != types.Unknown:
		return dimension.Count, nil
	case subrange.Has(dwarf.AttrCount):
		count, err = r.evaluateBound(subrange, dwarf.AttrCount)
	case subrange.Has(dwarf.AttrUpperBound):
		upper, err := r.evaluateBound(subrange, dwarf.AttrUpperBound)
		lower, _ := subrange.Value(dwarf.AttrLowerBound)
		if err == nil && (lower.IsExpression() || lower.Class.IsReference()) {
			dimension.Lower, err = r.evaluateBound(subrange, dwarf.AttrLowerBound)
		}
		if err != nil {
			return 0, err
		}
		// Bounds that cross give an empty array in Fortran and Ada. In C they give a negative length.
		if upper < dimension.Lower && !r.types.Language(subrange).IsCFamily() {
			return 0, nil
		}
		count = upper - dimension.Lower + 1
	default:
		return types.Unknown, nil
	}
	if err == nil && (count < 0 || count == 0 && r.types.Language(subrange).IsCFamily()) { // C11 6.7.6.2 forbids an empty one
		err = errJunkLength
	}
	return count, err
}

// evaluateBound returns the value of a subrange's count or bound, which is a constant, an expression or a
// reference to a variable.
func (r *evaluation) evaluateBound(subrange program.Entry, attr dwarf.Attr) (int64, error) {
	v, _ := subrange.Value(attr)
	if v.IsConstant() {
		return int64(v.Uint), nil
	}
	if !v.Class.IsReference() {
		n, err := r.valueOf(subrange, attr)
		return n.Int64(), err
	}
	variable, err := subrange.Ref(attr)
	if err != nil {
		return 0, err
	}
	n, err := r.variableValue(variable)
	return n.Int64(), err
}

// checkLength returns evaluate.ErrUnavailable unless there can be an array of the size that was computed.
func (r *evaluation) checkLength(size uint64) error {
	if declared, err := r.isPastDeclaration(); err != nil {
		return err
	} else if !declared {
		return evaluate.Unavailable("the array's length is not set before the end of its declaration")
	}
	const mostOutsideMemory = 1 << 10 // an optimiser keeps only a tiny array in registers, or as a constant
	start, err := r.expression().Address()
	switch {
	case size == 0:
		return nil
	case errors.Is(err, evaluate.ErrUnavailable) && size <= mostOutsideMemory:
		return nil
	case err != nil:
		return err
	case size-1 > r.holder.Unit.MaxAddress()-start:
		return errJunkLength
	}
	if cfa, err := r.cfa(); work.IsTransient(err) {
		return err
	} else if err == nil && start < cfa && start+size > cfa { // it would hold the caller's frame
		return errJunkLength
	}
	if err := r.ReadMemory(make([]byte, 1), start+size-1); err != nil {
		return fmt.Errorf("%w: %w", errJunkLength, err)
	}
	return nil
}

// isPastDeclaration reports whether the frame has come past the declaration of the subject, whose code stores the
// length and the address of the array. It returns true if the file does not say.
func (r *evaluation) isPastDeclaration() (bool, error) {
	declared, err := r.subject.Position()
	if err != nil || declared.Line == 0 || r.Frame.Index == nil {
		return true, err
	}
	here, err := r.locator()
	if err != nil {
		return false, err
	}
	line, err := here.lineAround(r.subject)
	switch {
	case err != nil, line < declared.Line, line == declared.Line && (declared.Column == 0 || !r.types.Language(r.subject).IsCFamily()):
		return false, err
	case line == declared.Line: // GCC gives the code that makes the array the column of its name
		code, err := r.addresses.CodeAt(r.meter, here.function, line, declared.Column)
		return len(code) > 0 && r.Address >= code[len(code)-1].High, err
	case r.isList():
		return true, nil
	}
	// Fortran's declarations do not run in the order of their lines. A local's line comes again where the array is freed.
	code, err := r.addresses.CodeAt(r.meter, here.function, declared.Line, 0)
	if r.subject.Tag() != dwarf.TagFormalParameter {
		code = code[:min(len(code), 1)]
	}
	return len(code) == 0 || r.Address >= code[len(code)-1].High, err
}

// lineAround returns the line that the function or inlined call which has the variable e has reached.
// It returns the greatest int if no call at the address has e.
func (lc *locator) lineAround(e program.Entry) (int, error) {
	_, err := lc.position(0)
	for ; e.Valid() && err == nil; e, err = e.Parent() {
		if i := slices.IndexFunc(lc.frames, func(f addresses.Frame) bool { return f.Entry.Key() == e.Key() }); i >= 0 {
			return int(lc.frames[i].Line), nil
		}
	}
	return math.MaxInt, err
}
