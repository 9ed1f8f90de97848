package lists

import (
	"bytes"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// An Owner is the unit that points at a list. It can tell the true end of the list from zeros that overwrote its rest.
type Owner interface {
	// EndsAt reports whether the list that starts at start can end at end, as it can if another list starts there.
	EndsAt(section *wire.Section, start, end uint64) (bool, error)
	// NextList returns the start of the owner's first list at or after off.
	NextList(section *wire.Section, off uint64) (start uint64, ok bool)
}

// IsPairs reports whether each entry of the format starts with two addresses, and not with a byte for its kind.
func (f Format) IsPairs() bool { return f == Ranges || f == Loc }

// doubtfulEnd returns the offset after the terminator that comes next, if there is one and it may be part of a hole.
func (r *Reader) doubtfulEnd() (end uint64, doubtful bool) {
	c := r.cursor
	if !r.format.IsPairs() {
		return c.Pos() + 1, c.Len() > 1 && c.Rest()[0] == 0 && c.InZeros(c.Pos())
	}
	pair, isEmpty := 2*int(r.enc.AddrSize), c.Pos() == r.start
	if !c.AtZeros(pair) {
		return 0, false
	}
	if c.Skip(uint64(pair)); r.format == Loc {
		// The length of an expression follows, if the pair was an entry. The expression before it may be cut too.
		cutsExpression := bytes.HasSuffix(r.Expr, []byte{0, 0})
		return c.Pos(), c.More() && (isEmpty || cutsExpression) || c.AtZeros(2)
	}
	return c.Pos(), c.More() && isEmpty || c.AtZeros(pair)
}

// checkEnd fails if a hole comes next. That also spoils the entry before it, whose last bytes may be part of the hole.
func (r *Reader) checkEnd() {
	end, doubtful := r.doubtfulEnd()
	if !doubtful || !r.confirmEnd(r.start, end) {
		return
	}
	// The end is true, but the zeros may go on into the next list.
	stored := r.Section().Stored()
	if start, ok := r.Owner.NextList(r.Section(), end); ok && start-end <= mostViewBytes && start < uint64(len(stored)) &&
		wire.AllZeros(stored[end:start]) {
		next := Reader{cursor: r.Section().At(start), format: r.format, enc: r.enc, start: start}
		if end, doubtful := next.doubtfulEnd(); doubtful {
			r.confirmEnd(start, end)
		}
	}
}

// mostViewBytes bounds how far checkEnd looks for the next list, past GCC's view numbers.
const mostViewBytes = 4096

// checkRest fails if the list does not come to a true end before the next one starts. It is for an expression of no bytes
// among many zeros: if its length was overwritten, what follows is misread.
func (r *Reader) checkRest() {
	rest := *r
	misread := r.isSenseless()
	for rest.Owner, rest.addresses = nil, nil; !misread && rest.Next(); {
		misread = rest.isSenseless()
	}
	next, ok := r.Owner.NextList(r.Section(), r.ExprOffset)
	if r.restChecked = true; misread || rest.Err() != nil || ok && next < rest.Pos() {
		r.cursor.FailZeros(r.ExprOffset, "the rest of a list")
	} else if rest.cursor.More() {
		r.confirmEnd(r.start, rest.Pos())
	}
}

// isSenseless reports whether the current entry ends before it starts, or says nothing of no code. No producer writes those.
func (r *Reader) isSenseless() bool {
	return r.Kind == OffsetPair && (r.A > r.B || r.A == r.B && len(r.Expr) == 0)
}

// confirmEnd reports whether the list at start can end at end. If not, it fails.
func (r *Reader) confirmEnd(start, end uint64) bool {
	if next := r.Section().At(end); r.format == RngLists || r.format == LocLists {
		if _, err := ReadHeader(&next); err == nil {
			return true
		}
	}
	ends, err := r.Owner.EndsAt(r.Section(), start, end)
	if r.cursor.Fail(err); !ends {
		r.cursor.FailZeros(r.Pos(), "the rest of a list")
	}
	return r.Err() == nil
}

// A Part is the bytes [Start, End) of a section: a header with its lists, or before version 5 the whole section.
type Part struct{ Start, End uint64 }

// DoubtfulParts returns, in order, the parts of a section of range lists in which some list has an end that only its Owner
// can judge. It is for a caller who will not read each list. If a header is damaged the parts are unknown, and it returns
// only an empty one.
func DoubtfulParts(section *wire.Section, format Format, addrSize uint8) (parts []Part) {
	if !wire.HasZeros(section.Stored()) {
		return nil
	}
	if format == Ranges {
		if hasDoubtfulEnd(section.At(0), format, addrSize) {
			return []Part{{0, section.Size()}}
		}
		return nil
	}
	for h, err := range wire.Contributions(section, ReadHeader) {
		if err != nil {
			return []Part{{}}
		}
		const countSize = 4 // of offset_entry_count
		inOffsets := h.OffsetCount > 0 && wire.HasZeros(section.Data[h.Base-countSize:min(h.First+wire.MinHoleSize, h.End)])
		if inOffsets || hasDoubtfulEnd(section.Range(h.First, h.End), format, h.AddrSize) {
			parts = append(parts, Part{h.Offset, h.End})
		}
	}
	return parts
}

// hasDoubtfulEnd reports whether one of the lists that fill c has a doubtful end, or is damaged.
func hasDoubtfulEnd(c wire.Cursor, format Format, addrSize uint8) bool {
	r := Reader{cursor: c, format: format, start: c.Pos()}
	for r.enc.AddrSize = addrSize; r.cursor.More(); {
		if r.cursor.Rest()[0] == 0 {
			if _, doubtful := r.doubtfulEnd(); doubtful {
				return true
			}
		}
		if r.Next(); r.done {
			r.start, r.done = r.Pos(), false
		}
	}
	return r.Err() != nil
}
