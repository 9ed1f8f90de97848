package process

// This file finds which of a process's files has a name.

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/parallel"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/cli/symbolize"
	"github.com/dwarfdump/dwarfdump/loader"
)

// A symbolIndex tells which images have something of some name.
type symbolIndex struct {
	images    []*image                       // those that can be read
	filters   []nameFilter                   // one for each of images; nil until the first search
	refusal   error                          // why some other image with code cannot be read
	described work.Lazy[[]*image]            // those of images that pass isDescribed
	byWord    work.Lazy[map[string][]*image] // see indexMangledWords
	byName    work.Cache[symbolize.Spec, []*image]
}

// imageOfSymbol returns the image that has spec's name. The error is a NameError if no mapped file has the name,
// or several do. Any other error is that of a file.
func (p *Process) imageOfSymbol(spec symbolize.Spec) (*image, error) {
	x := &p.symbols
	var found []*image
	var err error
	if spec.Module != "" {
		for _, i := range p.images() {
			if filepath.Base(i.name) == spec.Module {
				found = append(found, i)
			}
		}
		found, err = keepImages(found, resolves(spec))
	} else if err = x.prepare(p); err == nil {
		found, err = x.withName(spec)
	}
	switch {
	case err != nil:
		return nil, err
	case found == nil:
		message := fmt.Sprintf("no mapped file that can be read has a symbol or code for %.80q", spec.Name)
		if x.refusal != nil && spec.Module == "" {
			message += fmt.Sprintf(" (%v)", x.refusal)
		}
		return nil, &symbolize.NameError{Message: message, Absent: true}
	case len(found) == 1:
		return found[0], nil
	}
	const mostNamed = 4
	var names []string
	for _, i := range found[:min(len(found), mostNamed)] {
		names = append(names, i.name)
	}
	if len(found) > mostNamed {
		names = append(names, fmt.Sprintf("%d more", len(found)-mostNamed))
	}
	const format = "%s is in %s; add the file's name in brackets, as in \"%[1]s [%[3]s]\""
	return nil, &symbolize.NameError{Message: fmt.Sprintf(format, spec.Name, strings.Join(names, " and "), filepath.Base(names[0]))}
}

// resolves returns a test of whether an image has something of spec's name.
func resolves(spec symbolize.Spec) func(*image) error {
	return func(i *image) error {
		spec := spec // Resolve writes to it
		_, err := spec.Resolve(i.File)
		if name, ok := errors.AsType[*symbolize.NameError](err); ok && !name.Absent { // as for overloads, which the lookup may tell apart
			return nil
		}
		return err
	}
}

// keepImages returns the images that pass a test, which runs inside Guard. The test says that an image lacks a name
// with ErrNotFound or an absent NameError. Any other error is returned.
func keepImages(images []*image, test func(*image) error) (kept []*image, _ error) {
	errs := make([]error, len(images))
	eachImage(images, func(n int) { errs[n] = images[n].Guard(func() error { return test(images[n]) }) })
	for n, err := range errs {
		if err == nil {
			kept = append(kept, images[n])
		} else if !symbolize.IsAbsent(err) && !errors.Is(err, loader.ErrNotFound) {
			return nil, err
		}
	}
	return kept, nil
}

// prepare opens and indexes the images, unless that has been done.
func (x *symbolIndex) prepare(p *Process) error {
	if x.filters != nil {
		return nil
	}
	x.images = nil
	for _, i := range p.images() {
		if i.name == vdsoName { // it repeats names of the C library, such as clock_gettime
			continue
		}
		switch err := i.Guard(func() error { return nil }); {
		case err == nil:
			x.images = append(x.images, i)
		case work.IsTransient(err):
			return err
		case slices.ContainsFunc(i.mappings, isExecutable): // fonts and locales are mapped too
			x.refusal = cmp.Or(x.refusal, err)
		}
	}
	x.filters = make([]nameFilter, len(x.images))
	eachImage(x.images, func(n int) {
		// A file with an error gets no filter, so that each search meets that error.
		_ = x.images[n].Guard(func() (err error) {
			x.filters[n], err = newNameFilter(x.images[n])
			return err
		})
	})
	return nil
}

// eachImage calls use with each index, on as many cores as may each hold a file open.
func eachImage(images []*image, use func(int)) {
	_ = parallel.EachWith(make([]struct{}, min(parallel.Workers(), maxOpenFiles())), len(images), func(_ *struct{}, n int) error {
		use(n)
		return nil
	})
}

// withName returns the images that have a symbol or a section of spec's name, or else those with anything else of that name.
func (x *symbolIndex) withName(spec symbolize.Spec) ([]*image, error) {
	spec = symbolize.Spec{Name: strings.Clone(spec.Name), SearchesEntries: spec.SearchesEntries}
	return x.byName.Get(spec, func() (found []*image, _ int, err error) {
		likely := x.mayHave(spec.Name)
		found, err = keepImages(likely, func(i *image) (err error) {
			if !slices.Contains(i.build.sections, spec.Name) {
				_, err = i.File.Symbols(spec.Name)
			}
			return err
		})
		switch {
		case found != nil || err != nil:
		case spec.SearchesEntries || strings.ContainsAny(spec.Name, ":(/"): // a source line or a function needs no symbol
			found, err = x.withEntry(spec)
		default: // a member, such as motors[1].rate, needs that of its variable
			found, err = keepImages(likely, resolves(spec))
		}
		return found, moduleBytes + len(spec.Name), err
	})
}

// withEntry returns the images whose debug information has spec's name. That search is slow, so it first tries those
// whose mangled symbols mention the name. If one of them has it, a copy that another has only inlined does not count.
func (x *symbolIndex) withEntry(spec symbolize.Spec) ([]*image, error) {
	described, err := x.described.Get(func() ([]*image, error) { return keepImages(x.images, isDescribed) })
	if err != nil {
		return nil, err
	}
	if path, _, _ := strings.Cut(spec.Name, "("); strings.Contains(path, "::") {
		byWord, err := x.byWord.Get(func() (map[string][]*image, error) { return indexMangledWords(described) })
		if err != nil {
			return nil, err
		}
		path, _, _ = strings.Cut(path, "<")
		var likely []*image // those that mention the rarest word
		for word := range strings.SplitSeq(path, "::") {
			if images := byWord[word]; images != nil && (likely == nil || len(images) < len(likely)) {
				likely = images
			}
		}
		if found, err := keepImages(likely, resolves(spec)); found != nil || err != nil {
			return found, err
		}
	}
	return keepImages(described, resolves(spec))
}

// isDescribed is the test of whether an image has entries or source lines. Most libraries of a system have neither.
func isDescribed(i *image) error {
	if i.Mapped.File == nil { // a GSYM file
		return loader.ErrNotFound
	}
	module := i.Mapped.Program.Modules[0]
	if errors.Is(i.Mapped.CheckDWARF(), loader.ErrNoDWARF) && !module.Debug.Has(".debug_line") && !module.File.IsGo() {
		return loader.ErrNotFound
	}
	return nil
}

// mayHave returns the images whose filters do not rule out a symbol with the stem of name.
func (x *symbolIndex) mayHave(name string) (likely []*image) {
	hash := hashOfStem([]byte(name))
	for n, i := range x.images {
		if x.filters[n].mayHave(hash) {
			likely = append(likely, i)
		}
	}
	return likely
}
