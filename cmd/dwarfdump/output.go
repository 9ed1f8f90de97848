package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"golang.org/x/term"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/file/container"
)

// An output is standard output, or what -o names. When standard output is a pipe that closes,
// the Go runtime ends the process quietly, by SIGPIPE.
type output struct {
	*text.Writer
	name    string
	console *console

	file        *os.File
	sink        io.Writer    // writes to file
	replacement *replacement // owns file, if -o names a regular file or a new one
	release     func()       // stops the signal handler that would discard the replacement
	check       func() error // must succeed before each write; may be nil
	checkErr    error        // the error of check, after which nothing is written
}

// openOutput opens standard output, or the file that -o names. For a regular file the output goes to a
// temporary file, the draft, which takes the file's place in close.
func openOutput(o *options, console *console) (*output, error) {
	out := &output{file: os.Stdout, name: "standard output", console: console}
	if o.output != "-" {
		out.name = o.output
		if err := out.open(o); err != nil {
			return nil, out.cannotWrite(err)
		}
	}
	color := isTerminal(out.file) && os.Getenv("NO_COLOR") == ""
	if o.color != nil {
		color = *o.color
	}
	out.sink, out.Writer = console.watch(out.file), out.newWriter(color && !o.entries.JSON)
	return out, nil
}

func (out *output) open(o *options) error {
	if err := checkOverwrite(o); err != nil {
		return err
	}
	target, err := openTarget(o.output)
	if err != nil || target.isStream {
		out.file = target.file
		return err
	}
	signal.Ignore(syscall.SIGPIPE) // a closed standard error must not end the process with the draft left behind
	out.replacement = &replacement{target: target}
	out.release = out.console.onSignal(out.replacement.discard)
	out.file, err = out.replacement.begin()
	return err
}

func (out *output) newWriter(color bool) *text.Writer {
	return text.NewWriter(writerFunc(out.write), color, out.console.fail)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func (out *output) write(p []byte) (int, error) {
	out.console.printHeld()
	if out.check != nil {
		out.checkErr = out.check()
	}
	if out.checkErr != nil {
		return 0, out.checkErr
	}
	return out.sink.Write(p)
}

// Write adds bytes to the output. A failed write is reported by close.
func (out *output) Write(p []byte) (int, error) {
	for chunk := range slices.Chunk(p, 1<<20) {
		out.Buf = append(out.Buf, chunk...)
		if !out.Spill() {
			return 0, out.Err()
		}
	}
	return len(p), nil
}

// checkedBy runs task, and calls check before each write of the task's output. If check fails, checkedBy
// drops the rest of that output, reports the check's error to the console, and returns nil. Otherwise it
// returns the task's error.
func (out *output) checkedBy(check, task func() error) error {
	out.check = check
	err := task()
	out.Flush() // an error in writing stays with the Writer
	if out.checkErr != nil {
		out.console.fail(out.checkErr)
		err, out.Writer = nil, out.newWriter(out.Color)
	}
	out.check, out.checkErr = nil, nil
	return err
}

// checkOverwrite fails if -o names an input. The companion files are not known yet, so it also fails for
// any ELF, archive or compressed file.
func checkOverwrite(o *options) error {
	target, err := os.Stat(o.output)
	if err != nil || !target.Mode().IsRegular() {
		return nil
	}
	for _, input := range slices.Concat(o.files, o.responseFiles, []string{o.maps, o.config.DebugFile, "-"}) {
		stat, err := os.Stat(input)
		if input == "-" {
			stat, err = os.Stdin.Stat()
		}
		if err == nil && os.SameFile(stat, target) {
			return errors.New("it is an input")
		}
	}
	file, err := os.Open(o.output)
	if err != nil {
		return nil // a file that cannot be read is no input either
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, container.HeadSize))
	if kind := container.Identify(head); kind != container.Unknown && kind != container.GSYM {
		return errors.New("it is an ELF, archive or compressed file, and may be an input; remove it first to replace it")
	}
	return nil
}

// close ends the output. The draft replaces the file only if the run has had no error.
func (out *output) close() {
	err := out.Flush()
	out.console.printHeld()
	if out.replacement != nil {
		out.replaceUnlessFailed(err)
		return
	}
	if out.file != os.Stdout {
		err = cmp.Or(err, out.file.Close())
	}
	if !errors.Is(err, syscall.EPIPE) {
		out.console.fail(out.cannotWrite(err))
	}
}

func (out *output) replaceUnlessFailed(writeErr error) {
	if writeErr == nil && !out.console.failed.Load() && out.replacement.target.file != nil {
		writeErr = out.file.Sync() // or a crash of the system could lose both the old answer and the new
	}
	// In a pipeline, Ctrl-C also ends the program that writes this one's input, which then looks complete.
	// So a signal that has come must end the process before the file is replaced: out.release does not return
	// after one. It also stops the first signal handler, so set a second, which removes the draft on a later signal.
	defer out.console.onSignal(out.replacement.discard)()
	out.release()
	defer out.replacement.discard()

	out.console.fail(out.cannotWrite(writeErr))
	if out.console.failed.Load() {
		state := "left as it was"
		if out.replacement.target.file == nil {
			state = "not created"
		}
		out.console.say(out.name + ": " + state + ", since the answer is not complete")
		return
	}
	out.console.fail(out.cannotWrite(out.replacement.commit()))
}

// abandon removes the draft of a run that did not reach close.
func (out *output) abandon() {
	if out.replacement != nil {
		out.replacement.discard()
	}
}

// cannotWrite adds the name of the output to err. It returns nil for nil.
func (out *output) cannotWrite(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: cannot write: %w", out.name, work.WithoutPath(err))
}

// isTerminal reports whether a file is a terminal that can show colours and progress.
func isTerminal(file *os.File) bool { return isScreen(file) && os.Getenv("TERM") != "dumb" }

func isScreen(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }
