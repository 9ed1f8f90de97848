package loader_test

import (
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/dwarfdump/dwarfdump/loader"
)

// g_point is declared as struct Point g_point = {1, 2}.
func ExampleFile_ReadMemory() {
	f, err := loader.Open("../testdata/fixtures/gcc-c-v5/input")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()
	symbols, err := f.Symbols("g_point")
	if err != nil {
		log.Fatal(err)
	}
	value := make([]byte, symbols[0].Size)
	if err := f.ReadMemory(value, symbols[0].Address); err != nil {
		log.Fatal(err)
	}
	order := f.Header().ByteOrder
	fmt.Println(order.Uint32(value), order.Uint32(value[4:]))
	// Output: 1 2
}

// A stripped binary has its code, and its debug file has the debug sections.
func ExampleFile_DebugELF() {
	f, err := loader.Open("../testdata/fixtures/gcc-c-v5-debuglink/input")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()
	own, err := f.ELF()
	if err != nil {
		log.Fatal(err)
	}
	debug, err := f.DebugELF()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(own.Section(".text").Type, own.Section(".debug_line") != nil)
	fmt.Println(debug.Section(".text").Type, debug.Section(".debug_line") != nil)
	// Output:
	// SHT_PROGBITS false
	// SHT_NOBITS true
}

// A program that reads several formats tries the next one only if the input is no ELF file at all.
func ExampleErrNotELF() {
	for _, contents := range []string{"MZ and so on", "\x7fELF and no more"} {
		_, err := loader.NewFile(strings.NewReader(contents), int64(len(contents)))
		fmt.Println(errors.Is(err, loader.ErrNotELF))
	}
	// Output:
	// true
	// false
}
