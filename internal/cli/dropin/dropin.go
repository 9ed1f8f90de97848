// Package dropin is what the command does when it is called as addr2line, llvm-addr2line or
// llvm-symbolizer. It takes that tool's flags, reads its requests and prints answers in its format,
// so that perf, pprof and the sanitizers can run the command in the tool's place.
//
// GNU's tool and LLVM's two are each a Protocol for the loop of package symbolize.
package dropin

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"sync"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/cli/mapped"
	"github.com/dwarfdump/dwarfdump/internal/cli/process"
	"github.com/dwarfdump/dwarfdump/loader"
)

// A Tool is a program that the command stands in for.
type Tool string

// These are the tools, each by the name of its executable.
const (
	Addr2line      Tool = "addr2line"
	LLVMAddr2line  Tool = "llvm-addr2line"
	LLVMSymbolizer Tool = "llvm-symbolizer"
)

// toolName allows a target before the name and a version after it, as in aarch64-linux-gnu-addr2line-2.40.
var toolName = regexp.MustCompile(`(llvm-symbolizer|llvm-addr2line|addr2line)(?:[-.]?\d[\d.]*)?(?i:\.exe)?$`)

// Named returns the tool that the path of an executable names, or "" if it names none.
func Named(program string) Tool {
	match := toolName.FindStringSubmatch(filepath.Base(program))
	if match == nil {
		return ""
	}
	return Tool(match[1])
}

// A Host is what a tool needs from the command around it.
type Host struct {
	Name       string // by which the command was called, without its directory
	In         io.Reader
	Out        *text.Writer  // standard output; errors passed to its Warn do not change the exit status
	IsTerminal bool          // Out leads to a terminal
	Notice     func(string)  // prints a message on standard error, from any goroutine
	Version    string        // of the command
	Opener     mapped.Opener // Run adjusts its Config to the tool's flags, whose directories come before its DebugDirs
}

// Run runs the tool. The status is 1 if the file that the flags name cannot be opened. If there is an
// error, the caller reports it and exits with 1.
//
// What this command cannot do goes to the tool that it hides, if there is one: the whole run if a flag or
// the file of the flags is beyond it, and otherwise single requests.
func (t Tool) Run(args []string, host Host) (status int, err error) {
	o, err := parseFlags(t, args)
	s := &session{options: o, host: host, hidden: sync.OnceValue(func() string { return findHidden(host.Name) })}
	wasHandedOver := os.Getenv(triedVariable) != "" // by this command, so there is no use in trying again
	switch {
	case (err != nil || wasHandedOver || t != Addr2line && isCallersPipe(o.file)) && s.hidden() != "":
		return s.handOver(args)
	case err != nil:
		return 0, err
	case o.help:
		o.printHelp(host.Out)
		return 0, nil
	case o.version:
		o.printVersion(host.Out, host.Version)
		return 0, nil
	}
	s.modules = process.Modules{Opener: host.Opener, MaxBytes: o.cacheSize, Follow: true}
	if s.modules.Opener.TakesGSYM = true; t != Addr2line && !o.disableGSYM {
		s.modules.Opened = s.attachGSYM
	}
	config := &s.modules.Opener.Config
	config.NoDemangle = true // displayName demangles, in the style of the tool and only if the flags ask
	if !o.debuginfod {
		config.Fetch = nil
	}
	if o.fallbackDir != "" {
		o.debugDirs = append(o.debugDirs, o.fallbackDir)
	}
	config.DebugDirs = append(o.debugDirs, config.DebugDirs...)
	defer s.modules.Close()

	switch m := s.moduleOfFlags(); {
	case m == nil:
	case (isForeign(m.Path, m.Err) || t == Addr2line && hasStabs(m)) && s.hidden() != "":
		return s.handOver(args)
	case m.Err != nil: // say so now; each address still gets its "??"
		m.Warn(host.Out, m.Err)
		status = 1
	case o.section != "":
		hasSection := func() error {
			if m.Mapped.File == nil {
				return fmt.Errorf("%s: a GSYM file has no sections, so it takes no --section", m.Path)
			}
			_, err := m.Mapped.Resolve(loader.Address{Section: o.section})
			return err
		}
		if err := m.Guard(hasSection); err != nil {
			return 0, err
		}
	}
	if t == Addr2line {
		return status, s.answerAsGNU()
	}
	return status, s.answerAsLLVM()
}
