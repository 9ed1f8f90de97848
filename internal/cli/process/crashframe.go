package process

// This file turns a frame of a process's stack into the link-time address to look up.

import (
	"cmp"
	"debug/elf"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/cli/mapped"
	"github.com/dwarfdump/dwarfdump/internal/cli/symbolize"
	"github.com/dwarfdump/dwarfdump/loader"
)

// A site is what a file says of the address of a frame.
type site struct {
	at            loader.Address // the address as it was printed, in link-time terms
	isTrampoline  bool           // it is the code to which a signal handler returns
	step          uint64         // how far a sanitizer or Android moves a return address back; 0 if that varies
	followsNoCall bool           // the code before it is no call, so it is no return address
	evidence      evidence
}

// An evidence is what a line shows of whether a file is the build that crashed.
type evidence uint8

const (
	noEvidence evidence = iota
	sameBuild           // the build ID agrees, or the address of a symbol does
	otherBuild
)

// trampolineName matches the names of the signal trampolines of Linux's vDSO, the C libraries and Go.
var trampolineName = lazyRegexp(`^(__(kernel|vdso)_(rt_)?sig(return|tramp\w*)|__restore(_rt)?|__default_(rt_)?sa_restorer|runtime\.sigreturn\w*)$`)

// namesTrampoline reports whether the line itself says that the frame is a signal trampoline.
func (at *crashAddress) namesTrampoline() bool {
	return trampolineName().MatchString(at.Name) || trampolineName().MatchString(at.function)
}

// siteIn returns the site of a frame in f. If the line shows that f is of another build, the site's evidence says so,
// and the error is a NameError.
func (at crashAddress) siteIn(f mapped.Source, name string, b *build) (s site, err error) {
	misfit := func(why string) (site, error) {
		return site{evidence: otherBuild}, &symbolize.NameError{Message: name + " " + why + "; is it the file of another build?"}
	}
	unplaced := &symbolize.NameError{Message: fmt.Sprintf("%s: %v", name, errNoSegments)}
	switch {
	case at.printer == bySystemd && b.isGSYM:
		base, ok, err := at.baseOfGSYM(f, b)
		if !ok {
			return s, cmp.Or[error](err, unplaced)
		}
		at.Offset += base
	case at.printer == bySegfault && b.isGSYM:
		start, ok := b.startOfGSYM(at.code)
		if !ok {
			return s, unplaced
		}
		at.Offset += start - at.code.Start
	case at.printer == bySystemd:
		if len(b.segments) > 0 {
			at.Offset += b.segments[0].Vaddr &^ (smallestPage - 1)
		}
	case at.printer == bySegfault:
		start, ok := b.startOfCode(at.code)
		if !ok {
			return misfit(fmt.Sprintf("has no segment of code that fits the mapping %x+%x", at.code.Start, at.code.End-at.code.Start))
		}
		at.Offset += start - at.code.Start
	}
	switch s.at, err = at.Resolve(f); {
	case symbolize.IsAbsent(err) && !b.isGSYM: // which lacks aliases
		return misfit(fmt.Sprintf("has no symbol %.80q", at.Name))
	case err != nil:
		return s, err
	case at.buildID != "" && isSameID(b.id, at.buildID):
		s.evidence = sameBuild
	case at.Loaded != 0: // loading keeps an address's offset within its page
		if s.evidence = sameBuild; (at.Loaded-s.at.Offset)%smallestPage != 0 {
			return misfit(fmt.Sprintf("has %s+%#x at %v, which cannot be loaded at %#x", at.Name, at.Offset, s.at, at.Loaded))
		}
	case at.function != "":
		if s.evidence, err = evidenceOfFunction(f, at.function, at.within, s.at); err != nil {
			return s, err
		} else if s.evidence == otherBuild {
			function := strings.TrimSuffix(fmt.Sprintf("%s+%d", at.function, at.within), "+0")
			return misfit(fmt.Sprintf("does not have %s at %v", function, s.at))
		}
	}
	if file, isELF := f.(*loader.File); isELF { // a GSYM file has no code, and names no machine
		s.step = map[elf.Machine]uint64{elf.EM_X86_64: 1, elf.EM_386: 1, elf.EM_AARCH64: 4}[file.Header().Machine]
		if at.role == afterCall {
			if s.followsNoCall, err = followsNoCall(file, s.at); err != nil {
				return s, err
			}
		}
	}
	returned := s.at
	if at.printer == bySanitizer { // Android leaves a trampoline's own address alone
		returned.Offset += s.step
	}
	s.isTrampoline, err = isTrampoline(f, returned)
	return s, err
}

// startOfCode returns the link-time address at which m starts, if m is all of exactly one segment of code.
func (b *build) startOfCode(m loader.Mapping) (uint64, bool) {
	var starts []uint64
	for _, s := range b.segments {
		for _, pageSize := range []uint64{smallestPage, 16 << 10, 64 << 10} {
			start, size := pages(s, s.Memsz, pageSize)
			hasOffset := m.Offset == unknownOffset || !b.hasOffsets || m.Offset == s.Off-(s.Vaddr-start)
			isAligned := pageSize <= max(s.Align, smallestPage) && m.Start%pageSize == 0
			if isCode(s) && isAligned && hasOffset && size == m.End-m.Start && (!b.isFixed || start == m.Start) {
				starts = append(starts, start)
				break
			}
		}
	}
	if len(starts) != 1 {
		return 0, false
	}
	return starts[0], true
}

// evidenceOfFunction checks that f has a function at an address or just before it. If within is not 0, the function
// must start that many bytes earlier. A stripped file may not know the function.
func evidenceOfFunction(f mapped.Source, function string, within uint64, at loader.Address) (evidence, error) {
	const slack = 4 // a printer may count to the return address, and yet print the address of the call
	symbols, err := work.Optional(f.Symbols(function))
	switch {
	case within != 0 && len(symbols) > 0:
		if slices.ContainsFunc(symbols, func(s loader.Symbol) bool { return s.Address.Offset+within-at.Offset+slack <= 2*slack }) {
			return sameBuild, err
		}
		return otherBuild, err
	case slices.ContainsFunc(symbols, func(s loader.Symbol) bool { return at.Offset-s.Address.Offset <= s.Size }):
		return sameBuild, err
	case len(symbols) == 0 || slices.ContainsFunc(symbols, func(s loader.Symbol) bool { return s.Size == 0 }):
		return noEvidence, err
	}
	for _, address := range []uint64{at.Offset, at.Offset - 1} { // the function may be inlined there
		frames, err := work.Optional(f.AppendFrames(nil, loader.Address{Offset: address}))
		if err != nil || slices.ContainsFunc(frames, func(f loader.Frame) bool { return f.Function == function || f.LinkageName == function }) {
			return sameBuild, err
		}
	}
	return otherBuild, nil
}

// isTrampoline reports whether a signal handler returns to the address. A stripped file says so in its unwind rules,
// and a debug file by a symbol.
func isTrampoline(f mapped.Source, at loader.Address) (bool, error) {
	if file, isELF := f.(*loader.File); isELF {
		var row loader.UnwindRow
		if err := file.Unwind(at, &row); row.Signal && err == nil || work.IsTransient(err) {
			return row.Signal, err
		}
	}
	symbol, err := symbolize.SymbolAt(f, at)
	return symbol.Address == at && trampolineName().MatchString(symbol.Name), err
}

// localTrampoline returns the site of the frame if this machine's C library has a signal trampoline there. It is for
// a frame whose file was not given. The library may be of another build, but such a one hardly has a trampoline just there.
func (at crashAddress) localTrampoline() (found site, _ error) {
	name := filepath.Base(at.path)
	if !filepath.IsAbs(at.path) || !strings.HasPrefix(name, "libc.") && !strings.HasPrefix(name, "libc-") && !strings.HasPrefix(name, "libpthread") {
		return found, nil
	}
	f, err := bareOpener.Open(at.path)
	if err != nil {
		return found, work.UnlessDamage(err)
	}
	defer f.Close()
	err = f.Guard(func() error {
		b, err := buildOf(f.File)
		if err == nil {
			var s site
			if s, err = at.siteIn(f.File, at.path, b); s.isTrampoline {
				found = site{isTrampoline: true, step: s.step}
			}
		}
		return err
	})
	return found, work.UnlessDamage(err)
}

// longestCall is the size of x86's longest call instruction, without prefixes.
const longestCall = 7

// followsNoCall reports whether the code of f shows that an address is no return address. It knows only x86. On other
// machines the trampoline is in the vDSO, and reports give its name.
func followsNoCall(f *loader.File, at loader.Address) (bool, error) {
	if machine := f.Header().Machine; machine != elf.EM_X86_64 && machine != elf.EM_386 {
		return false, nil
	}
	var code [longestCall]byte
	at.Offset -= longestCall
	err := f.ReadMemory(code[:], at) // this fails for a debug file, which has no code
	return err == nil && !endsWithCall(code[:]), work.UnlessDamage(err)
}

// endsWithCall reports whether the last bytes of x86 code can be read as a call: E8 with a displacement, or FF with a
// ModR/M byte whose middle field is 2.
func endsWithCall(code []byte) bool {
	for start := range len(code) - 1 {
		rest := code[start+1:]
		mode, operation, base := rest[0]>>6, rest[0]>>3&7, rest[0]&7
		length := 1 + [4]int{0, 1, 4, 0}[mode]
		if mode != 3 && base == 4 && len(rest) > 1 { // a SIB byte follows
			length, base = length+1, rest[1]&7
		}
		if mode == 0 && base == 5 {
			length += 4
		}
		if code[start] == 0xe8 && len(rest) == 4 || code[start] == 0xff && operation == 2 && len(rest) == length {
			return true
		}
	}
	return false
}
