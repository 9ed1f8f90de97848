// Package dropin is what the command does when it is called as addr2line, llvm-addr2line or
// llvm-symbolizer. It takes that tool's flags, reads its requests and prints answers in its format,
// so that perf, pprof and the sanitizers can run the command in the tool's place.
//
// GNU's tool and LLVM's two are each a Protocol for the loop of package symbolize.
package dropin

import (
	"io"
	"path/filepath"
	"regexp"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/cli/mapped"
	"github.com/dwarfdump/dwarfdump/internal/cli/process"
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
	In      io.Reader
	Out     *text.Writer  // standard output; errors passed to its Warn do not change the exit status
	Version string        // of the command
	Opener  mapped.Opener // Run adjusts its Config to the tool's flags
}

// Run runs the tool. The status is 1 if the file that the flags name cannot be opened. If there is an
// error, the caller reports it and exits with 1.
func (t Tool) Run(args []string, host Host) (status int, err error) {
	o, err := parseFlags(t, args)
	switch {
	case err != nil:
		return 0, err
	case o.help:
		o.printHelp(host.Out)
		return 0, nil
	case o.version:
		o.printVersion(host.Out, host.Version)
		return 0, nil
	}
	s := &session{options: o, modules: process.Modules{Opener: host.Opener, MaxBytes: o.cacheSize, Follow: true}}
	config := &s.modules.Opener.Config
	config.NoDemangle = true // displayName demangles, in the style of the tool and only if the flags ask
	if !o.debuginfod {
		config.Fetch = nil
	}
	config.DebugDirs = o.debugDirs
	if o.fallbackDir != "" {
		config.DebugDirs = append(o.debugDirs, o.fallbackDir)
	}
	defer s.modules.Close()

	// If the file that the flags name cannot be opened, say so now. Each address still gets its "??".
	if m := s.moduleOfFlags(); m != nil && m.Err != nil {
		m.Warn(host.Out, m.Err)
		status = 1
	}
	if t == Addr2line {
		return status, s.answerAsGNU(host)
	}
	return status, s.answerAsLLVM(host)
}
