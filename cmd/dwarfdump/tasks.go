package main

import (
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/cli/report"
	"github.com/dwarfdump/dwarfdump/internal/dump/sections"
)

// A task is one thing that the command can do, such as a dump, a search or a question. One run does
// one task, which a flag chooses.
type task struct {
	// These describe the flag that chooses the task: its long and short names, the word for its value in
	// --help, the value that it has if none is written, and its line of help.
	name, short, value, implied, help string
	// heading is the paragraph of --help that lists the flag.
	heading string
	// add records a value of the flag. If add is nil, a value must not be empty, and is appended to options.values.
	add func(o *options, value string) error

	// takes names the other flags that the task accepts. A flag that some task names here is refused
	// by every task that does not. A flag that no task names, such as --json or -o, fits them all.
	takes []string
	// check, if set, refuses a command line that the task cannot do, before any file is opened.
	check func(*options) error
	// run does the task. The functions eachFile, about, atAddress, eachDump, eachMember and convert make such a
	// function from one that handles a single input.
	run func(*session) error

	findsFiles     bool   // the task's input names the files to open, so no FILE is needed
	streams        bool   // output may be written before the checksums of compressed sections are verified
	diagnoses      bool   // damage and missing files are part of the answer, so -o still writes it
	listsSearches  bool   // the answer lists the searches for companion files, so no message repeats them
	readsGoTable   bool   // a Go program's own table gives the answer, so a debug file that is absent gets no message
	readsGSYM      bool   // a FILE may be a GSYM file
	mayNeedNoDWARF bool   // a stripped file usually has the answer, so the debug file is downloaded only if it does not
	garbage        uint64 // bytes to allocate between garbage collections; 0 means usualGarbage
}

// Lists of flags that several tasks take.
var (
	// machOFlags matter only for Mach-O files. The tasks that llvm-dwarfdump also has accept them, as it does.
	machOFlags = []string{"arch", "uuid"}
	// entryFlags say how entries are printed.
	entryFlags = with(machOFlags, "show-children", "filter-child-tag", "show-parents", "recurse-depth",
		"parent-recurse-depth", "show-form", "verbose", "diff", "dwo")
	// searchFlags are entryFlags and the flags of the sections that a search reads anyway.
	searchFlags = with(entryFlags, "all", "debug-info", "debug-types")
	// dumpFlags are all the flags that shape a dump. --verify accepts and ignores them, because scripts
	// pass them to change what llvm-dwarfdump --verify checks and prints.
	dumpFlags = with(with(entryFlags, "all", "summarize-types"), sectionFlagNames()...)
)

// tasks lists everything that the command does. The parser, --help and --completion all work from this
// table. To add a task, add a row here and its function in questions.go, dumps.go or writing.go.
var tasks = []task{
	{takes: dumpFlags, check: checkDump, run: eachMember(dumpJob.showSections), streams: true},

	{name: "layout", value: "NAME", heading: headingTypes,
		help:  "offsets, sizes and holes of the type NAME, NAME.a[2].b or NAME+OFFSET",
		takes: []string{"regex", "ignore-case"}, check: checkLayout, run: eachFile(question.askLayout)},
	{name: "layout-diff", heading: headingTypes,
		help:  "the types that differ between two files; the status is 1 if any do",
		check: checkLayoutDiff, run: askLayoutDiff},
	{name: "whatis", value: "NAME", heading: headingTypes,
		help:  "the declarations of NAME or NAME.MEMBER; with -c, a function's variables",
		takes: []string{"show-children"}, run: eachFile(question.askWhatis)},
	{name: "functions", heading: headingTypes,
		help:  "each function that has code, with its size and inlined copies",
		takes: []string{"no-demangle"}, run: eachFile(question.askFunctions), readsGoTable: true},
	{name: "globals", heading: headingTypes,
		help:  "each global and static variable; with -c, each of their members",
		takes: []string{"show-children"}, run: eachFile(question.askGlobals)},
	{name: "data", value: "ADDR", heading: headingTypes,
		help:  "the global variable at ADDR, and the member within it",
		takes: []string{"maps"}, run: atAddress(report.Data)},

	{name: taskSymbolize, value: "ADDR", implied: omitted, heading: headingAddresses, add: addAddress,
		help:  "the frames at ADDR (repeatable), or at each line of standard input",
		takes: []string{"maps", "no-demangle"}, check: checkSymbolize, garbage: symbolizingGarbage,
		run: orInProcess(eachFile(question.askSymbolize), symbolizeProcess), readsGoTable: true, readsGSYM: true},
	{name: "annotate", heading: headingAddresses,
		help:  "copy an oops, backtrace or sanitizer report, adding source lines",
		takes: []string{"no-demangle"}, run: askAnnotate, findsFiles: true, readsGSYM: true},
	{name: "line", value: "FILE:LINE", heading: headingAddresses,
		help:  "the addresses of the statements at FILE:LINE",
		takes: []string{"no-demangle"}, run: about(report.Line), readsGoTable: true},
	{name: "inlined", value: "NAME", heading: headingAddresses,
		help:  "every place where the function NAME was inlined",
		takes: []string{"no-demangle"}, run: about(report.Inlined), readsGoTable: true},

	{name: "vars", value: "ADDR", heading: headingVariables,
		help:  "the variables in scope at ADDR, and where each lives",
		takes: []string{"maps", "no-demangle"}, run: atAddress(report.Vars)},
	{name: "unwind", value: "ADDR", heading: headingVariables,
		help:  "how to find the frame and the caller's registers at ADDR",
		takes: []string{"maps"}, run: atAddress(report.Unwind), readsGoTable: true, mayNeedNoDWARF: true},

	{name: "name", short: "n", value: "NAME", heading: headingSearch, add: addValue,
		help:  "the entries with this plain, qualified or linkage NAME; repeatable",
		takes: with(searchFlags, "regex", "ignore-case"), check: checkName, run: eachMember(dumpJob.showNamed)},
	{name: "find", short: "f", value: "NAME", heading: headingSearch, add: addValue,
		help:  "what a name index lists under NAME, with or without one; repeatable",
		takes: searchFlags, run: eachMember(dumpJob.showFound)},
	{name: "lookup", value: "ADDR", heading: headingSearch, add: setLookup,
		help:  "the unit, function, block and line at ADDR",
		takes: with(searchFlags, "summarize-types"), run: eachDump(dumpJob.showLookup)},
	{name: "signature", value: "SIG", heading: headingSearch, add: setSignature,
		help:  "the type unit with the signature SIG",
		takes: with(entryFlags, "summarize-types"), run: eachDump(dumpJob.showSignature)},

	{name: "verify", heading: headingCheck,
		help:  "check the debug information; the status is 1 if it has faults",
		takes: with(dumpFlags, "quiet"), run: eachMember(dumpJob.showFindings), streams: true, diagnoses: true},
	{name: "explain", heading: headingCheck,
		help: "why debug information is missing, its files, and each place tried",
		run:  eachFile(question.askExplain), diagnoses: true, listsSearches: true},
	{name: "units", heading: headingCheck,
		help: "one line for each unit",
		run:  eachFile(question.askUnits)},
	{name: "show-section-sizes", heading: headingCheck,
		help:  "the size of each debug section",
		takes: machOFlags, run: eachMember(dumpJob.Sizes)},
	{name: "show-sources", heading: headingCheck,
		help:  "the source files of all units",
		takes: machOFlags, run: eachMember(dumpJob.Sources)},

	{name: "gsym", heading: headingConvert,
		help:  "with -o, write a GSYM file: a small one for --symbolize to read",
		check: checkConversion, run: convert(writeGSYM), garbage: symbolizingGarbage},

	{name: "find-all-apple", heading: headingHidden,
		help:  "list Apple's accelerator tables; an ELF file has none",
		takes: entryFlags, run: eachMember(dumpJob.showTitle)},
}

// defaultTask is done if no flag chooses another.
var defaultTask = &tasks[0]

// taskSymbolize is the flag that --maps implies.
const taskSymbolize = "symbolize"

// String names the task in a message.
func (t *task) String() string {
	if t.name == "" {
		return "a dump of sections"
	}
	return "--" + t.name
}

// with returns a new list of flags.
func with(flags []string, more ...string) []string { return slices.Concat(flags, more) }

func sectionFlagNames() (names []string) {
	for _, f := range sections.Flags {
		names = append(names, f.Name)
	}
	return names
}
