package verify

import (
	"fmt"

	"github.com/dwarfdump/dwarfdump/internal/decode/constnames"
	"github.com/dwarfdump/dwarfdump/internal/decode/macro"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// checkMacros checks the macro list that a unit's root points at.
func (c *checker) checkMacros(root program.Entry) {
	u := root.Unit
	list, _ := u.Macros() // checkUnit has read the root, so there is no error
	if list.Sections == nil || c.pastLimit.Load() {
		return
	}
	r, err := list.Reader()
	if err == nil {
		section, end := list.Section().Bytes(), list.Offset
		for at := r.Pos(); r.Next(); at = r.Pos() {
			c.checkMacro(list, section, &r, at)
			end = r.Pos()
		}
		c.spend(end-list.Offset, section, list.Offset)
		err = r.Err()
	}
	c.reportWithCause(ruleMacro, u.Section, root.Offset, constnames.Attr(list.Attr), err)
}

func (c *checker) checkMacro(list program.MacroList, section *wire.Section, r *macro.Reader, at uint64) {
	u := &c.unit
	switch {
	case r.Text.Class.IsString():
		c.reportWithCause(ruleMacro, section, at, "the text of a macro", c.stringError(&r.Text))
	case r.Kind == macro.KindFile && u.lines != nil && !u.Sections.IsDWO && r.Operand != 0 && u.lines.File(r.Operand) == nil:
		c.report(ruleFileIndex, section, at, "macros start file %d, which the line table at %#x does not have", r.Operand, u.lines.Offset)
	case r.Kind == macro.KindImport:
		imported, err := u.ImportedMacros(list, &r.Entry)
		if err == nil {
			_, err = imported.Reader()
		}
		c.reportWithCause(ruleMacro, section, at, fmt.Sprintf("the import of %#x", r.Operand), err)
	}
}

// checkMacroSection decodes every list of .debug_macro. That covers the lists that are only imported,
// which checkMacros does not read.
func (c *checker) checkMacroSection(sections *program.SectionSet, section *wire.Section) {
	for off := uint64(0); off < section.Size(); {
		r := macro.NewReader(section, off, sections.IsDWO)
		for r.Next() {
		}
		if c.reportDamage(ruleMacro, section, off, r.Err()) {
			return
		}
		off = r.Pos()
	}
}
