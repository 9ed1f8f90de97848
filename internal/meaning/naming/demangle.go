package naming

import (
	"bytes"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/decode/dlang"
	"github.com/dwarfdump/dwarfdump/internal/decode/itanium"
	"github.com/dwarfdump/dwarfdump/internal/decode/mangled"
	"github.com/dwarfdump/dwarfdump/internal/decode/rust"
)

// A Style is one tool's way to print a demangled name.
type Style = mangled.Style

// The styles of llvm-cxxfilt and of GNU's nm -C.
const (
	LLVM = mangled.LLVM
	GNU  = mangled.GNU
)

// IsMangled reports whether a linkage name is one of C++, Rust or D.
func IsMangled(name []byte) bool {
	return len(name) > 2 && name[0] == '_' && (name[1] == 'Z' || rust.IsV0(name) || dlang.IsMangled(name))
}

// mayBeLegacyRust reports whether a linkage name that starts as those of C++ do may be Rust's.
func mayBeLegacyRust(name []byte) bool { return bytes.Contains(name, []byte(rust.HashPrefix)) }

// Demangle returns a linkage name of C++, Rust or D as the source would spell it. A name that is of another
// kind, malformed or too long is returned unchanged. So is one of D in the GNU style, as by nm -C.
func Demangle(name string, style Style) string {
	plain, _ := demangleWithCost(name, style)
	return plain
}

// stubSuffix ends the name of an entry of the procedure linkage table.
const stubSuffix = "@plt"

// demangleWithCost is Demangle, and also returns the work that it took, in bytes of text for a meter.
func demangleWithCost(name string, style Style) (plain string, cost int) {
	if target, isStub := strings.CutSuffix(name, stubSuffix); isStub && !strings.HasSuffix(target, stubSuffix) {
		if plain, cost = demangleWithCost(target, style); plain == target {
			return name, cost
		}
		return plain + stubSuffix, cost
	}
	if style == LLVM && strings.HasPrefix(name, "_D") {
		return dlang.Demangle(name)
	}
	if plain, cost = rust.Demangle(name, style); plain != name { // first, since a legacy name is valid C++ too
		return plain, cost
	}
	plain, cppCost := itanium.Demangle(name, style)
	return plain, cost + cppCost
}
