package main

import (
	"context"
	"io"
	"os"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/answer"
	"github.com/dwarfdump/dwarfdump/internal/text"
	"github.com/dwarfdump/dwarfdump/loader"
)

// A question is a task that goes through the public API, and takes an archive as one program.
type question func(s *session, f *loader.File, name string) error

var questions = map[string]question{
	"layout":    about(answer.Layout),
	"line":      about(answer.Line),
	"inlined":   about(answer.Inlined),
	"vars":      about(answer.Vars),
	"symbolize": (*session).symbolize,
	"explain": func(s *session, f *loader.File, name string) error {
		return answer.Explain(s.out.Writer, f, name, s.format())
	},
	"units": func(s *session, f *loader.File, _ string) error {
		answer.Units(s.out.Writer, f, s.format())
		return nil
	},
}

// about adapts an answer that takes the flag's value.
func about(ask func(*text.Writer, *loader.File, string, answer.Format) error) question {
	return func(s *session, f *loader.File, _ string) error { return ask(s.out.Writer, f, s.question, s.format()) }
}

func (s *session) format() answer.Format {
	return answer.Format{JSON: s.entries.JSON, NoDemangle: s.noDemangle}
}

func (s *session) answer(ctx context.Context, in input, ask question) (err error) {
	var f *loader.File
	if in.piped != nil {
		f, err = s.config.NewFile(ctx, in.name, in.piped, in.piped.Size())
	} else {
		f, err = s.config.Open(ctx, in.name)
	}
	if err != nil {
		return err
	}
	err = ask(s, f, in.name)
	f.Close() // not deferred: after a fault, goroutines may still be reading the mapping
	return err
}

func (s *session) symbolize(f *loader.File, _ string) error {
	var addresses io.Reader = os.Stdin
	if s.question == omitted {
		s.console.doing("") // waiting for input is not work
	} else if _, err := loader.ParseAddress(s.question); err != nil {
		return err
	} else {
		addresses = strings.NewReader(s.question)
	}
	return answer.Symbolize(s.out.Writer, f, addresses, s.format(), s.console.say)
}
