package report

import (
	"errors"
	"io"
	"strings"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/cli/process"
	"github.com/dwarfdump/dwarfdump/internal/cli/symbolize"
	"github.com/dwarfdump/dwarfdump/loader"
)

// annotationPrefix starts each line that Annotate adds.
const annotationPrefix = "        => "

// Annotate copies a crash report from the reader to w: that of the kernel, glibc's backtrace_symbols, a sanitizer,
// systemd-coredump or Android. After each line that has an address it adds a line for each frame there.
// [process.CrashReport] chooses the file of each line. If none fits, or a symbol is unknown, the line
// is left alone and the function notice gets the reason. Annotate fails only if reading fails.
func Annotate(w *text.Writer, modules *process.Modules, files []string, in io.Reader, format Format,
	notice func(string)) error {
	protocol, finish := process.CrashReport(w, modules, files, notice)
	var knewLine atomic.Bool
	protocol.Print = func(w *text.Writer, r *symbolize.Request[process.CrashLine], frames []loader.Frame, err error) {
		if r.Module != nil || r.Err != nil {
			knewLine.Store(true)
		}
		if format.JSON {
			printAnnotatedJSON(w, r, frames, err, format)
		} else {
			printAnnotated(w, &r.Data, frames, format)
		}
		// Flushing first puts the message after the line that it is about.
		_, lacksFile := errors.AsType[*symbolize.NameError](err)
		switch {
		case r.Err != nil && w.Flush() == nil:
			notice(r.Err.Error())
		case lacksFile && w.Flush() == nil:
			notice(err.Error())
		default:
			r.Module.Warn(w, err)
		}
	}
	err := protocol.Answer(w, nil, in)
	if err != nil || w.Err() != nil {
		return err
	}
	finish()
	if !knewLine.Load() {
		notice("no line of the input has an address in a known form: want a kernel's oops or segfault line, " +
			"or a stack from glibc, a sanitizer, systemd-coredump or Android. For bare addresses use --symbolize")
	}
	return nil
}

// printAnnotated prints a line of the report, and then its frames with the same line ending.
func printAnnotated(w *text.Writer, line *process.CrashLine, frames []loader.Frame, format Format) {
	if !line.Continues {
		w.Buf = append(w.Buf, line.Text...)
	}
	if len(frames) == 0 {
		return
	}
	before, after := "", "\n" // around each frame
	switch {
	case strings.HasSuffix(line.Text, "\r\n"):
		after = "\r\n"
	case strings.HasSuffix(line.Text, "\r"):
		after = "\r"
	case strings.HasSuffix(line.Text, "\n"):
	case len(line.Part) == len(line.Text):
		w.String(after)
	default: // whether another part of the line has added an ending is not known
		before, after = after, before
	}
	for i := range frames {
		w.String(before + annotationPrefix)
		printFrame(w, &frames[i], format)
		if line.Label != "" {
			w.String(" (" + line.Label + ")")
		}
		w.String(after)
		w.Spill()
	}
}

func printAnnotatedJSON(w *text.Writer, r *symbolize.Request[process.CrashLine], frames []loader.Frame, err error, format Format) {
	record := w.Record()
	record.String("text", r.Data.Part)
	err = work.WorstError(r.Err, err)
	if r.Module != nil && err == nil {
		record.String("module", r.Module.Path)
		recordAddress(&record, "address", r.At)
	}
	endWithFrames(w, &record, frames, err, format)
}
