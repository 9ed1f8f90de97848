package entries

import (
	"debug/dwarf"
	"errors"
	"math"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/decode/constnames"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/unitindex"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// Attributes are indented by attributeIndent more than their entry, and the lines of a list by listIndent
// more than their attribute.
const (
	attributeIndent = len("0x00000000:   ")
	listIndent      = 3
)

func (p *printer) printText(e *die.Entry, depth, indent int) {
	w, u := p.w, p.unit
	const blankHead = "\n0x00000000:                                                    "
	off, size := e.Offset-u.PieceBase, len("\n0x00000000: ")+indent
	if start := len(w.Buf); !p.Diff && !w.Color && off <= math.MaxUint32 && size <= len(blankHead) {
		w.Buf = append(w.Buf, blankHead...)[:start+size] // copy all of blankHead, since the compiler inlines a copy of constant size
		text.PutHex8((*[8]byte)(w.Buf[start+len("\n0x"):]), uint32(off))
	} else {
		if !p.Diff {
			w.Byte('\n')
			p.printOffset(off, 8)
			w.String(": ")
		}
		w.Spaces(indent)
	}
	if e.Abbrev == nil {
		w.String("NULL\n")
		return
	}
	w.Style(text.Tag)
	w.String(constnames.Tag(e.Abbrev.Tag))
	w.Style(text.Plain)
	if p.Verbose {
		p.printAbbrevAndParent(e, depth)
	}
	w.Byte('\n')

	p.printAttributes(e, attributeIndent+indent)
}

func (p *printer) printAbbrevAndParent(e *die.Entry, depth int) {
	w := p.w
	w.String(" [")
	w.Uint(e.Abbrev.Code)
	if e.Abbrev.Children {
		w.String("] *")
	} else {
		w.String("]  ")
	}
	if depth > 0 {
		w.String(" (")
		w.Hex(p.parents[depth-1]-p.unit.PieceBase, 8)
		w.Byte(')')
	}
}

// printOffset prints an offset or an address. With Diff it prints nothing.
func (p *printer) printOffset(v uint64, width int) {
	if !p.Diff {
		p.w.Style(text.Address)
		p.w.Hex(v, width)
		p.w.Style(text.Plain)
	}
}

func (p *printer) printValue(e *die.Entry, v *die.Value, r role, indent int) {
	switch u := p.unit; {
	case r == roleList && u.IsLocationList(v):
		p.printLocationList(v, indent)
	case v.Class == die.ClassConstant || v.Class == die.ClassFlag:
		p.printConstant(e, v, r)
	case v.Class.IsString():
		p.printString(v)
	case v.Class.IsReference():
		p.printReference(v, r)
	case v.Class.IsAddress():
		p.printAddress(v, r)
	case v.Class == die.ClassBlock:
		p.printBlock(v)
	case v.Class == die.ClassOffset:
		p.printOffset(v.Uint, 2*int(u.OffsetSize))
	}
	if r == roleList && p.unit.IsRangeList(v) {
		p.printRangeList(v, indent)
	}
}

func (p *printer) printConstant(e *die.Entry, v *die.Value, r role) {
	w := p.w
	if v.Form == die.FormSdata || v.Form == die.FormData16 {
		r = roleOther
	}
	switch r {
	case roleDecimal:
		w.Uint(v.Uint)
		return
	case roleFile:
		if name := p.fileName(v.Uint); name != nil {
			w.Style(text.String)
			w.Buf = append(w.Buf, name...)
			w.Style(text.Plain)
			return
		}
	case roleNamedConstant:
		if name := constnames.Constant(v.Attr, v.Uint); name != "" {
			w.Style(text.Enumerator)
			w.String(name)
			w.Style(text.Plain)
			return
		}
	case roleHighPC:
		if p.Verbose || p.ShowForm {
			break
		}
		if addr, ok := p.highAddress(e, v.Uint); ok || p.Diff {
			p.printOffset(addr, 2*int(p.unit.AddrSize))
			return
		}
	}
	switch v.Form {
	case die.FormFlagPresent:
		w.String("true")
	case die.FormFlag, die.FormData1, die.FormData2, die.FormData4, die.FormData8:
		w.Hex(v.Uint, hexDigits[v.Form])
	case die.FormData16:
		w.Printf("%x", v.Bytes)
	case die.FormUdata:
		w.Uint(v.Uint)
	default:
		w.Int(int64(v.Uint))
	}
}

func (p *printer) printReference(v *die.Value, r role) {
	w := p.w
	switch {
	case v.Class == die.ClassSignature:
		p.printOffset(v.Uint, 16)
	case v.Class == die.ClassInfoRef:
		p.printOffset(p.targetOffset(v), 16)
	case v.Class == die.ClassSupRef && !p.Diff:
		w.String("<alt ")
		p.printOffset(v.Uint, 1)
		w.Byte('>')
	case v.Class == die.ClassUnitRef && p.Verbose:
		if !p.Diff {
			w.String("cu + ")
		}
		p.printOffset(v.Uint, hexDigits[v.Form])
		w.String(" => {")
		p.printOffset(p.targetOffset(v), 8)
		w.Byte('}')
	default:
		p.printOffset(p.targetOffset(v), 8)
	}
	// With --diff, DW_AT_signature stays empty, as in llvm-dwarfdump.
	if r != roleType && r != roleOrigin || p.Diff && v.Attr == dwarf.AttrSignature {
		return
	}
	w.Buf = append(w.Buf, p.targetName(v, r)...)
}

// hexDigits holds the least number of digits that llvm-dwarfdump shows of a constant, of a reference
// within the unit, or of the length of a block. The forms that are not listed get no padding.
var hexDigits = [die.FormExprloc + 1]int{
	die.FormFlag: 2, die.FormData1: 2, die.FormData2: 4, die.FormData4: 8, die.FormData8: 16,
	die.FormRef1: 2, die.FormRef2: 4, die.FormRef4: 4, die.FormRef8: 8,
	die.FormBlock1: 2, die.FormBlock2: 4, die.FormBlock4: 8,
}

func (p *printer) printAddress(v *die.Value, r role) {
	w, u := p.w, p.unit
	addr, err := u.Address(v)
	if err != nil && !errors.Is(err, program.ErrNoSkeleton) {
		p.warn(err)
	}
	// A linker may give dropped code the highest address.
	dead := err == nil && r == roleLowPC && addr == u.MaxAddress()
	if dead && !p.Verbose {
		w.String("dead code")
		return
	}
	if v.Class == die.ClassAddressIndex && (err != nil || p.Verbose) && !p.Diff {
		if v.Form == die.FormLLVMAddrxOffset {
			w.Printf("indexed (%08x) + %#x address = ", v.Uint>>32, uint32(v.Uint))
		} else {
			w.String("indexed (")
			w.Digits(v.Uint, 8)
			w.String(") address = ")
		}
	}
	if err != nil {
		w.String("<unresolved>")
		return
	}
	p.printOffset(addr, 2*int(u.AddrSize))
	if p.lists.Finder != nil && !p.Diff {
		p.finder.Print(p.finder.OfValue(u, v))
	}
	if dead {
		w.String(" (dead code)")
	}
}

func (p *printer) printBlock(v *die.Value) {
	w := p.w
	if v.IsExpression() {
		w.Buf = p.appendExpression(w.Buf, v)
		return
	}
	if len(v.Bytes) == 0 || p.Diff {
		return
	}
	w.Byte('<')
	w.Hex(uint64(len(v.Bytes)), hexDigits[v.Form])
	w.String("> ")
	for _, b := range v.Bytes {
		w.Digits(uint64(b), 2)
		w.Byte(' ')
	}
}

func (p *printer) appendExpression(b []byte, v *die.Value) []byte {
	b, err := p.lists.Expr.Append(b, v.Bytes)
	if err != nil {
		p.warn(p.unit.Section.Errorf(v.Offset, "%v", err))
	}
	return b
}

func (p *printer) printString(v *die.Value) {
	w := p.w
	s, err := p.unit.String(v)
	p.warn(err)
	if p.Verbose || err != nil {
		PrintStringOffset(w, v, p.unit.OffsetSize)
	}
	if err != nil {
		w.String("<unresolved>")
		return
	}
	w.Style(text.String)
	w.Quoted(s)
	w.Style(text.Plain)
}

// PrintStringOffset prints the offset or index through which v refers to its string, as a verbose dump
// does before the string. It prints nothing for a string that v holds itself.
func PrintStringOffset(w *text.Writer, v *die.Value, offsetSize uint8) {
	switch v.Class {
	case die.ClassStrp:
		w.String(" .debug_str[")
	case die.ClassLineStrp:
		w.String(" .debug_line_str[")
	case die.ClassSupStrp:
		w.String("alt .debug_str[")
	case die.ClassStringIndex:
		w.String("indexed (")
		w.Digits(v.Uint, 8)
		w.String(") string = ")
		return
	default:
		return
	}
	w.Hex(v.Uint, 2*int(offsetSize))
	w.String("] = ")
}

// listOffset finds the list that v points at, and returns where the list starts, the offset to show, and whether
// the list was found. If v is an index, listOffset also prints "indexed (INDEX" and then suffix.
func (p *printer) listOffset(v *die.Value, suffix string) (program.ListStart, uint64, bool) {
	at, err := p.unit.ListStart(v)
	p.warn(err)
	if v.Class != die.ClassListIndex {
		return at, v.Uint, err == nil
	}
	p.w.String("indexed (")
	p.w.Hex(v.Uint, 1)
	p.w.String(suffix)
	return at, at.Offset, err == nil
}

func (p *printer) printLocationList(v *die.Value, indent int) {
	if at, off, ok := p.listOffset(v, ") loclist = "); ok {
		if v.Class == die.ClassListIndex { // in a .dwp, llvm-dwarfdump counts these from the unit's part of the section
			off -= p.unit.Part(unitindex.LocLists).Offset
		}
		p.w.Hex(off, 8)
		p.w.String(": ")
		p.printList(at, indent)
	}
}

// printRangeList prints the ranges that v points at. If v is an offset and not an index, printValue has
// printed the offset already.
func (p *printer) printRangeList(v *die.Value, indent int) {
	at, off, ok := p.listOffset(v, ") rangelist = ")
	isReadable := ok && at.Section != nil // a .dwo that is opened alone lacks the lists in its skeleton's file
	switch {
	case v.Class != die.ClassListIndex:
	case isReadable:
		p.printOffset(off, 8)
	default:
		p.w.String("<unresolved>")
	}
	if isReadable && !p.Diff {
		p.printList(at, indent)
	}
}

func (p *printer) printList(at program.ListStart, indent int) {
	list, err := p.unit.ListAt(at)
	list.Owner = nil // a dump shows a list as it reads, and judging its end would take a pass over the unit
	p.warn(err)
	if err == nil {
		p.lists.Print(p.w, &list, indent)
	}
}
