package naming

import (
	"regexp"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/dwarfdump/dwarfdump/internal/decode/itanium"
)

// A Style is one tool's way to print a demangled name.
type Style = itanium.Style

// The styles of llvm-cxxfilt and of GNU's nm -C.
const (
	LLVM = itanium.LLVM
	GNU  = itanium.GNU
)

// Demangle returns a C++ or Rust linkage name as the source would spell it. A name that is of another
// kind, malformed or too long is returned unchanged.
func Demangle(name string, style Style) string {
	plain, _ := demangleWithCost(name, style)
	return plain
}

// legacyRust matches the hash that ends a name in Rust's older mangling, and any suffix after it.
var legacyRust = regexp.MustCompile(`17(h[0-9a-f]{16})E(\..*)?$`)

// hashPrefix starts the hash of Rust's older mangling: a word of 17 characters, of which the first is h.
const hashPrefix = "17h"

// stubSuffix ends the name of an entry of the procedure linkage table.
const stubSuffix = "@plt"

// maxRustLog2 is the base-2 logarithm of the longest demangled Rust name. itanium.MaxPlain is the bound for
// C++.
const maxRustLog2 = 18

// demangleWithCost is Demangle, and also returns the work that it took, in bytes of text for a meter.
func demangleWithCost(name string, style Style) (plain string, cost int) {
	if target, isStub := strings.CutSuffix(name, stubSuffix); isStub && !strings.HasSuffix(target, stubSuffix) {
		if plain, cost = demangleWithCost(target, style); plain == target {
			return name, cost
		}
		return plain + stubSuffix, cost
	}
	var hash string
	if strings.HasPrefix(name, "_ZN") && strings.Contains(name, hashPrefix) {
		if match := legacyRust.FindStringSubmatch(name); match != nil {
			hash = Separator + match[1]
		}
	}
	isRust := hash != "" && isOnlyCountedWords(name) || strings.HasPrefix(name, "_R")
	if !isRust || len(name) > itanium.MaxMangled {
		return itanium.Demangle(name, style)
	}
	plain, err := demangle.ToString(name, demangle.LLVMStyle, demangle.MaxLength(maxRustLog2))
	if cost = len(name) + len(plain); err != nil || len(plain) >= 1<<maxRustLog2 {
		return name, cost
	}
	if style == LLVM && !strings.Contains(plain, hash) { // only the hash tells the instances of a generic function apart
		plain += hash
	}
	return strings.Clone(plain), cost // the library's buffer has room to spare, and callers keep the name
}

// isOnlyCountedWords reports whether a name that starts with _ZN holds nothing but words with their lengths,
// as Rust's older mangling does. Any other name must not reach the demangle library, which would read it as
// C++. For C++ the library bounds only its output and not its work, and miscounts back references.
func isOnlyCountedWords(name string) bool {
	rest := name[len("_ZN"):]
	for length := 0; rest != "" && length <= len(rest); {
		switch c := rest[0]; {
		case '0' <= c && c <= '9':
			length, rest = 10*length+int(c-'0'), rest[1:]
		case length > 0:
			length, rest = 0, rest[length:]
		default:
			return rest == "E" || strings.HasPrefix(rest, "E.")
		}
	}
	return false
}
