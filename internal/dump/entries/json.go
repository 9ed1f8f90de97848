package entries

import (
	"debug/dwarf"
	"encoding/hex"
	"errors"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/lists"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/spell"
)

// maxExact is the largest integer that every JSON reader keeps exact.
const maxExact = 1<<53 - 1

// isQuoted reports whether an attribute's numbers are strings even when small. A program's own
// constants may have any size.
func isQuoted(attr dwarf.Attr) bool {
	return attr == dwarf.AttrConstValue || attr == dwarf.AttrDiscrValue || attr == die.AttrGNUDwoID
}

func (p *printer) printJSON(e *die.Entry, depth int) {
	w, u := p.w, p.unit
	w.String(`{"offset":`)
	p.hexString(e.Offset-u.PieceBase, 8)
	if w.String(`,"parent":`); depth > 0 {
		p.hexString(p.parents[depth-1]-u.PieceBase, 8)
	} else {
		w.String("null")
	}
	if p.introduce {
		p.introduce = false
		w.String(`,"file":`)
		w.JSON([]byte(u.Section.File))
		w.String(`,"section":`)
		w.JSON([]byte(u.Section.Name))
		if u.IsTypeUnit() {
			w.String(`,"signature":`)
			p.hexString(u.ID, 16)
		}
	}
	w.String(`,"tag":"`)
	w.String(spell.Tag(e.Abbrev.Tag))
	w.String(`","attributes":[`)

	p.printAttributes(e, 0)
	if len(e.Abbrev.Specs) > 0 {
		w.Buf = w.Buf[:len(w.Buf)-1]
	}
	w.String("]}\n")
}

func (p *printer) hexString(v uint64, width int) {
	if p.w.Byte('"'); width == 8 {
		p.w.Offset(v)
	} else {
		p.w.Hex(v, width)
	}
	p.w.Byte('"')
}

func (p *printer) bytesString(b []byte) {
	p.w.Buf = append(hex.AppendEncode(append(p.w.Buf, '"'), b), '"')
}

// unresolved writes a null value, with the index or offset that could not be followed.
func (p *printer) unresolved(v *die.Value, err error) {
	if !errors.Is(err, program.ErrNoSkeleton) {
		p.warn(err)
	}
	p.w.String(`null,"raw":`)
	p.hexString(v.Uint, 1)
}

func (p *printer) printJSONValue(e *die.Entry, v *die.Value, l *label) {
	w, u, r := p.w, p.unit, l.role
	switch {
	case v.Class.IsString():
		if s, err := u.String(v); err != nil {
			p.unresolved(v, err)
		} else {
			w.JSON(s)
		}
	case v.Class.IsReference():
		p.printJSONReference(v, r)
	case r == roleList && (u.IsLocationList(v) || u.IsRangeList(v)):
		p.printJSONList(v)
	case v.IsConstant():
		p.printJSONConstant(e, v, r)
	case v.Class == die.ClassFlag && v.Uint != 0:
		w.String("true")
	case v.Class == die.ClassFlag:
		w.String("false")
	case v.Class.IsAddress():
		if addr, err := u.Address(v); err != nil {
			p.unresolved(v, err)
		} else {
			p.hexString(addr, 2*int(u.AddrSize))
		}
	case v.IsExpression():
		p.scratch = p.appendExpression(p.scratch[:0], v)
		w.JSON(p.scratch)
	case v.Class == die.ClassBlock || v.Form == die.FormData16:
		p.bytesString(v.Bytes)
	default:
		p.hexString(v.Uint, 2*int(u.OffsetSize))
	}
}

func (p *printer) printJSONReference(v *die.Value, r role) {
	w := p.w
	if v.Class == die.ClassSignature {
		p.hexString(v.Uint, 16)
	} else {
		p.hexString(p.shownTarget(v), 8)
	}
	if v.Class == die.ClassSupRef {
		w.String(`,"supplementary":true`)
	}
	if r == roleType || r == roleOrigin {
		w.Buf = append(w.Buf, p.nameBehind(v, r)...)
	}
}

func (p *printer) printJSONConstant(e *die.Entry, v *die.Value, r role) {
	w := p.w
	switch {
	case r == roleFile:
		if name := p.fileName(v.Uint); name != nil {
			w.Buf = append(w.Buf, name...)
		} else {
			p.unresolved(v, nil)
		}
		return
	case r == roleNamedConstant:
		if name := spell.Constant(v.Attr, v.Uint); name != "" {
			w.Buf = append(append(append(w.Buf, '"'), name...), '"')
			return
		}
	case r == roleHighPC:
		if addr, ok := p.highAddress(e, v.Uint); ok {
			p.hexString(addr, 2*int(p.unit.AddrSize))
		} else {
			p.unresolved(v, nil)
		}
		return
	case v.Attr == die.AttrGNUDwoID:
		p.hexString(v.Uint, 16)
		return
	}
	magnitude := v.Uint
	if v.Signed() && int64(v.Uint) < 0 {
		magnitude = -v.Uint
	}
	quoted := magnitude > maxExact || isQuoted(v.Attr)
	if quoted {
		w.Byte('"')
	}
	if v.Signed() {
		w.Int(int64(v.Uint))
	} else {
		w.Uint(v.Uint)
	}
	if quoted {
		w.Byte('"')
	}
}

func (p *printer) printJSONList(v *die.Value) {
	w, u := p.w, p.unit
	list, err := u.List(v)
	if err != nil {
		p.unresolved(v, err)
		return
	}
	start, separator := list.Pos(), "{"
	w.Byte('[')
	for list.Next() && w.Spill() {
		if !list.Kind.IsRange() && list.Kind != lists.DefaultLocation || list.Dead {
			continue
		}
		if w.String(separator); list.Resolved {
			w.String(`"low":`)
			p.hexString(list.Low, 2*int(u.AddrSize))
			w.String(`,"high":`)
			p.hexString(list.High, 2*int(u.AddrSize))
		} else {
			w.String(`"low":null,"high":null`)
		}
		if list.Format() >= lists.Loc {
			if p.scratch, err = p.lists.Expr.Append(p.scratch[:0], list.Expr); err != nil {
				p.warn(list.Section().Errorf(list.ExprOffset, "%v", err))
			}
			w.String(`,"expression":`)
			w.JSON(p.scratch)
		}
		w.Byte('}')
		separator = ",{"
	}
	p.warn(list.Err())
	w.String(`],"raw":`)
	p.hexString(start, 2*int(u.OffsetSize))
}
