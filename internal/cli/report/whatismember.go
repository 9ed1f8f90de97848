package report

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/cli/symbolize"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/loader"
)

// membersNamed returns the declarations of the members that a name leads to: TYPE.MEMBER, TYPE::MEMBER, or a path into a
// global variable. In C a type and a variable can share a name, and then both answer. It returns nothing if the name starts
// with neither. The error is [loader.ErrNotFound] if one of them lacks the member.
func membersNamed(f *loader.File, name string) (found []*declaration, _ error) {
	members, typeErr := membersOfTypes(f, name)
	if colons := strings.LastIndex(name, "::"); members == nil && typeErr == nil && colons > max(strings.LastIndexAny(name, ">)"), 0) {
		members, typeErr = membersOfTypes(f, name[:colons]+"."+name[colons+len("::"):])
	}
	ofVariables, variableErr := symbolize.PartsNamed(f, name)
	var parts []symbolize.Part
	for _, m := range members { // for "struct motor motor", the variable's answer says the same, and has the address
		if !slices.ContainsFunc(ofVariables, func(p symbolize.Part) bool { return p.Declaration == m.Declaration && p.BitOffset == m.BitOffset }) {
			parts = append(parts, symbolize.Part{Member: m})
		}
	}
	parts = append(parts, ofVariables...)
	for i := range parts {
		d, err := declareMember(&parts[i])
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(found, d.isSameMember) {
			found = append(found, d)
		}
	}
	if errors.Is(typeErr, loader.ErrNotFound) || typeErr == nil {
		return found, cmp.Or(variableErr, typeErr)
	}
	return found, work.WorstError(typeErr, variableErr)
}

// membersOfTypes is File.MembersAt for a path. It returns nothing if the text is no path, or starts with no type.
func membersOfTypes(f *loader.File, path string) ([]loader.Member, error) {
	if !strings.ContainsAny(path, ".%") || strings.LastIndex(path, "+") > strings.LastIndexAny(path, ".>)") {
		return nil, nil
	}
	members, err := f.MembersAt(path)
	if errors.Is(err, work.ErrUnknownName) {
		return nil, nil
	}
	return members, err
}

func declareMember(part *symbolize.Part) (d *declaration, err error) {
	d = &declaration{kind: "member", text: part.Declaration, member: &part.Member}
	if part.BitField {
		d.text += " : " + known(part.BitSize)
	}
	if symbolize.IsInMemory(&part.Location) {
		d.addresses = []loader.Address{part.Location.Address}
	} else if part.Location.Kind != "" {
		d.location = &part.Location
	}
	if strings.HasSuffix(part.Path, "]") || strings.HasSuffix(part.Path, ")") {
		d.kind, d.text = "element", part.TypeName
	}
	e := cmp.Or(part.Entry, part.Variable) // an element of a variable has no entry
	if d.name, err = e.Name(); err != nil {
		return nil, err
	}
	if d.position, err = e.Position(); err != nil || d.kind == "element" {
		return d, err
	}
	parent, err := e.Parent()
	if owner := (loader.Type{Entry: parent}); err == nil && owner.Kind() != "" { // and not a variant
		d.owner, err = owner.Spelling()
	}
	return d, err
}

func (d *declaration) isSameMember(other *declaration) bool {
	return d.keyByText() == other.keyByText() && naming.Normal(d.owner) == naming.Normal(other.owner) &&
		d.member.BitOffset == other.member.BitOffset && slices.Equal(d.addresses, other.addresses)
}
