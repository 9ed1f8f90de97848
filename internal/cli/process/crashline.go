package process

import (
	"encoding/hex"
	"regexp"
	"strings"
	"sync"

	"github.com/dwarfdump/dwarfdump/internal/cli/symbolize"
)

// A crashAddress is the address that a line of a crash report gives, with what the line says of its file.
type crashAddress struct {
	symbolize.Spec
	path    string // the file that a process loaded; empty for a static program, the kernel and its modules
	buildID string // as bytes; empty if the line has none
	isCall  bool   // the address is a return address, so the call is the instruction before
}

// These are parts of the patterns below. Each is one capturing group.
const (
	hexNumber  = `(0x[0-9a-fA-F]+)`
	glibcPath  = `([^\s()\[\]"'=]+)`
	modulePath = `([^()]+(?:\([^()]*\)[^()]*)*)` // may have spaces, and pairs of parentheses
	symbolName = `([A-Za-z_.$][\w.$]*)`
)

var (
	// #1 0x55d0c0de1158  (/bin/a.out+0x1158) (BuildId: 5f2a...)
	sanitizerFrame = lazyRegexp(`\(` + modulePath + `\+` + hexNumber + `\)(?:\s+\(BuildId: (\w+)\))?`)
	// FILE:LINE before the parentheses shows that the sanitizer has symbolized the frame itself.
	sourcePosition = lazyRegexp(`\S:\d+\s+$`)
	// ./a.out(main+0x1d) [0x55d0c0de1158], ./a.out(+0x1158)[0x55d0c0de1158] or ./a.out() [0x401158]
	glibcFrame = lazyRegexp(glibcPath + `(?:\((?:([^\s()]*)\+(0x[0-9a-f]+|0))?\) ?)?\[(0x[0-9a-f]{4,})\]`)
	// [0x401158], which is all that a static program says
	staticFrame = lazyRegexp(`^\s*\[(0x[0-9a-f]{4,})\]\s*$`)
	// xfs_trans_commit+0x10/0x20 [xfs 5f2a...]
	kernelFrame = lazyRegexp(symbolName + `\+` + hexNumber + `(?:/` + hexNumber + `)?(?:\s+\[([\w-]+)(?: (\w+))?\])?`)
	// These words mark the line in which an oops gives the faulting instruction, and not a return address.
	kernelFault = lazyRegexp(`\b(?:[RE]?IP|NIP|pc|epc|ERA|PSW|TPC)\s*(?::|\[)|\bPC is at |\bWARNING: `)
)

// lazyRegexp compiles a pattern on its first use, so that the command starts without that cost.
func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// parseCrashLine returns the address in a line of a crash report. It returns false if the line fits
// none of the patterns above, or has been symbolized already.
func parseCrashLine(line string) (at crashAddress, ok bool) {
	const longestFrame = 8 << 10
	if len(line) > longestFrame || !strings.Contains(line, "0x") {
		return at, false
	}
	if match := glibcFrame().FindStringSubmatch(line); match != nil {
		at = crashAddress{Spec: symbolize.Spec{Name: match[2]}, path: match[1], isCall: true}
		number := match[3]
		if number == "" { // the program is not position-independent, so the address in [] is a link-time address
			number = match[4]
		}
		at.Offset, ok = symbolize.ParseHex(number)
		if at.Name != "" {
			at.Loaded, _ = symbolize.ParseHex(match[4])
		}
		return at, ok
	}
	if match := staticFrame().FindStringSubmatch(line); match != nil {
		at.Offset, ok = symbolize.ParseHex(match[1])
		at.isCall = true
		return at, ok
	}
	if match := sanitizerFrame().FindStringSubmatch(line); match != nil {
		// isCall stays false: a sanitizer prints each return address with one subtracted already.
		at = crashAddress{path: match[1], buildID: parseBuildID(match[3])}
		at.Offset, ok = symbolize.ParseHex(match[2])
		before, _, _ := strings.Cut(line, match[0])
		return at, ok && !sourcePosition().MatchString(before)
	}
	if match := kernelFrame().FindStringSubmatch(line); match != nil {
		at = crashAddress{Spec: symbolize.Spec{Name: match[1], Module: match[4]}, buildID: parseBuildID(match[5])}
		at.Offset, ok = symbolize.ParseHex(match[2])
		at.Size, _ = symbolize.ParseHex(match[3])
		// No call returns to a function's start. On arm64, (P) marks an instruction that an exception interrupted.
		at.isCall = at.Offset > 0 && !kernelFault().MatchString(line) && !strings.Contains(line, " (P)")
		return at, ok
	}
	return at, false
}

// parseBuildID returns the bytes that hexadecimal digits stand for, or "" if they are malformed.
func parseBuildID(digits string) string {
	id, err := hex.DecodeString(digits)
	if err != nil {
		return ""
	}
	return string(id)
}
