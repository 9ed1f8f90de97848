//go:build linux && amd64

package valuejudge

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/internal/dev/tracer"
	"github.com/dwarfdump/dwarfdump/loader"
)

// docs/variables.md lists the wrong values that this file excuses.

func isSingle(l loader.Location) bool { return l.Start == l.End }

func isInMemory(l loader.Location, frame *loader.StackFrame) bool {
	_, err := l.MemoryAddress(frame)
	return err == nil || slices.ContainsFunc(l.Pieces, func(p loader.Piece) bool { return isInMemory(p.Location, frame) })
}

// isUnassigned reports whether the program has yet to give a local its value, and the location cannot show that. Even so,
// it must have its length, and nothing is in the frame at a function's first instruction.
func (j *judge) isUnassigned(r *reading, l loader.Location, data []byte) bool {
	switch {
	case r.parameter, j.assigned[r.slot] != 0, r.isDynamic && len(data) != len(j.values[r.slot].data):
		return false
	case isInMemory(l, r.frame):
		return r.frame.Address != r.place.function().Start
	}
	return (r.byParts || isSingle(r.got.Location)) && !isInCalleesRegister(r, l)
}

// mayBeCompilersFault reports whether a wrong value is of none of the kinds that we can recognise. gdb
// gets those wrong as well, so its agreement would prove nothing.
func (j *judge) mayBeCompilersFault(r *reading, l loader.Location, data []byte) bool {
	isOwn := r.got.Frame == len(r.place.frames)-1 // it is not of an inlined call
	switch {
	case !j.optimised, r.function.attributes == unoptimised:
		return false
	case len(data) > 1 && bytes.Count(data, []byte{junk}) == len(data), data != nil && len(data) == 0:
		return false
	case !j.isGCC() && j.isPushedByAlignment(r, l):
		return true
	case j.isGCC() && isSingle(l) && l.Kind == loader.AtRegisterOffset && !slices.Contains([]string{"sp", "bp"}, l.RegisterName[1:]):
		// The register has the value's address for only a part of the function's body. And the caller does not store what is never read.
		return r.frame.Address != r.place.function().Start || r.parameter && !r.escapes
	case r.parameter && isSingle(r.got.Location) && isInMemory(l, r.frame):
		// Nothing shows that a function is optimised if it does not list its calls, as with rustc or in DWARF 2. And GCC
		// drops the store of an argument whose address is not needed, but keeps the location.
		return !isOwn || j.isRust() || j.isGCC() && !r.escapes || !j.isGCC() && strings.Contains(j.options, "-gdwarf-2")
	}
	return !isInCalleesRegister(r, l)
}

// isPushedByAlignment reports whether l counts from the stack pointer of a realigned frame on x86, and that is aligned as in the function's
// body. Nothing then shows that arguments have been pushed.
func (j *judge) isPushedByAlignment(r *reading, l loader.Location) bool {
	const leastAlignment = 32
	var row loader.UnwindRow
	sp, err := r.frame.Machine.Register(j.SPRegister)
	return err == nil && sp[0]%leastAlignment == 0 && j.Processor != tracer.ARM64 && l.Kind == loader.AtRegisterOffset && l.Register == j.SPRegister &&
		r.frame.File.Unwind(r.frame.Address, &row) == nil && row.CFA.Base != j.SPRegister
}

// isInCalleesRegister reports whether a caller's value is said to be in a register that the callee may have changed.
func isInCalleesRegister(r *reading, l loader.Location) bool {
	_, err := r.frame.Machine.Register(l.Register)
	return l.Kind == loader.InRegister && err != nil
}

// hasWrongRule reports whether the unwind rule of the innermost frame is wrong. That is so if it does not lead to where the
// thread was seen to make the call, or on AArch64 to the frame pointer that it had then. In optimised code Clang moves instructions past their rules.
func (j *judge) hasWrongRule() bool {
	var row loader.UnwindRow
	p := j.process
	if j.isGCC() || !j.optimised || p.file.Unwind(loader.Address{Offset: p.PC() - p.bias}, &row) != nil {
		return false
	}
	cfa := p.Registers[row.CFA.Base] + uint64(row.CFA.Offset)
	return slices.ContainsFunc(row.Registers, func(r loader.UnwindRule) bool {
		saved, last := p.Word(cfa+uint64(r.Offset)), len(p.calls)-1
		isSaved := j.Processor == tracer.ARM64 && r.Register == x29 && r.Kind == loader.AtCFAOffset
		return r.Register == row.ReturnRegister && saved != p.calls[last] || isSaved && saved != p.x29[last]
	})
}

// A suspect is a wrong value, with what gdb needs to read it too. Addresses count from that of main.
type suspect struct {
	Stop, Return  int64 // where the thread is, and the frame's own address
	Visit, Depth  int
	Name          string
	Data, Mask    []byte
	fault         string
	hasEntryValue bool // in another piece; if gdb cannot find that, it takes the whole value to be optimised out
}

func (j *judge) newSuspect(r *reading, l loader.Location, fault string) suspect {
	main, pc, want := j.process.symbols["main"], j.process.PC(), j.values[r.slot]
	needsEntry := func(l loader.Location) bool { return strings.Contains(l.Operations, "entry_value") }
	return suspect{
		int64(pc - main), int64(r.frame.Address.Offset + j.process.bias - main), j.visits[pc], r.depth, r.got.Name, want.data, want.mask,
		fault, needsEntry(r.got.Location) && !needsEntry(l),
	}
}

// askGDB fails the test unless the suspects are few, and gdb reads each of them wrong too. Debian's gdb cannot debug AArch64.
func (j *judge) askGDB(dir string) {
	if len(j.suspects) > 3+len(j.variables)/5 {
		j.t.Errorf("%s: %d of %d variables are wrong, such as %s", j.options, len(j.suspects), len(j.variables), j.suspects[0].fault)
	}
	if len(j.suspects) == 0 || j.Processor == tracer.ARM64 {
		return
	}
	text, err := json.Marshal(j.suspects)
	check(j.t, err)
	check(j.t, os.WriteFile(filepath.Join(dir, "suspects.json"), text, 0o666))
	output := testenv.Run(j.t, "gdb", "-nx", "-batch", "-x", "testdata/suspects.py", filepath.Join(dir, "program"))
	verdicts := strings.Split(output, "verdict: ")[1:]
	if len(verdicts) != len(j.suspects) {
		j.t.Fatalf("gdb printed %s", output)
	}
	for i, verdict := range verdicts {
		if verdict, _, _ = strings.Cut(verdict, "\n"); verdict != "wrong" && (verdict != "optimized out" || !j.suspects[i].hasEntryValue) {
			j.t.Errorf("%s; gdb: %s", j.suspects[i].fault, verdict)
		}
	}
}
