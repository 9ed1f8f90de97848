package process

// This file finds which of a process's files has a name.

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/parallel"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/cli/symbolize"
	"github.com/dwarfdump/dwarfdump/loader"
)

// searchesBeforeIndex spares a run that asks for a name or two the cost of going through all symbols.
const searchesBeforeIndex = 2

// A symbolIndex tells which images have a symbol or a section of some name.
type symbolIndex struct {
	images   []*image // those that can be read
	refusal  error    // why some other image with code cannot
	searches int
	filters  []nameFilter // one for each of images, after searchesBeforeIndex searches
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
		// Only a name with some punctuation can be more than a symbol: a member, a source line, a C++ function.
		if found, err = x.withSymbol(spec.Name); found == nil && err == nil && (spec.SearchesEntries || !plainName().MatchString(spec.Name)) {
			found, err = keepImages(x.images, resolves(spec))
		}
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

var plainName = lazyRegexp(`^\w+$`)

// resolves returns a test of whether an image has something of spec's name.
func resolves(spec symbolize.Spec) func(*image) error {
	return func(i *image) error {
		spec := spec // Resolve writes to it
		_, err := spec.Resolve(i.File)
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

// prepare counts a search, and opens or indexes the images when it is time to.
func (x *symbolIndex) prepare(p *Process) error {
	if x.searches == 0 {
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
	}
	if x.searches++; x.searches <= searchesBeforeIndex || x.filters != nil {
		return nil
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

// withSymbol returns the images that have a symbol or a section of exactly that name.
func (x *symbolIndex) withSymbol(name string) ([]*image, error) {
	likely := x.images
	if plain, _, _ := strings.Cut(name, "@"); x.filters != nil {
		hash := maphash.String(nameSeed, plain)
		likely = nil
		for n, filter := range x.filters {
			if filter.mayHave(hash) {
				likely = append(likely, x.images[n])
			}
		}
	}
	return keepImages(likely, func(i *image) (err error) {
		if !slices.Contains(i.build.sections, name) {
			_, err = i.File.Symbols(name)
		}
		return err
	})
}

// A nameFilter is a Bloom filter of the names in one file: each name sets a few bits of one word. It takes a tenth
// of the memory of a map, and is quicker to fill. A nil filter may have any name.
type nameFilter []uint64

var nameSeed = maphash.MakeSeed()

func newNameFilter(i *image) (nameFilter, error) {
	var hashes []uint64
	for _, section := range i.build.sections {
		hashes = append(hashes, maphash.String(nameSeed, section))
	}
	for symbol, err := range i.File.AllSymbols() {
		if err != nil {
			return nil, err
		}
		plain, _, _ := strings.Cut(symbol.Name, "@")
		hashes = append(hashes, maphash.String(nameSeed, plain))
	}
	filter := make(nameFilter, len(hashes)+1)
	for _, hash := range hashes {
		word, bits := filter.slot(hash)
		*word |= bits
	}
	return filter, nil
}

func (f nameFilter) slot(hash uint64) (word *uint64, bits uint64) {
	return &f[hash>>32*uint64(len(f))>>32], 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) | 1<<(hash>>18&63)
}

func (f nameFilter) mayHave(hash uint64) bool {
	if f == nil {
		return true
	}
	word, bits := f.slot(hash)
	return *word&bits == bits
}
