package main

import (
	"github.com/dwarfdump/dwarfdump/internal/base/text"
)

const helpHead = `Usage: dwarfdump [flags] [FILE...]

Prints the DWARF debug information of ELF files and archives, and answers questions
about it. It follows a file to its debug file, its .dwo or .dwp files and its dwz file.

Examples:
  dwarfdump a.out | less                     every entry
  dwarfdump -n main -c a.out                 one function, with its children
  dwarfdump --layout sk_buff vmlinux         a struct, with offsets and holes
  dwarfdump --symbolize=0x1139 a.out         function, file and line, with inlining
  dwarfdump --vars main+0x10 a.out           the variables at an address
  dwarfdump --annotate vmlinux < oops.txt    a crash report, with source lines
  dwarfdump --explain /usr/bin/ls            where the debug information comes from
  dwarfdump --json --units a.out | jq .name  the same answers for programs
`

const helpTail = `
A flag takes one dash or two. "-" is standard input, and a.out is the default file.
@FILE reads arguments from a file. An ADDR is a hexadecimal number, NAME, NAME+OFFSET,
VARIABLE.MEMBER, FILE:LINE or, as an object file needs, SECTION+OFFSET.
A question that takes a value is repeatable, and is answered in the order asked.
Through a link named addr2line, llvm-addr2line or llvm-symbolizer, this is that tool.
DEBUGINFOD_URLS names servers to fetch debug files from. NO_COLOR turns colour off.
The status is 1 for a bad flag, an unreadable or damaged file, or a question with no answer.
`

func printHelp(w *text.Writer, withHidden bool) {
	w.String(helpHead)
	for _, heading := range headings {
		if heading == headingHidden && !withHidden {
			continue
		}
		w.String("\n" + heading + ":\n")
		for _, f := range new(options).flagsUnder(heading) {
			w.Printf("  %-29s %s\n", f.synopsis(), f.help)
		}
	}
	w.String(helpTail)
}

// synopsis returns how the flag is written, such as "-n, --name NAME".
func (f flag) synopsis() string {
	s := "    --" + f.name
	if f.short != "" {
		s = "-" + f.short + ", --" + f.name
	}
	switch {
	case f.value == "":
		return s
	case f.implied != "":
		return s + "[=" + f.value + "]"
	}
	return s + " " + f.value
}
