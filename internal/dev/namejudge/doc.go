// Package namejudge has only tests. They take every name in real files, and in programs that they make up from a
// seed in C++, Rust, D, Ada and Pascal. They check that:
//
//   - a linkage name is demangled as llvm-cxxfilt, c++filt and Rust's own rustc_demangle do it;
//   - a function's demangled parameters are the types that the compiler says it has, which also covers
//     the names that those tools get wrong;
//   - a name that we print, or that the source spells, finds what it names.
//
// The variable NAMEJUDGE_FILES lists more ELF files or archives to judge, with spaces between.
package namejudge
