package dropin

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/loader"
)

// hasAddress reports whether the line of a request gave its address as a number.
func hasAddress(r *llvmRequest) bool {
	return r.Data.symbol == "" && (r.Err == nil || r.Err == errFrameRequest)
}

// detailsOf returns the details of the frame with that index, or zero if they were not looked up.
func (e *llvmData) detailsOf(frame int) frameDetails {
	if e.details == nil || frame >= len(e.details.frames) {
		return frameDetails{}
	}
	return e.details.frames[frame]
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
		s.printVariable(w, r.Data.variable())
	case commandFrame:
		w.String(unknown + "\n")
	default:
		if len(frames) == 0 {
			frames = []loader.Frame{{}}
		}
		for i := range frames {
			s.printFrame(w, &frames[i], r.Data.detailsOf(i), i > 0 && r.Data.symbol == "")
			w.Spill()
		}
	}
	if s.style == styleLLVM {
		w.Byte('\n')
	}
}

func (s *session) printVariable(w *text.Writer, v variable) {
	s.printOrUnknown(w, v.name)
	w.Printf("\n%d %d\n", v.start, v.size)
	s.printOrUnknown(w, v.file)
	if v.file == "" {
		w.String(":?\n")
	} else {
		w.Printf(":%d\n", v.line)
	}
}

// printFrame prints one frame. isCaller says that the frame before was inlined into this one.
func (s *session) printFrame(w *text.Writer, frame *loader.Frame, extra frameDetails, isCaller bool) {
	if s.functions != namesNone {
		if s.pretty && isCaller {
			w.String(" (inlined by) ")
		}
		s.printOrUnknown(w, frame.Function)
		s.endField(w, " at ")
	}
	if s.verbose {
		s.printVerbose(w, frame, extra)
		return
	}
	s.printOrUnknown(w, s.displayFile(frame.File))
	w.Byte(':')
	w.Int(int64(frame.Line))
	if s.style == styleGNU {
		printDiscriminator(w, frame)
	} else {
		w.Byte(':')
		w.Int(int64(frame.Column))
	}
	w.Byte('\n')
	for line := range strings.Lines(extra.source) {
		s.printLine(w, strings.TrimSuffix(line, "\n"))
	}
}

func (s *session) printVerbose(w *text.Writer, frame *loader.Frame, extra frameDetails) {
	w.String("  Filename: ")
	s.printOrUnknown(w, s.displayFile(frame.File))
	w.Byte('\n')
	if extra.line != 0 {
		w.String("  Function start filename: ")
		s.printText(w, s.displayFile(extra.file))
		w.Printf("\n  Function start line: %d\n", extra.line)
	}
	if extra.hasAddress {
		w.Printf("  Function start address: %#x\n", extra.address)
	}
	w.Printf("  Line: %d\n  Column: %d\n", frame.Line, frame.Column)
	if frame.Discriminator != 0 {
		w.Printf("  Discriminator: %d\n", frame.Discriminator)
	}
}

// printJSON prints an answer, which the function object writes as one object and a newline. If inList is true the object is an element of a list, which
// the first request opens and endList closes.
func (s *session) printJSON(w *text.Writer, r *llvmRequest, inList bool, object func()) {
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
	object()
	if inList {
		w.Buf = w.Buf[:len(w.Buf)-1] // drop the newline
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
func (s *session) recordAnswer(w *text.Writer, r *llvmRequest, frames []loader.Frame, err error) {
	record := new(w.Record())
	defer record.End()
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
		frame, extra := &frames[i], r.Data.detailsOf(i)
		record.Object(text.Element)
		record.Int("Column", int64(frame.Column))
		record.Int("Discriminator", int64(frame.Discriminator))
		record.String("FileName", s.displayFile(frame.File))
		record.String("FunctionName", frame.Function)
		record.Int("Line", int64(frame.Line))
		if extra.source != "" && r.Data.symbol == "" {
			record.String("Source", extra.source)
		}
		if extra.hasAddress {
			record.Hex("StartAddress", extra.address, 1)
		} else {
			record.String("StartAddress", "")
		}
		record.String("StartFileName", s.displayFile(extra.file))
		record.Int("StartLine", int64(extra.line))
		record.EndObject()
	}
	record.EndList()
}
