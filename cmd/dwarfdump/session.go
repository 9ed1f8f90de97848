package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/cli/mapped"
	"github.com/dwarfdump/dwarfdump/internal/file/container"
	"github.com/dwarfdump/dwarfdump/internal/file/locate"
)

// A session is one run of a task: the command line, and where answers and messages go.
type session struct {
	*options
	out     *output
	console *console
}

// opener returns how the task opens its inputs.
func (s *session) opener() mapped.Opener {
	opener := s.console.opener(s.config)
	opener.Searched, opener.TakesGSYM = s.reportSearch, s.task.readsGSYM
	if s.config.DebugFile != "" { // it is only for the one FILE, while --maps and --annotate open others too
		opener.DebugFileOf = s.files[0]
	}
	return opener
}

// eachInput opens each path in turn, and calls use on it. It reports the error of an input and goes
// on with the next, until the output fails.
func (s *session) eachInput(opener mapped.Opener, paths []string, use func(f *mapped.File, path string) error) {
	for _, path := range paths {
		err := s.useInput(opener, path, use)
		s.out.Warn(err)
		s.console.endInput(path)
		if s.out.Flush() != nil {
			return
		}
	}
}

// useInput opens one input and calls use. Each piece of output is written only after a check that
// the file has not changed and, unless task.streams is set, that the checksums of its compressed sections
// are right.
func (s *session) useInput(opener mapped.Opener, path string, use func(*mapped.File, string) error) error {
	f, err := s.open(opener, path)
	if err != nil {
		return err
	}
	defer f.Close()
	check := f.Check
	if s.task.streams { // Guard still verifies the checksums at the end
		check, f.Program.Ledger.Streaming = f.Unchanged, true
	}
	err = s.out.checkedBy(check, func() error {
		return f.Guard(func() error { return use(f, path) })
	})
	return s.unlessFinding(err)
}

// isFinding reports whether err, which an opened input has caused, is part of the task's answer, as
// damage is for --verify. A finding makes the status 1 as an error does, but -o still keeps the answer.
func (s *session) isFinding(err error) bool {
	return err != nil && s.task.diagnoses && !work.IsFatal(err)
}

// unlessFinding reports err and returns nil if err is a finding. Otherwise it returns err.
func (s *session) unlessFinding(err error) error {
	if !s.isFinding(err) {
		return err
	}
	s.console.markFindings()
	s.console.report(err)
	return nil
}

func (s *session) open(opener mapped.Opener, path string) (*mapped.File, error) {
	data, piped, err := readPipe(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, work.WithoutPath(err))
	}
	s.console.setActivity("reading " + path)
	if piped {
		return opener.New(path, data)
	}
	return opener.Open(path)
}

// readPipe returns all that standard input ("-") or a FIFO holds, since those cannot be mapped into
// memory. For any other path, piped is false.
func readPipe(path string) (contents []byte, piped bool, err error) {
	file := os.Stdin
	if path != "-" {
		stat, err := os.Stat(path)
		if err != nil || stat.Mode()&fs.ModeNamedPipe == 0 {
			return nil, false, nil
		}
		if file, err = os.Open(path); err != nil {
			return nil, true, err
		}
		defer file.Close()
	}
	var data bytes.Buffer
	if _, err := io.CopyN(&data, file, container.HeadSize); err != nil && !errors.Is(err, io.EOF) {
		return nil, true, err
	}
	// A stream of an unknown format, such as /dev/zero, may never end. Its head is enough to refuse it.
	if container.Identify(data.Bytes()) != container.Unknown {
		if _, err := data.ReadFrom(file); err != nil {
			return nil, true, err
		}
	}
	return data.Bytes(), true, nil
}

// reportSearch tells the user of a search for a companion file that found nothing. That leaves the status
// alone, unless an error ended the search early (search.Abort). Such an error is only printed if it is a
// finding, since the task meets it again and sets the status then.
func (s *session) reportSearch(search *locate.Search) {
	switch {
	case s.task.listsSearches:
	case s.task.readsGoTable && search.IsOrdinaryForGo():
	case search.Abort == nil && s.quiet:
	case s.isFinding(search.Abort):
		s.console.report(search.Abort)
	case search.Abort != nil:
		s.console.fail(search.Abort)
	case search.Found == nil && search.Kind == locate.SplitFile && s.task.name == taskSymbolize: // it looks up on every core
		s.console.hold(search.Error(), linesOf(search)...)
	case search.Found == nil:
		s.console.report(search)
	}
}
