package answer

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/parallel"
	"github.com/dwarfdump/dwarfdump/internal/text"
	"github.com/dwarfdump/dwarfdump/loader"
)

const (
	// batchBytes is the most input that is answered at once, and so the longest line.
	batchBytes = 2 << 20
	// maxBatch bounds the memory of a batch of very short lines.
	maxBatch = 1 << 17
	// requestsPerJob is how many addresses a core takes at a time.
	requestsPerJob = 128
	// longBatch is how many addresses suggest that the whole index will be needed.
	longBatch = 2048

	byteOrderMark = "\ufeff"
)

// A request is one line of input, and then its answer.
type request struct {
	at    loader.Address
	store *frameStore
	stack stackRef
	err   error
}

type symbolizer struct {
	w      *text.Writer
	f      *loader.File
	format Format
	batch  []request
	ahead  parallel.Group
}

// Symbolize prints the frames at each address that in lists, one a line. It answers all that
// it has read before it waits for more. notice is told of each line that is no address.
func Symbolize(w *text.Writer, f *loader.File, in io.Reader, format Format, notice func(string)) error {
	if errors.Is(f.CheckDWARF(), loader.ErrNoDWARF) {
		notice("no debug information was found, so only symbols and any line tables are used")
	}
	s := symbolizer{w: w, f: f, format: format}
	lines := bufio.NewReaderSize(in, batchBytes)
	for number := 1; w.Err() == nil; number++ {
		line, err := readLine(lines)
		for part := range strings.SplitSeq(strings.TrimPrefix(line, byteOrderMark), "\r") {
			if err := s.add(strings.TrimSpace(part)); err != nil {
				s.answer()
				notice(fmt.Sprintf("line %d: %v", number, err))
			}
		}
		if buffered, _ := lines.Peek(lines.Buffered()); err != nil || len(s.batch) >= maxBatch || bytes.IndexByte(buffered, '\n') < 0 {
			s.answer()
		}
		if err == io.EOF {
			break
		} else if err != nil {
			return fmt.Errorf("reading addresses: %w", err)
		}
	}
	return nil
}

func (s *symbolizer) add(line string) error {
	if line == "" {
		return nil
	}
	at, err := loader.ParseAddress(line)
	if err == nil {
		if len(s.batch) == cap(s.batch) { // append would grow a long batch by small steps
			s.batch = slices.Grow(s.batch, len(s.batch))
		}
		if s.batch = append(s.batch, request{at: at}); len(s.batch) == longBatch {
			// An address that nothing covers builds all that others would wait for, while the rest is parsed.
			s.ahead.Go(func() { _, _ = s.f.Frames(math.MaxUint64) })
		}
	}
	return err
}

// readLine returns the next line. Of one that outgrows the buffer it keeps enough to name it.
func readLine(r *bufio.Reader) (string, error) {
	line, err := r.ReadSlice('\n')
	if err != bufio.ErrBufferFull {
		return string(line), err
	}
	start := string(line[:32]) + "..."
	for err == bufio.ErrBufferFull {
		_, err = r.ReadSlice('\n')
	}
	return start, err
}

// answer resolves the batch, prints it and empties it.
func (s *symbolizer) answer() {
	s.resolve()
	s.ahead.Wait()
	if len(s.batch) <= requestsPerJob {
		s.print(s.w, s.batch)
	} else {
		text.InOrder(s.w, slices.Chunk(s.batch, requestsPerJob), func(w *text.Writer) func([]request) {
			return func(job []request) { s.print(w, job) }
		})
	}
	s.w.Flush()
	s.batch = s.batch[:0]
}

// resolve goes in order of address, so that each unit is read once, and while it is in the cache.
func (s *symbolizer) resolve() {
	type place struct {
		offset  uint64
		request int
	}
	sorted, inSections := make([]place, len(s.batch)), false
	for i, r := range s.batch {
		sorted[i], inSections = place{r.at.Offset, i}, inSections || r.at.Section != ""
	}
	slices.SortFunc(sorted, func(a, b place) int {
		if inSections {
			if order := strings.Compare(s.batch[a.request].at.Section, s.batch[b.request].at.Section); order != 0 {
				return order
			}
		}
		return cmp.Compare(a.offset, b.offset)
	})
	// Long jobs keep the cores in different units, where they do not wait for each other.
	jobs := slices.Collect(slices.Chunk(sorted, max(requestsPerJob, len(sorted)/(32*parallel.Workers()))))
	_ = parallel.EachWith(make([]frameStore, parallel.Workers()), len(jobs), func(store *frameStore, i int) error {
		for _, p := range jobs[i] {
			r := &s.batch[p.request]
			frames, err := s.f.FramesAt(r.at)
			if r.store, r.stack = store, store.store(frames); !errors.Is(err, loader.ErrNotFound) {
				r.err = err
			}
		}
		return nil
	})
}

func (s *symbolizer) print(w *text.Writer, requests []request) {
	var frames []loader.Frame
	for _, r := range requests {
		frames = r.store.appendFrames(frames[:0], r.stack)
		w.Warn(r.err)
		if s.format.JSON {
			printAddressJSON(w, r.at, frames, r.err, s.format)
		} else {
			printSymbolized(w, frames, s.format)
		}
		if !w.Spill() {
			return
		}
	}
}

func printSymbolized(w *text.Writer, frames []loader.Frame, format Format) {
	if len(frames) == 0 {
		frames = []loader.Frame{{}}
	}
	for i := range frames {
		printFunction(w, &frames[i], format)
		w.Byte('\n')
		printPosition(w, &frames[i])
		w.Byte('\n')
		w.Spill()
	}
	w.Byte('\n')
}
