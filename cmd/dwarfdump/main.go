// Dwarfdump prints the DWARF debug information of ELF files, as llvm-dwarfdump does or as
// JSON Lines, and answers questions about names, addresses, layouts and variables.
//
// Usage:
//
//	dwarfdump [flags] [FILE...]
//
// Run dwarfdump --help for the flags. Through a link named addr2line, llvm-addr2line or
// llvm-symbolizer, it stands in for that tool.
package main

// To read the code, start with the table in tasks.go. It lists all that the command does.

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/dwarfdump/dwarfdump/internal/cli/dropin"
)

func main() {
	console := newConsole()
	console.fail(run(os.Args[0], os.Args[1:], console))
	os.Exit(console.status())
}

// run does what the command line asks. Most errors go to the console as they happen; the caller reports
// the one that is returned.
func run(program string, args []string, console *console) error {
	defer console.setActivity("")
	if tool := dropin.Named(program); tool != "" {
		paceGC(symbolizingGarbage)
		return runAs(tool, filepath.Base(program), args, console)
	}
	o, err := parse(args)
	if err != nil {
		return err
	}
	paceGC(cmp.Or(o.task.garbage, usualGarbage))
	out, err := openOutput(o, console)
	if err != nil {
		return err
	}
	defer out.abandon() // in case of a panic
	switch {
	case o.help || o.helpHidden:
		printHelp(out.Writer, o.helpHidden)
	case o.version:
		out.Printf("dwarfdump %s\n", version())
	case o.completion != nil:
		o.completion(out.Writer, o.allFlags())
	default:
		err := o.task.run(&session{o, out, console})
		out.Warn(err)
	}
	out.close()
	return nil
}

// version returns the module's version, which the go command takes from the tag or the commit.
func version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "(unknown)"
	}
	return fmt.Sprintf("%s (%s)", info.Main.Version, info.GoVersion)
}
