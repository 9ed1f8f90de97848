package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"golang.org/x/term"

	"github.com/dwarfdump/dwarfdump/internal/container"
	"github.com/dwarfdump/dwarfdump/internal/text"
)

// An output is standard output, or the file that -o names. When standard output is a pipe
// that closes, the Go runtime ends the process quietly, by SIGPIPE.
type output struct {
	*text.Writer
	file *os.File
	name string
}

func openOutput(o *options, console *console) (*output, error) {
	out := &output{file: os.Stdout, name: "standard output"}
	if o.output != "-" {
		err := checkOverwrite(o)
		if err == nil {
			// Not os.Create: a pipe that is open for reading too would never close.
			out.file, err = os.OpenFile(o.output, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
		}
		if out.name = o.output; err != nil {
			return nil, fmt.Errorf("%s: cannot write: %w", out.name, cause(err))
		}
	}
	color := isTerminal(out.file) && os.Getenv("NO_COLOR") == ""
	if o.color != nil {
		color = *o.color
	}
	out.Writer = text.NewWriter(console.watch(out.file), color && !o.entries.JSON, console.fail)
	return out, nil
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
	err := out.Flush()
	if out.file != os.Stdout {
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
