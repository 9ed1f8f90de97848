package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/term"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/loader"
)

const (
	maxMessages   = 50 // for one input, since every entry of a file may be damaged
	progressDelay = time.Second
	progressTick  = 200 * time.Millisecond
	eraseLine     = "\r\x1b[K"
)

// A console owns standard error: messages, the exit status that they imply, and on a
// terminal a line of progress. It is safe for concurrent use.
type console struct {
	prefix string // the command's name, which starts each message; set it before the first message

	terminal bool // standard error is a terminal, and so shows progress

	failed   atomic.Bool // an error has left the answer incomplete
	findings atomic.Bool // the answer is complete, but calls for the status 1

	mu      sync.Mutex
	said    map[string]bool     // the keys of the messages about the current input
	dropped int                 // how many messages came after maxMessages
	held    map[string][]string // the lines of each message that waits for printHeld

	activity string    // what the line of progress says; empty for no such line
	since    time.Time // when the activity began, or the terminal last got output
	written  int64     // bytes of output
	shown    bool      // the line of progress is on the screen
	muted    bool      // output has gone to a pipe, so a pager may be using the terminal
}

func newConsole() *console {
	c := &console{prefix: "dwarfdump", terminal: isTerminal(os.Stderr), said: map[string]bool{}, held: map[string][]string{}}
	if c.terminal {
		go func() {
			for range time.Tick(progressTick) {
				c.showProgress()
			}
		}()
	}
	return c
}

// fail reports an error, and makes the status 1. It does nothing for nil.
func (c *console) fail(err error) {
	if err == nil {
		return
	}
	c.failed.Store(true)
	if errors.Is(err, loader.ErrChanged) { // say this once, however many sections it spoils
		c.printOnce(loader.ErrChanged.Error(), linesOf(err))
		return
	}
	c.report(err)
}

// markFindings makes the status 1 for a finding, such as one of --verify. The answer is still complete.
func (c *console) markFindings() { c.findings.Store(true) }

func (c *console) status() int {
	if c.failed.Load() || c.findings.Load() {
		return 1
	}
	return 0
}

// report prints an error once for each input, without changing the status.
func (c *console) report(err error) { c.printOnce(err.Error(), linesOf(err)) }

// notice prints a message as one line, unless it has been printed since the last endInput.
func (c *console) notice(message string) { c.printOnce(message, []string{message}) }

// printOnce prints lines, unless a message with that key has been printed about this input, or too many
// messages have.
func (c *console) printOnce(key string, lines []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.said[key]:
	case len(c.said) == maxMessages:
		c.dropped++
	default:
		c.said[key] = true
		for _, line := range lines {
			c.print(line)
		}
	}
}

// hold keeps a message for printHeld. It is for messages that goroutines raise in no fixed order.
func (c *console) hold(key string, lines ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.held[key] = lines
}

// printHeld prints the messages that hold has kept, in the order of their keys.
func (c *console) printHeld() {
	c.mu.Lock()
	held := maps.Clone(c.held)
	clear(c.held)
	c.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(held)) {
		c.printOnce(key, held[key])
	}
}

// say prints a message as one line, however often it comes.
func (c *console) say(message string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.print(message)
}

func (c *console) print(message string) {
	c.erase()
	fmt.Fprintf(os.Stderr, "%s: %s\n", c.prefix, text.Safe(message))
}

// endInput says how many messages about an input were left out, and starts afresh for the next input.
func (c *console) endInput(name string) {
	c.printHeld()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.dropped > 0 {
		c.print(fmt.Sprintf("%s: %d more messages are left out; --verify and --explain list everything", name, c.dropped))
	}
	c.dropped, c.activity = 0, ""
	clear(c.said)
	c.erase()
}

// setActivity says what the line of progress shows from now on. "" shows none.
func (c *console) setActivity(activity string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.activity == "" {
		c.since = time.Now()
	}
	if c.activity = activity; activity == "" {
		c.erase()
	}
}

func (c *console) showProgress() {
	c.mu.Lock()
	defer c.mu.Unlock()
	elapsed := time.Since(c.since)
	if c.activity == "" || c.muted || elapsed < progressDelay {
		return
	}
	line := fmt.Sprintf("%.0f s", elapsed.Seconds())
	if c.written >= 1<<20 {
		line += fmt.Sprintf(", %d MiB written", c.written>>20)
	}
	line = c.prefix + ": " + line + ": " + text.Safe(c.activity)
	if width, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil && width > 1 && len(line) >= width {
		line = strings.ToValidUTF8(line[:width-1], "") // a line that wraps cannot be erased
	}
	fmt.Fprint(os.Stderr, eraseLine, line)
	c.shown = true
}

func (c *console) erase() {
	if c.shown {
		fmt.Fprint(os.Stderr, eraseLine)
		c.shown = false
	}
}

// watch returns a writer to out that counts the output, and erases the line of progress before the two
// could mix.
func (c *console) watch(out *os.File) io.Writer {
	if !c.terminal {
		return out
	}
	stat, err := out.Stat()
	isPipe := err == nil && stat.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0
	reachesScreen := isPipe || term.IsTerminal(int(out.Fd()))
	return writerFunc(func(p []byte) (int, error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.written += int64(len(p))
		if reachesScreen {
			c.erase()
			c.since, c.muted = time.Now(), isPipe
		}
		return out.Write(p)
	})
}
