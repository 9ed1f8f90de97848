package symbols

import (
	"regexp"
	"strings"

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

// IsMangled reports whether name is in the mangling of C++ or Rust.
func IsMangled(name string) bool {
	return strings.HasPrefix(name, "_Z") || strings.HasPrefix(name, "_R")
}

// Demangle returns a C++ or Rust linkage name as the source would spell it, and whether it is one.
func Demangle(name string) (string, bool) {
	if !IsMangled(name) || len(name) > maxMangled {
		return name, false
	}
	options := []demangle.Option{demangle.LLVMStyle, demangle.MaxLength(maxDemangledLog2), demangle.NoRust}
	var hash string
	if name[1] == 'R' {
		options = options[:2]
	} else if strings.Contains(name, "17h") {
		if match := legacyRust.FindStringSubmatch(name); match != nil {
			options, hash = options[:2], "::"+match[1]
		}
	}
	plain, err := demangle.ToString(name, options...)
	if err != nil || len(plain) >= 1<<maxDemangledLog2 {
		return name, false
	}
	if strings.Contains(plain, "< <") { // LLVM sets no space between an operator and its template arguments
		plain = strings.ReplaceAll(plain, "< <", "<<")
	}
	if !strings.Contains(plain, hash) { // it alone tells the instances of a generic function apart
		plain += hash
	}
	return strings.Clone(plain), true // its buffer has room to spare, and callers keep it
}
