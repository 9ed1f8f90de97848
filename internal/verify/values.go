package verify

import (
	"debug/dwarf"
	"fmt"

	"github.com/dwarfdump/dwarfdump/internal/decode/constnames"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// classes is a set of die.Class.
type classes uint32

const (
	addressClasses   classes = 1<<die.ClassAddress | 1<<die.ClassAddressIndex
	constantClasses  classes = 1 << die.ClassConstant
	flagClasses      classes = 1 << die.ClassFlag
	referenceClasses classes = 1<<die.ClassUnitRef | 1<<die.ClassInfoRef | 1<<die.ClassSupRef | 1<<die.ClassSignature
	stringClasses    classes = 1<<die.ClassString | 1<<die.ClassStrp | 1<<die.ClassLineStrp | 1<<die.ClassSupStrp | 1<<die.ClassStringIndex
	offsetClasses    classes = 1 << die.ClassOffset
	listClasses      classes = offsetClasses | 1<<die.ClassListIndex
	blockClasses     classes = 1 << die.ClassBlock
)

// allowedClasses gives the classes of form that an attribute may have (DWARF 5, table 7.5). It lists only
// the attributes that readers depend on; any other may have any form.
var allowedClasses = [...]classes{
	dwarf.AttrSibling:        referenceClasses,
	dwarf.AttrLocation:       blockClasses | listClasses,
	dwarf.AttrName:           stringClasses,
	dwarf.AttrByteSize:       constantClasses | blockClasses | referenceClasses,
	dwarf.AttrStmtList:       offsetClasses,
	dwarf.AttrLowpc:          addressClasses,
	dwarf.AttrHighpc:         addressClasses | constantClasses,
	dwarf.AttrLanguage:       constantClasses,
	dwarf.AttrImport:         referenceClasses,
	dwarf.AttrCompDir:        stringClasses,
	dwarf.AttrConstValue:     blockClasses | constantClasses | stringClasses | addressClasses, // GCC writes addresses
	dwarf.AttrContainingType: referenceClasses,
	dwarf.AttrProducer:       stringClasses,
	dwarf.AttrAbstractOrigin: referenceClasses,
	dwarf.AttrDataMemberLoc:  constantClasses | blockClasses | listClasses,
	dwarf.AttrDeclFile:       constantClasses,
	dwarf.AttrDeclLine:       constantClasses,
	dwarf.AttrDeclaration:    flagClasses,
	dwarf.AttrEncoding:       constantClasses,
	dwarf.AttrExternal:       flagClasses,
	dwarf.AttrFrameBase:      blockClasses | listClasses,
	dwarf.AttrSpecification:  referenceClasses,
	dwarf.AttrType:           referenceClasses,
	dwarf.AttrRanges:         listClasses,
	dwarf.AttrCallFile:       constantClasses,
	dwarf.AttrCallLine:       constantClasses,
	dwarf.AttrSignature:      referenceClasses,
	dwarf.AttrLinkageName:    stringClasses,
	dwarf.AttrStrOffsetsBase: offsetClasses,
	dwarf.AttrAddrBase:       offsetClasses,
	dwarf.AttrRnglistsBase:   offsetClasses,
	dwarf.AttrDwoName:        stringClasses,
	dwarf.AttrLoclistsBase:   offsetClasses,
}

func formFits(enc die.Encoding, v *die.Value) bool {
	if v.Attr >= dwarf.Attr(len(allowedClasses)) {
		return true
	}
	allowed := allowedClasses[v.Attr]
	return allowed == 0 || allowed>>v.Class&1 != 0 || allowed&offsetClasses != 0 && enc.IsOffset(v)
}

// checkValues checks the attributes of e. It returns the offset that DW_AT_sibling gives, or 0.
func (c *checker) checkValues(e program.Entry) (sibling uint64) {
	u := &c.unit
	for v := range e.All() {
		switch {
		case !formFits(u.Encoding, v):
			c.report(ruleForm, u.Section, e.Offset, "%s cannot have %s", constnames.Attr(v.Attr), constnames.Form(v.Form))
		case v.Attr == dwarf.AttrSibling && v.Class == die.ClassUnitRef:
			sibling = max(u.Offset+v.Uint, 1)
		case v.Attr == dwarf.AttrDeclFile || v.Attr == dwarf.AttrCallFile:
			c.checkFileAttr(e, v)
		case v.Class.IsReference():
			c.checkReference(e, v)
		case v.Class.IsString():
			c.reportAttr(ruleString, e, v, c.stringError(v))
		case v.Class == die.ClassAddressIndex:
			index := v.Uint
			if v.Form == die.FormLLVMAddrxOffset {
				index >>= 32
			}
			c.reportAttr(ruleAddress, e, v, c.addressError(index))
		case v.IsExpression():
			c.reportAttr(ruleExpression, e, v, c.expressionError(v.Bytes, 0))
		case u.IsLocationList(v):
			c.checkList(ruleLocationList, e, v)
		case u.IsRangeList(v) && v.Attr != dwarf.AttrRanges: // checkRanges checks DW_AT_ranges
			c.checkList(ruleRangeList, e, v)
		}
	}
	return sibling
}

// reportAttr makes a finding at e if err is damage that the attribute v leads to. It reports whether err is not nil.
func (c *checker) reportAttr(broken rule, e program.Entry, v *die.Value, err error) bool {
	return err != nil && c.reportWithCause(broken, e.Unit.Section, e.Offset, constnames.Attr(v.Attr), err)
}

func (c *checker) checkReference(e program.Entry, v *die.Value) {
	u := e.Unit
	if v.Class == die.ClassSignature {
		if !c.signatures[v.Uint] {
			c.report(ruleSignature, u.Section, e.Offset, "%s: no type unit has the signature %#016x", constnames.Attr(v.Attr), v.Uint)
		}
		return
	}
	to, off, err := u.Target(v)
	if c.reportAttr(ruleReference, e, v, err) {
		return
	}
	switch at := c.kindAt(to, off); {
	case at == noEntry:
		c.report(ruleReference, u.Section, e.Offset, "%s points at %s, where no entry starts", constnames.Attr(v.Attr), describeTarget(u, to, off))
	case at == notAType && v.Attr == dwarf.AttrType:
		c.report(ruleReference, u.Section, e.Offset, "DW_AT_type points at %s, which is not a type", describeTarget(u, to, off))
	case at != hiddenByDamage && (v.Attr == dwarf.AttrAbstractOrigin || v.Attr == dwarf.AttrSpecification):
		if leadsBack(e) {
			c.report(ruleOriginCycle, u.Section, e.Offset, "%s leads back to this entry", constnames.Attr(v.Attr))
		}
	}
}

func describeTarget(from, to *program.Unit, off uint64) string {
	if from.Sections == to.Sections {
		return fmt.Sprintf("%#x", off)
	}
	return fmt.Sprintf("%#x in %s", off, to.Sections.File.Name)
}

// leadsBack reports whether following DW_AT_abstract_origin and DW_AT_specification from e comes back to
// e.
func leadsBack(e program.Entry) bool {
	isFirst := true
	for origin := range e.Origins() { // checkReference reports a link that is broken
		if !isFirst && origin.Key() == e.Key() {
			return true
		}
		if !origin.Has(dwarf.AttrAbstractOrigin) && !origin.Has(dwarf.AttrSpecification) {
			break
		}
		isFirst = false
	}
	return false
}

// stringError returns why the string v cannot be read, or nil. It does not read a string that starts
// before the last NUL of its section, nor any once the limit on work is passed.
func (c *checker) stringError(v *die.Value) error {
	u := &c.unit
	switch {
	case v.Class == die.ClassString, v.Class == die.ClassStrp && v.Uint < u.strEnd, v.Class == die.ClassLineStrp && v.Uint < u.lineStrEnd:
		return nil
	case v.Class == die.ClassStringIndex && v.Uint >= u.stringCount:
		return fmt.Errorf("string index %d lies past the unit's %d string offsets", v.Uint, u.stringCount)
	case c.pastLimit.Load():
		return nil
	}
	const scanSpeedup = 64 // about how much cheaper it is to scan a byte for NUL than to decode it
	s, err := u.String(v)
	read := uint64(len(s))
	if err != nil {
		// The search for a terminator may have run through the unterminated end of either section.
		read = u.Sections.Str.Size - u.strEnd + u.Sections.LineStr.Size - u.lineStrEnd
	}
	if read > scanSpeedup {
		c.spend(read/scanSpeedup, u.Section, u.Offset)
	}
	return err
}

// addressError returns why an index into .debug_addr gives no address, or nil.
func (c *checker) addressError(index uint64) error {
	if index >= c.unit.addressCount {
		return fmt.Errorf("address index %d lies past the unit's %d addresses", index, c.unit.addressCount)
	}
	_, _, err := c.unit.LookupAddress(index)
	return err
}
