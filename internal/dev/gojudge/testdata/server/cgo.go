package main

// struct pair { char tag; long value; };
// static long sum(struct pair p, int n) { return p.tag + p.value + n; }
import "C"

//go:noinline
func callC(p C.struct_pair, n C.int) C.long { return C.sum(p, n) }

func init() { println(callC(C.struct_pair{tag: 1}, 2)) }
