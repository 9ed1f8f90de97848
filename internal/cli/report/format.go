package report

import "github.com/dwarfdump/dwarfdump/internal/base/text"

// A Format says how to print an answer.
type Format struct {
	JSON       bool   // one object a line, in place of text
	NoDemangle bool   // name functions as the linker does
	Input      string // the FILE that is asked, if the command line has several
}

// record starts a line of JSON in the answer to a question about one FILE.
func (format Format) record(w *text.Writer) text.Record {
	r := w.Record()
	if format.Input != "" {
		r.String("input", format.Input)
	}
	return r
}
