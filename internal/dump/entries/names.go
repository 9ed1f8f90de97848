package entries

import (
	"debug/dwarf"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

const (
	nameSlots     = 1 << 13
	maxCachedText = 2 << 20 // a nameCache or a fileCache starts afresh when its text is larger

	// workPerByte is how much each byte of a unit raises the meter's limit on work. The limit starts in proportion
	// to the size of the file, which is too little if the file is well compressed: the work of spelling types grows
	// with the decompressed size of the units. Heavy C++ spends under 100 for each byte.
	workPerByte = 1024
)

// A nameCache holds the quoted names of the entries that were referred to lately. Most references go to a
// few types, and spelling a type takes far longer than copying its text. The cache is one printer's
// scratch space and is read for every reference, so it is a plain array with one slot for each hash value,
// and not a work.Cache.
type nameCache struct {
	slots    [nameSlots]nameSlot
	text     []byte // the names, one after another
	types    *types.Reader
	spell    func([]byte, program.Entry) []byte
	limitErr error // set once the meter's limit on work is passed; no more types of the unit are spelled then
}

func (c *nameCache) reset() {
	clear(c.slots[:])
	c.text = c.text[:0]
}

// A nameSlot says where in nameCache.text the name of an entry is, as shown for that role.
type nameSlot struct {
	key        program.Key
	role       role
	start, end uint32
}

// quote appends s between quotes, escaped for JSON or for a terminal.
func (p *printer) quote(b, s []byte) []byte {
	if p.JSON {
		return text.AppendJSON(b, s)
	}
	return append(text.AppendSafe(append(b, '"'), s), '"')
}

// targetName returns the text to print after the reference v: a separator, and the quoted name of the entry that
// v points at. The text is empty if that entry has no name or cannot be read, and is valid until the next call.
func (p *printer) targetName(v *die.Value, r role) []byte {
	u, off, err := p.unit.Target(v)
	if err != nil {
		p.warn(err)
		return nil
	}
	return p.nameOf(u, off, r)
}

// nameOf is targetName for the entry of u at off.
func (p *printer) nameOf(u *program.Unit, off uint64, r role) []byte {
	c, key := &p.names, program.Key{Unit: u, Offset: off}
	if len(c.text) > maxCachedText {
		c.reset()
	}
	// Entries that lie near each other are used together, so neighbouring slots suit the processor's cache.
	slot := &c.slots[off/8%nameSlots]
	if slot.key != key || slot.role != r {
		start := len(c.text)
		name, err := p.readName(key, r)
		p.warn(err)
		if work.IsTransient(err) {
			return nil
		}
		if err == nil && name != nil {
			c.text = p.quote(append(c.text, p.beforeName()...), name)
		}
		*slot = nameSlot{key, r, uint32(start), uint32(len(c.text))}
	}
	return c.text[slot.start:slot.end]
}

func (p *printer) beforeName() string {
	switch {
	case p.JSON:
		return `,"target":`
	case p.Diff:
		return ""
	}
	return " "
}

// readName returns the entry's spelling as a type if r is roleType. Otherwise it returns the entry's linkage name,
// or else its name.
func (p *printer) readName(key program.Key, r role) (name []byte, err error) {
	e, err := key.Entry()
	if err != nil {
		return nil, err
	}
	if r == roleType {
		return p.spellType(e)
	}
	if name, err = e.LinkageName(); name != nil || err != nil {
		return name, err
	}
	return e.Name()
}

func (p *printer) spellType(t program.Entry) ([]byte, error) {
	c := &p.names
	if c.limitErr != nil {
		return nil, c.limitErr
	}
	p.scratch = c.spell(p.scratch[:0], t)
	err := c.types.Err()
	if err != nil {
		c.types.Reset()
		c.limitErr = p.meter.Spend(0, "types")
	}
	return p.scratch, err
}

// highAddress returns the address that a constant DW_AT_high_pc stands for: e's DW_AT_low_pc plus size. It reports
// false if DW_AT_low_pc is absent or unreadable, or is the highest address, which marks dropped code.
func (p *printer) highAddress(e *die.Entry, size uint64) (uint64, bool) {
	var v die.Value
	if !p.unit.ValueOf(e, dwarf.AttrLowpc, &v) {
		return 0, false
	}
	low, err := p.unit.Address(&v)
	p.warn(work.UnlessDamage(err)) // damage is reported when DW_AT_low_pc is printed
	return low + size, err == nil && low != p.unit.MaxAddress()
}

// targetOffset returns the offset of the target of a reference as other tools show it: counted from the
// start of the ELF section that holds the target.
func (p *printer) targetOffset(v *die.Value) uint64 {
	if v.Class == die.ClassUnitRef {
		return p.unit.Offset - p.unit.PieceBase + v.Uint
	}
	if v.Class == die.ClassInfoRef {
		return ShownOffset(p.unit.Sections.Info, v.Uint)
	}
	return v.Uint
}

// ShownOffset turns an offset in .debug_info into the one that a dump shows. The two differ in an object file
// with several ELF sections of that name: info holds them joined, and a dump counts from the start of each.
func ShownOffset(info *object.Section, off uint64) uint64 {
	if off < info.Size {
		return off - info.PieceAt(off).Base
	}
	return off
}
