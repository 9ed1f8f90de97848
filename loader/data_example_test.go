package loader_test

import (
	"debug/dwarf"
	"fmt"
	"log"
	"path"

	"github.com/dwarfdump/dwarfdump/loader"
)

// The methods of debug/dwarf find a line, though the unit's entries are in a .dwo file.
func ExampleFile_DWARF() {
	f, err := loader.Open("../testdata/fixtures/gcc-c-v5-split-O2/input")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()
	data, err := f.DWARF()
	if err != nil {
		log.Fatal(err)
	}
	const pc = 0x1080
	root, err := data.Reader().SeekPC(pc)
	if err != nil {
		log.Fatal(err)
	}
	lines, err := data.LineReader(root)
	if err != nil {
		log.Fatal(err)
	}
	var row dwarf.LineEntry
	if err := lines.SeekPC(pc, &row); err != nil {
		log.Fatal(err)
	}
	fmt.Println(path.Base(row.File.Name), row.Line)
	// Output: a.c 33
}

// After elf.Open, Data.Type fails on this struct, since it does not know char16_t.
func ExampleFile_DWARF_types() {
	f, err := loader.Open("../testdata/fixtures/gcc-cxx-v5/input")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()
	data, err := f.DWARF()
	if err != nil {
		log.Fatal(err)
	}
	found, err := f.Lookup("geo::Text")
	if err != nil {
		log.Fatal(err)
	}
	offset, err := found[0].Offset()
	if err != nil {
		log.Fatal(err)
	}
	typ, err := data.Type(offset)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(typ.(*dwarf.StructType).Defn())
	// Output: struct Text {first char16_t@0; second char16_t@2}
}
