package addresses

import (
	"fmt"

	"golang.org/x/sys/cpu"

	"github.com/dwarfdump/dwarfdump/internal/base/parallel"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/gsymfile"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// GSYM returns a Builder that has been given the frames of all addresses. It fails at the first damage. While one
// goroutine encodes what a step of the sweep has found, the others take the next step.
func (x *Index) GSYM(m *work.Meter) (*gsymfile.Builder, error) {
	sweep, err := x.Sweep()
	var (
		encoder       = gsymEncoder{builder: gsymfile.NewBuilder()}
		encoding      parallel.Group
		filled, spare = new([MaxWindows]gsymWindow), new([MaxWindows]gsymWindow)
	)
	for err == nil && !sweep.Done() {
		for i := range filled {
			filled[i].ranges, filled[i].frames = filled[i].ranges[:0], filled[i].frames[:0]
		}
		var valid int
		valid, err = sweep.Step(m, func(window int, r program.Range, frames []Frame) { filled[window].add(r, frames) })
		err = work.WorstError(err, sweep.Damage())
		found := filled[:valid]
		encoding.Wait()
		encoding.Go(func() { encoder.add(found) })
		filled, spare = spare, filled
	}
	encoding.Wait()
	switch {
	case err != nil:
		return nil, err
	case encoder.isTooLong:
		return nil, fmt.Errorf("%s: the function at %#x is %w: GSYM has room for 4 GiB", x.Program().Name, encoder.function.Low, work.ErrTooLarge)
	case encoder.function.High == 0:
		return nil, fmt.Errorf("%s: there is no code to write a GSYM file for", x.Program().Name)
	}
	return encoder.builder, nil
}

// A gsymWindow holds what one core has found in one window of a sweep.
type gsymWindow struct {
	ranges []gsymRange
	frames []gsymfile.Frame // of all the ranges, one after another
	_      cpu.CacheLinePad
}

// A gsymRange is a range of code, and what its outermost frame says.
type gsymRange struct {
	program.Range
	name       string
	start      uint64
	mayPad     bool
	frameCount int32
}

func (w *gsymWindow) add(r program.Range, frames []Frame) {
	for i := range frames {
		w.frames = append(w.frames, gsymfile.Frame{Name: frames[i].Stored(), File: frames[i].File, Line: frames[i].Line})
	}
	outermost := &frames[len(frames)-1]
	w.ranges = append(w.ranges, gsymRange{r, outermost.Stored(), outermost.Start, outermost.mayPad, int32(len(frames))})
}

// A gsymEncoder cuts ranges into the functions of a GSYM file.
type gsymEncoder struct {
	builder   *gsymfile.Builder
	function  gsymRange // the code of the current function so far
	isTooLong bool      // that function is; nothing more is added
}

func (e *gsymEncoder) add(windows []gsymWindow) {
	for i := range windows {
		frames := windows[i].frames
		for _, r := range windows[i].ranges {
			if e.isTooLong {
				return
			}
			if !e.function.goesOnWith(&r) {
				e.function = r
				e.builder.Begin(r.Low, r.name)
			}
			e.function.High, e.isTooLong = r.High, r.High-e.function.Low > gsymfile.MaxFunctionSize
			e.builder.Add(uint32(r.High-r.Low), frames[:r.frameCount])
			frames = frames[r.frameCount:]
		}
	}
}

// goesOnWith reports whether next is more of the function's code. The padding behind a function is, although its
// frame comes from the function's symbol, which may be an alias, have a suffix or be a label inside the function.
func (function *gsymRange) goesOnWith(next *gsymRange) bool {
	isPadding := next.mayPad && function.Contains(next.start) && function.name != ""
	return function.High == next.Low && next.Low > 0 && (isPadding || next.start == function.start && next.name == function.name)
}
