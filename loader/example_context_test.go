package loader_test

import (
	"context"
	"fmt"
	"log"

	"github.com/dwarfdump/dwarfdump/loader"
)

func ExampleFile_WithContext() {
	f, err := loader.Open("../testdata/fixtures/gcc-c-v5/input")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_, err = f.WithContext(ctx).Lookup("main")
	fmt.Println(err)
	found, err := f.Lookup("main") // other callers are not affected
	fmt.Println(len(found), err)
	// Output:
	// context canceled
	// 1 <nil>
}

func ExampleSection_WithContext() {
	f, err := loader.Open("../testdata/fixtures/gcc-c-v5-zstd/input")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()
	ctx := context.Background()
	for _, s := range f.WithContext(ctx).Sections() {
		if s.Err != nil { // the list is incomplete
			log.Fatal(s.Err)
		}
		if s.Name == ".debug_info" {
			data, err := s.WithContext(ctx).Data()
			fmt.Println(uint64(len(data)) == s.Size, err)
		}
	}
	// Output: true <nil>
}
