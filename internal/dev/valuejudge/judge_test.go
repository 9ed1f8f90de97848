//go:build linux && amd64

package valuejudge

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/internal/dev/tracer"
	"github.com/dwarfdump/dwarfdump/loader"
)

var targets = []target{
	{"gcc", tracer.AMD64}, {"gcc", tracer.I386}, {"g++", tracer.AMD64},
	{"clang-19", tracer.AMD64}, {"clang-19", tracer.I386}, {"clang++-19", tracer.AMD64}, {"clang-19", tracer.ARM64},
	{"rustc", tracer.AMD64},
}

// TestValues judges, for each seed and target, one program with and without optimisation.
func TestValues(t *testing.T) {
	for i, c := range targets {
		t.Run(c.compiler+","+c.Arch, func(t *testing.T) {
			t.Parallel()
			testenv.Seeded(t, 1, func(t *testing.T, random *rand.Rand) {
				p, sources := c.sources(t, rand.New(rand.NewPCG(random.Uint64(), uint64(i))))
				values := c.printedValues(t, sources)
				for _, optimised := range []bool{false, true} {
					j := &judge{t: t, target: c, program: p, values: values, optimised: optimised, options: c.flags(p, optimised)}
					j.run(testenv.Build(t, c.command(j.options), sources))
				}
			})
		})
	}
}

// A judge judges one run of one build of a program.
type judge struct {
	t *testing.T
	target
	*program
	values    map[int]value
	options   string
	optimised bool

	process  *process
	byName   map[string]*variable
	places   map[loader.Address]*place
	assigned []byte // the program's array passed
	reported map[verdict]bool

	reasons  map[string]int // why values were unavailable
	visits   map[uint64]int // how often the thread has stopped at each address
	suspects []suspect

	stops, skipped int
	outcomes       map[outcome]int // of the reads of whole variables
}

// An outcome is how a read ended.
type outcome string

const (
	isRight       outcome = "right"
	isUnavailable outcome = "unavailable"
	isUnassigned  outcome = "unassigned"
	isExcused     outcome = "excused" // if gdb is wrong too
	isFault       outcome = "wrong"
)

// A verdict is an outcome for a variable. It is enough to report each once.
type verdict struct {
	*variable
	outcome
}

// A place is what the file says about an address.
type place struct {
	variables []loader.Variable
	frames    []loader.Frame
}

func (p *place) function() loader.Frame { return p.frames[len(p.frames)-1] }

func (j *judge) placeOf(frame *loader.StackFrame) *place {
	if j.places[frame.Address] == nil {
		variables, err := frame.File.VariablesAt(frame.Address)
		frames, framesErr := frame.File.FramesAt(frame.Address)
		if !errors.Is(err, loader.ErrNotFound) {
			check(j.t, errors.Join(err, framesErr))
		}
		j.places[frame.Address] = &place{variables, frames}
	}
	return j.places[frame.Address]
}

func (j *judge) run(dir string) {
	j.byName, j.places, j.reported = map[string]*variable{}, map[loader.Address]*place{}, map[verdict]bool{}
	j.visits, j.reasons, j.outcomes = map[uint64]int{}, map[string]int{}, map[outcome]int{}
	for _, v := range j.variables {
		j.byName[v.name()] = v
	}
	j.process = start(j.t, j.Processor, filepath.Join(dir, "program"))
	for more := true; more; more = j.process.step() {
		j.judgeStop()
	}
	j.askGDB(dir)
	j.t.Logf("%s: %d stops, reads %v; the compiler is wrong about %d of %d variables", j.options, j.stops, j.outcomes, len(j.suspects), len(j.variables))
	if j.skipped > j.stops/10 {
		j.t.Errorf("%s: %d stops were skipped, and %d judged", j.options, j.skipped, j.stops)
	}
	share := 0.6 // of the reads that must give the value
	if j.optimised {
		share = 0.15
	}
	reads := j.outcomes[isRight] + j.outcomes[isUnavailable] + j.outcomes[isExcused]
	if !j.isGCC() && strings.Contains(j.options, "-gno-column-info") { // an inlined function on one line is all in its first row
		reads -= j.reasons["unavailable: the argument may not have been stored in this stack slot"]
	}
	if float64(j.outcomes[isRight]) < share*float64(reads) || reads+j.outcomes[isUnassigned] < j.stops/2 {
		j.t.Errorf("%s: too few values are available: %v: %v", j.options, j.outcomes, j.reasons)
	}
}

func (j *judge) judgeStop() {
	j.visits[j.process.PC()]++
	if j.hasWrongRule() {
		j.skipped++
		return
	}
	stack, err := j.process.backtrace()
	if errors.Is(err, loader.ErrNotFound) && len(stack) == 1 { // the C library's start files give __x86.get_pc_thunk.bx no unwind rule
		return
	}
	if err != nil {
		j.t.Fatalf("%s: at %v: %v", j.options, stack[0].Address, err)
	}
	j.stops++
	j.assigned = j.process.assigned(2 * len(j.variables))
	calls := map[*function]int{} // how many of the frames so far are of each function
	for depth := len(stack) - 1; depth >= 0; depth-- {
		frame, here := stack[depth], j.placeOf(stack[depth])
		var own *function
		for i := range here.variables {
			got := &here.variables[i]
			if v := j.byName[got.Name]; v != nil {
				if v.function.recursive {
					own = v.function
				}
				j.judgeVariable(&reading{variable: v, got: got, slot: v.slot(calls[v.function]), frame: frame, place: here, depth: depth})
			}
		}
		if own != nil {
			calls[own]++
		}
	}
}

// A reading is one variable in one frame.
type reading struct {
	*variable
	got   *loader.Variable
	slot  int
	frame *loader.StackFrame
	place *place
	depth int // of the frame
}

func (j *judge) judgeVariable(r *reading) {
	want, ok := j.values[r.slot]
	if !ok {
		j.t.Fatalf("%s: the program did not print %s", j.options, r.variable.name())
	}
	l := r.got.Location
	whole := j.compare(r, l, want)
	if j.outcomes[whole]++; whole == isRight {
		return
	}
	for _, p := range l.Pieces {
		if from, to := p.ValueBitOffset/8, (p.ValueBitOffset+p.BitSize)/8; (p.ValueBitOffset|p.BitSize)%8 == 0 && to <= uint64(len(want.data)) {
			j.compare(r, p.Location, value{want.data[from:to], want.mask[from:to]})
		}
	}
}

// compare reads l. It fails the test if that gives another value than want without an excuse.
func (j *judge) compare(r *reading, l loader.Location, want value) outcome {
	data, err := l.Read(r.frame)
	right := err == nil && len(data) == len(want.data)
	for i := 0; right && i < len(data); i++ {
		right = (data[i]^want.data[i])&want.mask[i] == 0
	}
	result := isFault
	switch {
	case errors.Is(err, loader.ErrUnavailable):
		j.reasons[err.Error()]++
		return isUnavailable
	case right:
		return isRight
	case j.isUnassigned(r, l, data):
		return isUnassigned
	case j.mayBeCompilersFault(r, l, data):
		result = isExcused
	}
	if j.reported[verdict{r.variable, result}] {
		return result
	}
	j.reported[verdict{r.variable, result}] = true
	f := r.place.function()
	fault := fmt.Sprintf("%s: %s+%#x (%v), frame %d: %s %s %s is %x, %v; want %x", j.options, f.Function, r.frame.Address.Offset-f.Start.Offset,
		r.frame.Address, r.depth, r.got.TypeName, r.got.Name, l, data, err, want.data)
	if result == isExcused {
		j.suspects = append(j.suspects, j.newSuspect(r, l, fault))
	} else {
		j.t.Error(fault)
	}
	return result
}
