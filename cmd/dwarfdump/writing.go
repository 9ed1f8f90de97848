package main

// This file has the tasks that convert a FILE into a file of another format.

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/cli/mapped"
	"github.com/dwarfdump/dwarfdump/loader"
	"github.com/dwarfdump/dwarfdump/loader/gsym"
)

func checkConversion(o *options) error {
	switch {
	case !slices.Contains(o.given, "output"):
		return fmt.Errorf("%v needs -o, to name the file that it writes", o.task)
	case len(o.files) > 1:
		return fmt.Errorf("%v converts one FILE, but %d are given", o.task, len(o.files))
	case o.entries.JSON:
		return fmt.Errorf("%v writes a binary file, which has no JSON form", o.task)
	}
	return nil
}

// convert returns a task.run that lets the function write make the output from the one FILE.
func convert(write func(io.Writer, question) error) func(*session) error {
	return func(s *session) error {
		if isScreen(s.out.file) {
			return errors.New(s.out.name + ": it is a terminal, and the output is binary")
		}
		opener := s.opener()
		opener.Config.NoDemangle = true
		// A missing companion is an error here, since nothing in the output would show that a part is missing.
		opener.Config.AllowMissing, opener.Searched = false, nil
		return s.useInput(opener, s.files[0], func(f *mapped.File, path string) error {
			if err := f.Fetch(); err != nil { // first, since a download shows progress of its own
				return err
			}
			s.console.setActivity("converting " + path)
			return write(s.out, s.question(f, path))
		})
	}
}

func writeGSYM(w io.Writer, q question) error {
	if errors.Is(q.file.CheckDWARF(), loader.ErrNoDWARF) && q.hasCodeBesideGo() {
		q.console.notice(q.path + ": no debug information was found, so only the functions of Go have lines, and not those of C")
	}
	return gsym.Write(w, q.file)
}
