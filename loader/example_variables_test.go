package loader_test

import (
	"debug/dwarf"
	"fmt"
	"log"

	"github.com/dwarfdump/dwarfdump/loader"
)

func ExampleFile_Variables() {
	f, err := loader.Open("../testdata/fixtures/gcc-c-v5-O2/input")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()

	const addr = 0x1096 // in compute, just after an inlined call has begun
	frames, err := f.Frames(addr)
	if err != nil {
		log.Fatal(err)
	}
	variables, err := f.Variables(addr)
	if err != nil {
		log.Fatal(err)
	}
	for _, v := range variables {
		fmt.Printf("%s: %s %s is %v\n", frames[v.Frame].Function, v.TypeName, v.Name, v.Location)
	}
	// Output:
	// leaf: i32 n is in rdi
	// middle: i32 r is optimized out
	// middle: i32 n is in rdi
	// compute: i32 n is in rdi
}

func ExampleFile_VariablesAt() {
	f, err := loader.Open("../testdata/fixtures/gcc-c-v5-obj/input")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()

	variables, err := f.VariablesAt(loader.Address{Section: "fixture_cold", Offset: 0})
	if err != nil {
		log.Fatal(err)
	}
	v := variables[0]
	fmt.Println(v.Name, v.Location.Kind, v.Location.Register, v.Location.RegisterName)
	// Output: n register 5 rdi
}

func ExampleEntry_Locations() {
	f, err := loader.Open("../testdata/fixtures/gcc-c-v5-O2/input")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()

	for _, name := range []string{"g_point", "tls_first"} {
		entries, err := f.Lookup(name)
		if err != nil {
			log.Fatal(err)
		}
		locations, err := entries[0].Locations(dwarf.AttrLocation)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s is %v: %s\n", name, locations[0], locations[0].Operations)
	}
	// Output:
	// g_point is at 0x4028: DW_OP_addr 0x4028
	// tls_first is at thread-local offset 0x4: DW_OP_const8u 0x4, DW_OP_form_tls_address
}
