package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/cli/symbolize"
	"github.com/dwarfdump/dwarfdump/internal/decode/constnames"
	"github.com/dwarfdump/dwarfdump/internal/dump/entries"
	"github.com/dwarfdump/dwarfdump/internal/dump/sections"
	"github.com/dwarfdump/dwarfdump/internal/query/lookup"
	"github.com/dwarfdump/dwarfdump/loader"
)

// options is a parsed command line.
type options struct {
	files         []string
	responseFiles []string // the FILE of each @FILE
	given         []string // the long names of the flags that were given, except switches set to false

	task       *task
	values     []string       // the values of the task's flag, in order
	readsInput bool           // --symbolize takes its addresses from standard input
	lookup     symbolize.Spec // the value of --lookup
	lookupName string         // that value as it was given, if it may be a symbol
	signature  uint64         // the value of --signature

	pattern        lookup.Pattern            // for --name; -x and -i are kept here for --layout too
	layoutPatterns map[string]*regexp.Regexp // for -x --layout: each of its values, compiled
	maps           string
	quiet          bool

	entries  entries.Options // --json and -c are kept here for the questions too
	sections sections.Request
	uuid     bool
	onlyUUID bool     // --uuid is all that was asked for
	arches   []string // the values of --arch, which no ELF file matches

	config loader.Config

	output                    string
	color                     *bool // nil means on for a terminal
	help, helpHidden, version bool
	completion                func(*text.Writer, []flag) // prints the script that --completion asks for; or nil
}

// A flag is what the parser, --help and --completion know of one flag.
type flag struct {
	name, short string // without dashes; short is one letter, or empty
	value       string // stands for the value in --help, such as FILE; empty for a switch
	implied     string // the value of a flag that is written without one; empty if a value is required
	help        string
	set         func(value string) error
}

const (
	// switchedOn is the implied value of a switch. As in llvm-dwarfdump, --flag=false turns one off.
	switchedOn = "true"
	// omitted tells a flag's setter that an optional value was left out. No argument can hold a NUL.
	omitted = "\x00"
)

// The headings of --help.
const (
	headingTypes      = "Ask about types and declarations"
	headingAddresses  = "Ask about addresses"
	headingVariables  = "Ask about variables and frames"
	headingSearch     = "Find entries"
	headingCheck      = "Check and measure a file"
	headingConvert    = "Convert a file"
	headingSections   = "Dump sections (--debug-info unless one is named)"
	headingOutput     = "Shape the output"
	headingCompanions = "Find companion files, and set limits"
	headingOther      = "Other"
	headingHidden     = "Accepted for llvm-dwarfdump's sake, but for Mach-O" // only --help-hidden lists these
)

var headings = []string{headingTypes, headingAddresses, headingVariables, headingSearch, headingCheck,
	headingConvert, headingSections, headingOutput, headingCompanions, headingOther, headingHidden}

// flagsUnder returns the flags that --help lists under a heading. They store their values in o.
func (o *options) flagsUnder(heading string) []flag {
	modifiers := o.modifiers()
	flags := modifiers[heading]
	for i, t := range tasks {
		if t.heading == heading {
			flags = append(append(flags, o.taskFlag(&tasks[i])), modifiers[t.name]...)
		}
	}
	return flags
}

// allFlags returns every flag, in the order of --help.
func (o *options) allFlags() (all []flag) {
	for _, heading := range headings {
		all = append(all, o.flagsUnder(heading)...)
	}
	return all
}

// modifiers returns the flags that choose no task. Each list is keyed by the heading, or the name of the
// task, after which --help prints it. The key does not say which tasks take the flags: task.takes does.
func (o *options) modifiers() map[string][]flag {
	e, c := &o.entries, &o.config
	return map[string][]flag{
		"annotate": {{"maps", "", "FILE", "", "take addresses as those of the process whose /proc/PID/maps is FILE", o.setMaps}},
		"inlined":  {switchFlag("no-demangle", "", "show linkage names as they are", &c.NoDemangle)},
		"name": {
			switchFlag("ignore-case", "i", "with --name, ignore case", &o.pattern.IgnoreCase),
			switchFlag("regex", "x", "with --name, take a regular expression", &o.pattern.Regex),
		},
		"verify": {switchFlag("quiet", "", "with --verify, print nothing", &o.quiet)},
		headingSections: slices.Concat([]flag{switchFlag("all", "a", "every section", &o.sections.All)}, o.sectionFlags(false),
			[]flag{switchFlag("dwo", "", "follow each skeleton unit with its split unit", &e.SplitUnits)}),
		headingOutput: {
			switchFlag("json", "", "print JSON Lines", &e.JSON),
			switchFlag("show-children", "c", "show the children of an entry that is singled out", &e.Children),
			{"filter-child-tag", "t", "TAG", "", "show only the children with that TAG, such as DW_TAG_member; repeatable", o.addChildTags},
			switchFlag("show-parents", "p", "show its parents", &e.Parents),
			{"recurse-depth", "r", "N", "", "show at most N levels of children", setDepth(&e.ChildDepth)},
			{"parent-recurse-depth", "", "N", "", "show at most N levels of parents; 0 means all", setDepth(&e.ParentDepth)},
			switchFlag("show-form", "F", "show the form of each attribute", &e.ShowForm),
			switchFlag("verbose", "v", "show how values are encoded; alone, dump every section", &e.Verbose),
			switchFlag("diff", "", "leave out offsets and addresses, for comparing", &e.Diff),
			switchFlag("summarize-types", "", "one line for each type unit", &e.SummarizeTypes),
			{"color", "", "WHEN", "always", "colour the text: WHEN is always, never or auto", o.setColor},
			{"output", "o", "FILE", "", "write to FILE, which is replaced only by a complete answer", o.setOutput},
		},
		headingCompanions: {
			{"debug-file", "", "FILE", "", "read the input's debug information from FILE, which must be of its build", o.setDebugFile},
			{"debug-dir", "", "DIR", "", "look for debug files under DIR, not /usr/lib/debug; repeatable", appendTo(&c.DebugDirs)},
			{"split-dir", "", "DIR", "", "look for .dwo and .dwp files in DIR too; repeatable", appendTo(&c.SplitDirs)},
			switchFlag("no-search", "", "open no path that the input names", &c.NoSearch),
			{"max-bytes", "", "N", "", "decompress at most N bytes (256 MiB and 100 times the files' size)", setLimit(&c.MaxBytes)},
			{"max-depth", "", "N", "", "let entries nest N deep (4096)", setLimit(&c.MaxDepth)},
			{"max-files", "", "N", "", "open at most N companion files (500000)", setLimit(&c.MaxFiles)},
		},
		headingOther: {
			switchFlag("help", "h", "print this help", &o.help),
			switchFlag("help-hidden", "", "the same, with the flags that do nothing on ELF", &o.helpHidden),
			switchFlag("version", "", "print the version", &o.version),
			{"completion", "", "SHELL", "", "print completion for SHELL: bash, zsh or fish", o.setShell},
		},
		headingHidden: append(o.sectionFlags(true),
			flag{"arch", "", "NAME", "", "select a Mach-O architecture NAME; no ELF file matches", appendTo(&o.arches)},
			switchFlag("uuid", "u", "print Mach-O UUIDs; an ELF file has none", &o.uuid)),
	}
}

// sectionFlags returns the flags that name a section: those of Apple's tables, or all the others.
func (o *options) sectionFlags(ofApple bool) (flags []flag) {
	r := &o.sections
	for _, section := range sections.Flags {
		if strings.HasPrefix(section.Name, "apple-") != ofApple {
			continue
		}
		f := switchFlag(section.Name, "", section.Help, &r.Kinds[section.Kind])
		if section.Offset {
			f.value, f.implied, f.help = "OFFSET", omitted, f.help+", or what is at OFFSET"
			f.set = func(value string) error {
				r.Kinds[section.Kind], r.Offsets[section.Kind] = true, nil
				if value == omitted || value == "" {
					return nil
				}
				offset, err := parseNumber(value)
				r.Offsets[section.Kind] = &offset
				return err
			}
		}
		flags = append(flags, f)
	}
	return flags
}

// taskFlag returns the flag that chooses t. Setting the flag fails if another task has been chosen.
func (o *options) taskFlag(t *task) flag {
	f := flag{t.name, t.short, t.value, t.implied, t.help, nil}
	if t.value == "" {
		f.implied = switchedOn
	}
	f.set = func(value string) error {
		if t.value == "" {
			if on, err := parseBool(value); !on {
				if o.task == t { // as for any switch, the last value counts
					o.task = defaultTask
				}
				return err
			}
		}
		if o.task != defaultTask && o.task != t {
			return fmt.Errorf("it cannot be combined with %v", o.task)
		}
		switch o.task = t; {
		case t.add != nil:
			return t.add(o, value)
		case t.value != "" && value == "":
			return errEmpty
		case t.value != "":
			return addValue(o, value)
		}
		return nil
	}
	return f
}

func switchFlag(name, short, help string, on *bool) flag {
	return flag{name, short, "", switchedOn, help, func(value string) (err error) {
		*on, err = parseBool(value)
		return err
	}}
}

var errEmpty = errors.New("the value is empty")

func addValue(o *options, value string) error {
	o.values = append(o.values, value)
	return nil
}

func appendTo(list *[]string) func(string) error {
	return func(value string) error {
		*list = append(*list, value)
		return nil
	}
}

func setDepth(depth *int) func(string) error {
	return func(value string) error {
		n, err := parseNumber(value)
		*depth = int(min(n, entries.Unlimited))
		return err
	}
}

func setLimit[T int | int64](limit *T) func(string) error {
	return func(value string) error {
		n, err := strconv.ParseInt(value, 0, 64)
		if *limit = T(n); err != nil {
			return errors.New("want a number")
		}
		return nil
	}
}

// setOnce stores the value of a flag that may be given only once. The noun names the value in the error.
func setOnce(to *string, value, noun string) error {
	if *to != "" {
		return fmt.Errorf("it takes one %s a run", noun)
	}
	if *to = value; value == "" {
		return errEmpty
	}
	return nil
}

func (o *options) setDebugFile(path string) error {
	return setOnce(&o.config.DebugFile, path, "debug file")
}

func (o *options) setMaps(path string) error {
	if path == "-" {
		path = os.Stdin.Name()
	}
	return setOnce(&o.maps, path, "process")
}

func (o *options) setOutput(path string) error {
	o.output = path
	return nil
}

func (o *options) setColor(value string) error {
	on, err := strconv.ParseBool(value)
	switch {
	case value == "auto":
		o.color = nil
	case value == "always" || value == "never" || err == nil:
		o.color = new(on || value == "always")
	default:
		return errors.New("want always, never or auto")
	}
	return nil
}

func (o *options) addChildTags(list string) error {
	for name := range strings.SplitSeq(list, ",") {
		tag, ok := constnames.ParseTag(name)
		if !ok {
			return fmt.Errorf("no tag is called %q; want a name such as DW_TAG_member", name)
		}
		o.entries.ChildTags = append(o.entries.ChildTags, tag)
	}
	return nil
}

func parseNumber(value string) (uint64, error) {
	n, err := strconv.ParseUint(value, 0, 64)
	if err != nil {
		return 0, errors.New("want a number of at most 64 bits, with 0x if it is hexadecimal")
	}
	return n, nil
}

func parseBool(value string) (bool, error) {
	on, err := strconv.ParseBool(value)
	if err != nil {
		return false, errors.New("want true or false")
	}
	return on, nil
}
