package reloc

import (
	"debug/elf"
	"fmt"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// Apply applies the relocations of t to dst, the contents of a section whose address is dstAddress.
// symbols[i] is the final value of symbol i, which for a thread-local symbol is its offset in the
// thread's block. It returns the offsets of the relocations that have no symbol or no type.
//
// Apply fails for a damaged table, an unknown type, a field outside dst, or a value that does not fit
// its field. Any error is an *Error, and leaves dst partly patched.
func (t Table) Apply(dst []byte, dstAddress uint64, symbols []uint64) (cleared []uint64, _ error) {
	p := patcher{
		cursor:   t.cursor(),
		machine:  t.Header.Machine,
		kinds:    kindsOf(t.Header.Machine),
		composes: isMIPS(t.Header.Machine),
		wordSize: wire.WordSize(t.Header.Class),
		dst:      dst,
		address:  dstAddress,
	}
	for previous := uint64(0); p.next(); previous = p.Offset {
		if (p.Offset < previous || p.Offset == 0 || p.Offset == previous && p.Type == 0) && p.isOverwritten(previous) {
			return nil, &Error{previous, "zeros lie where the next relocations should be"}
		}
		if (p.Symbol == 0 || p.Type == 0) && (p.Offset != previous || !p.composes) {
			p.cleared = append(p.cleared, p.Offset)
		}
		var symbol uint64
		if uint64(p.Symbol) < uint64(len(symbols)) {
			symbol = symbols[p.Symbol]
		} else if p.Symbol != 0 {
			return nil, &Error{p.Offset, fmt.Sprintf("a relocation names symbol %d, but there are only %d", p.Symbol, len(symbols))}
		}
		if p.storePlain(symbol) {
			continue
		}
		if err := p.applyCurrent(symbol); err != nil {
			return nil, err
		}
	}
	if p.err != nil {
		return nil, p.err
	}
	return p.cleared, p.flush()
}

// A patcher is the state of Apply.
type patcher struct {
	cursor
	machine  elf.Machine
	kinds    []kind // by relocation type
	composes bool   // as on MIPS, a relocation's result is the addend of the next one at its offset
	wordSize uint8
	dst      []byte
	address  uint64 // of dst
	pending  patch
	cleared  []uint64
}

// A patch is the result so far of a run of relocations at one offset. RISC-V, for example, writes the
// length end-start as one relocation that adds end and one that subtracts start. The patch is written
// only when the run ends, because the difference may fit the field where its terms do not.
type patch struct {
	offset      uint64
	bytes       []byte // of the field; nil while the run is only a value to subtract (op subtrahend), which names no field
	field       field
	typ         uint32 // of the last relocation
	value       uint64
	active      bool // a run has begun
	standalone  bool // value came from one formula, rather than from set, add and subtract terms
	plus, minus bool // the sum has a term of that sign
	signed      bool // value must fit the field as a signed number
	wideSymbol  bool // a symbol's value needs more than 32 bits
}

// storePlain is the fast path. It applies the current relocation and returns true if the relocation
// stands alone and writes symbol+addend, which fits its field. Nearly all relocations are like that.
func (p *patcher) storePlain(symbol uint64) bool {
	if p.Type >= uint32(len(p.kinds)) || p.pending.active || p.composes || !p.hasAddends {
		return false
	}
	k, v := p.kinds[p.Type], symbol+uint64(p.Addend)
	if k.op != absolute || k.bias != 0 || k.inPlace || k.field == uleb128 || v>>k.field != 0 {
		return false
	}
	b := k.field.at(p.dst, p.Offset)
	if b == nil {
		return false
	}
	p.store(k.field, b, v)
	return true
}

// applyCurrent applies the current relocation, which on MIPS64 has up to three types.
func (p *patcher) applyCurrent(symbol uint64) error {
	const typeBits, typeMask = 8, 0xff
	switch {
	case p.mips64:
		if special := p.Type >> (3 * typeBits); special != 0 {
			return &Error{p.Offset, fmt.Sprintf("unknown special symbol %d in a relocation for %v", special, p.machine)}
		}
		for types := p.Type; types != 0; types >>= typeBits {
			if err := p.applyType(types&typeMask, symbol); err != nil {
				return err
			}
			symbol = 0 // only the first type uses the symbol
		}
		return nil
	case p.machine == elf.EM_SPARCV9:
		return p.applyType(p.Type&typeMask, symbol) // the upper bytes matter only to relocations of instructions
	}
	return p.applyType(p.Type, symbol)
}

// applyType adds the effect of one relocation type at the current offset to the pending patch. If the
// relocation does not continue that patch, applyType writes the patch first and begins another.
func (p *patcher) applyType(typ uint32, symbol uint64) error {
	if typ >= uint32(len(p.kinds)) || p.kinds[typ].op == unknown {
		return &Error{p.Offset, fmt.Sprintf("unknown relocation type %d for %v", typ, p.machine)}
	}
	k, run := p.kinds[typ], &p.pending
	if k.op == ignore {
		return nil
	}
	if !p.continues(k) {
		if err := p.flush(); err != nil {
			return err
		}
	}
	composed := run.active && p.composes
	afterSubtrahend := run.active && run.bytes == nil
	run.offset, run.typ = p.Offset, typ
	run.wideSymbol = run.wideSymbol || symbol>>32 != 0
	if k.op == subtrahend || k.op == subtrahendSymbol {
		if k.op == subtrahend {
			symbol += uint64(p.Addend)
		}
		run.active, run.value = true, -symbol
		return nil
	}

	b := k.field.at(p.dst, p.Offset)
	if b == nil {
		return &Error{p.Offset, fmt.Sprintf("the field of relocation type %d for %v does not end within the section's %#x bytes", typ, p.machine, len(p.dst))}
	}
	addend := uint64(p.Addend)
	switch {
	case composed:
		addend = run.value
	case k.op == add || k.op == subtract:
		if !run.active {
			run.value = p.load(k.field, b)
		}
	case !p.hasAddends || k.inPlace:
		addend += p.load(k.field, b)
	}
	v := symbol + addend - uint64(k.bias)
	if afterSubtrahend {
		v += run.value
	}
	switch k.op {
	case absolute, signedAbsolute:
		run.value, run.standalone = v, true
	case relative:
		run.value, run.standalone = v-(p.address+p.Offset), true
	case minusAddend:
		run.value, run.standalone = symbol-addend, true
	case set:
		run.value, run.plus = v, true
	case add:
		run.value, run.plus = run.value+v, true
	case subtract:
		run.value, run.minus = run.value-v, true
	}
	run.active, run.bytes, run.field = true, b, k.field
	run.signed = k.op == relative || k.op == signedAbsolute
	return nil
}

// continues reports whether a relocation of kind k at the current offset builds on the pending patch.
func (p *patcher) continues(k kind) bool {
	run := &p.pending
	switch {
	case !run.active || run.offset != p.Offset:
		return false
	case run.bytes == nil: // a subtrahend waits for the value that it is subtracted from
		return k.op == absolute
	}
	return p.composes || run.field == k.field && (k.op == add || k.op == subtract)
}

// flush writes the pending patch, if there is one.
func (p *patcher) flush() error {
	run := &p.pending
	if !run.active {
		return nil
	}
	if run.bytes == nil {
		return &Error{run.offset, fmt.Sprintf("relocation type %d for %v lacks the second of its pair", run.typ, p.machine)}
	}
	if !run.fits(p.is64) {
		return &Error{run.offset, fmt.Sprintf("the value %#x of relocation type %d for %v does not fit in %d bits",
			int64(run.value), run.typ, p.machine, run.field.bits(run.bytes))}
	}
	p.store(run.field, run.bytes, run.value)
	*run = patch{}
	return nil
}

// fits reports whether the patch's value can be written to its field without overflow.
func (run *patch) fits(is64 bool) bool {
	bits, v := run.field.bits(run.bytes), run.value
	switch {
	case run.field == uleb128:
		return v>>bits == 0
	case !run.standalone && run.plus != run.minus:
		return true // half of a difference may wrap, since the other half may come later in the table
	case run.field == low6:
		return v>>bits == 0
	case run.field == word32 && !is64 && !run.wideSymbol:
		return true // addresses wrap in a 32-bit file
	}
	return signExtend(v, bits) == v || !run.signed && v>>bits == 0
}
