package symbolize

import (
	"fmt"
	"io"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/parallel"
	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/loader"
)

const (
	// A batch is the requests that are answered together. batchBytes is the most input for one batch, and
	// so the longest line.
	batchBytes = 4 << 20
	// bulkRead is the size of a read which shows that the writer does not wait for each answer.
	bulkRead = 32 << 10
	// A batch has at most 1<<batchBits requests, which bounds its memory when lines are very short.
	batchBits = 17
	// longBatch is the number of requests from which a batch will probably need the whole address index of its file.
	longBatch = 2048
	// requestsPerJob is how many requests a core looks up or prints at a time. A shorter batch stays on one core.
	requestsPerJob = 128

	byteOrderMark = "\ufeff"
)

// An Input is one line of input, or one argument of the command.
type Input struct {
	Text    string
	Number  int  // of the line, from 1; 0 for an argument
	Partial bool // the line is longer than batchBytes, and Text is only a part of it
}

// IsBlank reports whether the input is a line with only spaces and invisible characters.
// An argument never counts as blank.
func (line Input) IsBlank() bool {
	return line.Number > 0 && strings.TrimFunc(line.Text, IsPadding) == ""
}

// A Request is what one line asks for. D holds whatever else its Protocol needs to print the answer.
type Request[D any] struct {
	Module *Module        // the file to look in; nil if there is nothing to look up
	At     loader.Address // the address to look up
	Named  *Spec          // an address given by name, which the loop resolves into At; or nil
	Err    error          // what is wrong with the line, or why Named cannot be resolved
	Data   D
}

// Ask makes r a request for the address spec in the module m.
func (r *Request[D]) Ask(m *Module, spec Spec) {
	r.Module, r.At = m, loader.Address{Offset: spec.Offset}
	if spec.Name != "" {
		r.Named = new(spec)
	}
}

// A Protocol says how one tool parses its lines, looks them up and prints its answers.
type Protocol[D any] struct {
	// Parse is called for each line in order, on one goroutine. It returns false if the line gets no answer.
	Parse func(Input) (Request[D], bool)
	// ParseMany, if not nil, takes the place of Parse. It appends any number of requests for a line.
	ParseMany func(line Input, dst []Request[D]) []Request[D]
	// Lookup appends to dst the frames of a request whose module is open, and may change the request.
	// It runs on several goroutines at once, under [Module.Guard]. Nil means [loader.File.AppendFrames].
	Lookup func(r *Request[D], dst []loader.Frame) ([]loader.Frame, error)
	// Print writes one answer. It runs on several goroutines at once, and must not query the module,
	// since Print runs outside [Module.Guard]. err says why the module could not answer. An address that is
	// merely unknown has no frames and no error. The frames lack their Entry and Start.
	Print func(w *text.Writer, r *Request[D], frames []loader.Frame, err error)
	// Verbatim gives Parse every byte of the input: each line with its ending, and a long line part by
	// part. Without it, endings and byte order marks are dropped, and a long line is cut short.
	Verbatim bool
}

// A loop collects requests into a batch, and answers the batch when no more input is ready.
type loop[D any] struct {
	Protocol[D]
	w               *text.Writer
	batch           []Request[D]
	parsed          []Request[D]   // the result of the latest ParseMany
	ahead           parallel.Group // builds an index while a long batch is parsed
	releaseAhead    func()         // lets go of the module that ahead works on; nil if there is none
	changesRequests bool           // Lookup is the protocol's own
}

// Answer answers each argument, or if there are none each line of the reader. It writes every answer
// before it waits for more input, so another program can send one line and wait for the reply. It
// fails only if reading fails. A failed write ends the loop, and is left in w.Err.
func (p Protocol[D]) Answer(w *text.Writer, arguments []string, in io.Reader) error {
	l := &loop[D]{Protocol: p, w: w, changesRequests: p.Lookup != nil}
	if p.Lookup == nil {
		l.Lookup = func(r *Request[D], dst []loader.Frame) ([]loader.Frame, error) {
			return r.Module.File.AppendFrames(dst, r.At)
		}
	}
	if len(arguments) == 0 {
		return l.read(in)
	}
	for _, argument := range arguments {
		l.add(Input{Text: argument})
	}
	l.answer()
	return nil
}

// read reads to the end of the input, and after each Read answers the lines that are complete.
func (l *loop[D]) read(in io.Reader) error {
	buffer := make([]byte, batchBytes)
	// buffer[:held] is the start of an unfinished line. If continued is true, earlier parts of that line
	// have gone to Parse already, because they filled the buffer.
	held, number, continued := 0, 1, false
	for isBulk := false; l.w.Err() == nil; {
		n, err := in.Read(buffer[held:])
		if n >= bulkRead && !isBulk {
			isBulk = true
			widenPipe(in)
		}
		end := held + n
		linesEnd := lastLineEnd(buffer[:end], held)
		partial := linesEnd == 0 && end == len(buffer)
		if partial || err == io.EOF {
			linesEnd = end
		}
		chunk := string(buffer[:linesEnd])
		l.batch = slices.Grow(l.batch, min(strings.Count(chunk, "\n"), 1<<batchBits))
		for line := range Lines(chunk) {
			switch {
			case l.Verbatim:
				l.add(Input{line, number, partial})
			case continued: // the first part has had the answer
			case partial:
				l.add(Input{line[:min(len(line), 32)] + "...", number, true})
			default:
				line = strings.TrimPrefix(line, byteOrderMark)
				l.add(Input{Text: strings.TrimRight(line, "\r\n"), Number: number})
			}
			continued = partial
			if !partial {
				number++
			}
		}
		l.answer()
		held = copy(buffer, buffer[linesEnd:end])
		if err == io.EOF {
			break
		}
		if err != nil {
			return fmt.Errorf("reading standard input: %w", err)
		}
	}
	return nil
}

// endsLine reports whether the byte c ends a line when the byte next follows it. A carriage return does,
// unless it is part of a longer ending such as "\r\n" or "\r\r\n".
func endsLine(c, next byte) bool { return c == '\n' || c == '\r' && next != '\n' && next != '\r' }

// lastLineEnd returns the length of the whole lines at the start of b. An earlier call found no
// line end in b[:seen], so only the last byte of that part is looked at again.
func lastLineEnd(b []byte, seen int) int {
	next := byte('\n') // a final '\r' may yet be followed by this
	for i := len(b); i >= max(seen, 1); i-- {
		if endsLine(b[i-1], next) {
			return i
		}
		next = b[i-1]
	}
	return 0
}

// Lines is [strings.Lines], except that a carriage return alone also ends a line.
func Lines(s string) iter.Seq[string] {
	if !strings.Contains(s, "\r") {
		return strings.Lines(s)
	}
	return func(yield func(string) bool) {
		for start, end := 0, 1; end <= len(s); end++ {
			if end < len(s) && !endsLine(s[end-1], s[end]) {
				continue
			}
			if !yield(s[start:end]) {
				return
			}
			start = end
		}
	}
}

func (l *loop[D]) add(line Input) {
	if l.ParseMany != nil {
		l.parsed = l.ParseMany(line, l.parsed[:0])
		for _, request := range l.parsed {
			l.enqueue(request)
		}
	} else if request, ok := l.Parse(line); ok {
		l.enqueue(request)
	}
}

func (l *loop[D]) enqueue(request Request[D]) {
	l.batch = append(l.batch, request)
	if m := request.Module; len(l.batch) == longBatch && m != nil {
		// Asking for an address that no unit covers builds all of the address index. An error can be
		// dropped, since the lookups that need the index meet it again.
		l.releaseAhead = m.hold()
		l.ahead.Go(func() {
			_ = m.guardHeld(func() error { _, err := m.File.AppendFrames(nil, loader.Address{Offset: math.MaxUint64}); return err })
		})
	}
	if len(l.batch) == 1<<batchBits {
		l.answer()
	}
}

func (l *loop[D]) waitForAhead() {
	l.ahead.Wait()
	if l.releaseAhead != nil {
		l.releaseAhead()
		l.releaseAhead = nil
	}
}
