package main

import (
	"io"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/dwarfdump/dwarfdump/internal/answer"
	"github.com/dwarfdump/dwarfdump/loader"
)

type addressOptions struct {
	noDemangle bool
}

func (o *options) addressFlags(f *pflag.FlagSet) {
	o.questionFlag(f, "symbolize", "the frames at `ADDR`, or at each line of standard input", (*session).symbolize)
	f.Lookup("symbolize").NoOptDefVal = omitted
	o.questionFlag(f, "line", "the addresses of the statements at `FILE:LINE`", about(answer.Line))
	o.questionFlag(f, "inlined", "every place where the function `NAME` was inlined", about(answer.Inlined))
	f.BoolVar(&o.noDemangle, "no-demangle", false, "show linkage names as they are")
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
