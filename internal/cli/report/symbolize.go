package report

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/cli/mapped"
	"github.com/dwarfdump/dwarfdump/internal/cli/process"
	"github.com/dwarfdump/dwarfdump/internal/cli/symbolize"
	"github.com/dwarfdump/dwarfdump/loader"
)

// Addresses are the input of --symbolize: the values of the flag, or if there are none each line of In.
type Addresses struct {
	Values []string
	In     io.Reader
	// Notice gets the messages that leave the exit status alone, such as that a line is no address.
	Notice func(string)
	// GoCode, if set, returns the addresses that a Go program's own table describes. They need no debug information.
	GoCode func() loader.Range
}

// Symbolize prints the frames at each address of f, innermost first. Each line that is not blank gets
// one answer, which is "??" if nothing is known. Symbolize fails only if asked.In cannot be read.
func Symbolize(w *text.Writer, f mapped.Source, asked Addresses, format Format) error {
	file, isELF := f.(*loader.File)
	lacksDWARF := isELF && errors.Is(file.CheckDWARF(), loader.ErrNoDWARF)
	var inTable loader.Range
	if lacksDWARF && asked.GoCode != nil {
		inTable = asked.GoCode()
	}
	var explained, unsure symbolize.Warning
	module, reader := &symbolize.Module{File: f}, &symbolize.Reader{File: f}
	var numeric symbolize.Input // stands for each line that is a number, which no answer or message repeats
	return symbolize.Protocol[*symbolize.Input]{
		Parse: func(line symbolize.Input) (r symbolize.Request[*symbolize.Input], ok bool) {
			spec, err := reader.Parse(line)
			if spec.Name == "" && spec.Notice != "" && unsure.IsFirst(w) {
				asked.Notice(spec.Notice)
			}
			if r.Data, r.Err = &numeric, err; err != nil || spec.Name != "" {
				r.Data = new(line)
			}
			if err != nil {
				return r, !line.IsBlank()
			}
			r.Ask(module, spec)
			return r, true
		},
		Print: func(w *text.Writer, r *symbolize.Request[*symbolize.Input], frames []loader.Frame, err error) {
			asked.reportBadLine(w, *r.Data, r.Err)
			asked.passNotice(w, r.Named)
			w.Warn(err)
			if lacksDWARF && r.Err == nil && err == nil && (r.At.Offset < inTable.Start.Offset || r.At.Offset >= inTable.End.Offset) && explained.IsFirst(w) {
				asked.Notice("no debug information was found, so only symbols and any line tables are used")
			}
			if !format.JSON {
				printSymbolized(w, frames, format)
				return
			}
			record := w.Record()
			recordAsked(&record, *r.Data, r.At, r.Err == nil && (err == nil || r.Named == nil))
			endWithFrames(w, &record, frames, work.WorstError(r.Err, err), format)
		},
	}.Answer(w, asked.Values, asked.In)
}

// SymbolizeProcess is [Symbolize] for the run-time addresses of a process.
func SymbolizeProcess(w *text.Writer, p *process.Process, asked Addresses, format Format) error {
	protocol := p.Protocol()
	protocol.Print = func(w *text.Writer, r *symbolize.Request[process.Address], frames []loader.Frame, err error) {
		asked.reportBadLine(w, r.Data.Input, r.Err)
		asked.passNotice(w, r.Named)
		r.Data.Warn(w, err, asked.Notice)
		if format.JSON {
			printProcessJSON(w, r, frames, err, format)
		} else {
			printSymbolized(w, frames, format)
		}
	}
	return protocol.Answer(w, asked.Values, asked.In)
}

func printProcessJSON(w *text.Writer, r *symbolize.Request[process.Address], frames []loader.Frame, err error, format Format) {
	record := w.Record()
	recordAsked(&record, r.Data.Input, loader.Address{Offset: r.Data.PC}, r.Err == nil && r.Named == nil)
	record.StringOrNull("module", r.Data.MappingName())
	if r.Data.Translated {
		recordAddress(&record, "link_address", r.At)
	}
	endWithFrames(w, &record, frames, work.WorstError(r.Err, err), format)
}

// reportBadLine reports err, which says why a line gave no address. A value of the flag or a
// NAME+OFFSET was surely meant as an address, so its error makes the exit status 1. A comment gets no
// message. Any other line may be stray text such as a heading, and gets only a notice.
func (a Addresses) reportBadLine(w *text.Writer, line symbolize.Input, err error) {
	if err == nil {
		return
	}
	_, isName := errors.AsType[*symbolize.NameError](err)
	switch {
	case line.Number == 0:
		w.Warn(err)
	case errors.Is(err, symbolize.ErrComment):
	case isName && strings.Contains(line.Text, "+"):
		w.Warn(fmt.Errorf("line %d: %w", line.Number, err))
	case w.Flush() == nil:
		a.Notice(fmt.Sprintf("line %d: %v", line.Number, err))
	}
}

// passNotice gives the Notice of an address that was asked for by name, if there is one.
func (a Addresses) passNotice(w *text.Writer, named *symbolize.Spec) {
	if named != nil && named.Notice != "" && w.Flush() == nil {
		a.Notice(named.Notice)
	}
}

// recordAsked writes the key "address". If the address is not known, its value is null and the key
// "input" has the line.
func recordAsked(r *text.Record, line symbolize.Input, at loader.Address, known bool) {
	if known {
		recordAddress(r, "address", at)
		return
	}
	r.Null("address")
	r.String("input", line.Text)
}

// printSymbolized prints two lines for each frame and then an empty one, as llvm-symbolizer does.
func printSymbolized(w *text.Writer, frames []loader.Frame, format Format) {
	if len(frames) == 0 {
		frames = []loader.Frame{{}}
	}
	for i := range frames {
		printFunction(w, &frames[i], format)
		w.Byte('\n')
		printPosition(w, &frames[i])
		w.Byte('\n')
		w.Spill()
	}
	w.Byte('\n')
}
