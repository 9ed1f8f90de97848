package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"

	"github.com/dwarfdump/dwarfdump/loader"
	"github.com/dwarfdump/dwarfdump/loader/gsym"
)

// openGSYM opens the GSYM file of the program at path, which it writes unless dir has one. Files there are named
// by build ID and not by path, since a deployment puts another build at the same path.
func openGSYM(ctx context.Context, dir, path string) (*gsym.File, error) {
	program, err := loader.Config{AllowMissing: true, NoDemangle: true}.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer program.Close()
	program = program.WithContext(ctx)
	id, err := program.BuildID()
	if err != nil {
		return nil, err
	}
	config, stored := gsym.Config{BuildID: id}, filepath.Join(dir, fmt.Sprintf("%x.gsym", id))
	if f, err := config.Open(stored); err == nil {
		return f, nil
	} else if !errors.Is(err, fs.ErrNotExist) {
		log.Printf("%q; writing it anew", err)
	}

	draft, err := os.CreateTemp(dir, "*.draft")
	if err != nil {
		return nil, err
	}
	defer os.Remove(draft.Name()) // an open gsym.File outlives its path
	if err := errors.Join(gsym.Write(draft, program), draft.Sync(), draft.Close()); err != nil {
		return nil, err
	}
	if len(id) == 0 || !isComplete(program) { // what is missing may be installed later
		return config.Open(draft.Name())
	}
	if err := os.Rename(draft.Name(), stored); err != nil {
		return nil, err
	}
	return config.Open(stored)
}

// isComplete reports whether a program has DWARF, and all its companions were found.
func isComplete(program *loader.File) bool {
	searches, err := program.Searches()
	return err == nil && program.CheckDWARF() == nil && !slices.ContainsFunc(searches, func(s loader.Search) bool { return s.Found == "" })
}
