//go:build linux && amd64

package gojudge

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/internal/dev/tracer"
	"github.com/dwarfdump/dwarfdump/loader"
)

var (
	valueSeed  = flag.Uint64("values.seed", 1, "the seed of TestValues' functions")
	valueCount = flag.Int("values.count", 300, "how many functions TestValues generates")
)

// TestValues runs generated functions one instruction at a time, and holds what Location.Read returns
// against the bytes that the program itself printed. No variable's value ever changes.
//
// Another seed may find, past the prologue of optimised code, a register that the compiler borrows as a
// counter without ending the location in it. Nothing in the file shows that. On arm64 any seed finds the like,
// because a location ends only after all the instructions that one operation became. So there the test judges
// only from Start to PrologueEnd, where the places come from the calling convention.
func TestValues(t *testing.T) {
	source, functions := generateValues(*valueSeed, *valueCount)
	support := string(must(os.ReadFile("testdata/values/support.go")))
	dir := testenv.Build(t, "go mod init values", map[string]string{"functions.go": source, "support.go": support}, "go")
	for _, m := range []*tracer.Processor{tracer.AMD64, tracer.I386, tracer.ARM64} {
		for mode, flags := range map[string]string{"optimised": "", "unoptimised": "-gcflags='-N -l'"} {
			t.Run(m.Arch+"/"+mode, func(t *testing.T) {
				t.Parallel()
				judgeValues(t, m, build{"GOARCH=" + m.Arch, flags}.compile(t, dir), flags == "", functions)
			})
		}
	}
}

// A valueJudge judges one run of the program.
type valueJudge struct {
	*tracer.Thread
	t         *testing.T
	file      *loader.File
	optimised bool
	mark      uint64 // the address of main.mark
	printed   *bufio.Reader
	values    map[string]valueBytes // of the function that runs, by the variables' names
	listed    []loader.Variable     // of that function, each with all its locations
	read      int                   // how many values were right
}

// valueBytes are the bytes of a value. mask is 0xff for each byte that counts, and 0 for padding.
type valueBytes struct{ data, mask []byte }

func judgeValues(t *testing.T, m *tracer.Processor, dir string, optimised bool, functions []valueFunction) {
	output, input, err := os.Pipe()
	check(t, err)
	defer output.Close()
	defer input.Close()
	p := prepare(t, m, dir)
	cmd := exec.Command(p.path)
	cmd.Stdout, cmd.Stderr, cmd.Env = input, os.Stderr, []string{"GODEBUG=asyncpreemptoff=1"}
	j := &valueJudge{
		Thread: m.Start(t, cmd), t: t, file: openTwin(t, dir, "full"), optimised: optimised,
		mark: p.address("main.mark"), printed: bufio.NewReader(output),
	}
	byName := map[string]loader.Function{}
	for fn, err := range j.file.Functions() {
		if check(t, err); valueFunctionName.MatchString(fn.Name) {
			byName[valueFunctionName.ReplaceAllString(fn.Name, "$1$2")] = fn
		}
	}
	for _, generated := range functions {
		fn, ok := byName[generated.name]
		if !ok {
			t.Fatalf("no function is named %s", generated.name)
		}
		j.RunTo(fn.Start.Offset)
		j.readPrinted(len(generated.variables))
		j.listed = must(fn.Entry.Variables())
		j.judgeCall(fn, generated.variables)
	}
	t.Logf("%d values of %d functions are right", j.read, len(functions))
}

// valueFunctionName matches a generated function, but no wrapper of it. Its groups make a valueFunction's name.
var valueFunctionName = regexp.MustCompile(`^main\.(?:T\d+(?:\[go\.shape.*\])?\.)?(f\d+)(?:\[go\.shape.*\])?(\.func1)?$`)

// readPrinted reads what the program printed before its current call.
func (j *valueJudge) readPrinted(count int) {
	j.values = map[string]valueBytes{}
	for range count {
		var name, data, mask string
		_, err := fmt.Fscanln(j.printed, &name, &data, &mask)
		check(j.t, err)
		j.values[name] = valueBytes{must(hex.DecodeString(data[1:])), must(hex.DecodeString(mask[1:]))}
	}
}

// A valueStage is how far a call has come.
type valueStage int

const (
	atEntry    valueStage = iota // from Start to PrologueEnd
	beforeMark                   // locals and results may not be set yet
	atMark                       // the call of mark has just returned
	afterMark
	atReturn // at the last instruction of a function that has called mark
)

// judgeCall judges the call that has just begun, until it returns. It steps over the calls that it makes.
func (j *valueJudge) judgeCall(fn loader.Function, variables []valueVariable) {
	code, stage := fn.Ranges[0], atEntry
	for end := j.ReturnAddress(); j.PC() != end && (stage == atEntry || j.Processor != tracer.ARM64); j.Run(true, 0) {
		if j.PC() == j.mark {
			stage = atMark
		}
		if j.PC() < code.Start.Offset || j.PC() >= code.End.Offset {
			j.RunTo(j.ReturnAddress())
		}
		instruction := make([]byte, len(j.Ret))
		check(j.t, j.ReadMemory(instruction, j.PC()))
		if stage == afterMark && string(instruction) == j.Ret {
			stage = atReturn
		}
		j.judgeStop(fn, variables, stage)
		if stage == atMark || j.PC() == fn.PrologueEnd.Offset {
			stage++
		}
	}
}

// isDefined reports whether v has a value at a stage. Beyond the entry, Go keeps no reliable record of a
// value that is dead, or of a variable that the code may assign to; docs/variables.md lists those limits.
func (v *valueVariable) isDefined(stage valueStage) bool {
	switch {
	case stage == atEntry: // a local or a result has no value yet, so it must be unavailable
		return true
	case v.use == reassigned, v.role != valueParameter && stage == beforeMark:
		return false
	case v.role == valueResult:
		return stage != afterMark
	}
	return stage == atMark || v.use != unused && v.use != usedInPart
}

func (j *valueJudge) judgeStop(fn loader.Function, variables []valueVariable, stage valueStage) {
	at := loader.Address{Offset: j.PC()}
	frame := &loader.StackFrame{Machine: j.Thread, PC: at.Offset, File: j.file, Address: at}
	found, err := fn.Entry.VariablesAt(at)
	check(j.t, err)
	fromLists := j.compareLists(fn, at, found, stage)
	if stage == atEntry { // the other ways to ask
		found = slices.Concat(found, must(j.file.VariablesAt(at)), fromLists)
	}
	previous := -1
	for _, v := range variables {
		i := slices.IndexFunc(found, func(got loader.Variable) bool { return got.Name == v.dwarfName })
		if v.role == valueParameter && i <= previous {
			j.t.Errorf("%s: %s is not listed, or is out of order", fn.Name, v.dwarfName)
		}
		previous = i
		for _, got := range found {
			if got.Name != v.dwarfName {
				continue
			}
			if err := j.judgeValue(&v, got.Location, frame, stage); err != nil {
				j.t.Errorf("%s+%#x stage %d use %d: %s %s, %v (%s): %v",
					fn.Name, at.Offset-fn.Start.Offset, stage, v.use, got.Name, v.text, got.Location, got.Location.Operations, err)
			}
		}
	}
}

// compareLists checks that the list of each parameter's locations says what VariablesAt has found at an address.
// It returns the parameters whose lists cover the address, each with that Location.
func (j *valueJudge) compareLists(fn loader.Function, at loader.Address, found []loader.Variable, stage valueStage) (fromLists []loader.Variable) {
	describe := func(l loader.Location) string {
		return fmt.Sprint(l.Kind, l.Register, l.Offset, l.Reason, len(l.Pieces), l.Operations)
	}
	for _, v := range j.listed {
		if !v.Parameter || v.Result && stage == atEntry { // a list does not mark a result as unset
			continue
		}
		got := loader.Location{Kind: loader.OptimizedOut}
		for _, l := range v.Locations {
			if l.Start == l.End || l.Start.Offset <= at.Offset && at.Offset < l.End.Offset {
				got, v.Location = l, l
				fromLists = append(fromLists, v)
				break
			}
		}
		want := found[slices.IndexFunc(found, func(w loader.Variable) bool { return w.Entry == v.Entry })].Location
		if describe(got) != describe(want) && (got.Kind != loader.OptimizedOut || want.Kind != got.Kind) {
			j.t.Errorf("%s+%#x: the list has %s %v, but it is %v", fn.Name, at.Offset-fn.Start.Offset, v.Name, got, want)
		}
	}
	return fromLists
}

// judgeValue returns what is wrong with the value at l, or with a piece of it.
func (j *valueJudge) judgeValue(v *valueVariable, l loader.Location, frame *loader.StackFrame, stage valueStage) error {
	want := j.values[v.name]
	if !v.isDefined(stage) {
		return nil
	}
	for _, piece := range l.Pieces {
		from, to := piece.ValueBitOffset/8, (piece.ValueBitOffset+piece.BitSize)/8
		if to > uint64(len(want.data)) {
			return fmt.Errorf("a piece ends at byte %d of %d", to, len(want.data))
		}
		if err := j.compare(piece.Location, frame, valueBytes{want.data[from:to], want.mask[from:to]}, false); err != nil {
			return fmt.Errorf("the piece from byte %d: %w", from, err)
		}
	}
	needed := j.isWhollyLocated(v, l.Operations)
	switch {
	case stage != atEntry:
	case v.role != valueParameter:
		needed = false
	case j.WordSize == 4: // all arguments are on the stack
		needed = !v.inGenericClosure || needed && v.use == usedWhole && !j.optimised
	default: // a blank argument is lost if it comes in registers, as such an array never does
		needed = v.use != blank || strings.HasPrefix(v.text, "[2]")
	}
	return j.compare(l, frame, want, needed)
}

var locatedPiece = regexp.MustCompile(`DW_OP_(?:reg|fbreg|call_frame_cfa)[^,]*, DW_OP_piece (\w+)`)

// isWhollyLocated reports whether the file's own expression for v has a place for each byte that is not
// padding, and holds.
func (j *valueJudge) isWhollyLocated(v *valueVariable, operations string) bool {
	mask := j.values[v.name].mask
	switch {
	case operations == "", v.use == escapes, v.use == blank:
		return false
	case !strings.Contains(operations, "DW_OP_piece"): // in optimised code it may be the place of one part
		return !j.optimised || v.part == "%s" || v.use == addressTaken || len(mask) > 4*int(j.WordSize)
	}
	missing := int64(len(mask) - bytes.Count(mask, []byte{0}))
	for _, match := range locatedPiece.FindAllStringSubmatch(operations, -1) {
		size, _ := strconv.ParseInt(match[1], 0, 64)
		missing -= size
	}
	return missing == 0
}

// compare reads l. The value may be unavailable unless it is needed.
func (j *valueJudge) compare(l loader.Location, frame *loader.StackFrame, want valueBytes, needed bool) error {
	got, err := l.Read(frame)
	if errors.Is(err, loader.ErrUnavailable) && !needed {
		return nil
	}
	if err != nil {
		return err
	}
	right := len(got) == len(want.data)
	for i := 0; right && i < len(got); i++ {
		right = got[i] == want.data[i] || want.mask[i] != 0xff
	}
	if !right {
		return fmt.Errorf("got %x, want %x", got, want.data)
	}
	j.read++
	return nil
}
