package types

import (
	"debug/dwarf"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A repeatFilter makes a Listing about three times as fast. Nearly all copies of a type are recorded with
// the very same attributes, and the filter finds those at a fifth of the cost of their digests: it hashes
// the raw attributes of a unit's entries in one pass, and hashes a string's offset in place of its text.
//
// The filter may let a copy through, which the digest then catches. It must never drop a type that differs
// from all earlier ones, so whatever it cannot follow gets a hash that equals no other.
type repeatFilter struct {
	seen   map[Digest]bool
	sets   map[*program.SectionSet]Digest // a hash for each file's sections, since one offset is another string in another file
	unique uint64                         // how often uniqueHash was called
	// pastTypedefs says that a typedef is more than its name even behind a pointer, as under SameOwnMembers.
	pastTypedefs bool

	// The state for the current unit:
	unit     *program.Unit
	hasScope bool // its language qualifies names with scopes
	nodes    []node
	byOffset []int32 // the node at each offset of the unit; stale where there is none
	open     []int32 // the node at each depth of the walk, or noNode
}

// A node is an entry that the filter hashes: a type, a part of a type such as a member, or a namespace.
type node struct {
	offset, target uint64    // from the start of the unit; target is the offset in DW_AT_type, or 0
	own            Digest    // the hash of its other attributes
	hashes         [2]Digest // by aspect
	parent, end    int32     // indexes in nodes; end is the one after its last descendant
	tag            dwarf.Tag
	states         [2]state
	inRoot, named  bool // it is a child of the root; it has DW_AT_name
}

const noNode = -1

// An aspect says how much of a type goes into a hash.
type aspect uint8

const (
	byName  aspect = iota // its spelling, as behind a pointer
	byValue               // its size and parts too
	bySize                // only for a rawHasher: its size too, but not the parts of a type that has a name
)

type state uint8

const (
	unhashed state = iota
	hashing
	hashed
)

// maxFilterDepth bounds the recursion. What lies deeper is left to the digest.
const maxFilterDepth = 256

// maxFiltered is the size in bytes of the largest unit that is filtered. The nodes of a larger one would
// take too much memory.
const maxFiltered = 64 << 20

// firstCopies returns the offsets of a unit's definitions, enums, typedefs and base types, except for those that
// repeat one which f has seen. If the unit is damaged, it filters nothing, and returns the offsets before
// the damage with the error.
func (f *repeatFilter) firstCopies(u *program.Unit, code language.Code) (offsets []uint64, err error) {
	if f.seen == nil {
		f.seen, f.sets = map[Digest]bool{}, map[*program.SectionSet]Digest{}
	}
	if f.sets[u.Sections] == 0 {
		f.sets[u.Sections] = f.uniqueHash()
	}
	context := f.sets[u.Sections]
	context.add(uint64(code)<<8 | uint64(u.AddrSize))
	f.unit, f.hasScope = u, code.HasScopes()

	offsets, err = f.read(u.End-u.Offset <= maxFiltered)
	if len(f.nodes) == 0 || err != nil {
		return offsets, err
	}
	return slices.DeleteFunc(offsets, func(offset uint64) bool {
		sum := context
		sum.add(uint64(f.hash(f.byOffset[offset-u.Offset], byValue, 0)))
		repeated := f.seen[sum]
		if !repeated {
			f.seen[sum] = true
		}
		return repeated
	}), nil
}

// uniqueHash returns a hash that equals no other.
func (f *repeatFilter) uniqueHash() (sum Digest) {
	f.unique++
	sum.add(f.unique)
	return sum
}

// read returns the offsets of the current unit's definitions, enums, typedefs and base types. If makeNodes is
// set, it also fills f.nodes.
func (f *repeatFilter) read(makeNodes bool) (offsets []uint64, err error) {
	u := f.unit
	f.nodes, f.open = f.nodes[:0], f.open[:0]
	if size := int(u.End - u.Offset); makeNodes && size > len(f.byOffset) {
		f.byOffset = make([]int32, size+size/2)
	}
	w, err := u.Walk()
	if err != nil {
		return nil, err
	}
	for w.Next() {
		if w.Abbrev == nil {
			f.close()
			continue
		}
		a := w.Abbrev
		if naming.IsType(a.Tag) && !a.Has(dwarf.AttrSignature) && (a.Tag == dwarf.TagEnumerationType ||
			!(a.Has(dwarf.AttrDeclaration) && program.Entry{Entry: w.Entry, Unit: u}.Flag(dwarf.AttrDeclaration))) {
			offsets = append(offsets, w.Offset)
		}
		parent, index := int32(noNode), int32(noNode)
		if len(f.open) > 0 {
			parent = f.open[len(f.open)-1]
		}
		if makeNodes && (parent != noNode && isPart(a.Tag) || isScopeOrType(a.Tag)) {
			index = int32(len(f.nodes))
			f.nodes = slices.Grow(f.nodes, 1)[:index+1]
			n := &f.nodes[index]
			*n = node{} // field by field, since a literal would be built aside and copied
			n.parent, n.end, n.inRoot = parent, index+1, len(f.open) == 1
			f.byOffset[w.Offset-u.Offset] = index
			f.fill(n, &w.Entry)
		}
		if w.Abbrev.Children {
			f.open = append(f.open, index)
		}
	}
	for len(f.open) > 0 {
		f.close()
	}
	return offsets, w.Err()
}

// close ends the innermost open entry, whose last child has been read.
func (f *repeatFilter) close() {
	if last := len(f.open) - 1; last >= 0 {
		if f.open[last] != noNode {
			f.nodes[f.open[last]].end = int32(len(f.nodes))
		}
		f.open = f.open[:last]
	}
}

func isScopeOrType(tag dwarf.Tag) bool {
	return tag == dwarf.TagNamespace || tag == dwarf.TagModule ||
		KindOf(tag) != NoType && !naming.IsFunction(tag)
}

// isPart reports whether an entry with the tag is part of the description of its parent type.
func isPart(tag dwarf.Tag) bool {
	switch tag {
	case dwarf.TagMember, dwarf.TagInheritance, dwarf.TagEnumerator, dwarf.TagVariantPart, dwarf.TagVariant,
		dwarf.TagFormalParameter, dwarf.TagUnspecifiedParameters, die.TagGNUFormalParameterPack,
		dwarf.TagSubrangeType, dwarf.TagGenericSubrange:
		return true
	}
	return program.IsTemplateParameter(tag)
}

// fill sets the fields of n that come from the entry e.
func (f *repeatFilter) fill(n *node, e *die.Entry) {
	n.offset, n.tag, n.named = e.Offset-f.unit.Offset, e.Abbrev.Tag, e.Abbrev.Has(dwarf.AttrName)
	var ok bool
	if n.own, n.target, ok = hashAttributes(f.unit, e); !ok {
		n.own = f.uniqueHash()
	}
}

// hashAttributes returns the hash of e's tag and raw attributes. It leaves out those that copies may differ in, such as
// DW_AT_decl_line, and a DW_AT_type within the unit, which it returns as target. It returns false if equal
// values may mean different things, or cannot be read. Any error is left to the digest, which reads them again.
func hashAttributes(u *program.Unit, e *die.Entry) (sum Digest, target uint64, ok bool) {
	tag := e.Abbrev.Tag
	sum.add(uint64(tag))
	ok = true
	c := u.Section.Range(u.FirstValue(*e), u.End)
	var v die.Value
	for i := range e.Abbrev.Specs {
		u.Read(&c, &e.Abbrev.Specs[i], &v)
		switch v.Attr {
		case dwarf.AttrDeclFile, dwarf.AttrDeclLine, dwarf.AttrDeclColumn, dwarf.AttrSibling, dwarf.AttrObjectPointer:
			continue
		case dwarf.AttrContainingType:
			if tag != dwarf.TagPtrToMemberType { // on a class, it only says which base has the virtual table
				continue
			}
		}
		if v.Class == die.ClassUnitRef && v.Attr == dwarf.AttrType && v.Uint != 0 {
			target = v.Uint
		} else if !sum.addRaw(u, &v) {
			ok = false
		}
	}
	if tag == dwarf.TagAtomicType { // its size depends on the compiler
		root, err := u.Root()
		producer, producerErr := root.String(dwarf.AttrProducer)
		sum.text(producer)
		ok = ok && err == nil && producerErr == nil
	}
	return sum, target, ok
}

// addRaw adds an attribute of the unit u as it is recorded, and returns false as hashAttributes does.
func (d *Digest) addRaw(u *program.Unit, v *die.Value) bool {
	raw := v.Uint
	switch {
	case v.Class == die.ClassUnitRef:
		return false
	case v.Class == die.ClassStringIndex:
		var err error
		if raw, err = u.StringOffset(v); err != nil {
			return false
		}
	case v.Class == die.ClassInfoRef && u.Sections.IsDWO: // in a .dwp, equal offsets in two units refer to different entries
		return false
	case v.Bytes != nil:
		d.text(v.Bytes)
	}
	*d += Digest(v.Attr)<<16 | Digest(v.Form)
	d.add(raw)
	return true
}

// hash returns the hash of one aspect of the node at an index.
func (f *repeatFilter) hash(index int32, a aspect, depth int) Digest {
	n := &f.nodes[index]
	switch {
	case n.states[a] == hashed:
		return n.hashes[a]
	case n.states[a] == hashing || depth > maxFilterDepth:
		return f.uniqueHash()
	}
	n.states[a] = hashing
	sum := n.own
	isNamed := naming.IsType(n.tag) || n.tag == dwarf.TagNamespace || n.tag == dwarf.TagModule
	if isNamed && f.hasScope && !n.inRoot {
		sum.add(uint64(f.scopeOf(n, depth)))
	}
	whole := a == byValue || !isNamed // behind a pointer, the name of a named type is enough
	whole = whole || f.pastTypedefs && (n.tag == dwarf.TagTypedef || !n.named && n.tag != dwarf.TagNamespace)
	inner := a
	switch n.tag {
	case dwarf.TagPointerType, dwarf.TagReferenceType, dwarf.TagRvalueReferenceType, dwarf.TagSubroutineType:
		if a == byName || !f.isUnnamed(n.target) {
			inner = byName
		}
	}
	if whole && n.target != 0 {
		sum.add(uint64(f.hashAt(n.target, inner, depth)))
	}
	if whole || f.hasScope && KindOf(n.tag) != NoType {
		for i := index + 1; i < n.end; i = f.nodes[i].end {
			switch child := &f.nodes[i]; {
			case child.parent != index:
			case program.IsTemplateParameter(child.tag):
				sum.add(uint64(f.hash(i, byName, depth+1)))
			case whole && (isPart(child.tag) || n.tag == dwarf.TagArrayType):
				sum.add(uint64(f.hash(i, inner, depth+1)))
			}
		}
	}
	n.hashes[a], n.states[a] = sum, hashed
	return sum
}

func (f *repeatFilter) scopeOf(n *node, depth int) Digest {
	if n.parent == noNode { // the scope is a function
		return f.uniqueHash()
	}
	return f.hash(n.parent, byName, depth+1)
}

// at returns the node at an offset of the unit, or noNode.
func (f *repeatFilter) at(offset uint64) int32 {
	if offset < uint64(len(f.byOffset)) {
		if index := f.byOffset[offset]; int(index) < len(f.nodes) && f.nodes[index].offset == offset {
			return index
		}
	}
	return noNode
}

func (f *repeatFilter) hashAt(offset uint64, a aspect, depth int) Digest {
	if index := f.at(offset); index != noNode {
		return f.hash(index, a, depth+1)
	}
	return f.uniqueHash()
}

// isUnnamed reports whether the chain of DW_AT_type from an offset meets no name. The type at its end can
// then be told from others only by its parts.
func (f *repeatFilter) isUnnamed(offset uint64) bool {
	for range maxFilterDepth {
		index := f.at(offset)
		if index == noNode || f.nodes[index].named || f.nodes[index].tag == dwarf.TagSubroutineType {
			return false
		}
		if offset = f.nodes[index].target; offset == 0 {
			break
		}
	}
	return true
}
