package dropin

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"fmt"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/cli/mapped"
	"github.com/dwarfdump/dwarfdump/internal/cli/symbolize"
	"github.com/dwarfdump/dwarfdump/loader"
)

// An llvmRequest is a line for llvm-symbolizer or llvm-addr2line.
type llvmRequest = symbolize.Request[llvmData]

// An llvmData is what an llvmRequest keeps in its Data field. Very many requests may wait to be answered,
// so the larger parts are behind pointers.
type llvmData struct {
	*llvmLine        // with its address set to 0, so that consecutive lines which differ only there can share one
	address   uint64 // the llvmLine's true address
	isFirst   bool   // no request came before, so this one opens the JSON list
	details   *details
}

// details are the parts of an answer that only DATA requests, --verbose, JSON and lines of source need. Other answers have none.
type details struct {
	frames   []frameDetails
	variable variable
}

// frameDetails are the position at which a frame's function is declared, and the address at which it starts.
type frameDetails struct {
	file       string
	line       int
	address    uint64
	hasAddress bool

	source string // the result of sourceAround
}

// A variable is the answer to a DATA request.
type variable struct {
	name        string
	start, size uint64
	file        string
	line        int
}

var errEcho = errors.New("the line is to be printed as it is")

var errFrameRequest = errors.New("FRAME needs LLVM's own tool in PATH; dwarfdump --vars lists the variables at an address")

// answerAsLLVM answers every request as llvm-symbolizer or llvm-addr2line does.
func (s *session) answerAsLLVM() error {
	defer s.stopRelay()
	hasFile := s.file != "" || s.buildID != ""
	var last *llvmLine
	parse := func(line symbolize.Input) (r llvmRequest, ok bool) {
		// With --addresses, perf and the kernel's faddr2line send a comma after each request, and wait for its echo.
		// Older versions of LLVM echo it, and those callers do not know what LLVM 19 prints instead.
		if line.Text == "," && s.tool == LLVMAddr2line && s.addresses && s.style != styleJSON {
			return llvmRequest{Err: errEcho}, true
		}
		q, err := parseLLVMLine(line.Text, hasFile, s.tool == LLVMAddr2line)
		if hasFile && err != errBlank {
			q.file, q.isBuildID = cmp.Or(s.file, s.buildID), s.buildID != ""
		}
		r.Err, r.Data.address, r.Data.isFirst = err, q.address, last == nil
		if q.address = 0; last == nil || *last != q {
			last = new(q)
		}
		r.Data.llvmLine = last
		if err == nil {
			s.setTarget(&r)
		}
		return r, true
	}
	isList := s.style == styleJSON && len(s.requests) > 0 // the answers to arguments form one JSON list
	protocol := symbolize.Protocol[llvmData]{
		Parse:  parse,
		Lookup: s.lookupAsLLVM,
		Print: func(w *text.Writer, r *llvmRequest, frames []loader.Frame, err error) {
			if r.Err == errEcho {
				w.String(",\n")
				return
			}
			if s.printRelayed(w, r, err, isList) {
				return
			}
			r.Module.Warn(w, err)
			s.reportBadRequest(w, r.Err)
			if s.style == styleJSON {
				s.printJSON(w, r, isList, func() { s.recordAnswer(w, r, frames, err) })
			} else {
				s.printPlain(w, r, frames)
			}
		},
	}
	err := protocol.Answer(s.host.Out, s.requests, s.host.In)
	if isList {
		s.endList(s.host.Out)
	}
	return err
}

// setTarget gives a request its module and address. A request by a symbol's name gets no address,
// because lookupAsLLVM finds it.
func (s *session) setTarget(r *llvmRequest) {
	q := r.Data.llvmLine
	if q.command == commandFrame {
		r.Err = errFrameRequest
		return
	}
	r.Module = s.modules.Later(q.file, q.isBuildID)
	if q.symbol == "" {
		r.At = loader.Address{Section: s.section, Offset: r.Data.address - s.adjustment}
	}
}

// lookupAsLLVM returns the frames to print, each with the name to print in its Function, and fills in
// the details of r.
func (s *session) lookupAsLLVM(r *llvmRequest, dst []loader.Frame) ([]loader.Frame, error) {
	f := r.Module.Mapped
	if r.Data.command == commandData || s.verbose || s.style == styleJSON || s.contextLines > 0 {
		r.Data.details = new(details)
	}
	switch isData := r.Data.command == commandData; {
	case isData && f.File == nil:
		return dst, fmt.Errorf("%s: %w", r.Module.Path, errDataInGSYM)
	case r.Data.symbol != "" && (isData || f.File == nil):
		return s.lookupOneSymbol(r, dst)
	case isData:
		return dst, s.lookupData(f.File, r.At, &r.Data.details.variable)
	case r.Data.symbol == "":
		return s.appendCode(f, dst, r.At, r.Data.details, s.inlines)
	}
	// A name gets one position for each function that has it.
	symbols, err := f.Symbols(r.Data.symbol)
	if f.GSYM != nil && errors.Is(err, loader.ErrNotFound) { // the file is stripped
		return s.lookupOneSymbol(r, dst)
	}
	for _, symbol := range symbols {
		if !symbol.Code {
			continue
		}
		symbol.Address.Offset += r.Data.address
		dst, err = s.appendCode(f, dst, symbol.Address, r.Data.details, false)
		if err != nil {
			break
		}
	}
	return dst, err
}

// lookupOneSymbol is lookupAsLLVM for a name that must lead to one address: that of a variable, or any in a GSYM file.
func (s *session) lookupOneSymbol(r *llvmRequest, dst []loader.Frame) ([]loader.Frame, error) {
	f, spec := r.Module.Mapped, symbolize.Spec{Name: r.Data.symbol, Offset: r.Data.address}
	source := r.Module.File
	if r.Data.command == commandData { // FILE.gsym has no variables
		source = f.File
	}
	at, err := spec.Resolve(source)
	if _, blamesLine := errors.AsType[*symbolize.NameError](err); blamesLine {
		r.Err = err
		return dst, nil
	}
	switch {
	case err != nil:
		return dst, err
	case r.Data.command == commandData:
		return dst, s.lookupData(f.File, at, &r.Data.details.variable)
	}
	return s.appendCode(f, dst, at, r.Data.details, false)
}

// lookupData sets *v to the symbol at an address, with the position of its declaration if that is known.
func (s *session) lookupData(f *loader.File, at loader.Address, v *variable) (err error) {
	var symbol loader.Symbol
	if s.untag {
		at.Offset = untagged(at.Offset)
		symbol, err = s.untaggedSymbolAt(f, at)
	} else {
		symbol, err = symbolize.SymbolAt(f, at)
	}
	if err != nil || symbol.Name == "" {
		return err
	}
	*v = variable{name: s.displayName(symbol.Name), start: symbol.Address.Offset, size: symbol.Size, file: symbol.File}
	if symbol.Code || s.style == styleJSON { // JSON has no key for the declaration
		return nil
	}
	file, line, err := declarationAt(f, at)
	if line != 0 {
		v.file, v.line = file, line
	}
	return err
}

// appendCode appends the frames at an address: all of them if inlines is true, and otherwise the innermost.
// Unless d is nil, it appends the details of each frame to d.frames.
func (s *session) appendCode(f *mapped.File, dst []loader.Frame, at loader.Address, d *details,
	inlines bool) ([]loader.Frame, error) {
	all, err := appendFrames(f, dst, &at)
	if errors.Is(err, loader.ErrNotFound) {
		all, err = dst, nil
	}
	if err != nil {
		return dst, err
	}
	// LLVM names the last frame that it prints after the symbol at the address, which is the outermost function's.
	// Without inlines that frame is the innermost, so the name can be wrong. In GNU's style LLVM avoids that case.
	var symbol loader.Symbol
	switch {
	case f.GSYM != nil: // LLVM reads no symbols then
	case s.functions == namesLinkage && (inlines || s.style != styleGNU || len(all) <= len(dst)+1):
		symbol, err = outermostSymbol(f.File, at, all[len(dst):])
	}
	switch {
	case err != nil, len(all) == len(dst) && symbol.Name == "":
		return dst, err
	case len(all) == len(dst): // a symbol without frames, so the address is one of data
		all = append(dst, loader.Frame{File: symbol.File})
	case !inlines:
		all = all[:len(dst)+1]
	}
	for i := len(dst); i < len(all); i++ {
		if err := s.prepareFrame(f, at, &all[i], d); err != nil {
			return dst, err
		}
	}
	if symbol.Name == "" {
		return all, nil
	}
	all[len(all)-1].Function = s.displayName(symbol.Name)
	if d != nil {
		last := &d.frames[len(d.frames)-1]
		last.address, last.hasAddress = symbol.Address.Offset, true
	}
	return all, nil
}

// outermostSymbol returns the symbol at an address whose frames are given, or the zero Symbol.
// Unlike a linkage name, a symbol tells f from f.cold and f.isra.0.
func outermostSymbol(f *loader.File, at loader.Address, frames []loader.Frame) (loader.Symbol, error) {
	symbol, err := symbolize.SymbolAt(f, at)
	// A symbol without a size covers everything up to the next one, including functions whose symbols
	// were stripped. So it counts only if the function starts there.
	if symbol.Size == 0 && (len(frames) == 0 || symbol.Address != frames[len(frames)-1].Start) {
		return loader.Symbol{}, err
	}
	return symbol, err
}

// prepareFrame sets a frame's Function and File to what the flags ask for. Unless d is nil, it appends
// the frame's details to d.frames.
func (s *session) prepareFrame(f *mapped.File, at loader.Address, frame *loader.Frame, d *details) (err error) {
	var extra frameDetails
	hasEntry := frame.Entry != loader.Entry{}
	if d != nil && hasEntry {
		if extra, err = startOf(frame.Entry); err != nil {
			return err
		}
	}
	if f.GSYM != nil && !frame.Inlined {
		extra.address, extra.hasAddress = frame.Start.Offset, true
	}
	if s.contextLines > 0 {
		if extra.source, err = s.sourceAround(f, at, frame); err != nil {
			return err
		}
	}
	if s.relative && hasEntry {
		dir, err := compilationDir(frame.Entry)
		if err != nil {
			return err
		}
		frame.File, extra.file = relativeTo(dir, frame.File), relativeTo(dir, extra.file)
	}
	if d != nil {
		d.frames = append(d.frames, extra)
	}
	name := ""
	switch {
	case s.functions == namesLinkage, s.functions == namesShort && f.GSYM != nil: // which has no other name
		name = frame.LinkageName
	case s.functions == namesShort && hasEntry:
		var own loader.Attribute
		own, err = work.Optional(frame.Entry.Attr(dwarf.AttrName))
		name = own.Text
	}
	frame.Function = s.displayName(name)
	return err
}

func relativeTo(dir, file string) string {
	if dir == "" {
		return file
	}
	return strings.TrimPrefix(file, strings.TrimSuffix(dir, "/")+"/")
}

func startOf(e loader.Entry) (frameDetails, error) {
	declared, err := e.Position()
	if err != nil {
		return frameDetails{}, err
	}
	low, err := work.Optional(e.Attr(dwarf.AttrLowpc))
	return frameDetails{file: declared.File, line: declared.Line, address: low.Address.Offset, hasAddress: low.Class == dwarf.ClassAddress}, err
}

func compilationDir(e loader.Entry) (string, error) {
	unit, err := e.Unit()
	if err != nil {
		return "", err
	}
	dir, err := work.Optional(unit.Root.Attr(dwarf.AttrCompDir))
	return dir.Text, err
}
