package process

import (
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/dwarfdump/dwarfdump/internal/cli/symbolize"
	"github.com/dwarfdump/dwarfdump/loader"
)

// A crashAddress is the address that a line of a crash report gives, with what the line says of its file.
type crashAddress struct {
	symbolize.Spec
	printer  printer
	role     role
	path     string         // the file that a process loaded; empty for a static program, the kernel and its modules
	buildID  string         // as bytes; empty if the line has none
	function string         // the function that the line names beside a number; may be empty
	within   uint64         // how far into that function the address lies; 0 if the line does not say
	pc       uint64         // for bySystemd, the address in the process
	code     loader.Mapping // for bySegfault, the mapping that holds the address
}

// A printer is the kind of program that wrote a line. It decides what a number counts from.
type printer uint8

const (
	byOops      printer = iota // a symbol of the kernel
	byGlibc                    // a symbol, or a link-time address
	bySanitizer                // a link-time address
	byAndroid                  // a link-time address
	bySystemd                  // an offset from the first page of the file in memory
	bySegfault                 // an address in the process
)

// A role says how the printer took a frame's address. It takes every frame but the first for a call, which is
// wrong for the frame that a signal interrupted.
type role uint8

const (
	exact       role = iota // the instruction itself
	afterCall               // a return address, so the call is the instruction before
	steppedBack             // a return address that the printer has moved back into the call
)

// These are parts of the patterns below. Each is one capturing group.
const (
	hexNumber  = `(0x[0-9a-fA-F]+)`
	hexDigits  = `([0-9a-f]+)`
	glibcPath  = `([^\s()\[\]"'=]+)`
	modulePath = `([^()]+(?:\([^()]*\)[^()]*)*)` // may have spaces, and pairs of parentheses
	symbolName = `([A-Za-z_.$][\w.$]*)`
)

var (
	// #1 0x55d0c0de1158  (/bin/a.out+0x1158) (BuildId: 5f2a...)
	sanitizerFrame = lazyRegexp(`\(` + modulePath + `\+` + hexNumber + `\)`)
	buildIDNote    = lazyRegexp(`\(BuildId: (\w+)\)`)
	// FILE:LINE before the parentheses shows that the sanitizer has symbolized the frame itself. A word that touches
	// them shows a frame of glibc that was cut off.
	notBeforeModule = lazyRegexp(`\S:\d+\s+$|\w$`)
	// ./a.out(main+0x1d) [0x55d0c0de1158], ./a.out(+0x1158)[0x55d0c0de1158] or ./a.out() [0x401158]
	glibcFrame = lazyRegexp(glibcPath + `(?:\((?:([^\s()]*)\+(0x[0-9a-f]+|0))?\) ?)?\[(0x[0-9a-f]{4,})\]`)
	// [0x401158], which is all that a static program says
	staticFrame = lazyRegexp(`^\s*\[(0x[0-9a-f]{4,})\]\s*$`)
	// xfs_trans_commit+0x10/0x20 [xfs 5f2a...]. The first and the last group match only what spoils the line: the
	// start of a longer name, of a path or of glibc's frame, and the rest of a garbled number or of a module's name that was cut off.
	kernelFrame = lazyRegexp(`(::|[/@]|\w-|\S\(|\w*?)` + symbolName + `\+` + hexNumber + `(?:/` + hexNumber + `)?(?:\s+\[([\w-]+)(?: (\w+))?\])?([\w/]|\s+\[[^\]]*$)?`)
	// These words mark the line in which an oops gives the faulting instruction, and not a return address.
	kernelFault = lazyRegexp(`\b(?:[RE]?IP|NIP|pc|epc|ERA|PSW|TPC)\s*(?::|\[)|\bPC is at |\bWARNING: `)
	// a.out[7]: segfault at 0 ip 000055d0c0de1158 sp 00007ffc00000000 error 4 in a.out[1158,55d0c0de1000+1000]
	// Older kernels lack the offset in the file, before the comma. The lines that start with "traps:" have "ip:".
	segfaultLine = lazyRegexp(`( int3)? [nr]?ip[ :]` + hexDigits + ` .*? in (.+?)(?: \(deleted\))?\[(?:` + hexDigits + `,)?` + hexDigits + `\+` + hexDigits + `\]`)
	// #1  0x000055d0c0de1158 main (a.out + 0x1158)
	systemdFrame = lazyRegexp(`#(\d+) +` + hexNumber + ` (.+?) \(` + modulePath + ` \+ ` + hexNumber + `\)`)
	// Module a.out with build-id 5f2a..., or Module a.out from deb NAME, build-id=5f2a...
	systemdModule = lazyRegexp(`\b[Mm]odule (.+?)(?: from .*)?(?: with build-id:? |, build-id=)(\w+)`)
	// #01 pc 0000000000001158  /data/app/base.apk!liba.so (offset 0x4000) (main+24) (BuildId: 5f2a...)
	androidFrame = lazyRegexp(`#(\d\d+) pc ([0-9a-f]{16}|[0-9a-f]{8})(?: \(offset \w+\))? +(\S.*?)(?: \(deleted\))?(?: \(offset \w+\))?(?: \((?:([\w.]+)(?:\+(\d+))?\))?.*)?\s*$`)

	// escapes matches the sequences that set a terminal's colours and links. Syslog writes their first byte as #033.
	escapes = lazyRegexp(`(?:\x1b|#033)(?:\[[0-?]*[ -/]*[@-~]|\(B|\][^\a\x1b]*(?:\a|\x1b\\))`)
	// syslogSpaces are how syslog writes a tab, a line feed and a carriage return. Frames of Android can look the same.
	syslogSpaces = strings.NewReplacer("#011 pc ", "#11 pc ", "#012 pc ", "#12 pc ", "#015 pc ", "#15 pc ",
		"#011", "\t", syslogNewline, "\n", "#015", "\r")
)

const syslogNewline = "#012"

// lazyRegexp compiles a pattern on its first use, so that the command starts without that cost.
func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// cutSyslogLine returns the first of the lines that syslog has joined into text, with its #012, and the rest.
func cutSyslogLine(text string) (line, rest string) {
	for end := 0; ; {
		i := strings.Index(text[end:], syslogNewline)
		if i < 0 {
			return text, ""
		}
		if end += i + len(syslogNewline); !strings.HasPrefix(text[end:], " pc ") { // Android's twelfth frame
			return text[:end], text[end:]
		}
	}
}

// plainText returns a line as it was before colours, syslog's escapes and a web page's no-break spaces, or "" if it is
// too long to be a frame.
func plainText(line string) string {
	const longestFrame = 8 << 10
	if len(line) > longestFrame {
		return ""
	}
	if strings.Contains(line, "\x1b") || strings.Contains(line, "#033") {
		line = escapes().ReplaceAllString(line, "")
	}
	if strings.Contains(line, "#01") {
		line = syslogSpaces.Replace(line)
	}
	return strings.ReplaceAll(line, "\u00a0", " ")
}

// crashFormats lists the parsers of a line, each with a word that the line must have, which is quicker to test than a
// pattern. The first that sets isKnown decides. It returns false in ok if the line is garbled, or needs no answer.
var crashFormats = []struct {
	word  string
	parse func(line string) (at crashAddress, isKnown, ok bool)
}{
	{" pc ", parseAndroid}, {" + 0x", parseSystemd}, {" in ", parseSegfault},
	{"[0x", parseGlibc}, {"+0x", parseSanitizer}, {"+0x", parseOops},
}

// parseCrashLine returns the address in a line of a crash report, which [plainText] has cleaned. It returns false if
// the line fits no pattern, is garbled, or has been symbolized already.
func parseCrashLine(line string) (crashAddress, bool) {
	for _, format := range crashFormats {
		if strings.Contains(line, format.word) {
			if at, isKnown, ok := format.parse(line); isKnown {
				return at, ok
			}
		}
	}
	return crashAddress{}, false
}

// parseNumbers sets each number from the hexadecimal text at the same index. It skips empty texts, and returns false if
// one has more than 64 bits.
func parseNumbers(texts []string, numbers ...*uint64) (ok bool) {
	for i, number := range numbers {
		if *number, ok = symbolize.ParseHex(texts[i]); !ok && texts[i] != "" {
			return false
		}
	}
	return true
}

func parseGlibc(line string) (at crashAddress, isKnown, ok bool) {
	at = crashAddress{printer: byGlibc, role: afterCall}
	if match := staticFrame().FindStringSubmatch(line); match != nil {
		ok = parseNumbers(match[1:], &at.Offset)
		return at, true, ok
	}
	match := glibcFrame().FindStringSubmatch(line)
	if match == nil {
		return at, false, false
	}
	at.path, at.Name = match[1], match[2]
	ok = parseNumbers(match[3:], &at.Offset, &at.Loaded)
	if match[3] == "" { // the program is not position-independent, so the address in [] is a link-time address
		at.Offset = at.Loaded
	}
	if at.Name == "" {
		at.Loaded = 0
	}
	return at, true, ok
}

func parseSanitizer(line string) (at crashAddress, isKnown, ok bool) {
	match := sanitizerFrame().FindStringSubmatch(line)
	if match == nil {
		return at, false, false
	}
	at = crashAddress{printer: bySanitizer, role: steppedBack, path: match[1]}
	before, after, _ := strings.Cut(line, match[0])
	ok = parseNumbers(match[2:], &at.Offset) && at.setBuildID(after) && !notBeforeModule().MatchString(before)
	return at, true, ok
}

func parseAndroid(line string) (at crashAddress, isKnown, ok bool) {
	match := androidFrame().FindStringSubmatch(line)
	if match == nil {
		return at, false, false
	}
	at = crashAddress{printer: byAndroid, role: steppedBack, path: match[3], function: match[4]}
	at.within, _ = strconv.ParseUint(match[5], 10, 64)
	if match[1] == "00" {
		at.role = exact
	}
	if strings.Contains(at.path, "!") && !strings.Contains(at.path, "!/") { // a library inside an APK
		at.path = strings.Replace(at.path, "!", "!/", 1)
	}
	hasFile := !strings.HasPrefix(at.path, "<") && !strings.HasPrefix(at.path, "[anon:")
	ok = parseNumbers(match[2:], &at.Offset) && at.setBuildID(line) && hasFile
	return at, true, ok
}

func parseSystemd(line string) (at crashAddress, isKnown, ok bool) {
	match := systemdFrame().FindStringSubmatch(line)
	if match == nil {
		return at, false, false
	}
	at = crashAddress{printer: bySystemd, role: afterCall, function: strings.TrimPrefix(match[3], "n/a"), path: match[4]}
	if match[1] == "0" {
		at.role = exact
	}
	ok = parseNumbers(match[2:], &at.pc) && parseNumbers(match[5:], &at.Offset) && at.path != "n/a"
	return at, true, ok
}

func parseSegfault(line string) (at crashAddress, isKnown, ok bool) {
	if !strings.Contains(line, "ip ") && !strings.Contains(line, "ip:") {
		return at, false, false
	}
	match := segfaultLine().FindStringSubmatch(line)
	if match == nil {
		return at, false, false
	}
	at = crashAddress{printer: bySegfault, path: match[3]}
	if match[1] != "" { // the processor has gone past the breakpoint
		at.role = afterCall
	}
	var inFile, size uint64
	ok = parseNumbers(match[2:], &at.Offset) && parseNumbers(match[4:], &inFile, &at.code.Start, &size) && at.Offset-at.code.Start < size
	at.code.End, at.code.Offset = at.code.Start+size, inFile-(at.Offset-at.code.Start)
	if match[4] == "" {
		at.code.Offset = unknownOffset
	}
	return at, true, ok
}

// unknownOffset is the Offset of a crashAddress.code whose line does not give one.
const unknownOffset = 1<<64 - 1

func parseOops(line string) (at crashAddress, isKnown, ok bool) {
	match := kernelFrame().FindStringSubmatch(line)
	if match == nil {
		return at, false, false
	}
	id, isID := parseBuildID(match[6])
	at = crashAddress{Spec: symbolize.Spec{Name: match[2], Module: match[5]}, buildID: id}
	ok = parseNumbers(match[3:], &at.Offset, &at.Size) && isID && match[1] == "" && match[7] == ""
	// No call returns to a function's start. On arm64, (P) marks an instruction that an exception interrupted.
	if at.Offset > 0 && !kernelFault().MatchString(line) && !strings.Contains(line, " (P)") {
		at.role = afterCall
	}
	return at, true, ok
}

// setBuildID takes the build ID from text, if that has one. It returns false if the ID is garbled.
func (at *crashAddress) setBuildID(text string) (ok bool) {
	match := buildIDNote().FindStringSubmatch(text)
	if match == nil {
		return !strings.Contains(text, "(BuildId")
	}
	at.buildID, ok = parseBuildID(match[1])
	return ok
}

// parseBuildID returns the bytes that hexadecimal digits stand for, and false if they are malformed.
func parseBuildID(digits string) (string, bool) {
	id, err := hex.DecodeString(digits)
	return string(id), err == nil
}
