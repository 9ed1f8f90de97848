package entries

import (
	"debug/dwarf"
	"errors"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/decode/constnames"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/lists"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// maxExact is the largest integer that every JSON reader keeps exact.
const maxExact = 1<<53 - 1

// hasQuotedNumbers reports whether an attribute's numbers are always JSON strings. These attributes often
// need all 64 bits, which a JSON number cannot hold, and their small values should not have another JSON type.
func hasQuotedNumbers(attr dwarf.Attr) bool {
	return attr == dwarf.AttrConstValue || attr == dwarf.AttrDiscrValue || attr == die.AttrGNUDwoID
}

func (p *printer) printJSON(e *die.Entry, depth int) {
	w, u := p.w, p.unit
	record := w.Record()
	record.Hex("offset", e.Offset-u.PieceBase, 8)
	if depth > 0 {
		record.Hex("parent", p.parents[depth-1]-u.PieceBase, 8)
	} else {
		record.Null("parent")
	}
	if p.showSource {
		p.showSource = false
		record.String("file", u.Section.File)
		record.String("section", u.Section.Name)
		if u.IsTypeUnit() {
			record.Hex("signature", u.ID, 16)
		}
	}
	record.Word("tag", constnames.Tag(e.Abbrev.Tag))
	record.List("attributes")
	p.printAttributes(e, 0)
	if len(e.Abbrev.Specs) > 0 {
		w.Buf = w.Buf[:len(w.Buf)-len(",")]
	}
	record.EndList()
	record.End()
}

// printUnresolved writes a null value, with the index or offset that could not be followed.
func (p *printer) printUnresolved(out *text.Record, v *die.Value, err error) {
	if !errors.Is(err, program.ErrNoSkeleton) {
		p.warn(err)
	}
	out.Null(text.Element)
	out.Hex("raw", v.Uint, 1)
}

func (p *printer) printJSONValue(e *die.Entry, v *die.Value, r role) {
	u, out := p.unit, p.w.ResumeRecord()
	switch {
	case v.Class.IsString():
		if s, err := u.String(v); err != nil {
			p.printUnresolved(&out, v, err)
		} else {
			out.Text(text.Element, s)
		}
	case v.Class.IsReference():
		p.printJSONReference(&out, v, r)
	case r == roleList && (u.IsLocationList(v) || u.IsRangeList(v)):
		p.printJSONList(&out, v)
	case v.IsConstant():
		p.printJSONConstant(&out, e, v, r)
	case v.Class == die.ClassFlag:
		out.Bool(text.Element, v.Uint != 0)
	case v.Class.IsAddress():
		if addr, err := u.Address(v); err != nil {
			p.printUnresolved(&out, v, err)
		} else {
			out.Hex(text.Element, addr, 2*int(u.AddrSize))
		}
	case v.IsExpression():
		p.scratch = p.appendExpression(p.scratch[:0], v)
		out.Text(text.Element, p.scratch)
	case v.Class == die.ClassBlock || v.Form == die.FormData16:
		out.Bytes(text.Element, v.Bytes)
	default:
		out.Hex(text.Element, v.Uint, 2*int(u.OffsetSize))
	}
}

func (p *printer) printJSONReference(out *text.Record, v *die.Value, r role) {
	if v.Class == die.ClassSignature {
		out.Hex(text.Element, v.Uint, 16)
	} else {
		out.Hex(text.Element, p.targetOffset(v), 8)
	}
	if v.Class == die.ClassSupRef {
		out.Bool("supplementary", true)
	}
	if r == roleType || r == roleOrigin {
		p.w.Buf = append(p.w.Buf, p.targetName(v, r)...)
	}
}

func (p *printer) printJSONConstant(out *text.Record, e *die.Entry, v *die.Value, r role) {
	magnitude, isNegative := v.Uint, v.Signed() && int64(v.Uint) < 0
	if isNegative {
		magnitude = -v.Uint
	}
	switch {
	case r == roleFile:
		if name := p.fileName(v.Uint); name != nil {
			p.w.Buf = append(p.w.Buf, name...)
		} else {
			p.printUnresolved(out, v, nil)
		}
	case r == roleNamedConstant && constnames.Constant(v.Attr, v.Uint) != "":
		out.Word(text.Element, constnames.Constant(v.Attr, v.Uint))
	case r == roleHighPC:
		if addr, ok := p.highAddress(e, v.Uint); ok {
			out.Hex(text.Element, addr, 2*int(p.unit.AddrSize))
		} else {
			p.printUnresolved(out, v, nil)
		}
	case v.Attr == die.AttrGNUDwoID:
		out.Hex(text.Element, v.Uint, 16)
	case magnitude > maxExact || hasQuotedNumbers(v.Attr):
		if isNegative {
			p.scratch = text.AppendInt(p.scratch[:0], int64(v.Uint))
		} else {
			p.scratch = text.AppendUint(p.scratch[:0], v.Uint)
		}
		out.Text(text.Element, p.scratch)
	default:
		out.Int(text.Element, int64(v.Uint))
	}
}

func (p *printer) printJSONList(out *text.Record, v *die.Value) {
	u := p.unit
	list, err := u.List(v)
	list.Owner = nil // as in the text
	if err != nil {
		p.printUnresolved(out, v, err)
		return
	}
	start := list.Pos()
	out.List(text.Element)
	for list.Next() && p.w.Spill() {
		if !list.Kind.IsRange() && list.Kind != lists.DefaultLocation || list.Tombstoned {
			continue
		}
		out.Object(text.Element)
		if list.Resolved {
			out.Hex("low", list.Low, 2*int(u.AddrSize))
			out.Hex("high", list.High, 2*int(u.AddrSize))
		} else {
			out.Null("low")
			out.Null("high")
		}
		if list.Format() >= lists.Loc {
			if p.scratch, err = p.lists.Expr.Append(p.scratch[:0], list.Expr); err != nil {
				p.warn(list.Section().Errorf(list.ExprOffset, "%v", err))
			}
			out.Text("expression", p.scratch)
		}
		out.EndObject()
	}
	p.warn(list.Err())
	out.EndList()
	out.Hex("raw", start, 2*int(u.OffsetSize))
}
