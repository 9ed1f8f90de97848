package verify

import (
	"debug/dwarf"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/macro"
	"github.com/dwarfdump/dwarfdump/internal/decode/unitindex"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/spell"
)

func macroSection(img *program.Image, name string) (*wire.Section, error) {
	if img.IsDWO {
		name += ".dwo"
	}
	return img.File.Section(name).Load()
}

// checkMacros checks the list that a unit points at.
func (c *checker) checkMacros(root program.Entry) {
	u := root.Unit
	for v := range root.All() {
		name, part := ".debug_macro", unitindex.Macro
		switch v.Attr {
		case dwarf.AttrMacroInfo:
			name, part = ".debug_macinfo", unitindex.MacInfo
		case dwarf.AttrMacros, die.AttrGNUMacros:
		default:
			continue
		}
		section, err := macroSection(u.Image, name)
		if err != nil || c.exhausted.Load() {
			continue
		}
		off := u.Part(part).Offset + v.Uint
		r := macro.NewInfoReader(section, off)
		if part == unitindex.Macro {
			r = macro.NewReader(section, off, u.Image.IsDWO)
		}
		end := off
		for at := r.Pos(); r.Next(); at = r.Pos() {
			c.checkMacro(&r, section, at)
			end = r.Pos()
		}
		c.spend(end-off, section, off)
		c.blame(ruleMacro, u.Section, root.Offset, spell.Attr(v.Attr), r.Err())
	}
}

func (c *checker) checkMacro(r *macro.Reader, section *wire.Section, at uint64) {
	u := &c.unit
	switch {
	case r.Text.Class.IsString():
		c.blame(ruleMacro, section, at, "the text of a macro", c.stringError(&r.Text))
	case r.Kind == macro.KindFile && u.lines != nil && !u.Image.IsDWO && r.Operand != 0 && u.lines.File(r.Operand) == nil:
		c.report(ruleFileIndex, section, at, "macros start file %d, which the line table at %#x does not have", r.Operand, u.lines.Offset)
	case r.Opcode == macro.Import:
		imported := macro.NewReader(section, u.Part(unitindex.Macro).Offset+r.Operand, u.Image.IsDWO)
		c.blame(ruleMacro, section, at, "the import of "+hex(r.Operand), imported.Err())
	}
}

// checkMacroSection decodes every list, and so those that units only import.
func (c *checker) checkMacroSection(img *program.Image, section *wire.Section) {
	for off := uint64(0); off < section.Size(); {
		r := macro.NewReader(section, off, img.IsDWO)
		for r.Next() {
		}
		if c.fault(ruleMacro, section, off, r.Err()) {
			return
		}
		off = r.Pos()
	}
}
