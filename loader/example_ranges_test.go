package loader_test

import (
	"debug/elf"
	"fmt"
	"log"

	"github.com/dwarfdump/dwarfdump/loader"
)

func ExampleFile_AllSymbols() {
	f, err := loader.Open("../testdata/fixtures/gcc-c-v5-O2/input")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()

	for s, err := range f.AllSymbols() {
		if err != nil {
			log.Fatal(err)
		}
		if s.Type == elf.STT_FUNC {
			fmt.Println(s.Address, s.Name)
		}
	}
	// Output:
	// 0x1000 main
	// 0x1080 compute
	// 0x10c0 never_called
	// 0x10d0 list_length
	// 0x1100 cold_path
}
