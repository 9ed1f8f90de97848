// Package process finds the ELF file that an address of a running or crashed program lies in.
//
// A [Process] learns that from /proc/PID/maps, and [CrashReport] from the lines of a kernel oops, a
// backtrace or the like. Both open their files through [Modules], as the stand-ins for
// addr2line and llvm-symbolizer do.
//
// A module is one such ELF file: the program, a shared library, the kernel or a kernel module.
// A substitute is a FILE of the command line that is read in place of a file of the same name which
// the process loaded, such as an unstripped copy.
package process
