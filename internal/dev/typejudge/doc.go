// Package typejudge has only tests. They make up types in C, C++ and Rust, and compile and run a program that
// measures them. Layouts, paths, offsets, alignments and Data.Type must agree with the program. One change to a
// type must show in --layout-diff, and a rebuild must not.
package typejudge
