package loader_test

import (
	"fmt"
	"log"

	"github.com/dwarfdump/dwarfdump/loader"
)

func ExampleFile_Lookup() {
	f, err := loader.Open("../testdata/fixtures/gcc-cxx-v5-types/input")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()

	entries, err := f.Lookup("Circle::area")
	if err != nil {
		log.Fatal(err)
	}
	name, err := entries[0].Name() // the definition comes first
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(entries[0].Tag(), name)
	// Output: Subprogram geo::Circle::area
}

func ExampleFile_Layouts() {
	f, err := loader.Open("../testdata/fixtures/gcc-c-v5-types/input")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()

	layouts, err := f.Layouts("struct Packet")
	if err != nil {
		log.Fatal(err)
	}
	for _, m := range layouts[0].Members {
		fmt.Printf("%-18s %3d %2d\n", m.Declaration, m.BitOffset, m.BitSize)
	}
	// Output:
	// u32 kind             0  3
	// u32 length           3 13
	// u32 flags           16 16
	// enum Color color    32 32
	// union Value value   64 32
	// struct Point at     96 64
	// char tag[4]        160 32
}

func ExampleFile_MembersAt() {
	f, err := loader.Open("../testdata/fixtures/gcc-c-v5-types/input")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()

	members, err := f.MembersAt("Packet.at.y")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(members[0].Size, "bytes at offset", members[0].Offset)
	// Output: 4 bytes at offset 16
}

func ExampleEntry_Layout() {
	f, err := loader.Open("../testdata/fixtures/gcc-c-v5-types/input")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()

	entries, err := f.Lookup("Color")
	if err != nil {
		log.Fatal(err)
	}
	layout, err := entries[0].Layout()
	if err != nil {
		log.Fatal(err)
	}
	for _, e := range layout.Enumerators {
		fmt.Println(e.Name, e.Value)
	}
	// Output:
	// RED 1
	// GREEN 2
	// BLUE 70000
}
