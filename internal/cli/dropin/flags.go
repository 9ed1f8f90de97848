package dropin

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
)

// These are the values of --functions and --output-style.
const (
	namesNone    = "none"
	namesShort   = "short"
	namesLinkage = "linkage"

	styleLLVM = "LLVM"
	styleGNU  = "GNU"
	styleJSON = "JSON"
)

// options is a parsed command line of any of the tools.
type options struct {
	tool  Tool
	flags *pflag.FlagSet

	givenFlags []string // for the relay: each as one argument that LLVM's tools take
	requests   []string // the arguments that are no flags; without any, requests come from standard input
	file       string
	buildID    string
	section    string
	adjustment uint64 // --adjust-vma

	functions, style    string
	addresses, pretty   bool
	inlines, demangle   bool
	basenames, relative bool
	verbose, untag      bool
	contextLines        int

	debugDirs     []string
	fallbackDir   string
	debuginfod    bool
	gsymDirs      []string
	disableGSYM   bool
	cacheSize     int64 // 0 if the flag is not given
	help, version bool
}

// refusedFlags maps each flag of LLVM's tools that this command lacks to the advice in its error.
var refusedFlags = map[string]string{
	"filter-markup":  "dwarfdump --annotate reads a report that has no markup",
	"dwp":            "put the package beside FILE, as FILE.dwp",
	"dia":            "only ELF files are read",
	"pdb":            "only ELF files are read",
	"skip-line-zero": "line 0 is printed as it is",
}

// parseFlags parses a tool's arguments. For LLVM's tools, those in LLVM_SYMBOLIZER_OPTS or
// LLVM_ADDR2LINE_OPTS come first. The options are never nil.
func parseFlags(tool Tool, args []string) (*options, error) {
	o := &options{tool: tool, functions: namesNone, style: styleGNU}
	o.flags = pflag.NewFlagSet(string(tool), pflag.ContinueOnError)
	o.flags.SortFlags = false
	o.flags.SetOutput(io.Discard)
	o.flags.BoolVarP(&o.addresses, "addresses", "a", false, "print each address before its answer")
	o.flags.BoolVarP(&o.basenames, "basenames", "s", false, "leave out directories")
	o.flags.BoolVarP(&o.pretty, "pretty-print", "p", false, "print one line for each frame")
	o.flags.BoolVarP(&o.inlines, "inlines", "i", tool == LLVMSymbolizer, "print the calls that were inlined")
	if tool != LLVMSymbolizer {
		o.flags.StringVarP(&o.section, "section", "j", "", "take addresses as offsets in the section `NAME`")
	}
	if tool == Addr2line {
		o.defineGNUFlags()
	} else {
		o.defineLLVMFlags()
	}
	o.flags.BoolVarP(&o.help, "help", "h", false, "print this help")
	o.flags.BoolVarP(&o.version, "version", "v", false, "print the version")
	if tool == Addr2line {
		o.flags.BoolVarP(&o.help, "H", "H", false, "")
		o.flags.BoolVarP(&o.version, "V", "V", false, "")
		o.flags.Lookup("H").Hidden, o.flags.Lookup("V").Hidden = true, true
		o.allowAbbreviations()
	} else {
		variable := strings.ToUpper(strings.ReplaceAll(string(tool), "-", "_")) + "_OPTS"
		args = o.doubleDashes(slices.Concat(strings.Fields(os.Getenv(variable)), args))
	}

	err := o.flags.ParseAll(args, func(flag *pflag.Flag, value string) error {
		switch flag.Name {
		case "disable-gsym", "gsym-file-directory", "use-symbol-table": // the relay needs none of these, and LLVM 19 would refuse them
			return o.flags.Set(flag.Name, value)
		case "basenames": // of this and the next, the later wins
			o.relative = false
		case "relativenames":
			o.basenames = false
		}
		o.givenFlags = append(o.givenFlags, llvmSpelling(flag, value))
		return o.flags.Set(flag.Name, value)
	})
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		name := unknown.GetSpecifiedName()
		if instead, ok := refusedFlags[name]; ok && tool != Addr2line {
			return o, fmt.Errorf("--%s needs LLVM's own tool in PATH; %s", name, instead)
		}
		return o, fmt.Errorf("%w; --help lists the flags", err)
	}
	if err == nil && o.file != "" && o.buildID != "" {
		err = errors.New("--build-id cannot be combined with --obj")
	}
	o.requests = o.flags.Args()
	return o, err
}

// llvmSpelling returns a flag with its value as one argument, in a form that LLVM's tools take.
func llvmSpelling(flag *pflag.Flag, value string) string {
	switch on, err := strconv.ParseBool(value); {
	case err != nil || flag.NoOptDefVal != "true":
		return "--" + flag.Name + "=" + value
	case on:
		return "--" + flag.Name
	case flag.Name == "inlining":
		return "--no-inlines"
	}
	return "--no-" + flag.Name
}

func (o *options) defineGNUFlags() {
	f := o.flags
	f.StringVarP(&o.file, "exe", "e", "a.out", "read `FILE`, not a.out")
	f.BoolFuncP("functions", "f", "print the names of functions", func(string) error {
		o.functions = namesLinkage
		return nil
	})
	f.FuncP("demangle", "C", "demangle names; `STYLE` is auto, gnu-v3, rust or none", func(style string) error {
		o.demangle = style != "none"
		return oneOf(new(string), "auto", "gnu-v3", "rust", "none")(style)
	})
	f.Lookup("demangle").NoOptDefVal = "auto"
	f.FuncP("target", "b", "no effect; `FORMAT` must be one of ELF", func(format string) error {
		if format != "default" && !strings.HasPrefix(format, "elf") {
			return errors.New("only ELF files are read")
		}
		return nil
	})
	f.BoolP("recurse-limit", "R", false, "no effect: demangling is always bounded")
	f.BoolP("no-recurse-limit", "r", false, "no effect")
	o.defineAlias("recursion-limit", "recurse-limit")
	o.defineAlias("no-recursion-limit", "no-recurse-limit")
}

func (o *options) defineLLVMFlags() {
	f := o.flags
	isSymbolizer := o.tool == LLVMSymbolizer
	if isSymbolizer {
		o.functions, o.style = namesLinkage, styleLLVM
	}
	o.defineNegation("inlines", &o.inlines)
	f.StringVarP(&o.file, "obj", "e", "", "read `FILE`; without it, each request names its own")
	f.StringVar(&o.buildID, "build-id", "", "read the debug file that has the build `ID`")
	f.FuncP("functions", "f", "print names of the `KIND` linkage, short or none",
		oneOf(&o.functions, namesLinkage, namesShort, namesNone))
	f.Lookup("functions").NoOptDefVal = namesLinkage
	f.BoolVarP(&o.demangle, "demangle", "C", isSymbolizer, "demangle names")
	o.defineNegation("demangle", &o.demangle)
	f.Func("output-style", "print in the `STYLE` LLVM, GNU or JSON", oneOf(&o.style, styleLLVM, styleGNU, styleJSON))
	f.BoolVar(&o.verbose, "verbose", false, "print where each function starts, too")
	f.BoolVar(&o.relative, "relativenames", false, "leave out the directory of compilation")
	f.IntVar(&o.contextLines, "print-source-context-lines", 0, "print `N` lines of source around each position")
	f.Uint64Var(&o.adjustment, "adjust-vma", 0, "subtract `OFFSET` from each address")
	f.StringArrayVar(&o.debugDirs, "debug-file-directory", nil, "look for debug files under `DIR`; repeatable")
	f.StringVar(&o.fallbackDir, "fallback-debug-path", "", "look for debug files under `DIR` too")
	f.BoolVar(&o.debuginfod, "debuginfod", true, "ask the servers of DEBUGINFOD_URLS")
	o.defineNegation("debuginfod", &o.debuginfod)
	f.Bool("relative-address", false, "no effect on ELF")
	f.String("default-arch", "", "no effect on ELF; `NAME` is of Mach-O")
	f.String("dsym-hint", "", "no effect on ELF; `DIR` is of Mach-O")
	f.Func("cache-size", "keep at most `BYTES` of files open, but always the latest", func(value string) error {
		size, err := strconv.ParseUint(value, 0, 64)
		o.cacheSize = int64(min(max(size, 1), math.MaxInt64))
		return err
	})
	f.BoolVar(&o.untag, "untag-addresses", isSymbolizer, "ignore the tag in the top byte of a variable's address")
	o.defineNegation("untag-addresses", &o.untag)
	f.StringArrayVar(&o.gsymDirs, "gsym-file-directory", nil, "look for FILE.gsym in `DIR`, and not only beside FILE; repeatable")
	f.BoolVar(&o.disableGSYM, "disable-gsym", false, "do not read FILE.gsym in place of the DWARF of FILE")
	f.String("color", "", "no effect: `WHEN` is for markup")
	f.Lookup("color").NoOptDefVal = "always"
	f.Func("use-symbol-table", "no effect; `BOOL` must be true", oneOf(new(string), "true"))
	f.Lookup("use-symbol-table").NoOptDefVal = "true"
	o.defineAlias("exe", "obj")
	o.defineAlias("inlining", "inlines")
	o.defineAlias("print-address", "addresses")
}

// oneOf returns the setter of a flag that takes one of a few words.
func oneOf(to *string, words ...string) func(string) error {
	return func(value string) error {
		if !slices.Contains(words, value) {
			return errors.New("want " + strings.Join(words, " or "))
		}
		*to = value
		return nil
	}
}

// defineNegation defines --no-NAME, which turns off the flag --NAME.
func (o *options) defineNegation(name string, on *bool) {
	o.flags.BoolFunc("no-"+name, "the reverse of --"+name, func(value string) error {
		off, err := strconv.ParseBool(value)
		*on = !off
		return err
	})
}

// defineAlias gives an existing flag another name, which the help does not list.
func (o *options) defineAlias(name, existing string) {
	flag := *o.flags.Lookup(existing)
	flag.Name, flag.Shorthand, flag.Hidden = name, "", true
	o.flags.AddFlag(&flag)
}

// allowAbbreviations accepts a prefix of a long flag, such as --func, if it fits only one flag.
// GNU's getopt_long does the same.
func (o *options) allowAbbreviations() {
	var names []string
	o.flags.VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			names = append(names, flag.Name)
		}
	})
	o.flags.SetNormalizeFunc(func(_ *pflag.FlagSet, typed string) pflag.NormalizedName {
		differs := func(name string) bool { return !strings.HasPrefix(name, typed) }
		fitting := slices.DeleteFunc(slices.Clone(names), differs)
		if len(fitting) == 1 {
			typed = fitting[0]
		}
		return pflag.NormalizedName(typed)
	})
}

// doubleDashes adds the second dash to long flags such as -inlining, which older versions of LLVM took.
func (o *options) doubleDashes(args []string) []string {
	for i, arg := range args {
		name, _, _ := strings.Cut(arg, "=")
		name, isFlag := strings.CutPrefix(name, "-")
		if isFlag && (o.flags.Lookup(name) != nil || refusedFlags[name] != "") {
			args[i] = "-" + arg
		}
	}
	return args
}

func (o *options) printHelp(w *text.Writer) {
	w.Printf("Usage: %s [flags] [ADDRESS...]\n\n", o.tool)
	w.String("Prints the source position of each address, or of each line of standard input.\n")
	w.Printf("This is dwarfdump, standing in for %s. @FILE reads arguments from a file.\n", o.tool)
	w.String("Other flags, and files that are not ELF, go to the next program of this name in PATH.\n\n")
	o.flags.VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			_, usage := pflag.UnquoteUsage(flag)
			w.Printf("  %-35s %s\n", synopsis(flag), usage)
		}
	})
}

// synopsis returns a flag as a help text lists it, such as "-n, --name NAME".
func synopsis(flag *pflag.Flag) string {
	s := "    --" + flag.Name
	if flag.Shorthand != "" {
		s = "-" + flag.Shorthand + ", --" + flag.Name
	}
	value, _ := pflag.UnquoteUsage(flag)
	switch {
	case flag.NoOptDefVal == "":
		return s + " " + value
	case strings.Contains(flag.Usage, "`"):
		return s + "[=" + value + "]"
	}
	return s
}

// printVersion prints the command's version, and that of the real tool which it imitates. The real tool's
// number is put where that tool prints it, since scripts look for it there.
func (o *options) printVersion(w *text.Writer, version string) {
	if o.tool == Addr2line {
		w.Printf("addr2line (dwarfdump %s, compatible with GNU Binutils) 2.40\n", version)
	} else {
		w.Printf("%s\ndwarfdump %s, compatible with LLVM version 19.1.7\n", o.tool, version)
	}
}
