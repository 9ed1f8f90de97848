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

func ExampleFile_FrameRanges() {
	f, err := loader.Open("../testdata/fixtures/gcc-c-v5/input")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()

	// How many bytes of code each line of the inlined function leaf became.
	size := map[int]uint64{}
	for r, err := range f.FrameRanges() {
		if err != nil {
			log.Fatal(err)
		}
		if innermost := r.Frames[0]; innermost.Function == "leaf" {
			size[innermost.Line] += r.End.Offset - r.Start.Offset
		}
	}
	fmt.Println(size)
	// Output: map[22:6 23:9]
}
