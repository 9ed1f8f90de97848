package main

// This file has the tasks that are questions. They are answered through the public API, by package
// report, and take an archive as one program.

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/cli/mapped"
	"github.com/dwarfdump/dwarfdump/internal/cli/process"
	"github.com/dwarfdump/dwarfdump/internal/cli/report"
	"github.com/dwarfdump/dwarfdump/internal/cli/symbolize"
	"github.com/dwarfdump/dwarfdump/internal/file/locate"
	"github.com/dwarfdump/dwarfdump/loader"
)

// A question is what a task needs to ask one FILE and print the answer.
type question struct {
	*session
	w      *text.Writer
	file   *loader.File // nil for a GSYM file
	mapped *mapped.File
	path   string // the FILE as it was given
}

// eachFile returns a task.run that calls ask for each FILE.
func eachFile(ask func(question) error) func(*session) error {
	return func(s *session) error {
		s.eachInput(s.opener(), s.files, func(f *mapped.File, path string) error {
			return ask(s.question(f, path))
		})
		return nil
	}
}

func (s *session) question(f *mapped.File, path string) question {
	return question{s, s.out.Writer, f.File, f, path}
}

// A reportFunc prints the answer to a question about one value: a name, or an address.
type reportFunc[V string | loader.Address] func(w *text.Writer, f *loader.File, value V, format report.Format) error

// about returns a task.run that asks each FILE about each value of the task's flag.
func about(answer reportFunc[string]) func(*session) error {
	return eachFile(func(q question) error {
		return inTurn(q.session, q.values, func(value string) error { return answer(q.w, q.file, value, q.format()) })
	})
}

// inTurn calls ask for each value. It reports the error of one and goes on with the next, unless the error
// would spoil them all, as when the file has changed. In text, an empty line separates the answers.
func inTurn[V string | loader.Address](s *session, values []V, ask func(V) error) error {
	for i, value := range values {
		err := ask(value)
		if work.IsTransient(err) && !errors.Is(err, loader.ErrTooLarge) || i == len(values)-1 || !s.out.Spill() {
			return err
		}
		if err == nil && !s.entries.JSON {
			s.out.Byte('\n')
		}
		s.out.Warn(err)
	}
	return nil
}

// atAddress is like the function about, for a value that is an address. With --maps the address is one of
// a process, and only the file that is mapped there is asked.
func atAddress(answer reportFunc[loader.Address]) func(*session) error {
	inFiles := eachFile(func(q question) error {
		return inTurn(q.session, q.values, func(value string) error {
			copies, err := q.parseAddress(value)
			if err != nil {
				return err
			}
			return inTurn(q.session, copies, func(at loader.Address) error { return answer(q.w, q.file, at, q.format()) })
		})
	})
	return orInProcess(inFiles, func(s *session, p *process.Process) error {
		return inTurn(s, s.values, func(value string) error {
			return p.Locate(value, s.console.notice, func(m *symbolize.Module, copies []loader.Address) error {
				return s.out.checkedBy(m.Mapped.Check, func() error {
					return m.Guard(func() error {
						return inTurn(s, copies, func(at loader.Address) error { return answer(s.out.Writer, m.Mapped.File, at, s.format()) })
					})
				})
			})
		})
	})
}

// parseAddress returns the addresses that value stands for. If the answer may need no debug file, a name that the
// file itself has does not cause a download. A word such as "add" does, since it could pass for a number.
func (q question) parseAddress(value string) ([]loader.Address, error) {
	if _, isAmbiguous := symbolize.NumberAsName(value); q.task.mayNeedNoDWARF && !isAmbiguous {
		if copies, err := symbolize.ParseAddress(q.mapped.OnDisk(), value, q.console.notice); err == nil {
			return copies, nil
		}
	}
	return symbolize.ParseAddress(q.file, value, q.console.notice)
}

// orInProcess returns a task.run that calls inFiles. With --maps it instead reads the maps of the process,
// and calls inProcess.
func orInProcess(inFiles func(*session) error, inProcess func(*session, *process.Process) error) func(*session) error {
	return func(s *session) error {
		if s.maps == "" {
			return inFiles(s)
		}
		modules := s.modules()
		defer modules.Close()
		if s.config.DebugFile != "" { // a wrong --debug-file is an error even if no address lies in its FILE
			if err := modules.Get(s.files[0]).Err; err != nil {
				return err
			}
		}
		p, err := process.Read(s.maps, s.files, modules, s.console.notice)
		if err != nil {
			return err
		}
		return inProcess(s, p)
	}
}

// modules returns what opens the files that a process or a crash report names. The caller closes it.
func (s *session) modules() *process.Modules {
	opener := s.opener()
	opener.Searched = func(search *locate.Search) {
		switch message := search.Summary(); { // one line, since a process has many libraries
		case search.Abort != nil:
			s.console.fail(search.Abort)
		case search.Found != nil || search.IsOrdinaryForGo():
		case search.Kind == locate.SplitFile:
			s.console.hold(message, message)
		case search.Refused: // the reason is the remedy
			s.console.report(search)
		default:
			s.console.notice(message)
		}
	}
	return &process.Modules{Opener: opener}
}

func (s *session) format() report.Format {
	return report.Format{JSON: s.entries.JSON, NoDemangle: s.config.NoDemangle}
}

// format is session.format, with the FILE's name if the command line has several.
func (q question) format() report.Format {
	format := q.session.format()
	if len(q.files) > 1 {
		format.Input = q.path
	}
	return format
}

func checkLayout(o *options) (err error) {
	flags := ""
	switch {
	case o.pattern.IgnoreCase && !o.pattern.Regex:
		return errors.New("--layout ignores case only in a regular expression; add -x")
	case o.pattern.IgnoreCase:
		flags = "(?i)"
	case !o.pattern.Regex:
		return nil
	}
	o.layoutPatterns = map[string]*regexp.Regexp{}
	for _, value := range o.values {
		if o.layoutPatterns[value], err = regexp.Compile(flags + value); err != nil {
			return fmt.Errorf("bad regular expression %q: %w", value, err)
		}
	}
	return nil
}

func (q question) askLayout() error {
	if len(q.values) > 1 && !q.pattern.Regex {
		if err := q.file.PrepareLayouts(q.values...); err != nil {
			return err
		}
	}
	return inTurn(q.session, q.values, func(value string) error {
		if q.pattern.Regex {
			return report.Layouts(q.w, q.file, q.path, q.layoutPatterns[value], q.format())
		}
		return report.Layout(q.w, q.file, value, q.format())
	})
}

func checkLayoutDiff(o *options) error {
	if len(o.files) != 2 {
		return errors.New("--layout-diff takes two files, the old one and the new one")
	}
	return nil
}

func askLayoutDiff(s *session) error {
	opener := s.opener()
	// A missing companion is an error here, since its types would seem to have been removed.
	opener.Config.AllowMissing, opener.Searched = false, nil
	var sides [2]report.Shapes
	for i := range sides {
		err := s.useInput(opener, s.files[i], func(f *mapped.File, path string) (err error) {
			sides[i], err = report.ReadShapes(f.File, path)
			return err
		})
		if err != nil {
			return err
		}
	}
	if report.LayoutDiff(s.out.Writer, sides[0], sides[1], s.format()) {
		s.console.markFindings()
	}
	return nil
}

func (q question) askWhatis() error {
	return inTurn(q.session, q.values, func(name string) error {
		return report.Whatis(q.w, q.file, name, q.entries.Children, q.format())
	})
}

func (q question) askGlobals() error {
	return report.Globals(q.w, q.file, q.path, q.entries.Children, q.format())
}

func (q question) askExplain() error {
	return report.Explain(q.w, q.file, q.path, q.console.fetcher() != nil, q.format())
}

func (q question) askFunctions() error {
	if errors.Is(q.file.CheckDWARF(), loader.ErrNoDWARF) && q.hasCodeBesideGo() {
		q.console.notice(q.path + ": no debug information was found, so only the functions of Go are listed, and not those of C")
	}
	return report.Functions(q.w, q.file, q.path, q.format())
}

// hasCodeBesideGo reports whether the file is a Go program whose own table does not describe all its code, as with cgo.
func (q question) hasCodeBesideGo() bool {
	code := q.mapped.GoCode()
	file, err := q.file.ELF()
	if code == (loader.Range{}) || err != nil {
		return false
	}
	const mostPadding = 64
	text := file.Section(".text")
	return text != nil && text.Size > code.End.Offset-code.Start.Offset+mostPadding
}

func (q question) askUnits() error {
	report.Units(q.w, q.file, q.format())
	return nil
}

func askAnnotate(s *session) error {
	modules := s.modules()
	defer modules.Close()
	return report.Annotate(s.out.Writer, modules, s.files, os.Stdin, s.format(), s.console.notice)
}

// addAddress records a value of --symbolize. Without a value, the addresses come from standard input.
func addAddress(o *options, value string) error {
	switch value {
	case omitted:
		o.readsInput = true
		return nil
	case "":
		return errEmpty
	}
	return addValue(o, value)
}

func checkSymbolize(o *options) error {
	for _, address := range o.values {
		if _, err := symbolize.ParseSpec(address); err != nil {
			return err
		}
	}
	switch {
	case !o.readsInput:
	case len(o.values) > 0:
		return errors.New("--symbolize reads standard input, so it cannot be combined with --symbolize=ADDR")
	case len(o.files) > 1 && o.maps == "":
		return errors.New("--symbolize reads the addresses of one file from standard input; " +
			"to give an address, write --symbolize=ADDR")
	case slices.Contains(o.files, "-") || o.maps == os.Stdin.Name():
		return errors.New("--symbolize reads addresses from standard input, so the file cannot come from there")
	}
	return nil
}

func (q question) askSymbolize() error {
	asked := q.addresses()
	if q.mapped.GSYM != nil { // it has no index to scan
		paceGC(usualGarbage)
	}
	asked.GoCode = q.mapped.GoCode
	return report.Symbolize(q.w, q.mapped.Source(), asked, q.format())
}

func symbolizeProcess(s *session, p *process.Process) error {
	return report.SymbolizeProcess(s.out.Writer, p, s.addresses(), s.format())
}

// addresses returns the addresses that --symbolize is to answer.
func (s *session) addresses() report.Addresses {
	if s.readsInput {
		s.console.setActivity("") // show no progress while waiting for input
	}
	return report.Addresses{Values: s.values, In: os.Stdin, Notice: s.console.say}
}
