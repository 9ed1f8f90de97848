package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/dwarfdump/dwarfdump/internal/dump/entries"
	"github.com/dwarfdump/dwarfdump/internal/dump/sections"
	"github.com/dwarfdump/dwarfdump/internal/query/names"
	"github.com/dwarfdump/dwarfdump/loader"
)

// options is a parsed command line.
type options struct {
	files         []string
	responseFiles []string
	task          string // the flag that chose what to do; empty for a dump of sections

	entries  entries.Options
	sections sections.Request
	config   loader.Config

	pattern   names.Pattern
	find      []string
	lookup    loader.Address
	signature uint64
	question  string // the argument of --layout, --symbolize, --line, --inlined or --vars

	output            string
	color             *bool // nil means by the terminal
	noDemangle, quiet bool
	help, version     bool
	uuid              bool
}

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
	return []flagGroup{
		group("Ask a question", o.questionFlags),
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

func (o *options) questionFlags(f *pflag.FlagSet) {
	once := func(value string) error {
		if o.question != "" {
			return errors.New("it takes one question a run")
		}
		if o.question = value; value == "" {
			return errors.New("the value is empty")
		}
		return nil
	}
	o.taskFlag(f, "layout", "", "offsets, sizes and holes of the type `NAME`, or of NAME.a.b", once)
	o.taskFlag(f, "symbolize", "", "the frames at `ADDR`, or at each line of standard input", once)
	f.Lookup("symbolize").NoOptDefVal = omitted
	o.taskFlag(f, "vars", "", "the variables in scope at `ADDR`, and where each lives", once)
	o.taskFlag(f, "line", "", "the addresses of the statements at `FILE:LINE`", once)
	o.taskFlag(f, "inlined", "", "every place where the function `NAME` was inlined", once)
	f.BoolVar(&o.noDemangle, "no-demangle", false, "show linkage names as they are")
}

func (o *options) searchFlags(f *pflag.FlagSet) {
	o.taskFlag(f, "name", "n", "the entries with this plain, qualified or linkage `NAME`; repeatable", func(value string) error {
		o.pattern.Names = append(o.pattern.Names, value)
		return nil
	})
	f.BoolVarP(&o.pattern.IgnoreCase, "ignore-case", "i", false, "with --name, ignore case")
	f.BoolVarP(&o.pattern.Regex, "regex", "x", false, "with --name, take a regular expression")
	o.taskFlag(f, "find", "f", "what a name index lists under `NAME`, with or without one; repeatable", func(value string) error {
		o.find = append(o.find, value)
		return nil
	})
	o.taskFlag(f, "lookup", "", "the unit, function, block and line at `ADDR`", func(value string) (err error) {
		if strings.Contains(value, "+") {
			o.lookup, err = loader.ParseAddress(value)
		} else {
			o.lookup.Offset, err = parseNumber(value)
		}
		return err
	})
	o.taskFlag(f, "signature", "", "the type unit with the signature `SIG`", func(value string) (err error) {
		if len(value) == 16 && !strings.HasPrefix(strings.ToLower(value), "0x") {
			value = "0x" + value // as some tools print it
		}
		o.signature, err = parseNumber(value)
		return err
	})
}

func (o *options) checkFlags(f *pflag.FlagSet) {
	o.taskFlag(f, "verify", "", "check the debug information; the status is 1 if it has faults", nil)
	f.BoolVar(&o.quiet, "quiet", false, "with --verify, print nothing")
	o.taskFlag(f, "explain", "", "which files supply the debug information, and each place tried", nil)
	o.taskFlag(f, "units", "", "one line for each unit", nil)
	o.taskFlag(f, "show-section-sizes", "", "the size of each debug section", nil)
	o.taskFlag(f, "show-sources", "", "the source files of all units", nil)
}

func (o *options) sectionFlags(f *pflag.FlagSet) {
	f.BoolVarP(&o.sections.All, "all", "a", false, "every section")
	for _, section := range sections.Flags {
		if !section.Offset {
			f.BoolVar(&o.sections.Kinds[section.Kind], section.Name, false, section.Help)
			continue
		}
		f.Func(section.Name, section.Help+", or what is at `OFFSET`", func(value string) error {
			if o.sections.Kinds[section.Kind] = true; value == omitted || value == "" {
				o.sections.Offsets[section.Kind] = nil
				return nil
			}
			offset, err := parseNumber(value)
			o.sections.Offsets[section.Kind] = &offset
			return err
		})
		f.Lookup(section.Name).NoOptDefVal = omitted
	}
	f.BoolVar(&o.entries.SplitUnits, "dwo", false, "follow each skeleton unit with its split unit")
	f.BoolVar(&o.sections.Resolve, "resolve-addresses", false, "show real addresses in --debug-rnglists and --debug-aranges")
}

func (o *options) outputFlags(f *pflag.FlagSet) {
	e := &o.entries
	depth := func(to *int) func(string) error {
		*to = entries.Unlimited
		return func(value string) error {
			n, err := parseNumber(value)
			*to = int(min(n, entries.Unlimited))
			return err
		}
	}
	f.BoolVar(&e.JSON, "json", false, "print JSON Lines")
	f.BoolVarP(&e.Children, "show-children", "c", false, "show the children of an entry that is singled out")
	f.BoolVarP(&e.Parents, "show-parents", "p", false, "show its parents")
	f.FuncP("recurse-depth", "r", "show at most `N` levels of children", depth(&e.ChildDepth))
	f.Func("parent-recurse-depth", "show at most `N` levels of parents; 0 means all", depth(&e.ParentDepth))
	f.BoolVarP(&e.ShowForm, "show-form", "F", false, "show the form of each attribute")
	f.BoolVarP(&e.Verbose, "verbose", "v", false, "show how values are encoded; alone, dump every section")
	f.BoolVar(&e.Diff, "diff", false, "leave out offsets and addresses, for comparing")
	f.BoolVar(&e.SummarizeTypes, "summarize-types", false, "one line for each type unit")
	f.Func("color", "colour the text: `WHEN` is always, never or auto", o.setColor)
	f.Lookup("color").NoOptDefVal = "always"
	f.StringVarP(&o.output, "output", "o", "-", "write to `FILE`")
}

func (o *options) setColor(value string) error {
	on, err := strconv.ParseBool(value)
	switch {
	case value == "auto":
		o.color = nil
	case value == "always" || value == "never" || err == nil:
		on = on || value == "always"
		o.color = &on
	default:
		return errors.New("want always, never or auto")
	}
	return nil
}

func (o *options) companionFlags(f *pflag.FlagSet) {
	c := &o.config
	f.StringArrayVar(&c.DebugDirs, "debug-dir", nil, "look for debug files under `DIR`, not /usr/lib/debug; repeatable")
	f.StringArrayVar(&c.SplitDirs, "split-dir", nil, "look for .dwo and .dwp files in `DIR` too; repeatable")
	f.BoolVar(&c.NoSearch, "no-search", false, "open no path that the input names")
	f.Int64Var(&c.MaxBytes, "max-bytes", 0, "decompress at most `N` bytes (256 MiB and 100 times the files' size)")
	f.IntVar(&c.MaxDepth, "max-depth", 0, "let entries nest `N` deep (4096)")
	f.IntVar(&c.MaxFiles, "max-files", 0, "open at most `N` companion files (500000)")
}

func (o *options) otherFlags(f *pflag.FlagSet) {
	f.BoolVarP(&o.help, "help", "h", false, "print this help")
	f.BoolVar(&o.version, "version", false, "print the version")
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
