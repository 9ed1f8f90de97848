package main

import (
	"github.com/spf13/pflag"

	"github.com/dwarfdump/dwarfdump/internal/answer"
)

func (o *options) typeFlags(f *pflag.FlagSet) {
	o.questionFlag(f, "layout", "offsets, sizes and holes of the type `NAME`, or of NAME.a.b", about(answer.Layout))
}
