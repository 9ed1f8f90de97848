package dropin

import (
	"debug/dwarf"
	"debug/elf"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/cli/symbolize"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/loader"
)

// A gnuRequest is a line for addr2line. Its Data field is the address that --addresses prints.
type gnuRequest = symbolize.Request[uint64]

// answerAsGNU answers every request as addr2line does.
func (s *session) answerAsGNU() error {
	module := s.moduleOfFlags()
	digits := 16
	_ = module.Guard(func() error { // each lookup reports the error
		if f := module.Mapped.File; f != nil && f.Header().Class == elf.ELFCLASS32 {
			digits = 8
		}
		return nil
	})
	return symbolize.Protocol[uint64]{
		Parse: func(line symbolize.Input) (r gnuRequest, ok bool) {
			// A line that is no address is not looked up as 0, where an object file has code.
			// perf sends "," after each request, and takes its "??" for the end of the answer.
			spec, ok := parseGNULine(line.Text)
			if ok {
				spec.Offset &= math.MaxUint64 >> (64 - 4*digits)
				r.Ask(module, spec)
			}
			if ok && r.Named == nil {
				r.At.Section, r.Data = s.section, spec.Offset
			}
			return r, true
		},
		Lookup: s.lookupAsGNU,
		Print: func(w *text.Writer, r *gnuRequest, frames []loader.Frame, err error) {
			r.Module.Warn(w, err)
			s.reportBadRequest(w, r.Err)
			if s.addresses {
				w.Hex(r.Data, digits)
				s.endField(w, ": ")
			}
			s.printAsGNU(w, frames)
		},
	}.Answer(s.host.Out, s.requests, s.host.In)
}

// parseGNULine parses a request as addr2line does: a hexadecimal number, after which anything may
// follow, or SYMBOL+OFFSET. It also takes what [symbolize.ParseSpec] does, and returns false for
// any other line.
func parseGNULine(line string) (symbolize.Spec, bool) {
	if n, ok := symbolize.ParseHex(line); ok {
		return symbolize.Spec{Offset: n}, true
	}
	line = strings.TrimSpace(line)
	if line != "" && isDigit(line[0]) {
		digits := strings.TrimPrefix(strings.ToLower(line), "0x")
		digits = digits[:len(digits)-len(strings.TrimLeft(digits, "0123456789abcdef"))]
		n, err := strconv.ParseUint(digits, 16, 64)
		return symbolize.Spec{Offset: n}, !errors.Is(err, strconv.ErrSyntax) // too many digits give the highest address
	}
	spec, err := symbolize.ParseSpec(line)
	if err != nil || spec.Name == "" {
		return spec, err == nil
	}
	// After a symbol, addr2line reads the offset as C would, so main+10 is decimal.
	if plus := strings.LastIndexByte(line, '+'); plus >= 0 {
		if n, ok := parseNumber(strings.TrimSpace(line[plus+1:])); ok {
			spec.Offset = n
		}
	}
	return spec, true
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// parseNumber parses a number that is decimal unless a prefix such as 0x or 0 gives another base.
func parseNumber(s string) (uint64, bool) {
	n, err := strconv.ParseUint(s, 0, 64)
	return n, err == nil && !strings.Contains(s, "_")
}

// lookupAsGNU returns the frames to print, each with the name to print in its Function. For an
// address of data it returns one frame that describes the variable.
func (s *session) lookupAsGNU(r *gnuRequest, dst []loader.Frame) ([]loader.Frame, error) {
	f := r.Module.Mapped
	if r.Named != nil {
		r.Data = r.At.Offset
	}
	frames, err := appendFrames(f, dst, &r.At)
	if errors.Is(err, loader.ErrNotFound) && f.File != nil {
		frames, err = appendVariable(f.File, dst, r.At)
	}
	if err != nil || len(frames) == 0 {
		return dst, err
	}
	if s.functions != namesNone && (s.inlines || len(frames) == 1) {
		if err := nameClone(f.File, r.At, &frames[len(frames)-1]); err != nil {
			return dst, err
		}
	}
	if !s.inlines {
		frames = frames[:1]
	}
	if s.functions != namesNone {
		for i := range frames {
			frames[i].Function = s.displayName(frames[i].LinkageName)
		}
	}
	return frames, nil
}

// appendVariable appends the name and the declaration of the data at an address, as a frame.
func appendVariable(f *loader.File, dst []loader.Frame, at loader.Address) ([]loader.Frame, error) {
	symbol, err := symbolize.SymbolAt(f, at)
	if err != nil || symbol.Size == 0 {
		return dst, err
	}
	frame := loader.Frame{LinkageName: symbol.Name}
	frame.File, frame.Line, err = declarationAt(f, at)
	return append(dst, frame), err
}

// attrMIPSLinkageName is DW_AT_MIPS_linkage_name, which held the linkage name before DWARF 4.
const attrMIPSLinkageName dwarf.Attr = 0x2007

// nameClone names a clone, a compiler's variant of a C++ function, as addr2line does. If the entry has no
// linkage name, addr2line prints the whole name of the symbol, such as _ZL1fi.isra.0. Otherwise it prints
// the entry's linkage name, and the clone looks like the original.
func nameClone(f *loader.File, at loader.Address, frame *loader.Frame) error {
	if frame.Entry.Tag() != dwarf.TagSubprogram || !strings.HasPrefix(frame.LinkageName, "_Z") {
		return nil
	}
	symbol, err := symbolize.SymbolAt(f, at)
	if err != nil || symbol.Name == frame.LinkageName || !naming.IsCloneOf([]byte(symbol.Name), []byte(frame.LinkageName)) {
		return err
	}
	for _, attr := range []dwarf.Attr{dwarf.AttrLinkageName, attrMIPSLinkageName} {
		recorded, err := work.Optional(frame.Entry.Attr(attr))
		if err != nil || recorded.Text != "" {
			return err
		}
	}
	frame.LinkageName = symbol.Name
	return nil
}

func (s *session) printAsGNU(w *text.Writer, frames []loader.Frame) {
	// Only an address without frames gets "??:0", which callers such as perf take for the end of an answer.
	// A frame whose line is unknown gets ":?".
	if len(frames) == 0 {
		if s.functions != namesNone {
			w.String(unknown)
			s.endField(w, " ")
		}
		w.String("??:0\n")
	}
	for i := range frames {
		frame := &frames[i]
		if i > 0 && s.pretty {
			w.String(" (inlined by) ")
		}
		if s.functions != namesNone {
			s.printOrUnknown(w, frame.Function)
			s.endField(w, " at ")
		}
		s.printOrUnknown(w, s.displayFile(frame.File))
		if frame.Line == 0 {
			w.String(":?")
		} else {
			w.Byte(':')
			w.Int(int64(frame.Line))
			printDiscriminator(w, frame)
		}
		w.Byte('\n')
		w.Spill()
	}
}
