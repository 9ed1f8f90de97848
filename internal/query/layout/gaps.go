package layout

import (
	"cmp"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
)

// parts appends the members of a body to list, with those of its variants, and each discriminant once.
func (body *Body) parts(list []*Member) []*Member {
	for i := range body.Members {
		list = append(list, &body.Members[i])
	}
	for i := range body.Variants {
		if d := body.newDiscriminant(i); d != nil {
			list = append(list, d)
		}
		list = body.Variants[i].parts(list)
	}
	return list
}

// newDiscriminant returns the discriminant of variant i, or nil if it has none or shares that of the variant before.
func (body *Body) newDiscriminant(i int) *Member {
	if i > 0 && body.Variants[i-1].Discriminant == body.Variants[i].Discriminant {
		return nil
	}
	return body.Variants[i].Discriminant
}

// inOrder returns body.parts sorted by offset, which in Rust is not the order of the source. An unknown
// offset sorts last.
func (body *Body) inOrder() []*Member {
	list := body.parts(make([]*Member, 0, len(body.Members)))
	slices.SortStableFunc(list, func(a, b *Member) int { return cmp.Compare(uint64(a.BitOffset), uint64(b.BitOffset)) })
	return list
}

// lastUsed returns the bit after the last one that m uses.
func (m *Member) lastUsed() int64 {
	if m.Kind == types.DataMember || !m.Inner.Valid() {
		return m.BitOffset + m.BitSize
	}
	return m.usedEnd
}

func isBase(m Member) bool { return m.Kind != types.DataMember }

// markGaps sets the Gap of each member of a type. start is the type's bit offset, and size is in bytes. It
// returns how many bytes no member touches: holes between members, and padding after the last. Either is
// Unknown if it depends on an unknown offset or size, or on the members of a base that b does not expand.
func (b builder) markGaps(body *Body, start, size int64) (holes, padding int64) {
	if start == types.Unknown || b.shallow && slices.ContainsFunc(body.Members, isBase) {
		return types.Unknown, types.Unknown
	}
	parts, virtual, end := body.inOrder(), body.hasVirtualBase, start
	for i, m := range parts {
		if m.Kind == types.VirtualBase {
			continue
		}
		// Room before the first member is no hole if there is a virtual base: a virtual base that
		// holds only the pointer to the virtual table may lie there.
		if m.BitOffset > end && (i > 0 || !virtual) {
			m.Gap = m.BitOffset - end
			holes += max(m.BitOffset/8-types.WholeBytes(end), 0)
		}
		if m.BitOffset == types.Unknown || m.BitSize == types.Unknown {
			return types.Unknown, types.Unknown
		}
		// A base may take less room than its size: the derived class puts the base's virtual bases
		// elsewhere, and may put its own members in the base's padding.
		memberEnd := m.BitOffset + m.BitSize
		overlapped := i+1 < len(parts) && uint64(parts[i+1].BitOffset) < uint64(memberEnd)
		if m.Kind == types.BaseClass && (overlapped || m.hasVirtualBase) {
			memberEnd = m.lastUsed()
		}
		end = max(end, memberEnd)
	}
	switch {
	case virtual || size == types.Unknown:
		return holes, types.Unknown
	case len(parts) == 0: // the byte of an empty class is no padding, nor is a transparent union, whose members GCC omits
		return 0, 0
	}
	return holes, max(size-types.WholeBytes(end-start), 0)
}
