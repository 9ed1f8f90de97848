package text

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestNumbers(t *testing.T) {
	values := []uint64{0, 9, 10, 99, 100, 999, 1000, 0x0123456789abcdef, 0xfedcba9876543210}
	for shift := range 64 {
		values = append(values, 1<<shift, 1<<shift-1, ^uint64(0)<<shift)
	}
	for _, v := range values {
		for width := range 17 {
			if got, want := string(AppendHex([]byte("="), v, width)), fmt.Sprintf("=0x%0*x", width, v); got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
		if got, want := string(AppendInt(append(AppendUint(nil, v), ' '), int64(v))), fmt.Sprint(v, int64(v)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	for _, n := range []int{-1, 0, 1, 64, 65, 200} {
		if got := string(AppendSpaces(nil, n)); got != strings.Repeat(" ", max(n, 0)) {
			t.Errorf("%d spaces are %q", n, got)
		}
	}
}

func TestEscapes(t *testing.T) {
	for _, c := range []struct{ in, escaped, safe, json string }{
		{`a"\`, `a\"\\`, `a"\`, `"a\"\\"`},
		{"\t\n\x1b\x7f", `\t\n\033\177`, `\t\n\033\177`, `"\t\n\u001b\u007f"`},
		{"é", `\303\251`, "é", `"é"`},
		{"\xff", `\377`, `\377`, "\"\ufffd\""},
		{"\u009b\u202e", `\302\233\342\200\256`, `\302\233\342\200\256`, `"\u009b\u202e"`},
	} {
		got := []string{string(appendCString(nil, []byte(c.in))), Safe(c.in), string(AppendJSON(nil, []byte(c.in)))}
		if want := []string{c.escaped, c.safe, c.json}; !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", c.in, got, want)
		}
	}
}

// The fast path tests eight bytes at once, so every byte is tried at every index.
func TestEveryByteAtEveryIndex(t *testing.T) {
	for size := 1; size <= 42; size++ {
		for at := range size {
			for c := range 256 {
				in := bytes.Repeat([]byte{"a ~"[size%3]}, size)
				in[at] = byte(c)
				escaped, safe, quoted := string(appendCString(nil, in)), Safe(string(in)), AppendJSON(nil, in)
				if back, err := strconv.Unquote(`"` + escaped + `"`); err != nil || back != string(in) {
					t.Fatalf("%q is escaped as %s", in, escaped)
				}
				var back string
				if err := json.Unmarshal(quoted, &back); err != nil || back != string([]rune(string(in))) {
					t.Fatalf("%q is %s in JSON", in, quoted)
				}
				if all := escaped + safe + string(quoted); !utf8.ValidString(all) || strings.ContainsFunc(all, unicode.IsControl) {
					t.Fatalf("%q gives %q", in, all)
				}
			}
		}
	}
}

func upTo(n int, taken *atomic.Int64) func(func(int) bool) {
	return func(yield func(int) bool) {
		for i := 0; i < n && yield(i); i++ {
			taken.Add(1)
		}
	}
}

func TestInOrder(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	const jobs, lineSize = 300, 1 << 10
	job := func(w *Writer, i int) (held int) {
		lines := i % 5
		if i%100 < 2 {
			lines = 3 * holdSize / 2 / lineSize
		}
		for range lines {
			w.Buf = append(AppendSpaces(AppendDigits(w.Buf, uint64(i), 3), lineSize-4), '\n')
			held = max(held, len(w.Buf))
			w.Spill()
		}
		if i%7 == 0 {
			w.Warn(fmt.Errorf("fault in %d", i))
			runtime.Gosched()
		}
		return held
	}
	// Warnings go into the output too, to show that each keeps its place.
	var got, want bytes.Buffer
	serial := NewWriter(&want, false, func(err error) { fmt.Fprintln(&want, err) })
	w := NewWriter(&got, false, func(err error) { fmt.Fprintln(&got, err) })
	serial.String("head\n")
	w.String("head\n")
	for i := range jobs {
		job(serial, i)
	}
	InOrder(w, upTo(jobs, new(atomic.Int64)), func(w *Writer) func(int) {
		return func(i int) {
			if held := job(w, i); held > holdSize+lineSize {
				t.Errorf("job %d held %d bytes", i, held)
			}
		}
	})
	if err := errors.Join(serial.Flush(), w.Flush()); err != nil || !bytes.Equal(got.Bytes(), want.Bytes()) {
		t.Errorf("the output differs from that of one goroutine: %d bytes against %d, %v", got.Len(), want.Len(), err)
	}
}

var errFull = errors.New("full")

// A smallDisk accepts a number of writes, and fails the rest.
type smallDisk struct{ left int }

func (d *smallDisk) Write(p []byte) (int, error) {
	if d.left--; d.left < 0 {
		return 0, errFull
	}
	return len(p), nil
}

func TestInOrderStopsAtAWriteError(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	const jobs = 1_000_000
	for writes := range 30 {
		var taken atomic.Int64
		disk := &smallDisk{writes}
		w := NewWriter(disk, false, nil)
		InOrder(w, upTo(jobs, &taken), func(w *Writer) func(int) { return func(int) { w.Spaces(spillSize) } })
		if w.Spill() || w.Flush() != errFull || disk.left != -1 || taken.Load() == jobs {
			t.Errorf("after %d writes: the error is %v, %d writes failed, %d jobs began", writes, w.Err(), -disk.left, taken.Load())
		}
	}
}
