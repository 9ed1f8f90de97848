package symbolize

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/loader"
)

// sourceLine matches FILE:LINE. A column may follow, as it does in the messages of compilers and in our own answers.
var sourceLine = regexp.MustCompile(`^(.*?[^:]):\s*0*([1-9]\d*)(?::\d+)?\s*$`)

// CutLine splits FILE:LINE or FILE:LINE:COLUMN, and drops the column. It returns false for any other text.
func CutLine(text string) (file string, line int, ok bool) {
	if !strings.Contains(text, ":") { // spares most names the regular expression
		return "", 0, false
	}
	match := sourceLine.FindStringSubmatch(text)
	if match == nil {
		return "", 0, false
	}
	line, err := strconv.Atoi(match[2])
	return match[1], line, err == nil
}

// copiesOfLine returns an address for each copy of a source line's code: the one at which a debugger would stop. A line
// has several copies if its function was inlined or cloned, or is a template.
func copiesOfLine(f *loader.File, file string, line int) (copies []loader.Symbol, _ error) {
	statements, err := f.Addresses(file, line)
	if errors.Is(err, loader.ErrNotFound) || errors.Is(err, loader.ErrNoDWARF) {
		return nil, &NameError{Message: err.Error(), Absent: true}
	}
	if err != nil {
		return nil, err
	}
	type copyKey struct {
		entry loader.Entry
		start loader.Address // for a function that has no entry
	}
	indexes := map[copyKey]int{}
	for _, at := range statements {
		frames, err := work.Optional(f.FramesAt(at))
		if err != nil {
			return nil, err
		}
		frame := frameOfLine(frames, line)
		key := copyKey{frame.Entry, frame.Start}
		i, isKnown := indexes[key]
		if !isKnown {
			indexes[key], copies = len(copies), append(copies, loader.Symbol{Address: at})
			continue
		}
		isBetter, err := isBetterStop(&frame, at, copies[i].Address)
		if err != nil {
			return nil, err
		}
		if isBetter {
			copies[i].Address = at
		}
	}
	return copies, nil
}

// frameOfLine returns the frame of the function that has a line, among those at one of the line's addresses. If several
// statements start there, no frame may name the line. It is then taken for that of the nearest function above it.
func frameOfLine(frames []loader.Frame, line int) (best loader.Frame) {
	if i := slices.IndexFunc(frames, func(f loader.Frame) bool { return f.Line == line }); i >= 0 {
		return frames[i]
	}
	for i, frame := range frames {
		if i == 0 || uint(line-frame.StartLine) < uint(line-best.StartLine) {
			best = frame
		}
	}
	return best
}

// isBetterStop reports whether at should replace the lower address earlier, in the function of a frame. The function's main
// code wins over rarely run code that lies below it. The end of the prologue wins over its start, where variables are not in place yet.
func isBetterStop(frame *loader.Frame, at, earlier loader.Address) (bool, error) {
	if earlier != frame.Start || frame.Entry == (loader.Entry{}) {
		return !frame.Inlined && earlier.Offset < frame.Start.Offset && frame.Start.Offset <= at.Offset, nil
	}
	function, err := work.Optional(frame.Entry.Function())
	return function.PrologueEnd == at, err
}
