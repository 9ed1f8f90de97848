// Package gojudge has only tests. They compile Go programs with the Go that runs them, and hold our answers
// against something that does not come from us:
//
//   - declarations, against go/types, go/ast and the symbol table;
//   - the values of variables, against what a traced program printed;
//   - stacks, against the runtime's own traceback and the calls that a traced program made;
//   - a stripped program, sound or damaged, against the same program with DWARF.
package gojudge
