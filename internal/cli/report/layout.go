package report

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/loader"
)

// Layout answers --layout. The question is the name of a type, a path to a member such as "Packet.at.y",
// or TYPE+OFFSET. Layout prints each distinct layout or member that the question leads to.
func Layout(w *text.Writer, f *loader.File, question string, format Format) error {
	p := layoutPrinter{w: w, format: format}
	layouts, typeErr := f.Layouts(question)
	for _, l := range layouts {
		w.Warn(p.layout(l))
	}
	if errors.Is(typeErr, loader.ErrNotFound) && naming.IsGoLiteral([]byte(question)) {
		entries, err := work.Optional(f.Lookup(question))
		if len(entries) > 0 && err == nil { // such as a pointer, which Layouts does not seek
			_, err = entries[0].Layout()
		}
		if err != nil {
			return err
		}
	}
	mayBeMember := strings.ContainsAny(question, ".%[") || strings.LastIndex(question, "+") > strings.LastIndexAny(question, ">)")
	if len(layouts) > 0 || !mayBeMember || work.IsTransient(typeErr) {
		return withNearTypes(typeErr, f, question)
	}
	members, err := f.MembersAt(question)
	for i := range members {
		w.Warn(p.member(&members[i]))
	}
	switch joined, isJoined := err.(interface{ Unwrap() []error }); {
	case !errors.Is(typeErr, loader.ErrNotFound): // damage, which may have hidden a type of that very name
		return work.WorstError(typeErr, err)
	case isJoined:
		for _, err := range joined.Unwrap() {
			w.Warn(err)
		}
		return nil
	case errors.Is(typeErr, work.ErrUnknownName): // if the type exists, err itself offers similar members
		return withNearTypes(err, f, question)
	case errors.Is(err, work.ErrUnknownName): // the whole question names a type without a layout, such as http.Header
		return typeErr
	}
	return err
}

// Layouts answers -x --layout: it prints each distinct layout whose qualified name matches pattern. Damage
// is a warning. If nothing matches, the error starts with fileName.
func Layouts(w *text.Writer, f *loader.File, fileName string, pattern *regexp.Regexp, format Format) error {
	p, damaged := layoutPrinter{w: w, format: format}, false
	for l, err := range f.LayoutsMatching(pattern.MatchString) {
		if err == nil {
			err = p.layout(l)
		}
		damaged = damaged || err != nil
		w.Warn(err)
		if !w.Spill() {
			return nil
		}
	}
	if p.printed == 0 && !damaged {
		return withCause(fmt.Errorf("%s: type whose name matches %q: %w", fileName, pattern, loader.ErrNotFound), f)
	}
	return nil
}

// A layoutPrinter prints the layouts or members of one answer.
type layoutPrinter struct {
	w       *text.Writer
	format  Format
	printed int // how many layouts
}

func (p *layoutPrinter) layout(l *loader.Layout) error {
	p.printed++
	opaque, err := isOpaqueEnum(l)
	if err != nil {
		return err
	}
	position, positionErr := l.Entry.Position() // damage in a line table must not cost the layout
	if p.format.JSON {
		recordLayout(p.w, p.format.record(p.w), l, opaque, position)
		return positionErr
	}
	t, err := newLayoutText(p.w, l.Entry)
	if err != nil {
		return err
	}
	if p.printed > 1 {
		p.w.Byte('\n')
	}
	t.layout(l, opaque, position)
	return positionErr
}

// isOpaqueEnum reports whether the program only declares an enum, so that its enumerators are not known.
func isOpaqueEnum(l *loader.Layout) (bool, error) {
	if l.Kind != "enum" || len(l.Enumerators) > 0 {
		return false, nil
	}
	declared, err := work.Optional(l.Entry.Attr(dwarf.AttrDeclaration))
	return declared.Int != 0, err
}

func (p *layoutPrinter) member(m *loader.Member) error {
	if p.format.JSON {
		r := p.format.record(p.w)
		recordMember(p.w, &r, m)
		r.End()
		return nil
	}
	t, err := newLayoutText(p.w, cmp.Or(m.Entry, m.Type)) // a type without members stands for itself, with no Entry
	if err != nil {
		return err
	}
	t.member(m, 0)
	return nil
}
