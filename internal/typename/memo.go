package typename

import (
	"debug/dwarf"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

const (
	memoSlots   = 4096
	maxMemoText = 2 << 10
)

// A Memo holds the types and scopes that were last spelled. Most names are made of a few of them.
type Memo [memoSlots]struct {
	key                      memoKey
	text                     []byte
	afterWord, afterTemplate bool
}

type memoKey struct {
	program.Key
	asScope bool
}

func (k memoKey) slot() uint64 {
	if k.asScope {
		return (k.Offset/4 + memoSlots/2) % memoSlots
	}
	return k.Offset / 4 % memoSlots
}

// recall writes what is remembered under key, and reports whether there is any.
func (p *Printer) recall(key memoKey) bool {
	if p.Memo == nil || p.err != nil || p.Memo[key.slot()].key != key {
		return false
	}
	known := &p.Memo[key.slot()]
	p.buf, p.afterWord, p.afterTemplate = append(p.buf, known.text...), known.afterWord, known.afterTemplate
	p.check(program.Entry{}, nil)
	return true
}

// remember keeps what has been written from start on.
func (p *Printer) remember(key memoKey, start int) {
	if p.Memo != nil && p.err == nil && len(p.buf)-start <= maxMemoText {
		known := &p.Memo[key.slot()]
		known.key, known.text = key, append(known.text[:0], p.buf[start:]...)
		known.afterWord, known.afterTemplate = p.afterWord, p.afterTemplate
	}
}

// beforeInner writes the part of e's type that comes before a name. It returns the type if
// that may have a part after the name, and otherwise the zero Entry.
func (p *Printer) beforeInner(e program.Entry) program.Entry {
	v, _ := e.Value(dwarf.AttrType)
	local := v.Class == die.ClassUnitRef
	key := memoKey{Key: program.Key{Unit: e.Unit, Offset: e.Unit.Offset + v.Uint}}
	if local && p.recall(key) {
		return program.Entry{}
	}
	t, start, suffixes := p.inner(e), len(p.buf), p.suffixes
	p.afterTemplate = false
	if p.before(t); p.suffixes > suffixes {
		return t
	}
	if local {
		p.remember(key, start)
	}
	return program.Entry{}
}
