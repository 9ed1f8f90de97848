package dropin

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/cli/mapped"
	"github.com/dwarfdump/dwarfdump/loader"
)

// sourceAround returns the numbered lines of source around the position of a frame at an address. The text that the compiler
// embedded wins over the source file. If that file cannot be read it returns "", since LLVM's tools are silent then too.
func (s *session) sourceAround(f *mapped.File, at loader.Address, frame *loader.Frame) (string, error) {
	if frame.Line == 0 {
		return "", nil
	}
	if f.GSYM == nil {
		if embedded, err := work.Optional(f.EmbeddedSource(at, frame.File)); embedded != "" || err != nil {
			return numberedLines(strings.NewReader(embedded), frame.Line, s.contextLines), err
		}
	}
	file, err := openRegular(frame.File)
	if err != nil {
		return "", nil
	}
	defer file.Close()
	return numberedLines(file, frame.Line, s.contextLines), nil
}

// numberedLines returns count lines of source, with a mark at the given line in their middle.
func numberedLines(source io.Reader, line, count int) string {
	const longestLine = 16 << 20
	count = min(count, math.MaxInt32/2)
	first := max(line-count/2, 1)
	last := first + count - 1
	width := int(math.Ceil(math.Log10(float64(last)))) // as in LLVM, one digit short for 10, 100 and so on
	var out strings.Builder
	lines := bufio.NewScanner(source)
	lines.Buffer(nil, longestLine)
	for n := 1; n <= last && lines.Scan(); n++ {
		mark := ' '
		if n == line {
			mark = '>'
		}
		if n >= first {
			fmt.Fprintf(&out, "%*d %c: %s\n", width, n, mark, lines.Bytes())
		}
	}
	return out.String()
}
