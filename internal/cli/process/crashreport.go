package process

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/cli/symbolize"
	"github.com/dwarfdump/dwarfdump/loader"
)

// A CrashLine is what the [symbolize.Request] for a line of a crash report keeps in its Data field.
type CrashLine struct {
	symbolize.Input
	isCall bool // look up the byte before the address, which lies within the call
}

// A crashReport chooses the file that each line of a report is about.
type crashReport struct {
	modules   *Modules
	files     []string          // the FILEs of the command line
	byBuildID map[string]string // the first of files that has each build ID
	chosen    work.Cache[fileClues, *symbolize.Module]

	faulting symbolize.Spec // the faulting instruction of the latest oops
}

// fileClues are what a line says about its file. Any of them may be empty.
type fileClues struct{ path, module, buildID string }

// CrashReport returns how to parse and look up the lines of a crash report. The caller sets Print.
// Every line becomes a request. Its Module is nil if the line has no address. If no file fits the line,
// Module.Err is a [*symbolize.NameError], or the transient error that ended the search for a file.
//
// The files are the FILEs of the command line. Any that cannot be read is reported to w.Warn. The function
// notice is called once if the report seems to be in UTF-16.
func CrashReport(w *text.Writer, modules *Modules, files []string, notice func(string)) symbolize.Protocol[CrashLine] {
	c := &crashReport{modules: modules, files: files, byBuildID: map[string]string{}}
	for _, path := range files {
		m := modules.Get(path)
		id, err := buildIDOf(m)
		m.Warn(w, err)
		if id != "" && c.byBuildID[id] == "" {
			c.byBuildID[id] = path
		}
	}
	sawUTF16 := false
	return symbolize.Protocol[CrashLine]{
		Verbatim: true,
		Parse: func(line symbolize.Input) (symbolize.Request[CrashLine], bool) {
			if !sawUTF16 && strings.Contains(line.Text, "0\x00x\x00") {
				sawUTF16 = true
				notice(fmt.Sprintf("line %d: %v", line.Number, symbolize.ErrNUL))
			}
			return c.parse(line), true
		},
		Lookup: func(r *symbolize.Request[CrashLine], dst []loader.Frame) ([]loader.Frame, error) {
			if r.Data.isCall && r.At.Offset > 0 {
				r.At.Offset--
			}
			return r.Module.File.AppendFrames(dst, r.At)
		},
	}
}

// buildIDOf returns the bytes of a module's build ID, or "" if it has none.
func buildIDOf(m *symbolize.Module) (string, error) {
	var id []byte
	err := m.Guard(func() (err error) {
		id, err = m.File.BuildID()
		return err
	})
	return string(id), err
}

func (c *crashReport) parse(line symbolize.Input) (r symbolize.Request[CrashLine]) {
	r.Data.Input = line
	at, ok := parseCrashLine(line.Text)
	if !ok || line.Partial {
		return r
	}
	if at.path == "" && !at.isCall && at.Offset > 0 {
		c.faulting = at.Spec
	}
	// Some call traces start with the faulting instruction, written like a return address.
	r.Data.isCall = at.isCall && (at.path != "" || at.Spec != c.faulting)

	// Copy the strings: as substrings they would keep a large piece of the input in memory.
	clues := fileClues{strings.Clone(at.path), strings.Clone(at.Module), at.buildID}
	m, err := c.chosen.Get(clues, func() (*symbolize.Module, int, error) {
		m, err := c.choose(clues)
		if err != nil && !work.IsTransient(err) {
			m, err = &symbolize.Module{Err: &symbolize.NameError{Message: err.Error()}}, nil
		}
		return m, moduleBytes + 2*len(line.Text), err
	})
	if err != nil {
		r.Module = &symbolize.Module{Err: err}
	} else {
		r.Ask(m, at.Spec)
	}
	return r
}

// choose returns the file for a line, or says why none fits. If the line has a build ID and the file of
// chooseNamed lacks it, choose searches by that ID. The line's path may be useless: TSan gives no directory,
// and a report may come from another machine.
func (c *crashReport) choose(clues fileClues) (*symbolize.Module, error) {
	named, err := c.chooseNamed(clues)
	if clues.buildID == "" {
		return named, err
	}
	if err == nil {
		if id, _ := buildIDOf(named); id == clues.buildID {
			return named, nil
		}
	}
	found := c.modules.WithBuildID(hex.EncodeToString([]byte(clues.buildID)))
	switch {
	case found.Err == nil:
		return found, nil
	case err == nil: // the named file has no ID to compare or cannot be read, and nothing better was found
		return named, work.UnlessDamage(found.Err)
	}
	return nil, fmt.Errorf("%w (%w)", err, found.Err)
}

// chooseNamed returns the FILE that has the line's build ID, or else the FILE that has the name
// of the line's file, or else the file at the path in the line.
func (c *crashReport) chooseNamed(clues fileClues) (*symbolize.Module, error) {
	if path := c.byBuildID[clues.buildID]; path != "" {
		return c.modules.Get(path), nil
	}
	if clues.path == "" {
		return c.chooseWithoutPath(clues)
	}
	if path := substituteFor(c.files, clues.path); path != "" {
		return c.unlessOtherBuild(path, clues.buildID)
	}
	// This machine may have another build at that path. So the file is read only if a build ID can
	// check it, or if the user gave no FILE and so must mean the local files.
	if len(c.files) > 0 && clues.buildID == "" || c.modules.Opener.Config.NoSearch {
		return nil, fmt.Errorf("no FILE has the name of %s, so its lines are left alone", clues.path)
	}
	if err := c.modules.Get(clues.path).Err; err != nil {
		return nil, fmt.Errorf("%w, so its lines are left alone", err)
	}
	return c.unlessOtherBuild(clues.path, clues.buildID)
}

// chooseWithoutPath returns the FILE that is the line's kernel module. A line that names none is about
// the kernel or a static program, and gets the first FILE that is no kernel module.
func (c *crashReport) chooseWithoutPath(clues fileClues) (*symbolize.Module, error) {
	module := strings.ReplaceAll(clues.module, "-", "_")
	for _, path := range c.files {
		if kernelModuleName(path) == module {
			return c.unlessOtherBuild(path, clues.buildID)
		}
	}
	if module == "" {
		return nil, errors.New("no FILE is the kernel or the program, so its lines are left alone")
	}
	return nil, fmt.Errorf("no FILE is the module %s.ko, so its lines are left alone", module)
}

// unlessOtherBuild returns the module at path. It fails only if both the file and the line have a
// build ID, and the two differ.
func (c *crashReport) unlessOtherBuild(path, buildID string) (*symbolize.Module, error) {
	m := c.modules.Get(path)
	if buildID == "" {
		return m, nil
	}
	id, err := buildIDOf(m)
	if err != nil || id == "" || id == buildID {
		return m, nil // the lookup reports a file that cannot be read
	}
	return nil, fmt.Errorf("%s has the build ID %x, and the report has %x, so its lines are left alone", path, id, buildID)
}
