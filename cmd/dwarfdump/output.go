package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"golang.org/x/term"

	"github.com/dwarfdump/dwarfdump/internal/container"
	"github.com/dwarfdump/dwarfdump/internal/object"
	"github.com/dwarfdump/dwarfdump/internal/text"
)

// An output is standard output, or the file that -o names. When standard output is a pipe
// that closes, the Go runtime ends the process quietly, by SIGPIPE.
type output struct {
	*text.Writer
	name    string
	color   bool
	console *console

	file    *os.File     // nil until begin, if it has to be created
	sink    io.Writer    // nil until begin
	check   func() error // vouches for what is about to be written; may be nil
	refusal error        // of check
	failure error        // of the file
}

// openOutput changes no file yet: see begin.
func openOutput(o *options, console *console) (*output, error) {
	out := &output{file: os.Stdout, name: "standard output", console: console}
	if o.output != "-" {
		out.name = o.output
		if err := out.openExisting(o); err != nil {
			return nil, fmt.Errorf("%s: cannot write: %w", out.name, cause(err))
		}
	}
	out.color = out.file != nil && isTerminal(out.file) && os.Getenv("NO_COLOR") == ""
	if o.color != nil {
		out.color = *o.color
	}
	out.color = out.color && !o.entries.JSON
	out.Writer = out.newWriter()
	return out, nil
}

func (out *output) openExisting(o *options) (err error) {
	if err := checkOverwrite(o); err != nil {
		return err
	}
	// Not os.O_RDWR: a pipe that is open for reading too would never close.
	out.file, err = os.OpenFile(o.output, os.O_WRONLY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		_, err = os.Stat(object.Dir(o.output))
	}
	return err
}

func (out *output) newWriter() *text.Writer {
	return text.NewWriter(writerFunc(out.write), out.color, out.console.fail)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// begin creates or empties the file. That waits until an input has opened, or there is
// something to write, so that a mistyped name does not cost the last report.
func (out *output) begin() {
	if out.sink != nil || out.failure != nil {
		return
	}
	if out.file == nil {
		out.file, out.failure = os.OpenFile(out.name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	} else if stat, err := out.file.Stat(); out.file != os.Stdout && err == nil && stat.Mode().IsRegular() {
		out.failure = out.file.Truncate(0)
	}
	if out.failure == nil {
		out.sink = out.console.watch(out.file)
	}
}

func (out *output) write(p []byte) (int, error) {
	if out.check != nil {
		out.refusal = out.check()
	}
	out.begin()
	if err := cmp.Or(out.refusal, out.failure); err != nil {
		return 0, err
	}
	return out.sink.Write(p)
}

// checkedBy runs a task whose output may leave the process only while check succeeds. If that
// fails, the rest of the task's output is dropped, and the next task starts afresh.
func (out *output) checkedBy(check, task func() error) error {
	out.check = check
	err := task()
	out.Flush() // an error in writing stays with the Writer
	if out.refusal != nil {
		err, out.Writer = out.refusal, out.newWriter()
	}
	out.check, out.refusal = nil, nil
	return err
}

// checkOverwrite keeps -o from harming an input. Companions are not known yet, so every
// file that could be one is protected.
func checkOverwrite(o *options) error {
	target, err := os.Stat(o.output)
	if err != nil || !target.Mode().IsRegular() {
		return nil
	}
	for _, input := range slices.Concat(o.files, o.responseFiles, []string{"-"}) {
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
		return nil // then it is no input either
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, container.HeadSize))
	if container.Identify(head) != container.Unknown {
		return errors.New("it is an ELF, archive or compressed file, and may be an input; remove it first to replace it")
	}
	return nil
}

func (out *output) close() error {
	err := cmp.Or(out.Flush(), out.failure)
	if out.file != nil && out.file != os.Stdout {
		if closeErr := out.file.Close(); err == nil {
			err = closeErr
		}
	}
	if err != nil && !errors.Is(err, syscall.EPIPE) {
		return fmt.Errorf("%s: cannot write: %w", out.name, cause(err))
	}
	return nil
}

func isTerminal(file *os.File) bool {
	return term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// cause drops the operation and the path from err, for a message that names the file itself.
func cause(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}
