package main

import (
	"github.com/spf13/pflag"

	"github.com/dwarfdump/dwarfdump/internal/answer"
)

func (o *options) variableFlags(f *pflag.FlagSet) {
	o.questionFlag(f, "vars", "the variables in scope at `ADDR`, and where each lives", about(answer.Vars))
}
