package addresses

import (
	"math"

	"github.com/dwarfdump/dwarfdump/internal/base/parallel"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A Sweep goes through all the addresses that have frames, in order. Each step takes the next few windows of
// windowSize addresses and walks them on every core, so a sweep holds the frames of only that much code at a
// time.
type Sweep struct {
	index   *Index
	next    uint64 // the address at which the next step starts
	windows int    // how many the next step takes
	walks   []walk // one for each core
	errs    work.Errors
}

const (
	windowSize = 16 << 10
	// MaxWindows is how many windows a step has at most. The first steps have fewer, for a caller who stops early.
	MaxWindows = 32
	// windowsPerWorker lets a core that finishes early take more windows, as windows differ in cost.
	windowsPerWorker = 8
)

// Sweep returns a sweep that starts at address 0. It fails if the program cannot answer about any address.
func (x *Index) Sweep() (*Sweep, error) {
	return &Sweep{index: x, windows: 1, walks: make([]walk, parallel.Workers())}, work.WorstError(x.CheckAddresses(), x.check())
}

// Done reports whether the sweep has passed every address.
func (s *Sweep) Done() bool { return s.next == math.MaxUint64 }

// Damage returns the first error that Index.Frames would give at an address that the sweep has passed.
func (s *Sweep) Damage() error { return s.errs.Err() }

// Step calls visit for each range of the next windows over which Index.Frames has one answer. Neighbouring
// ranges may have equal frames. The calls for one window come in order and from one goroutine, and frames is
// valid only during the call.
//
// Step returns how many windows are valid, and the caller must discard what it got for later ones. A window
// is the last valid one if it had too many frames to finish, or if its walk ran on past all the later windows.
// The next step goes on from where that walk ended. Step fails only with a transient error.
func (s *Sweep) Step(m *work.Meter, visit func(window int, r program.Range, frames []Frame)) (windows int, err error) {
	var (
		ends   [MaxWindows]uint64
		damage [MaxWindows]error
	)
	first := s.next
	start := func(window int) uint64 { return first + min(uint64(window)*windowSize, math.MaxUint64-first) }
	err = parallel.EachWith(s.walks, s.windows, func(w *walk, i int) (err error) {
		meter := s.index.Program().Meter(m.Context()) // one for each window, so that reaching a limit does not depend on the number of cores
		ends[i], err = w.run(meter, s.index, program.Range{Low: start(i), High: start(i + 1)},
			func(r program.Range, frames []Frame) { visit(i, r, frames) })
		damage[i] = w.errs.Err()
		return err
	})
	if err != nil {
		return 0, err
	}
	for i := range s.windows {
		s.next = ends[i]
		s.errs.Add(damage[i])
		if ends[i] < start(i+1) {
			s.windows = i + 1
			return i + 1, nil
		}
		if i+1 < s.windows && ends[i] >= start(s.windows) {
			return i + 1, nil
		}
	}
	windows, s.windows = s.windows, min(2*s.windows, windowsPerWorker*len(s.walks), MaxWindows)
	return windows, nil
}
