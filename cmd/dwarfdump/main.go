// Dwarfdump prints the DWARF debug information of ELF files, as llvm-dwarfdump does or as
// JSON Lines, and answers questions about names, addresses, layouts and variables.
//
// Usage:
//
//	dwarfdump [flags] [FILE...]
//
// Run dwarfdump --help for the flags.
package main

import (
	"fmt"
	"os"
	"runtime/debug"
)

func main() { os.Exit(run(os.Args[1:])) }

// run returns the exit status.
func run(args []string) int {
	paceCollector()
	console := newConsole(os.Stderr)
	defer console.close()
	o, err := parse(args)
	if err != nil {
		console.fail(err)
		return 1
	}
	out, err := openOutput(o, console)
	if err != nil {
		console.fail(err)
		return 1
	}
	switch {
	case o.help:
		printHelp(out.Writer)
	case o.version:
		out.Printf("dwarfdump %s\n", version())
	default:
		newSession(o, out, console).run()
	}
	if err := out.close(); err != nil {
		console.fail(err)
	}
	return console.status()
}

// version returns the module's version, which the go command takes from the tag or the commit.
func version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "(unknown)"
	}
	return fmt.Sprintf("%s (%s)", info.Main.Version, info.GoVersion)
}
