package loader

import "github.com/dwarfdump/dwarfdump/internal/meaning/naming"

// A DemangleStyle is one tool's way to print a demangled name.
type DemangleStyle uint8

// The styles. They differ in how they print lambdas, expressions, and the suffix of a clone: LLVM has "f()
// (.cold)" where GNU has "f() [clone .cold]".
const (
	DemangleLLVM = DemangleStyle(naming.LLVM) // as llvm-symbolizer, and as a [Frame]
	DemangleGNU  = DemangleStyle(naming.GNU)  // as addr2line and nm
)

// Demangle returns a linkage name of C++, Rust or D as the source would spell it. It returns any
// other name unchanged, as it does one that is malformed or would take more than 256 KiB.
// Like nm -C, DemangleGNU leaves the names of D unchanged too.
func Demangle(name string, style DemangleStyle) string {
	return naming.Demangle(name, naming.Style(style))
}
