package naming

import (
	"regexp"
	"strings"
	"time"

	"github.com/ianlancetaylor/demangle"
)

// Back references let a short name stand for an exponentially long one, and each byte of a
// name can open a level of recursion, so both are bounded.
const (
	maxMangled       = 16 << 10
	maxDemangledLog2 = 18
)

// legacyRust matches the hash that ends a name in Rust's older mangling, and any suffix after it.
var legacyRust = regexp.MustCompile(`17(h[0-9a-f]{16})E(\..*)?$`)

// refusalCost is what a name that explodes counts for, so that a caller's budget allows few of them.
const refusalCost = 16 << 20

// A Style is one tool's way to print a demangled name.
type Style uint8

// The styles of llvm-cxxfilt and of GNU c++filt.
const (
	LLVM Style = iota
	GNU
)

// Demangle returns a C++ or Rust linkage name as the source would spell it, and any other unchanged.
func Demangle(name string, style Style) string {
	plain, _ := demangled(name, style)
	return plain
}

// demangled also returns the work that it took, in bytes of text.
func demangled(name string, style Style) (plain string, cost int) {
	if !strings.HasPrefix(name, "_Z") && !strings.HasPrefix(name, "_R") || len(name) > maxMangled {
		return name, len(name)
	}
	if name[1] == 'Z' && explodes(name) {
		return name, refusalCost
	}
	options := []demangle.Option{demangle.LLVMStyle, demangle.MaxLength(maxDemangledLog2), demangle.NoRust}
	if style == GNU {
		options[0] = demangle.Verbose
	}
	var hash string
	if name[1] == 'R' {
		options = options[:2]
	} else if strings.Contains(name, "17h") {
		if match := legacyRust.FindStringSubmatch(name); match != nil {
			options, hash = options[:2], "::"+match[1]
		}
	}
	plain, err := demangle.ToString(name, options...)
	if err != nil {
		return name, len(name)
	} else if len(plain) >= 1<<maxDemangledLog2 {
		return name, 4 * len(plain)
	}
	if strings.Contains(plain, "< <") { // LLVM sets no space between an operator and its template arguments
		plain = strings.ReplaceAll(plain, "< <", "<<")
	}
	if !strings.Contains(plain, hash) { // it alone tells the instances of a generic function apart
		plain += hash
	}
	return strings.Clone(plain), len(name) + len(plain) // its buffer has room to spare, and callers keep it
}

// The demangler copies what a back reference names if that holds a template parameter, and
// parses the arguments of a conversion operator twice. Either can double its work, before any
// limit on the output applies, and it cannot be interrupted.
const (
	safeDoublings      = 20
	doublingsPerTrial  = 8
	longestTrial       = 25 * time.Millisecond // real names take microseconds
	slowTrialsToRefuse = 3                     // one may have been a pause
)

// explodes parses ever longer parts of a C++ name, and reports whether their cost gets out of hand.
func explodes(name string) bool {
	doublings, next := 0, safeDoublings
	for i, parameter := 0, false; i+1 < len(name); i++ {
		switch c := name[i]; {
		case c == 'T' && (name[i+1] == 'L' || startsIndex(name[i+1:])):
			parameter = true
		case c == 'S' && parameter && startsIndex(name[i+1:]):
			doublings++
		case c == 'c' && name[i+1] == 'v':
			doublings += 2
		}
		if doublings > next {
			if next += doublingsPerTrial; isSlow(name[:i]) {
				return true
			}
		}
	}
	return false
}

// startsIndex reports whether s starts with any digits of base 36 and then an underscore.
func startsIndex(s string) bool {
	const longest = 8 // more digits count as one, unseen
	for i, c := range []byte(s) {
		if i == longest {
			return true
		}
		if (c < '0' || c > '9') && (c < 'A' || c > 'Z') {
			return c == '_'
		}
	}
	return false
}

func isSlow(part string) bool {
	for range slowTrialsToRefuse {
		start := time.Now()
		_, _ = demangle.ToAST(part) // it fails where the part ends, with the work done
		if time.Since(start) < longestTrial {
			return false
		}
	}
	return true
}
