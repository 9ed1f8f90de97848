package loader_test

import (
	"fmt"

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
