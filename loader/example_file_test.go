package loader_test

import (
	"context"
	"debug/dwarf"
	"errors"
	"fmt"
	"log"
	"path/filepath"

	"github.com/dwarfdump/dwarfdump/loader"
)

// The program's types are in type units, in .dwo files. Its Data reads like any other.
func ExampleOpen() {
	f, err := loader.Open("../testdata/fixtures/gcc-cxx-v5-split-types/input")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()
	data, err := f.DWARF()
	if err != nil {
		log.Fatal(err)
	}
	for r := data.Reader(); ; {
		e, err := r.Next()
		if err != nil || e == nil {
			log.Fatal("g_point is not there: ", err)
		}
		if e.Val(dwarf.AttrName) == "g_point" {
			typ, err := data.Type(e.Val(dwarf.AttrType).(dwarf.Offset))
			if err != nil {
				log.Fatal(err)
			}
			fmt.Println(typ.(*dwarf.StructType).Defn())
			return
		}
	}
	// Output: struct Point {x i32@0; y i32@4}
}

// A stripped binary finds its debug file and its dwz file in an unpacked package.
func ExampleConfig() {
	const dir = "../testdata/fixtures/gcc-c-v5-dwz-distro"
	config := loader.Config{DebugDirs: []string{dir + "/debug-root"}}
	f, err := config.Open(context.Background(), dir+"/input")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()
	searches, err := f.Searches()
	if err != nil {
		log.Fatal(err)
	}
	for _, s := range searches {
		fmt.Println(s.Kind, "found:", s.Found != "")
	}
	// Output:
	// debug file found: true
	// supplementary file found: true
}

func ExampleFile_Units() {
	f, err := loader.Open("../testdata/fixtures/clang-c-v5-dwp-llvm/input")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()
	for u, err := range f.Units() {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(u.Kind, u.Name, "in", filepath.Base(u.File))
	}
	// Output:
	// skeleton a.dwo in input
	// skeleton b.dwo in input
	// split_compile src/a.c in input.dwp
	// split_compile src/b.c in input.dwp
}

func ExampleFile_Sections() {
	f, err := loader.Open("../testdata/fixtures/gcc-c-v5-zstd/input")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()
	for _, s := range f.Sections() {
		if s.Name == ".debug_info" {
			data, err := s.Data()
			if err != nil {
				log.Fatal(err)
			}
			fmt.Println(s.Compression, "DWARF version", data[4])
		}
	}
	// Output: COMPRESS_ZSTD DWARF version 5
}

func ExampleFile_TypeBySignature() {
	f, err := loader.Open("../testdata/fixtures/gcc-c-v4-types/input")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()
	data, err := f.DWARF()
	if err != nil {
		log.Fatal(err)
	}
	for u, err := range f.Units() {
		if err != nil {
			log.Fatal(err)
		}
		if u.Kind != loader.TypeUnit || u.Name != "List" {
			continue
		}
		entry, err := f.TypeBySignature(u.ID)
		if err != nil {
			log.Fatal(err)
		}
		offset, err := entry.Offset()
		if err != nil {
			log.Fatal(err)
		}
		typ, err := data.Type(offset)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(typ.(*dwarf.StructType).Defn())
	}
	// Output: struct List {head *struct Node@0; tail *struct Node@8}
}

func ExampleMissingError() {
	config := loader.Config{DebugDirs: []string{"/nowhere"}}
	f, err := config.Open(context.Background(), "../testdata/fixtures/gcc-c-v5-buildid/input")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()
	_, err = f.DWARF()
	if missing, ok := errors.AsType[*loader.MissingError](err); ok {
		fmt.Println("missing:", missing.Kind)
		for _, attempt := range missing.Tried {
			fmt.Println(filepath.ToSlash(filepath.Dir(filepath.Dir(attempt.Path)))+":", attempt.Refusal)
		}
	}
	// Output:
	// missing: debug file
	// /nowhere/.build-id: no such file
}
