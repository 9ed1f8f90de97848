package dropin

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/loader"
)

// hasAddress reports whether the line of a request gave its address as a number.
func hasAddress(r *llvmRequest) bool {
	return r.Data.symbol == "" && (r.Err == nil || r.Err == errFrameRequest)
}

// start returns where the function of the frame with that index starts, or zero if that was not looked up.
func (e *llvmData) start(frame int) functionStart {
	if e.details == nil || frame >= len(e.details.starts) {
		return functionStart{}
	}
	return e.details.starts[frame]
}

func (e *llvmData) variable() variable {
	if e.details == nil {
		return variable{}
	}
	return e.details.variable
}

// printPlain prints an answer in the style LLVM or GNU.
func (s *session) printPlain(w *text.Writer, r *llvmRequest, frames []loader.Frame) {
	if s.addresses && hasAddress(r) {
		w.Hex(r.Data.address, 1)
		s.endField(w, ": ")
	}
	switch r.Data.command {
	case commandData:
		printVariable(w, r.Data.variable())
	case commandFrame:
		w.String(unknown + "\n")
	default:
		if len(frames) == 0 {
			frames = []loader.Frame{{}}
		}
		for i := range frames {
			s.printFrame(w, &frames[i], r.Data.start(i), i > 0 && r.Data.symbol == "")
			w.Spill()
		}
	}
	if s.style == styleLLVM {
		w.Byte('\n')
	}
}

func printVariable(w *text.Writer, v variable) {
	printOrUnknown(w, v.name)
	w.Printf("\n%d %d\n", v.start, v.size)
	printOrUnknown(w, v.file)
	if v.file == "" {
		w.String(":?\n")
	} else {
		w.Printf(":%d\n", v.line)
	}
}

// printFrame prints one frame. isCaller says that the frame before was inlined into this one.
func (s *session) printFrame(w *text.Writer, frame *loader.Frame, start functionStart, isCaller bool) {
	if s.functions != namesNone {
		if s.pretty && isCaller {
			w.String(" (inlined by) ")
		}
		printOrUnknown(w, frame.Function)
		s.endField(w, " at ")
	}
	if s.verbose {
		s.printVerbose(w, frame, start)
		return
	}
	printOrUnknown(w, s.displayFile(frame.File))
	w.Byte(':')
	w.Int(int64(frame.Line))
	if s.style == styleGNU {
		printDiscriminator(w, frame)
	} else {
		w.Byte(':')
		w.Int(int64(frame.Column))
	}
	w.Byte('\n')
	if s.contextLines > 0 {
		w.String(s.sourceLines(frame))
	}
}

func (s *session) printVerbose(w *text.Writer, frame *loader.Frame, start functionStart) {
	w.String("  Filename: ")
	printOrUnknown(w, s.displayFile(frame.File))
	w.Byte('\n')
	if start.line != 0 {
		w.String("  Function start filename: ")
		w.Safe([]byte(s.displayFile(start.file)))
		w.Printf("\n  Function start line: %d\n", start.line)
	}
	if start.hasAddress {
		w.Printf("  Function start address: %#x\n", start.address)
	}
	w.Printf("  Line: %d\n  Column: %d\n", frame.Line, frame.Column)
	if frame.Discriminator != 0 {
		w.Printf("  Discriminator: %d\n", frame.Discriminator)
	}
}

// sourceLines returns the lines of source around a frame's position, numbered and escaped for a terminal.
// If the source file cannot be read it returns "", since LLVM's tools are silent then too.
func (s *session) sourceLines(frame *loader.Frame) string {
	stat, err := os.Stat(frame.File)
	if err != nil || !stat.Mode().IsRegular() || frame.Line == 0 {
		return ""
	}
	file, err := os.Open(frame.File)
	if err != nil {
		return ""
	}
	defer file.Close()
	count := min(s.contextLines, math.MaxInt32/2)
	first := max(frame.Line-count/2, 1)
	last := first + count - 1
	width := int(math.Ceil(math.Log10(float64(last)))) // as in LLVM, one digit short for 10, 100 and so on
	var out strings.Builder
	lines := bufio.NewScanner(file)
	for n := 1; n <= last && lines.Scan(); n++ {
		if n < first {
			continue
		}
		mark := ' '
		if n == frame.Line {
			mark = '>'
		}
		cells := strings.Split(lines.Text(), "\t")
		for i, cell := range cells {
			cells[i] = text.Safe(cell)
		}
		fmt.Fprintf(&out, "%*d %c: %s\n", width, n, mark, strings.Join(cells, "\t"))
	}
	return out.String()
}

// printJSON prints an answer as one object. If inList is true the object is an element of a list, which
// the first request opens and endList closes.
func (s *session) printJSON(w *text.Writer, r *llvmRequest, frames []loader.Frame, err error, inList bool) {
	indent := ""
	if inList {
		if r.Data.isFirst {
			w.Byte('[')
		} else {
			w.Byte(',')
		}
		if s.pretty {
			indent = "  "
			w.String("\n" + indent)
		}
	}
	begin := len(w.Buf)
	record := w.Record()
	s.recordAnswer(&record, r, frames, err)
	record.End()
	if inList {
		w.Buf = w.Buf[:len(w.Buf)-1] // drop the newline that End wrote
	}
	if s.pretty {
		var indented bytes.Buffer
		w.Warn(json.Indent(&indented, w.Buf[begin:], indent, "  "))
		w.Buf = append(w.Buf[:begin], indented.Bytes()...)
	}
}

func (s *session) endList(w *text.Writer) {
	if s.pretty {
		w.Byte('\n')
	}
	w.String("]\n")
}

// recordAnswer writes the keys of an answer, in alphabetical order as LLVM does.
func (s *session) recordAnswer(record *text.Record, r *llvmRequest, frames []loader.Frame, err error) {
	if hasAddress(r) {
		record.Hex("Address", r.Data.address, 1)
	}
	if r.Err == errFrameRequest {
		err = r.Err
	}
	isCode := err == nil && r.Data.command == commandCode
	switch {
	case err != nil:
		record.Object("Error")
		record.String("Message", err.Error())
		record.EndObject()
	case !isCode:
		v := r.Data.variable()
		record.Object("Data")
		record.String("Name", v.name)
		record.Hex("Size", v.size, 1)
		record.Hex("Start", v.start, 1)
		record.EndObject()
	case r.Data.symbol != "":
		s.recordFrames(record, "Loc", r, frames)
	}
	record.String("ModuleName", r.Data.file)
	switch {
	case r.Data.symbol != "":
		record.String("SymName", r.Data.symbol)
	case isCode:
		if len(frames) == 0 {
			frames = []loader.Frame{{}}
		}
		s.recordFrames(record, "Symbol", r, frames)
	}
}

func (s *session) recordFrames(record *text.Record, key string, r *llvmRequest, frames []loader.Frame) {
	record.List(key)
	for i := range frames {
		frame, start := &frames[i], r.Data.start(i)
		record.Object(text.Element)
		record.Int("Column", int64(frame.Column))
		record.Int("Discriminator", int64(frame.Discriminator))
		record.String("FileName", s.displayFile(frame.File))
		record.String("FunctionName", frame.Function)
		record.Int("Line", int64(frame.Line))
		if s.contextLines > 0 && r.Data.symbol == "" {
			if source := s.sourceLines(frame); source != "" {
				record.String("Source", source)
			}
		}
		if start.hasAddress {
			record.Hex("StartAddress", start.address, 1)
		} else {
			record.String("StartAddress", "")
		}
		record.String("StartFileName", s.displayFile(start.file))
		record.Int("StartLine", int64(start.line))
		record.EndObject()
	}
	record.EndList()
}
