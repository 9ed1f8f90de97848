package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/dwarfdump/dwarfdump/loader"
)

// options is a parsed command line.
type options struct {
	files         []string
	responseFiles []string // and other inputs that are text
	task          string   // the flag that chose what to do; empty for a dump of sections

	questions map[string]question // the tasks that go through the public API
	jobs      map[string]job      // those that open their own files
	question  string              // the value of the task's flag
	checks    []func() error      // what the flags that were given ask of the whole command line

	dumpOptions
	searchOptions
	addressOptions
	config      loader.Config
	debugFileOf string // the FILE that --debug-file is for; --maps and --annotate open others too

	output        string
	color         *bool // nil means by the terminal
	help, version bool
	shell         string // to print completion for
	uuid          bool
}

// A job is a task that runs once, whatever the number of files, and opens those that it needs.
type job func(s *session, ctx context.Context) error

// A flagGroup is one paragraph of the help.
type flagGroup struct {
	title string
	flags *pflag.FlagSet
}

// omitted is what a flag with an optional value gets without one. No argument can hold a NUL.
const omitted = "\x00"

// refusedFlags are those of llvm-dwarfdump that this command lacks, with what to do instead.
var refusedFlags = map[string]string{
	"statistics":    "use --json with jq, or --show-section-sizes",
	"error-display": "use --verify, with --quiet or --json",
	"verify-json":   "use --verify --json -o FILE",
	"help-hidden":   "use --help", "help-list": "use --help", "help-list-hidden": "use --help",
	"print-options": "use --help", "print-all-options": "use --help",
	"manaully-generate-unit-index": "a package is always read by its own index", // spelled so there
}

func (o *options) groups() []flagGroup {
	group := func(title string, define func(*pflag.FlagSet)) flagGroup {
		flags := pflag.NewFlagSet(title, pflag.ContinueOnError)
		flags.SortFlags = false
		define(flags)
		return flagGroup{title, flags}
	}
	o.questions, o.jobs = map[string]question{}, map[string]job{}
	return []flagGroup{
		group("Ask about types and declarations", o.typeFlags),
		group("Ask about addresses", o.addressFlags),
		group("Ask about variables and frames", o.variableFlags),
		group("Find entries", o.searchFlags),
		group("Check and measure a file", o.checkFlags),
		group("Dump sections (--debug-info unless one is named)", o.sectionFlags),
		group("Shape the output", o.outputFlags),
		group("Find companion files, and set limits", o.companionFlags),
		group("Other", o.otherFlags),
	}
}

// taskFlag defines a flag that chooses what the command does. Two different ones cannot be combined.
func (o *options) taskFlag(f *pflag.FlagSet, name, short, usage string, set func(value string) error) {
	choose := func(value string) error {
		if o.task != "" && o.task != name {
			return fmt.Errorf("it cannot be combined with --%s", o.task)
		}
		o.task = name
		if set == nil {
			return nil
		}
		return set(value)
	}
	if set != nil {
		f.FuncP(name, short, usage, choose)
		return
	}
	f.BoolFuncP(name, short, usage, func(value string) error {
		if on, err := strconv.ParseBool(value); !on {
			return boolCause(err)
		}
		return choose(value)
	})
}

// questionFlag defines a task that goes through the public API. It takes a value if its usage names one.
func (o *options) questionFlag(f *pflag.FlagSet, name, usage string, ask question) {
	var set func(string) error
	if strings.Contains(usage, "`") {
		set = o.setQuestion
	}
	o.taskFlag(f, name, "", usage, set)
	o.questions[name] = ask
}

func (o *options) setQuestion(value string) error {
	if o.question != "" {
		return errors.New("it takes one question a run")
	}
	if value == "" {
		return errors.New("the value is empty")
	}
	o.question = value
	return nil
}

func (o *options) companionFlags(f *pflag.FlagSet) {
	c := &o.config
	f.Func("debug-file", "read the input's debug information from `FILE`, which must be of its build", o.setDebugFile)
	f.StringArrayVar(&c.DebugDirs, "debug-dir", nil, "look for debug files under `DIR`, not /usr/lib/debug; repeatable")
	f.StringArrayVar(&c.SplitDirs, "split-dir", nil, "look for .dwo and .dwp files in `DIR` too; repeatable")
	f.BoolVar(&c.NoSearch, "no-search", false, "open no path that the input names")
	f.Int64Var(&c.MaxBytes, "max-bytes", 0, "decompress at most `N` bytes (256 MiB and 100 times the files' size)")
	f.IntVar(&c.MaxDepth, "max-depth", 0, "let entries nest `N` deep (4096)")
	f.IntVar(&c.MaxFiles, "max-files", 0, "open at most `N` companion files (500000)")
}

func (o *options) setDebugFile(path string) error {
	switch {
	case o.config.DebugFile != "":
		return errors.New("it takes one debug file a run")
	case path == "":
		return errors.New("the value is empty")
	}
	o.config.DebugFile = path
	o.checks = append(o.checks, func() error {
		if len(o.files) != 1 {
			return fmt.Errorf("--debug-file names the debug file of one FILE, but %d are given", len(o.files))
		}
		o.debugFileOf = o.files[0]
		return nil
	})
	return nil
}

func (o *options) otherFlags(f *pflag.FlagSet) {
	f.BoolVarP(&o.help, "help", "h", false, "print this help")
	f.BoolVar(&o.version, "version", false, "print the version")
	f.Func("completion", "print completion for `SHELL`: bash, zsh or fish", o.setShell)
	f.StringArray("arch", nil, "select a Mach-O architecture `NAME`; no ELF file matches")
	f.BoolVarP(&o.uuid, "uuid", "u", false, "print Mach-O UUIDs; an ELF file has none")
	o.taskFlag(f, "find-all-apple", "", "list Apple's accelerator tables; an ELF file has none", nil)
}

func parseNumber(value string) (uint64, error) {
	n, err := strconv.ParseUint(value, 0, 64)
	if err != nil {
		return 0, errors.New("want a number of at most 64 bits, with 0x if it is hexadecimal")
	}
	return n, nil
}

func boolCause(err error) error {
	if err != nil {
		return errors.New("want true or false")
	}
	return nil
}
