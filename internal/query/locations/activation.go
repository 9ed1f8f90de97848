package locations

import (
	"debug/dwarf"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/expr"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/evaluate"
	"github.com/dwarfdump/dwarfdump/internal/query/unwind"
)

// A Frame is a call in progress on a stopped thread. loader.StackFrame documents its fields.
type Frame struct {
	evaluate.Machine
	Index       *Index // of the program that has the frame's code, or nil if that is not known
	Address     uint64 // a placed address in that program
	Bias        uint64
	Sections    map[string]uint64
	ThreadLocal uint64
	Caller      func() (*Frame, error) // returns nil if no caller is known
}

// relocate returns the run-time address of a link-time address.
func (f *Frame) relocate(at Address) (uint64, error) {
	if at.Section == "" {
		return at.Offset + f.Bias, nil
	}
	start, ok := f.Sections[at.Section]
	if !ok {
		return 0, evaluate.Unavailable("the frame does not say where section %s was loaded", at.Section)
	}
	return start + at.Offset, nil
}

// An activation is a Frame together with the state of reading one value in it. Reading an entry value
// makes a second activation for the caller, and the two share one count of steps.
type activation struct {
	*query
	*Frame
	steps         *evaluate.Steps
	cachedLocator *locator
}

var errNoCode = evaluate.Unavailable("the value depends on a frame, and the frame has no File and Address")

// locator returns the locator that finds variables of the frame's function at its address. The error is
// evaluate.ErrUnavailable if the function is not known.
func (f *activation) locator() (*locator, error) {
	if f.cachedLocator != nil {
		return f.cachedLocator, nil
	}
	if f.Frame.Index == nil {
		return nil, errNoCode
	}
	function, err := f.addresses.FunctionAt(f.meter, f.Address)
	if err != nil {
		return nil, err
	}
	if !function.Valid() {
		return nil, evaluate.Unavailable("no entry describes the function of a frame in %s", f.space.Program().Name)
	}
	found, err := f.newLocator(function, f.Address)
	if err == nil {
		f.cachedLocator = found
	}
	return found, err
}

// locationOf returns the location that an attribute of e gives at the frame's address, and an
// evaluation of it. The error is evaluate.ErrUnavailable if the location is OptimizedOut.
func (f *activation) locationOf(e program.Entry, attr dwarf.Attr) (*evaluation, *Location, error) {
	here := point{addr: f.Address}
	if f.cachedLocator != nil {
		here = f.cachedLocator.point
	}
	l, err := f.locationAt(e, attr, here)
	if err != nil {
		return nil, nil, err
	}
	if l.Kind == OptimizedOut || l.Kind == Unreliable {
		return nil, nil, evaluate.Unavailable("a value that this one needs is optimized out")
	}
	r, err := f.newEvaluation(&l)
	return r, &l, err
}

// valueOf runs an attribute whose expression gives a value, such as a frame base or a bound.
func (f *activation) valueOf(e program.Entry, attr dwarf.Attr) (evaluate.Value, error) {
	r, _, err := f.locationOf(e, attr)
	if err != nil {
		return evaluate.Value{}, err
	}
	return r.expression().Value()
}

// variableValue reads the variable e as a value for the stack of an expression.
func (f *activation) variableValue(e program.Entry) (v evaluate.Value, err error) {
	if err := f.steps.Enter(e.Errorf); err != nil {
		return v, err
	}
	defer f.steps.Leave()
	r, l, err := f.locationOf(e, dwarf.AttrLocation)
	if err != nil {
		return v, err
	}
	data, err := r.read(l)
	if err != nil {
		return v, err
	}
	t := evaluate.Type{Class: classOf(f.types.Encoding(f.types.TypeOf(e))), Size: uint64(len(data))}
	return evaluate.FromBytes(t, data, e.Unit.Section.BigEndian), f.types.Err()
}

func classOf(encoding types.Encoding) evaluate.Class {
	switch {
	case encoding.IsSigned():
		return evaluate.Signed
	case encoding.IsInteger():
		return evaluate.Unsigned
	case encoding == types.Float:
		return evaluate.Float
	}
	return evaluate.Opaque
}

// cfa returns the frame's canonical frame address as a run-time address.
func (f *activation) cfa() (cfa uint64, err error) {
	module := f.space.ModuleAt(f.Address)
	if f.Frame.Index == nil || module == nil {
		return 0, errNoCode
	}
	found := false
	tableErr := f.withUnwindRow(module, f.Address, func(row *unwind.Cursor) {
		found = true
		cfa, err = (&unwind.Frame{Cursor: row, Machine: f.Machine, Bias: f.Bias, Steps: f.steps}).CFA()
	})
	if !found && tableErr == nil {
		return 0, evaluate.Unavailable("%s has no unwind rule for the value's frame", module.File.Name)
	}
	return cfa, work.WorstError(tableErr, err)
}

// An evaluation is one expression of an attribute, about to be run in a frame. It is the
// evaluate.Context of that expression.
type evaluation struct {
	*query // activation and attribute both embed it, which would make its fields ambiguous
	*activation
	*attribute
	code              exprBytes
	hasComputedLength bool          // the value is an array whose length came from the thread
	unused            program.Range // the run-time addresses just below the stack; see ReadMemory
	holds             program.Range // the code for which an entry of a list holds
}

func (r *evaluation) expression() evaluate.Expression {
	u := r.holder.Unit
	return evaluate.Expression{
		Context: r, Code: r.code.bytes, Encoding: u.Encoding, BigEndian: u.Section.BigEndian,
		Processor: u.Sections.Module.Debug.ELF.Machine, Steps: r.steps,
	}
}

func (r *evaluation) Errorf(format string, args ...any) error {
	return r.section.Bytes().Errorf(r.code.offset, format, args...)
}

func (r *evaluation) BaseType(unitOffset uint64) (evaluate.Type, error) {
	e, err := r.follow(die.ClassUnitRef, unitOffset)
	if err != nil {
		return evaluate.Type{}, err
	}
	if e.Tag() != dwarf.TagBaseType {
		return evaluate.Type{}, r.Errorf("an operation names the entry at %#x, which is no base type", e.Offset)
	}
	t := evaluate.Type{Class: classOf(r.types.Encoding(e)), Size: uint64(max(r.types.Size(e), 0))}
	return t, r.types.Err()
}

// follow returns the entry that an operand refers to. class says whether offset counts from the start
// of the unit or of .debug_info.
func (a *attribute) follow(class die.Class, offset uint64) (program.Entry, error) {
	return a.holder.Unit.Follow(&die.Value{Class: class, Offset: a.holder.Offset, Uint: offset})
}

func (r *evaluation) Procedure(op expr.Op) (none evaluate.Expression, err error) {
	class := die.ClassUnitRef
	if op.RefersToInfo() {
		class = die.ClassInfoRef
	}
	e, err := r.follow(class, op.Args[0])
	if err != nil || !e.Has(dwarf.AttrLocation) {
		return none, err
	}
	procedure, _, err := r.locationOf(e, dwarf.AttrLocation)
	if err != nil {
		return none, err
	}
	return procedure.expression(), nil
}

func (r *evaluation) Fetch(op expr.Op) (v evaluate.Value, err error) {
	var n uint64
	switch op.Code {
	case expr.OpFbreg:
		here, err := r.locator()
		if err != nil {
			return v, err
		}
		return r.valueOf(here.function, dwarf.AttrFrameBase)
	case expr.OpEntryValue, expr.OpGNUEntryValue, expr.OpGNUParameterRef:
		return r.valueOnEntry(&op)
	case expr.OpGNUVariableValue:
		e, err := r.follow(die.ClassInfoRef, op.Args[0])
		if err != nil {
			return v, err
		}
		v, err = r.variableValue(e)
		return r.expression().Generic(uint64(v.Int64())), err
	case expr.OpCallFrameCFA:
		n, err = r.cfa()
	case expr.OpFormTLSAddress, expr.OpGNUPushTLSAddress:
		n, err = r.threadAddress(op.Args[0])
	default:
		n, err = r.address(&op)
	}
	return r.expression().Generic(n), err
}

// threadAddress returns the run-time address of an offset in thread-local storage.
func (r *evaluation) threadAddress(offset uint64) (uint64, error) {
	l := r.threadLocal(offset)
	switch {
	case l.Kind == OptimizedOut:
		return 0, errOptimizedOut
	case r.ThreadLocal == 0:
		return 0, evaluate.Unavailable("the frame does not say where the file's thread-local storage is")
	}
	return r.ThreadLocal + uint64(l.Offset), nil
}

// address returns what DW_OP_addr, DW_OP_addrx or DW_OP_constx pushes. An address is converted to a
// run-time address.
func (r *evaluation) address(op *expr.Op) (uint64, error) {
	from, ok, err := r.addressOperand(op, r.code)
	if err == nil && !ok {
		err = r.moduleOf(r.holder.Unit).NoSkeleton()
	}
	next := r.holder.Unit.Operations(r.code.bytes[op.End:])
	next.Next()
	if err != nil || op.Code == expr.OpConstx || op.Code == expr.OpGNUConstIndex || next.Code.IsThreadLocal() {
		return from.value, err // a constant or a thread-local offset, which loading does not change
	}
	l, err := r.staticLocation(from)
	switch {
	case err != nil:
		return 0, err
	case l.Kind != AtAddress:
		return 0, evaluate.Unavailable("the value needs an address that the linker has dropped, or has yet to give")
	}
	return r.relocate(l.Address)
}
