// Package valuejudge has only tests. They generate programs in C, C++ and Rust, run them one instruction at a
// time, and read each variable of each frame. A value must be unavailable, or be what another build of the program
// printed. No variable's value ever changes, so that holds at every instruction.
package valuejudge
