package types

import (
	"debug/dwarf"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A name does not identify a type that is local to a function: overloads have one name, and Clang
// writes Box<L> for the L of any function.

func (r *Reader) scopesOf(t program.Entry) []naming.Scope {
	scopes, err := naming.AppendScopes(r.meter, nil, t)
	r.Fail(err)
	return scopes
}

// functionOf returns the entry that first declared the function in which t lies, or the zero Key if t lies in none.
func (r *Reader) functionOf(t program.Entry) program.Key {
	for _, s := range r.scopesOf(t) {
		if naming.IsFunction(s.Entry.Tag()) {
			return r.Check(s.Entry.Original()).Key()
		}
	}
	return program.Key{}
}

// hasLocalArgument reports whether t, or a class around it, is an instance of a template for a local type.
func (r *Reader) hasLocalArgument(t program.Entry) bool {
	defer r.Ascend()
	if !r.Descend(t) {
		return false
	}
	for _, s := range append(r.scopesOf(t), naming.Scope{Entry: t}) {
		if HasMembers(s.Entry) && r.namesLocalType(r.Check(s.Entry.PastStub())) {
			return true
		}
	}
	return false
}

// namesLocalType looks at the template parameters among the children of e.
func (r *Reader) namesLocalType(e program.Entry) bool {
	isMadeOfAnother := func(t program.Entry) bool { return t.Has(dwarf.AttrType) && !HasLayout(t) }
	defer r.Ascend()
	if !r.Descend(e) {
		return false
	}
	for child := range r.Children(e) {
		switch child.Tag() {
		case die.TagGNUTemplateParameterPack:
			if r.namesLocalType(child) {
				return true
			}
		case dwarf.TagTemplateTypeParameter:
			t := r.peel(child, isMadeOfAnother)
			if HasLayout(t) && (r.functionOf(t).Unit != nil || r.hasLocalArgument(t)) {
				return true
			}
		}
	}
	return false
}
