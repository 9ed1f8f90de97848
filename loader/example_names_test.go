package loader_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/dwarfdump/dwarfdump/loader"
)

func ExampleDemangle() {
	const symbol = "_ZZ4mainENKUliE_clEi.cold"
	fmt.Println(loader.Demangle(symbol, loader.DemangleLLVM))
	fmt.Println(loader.Demangle(symbol, loader.DemangleGNU))
	// Output:
	// main::'lambda'(int)::operator()(int) const (.cold)
	// main::{lambda(int)#1}::operator()(int) const [clone .cold]
}

func ExampleFile_Suggest() {
	f, err := loader.Open("../testdata/fixtures/gcc-c-v5/input")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()
	const name = "struct Pakcet"
	if _, err := f.Layouts(name); errors.Is(err, loader.ErrNotFound) {
		fmt.Println(f.Suggest(name))
	}
	// Output: [Packet] <nil>
}
