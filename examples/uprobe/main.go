// Uprobe plans the probes that catch every call of a function: one for each copy of it, and one
// for each place where it was inlined. It prints the file offset that the kernel wants, and where
// each parameter can be read there. An indirect function, such as libc's strlen, is picked among several
// at load time. For one of those Uprobe plans no probe, and says why.
//
//	go run ./examples/uprobe PROGRAM FUNCTION
package main

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/dwarfdump/dwarfdump/loader"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: uprobe PROGRAM FUNCTION")
	}
	if err := plan(os.Stdout, os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func plan(out io.Writer, path, name string) error {
	// Open the program itself, since only it has file offsets. If it is stripped, Open finds its debug file.
	f, err := loader.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()

	// One function of the source may have many copies: clones, instances of a template, and inlined calls.
	copies, err := f.FunctionsNamed(name)
	if err != nil {
		return err
	}
	var missed []error
	for _, fn := range copies {
		indirect, err := resolvedBy(f, fn, name)
		if err != nil {
			return err
		}
		if indirect != "" {
			missed = append(missed, fmt.Errorf("no probe for %q, which is an indirect function: its resolver %q runs "+
				"only at load time, to pick the function that calls reach; probe the one that it picks", indirect, fn.Name))
		} else if err := probe(out, f, fn); err != nil {
			return err
		}
	}
	return errors.Join(missed...)
}

// resolvedBy returns the name and version of the indirect function that has fn as its resolver. It returns "" if
// there is none. It also does so if the user typed the resolver's own name, and so wants a probe on the resolver.
func resolvedBy(f *loader.File, fn loader.Function, asked string) (string, error) {
	symbols, err := f.SymbolsAt(fn.Start)
	if fn.Inlined || errors.Is(err, loader.ErrNotFound) {
		return "", nil
	}
	for _, s := range symbols {
		switch {
		case s.Type != elf.STT_GNU_IFUNC, fn.Name == asked && s.Name != fn.LinkageName:
		case s.DefaultVersion:
			return s.Name + "@@" + s.Version, nil
		case s.Version != "":
			return s.Name + "@" + s.Version, nil
		default:
			return s.Name, nil
		}
	}
	return "", err
}

func probe(out io.Writer, f *loader.File, fn loader.Function) error {
	// Unoptimised code stores its parameters during the prologue, and their locations hold only after it.
	at := fn.PrologueEnd
	offset, err := f.FileOffset(at)
	if err != nil {
		return err
	}
	how := "called"
	if fn.Inlined {
		how = "inlined"
	}
	fmt.Fprintf(out, "%#x %q %s\n", offset, fn.Name, how)

	// A variable moves about in optimised code, so ask for the locations at the probe's address.
	variables, err := fn.Entry.VariablesAt(at)
	if err != nil {
		return err
	}
	for _, v := range variables {
		if !v.Parameter || v.Result {
			continue
		}
		size, err := loader.Type{Entry: v.Type}.Size()
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "\t%q %q, %d bytes, %q\n", v.Name, v.TypeName, size, v.Location)

		// A tracer copies each piece to its own offset. Adding up their sizes would miss Go's padding.
		for _, p := range v.Location.Pieces {
			fmt.Fprintf(out, "\t\tbits %d to %d, %q\n", p.ValueBitOffset, p.ValueBitOffset+p.BitSize, p.Location)
		}
	}
	return nil
}
