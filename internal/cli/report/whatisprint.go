package report

import (
	"cmp"
	"strconv"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/loader"
)

func printDeclaration(w *text.Writer, d *declaration, children bool, format Format) error {
	if !format.JSON {
		printDeclarationText(w, d)
	} else if !children || len(d.copies) == 0 {
		r := format.record(w)
		recordDeclaration(&r, d)
		r.End()
	}
	for i := 0; children && i < len(d.copies) && w.Spill(); i++ {
		fn := &d.copies[i]
		variables, err := fn.Entry.Variables()
		if err != nil {
			return err
		}
		if format.JSON {
			recordCopy(w, *d, fn, variables, format)
		} else {
			printCopy(w, fn, variables)
		}
	}
	return nil
}

// spellPosition returns FILE:LINE, or only FILE if line is 0. The text is safe for a terminal.
func spellPosition(file string, line int) string {
	if line == 0 {
		return text.Safe(file)
	}
	return text.Safe(cmp.Or(file, unknownName)) + ":" + strconv.Itoa(line)
}

func recordPosition(r *text.Record, position loader.Position) {
	r.String("file", position.File)
	r.Int("line", int64(position.Line))
}

func printDeclarationText(w *text.Writer, d *declaration) {
	styled(w, text.String, text.Safe(d.text))
	w.String("\n  " + d.kind)
	if d.owner != "" {
		w.String(" of " + text.Safe(d.owner))
	}
	if d.member != nil {
		w.String(", at offset " + known(d.member.Offset))
	}
	if position := spellPosition(d.position.File, d.position.Line); position != "" {
		w.String(", declared at " + position)
	}
	switch {
	case len(d.addresses) > 0:
		w.String(", at ")
		printAddress(w, d.addresses[0])
	case d.location != nil:
		w.String(", " + text.Safe(d.location.String()))
	}
	if len(d.addresses) > 1 {
		w.Printf(" and %d more", len(d.addresses)-1)
	}
	w.Byte('\n')
}

func spellRange(start, end loader.Address) string {
	return text.Safe("[" + start.String() + ", " + end.String() + ")")
}

func printCopy(w *text.Writer, fn *loader.Function, variables []loader.Variable) {
	if fn.Inlined {
		w.String("  inlined")
	} else {
		w.String("  code")
	}
	for _, r := range fn.Ranges {
		w.Byte(' ')
		styled(w, text.Address, spellRange(r.Start, r.End))
	}
	w.Byte('\n')
	for i := range variables {
		v := &variables[i]
		w.String("  ")
		printVariableHead(w, v)
		switch {
		case len(v.Locations) == 0:
			w.String(" optimized out")
		case len(v.Locations) == 1 && v.Locations[0].Start == v.Locations[0].End:
			w.String(" " + text.Safe(v.Locations[0].String()))
		default:
			for _, l := range v.Locations {
				w.String("\n      ")
				if l.Start == l.End {
					w.String("elsewhere")
				} else {
					styled(w, text.Address, spellRange(l.Start, l.End))
				}
				w.String(" " + text.Safe(l.String()))
			}
		}
		w.Byte('\n')
		w.Spill()
	}
}

func recordDeclaration(r *text.Record, d *declaration) {
	r.Word("kind", d.kind)
	r.String("name", d.name)
	r.String("declaration", d.text)
	if d.incomplete {
		r.Bool("incomplete", true)
	}
	recordPosition(r, d.position)
	if d.member != nil {
		r.StringOrNull("parent", d.owner)
		r.String("type", d.member.TypeName)
		recordKnown(r, "offset", d.member.Offset)
		recordKnown(r, "size", d.member.Size)
	} else if d.owner != "" {
		r.String("type", d.owner)
	}
	if d.location != nil {
		recordLocation(r, "location", d.location)
	}
	if len(d.addresses) == 0 {
		return
	}
	recordAddress(r, "address", d.addresses[0])
	r.List("addresses")
	for _, at := range d.addresses {
		recordAddress(r, text.Element, at)
	}
	r.EndList()
}

func recordRanges(w *text.Writer, r *text.Record, ranges []loader.Range) {
	recordObjects(w, r, "ranges", ranges, func(code *loader.Range) {
		recordAddress(r, "start", code.Start)
		recordAddress(r, "end", code.End)
	})
}

// recordCopy writes one JSON record for a copy of the function d, with only that copy's address.
func recordCopy(w *text.Writer, d declaration, fn *loader.Function, variables []loader.Variable, format Format) {
	r := format.record(w)
	d.addresses = []loader.Address{fn.Start}
	recordDeclaration(&r, &d)
	r.Bool("inlined", fn.Inlined)
	recordRanges(w, &r, fn.Ranges)
	recordObjects(w, &r, "variables", variables, func(v *loader.Variable) {
		recordVariable(&r, v)
		r.List("locations")
		for i := range v.Locations {
			recordLocation(&r, text.Element, &v.Locations[i])
		}
		r.EndList()
	})
	r.End()
}

// printVariableHead writes a variable's kind, name and type. The caller ends the line with its location.
func printVariableHead(w *text.Writer, v *loader.Variable) {
	kind := variableKind(v)
	if v.Result {
		kind = "result"
	}
	w.Printf("  %-9s ", kind)
	styled(w, text.String, text.Safe(cmp.Or(v.Name, "<unnamed>")))
	w.String(" (" + text.Safe(v.TypeName))
	if v.Line != 0 {
		w.Printf(", line %d", v.Line)
	}
	if v.Shadowed {
		w.String(", shadowed")
	}
	w.String("):")
}
