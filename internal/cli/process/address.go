package process

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/cli/symbolize"
	"github.com/dwarfdump/dwarfdump/loader"
)

// An Address is what a [symbolize.Request] about a process keeps in its Data field.
type Address struct {
	symbolize.Input
	PC         uint64 // the address in the process, unless the line names a symbol
	Translated bool   // the request's At has been set to the link-time address

	mapping *mapping // nil if nothing is mapped there
}

// MappingName returns the path of the file that holds the address, or a name such as [heap], or "".
func (a *Address) MappingName() string {
	if a.mapping == nil {
		return ""
	}
	return cmp.Or(a.mapping.path(), a.mapping.name)
}

// Protocol returns how to parse and look up addresses of the process. The caller sets Print.
func (p *Process) Protocol() symbolize.Protocol[Address] {
	lookup := func(r *symbolize.Request[Address], dst []loader.Frame) ([]loader.Frame, error) {
		if err := translate(r); err != nil {
			return dst, err
		}
		return r.Module.File.AppendFrames(dst, r.At)
	}
	return symbolize.Protocol[Address]{Parse: p.parse, Lookup: lookup}
}

// Locate returns the path of the file that holds an address of the process, and the link-time address
// in that file. The address is written as for [symbolize.ParseSpec], and may be that of a variable. notify
// is as for [symbolize.ParseAddress].
func (p *Process) Locate(address string, notify func(string)) (path string, at loader.Address, err error) {
	r, _ := p.parse(symbolize.Input{Text: address})
	if r.Err != nil {
		return "", at, r.Err
	}
	if r.Module == nil {
		r.Data.mapping = p.extendedOverBSS(r.Data.mapping)
		r.Module = p.module(r.Data.mapping)
	}
	if r.Module == nil {
		return "", at, fmt.Errorf("no file is mapped at %#x", r.Data.PC)
	}
	err = r.Module.Guard(func() (err error) {
		if r.Named == nil {
			return translate(&r)
		}
		r.At, err = r.Named.Resolve(r.Module.File)
		if r.Named.Notice != "" {
			notify(r.Named.Notice)
		}
		return err
	})
	return r.Module.Path, r.At, err
}

func (p *Process) parse(line symbolize.Input) (r symbolize.Request[Address], ok bool) {
	spec, err := symbolize.ParseSpec(line.Text)
	if named, isWord := symbolize.NumberAsName(line.Text); isWord && p.mappingAt(spec.Offset) == nil {
		if _, err := p.mappingOfSymbol(named); !symbolize.IsAbsent(err) {
			spec = named
		}
	}
	r.Data, r.Err = Address{Input: line, PC: spec.Offset}, err
	switch {
	case err != nil:
		return r, !line.IsBlank()
	case spec.Name == "":
		r.Data.mapping = p.mappingAt(spec.Offset)
	default:
		r.Data.mapping, err = p.mappingOfSymbol(spec)
	}
	module := p.module(r.Data.mapping)
	if _, blamesLine := errors.AsType[*symbolize.NameError](err); blamesLine {
		r.Err = err
	} else if err != nil {
		module = &symbolize.Module{Err: err}
	}
	r.Ask(module, spec)
	return r, true
}

// translate sets r.At to the link-time address of r.Data.PC. For a request by name, r.At is one already.
func translate(r *symbolize.Request[Address]) (err error) {
	if r.Named == nil {
		r.At, err = r.Module.File.AddressOf(r.Data.mapping.Mapping, r.Data.PC)
	}
	r.Data.Translated = err == nil
	return err
}

// mappingOfSymbol returns the mapping of the start of the file that has spec's symbol. The error is a
// NameError if no mapped file has the symbol, or several do. Any other error is that of a file.
func (p *Process) mappingOfSymbol(spec symbolize.Spec) (*mapping, error) {
	var found *mapping
	var paths []string
	for i := range p.mappings {
		m := &p.mappings[i]
		isAnother := spec.Module != "" && filepath.Base(m.path()) != spec.Module
		if m.Offset != 0 || isAnother || slices.Contains(paths, m.path()) {
			continue
		}
		module := p.module(m)
		if module == nil || module.Err != nil && !work.IsTransient(module.Err) { // fonts and locales are mapped too
			continue
		}
		err := module.Guard(func() error {
			_, err := spec.Resolve(module.File)
			return err
		})
		if symbolize.IsAbsent(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		found, paths = m, append(paths, m.path())
	}
	switch len(paths) {
	case 0:
		return nil, &symbolize.NameError{Message: fmt.Sprintf("no mapped file that can be read has a symbol %.80q", spec.Name), Absent: true}
	case 1:
		return found, nil
	}
	const format = "%s is in %s; add the file's name in brackets, as in \"%[1]s [%[3]s]\""
	message := fmt.Sprintf(format, spec.Name, strings.Join(paths, " and "), filepath.Base(paths[0]))
	return nil, &symbolize.NameError{Message: message}
}

// extendedOverBSS returns the mapping that ends where m starts, made long enough to cover m, or nil
// if there is none. All of .bss but its first page lies in a mapping without a file, which directly
// follows the mapping of the file's data.
func (p *Process) extendedOverBSS(m *mapping) *mapping {
	if m == nil {
		return nil
	}
	before := p.mappingAt(m.Start - 1)
	if before == nil {
		return nil
	}
	extended := *before
	extended.End = m.End
	return &extended
}
