package dropin

import (
	"cmp"
	"debug/elf"
	"errors"
	"path"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
	"weak"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/cli/mapped"
	"github.com/dwarfdump/dwarfdump/internal/cli/process"
	"github.com/dwarfdump/dwarfdump/internal/cli/symbolize"
	"github.com/dwarfdump/dwarfdump/loader"
)

// unknown is what the tools print for a name or a file that they do not know.
const unknown = "??"

// A session is one run of a tool.
type session struct {
	*options
	host      Host
	modules   process.Modules
	demangled work.Cache[string, string]                      // by linkage name
	tags      work.Cache[weak.Pointer[loader.File], []uint64] // the results of tagsIn, which must not keep a closed file in memory

	hidden func() string // the result of findHidden
	relay  *relay        // nil unless it is running

	frameWarning symbolize.Warning // says that FRAME requests are not supported
	relayWarning symbolize.Warning // says that the hidden tool has failed
}

// moduleOfFlags returns the file that the flags name, or nil if each request names its own.
func (s *session) moduleOfFlags() *symbolize.Module {
	switch {
	case s.buildID != "":
		return s.modules.WithBuildID(s.buildID)
	case s.file != "" || s.tool == Addr2line:
		return s.modules.Get(s.file)
	}
	return nil
}

// appendFrames appends the frames at an address. In an object file every section starts at 0, so a
// bare offset is ambiguous. GNU's and LLVM's tools try .text first, and perf relies on that for kernel
// modules. If .text has frames at the offset, appendFrames sets at.Section.
func appendFrames(f *mapped.File, dst []loader.Frame, at *loader.Address) ([]loader.Frame, error) {
	if f.GSYM != nil && at.Section == "" {
		return f.GSYM.AppendFrames(dst, *at)
	}
	if at.Section == "" && f.Header().Type == elf.ET_REL {
		inText := loader.Address{Section: ".text", Offset: at.Offset}
		frames, err := f.AppendFrames(dst, inText)
		if err == nil || work.IsTransient(err) {
			*at = inText
			return frames, err
		}
	}
	return f.AppendFrames(dst, *at)
}

// declarationAt returns where the global variable at an address is declared, or "" and 0 if that is unknown.
func declarationAt(f *loader.File, at loader.Address) (file string, line int, err error) {
	v, err := f.GlobalAt(at)
	if errors.Is(err, loader.ErrNotFound) || errors.Is(err, loader.ErrNoDWARF) {
		return "", 0, nil
	}
	return v.File, v.Line, err
}

// displayName returns a linkage name as it is printed: demangled in the style of the tool, if the flags ask.
func (s *session) displayName(name string) string {
	if !s.demangle || !strings.HasPrefix(name, "_") {
		return name
	}
	plain, _ := s.demangled.Get(name, func() (string, int, error) {
		style := loader.DemangleLLVM
		if s.tool == Addr2line {
			style = loader.DemangleGNU
		}
		plain := loader.Demangle(name, style)
		if strings.HasPrefix(name, "_D") && !llvmReadsD(name, plain) {
			plain = name
		}
		return plain, len(name) + len(plain), nil
	})
	return plain
}

// endsInBackReference matches a name of D whose last word is a back reference, and whose type is int.
var endsInBackReference = regexp.MustCompile(`Q[A-Z]*[a-z]i$`)

// llvmReadsD reports whether LLVM demangles a name of D, which we demangle as plain. It reads no function or
// template, and no type but int. Data that the compiler makes has a Z in place of a type.
func llvmReadsD(name, plain string) bool {
	last := plain[strings.LastIndexByte(plain, '.')+1:]
	isInt := strings.HasSuffix(name, strconv.Itoa(len(last))+last+"i") || endsInBackReference.MatchString(name)
	return name == "_Dmain" || !strings.Contains(plain, "(") && (isInt || strings.HasSuffix(name, "Z"))
}

func (s *session) displayFile(file string) string {
	if s.basenames && file != "" {
		return path.Base(file)
	}
	return file
}

// reportBadRequest says what is wrong with a request. Like the real tools, it is silent about a blank
// line or an unknown name. Only the first FRAME request, which is not supported, gets a message.
func (s *session) reportBadRequest(w *text.Writer, err error) {
	if err == errFrameRequest {
		s.frameWarning.Give(w, err)
	} else if err != nil && err != errBlank && !symbolize.IsAbsent(err) {
		w.Warn(err)
	}
}

// printText prints text that came from a file, and escapes what a terminal would act on. A program that
// reads a path must be able to open it, so only on a terminal does that include bytes that are not UTF-8.
func (s *session) printText(w *text.Writer, from string) {
	for !s.host.IsTerminal && !utf8.ValidString(from) {
		valid := 0
		for valid = range from {
			if r, n := utf8.DecodeRuneInString(from[valid:]); r == utf8.RuneError && n == 1 {
				break
			}
		}
		w.Safe([]byte(from[:valid]))
		w.Byte(from[valid])
		from = from[valid+1:]
	}
	w.Safe([]byte(from))
}

func (s *session) printOrUnknown(w *text.Writer, from string) { s.printText(w, cmp.Or(from, unknown)) }

// printLine is printText for a line that may have tabs, and ends it.
func (s *session) printLine(w *text.Writer, line string) {
	for cell := range strings.SplitSeq(line, "\t") {
		s.printText(w, cell)
		w.Byte('\t')
	}
	w.Buf[len(w.Buf)-1] = '\n'
}

func printDiscriminator(w *text.Writer, frame *loader.Frame) {
	if frame.Discriminator != 0 {
		w.String(" (discriminator ")
		w.Int(int64(frame.Discriminator))
		w.Byte(')')
	}
}

// endField ends a field of an answer: with the separator under --pretty-print, and otherwise with a newline.
func (s *session) endField(w *text.Writer, separator string) {
	if s.pretty {
		w.String(separator)
	} else {
		w.Byte('\n')
	}
}
