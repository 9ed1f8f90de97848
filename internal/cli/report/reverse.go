package report

import (
	"fmt"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/cli/symbolize"
	"github.com/dwarfdump/dwarfdump/loader"
)

// Line prints the address of each statement at FILE:LINE, and the outermost function there. It fails
// if fileLine is malformed, or [loader.File.Addresses] does.
func Line(w *text.Writer, f *loader.File, fileLine string, format Format) error {
	file, line, ok := symbolize.CutLine(fileLine)
	if !ok {
		return fmt.Errorf("%q is not a source line: want FILE:LINE, such as main.c:12", fileLine)
	}
	found, err := f.Addresses(file, line)
	if err != nil {
		return err
	}
	for _, at := range found {
		frames, err := work.Optional(f.FramesAt(at))
		w.Warn(err)
		if format.JSON {
			r := format.record(w)
			recordAddress(&r, "address", at)
			endWithFrames(w, &r, frames, err, format)
		} else {
			printAddress(w, at)
			if len(frames) > 0 {
				w.String(" in ")
				printFunction(w, &frames[len(frames)-1], format)
			}
			w.Byte('\n')
		}
		if !w.Spill() {
			break
		}
	}
	return nil
}

func printAddress(w *text.Writer, at loader.Address) {
	styled(w, text.Address, text.Safe(at.String()))
}

// Inlined prints each inlined copy of a function, with its ranges and the calls that lead to it.
// The error for an unknown name suggests similar ones.
func Inlined(w *text.Writer, f *loader.File, name string, format Format) error {
	sites, err := f.InlineSites(name)
	for i := 0; i < len(sites) && w.Spill(); i++ {
		if format.JSON {
			printSiteJSON(w, &sites[i], format)
		} else {
			printSite(w, &sites[i], format)
		}
	}
	return withNearFunctions(err, f, name)
}

func printSite(w *text.Writer, site *loader.InlineSite, format Format) {
	w.Safe([]byte(format.functionName(site.Function, site.LinkageName)))
	for _, r := range site.Ranges {
		w.String(" [")
		printAddress(w, r.Start)
		w.String(", ")
		printAddress(w, r.End)
		w.Byte(')')
	}
	w.Byte('\n')
	for i := range site.Callers {
		w.String("  inlined into ")
		printFunction(w, &site.Callers[i], format)
		w.String(" at ")
		printPosition(w, &site.Callers[i])
		w.Byte('\n')
		w.Spill()
	}
}

func printSiteJSON(w *text.Writer, site *loader.InlineSite, format Format) {
	r := format.record(w)
	recordNames(&r, site.Function, site.LinkageName, format)
	recordRanges(w, &r, site.Ranges)
	recordFrames(w, &r, "callers", site.Callers, format)
	r.End()
}
