// Pprof is github.com/google/pprof with package loader in place of llvm-symbolizer, addr2line and nm.
// So it finds split DWARF, separate debug files and dwz files with no tool installed. It takes
// pprof's arguments; only -disasm and -weblist run another program, objdump.
//
//	cd examples/pprof && go build
//	./pprof -top PROGRAM PROFILE
//
// It is a module of its own, so that the library does not depend on pprof. To start from it,
// copy main.go, objtool.go and disasm.go, and run go mod init and go mod tidy.
package main

import (
	"log"

	"github.com/google/pprof/driver"

	"github.com/dwarfdump/dwarfdump/loader"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("pprof: ")
	tool := objTool{loader.Config{
		AllowMissing: true, // without its .dwo file a function still has its symbol and its lines
		NoDemangle:   true, // pprof demangles, in the style that its user picks
	}}
	if err := driver.PProf(&driver.Options{Obj: tool}); err != nil {
		log.Fatal(err)
	}
}
