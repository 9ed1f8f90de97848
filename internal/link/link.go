// Package link writes the sections that debug/dwarf needs for a whole program, and builds
// the Data from them.
//
// It may change how a fact is encoded or where it lives, never the fact. Every value keeps its
// width, so entries do not move within their units. A file that needs no rewriting gets none,
// and no pass over its entries. What this relies on debug/dwarf to tolerate is pinned by
// tolerance_test.go.
//
// It imports the decoders, object, program and parallel.
package link

import (
	"debug/dwarf"
	"errors"
	"math"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/object"
	"github.com/dwarfdump/dwarfdump/internal/parallel"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// Sections are the linked bytes of a program. They never change, so many Datas can share them.
type Sections struct {
	name string
	// roots lists the version 5 roots, which debug/dwarf decodes on first sight.
	roots []dwarf.Offset

	info, abbrev, line, str, lineStr, strOffsets, addr, ranges, rngLists []byte
}

// shared returns the sections of an image that go into a Data as they are, the usually largest first.
func shared(img *program.Image) []*object.Section {
	return []*object.Section{img.Str, img.Line, img.RngLists, img.Ranges, img.StrOffsets, img.Addr, img.LineStr}
}

// Link links p, which must not be mapped.
func Link(p *program.Program) (*Sections, error) {
	if err := p.Err(); err != nil {
		return nil, err
	}
	var known []*object.Section
	for _, m := range p.Modules {
		for _, s := range append(shared(m.Image), m.Image.Info, m.Image.Types, m.Image.Abbrev) {
			if s.Size > math.MaxUint32 {
				return nil, errTooLarge(p, s.Name, s.Size)
			}
		}
		known = append(known, shared(m.Image)...)
	}
	// Listing the units inflates .debug_info, so the other sections load beside it.
	// Whoever needs one that fails reports that.
	var ahead parallel.Group
	ahead.Go(func() { _ = object.LoadAll(known...) })
	defer ahead.Wait()

	offsets, err := NewOffsets(p)
	if err != nil {
		return nil, err
	}
	images, _ := p.Images() // NewOffsets has had the error
	rewrite, err := survey(p, offsets.units, images)
	if err != nil {
		return nil, err
	}
	s := &Sections{name: p.Name}
	for i, u := range offsets.units {
		if linkedVersion(u) >= 5 && u.First < u.End {
			s.roots = append(s.roots, dwarf.Offset(offsets.starts[i]+headerSize(u)))
		}
	}
	if rewrite {
		return s, newLinker(p, offsets, images).link(s)
	}
	return s, s.share(images[0], offsets)
}

// share takes the sections of a lone image as they are.
func (s *Sections) share(img *program.Image, offsets *Offsets) error {
	if err := object.LoadAll(append(shared(img), img.Info)...); err != nil {
		return err
	}
	data := func(section *object.Section) []byte { return section.Bytes().Data }
	s.info, s.abbrev, s.line = data(img.Info)[:offsets.size], data(img.Abbrev), data(img.Line)
	s.str, s.lineStr, s.addr = data(img.Str), data(img.LineStr), data(img.Addr)
	s.ranges, s.rngLists = data(img.Ranges), data(img.RngLists)

	tables, err := listStringTables(offsets.units)
	if err != nil || len(tables.list) == 0 {
		return err
	}
	s.strOffsets = make([]byte, img.StrOffsets.Size)
	for _, t := range tables.list {
		copy(s.strOffsets[t.base:], data(img.StrOffsets)[t.base:t.end])
	}
	return s.checkFirstDecode(tables, img.File.BigEndian())
}

// Data returns a new Data over the sections.
func (s *Sections) Data() (*dwarf.Data, error) {
	d, err := dwarf.New(s.abbrev, nil, nil, s.info, s.line, nil, s.ranges, s.str)
	if err != nil {
		return nil, s.refused(err)
	}
	rngLists := s.rngLists
	if rngLists == nil { // or else debug/dwarf looks for the lists of version 5 in .debug_ranges
		rngLists = []byte{}
	}
	for name, contents := range map[string][]byte{
		".debug_addr": s.addr, ".debug_line_str": s.lineStr, ".debug_str_offsets": s.strOffsets, ".debug_rnglists": rngLists,
	} {
		if err := d.AddSection(name, contents); err != nil {
			return nil, s.refused(err)
		}
	}
	// A Reader writes to a version 5 unit on its first visit, and reports a failure there
	// only once. After this, Readers only read.
	r := d.Reader()
	for _, root := range s.roots {
		r.Seek(root)
		if _, err := r.Next(); err != nil {
			return nil, s.refused(err)
		}
	}
	return d, nil
}

func (s *Sections) refused(err error) error {
	if e, ok := errors.AsType[dwarf.DecodeError](err); ok {
		return &wire.Error{File: s.name, Section: ".debug_" + e.Name, Offset: uint64(e.Offset), Reason: "debug/dwarf cannot read this: " + e.Err}
	}
	return &wire.Error{File: s.name, Reason: "debug/dwarf cannot read this: " + err.Error()}
}
