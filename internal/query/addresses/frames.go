package addresses

import (
	"debug/dwarf"
	"math"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/meaning/addrspace"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/meaning/spans"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A Position is a point in the source. Fields that are unknown are zero.
type Position struct {
	File                        string
	Line, Column, Discriminator uint32
}

// A Frame is one level of the stack of inlined calls at an address: a function, and the position in it.
type Frame struct {
	*naming.Function
	Position
	Entry     program.Entry // not Valid if the function is known only from a symbol or from Go's own table
	Start     uint64        // the address at which the function or the inlined call is entered; valid if HasStart
	StartLine uint32        // the line at which the function is declared, or 0
	HasStart  bool
	Inlined   bool // the frame is that of an inlined call
	mayPad    bool // the name is that of a symbol whose size does not vouch for this code, so it may be padding
}

// Frames calls use with the frames at addr, innermost first, unless it fails. There are none if nothing is known
// of addr. They are valid only during the call.
func (x *Index) Frames(m *work.Meter, addr uint64, use func([]Frame)) error {
	// Callers often ask in order of address, so each lookup leaves its walk for the next in that part of the code. A goroutine
	// takes the walk out of its slot while it uses it.
	const partBits, mostSkipped = 18, 256
	walks := &x.remembered().walks
	slot := &walks[addr>>partBits%uint64(len(walks))]
	w := slot.Swap(nil)
	if w == nil {
		w = new(walk)
	}
	var err error
	if addr-w.addr > mostSkipped || addr >= uint64(w.hitEnd) { // going on would be slower than a search, or wrong
		_, err = w.find(m, x, addr)
	}
	if err == nil {
		w.frames, err = w.appendFrames(m, x, w.frames[:0], addr)
	}
	if err == nil {
		use(w.frames)
		slot.Store(w)
	}
	return err
}

// appendFrames appends the frames at addr, which must lie in [w.addr, w.hitEnd). It sets w.until to the address at which
// the frames could change.
func (w *walk) appendFrames(m *work.Meter, x *Index, dst []Frame, addr uint64) ([]Frame, error) {
	h := &w.hit
	if w.addr, w.until = addr, w.hitEnd; h.hasRow {
		h.row.advance(h.unit.module.Module, addr)
		w.until.Lower(h.row.end)
	}
	at, err := h.position(m)
	if err != nil {
		return dst, err
	}
	if h.function == nil {
		return x.appendWithoutEntry(m, dst, addr, at, h.hasRow, w)
	}
	calls, err := h.calls(m)
	if err != nil {
		return dst, err
	}
	innermost, err := w.innermost(m, calls, addr)
	if err != nil {
		return dst, err
	}
	if !h.hasRow && innermost == 0 {
		symbol, err := symbolAt(h.unit.module.Module, addr, &w.until)
		if work.IsTransient(err) { // damaged symbols cost only the name of the file
			return dst, err
		}
		at.File = string(symbol.File)
	}
	return h.appendStack(m, dst, calls, innermost, at, w.described)
}

func symbolAt(mod *addrspace.Module, addr uint64, limit *spans.Limit) (addrspace.Symbol, error) {
	symbols, err := mod.Symbols()
	if err != nil {
		return addrspace.Symbol{}, err
	}
	return symbols.CodeUntil(addr, limit), nil
}

// appendWithoutEntry appends the frames of code that no subprogram covers. With a row, that is one frame with the
// row's position and the symbol's name. Without one, the Go runtime's table answers, or else the symbol alone.
func (x *Index) appendWithoutEntry(m *work.Meter, dst []Frame, addr uint64, at Position, hasRow bool, w *walk) ([]Frame, error) {
	mod := x.ModuleAt(addr)
	if mod == nil {
		return dst, nil
	}
	if !hasRow {
		if frames, err := x.module(mod.Module).appendGoFrames(m, dst, addr, w); len(frames) > len(dst) || err != nil {
			return frames, err
		}
	}
	symbol, err := symbolAt(mod, addr, &w.until)
	if err != nil || (symbol.Name == nil || symbol.Padded) && !hasRow {
		return dst, err
	}
	if !hasRow {
		at.File = string(symbol.File)
	}
	name, err := x.names.OfSymbol(m, symbol.Name)
	if err != nil {
		return dst, err
	}
	mayPad := symbol.Name != nil && (symbol.Padded || addr-symbol.Start >= symbol.Size)
	return append(dst, Frame{Function: name, Position: at, Start: symbol.Start, HasStart: symbol.Name != nil, mayPad: mayPad}), nil
}

// position returns the position of the hit's row, which is zero if it has none.
func (h *hit) position(m *work.Meter) (Position, error) {
	if !h.hasRow {
		return Position{}, nil
	}
	if h.row.at.File == "" || h.pathOf != h.row.file {
		path, err := h.unit.path(m, h.row.file)
		if err != nil {
			return Position{}, err
		}
		h.row.at.File, h.pathOf = path, h.row.file
	}
	return h.row.at, nil
}

// A scopeFrame is the part of a frame that is the same at every address of one function or inlined call.
type scopeFrame struct {
	scope int      // its index in the function's tree
	frame Frame    // without a position
	call  Position // where the scope's caller calls it
}

// appendStack appends a frame with position pos for calls.scopes[i], and then a frame for each scope that
// holds that one. It keeps the scopes' frames in described for the next addresses, as many
// as fit there, which must be at least one.
func (h *hit) appendStack(m *work.Meter, dst []Frame, calls *scopeTree, i int, pos Position, described []scopeFrame) ([]Frame, error) {
	for ; i >= 0; i = int(calls.scopes[i].parent) {
		s := &described[i%len(described)]
		if s.frame.Function == nil || s.scope != i {
			*s = scopeFrame{scope: i}
			var err error
			if s.frame.Entry, err = h.functions.unit.EntryAt(calls.scopes[i].offset); err == nil {
				s.call, err = h.unit.describe(m, &s.frame, calls.rangesOf(i))
			}
			if err != nil {
				return dst, err
			}
		}
		dst = append(dst, s.frame)
		dst[len(dst)-1].Position, pos = pos, s.call
	}
	return dst, nil
}

// describe fills in all of frame but its Position, from frame.Entry and that entry's live ranges. For an
// inlined call it returns the position of the call.
func (u *unit) describe(m *work.Meter, frame *Frame, ranges []program.Range) (call Position, err error) {
	e := frame.Entry
	frame.Inlined = e.Tag() == dwarf.TagInlinedSubroutine
	if frame.HasStart = len(ranges) > 0; frame.HasStart {
		if frame.Start, err = u.module.EntryAddress(e, ranges); err != nil {
			return call, err
		}
	}
	key := e.Key()
	for v := range e.All() {
		switch n := uint32(min(v.Uint, math.MaxUint32)); v.Attr {
		case dwarf.AttrCallFile:
			call.File, err = u.path(m, n)
		case dwarf.AttrCallLine:
			call.Line = n
		case dwarf.AttrCallColumn:
			call.Column = n
		case die.AttrGNUDiscriminator:
			call.Discriminator = n
		case dwarf.AttrEntrypc:
			err = u.setStart(frame, v)
		case dwarf.AttrAbstractOrigin:
			key, err = declarationKey(e, v)
		}
		if err != nil {
			return call, err
		}
	}
	declared, err := u.declaration(m, frame, key)
	frame.Function, frame.StartLine = declared.name, declared.line
	return call, err
}

// Start returns the address at which a subprogram or an inlined call is entered, and false if it has no live
// code.
func (x *Index) Start(m *work.Meter, e program.Entry) (addr uint64, ok bool, err error) {
	ranges, err := x.AppendRanges(m, make([]program.Range, 0, 4), e)
	if len(ranges) == 0 || err != nil {
		return 0, false, err
	}
	u, frame := x.unitOf(e.Unit), Frame{Entry: e, HasStart: true}
	frame.Start, err = u.module.EntryAddress(e, ranges)
	if v, ok := e.Value(dwarf.AttrEntrypc); ok && err == nil {
		err = u.setStart(&frame, &v)
	}
	return frame.Start, err == nil, err
}

// setStart applies DW_AT_entry_pc to frame.Start. The value is an address, or a constant that counts from
// frame.Start (DWARF 5, section 2.18). An address of dropped code is ignored.
func (u *unit) setStart(frame *Frame, v *die.Value) (err error) {
	start := frame.Start + v.Uint
	if !v.IsConstant() {
		start, err = frame.Entry.Unit.Address(v)
	}
	start = u.module.CodeAddress(start)
	if err == nil && frame.HasStart && u.module.MayBeCode(start) {
		frame.Start = start
	}
	return err
}

// declarationKey returns the key under which e's declaration is remembered. The inlined calls of a function
// share one key, made from their DW_AT_abstract_origin, unless a call has its own DW_AT_decl_line. If the
// reference is damaged, the key is e's own, and package naming deals with the damage.
func declarationKey(e program.Entry, origin *die.Value) (program.Key, error) {
	if e.Tag() != dwarf.TagInlinedSubroutine || e.Has(dwarf.AttrDeclLine) {
		return e.Key(), nil
	}
	to, off, err := e.Unit.Target(origin)
	if err != nil && !work.IsTransient(err) {
		return e.Key(), nil
	}
	// Invert the offset, so that the key is not that of the origin itself. An origin that has code of its
	// own may get its name from its symbol, which its inlined calls do not.
	return program.Key{Unit: to, Offset: ^off}, err
}

// A declaration is what all the frames of one function share.
type declaration struct {
	name *naming.Function
	line uint32
}

// declaration returns the name and the declaration line of a frame's function, and remembers them under
// key.
func (u *unit) declaration(m *work.Meter, frame *Frame, key program.Key) (declaration, error) {
	u.mu.Lock()
	declared, ok := u.declarations[key]
	u.mu.Unlock()
	if ok {
		return declared, nil
	}
	start := frame.Start
	name, err := u.module.index.names.Of(m, frame.Entry, func() ([]byte, error) {
		symbol, err := symbolAt(u.module.Module, start, nil)
		return symbol.Name, err
	})
	if err != nil {
		return declaration{}, err
	}
	line, err := frame.Entry.DeclLine()
	if err != nil && !frame.Entry.Unit.Program().Tolerates(err) {
		return declaration{}, err
	}
	declared = declaration{name, uint32(line)}
	if line == 0 && frame.HasStart && !frame.Inlined && language.Of(frame.Entry.Unit) == language.Go { // a wrapper's entry has no line
		if declared.line, _, err = u.module.goFunctionAt(start); err != nil {
			return declaration{}, err
		}
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.declarations == nil {
		u.declarations = map[program.Key]declaration{}
	}
	u.declarations[key] = declared
	return declared, u.module.index.keep(m, len(name.Name), "names")
}
