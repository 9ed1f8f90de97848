package loader_test

import (
	"errors"
	"fmt"
	"log"
	"path"

	"github.com/dwarfdump/dwarfdump/loader"
)

func ExampleFile_Frames() {
	f, err := loader.Open("../testdata/fixtures/gcc-c-v5-O2/input")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()

	frames, err := f.Frames(0x108b)
	if err != nil {
		log.Fatal(err)
	}
	for _, frame := range frames {
		fmt.Printf("%s at %s:%d, inlined: %v\n", frame.Function, path.Base(frame.File), frame.Line, frame.Inlined)
	}
	// Output:
	// leaf at a.c:22, inlined: true
	// middle at a.c:27, inlined: true
	// compute at a.c:34, inlined: false
}

func ExampleFile_FramesAt() {
	f, err := loader.Open("../testdata/fixtures/gcc-c-v5-obj/input")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()

	frames, err := f.FramesAt(loader.Address{Section: "fixture_cold", Offset: 0})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(frames[0].Function)
	// Output: cold_path
}

func ExampleFile_CheckDWARF() {
	// This binary is stripped, and its debug file is not in the usual place.
	f, err := loader.Open("../testdata/fixtures/gcc-c-v5-buildid/input")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()

	fmt.Println(errors.Is(f.CheckDWARF(), loader.ErrNoDWARF))
	// Output: true
}

func ExampleParseAddress() {
	for _, text := range []string{"FFFFFFFF81000000", ".init.text+0x1c"} {
		addr, err := loader.ParseAddress(text)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%v has the section %q\n", addr, addr.Section)
	}
	// Output:
	// 0xffffffff81000000 has the section ""
	// .init.text+0x1c has the section ".init.text"
}

func ExampleFile_Addresses() {
	f, err := loader.Open("../testdata/fixtures/gcc-c-v5-O2/input")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()

	addresses, err := f.Addresses("a.c", 23)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(addresses)
	// Output: [0x1091]
}

func ExampleFile_InlineSites() {
	f, err := loader.Open("../testdata/fixtures/gcc-c-v5-O2/input")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()

	sites, err := f.InlineSites("leaf")
	if err != nil {
		log.Fatal(err)
	}
	for _, site := range sites {
		fmt.Println(site.Function, "starts at", site.Ranges[0].Start)
		for _, caller := range site.Callers {
			fmt.Println("called on line", caller.Line, "of", caller.Function)
		}
	}
	// Output:
	// leaf starts at 0x108b
	// called on line 27 of middle
	// called on line 34 of compute
}
