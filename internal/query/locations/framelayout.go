package locations

import (
	"debug/dwarf"
	"debug/elf"
	"slices"
	"sort"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/expr"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/unwind"
)

// A frameLayout says in which of a function's code its stack frame exists, and has the arguments in it. The line
// table, the unwind rules and the call sites show that. No instruction is decoded.
type frameLayout struct {
	stack              unwind.Stack
	isGCC, isOptimised bool
	base               slot // the frame base
	baseIsList         bool
	hasBase            bool

	prologue  program.Range
	closing   program.Range // the epilogue of unoptimised code from GCC, which does not mark it
	storing   program.Range // from the start up to where the arguments are certain to be stored
	epilogues []program.Range
	depths    []unwind.Depth
	alignment uint64       // of the stack pointer in the body, if locations count from it although pushes may move it unrecorded
	body      unwind.Depth // the first of depths with the whole frame
}

// A slot is an address in a frame: an offset from the CFA or from a register.
type slot struct {
	fromCFA  bool
	register uint64
	offset   int64
}

// slotOf returns the address that an operation pushes, and false if it is not known to count from the CFA or a register.
func (f *frameLayout) slotOf(op *expr.Op) (s slot, ok bool) {
	switch op.Code {
	case expr.OpCallFrameCFA:
		return slot{fromCFA: true}, true
	case expr.OpFbreg:
		s = f.base
		s.offset += int64(op.Args[0])
		return s, f.hasBase
	}
	s.register, s.offset, ok = op.BaseRegister()
	return s, ok
}

func (q *query) frameLayoutOf(function program.Entry) (*frameLayout, error) {
	return q.frameLayouts.Get(function.Key(), func() (*frameLayout, int, error) {
		f := &frameLayout{isGCC: q.types.IsGCC(function.Unit)}
		err := work.WorstError(q.readFrameLayout(function, f), q.types.Err())
		const depthSize = 48
		return f, depthSize * (6 + len(f.depths) + len(f.epilogues)), err
	})
}

// findFrameBase sets f.base, if the frame base is the CFA or a register, plus an offset.
func (q *query) findFrameBase(function program.Entry, f *frameLayout) error {
	a, ok, err := q.findAttribute(function, dwarf.AttrFrameBase)
	if !ok {
		return err
	}
	if a.isList() { // how GCC describes the CFA in DWARF 2
		f.base.fromCFA, f.hasBase, f.baseIsList = true, f.isGCC, true
		return nil
	}
	l, err := a.decodeSingle()
	f.base = slot{l.Kind == AtCFAOffset, l.Register, l.Offset}
	f.hasBase = l.Kind == AtCFAOffset || l.Kind == InRegister || l.Kind == AtRegisterOffset
	return err
}

func (q *query) readFrameLayout(function program.Entry, f *frameLayout) error {
	table, err := q.unwinding.Table(q.meter, q.moduleOf(function.Unit))
	if err != nil {
		return err
	}
	f.stack = table.Stack()
	if err := q.findFrameBase(function, f); err != nil {
		return err
	}
	if q.moduleOf(function.Unit).Debug.ELF.Machine == elf.EM_X86_64 {
		if f.stack.HasHomes, err = q.isMicrosofts(function, f); err != nil {
			return err
		}
	}
	code, err := q.addresses.Outline(q.meter, function)
	if err != nil || len(code.Ranges) == 0 {
		return err
	}
	f.prologue, f.epilogues = program.Range{Low: code.Start, High: code.PrologueEnd}, code.Epilogues
	f.storing = f.prologue
	// An optimiser mixes the stores of the arguments with the first statements, but finishes them before it calls a function.
	firstCall, err := q.firstCall(function, []program.Range{{Low: code.Start, High: noCall}})
	f.isOptimised = f.isGCC && code.PrologueEnd == code.Start || !f.isGCC && listsTailCalls(function) // LLVM lists calls only then
	switch {
	case err != nil:
	case f.isOptimised && f.isGCC:
		for _, r := range code.Opening {
			if r.Low < firstCall {
				f.storing.High = min(r.High, firstCall)
			}
		}
	case f.isOptimised: // LLVM gives the stores no line
		f.storing.High = firstCall
	case f.isGCC:
		var copies bool
		if copies, err = f.copiesArguments(function); copies {
			f.storing.High = max(f.storing.High, code.AfterOpening)
		}
	case code.PrologueEnd == code.Start: // it is not marked
		f.storing.High = code.SecondRow
	}
	if err != nil {
		return err
	}
	row := cursors.Get().(*unwind.Cursor)
	defer cursors.Put(row)
	defer row.Release()
	f.depths, err = table.Depths(q.meter, row, code.Ranges)
	f.findBody()
	// The last row has statements too if there is no other, or if the function ends in a call that never returns.
	if f.isGCC && !f.isOptimised && code.LastRow.Low > f.storing.High && f.depths != nil && f.depths[len(f.depths)-1].Low > code.LastRow.Low {
		f.closing = code.LastRow
	}
	if f.depths != nil || f.isGCC { // nothing is in the frame at the first instruction
		f.prologue.High = max(f.prologue.High, code.Start+1)
	}
	if err != nil || f.isGCC || !f.stack.Pushes || !f.hasFramePointer() {
		return err
	}
	// LLVM counts from the stack pointer in spite of a frame pointer if it has aligned the frame for some variable.
	return q.eachEntryIn(function, dwarf.TagVariable, dwarf.TagFormalParameter, func(e program.Entry) (bool, error) {
		alignment, err := q.alignmentOf(e)
		f.alignment = max(f.alignment, alignment)
		return true, err
	})
}

// alignmentOf returns the alignment of a variable, or 0 if it is not known.
func (q *query) alignmentOf(variable program.Entry) (uint64, error) {
	declared, err := variable.OriginWith(dwarf.AttrAlignment)
	stated, _ := declared.Constant(dwarf.AttrAlignment)
	return max(stated, uint64(max(q.types.Align(q.types.TypeOf(variable)), 0))), err
}

// firstSlot returns the address with which the one location of a variable begins.
func (f *frameLayout) firstSlot(variable program.Entry) (s slot, ok bool) {
	location, _ := variable.Value(dwarf.AttrLocation)
	ops := variable.Unit.Operations(location.Bytes)
	ops.Next()
	return f.slotOf(&ops.Op)
}

// copiesArguments reports whether a function of GCC's may move its arguments after its prologue: into the record that it
// shares with its nested functions, or into the frame that AddressSanitizer makes below the address in some register.
func (f *frameLayout) copiesArguments(function program.Entry) (bool, error) {
	for e, err := range function.Children() {
		if err != nil || e.Tag() == dwarf.TagSubprogram && !e.Flag(dwarf.AttrDeclaration) {
			return true, err
		}
		s, ok := f.firstSlot(e)
		if ok && e.Tag() == dwarf.TagFormalParameter && !s.fromCFA && s.offset < 0 && !f.stack.IsFramePointer(s.register) {
			return true, nil
		}
	}
	return false, nil
}

// isMicrosofts reports whether a function of x86-64 has Microsoft's calling convention, which GCC does not record. It shows in
// a first parameter that lies in the caller's frame, although System V would pass it in a register.
func (q *query) isMicrosofts(function program.Entry, f *frameLayout) (bool, error) {
	for e, err := range function.Children() {
		if err != nil {
			return false, err
		}
		if e.Tag() == dwarf.TagFormalParameter {
			s, ok := f.firstSlot(e)
			return ok && s.fromCFA && s.offset >= 0 && q.types.Size(q.types.TypeOf(e)) <= int64(e.Unit.AddrSize), nil
		}
	}
	return false, nil
}

const noCall = ^uint64(0)

// firstCall returns the last byte of the first call that a function makes in some of its code, or noCall.
func (q *query) firstCall(function program.Entry, code []program.Range) (first uint64, err error) {
	first = noCall
	err = q.eachCallSite(function, func(site program.Entry) (bool, error) {
		at, ok, err := q.returnAddress(site)
		if ok && slices.ContainsFunc(code, func(r program.Range) bool { return r.Contains(at - 1) }) {
			first = min(first, at-1)
		}
		return true, err
	})
	return first, err
}

// findBody sets f.body. A prologue only ever deepens the frame and saves more registers. But pushing arguments
// deepens it too. So where functions do that, the body has the first row that saves all the registers,
// unless the prologue is known to go on. LLVM gives those rules when the frame is complete.
func (f *frameLayout) findBody() {
	entry := slices.IndexFunc(f.depths, func(d unwind.Depth) bool { return d.Contains(f.prologue.Low) })
	if entry < 0 {
		f.depths = nil
		return
	}
	f.body = f.depths[entry]
	for _, d := range f.depths[entry:] {
		isDeeper := d.Register == f.body.Register && d.Offset > f.body.Offset
		switch {
		case d.Saved < f.body.Saved:
		case d.Saved > f.body.Saved, d.Contains(f.prologue.High),
			d.IsRealigned() && !f.body.IsRealigned(), isDeeper && (!f.stack.Pushes || f.body == f.depths[entry]),
			f.stack.IsFramePointer(d.Register) && f.body.Register != d.Register && !f.body.IsRealigned():
			f.body = d
		}
	}
}

// depthAt returns false if no unwind rule covers addr.
func (f *frameLayout) depthAt(addr uint64) (unwind.Depth, bool) {
	i := sort.Search(len(f.depths), func(i int) bool { return f.depths[i].High > addr })
	if i == len(f.depths) || !f.depths[i].Contains(addr) {
		return unwind.Depth{}, false
	}
	return f.depths[i], true
}

func (f *frameLayout) hasFramePointer() bool {
	return f.depths != nil && f.body.Register != f.stack.Pointer
}
