package loader

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/query/evaluate"
	"github.com/dwarfdump/dwarfdump/internal/query/locations"
	"github.com/dwarfdump/dwarfdump/internal/query/unwind"
)

// ErrUnavailable says that a value cannot be known, although nothing is damaged. For example, the
// variable is optimised out, or lies in a register that was not saved. The message gives the reason.
var ErrUnavailable = evaluate.ErrUnavailable

// A Machine gives the registers and memory of a stopped thread. You implement it, for a core file, a
// traced process or a profiler's sample. The interface will never gain a method: anything else that a
// value can depend on is a field of [StackFrame].
//
// A Machine should return [ErrUnavailable] for a register or memory that it lacks. [Backtrace] and
// [Location.Read] return its errors unchanged, unless they can do without what they asked for.
type Machine interface {
	// Register returns all the bytes of the register with the given DWARF number, in the file's byte
	// order.
	Register(number uint64) ([]byte, error)
	// ReadMemory fills buf with the memory at a run-time address.
	ReadMemory(buf []byte, addr uint64) error
}

// A StackFrame is one call in progress on a thread's stack. An inlined call has no StackFrame of its
// own: [File.FramesAt] of Address gives a [Frame] for the function and for each call inlined there.
//
// [Backtrace] makes StackFrames, and you may fill in your own. Set the fields that you know; reading a
// value that needs more gives [ErrUnavailable]. Machine is always needed, and with Bias it is enough to
// read a global variable.
type StackFrame struct {
	// Machine gives memory, and the registers as they are in this frame.
	Machine Machine
	// PC is the run-time address of the frame's next instruction. In a caller it is the return address.
	PC uint64
	// File is the file that has the frame's code.
	File *File
	// Address is the link-time address to pass to File's methods for this frame. It corresponds to PC
	// or, if PC is a return address, to PC minus one, which lies inside the call instruction.
	Address Address
	// Signal says that the frame is a signal trampoline: the code that a signal handler returns to.
	// Caller is then the frame that the signal interrupted.
	Signal bool

	// Bias is the load bias of the file: a run-time address minus its link-time address.
	Bias uint64
	// Sections replaces Bias for an object file, such as a kernel module. It maps the name of each
	// section, as in [Address], to the section's run-time address.
	Sections map[string]uint64
	// ThreadLocal is the run-time address of this thread's thread-local storage for the file. How to
	// find that address depends on the C library, so Backtrace leaves it 0.
	ThreadLocal uint64

	// Caller is the frame that called this frame, or nil. [Location.Read] needs it for an [EntryValue].
	Caller *StackFrame
}

// Backtrace unwinds the stack of the thread m, which stopped at the run-time address pc, and returns
// its frames, innermost first. It applies the rules of [File.Unwind] and the processor's calling
// convention, and goes on through signal handlers. In a caller's frame, reading a register that the
// callee may have changed and did not save gives [ErrUnavailable].
//
// In a Go program for x86 or AArch64, stripped or not, it follows the runtime from a thread's system
// stack to the goroutine's, as the runtime's own traceback does. For that, m should give the register
// that leads to the current goroutine: r14 or fs.base on x86-64, x28 on AArch64, and gs.base on i386.
//
// You supply locate. Given a run-time address, it returns the file that is mapped there and the
// corresponding link-time address; see [File.AddressOf]. It must return an error where nothing is
// mapped, and may return one to end the walk early.
//
// With an error, Backtrace also returns the frames found so far, of which the last may have no File.
// The error comes from locate or m, reports damage in a file or the stack, or is one of these:
//   - [ErrNotFound]: no unwind rule covers a frame's code.
//   - [ErrUnavailable]: the rule is not enough to find the caller.
//   - [ErrTooLarge]: the stack does not end.
//   - [errors.ErrUnsupported]: the processor's calling convention is not known.
func Backtrace(m Machine, pc uint64, locate func(addr uint64) (*File, Address, error)) ([]*StackFrame, error) {
	w := stackWalker{locate: locate, seen: map[[2]uint64]bool{}}
	frame := &StackFrame{Machine: m, PC: pc}
	var stack []*StackFrame
	for frame != nil {
		stack = append(stack, frame)
		if err := w.step(frame); err != nil {
			return stack, public(err)
		}
		frame = frame.Caller
	}
	return stack, nil
}

// A stackWalker is the state of [Backtrace] between one frame and the next.
type stackWalker struct {
	locate     func(addr uint64) (*File, Address, error)
	meter      *work.Meter        // bounds the whole walk, by the limit of the first frame's file
	row        unwind.Cursor      // the unwind rules of the current frame
	seen       map[[2]uint64]bool // the canonical frame address and PC of each frame so far, to detect a cycle
	pcIsReturn bool               // the next frame's PC is a return address
	pcIsSigned bool               // the next frame's PC has a pointer authentication signature
}

// step fills in a frame that has only Machine and PC. If the frame has a caller, step sets Caller to a
// new frame with those two fields.
func (w *stackWalker) step(frame *StackFrame) error {
	if err := w.find(frame); err != nil {
		return err
	}
	rules := unwind.Frame{Cursor: &w.row, Machine: frame.Machine, PC: frame.PC, Bias: frame.Bias, Steps: new(evaluate.Steps)}
	caller, err := rules.Caller()
	// A return address of 0 ends the stack. In a signal trampoline it does not: a jump to 0 may have raised the
	// signal.
	if caller == nil || caller.Return == 0 && !frame.Signal {
		return err
	}
	if w.meter == nil {
		w.meter = w.row.Table.Program.Meter(frame.File.context())
	}
	if err := w.meter.Spend(rules.Steps.Cost()+caller.Cost(), "stack frames"); err != nil {
		return err
	}
	identity := [2]uint64{caller.CFA, frame.PC}
	if w.seen[identity] {
		return fmt.Errorf("%s: damaged stack: the frame at %#x is its own caller", frame.File.shared().Name, frame.PC)
	}
	w.seen[identity], w.pcIsReturn, w.pcIsSigned = true, !caller.Interrupted, w.row.Signed()
	frame.Caller = &StackFrame{Machine: caller, PC: w.row.Table.CodeAddress(caller.Return)}
	return nil
}

// find sets the frame's File, Address, Signal, and Bias or Sections, and moves w.row to its unwind row.
func (w *stackWalker) find(frame *StackFrame) error {
	var adjustment uint64 // subtracted from a return address, to get inside the call instruction
	if w.pcIsReturn {
		adjustment = 1
	}
	f, at, err := w.locateCode(frame, adjustment)
	if err == nil && f == nil {
		err = fmt.Errorf("file at address %#x: %w", frame.PC, ErrNotFound)
	}
	if err != nil {
		return err
	}
	frame.File, frame.Address = f, at
	if at.Section == "" {
		frame.Bias = frame.PC - adjustment - at.Offset
	} else {
		frame.Sections = map[string]uint64{at.Section: frame.PC - adjustment - at.Offset}
	}
	w.row.Release()
	_, err = f.findRow(at, &w.row)
	if table := w.row.Table; table != nil && (err == nil || errors.Is(err, ErrNotFound)) {
		err = table.PreferTrampoline(&w.row, err, frame.Machine, frame.PC)
	}
	if err != nil {
		return err
	}
	frame.Signal = w.row.FDE.CIE.IsSignal()
	if frame.Signal { // no call precedes a trampoline: the kernel makes the handler return to its first byte
		frame.Address.Offset += adjustment
	}
	return nil
}

// addressWidths are the sizes in bits of a virtual address that Linux supports on AArch64, widest
// first.
var addressWidths = []uint{52, 48, 47, 42, 39, 36}

// locateCode calls w.locate for the frame's PC minus adjustment, and removes any pointer
// authentication signature from frame.PC. A signature fills the bits above the address, and no file
// records how wide an address is. A guess that is too wide leaves bits of the signature in, and so
// points at nothing. The widest guess that points into a file is therefore right.
func (w *stackWalker) locateCode(frame *StackFrame, adjustment uint64) (f *File, at Address, err error) {
	if !w.pcIsSigned {
		return w.locate(frame.PC - adjustment)
	}
	const kernelBit = 55 // set in a kernel address, whose high bits are all ones
	for _, width := range addressWidths {
		high := ^uint64(0) << width
		pc := frame.PC &^ high
		if frame.PC>>kernelBit&1 != 0 {
			pc |= high
		}
		f, at, err = w.locate(pc - adjustment)
		if err == nil {
			frame.PC = pc
		}
		if err == nil || work.IsTransient(err) {
			break
		}
	}
	return f, at, err
}

// Read returns the bytes of the variable at l, laid out as they would be in memory. frame is a frame of
// the variable's function. For the Location of a [Piece], Read returns just that piece, so the rest of
// a partly optimised-out value can still be read. Padding that has no location reads as zeros.
// An [Unreliable] location is never read, nor is one that would be Unreliable at frame.Address. An array
// whose length is computed at run time is unavailable if that length is impossible.
//
// An [EntryValue] is read from the description of the call in frame.Caller. It is unavailable if a tail
// call may have come between that call and the frame.
//
// The error comes from the Machine, or is one of these:
//   - [ErrUnavailable]: the value cannot be known.
//   - [ErrTooLarge]: an expression loops, or overflows its stack.
//   - a [*FormatError]: an expression is damaged.
//
// To make Read cancellable, set frame.File to the result of [File.WithContext].
func (l Location) Read(frame *StackFrame) ([]byte, error) {
	return evaluateIn(&l, frame, (*locations.Index).Read)
}

// MemoryAddress returns the run-time address of the value at l. Use it to read a part of a large value,
// or to write to the value. If l comes from an attribute that does not locate a variable, such as a
// frame base or an array's bound, MemoryAddress returns the number that the expression computes.
//
// The error is [ErrUnavailable] if the value is not in memory. Other errors are as for [Location.Read].
func (l Location) MemoryAddress(frame *StackFrame) (uint64, error) {
	return evaluateIn(&l, frame, (*locations.Index).MemoryAddress)
}

// evaluateIn runs body for a location in a frame. It does not use the function call, which may run
// a body on another goroutine and leave it running when cancelled. The user may reuse the Machine as
// soon as Read returns, and a Machine that uses ptrace works only on the user's thread.
func evaluateIn[T any](l *Location, frame *StackFrame,
	body func(*locations.Index, *work.Meter, *locations.Location, *locations.Frame) (T, error),
) (value T, err error) {
	if l.saved == nil {
		return value, locations.ErrNotDecoded
	}
	in, err := frame.internal(l.file)
	if err != nil {
		return value, err
	}
	f := l.file
	if in.Index != nil {
		f = frame.File
	}
	if f.shared() != l.file.shared() {
		return value, fmt.Errorf("%s: the location is read in a frame of %s", l.file.shared().Name, f.shared().Name)
	}
	o, err := l.file.opened()
	if err = cmp.Or(f.context().Err(), err); err != nil {
		return value, err
	}
	restored, ok := l.saved.Restore()
	if !ok {
		return value, f.shared().ErrClosed()
	}
	value, err = body(o.Locations(), o.Placed.Meter(f.context()), restored, in)
	return value, public(err)
}

var errNoMachine = errors.New("the StackFrame has no Machine")

// internal converts s for package locations. s.Caller is converted only when a value needs it. owner is the
// File of the location to be read, whose indexes a frame in that file must use even if a download has replaced them.
func (s *StackFrame) internal(owner *File) (frame *locations.Frame, err error) {
	if s == nil || s.Machine == nil {
		return nil, errNoMachine
	}
	frame = &locations.Frame{Machine: s.Machine, Bias: s.Bias, Sections: s.Sections, ThreadLocal: s.ThreadLocal}
	frame.Caller = func() (*locations.Frame, error) {
		if s.Caller == nil {
			return nil, nil
		}
		return s.Caller.internal(owner)
	}
	if s.File == nil {
		return frame, nil
	}
	f := s.File
	if f.shared() == owner.shared() {
		f = owner
	}
	o, err := f.complete()
	if err != nil {
		return nil, err
	}
	frame.Index = o.Locations()
	frame.Address, err = o.place(s.Address)
	return frame, public(err)
}
