// The program writes a heap profile, which the Go runtime symbolizes from its own table.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
)

var kept [][]byte

func block(size int) []byte {
	return make([]byte, size)
}

//go:noinline
func fill() {
	kept = append(kept, block(1<<24+len(os.Args)))
}

func main() {
	fill()
	runtime.GC()
	pprof.WriteHeapProfile(os.Stdout)
}
