package locations

import (
	"bytes"
	"cmp"
	"weak"

	"github.com/dwarfdump/dwarfdump/internal/file/object"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A Saved is the part of a Location that reading its value needs. loader.Location holds one. Its
// pointers into the program are weak, so a Location that a user keeps does not keep a closed file in
// memory.
type Saved struct {
	kind    Kind
	address Address
	value   uint64
	bytes   []byte
	covers  program.Range
	reason  string // why it, or one of its pieces, is Unreliable

	provenance provenance // has its own copy of the expression; its subject and section are the weak fields below
	subject    program.WeakKey
	section    weak.Pointer[object.Section]
}

// savedOptimizedOut is shared by all OptimizedOut locations, which are common, to save an allocation.
var savedOptimizedOut = &Saved{kind: OptimizedOut}

// Save returns the Saved form of l.
func (l *Location) Save() *Saved {
	if l.Kind == OptimizedOut {
		return savedOptimizedOut
	}
	if l.Kind == Unreliable {
		return &Saved{kind: Unreliable, reason: l.Reason}
	}
	s := &Saved{
		kind: l.Kind, address: l.Address, value: l.Value, bytes: bytes.Clone(l.Bytes), covers: l.covers, provenance: l.provenance,
		subject: l.provenance.subject.Weak(), section: weak.Make(l.provenance.section),
	}
	for _, part := range l.parts {
		s.reason = cmp.Or(s.reason, part.Reason)
	}
	s.provenance.subject, s.provenance.section, s.provenance.code.bytes = program.Key{}, nil, bytes.Clone(l.provenance.code.bytes)
	return s
}

// Restore returns a Location for Index.Read and Index.MemoryAddress. It returns false if the program
// has been closed and garbage collected.
func (s *Saved) Restore() (*Location, bool) {
	l := &Location{Kind: s.kind, Reason: s.reason, Address: s.address, Value: s.value, Bytes: s.bytes, covers: s.covers, provenance: s.provenance}
	if s.subject == (program.WeakKey{}) {
		return l, true
	}
	subject, ok := s.subject.Strong()
	section := s.section.Value()
	if !ok || section == nil {
		return nil, false
	}
	l.provenance.subject, l.provenance.section = subject, section
	return l, true
}
