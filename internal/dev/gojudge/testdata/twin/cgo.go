//go:build !noc

package main

// int tripled(int n) { return 3 * n; }
import "C"

func init() { kept = append(kept, func(n int) int { return int(C.tripled(C.int(n))) }) }
