// Package mangled holds what the demanglers of C++, Rust and D share: the styles in which they print, the
// limits on their work, and a cursor for those that print a name while they read it.
package mangled

import "strings"

// A Style is one tool's way to print a name.
type Style uint8

// The styles of llvm-cxxfilt and of GNU's nm -C.
const (
	LLVM Style = iota
	GNU
)

// These limits are needed because a short name can stand for an exponentially long one, and because
// each byte can open a level of recursion. A name that exceeds one is left mangled.
const (
	MaxMangled = 64 << 10     // the length of the input
	MaxPlain   = 256 << 10    // the length of the output
	MaxSteps   = 4 * MaxPlain // the parts and bytes of a name that are visited, some of them many times
	MaxDepth   = 1000         // of the recursion
)

// A Cursor reads a mangled name, and collects the demangled one. Its failure sticks: nothing is left to read,
// and nothing more is written. So a demangler runs straight through, and learns the outcome from Result.
type Cursor struct {
	Name   string
	At     int // the index in Name of the next byte
	Out    []byte
	Muted  bool // what is read is not printed
	Failed bool

	steps, depth int
	tooLarge     bool // a limit was passed
}

// NewCursor returns a Cursor that stands at an index of name.
func NewCursor(name string, at int) Cursor {
	c := Cursor{Name: name, At: at}
	if c.limit(len(name), MaxMangled); !c.Failed {
		c.Out = make([]byte, 0, 2*len(name))
	}
	return c
}

// Result returns the demangled name, or Name after a failure. cost is the work that it took, in bytes read
// and written plus steps, for the caller's work.Meter.
func (c *Cursor) Result() (plain string, cost int) {
	if cost = len(c.Name) + len(c.Out) + c.steps; c.Failed || len(c.Out) == 0 {
		return c.Name, cost
	}
	return string(c.Out), cost
}

// Require fails unless ok is true.
func (c *Cursor) Require(ok bool) { c.Failed = c.Failed || !ok }

func (c *Cursor) limit(n, most int) {
	if n > most {
		c.Failed, c.tooLarge = true, true
	}
}

// Spend counts steps of work, and fails beyond MaxSteps.
func (c *Cursor) Spend(steps int) {
	c.steps += steps
	c.limit(c.steps, MaxSteps)
}

// Enter counts one level of recursion, and fails beyond MaxDepth. Each call needs a call of Leave.
func (c *Cursor) Enter() {
	c.depth++
	c.limit(c.depth, MaxDepth)
	c.Spend(1)
}

// Leave ends the level that Enter began.
func (c *Cursor) Leave() { c.depth-- }

// Rest returns what is not yet read.
func (c *Cursor) Rest() string {
	if c.Failed {
		return ""
	}
	return c.Name[c.At:]
}

// Peek returns the next byte, or 0.
func (c *Cursor) Peek() byte {
	if c.Failed || c.At == len(c.Name) {
		return 0
	}
	return c.Name[c.At]
}

// Next reads one byte. If there is none, it fails and returns 0.
func (c *Cursor) Next() byte {
	next := c.Peek()
	if c.Require(next != 0); !c.Failed {
		c.At++
	}
	return next
}

// Eat passes over prefix if that comes next, and reports whether it did.
func (c *Cursor) Eat(prefix string) bool {
	found := c.Peek() == prefix[0] && strings.HasPrefix(c.Name[c.At:], prefix)
	if found {
		c.At += len(prefix)
	}
	return found
}

// Until reports whether a list has another item, and otherwise reads the terminator end.
func (c *Cursor) Until(end string) bool { return !c.Failed && !c.Eat(end) }

// Take reads n bytes.
func (c *Cursor) Take(n int) string {
	if c.Require(n <= len(c.Rest())); c.Failed {
		return ""
	}
	c.At += n
	return c.Name[c.At-n : c.At]
}

// While reads the bytes that accept is true of, which may be none.
func (c *Cursor) While(accept func(byte) bool) string {
	start := c.At
	for accept(c.Peek()) {
		c.At++
	}
	c.Spend(c.At - start)
	return c.Name[start:c.At]
}

// Count reads a decimal number of bytes or items, which no valid name has more than MaxMangled of. A leading
// zero is a whole number.
func (c *Cursor) Count() (n int) {
	if c.Require(IsDigit(c.Peek())); c.Eat("0") {
		return 0
	}
	for IsDigit(c.Peek()) {
		n = 10*n + int(c.Next()-'0')
		c.Require(n <= MaxMangled)
	}
	return n
}

// Write prints text, and fails beyond MaxPlain.
func (c *Cursor) Write(text string) {
	if !c.Muted && !c.Failed {
		c.Out = append(c.Out, text...)
		c.limit(len(c.Out), MaxPlain)
	}
}

// Skip calls read, and prints nothing meanwhile.
func (c *Cursor) Skip(read func()) {
	muted := c.Muted
	c.Muted = true
	read()
	c.Muted = muted
}

// Revisit calls read at an earlier index of the name, to which a back reference leads, and then goes on where it was.
// Each byte that is read again is a step, since it may print nothing.
func (c *Cursor) Revisit(at int, read func()) {
	resume := c.At
	if c.Require(0 <= at && at < resume); !c.Failed {
		c.At = at
		read()
		c.Spend(c.At - at)
		c.At = resume
	}
}

// Rewind takes back a trial, even one that failed. at and printed are At and the length of Out before the trial.
// The steps stay spent, and a limit that was passed stays passed.
func (c *Cursor) Rewind(at, printed int) {
	c.Spend(c.At - at + len(c.Out) - printed)
	c.At, c.Out, c.Failed = at, c.Out[:printed], c.tooLarge
}

// List calls item for each item up to the terminator end, prints separator between them, and returns their number.
func (c *Cursor) List(end, separator string, item func()) (count int) {
	for ; c.Until(end); count++ {
		if count > 0 {
			c.Write(separator)
		}
		item()
	}
	return count
}

// Suffix reads what a compiler has appended to a whole name, such as ".llvm.123" or ".cold", and prints it in
// parentheses as LLVM does. It fails if anything else is left.
func (c *Cursor) Suffix() {
	if rest := c.Rest(); rest != "" {
		c.Require(rest[0] == '.')
		c.Write(" (" + rest + ")")
	}
}

// IsDigit reports whether c is a decimal digit.
func IsDigit(c byte) bool { return '0' <= c && c <= '9' }

// IsLower reports whether c is a small letter of ASCII.
func IsLower(c byte) bool { return 'a' <= c && c <= 'z' }

// IsUpper reports whether c is a capital letter of ASCII.
func IsUpper(c byte) bool { return 'A' <= c && c <= 'Z' }
