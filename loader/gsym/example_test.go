package gsym_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/dwarfdump/dwarfdump/loader"
	"github.com/dwarfdump/dwarfdump/loader/gsym"
)

func Example() {
	program, err := loader.Open("../../testdata/fixtures/gcc-c-v5-O2/input")
	if err != nil {
		log.Fatal(err)
	}
	defer program.Close()
	var converted bytes.Buffer // or a file, for gsym.Open
	if err := gsym.Write(&converted, program); err != nil {
		log.Fatal(err)
	}

	f, err := gsym.Config{}.New("input.gsym", converted.Bytes())
	if err != nil {
		log.Fatal(err)
	}
	frames, err := f.Frames(0x108b)
	if err != nil {
		log.Fatal(err)
	}
	for _, frame := range frames {
		fmt.Printf("%s at %s:%d\n", frame.Function, frame.File, frame.Line)
	}
	// Output:
	// leaf at ./src/a.c:22
	// middle at ./src/a.c:27
	// compute at ./src/a.c:34
}
