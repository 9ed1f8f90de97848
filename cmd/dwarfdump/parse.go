package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/dump/entries"
	"github.com/dwarfdump/dwarfdump/internal/dump/sections"
	"github.com/dwarfdump/dwarfdump/internal/query/lookup"
)

// unsupportedFlags are the flags of llvm-dwarfdump that this command lacks, with what to do instead.
var unsupportedFlags = map[string]string{
	"statistics":    "use --json with jq, or --show-section-sizes",
	"error-display": "use --verify, with --quiet or --json",
	"verify-json":   "use --verify --json -o FILE",
	"help-list":     "use --help", "help-list-hidden": "use --help",
	"print-options": "use --help", "print-all-options": "use --help",
	"manaully-generate-unit-index": "a package is always read by its own index", // the typo is llvm-dwarfdump's
}

// A parser reads llvm-dwarfdump's grammar, in which a flag may have one dash or two.
type parser struct {
	*options
	flags []flag
	rest  []string // the arguments that have not been read
}

// parse reads a command line, and refuses one whose flags do not fit together.
func parse(args []string) (*options, error) {
	o := &options{task: defaultTask, output: "-", entries: entries.Options{ChildDepth: entries.Unlimited}}
	p := parser{options: o, flags: o.allFlags(), rest: args}
	for len(p.rest) > 0 {
		var err error
		switch arg := p.next(); {
		case arg == "--":
			p.files, p.rest = append(p.files, p.rest...), nil
		case len(arg) > 1 && arg[0] == '@':
			err = p.expand(arg[1:])
		case len(arg) > 1 && arg[0] == '-':
			err = p.parseFlag(arg)
		default:
			p.files = append(p.files, arg)
		}
		if err != nil {
			return nil, err
		}
	}
	if p.help || p.helpHidden || p.version || p.completion != nil {
		return o, nil
	}
	p.applyDefaults()
	return o, p.check()
}

func (p *parser) next() (arg string) {
	arg, p.rest = p.rest[0], p.rest[1:]
	return arg
}

// flagNamed returns the flag with that long or short name, or nil.
func (p *parser) flagNamed(name string) *flag {
	if name == "out-file" { // as llvm-dwarfdump calls it
		name = "output"
	}
	for i, f := range p.flags {
		if f.name == name || f.short == name && name != "" {
			return &p.flags[i]
		}
	}
	return nil
}

// parseFlag reads an argument that starts with a dash, and the next argument too if that is its value.
func (p *parser) parseFlag(arg string) error {
	name, value, hasValue := strings.Cut(strings.TrimPrefix(arg[1:], "-"), "=")
	f := p.flagNamed(name)
	if f == nil {
		group := p.shortFlags(name)
		if group == nil {
			withDashes, _, _ := strings.Cut(arg, "=")
			return p.unknownFlagError(withDashes, name)
		}
		for _, earlier := range group[:len(group)-1] {
			if err := p.set(earlier, earlier.implied); err != nil {
				return err
			}
		}
		f = group[len(group)-1]
	}
	switch {
	case hasValue:
	case f.implied != "":
		value = f.implied
	case len(p.rest) == 0:
		return fmt.Errorf("--%s needs a value", f.name)
	default:
		value = p.next()
	}
	return p.set(f, value)
}

// shortFlags returns the flags of a group of letters such as "cp". It returns nil if a letter is no
// flag, or if any but the last needs a value.
func (p *parser) shortFlags(letters string) (group []*flag) {
	for i := range len(letters) {
		f := p.flagNamed(letters[i : i+1])
		if f == nil || f.implied == "" && i < len(letters)-1 {
			return nil
		}
		group = append(group, f)
	}
	return group
}

func (p *parser) set(f *flag, value string) error {
	p.given = slices.DeleteFunc(p.given, func(name string) bool { return name == f.name })
	if on, _ := parseBool(value); on || f.value != "" {
		p.given = append(p.given, f.name)
	}
	switch err := f.set(value); {
	case err == nil:
		return nil
	case value == f.implied:
		return fmt.Errorf("--%s: %w", f.name, err)
	default:
		return fmt.Errorf("--%s=%s: %w", f.name, value, err)
	}
}

// unknownFlagError returns the error for a flag that does not exist.
func (p *parser) unknownFlagError(withDashes, name string) error {
	if instead, ok := unsupportedFlags[name]; ok {
		return fmt.Errorf("--%s of llvm-dwarfdump is not supported; %s", name, instead)
	}
	nearest := lookup.NewNearest(name)
	for _, f := range p.flags {
		nearest.Offer([]byte(f.name))
	}
	if near := nearest.Names(); len(near) > 0 {
		return fmt.Errorf("unknown flag %s; did you mean --%s?", withDashes, near[0])
	}
	return fmt.Errorf("unknown flag %s; --help lists the flags", withDashes)
}

// findsFiles reports whether the input of the task names the files to open, so that no FILE is needed.
func (o *options) findsFiles() bool { return o.task.findsFiles || o.maps != "" }

func (p *parser) applyDefaults() {
	if p.maps != "" && p.task == defaultTask {
		_ = p.flagNamed(taskSymbolize).set(omitted) // cannot fail, since no task has been chosen
	}
	if len(p.files) == 0 && !p.findsFiles() {
		p.files = []string{"a.out"}
	}
	if p.entries.ParentDepth == 0 {
		p.entries.ParentDepth = entries.Unlimited
	}
	if r := &p.sections; p.task == defaultTask && !r.All && !slices.Contains(r.Kinds[:], true) {
		r.All, r.Kinds[sections.Info] = p.entries.Verbose, true
		p.onlyUUID = p.uuid // as in llvm-dwarfdump, --uuid takes the place of the default section
	}
}

// check refuses flags that the task does not take, or that contradict each other.
func (p *parser) check() error {
	for _, name := range p.given {
		if err := p.task.refuse(name); err != nil {
			return err
		}
	}
	for _, section := range sections.Flags {
		if p.sections.Offsets[section.Kind] != nil && p.task != defaultTask {
			return fmt.Errorf("--%s=OFFSET cannot be combined with %v", section.Name, p.task)
		}
	}
	if p.task.check != nil {
		if err := p.task.check(p.options); err != nil {
			return err
		}
	}
	switch {
	case p.findsFiles() && slices.Contains(p.files, "-"):
		return errors.New("--annotate and --maps know a file by its name, so it cannot come from standard input")
	case p.entries.Diff && p.entries.Verbose:
		return errors.New("--diff cannot be combined with --verbose")
	case p.entries.JSON && (p.entries.Diff || p.entries.SummarizeTypes):
		return errors.New("--json cannot be combined with --diff or --summarize-types")
	case p.config.MaxBytes < 0 || p.config.MaxDepth < 0 || p.config.MaxFiles < 0:
		return errors.New("a limit cannot be negative")
	case p.config.DebugFile != "" && len(p.files) != 1:
		return fmt.Errorf("--debug-file names the debug file of one FILE, but %d are given", len(p.files))
	}
	return nil
}

// refuse returns an error if the named flag is only for other tasks. The error lists those tasks.
func (t *task) refuse(name string) error {
	var takers []string
	for i := range tasks {
		if slices.Contains(tasks[i].takes, name) {
			takers = append(takers, tasks[i].String())
		}
	}
	if takers == nil || slices.Contains(t.takes, name) {
		return nil
	}
	return fmt.Errorf("--%s cannot be combined with %v; it is for %s", name, t, strings.Join(takers, ", "))
}
