package process

import (
	"errors"
	"fmt"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/cli/symbolize"
	"github.com/dwarfdump/dwarfdump/loader"
)

// An Address is what a [symbolize.Request] about a process keeps in its Data field.
type Address struct {
	symbolize.Input
	PC         uint64 // the address in the process, unless the line names a symbol
	Translated bool   // the request's At has been set to the link-time address

	mapping *mapping // nil if nothing is mapped there, or the line names a symbol
	image   *image   // nil if no file is
}

// MappingName returns the path of the file that holds the address, or a name such as [heap], or "".
func (a *Address) MappingName() string {
	switch {
	case a.image != nil:
		return a.image.name
	case a.mapping != nil:
		return a.mapping.name
	}
	return ""
}

// Warn tells the user, once for each file, why the file could not answer, or else any doubt that it is of the process's
// build. err is the error of the lookup.
func (a *Address) Warn(w *text.Writer, err error, notice func(string)) {
	switch i := a.image; {
	case i == nil:
		w.Warn(err)
	case errors.Is(err, errSavedVDSO):
		if i.doubted.IsFirst(w) {
			notice(err.Error())
		}
	case err != nil:
		i.Warn(w, err)
	case i.doubt != "" && i.doubted.IsFirst(w):
		notice(i.doubtMessage())
	}
}

// Protocol returns how to parse and look up addresses of the process. The caller sets Print.
func (p *Process) Protocol() symbolize.Protocol[Address] {
	lookup := func(r *symbolize.Request[Address], dst []loader.Frame) (_ []loader.Frame, err error) {
		if r.Named == nil { // otherwise r.At is a link-time address already
			if r.At, err = r.Data.image.addressOf(r.Data.mapping, r.Data.PC); err != nil {
				return dst, err
			}
		}
		r.Data.Translated = true
		return r.Module.File.AppendFrames(dst, r.At)
	}
	return symbolize.Protocol[Address]{Parse: p.parse, Lookup: lookup}
}

// Locate finds the file that holds an address of the process, and calls use, inside the module's Guard, with the link-time
// address in that file. The address is written as for [symbolize.ParseSpec], and may be that of a variable. There are
// several addresses only as for [symbolize.ParseAddress], and notify is as for that function too.
func (p *Process) Locate(address string, notify func(string), use func(*symbolize.Module, []loader.Address) error) error {
	r, _ := p.parse(symbolize.Input{Text: address})
	if r.Err != nil {
		return r.Err
	}
	i, m, pc := r.Data.image, r.Data.mapping, r.Data.PC
	if i == nil && r.Module != nil {
		return r.Module.Err
	}
	if i == nil && m != nil { // all of .bss but its first page lies in a mapping without a file
		m = p.fileBefore(pc)
		i = p.imageOf(m)
	}
	unmapped := fmt.Errorf("no file is mapped at %#x", pc)
	if i == nil {
		return unmapped
	}
	err := i.Guard(func() (err error) {
		copies := make([]loader.Address, 1)
		if r.Named != nil {
			copies, err = r.Named.ResolveAll(i.File)
			if r.Named.Notice != "" {
				notify(r.Named.Notice)
			}
		} else if copies[0], err = i.addressOf(m, pc); m != r.Data.mapping && errors.Is(err, loader.ErrNotFound) {
			return unmapped
		}
		if err != nil {
			return err
		}
		if i.doubt != "" {
			notify(i.doubtMessage())
		}
		return use(i.Module, copies)
	})
	if i.Err != nil && i != r.Data.image {
		if errors.Is(i.Err, loader.ErrNotELF) {
			return unmapped
		}
		return fmt.Errorf("%w, unless that is .bss of the file before it: %w", unmapped, i.Err)
	}
	return err
}

func (p *Process) parse(line symbolize.Input) (r symbolize.Request[Address], ok bool) {
	spec, err := symbolize.ParseSpec(line.Text)
	r.Data = Address{Input: line, PC: spec.Offset}
	if err == nil && spec.Name == "" {
		r.Data.mapping, err = p.mappingAt(spec.Offset)
		r.Data.image = p.imageOf(r.Data.mapping)
	}
	if r.Err = err; err != nil {
		return r, !line.IsBlank()
	}
	if named, isWord := symbolize.NumberAsName(line.Text); isWord && r.Data.mapping == nil {
		if _, err := p.imageOfSymbol(named); !symbolize.IsAbsent(err) {
			spec = named
		}
	}
	if spec.Name != "" {
		r.Data.image, err = p.imageOfSymbol(spec)
	}
	if isFlag := line.Number == 0; isFlag && symbolize.IsAbsent(err) { // this reads the entries of every file, so it comes last
		spec.SearchesEntries = true
		r.Data.image, err = p.imageOfSymbol(spec)
	}
	var module *symbolize.Module
	if _, blamesLine := errors.AsType[*symbolize.NameError](err); blamesLine {
		r.Err = err
	} else if err != nil {
		module = &symbolize.Module{Err: err}
	} else if r.Data.image != nil {
		module = r.Data.image.Module
	}
	r.Ask(module, spec)
	return r, true
}
