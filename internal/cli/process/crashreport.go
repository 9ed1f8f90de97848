package process

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/cli/mapped"
	"github.com/dwarfdump/dwarfdump/internal/cli/symbolize"
	"github.com/dwarfdump/dwarfdump/loader"
)

// A CrashLine is what the [symbolize.Request] for a line of a crash report keeps in its Data field. A line that
// syslog has joined from several has a request for each of its addresses.
type CrashLine struct {
	symbolize.Input        // the whole line
	Part            string // the request's share of Text. The shares of a line add up to all of it
	Continues       bool   // an earlier request has the start of the line
	Label           string // how the report numbers the frame, such as #3, if the line has several

	isCall bool // look up the byte before the address, which lies within the call
}

// A crashReport chooses the file that each line of a report is about.
type crashReport struct {
	modules   *Modules
	files     []string          // the FILEs of the command line
	byBuildID map[string]string // the first of files that has each build ID
	chosen    work.Cache[fileClues, *symbolize.Module]
	builds    work.Cache[*symbolize.Module, *build]
	sites     work.Cache[crashAddress, site]

	// These come from earlier lines.
	faulting  symbolize.Spec    // the faulting instruction of the latest oops
	listedIDs map[string]string // the build ID of each file, as systemd-coredump lists them before its stacks
	callee    calleeKind
	step      uint64              // the site.step of the frame before, which serves for a GSYM file
	evidence  map[string]evidence // the latest for each file's path
	unchecked map[string]bool     // the files that have answered for a line without any
	misfits   map[string]bool     // the files that the current stack has shown to be of another build
}

// A calleeKind is what is known of the frame before the current one.
type calleeKind uint8

const (
	ordinaryCallee calleeKind = iota // or there is none
	trampolineCallee
	unknownCallee // its file is not at hand, or the line before is no frame
)

// fileClues are what a line says about its file. Any of them may be empty.
type fileClues struct {
	path, module, buildID string
	lacksDirectory        bool // path is only the file's name, and so does not count from the working directory
}

// CrashReport returns how to parse and look up the lines of a crash report. The caller sets Print.
// Every line becomes at least one request. Its Module is nil if the line has no address. If no file fits the line,
// Module.Err is a [*symbolize.NameError], or the transient error that ended the search for a file.
//
// The files are the FILEs of the command line. Any that cannot be read is reported to w.Warn. The function
// notice is called once if the report seems to be in UTF-16. Call finish after the last line: it passes
// to notice a message for each file whose answers could not be checked.
func CrashReport(w *text.Writer, modules *Modules, files []string, notice func(string)) (_ symbolize.Protocol[CrashLine], finish func()) {
	c := &crashReport{
		modules: modules, files: files, byBuildID: map[string]string{}, listedIDs: map[string]string{},
		evidence: map[string]evidence{}, unchecked: map[string]bool{}, misfits: map[string]bool{},
	}
	for _, path := range files {
		m := modules.Get(path)
		id, err := buildIDOf(m)
		m.Warn(w, err)
		if id != "" && c.byBuildID[id] == "" {
			c.byBuildID[id] = path
		}
	}
	sawUTF16, inLongLine := false, false
	return symbolize.Protocol[CrashLine]{
		Verbatim: true,
		ParseMany: func(line symbolize.Input, dst []symbolize.Request[CrashLine]) []symbolize.Request[CrashLine] {
			if !sawUTF16 && strings.Contains(line.Text, "0\x00x\x00") {
				sawUTF16 = true
				notice(fmt.Sprintf("line %d: %v", line.Number, symbolize.ErrNUL))
			}
			isPiece := line.Partial || inLongLine
			if inLongLine = line.Partial; isPiece {
				return append(dst, symbolize.Request[CrashLine]{Data: CrashLine{Input: line, Part: line.Text}})
			}
			return c.appendRequests(dst, line)
		},
		Lookup: func(r *symbolize.Request[CrashLine], dst []loader.Frame) ([]loader.Frame, error) {
			if r.Data.isCall && r.At.Offset > 0 {
				r.At.Offset--
			}
			return r.Module.File.AppendFrames(dst, r.At)
		},
	}, func() { c.reportUnchecked(notice) }
}

// reportUnchecked names the files that answered for a line that could not check them, unless another line has.
func (c *crashReport) reportUnchecked(notice func(string)) {
	for _, path := range slices.Sorted(maps.Keys(c.unchecked)) {
		switch c.evidence[path] {
		case noEvidence:
			notice(path + ": no build ID or symbol shows that it is the build in the report, so its answers may be wrong")
		case otherBuild:
			notice(path + ": some line of the report is of another build, so its other answers may be wrong")
		}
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

// frameLabel matches the number of a frame.
var frameLabel = lazyRegexp(`#\d+\b`)

// appendRequests appends a request for each address in a line, or one without a module if there is none.
func (c *crashReport) appendRequests(dst []symbolize.Request[CrashLine], line symbolize.Input) []symbolize.Request[CrashLine] {
	first, start := len(dst), 0 // the parts so far end at start
	for piece, rest := "", line.Text; rest != ""; {
		piece, rest = cutSyslogLine(rest)
		piece = plainText(piece)
		at, ok := parseCrashLine(piece)
		if !ok {
			c.noteOtherLine(piece)
			continue
		}
		r, end := c.request(at), len(line.Text)-len(rest)
		r.Data.Input, r.Data.Part, r.Data.Continues = line, line.Text[start:end], start > 0
		if start > 0 || rest != "" {
			r.Data.Label = frameLabel().FindString(piece)
		}
		dst, start = append(dst, r), end
	}
	if len(dst) == first {
		dst = append(dst, symbolize.Request[CrashLine]{Data: CrashLine{Input: line}})
	}
	last := &dst[len(dst)-1].Data
	last.Part = line.Text[start-len(last.Part):]
	return dst
}

// noteOtherLine takes what later frames need from a line that is no frame.
func (c *crashReport) noteOtherLine(line string) {
	const mostListed = 1 << 16
	if c.callee == ordinaryCallee {
		c.callee = unknownCallee
	}
	clear(c.misfits) // a log may hold the crashes of several builds
	if strings.Contains(line, " dumped core") || len(c.listedIDs) > mostListed {
		clear(c.listedIDs)
	}
	if strings.Contains(line, "build-id") {
		if match := systemdModule().FindStringSubmatch(line); match != nil {
			if id, ok := parseBuildID(match[2]); ok {
				c.listedIDs[strings.Clone(filepath.Base(match[1]))] = id
			}
		}
	}
}

// request returns the request for an address.
func (c *crashReport) request(at crashAddress) (r symbolize.Request[CrashLine]) {
	// Copy the strings for the caches: as substrings they would keep a large piece of the input in memory.
	at.path, at.Name, at.Module, at.function = strings.Clone(at.path), strings.Clone(at.Name), strings.Clone(at.Module), strings.Clone(at.function)
	if at.printer == bySystemd {
		at.buildID = c.listedIDs[filepath.Base(at.path)]
	}
	clues := fileClues{at.path, at.Module, at.buildID, (at.printer == bySystemd || at.printer == bySegfault) && !filepath.IsAbs(at.path)}
	m, err := c.chosen.Get(clues, func() (*symbolize.Module, int, error) {
		m, err := c.choose(clues)
		if err != nil && !work.IsTransient(err) {
			m, err = &symbolize.Module{Err: &symbolize.NameError{Message: err.Error()}}, nil
		}
		return m, moduleBytes + 2*(len(at.path)+len(at.Module)), err
	})
	switch {
	case err != nil:
	case at.printer == byOops:
		if at.role == exact && at.Offset > 0 {
			c.faulting = at.Spec
		}
		// Some call traces start with the faulting instruction, written like a return address.
		r.Data.isCall = at.role == afterCall && at.Spec != c.faulting
		r.Ask(m, at.Spec)
	default:
		r.Module = m
		err = c.place(&r, at)
	}
	if _, blamesLine := errors.AsType[*symbolize.NameError](err); blamesLine {
		r.Module, r.Err = nil, err
	} else if err != nil {
		r.Module = &symbolize.Module{Err: err}
	}
	return r
}

// place sets the address of r, which is for a frame of a process's stack. The frame behind a signal trampoline was
// interrupted and has made no call, but each printer treats it like the others.
func (c *crashReport) place(r *symbolize.Request[CrashLine], at crashAddress) error {
	m, callee := r.Module, c.callee
	s, err := c.sites.Get(at, func() (s site, _ int, err error) {
		err = m.Guard(func() error {
			b, err := c.builds.Get(m, func() (*build, int, error) {
				b, err := buildOf(m.File)
				return b, smallestPage, err
			})
			if err == nil {
				s, err = at.siteIn(m.File, m.Path, b)
			}
			return err
		})
		if m.Err != nil && !work.IsTransient(m.Err) { // the lookup reports that
			if err = nil; !c.modules.Opener.Config.NoSearch {
				s, err = at.localTrampoline()
			}
		}
		return s, moduleBytes + len(at.path) + len(at.Name) + len(at.function), err
	})
	step := cmp.Or(s.step, c.step)
	c.step = s.step
	if s.evidence != noEvidence {
		c.evidence[m.Path], c.misfits[m.Path] = s.evidence, s.evidence == otherBuild && at.printer != bySegfault // that is no stack
	}
	switch {
	case s.isTrampoline || at.namesTrampoline():
		c.callee = trampolineCallee
	case m.Err != nil || err != nil || c.misfits[m.Path]:
		c.callee = unknownCallee
	default:
		c.callee = ordinaryCallee
	}
	if m.Err != nil || err != nil {
		return err
	}
	if c.misfits[m.Path] {
		return &symbolize.NameError{Message: m.Path + " does not fit an earlier line of the stack, so its lines are left alone"}
	}
	if s.evidence == noEvidence {
		c.unchecked[m.Path] = true
	}
	// A handler that calls glibc's backtrace often drops the trampoline's frame, or overwrites it.
	wasInterrupted := callee == trampolineCallee || s.followsNoCall && (callee == unknownCallee || at.printer == byGlibc)
	r.At = s.at
	r.Data.isCall = at.role == afterCall && !wasInterrupted && c.callee != trampolineCallee
	if at.role == steppedBack && (wasInterrupted || s.isTrampoline && at.printer == bySanitizer) {
		r.At.Offset += step
	}
	return nil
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
		if id, _ := buildIDOf(named); isSameID(id, clues.buildID) {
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
	if path := cmp.Or(c.byBuildID[clues.buildID], c.byBuildID[mapped.UUIDOf(clues.buildID)]); path != "" {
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
	if (len(c.files) > 0 || clues.lacksDirectory) && clues.buildID == "" || c.modules.Opener.Config.NoSearch {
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
	if err != nil || id == "" || isSameID(id, buildID) {
		return m, nil // the lookup reports a file that cannot be read
	}
	return nil, fmt.Errorf("%s has the build ID %x, and the report has %x, so its lines are left alone", path, id, buildID)
}
