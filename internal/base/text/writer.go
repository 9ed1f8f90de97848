package text

import (
	"fmt"
	"io"
	"math"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
)

// spillSize is how much a Writer holds before Spill writes it.
const spillSize = 64 << 10

// A Style is the colour of one kind of word.
type Style string

// The styles, as ANSI escape sequences.
const (
	Address    Style = "\x1b[0;33m"
	Tag        Style = "\x1b[0;34m"
	Attribute  Style = "\x1b[0;36m"
	String     Style = "\x1b[0;32m"
	Enumerator Style = "\x1b[0;35m"
	Macro      Style = "\x1b[0;31m"
	Plain      Style = "\x1b[0m"
)

// A Writer buffers output. Its methods only append to Buf, and a hot loop may do so directly.
// Nothing is written until Spill, Flush or Warn, so callers call Spill after each record to keep memory
// bounded. The first write error sticks, and later output is discarded.
type Writer struct {
	Buf   []byte
	Color bool // whether Style writes anything

	out  io.Writer
	warn func(error)
	err  error
	turn *turn // nil, except in the Writers that InOrder gives its workers

	_ [128]byte // keeps the Writers of two cores out of one cache line
}

// NewWriter returns a Writer that writes to out. Its Warn method passes errors to warn.
func NewWriter(out io.Writer, color bool, warn func(error)) *Writer {
	return &Writer{out: out, Color: color, warn: warn}
}

// String appends s without escaping it, so s must not come from the input.
func (w *Writer) String(s string) { w.Buf = append(w.Buf, s...) }

// Byte appends c.
func (w *Writer) Byte(c byte) { w.Buf = append(w.Buf, c) }

// Hex appends "0x" and v in hexadecimal, padded with zeros to width digits.
func (w *Writer) Hex(v uint64, width int) { w.Buf = AppendHex(w.Buf, v, width) }

// Offset is a quicker Hex(v, 8). Most lines of a dump start with such an offset.
func (w *Writer) Offset(v uint64) {
	if v > math.MaxUint32 {
		w.Hex(v, 8)
		return
	}
	w.Buf = append(w.Buf, "0x00000000"...)
	PutHex8((*[8]byte)(w.Buf[len(w.Buf)-8:]), uint32(v))
}

// Digits is Hex without the "0x".
func (w *Writer) Digits(v uint64, width int) { w.Buf = AppendDigits(w.Buf, v, width) }

// Uint appends v in decimal.
func (w *Writer) Uint(v uint64) { w.Buf = AppendUint(w.Buf, v) }

// Int appends v in decimal.
func (w *Writer) Int(v int64) { w.Buf = AppendInt(w.Buf, v) }

// Spaces appends n spaces.
func (w *Writer) Spaces(n int) { w.Buf = AppendSpaces(w.Buf, n) }

// Safe appends text from the input, and escapes whatever a terminal would act on.
func (w *Writer) Safe(s []byte) { w.Buf = AppendSafe(w.Buf, s) }

// Quoted appends text from the input in double quotes, with C's escapes.
func (w *Writer) Quoted(s []byte) { w.Buf = append(appendCString(append(w.Buf, '"'), s), '"') }

// JSON appends text from the input as a JSON string.
func (w *Writer) JSON(s []byte) { w.Buf = AppendJSON(w.Buf, s) }

// Printf appends formatted text without escaping it. It is too slow for a line that is printed
// often.
func (w *Writer) Printf(format string, args ...any) { w.Buf = fmt.Appendf(w.Buf, format, args...) }

// Style switches colour, if the Writer uses it. Plain switches back.
func (w *Writer) Style(s Style) {
	if w.Color {
		w.Buf = append(w.Buf, s...)
	}
}

// Warn writes the output so far and then reports err, so that the warning appears beside the text
// that it concerns. It does nothing for nil, or once a write has failed.
func (w *Writer) Warn(err error) {
	if err != nil && w.Flush() == nil {
		w.warn(err)
	}
}

// WarnTransient reports err only if it is transient. It is for code that merely consults another
// section, whose damage is reported when that section itself is dumped.
func (w *Writer) WarnTransient(err error) {
	w.Warn(work.UnlessDamage(err))
}

// Spill writes the buffer if it has grown large. It returns false once output has failed,
// and the caller should then stop.
func (w *Writer) Spill() bool {
	if len(w.Buf) >= spillSize {
		w.spill()
	}
	return w.err == nil
}

func (w *Writer) spill() {
	if w.turn == nil || w.turn.shouldFlush(len(w.Buf)) {
		w.Flush()
	} else if len(w.Buf) >= holdSize/16 && cap(w.Buf) < holdSize {
		// An earlier job of InOrder is still writing, so this one must hold its output. If that is long, grow to the
		// most that it may hold, in one step. Unlike slices.Grow, make touches no fresh page, so the rest costs nothing.
		w.Buf = append(make([]byte, 0, len(w.Buf)+holdSize), w.Buf...)
	}
}

// Flush writes the buffer, and returns the first error of any write. In a job of InOrder it first
// waits until all earlier jobs have been written.
func (w *Writer) Flush() error {
	if w.turn != nil && w.err == nil {
		w.err = w.turn.wait()
	}
	if w.err == nil && len(w.Buf) > 0 {
		_, w.err = w.out.Write(w.Buf)
	}
	w.Buf = w.Buf[:0]
	return w.err
}

// Err returns the first error of any write.
func (w *Writer) Err() error { return w.err }
