package dropin

import (
	"errors"
	"fmt"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/cli/symbolize"
)

// A request may start with one of these words. CODE, the default, asks about code, DATA about a global
// variable, and FRAME about local variables.
const (
	commandCode  = "CODE"
	commandData  = "DATA"
	commandFrame = "FRAME"
)

// An llvmLine is a parsed line of input to LLVM's tools: [CODE|DATA|FRAME] [[FILE:|BUILDID:]FILE] ADDRESS.
type llvmLine struct {
	command   string
	file      string // a path, or with isBuildID a build ID in hexadecimal
	isBuildID bool
	address   uint64 // the number, or the offset if ADDRESS is SYMBOL+OFFSET
	symbol    string // empty if ADDRESS is a number
}

var errBlank = errors.New("the line is blank")

// parseLLVMLine parses a line. hasFile says that the flags name the file, so the line must not. If
// isHex is true, an address is hexadecimal even without 0x. On an error, q has what was parsed so far.
func parseLLVMLine(line string, hasFile, isHex bool) (q llvmLine, err error) {
	q.command = commandCode
	rest := strings.TrimSpace(line)
	if rest == "" {
		return q, errBlank
	}
	word, after := cutField(rest)
	if after != "" && (word == commandCode || word == commandData || word == commandFrame) {
		q.command, rest = word, after
	}
	rest, q.isBuildID = strings.CutPrefix(rest, "BUILDID:")
	rest, isFile := strings.CutPrefix(rest, "FILE:")
	switch {
	case hasFile && (isFile || q.isBuildID):
		return q, fmt.Errorf("%.80q: the flags name the file already", line)
	case !hasFile:
		q.file, rest = cutFile(strings.TrimSpace(rest))
		if q.file == "" {
			return q, fmt.Errorf("%.80q: no file is named", line)
		}
	}
	word, _ = cutField(rest)
	if word == "" {
		return q, fmt.Errorf("%.80q: no address follows the file", line)
	}
	var ok bool
	if isHex {
		q.address, ok = symbolize.ParseHex(strings.TrimPrefix(word, "+"))
	} else {
		q.address, ok = parseNumber(word)
	}
	switch {
	case ok:
		return q, nil
	case isDigit(word[0]):
		return q, fmt.Errorf("%.80q: the address is not a number of at most 64 bits", line)
	}
	q.symbol, q.address = word, 0
	if name, offset, found := strings.Cut(word, "+"); found && name != "" {
		if n, ok := parseNumber(offset); ok {
			q.symbol, q.address = name, n
		}
	}
	return q, nil
}

// cutField cuts s around its first run of spaces and tabs.
func cutField(s string) (field, rest string) {
	for i := range len(s) {
		if s[i] == ' ' || s[i] == '\t' {
			return s[:i], strings.TrimLeft(s[i:], " \t")
		}
	}
	return s, ""
}

// cutFile cuts a path, which may be quoted, from the start of s. It returns "" if a quote is not closed.
func cutFile(s string) (file, rest string) {
	if s != "" && (s[0] == '"' || s[0] == '\'') {
		file, rest, closed := strings.Cut(s[1:], s[:1])
		if !closed {
			return "", ""
		}
		return file, strings.TrimSpace(rest)
	}
	file, rest = cutField(s)
	// pprof does not quote a path that has spaces. So if the second field is no number, the path
	// reaches to the last " 0x".
	second, more := cutField(rest)
	if last := strings.LastIndex(s, " 0x"); more != "" && last > len(file) {
		if _, isNumber := symbolize.ParseHex(second); !isNumber {
			return s[:last], s[last+1:]
		}
	}
	return file, rest
}
