// Package tracer runs a program one instruction at a time, for tests on Linux on x86-64. It traces x86 programs
// with ptrace, and AArch64 programs in QEMU.
package tracer
