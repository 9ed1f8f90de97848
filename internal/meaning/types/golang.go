package types

import (
	"bytes"
	"debug/dwarf"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/decode/line"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// This file holds the habits of Go's compiler and linker in describing functions and types.

// Go's own attributes.
const (
	attrGoKey           dwarf.Attr = 0x2901 // the key type of a map
	attrGoElem          dwarf.Attr = 0x2902 // the element type of a slice, map or channel
	attrGoEmbeddedField dwarf.Attr = 0x2903
	attrGoDictIndex     dwarf.Attr = 0x2906 // marks a placeholder: see isPlaceholder
)

// The first releases of Go that record a body's unnamed and blank parameters, and that tell the results of a
// function type from its parameters.
const (
	goRecordsUnnamed = 22
	goMarksResults   = 24
)

// isPlaceholder reports whether t is one of the typedefs ".param0", ".param1" and so on, which a generic function
// puts over each type that depends on its type arguments.
func isPlaceholder(t program.Entry) bool {
	return t.Tag() == dwarf.TagTypedef && t.Has(attrGoDictIndex)
}

func (r *Reader) isGoBefore(e program.Entry, release int) bool {
	n := r.version(e, goCompiler)
	return 0 < n && n < release
}

// isGoAssembly reports whether a function of a Go unit is written in assembly. Each such source file has a unit of
// its own, which only the names of its files give away.
func (r *Reader) isGoAssembly(f program.Entry) bool {
	if !f.Valid() || f.Unit.Sections.Module.Plain.Line.Size == 0 {
		return false
	}
	table, err := f.Unit.Lines()
	r.Fail(err)
	const mostFiles = 8 // the source file comes before its headers
	return table != nil && slices.ContainsFunc(table.Files[:min(len(table.Files), mostFiles)], func(f line.File) bool {
		return bytes.HasSuffix(f.Name, []byte(".s"))
	})
}

// goSignature is Signature for Go. Only a body that was compiled from Go has all the parameters. An abstract entry lacks
// those without a name, and a body in assembly has none, so those take the parameters of such a body of their name.
func (r *Reader) goSignature(f program.Entry) Signature {
	if f.Tag() == dwarf.TagSubroutineType {
		return r.goTypeSignature(f)
	}
	isBody := func(e program.Entry) bool {
		return e.Tag() == dwarf.TagSubprogram && e.HasRanges() && !r.isGoAssembly(e)
	}
	if !isBody(f) {
		copies, err := f.GoCopies(r.meter)
		r.Fail(err)
		f = r.Check(f.Original())
		for _, key := range copies.Bodies {
			if body := r.entryAt(key); isBody(body) && (!isBody(f) || f.Flag(dwarf.AttrTrampoline)) {
				f = body
			}
		}
	}
	s := Signature{Incomplete: !isBody(f) || r.isGoBefore(f, goRecordsUnnamed)}
	seen := map[string]bool{} // a result may be written twice, as in a function that has a defer statement
	for child := range r.Children(f) {
		if child.Tag() != dwarf.TagFormalParameter {
			continue
		}
		if name := string(r.ownName(child)); !seen[name] {
			seen[name] = true
			r.addGoParameter(&s, child)
		}
	}
	s.Incomplete = s.Incomplete || r.loopHides(f, s)
	return s
}

// loopHides reports whether a loop over an iterator may have cost the body f a part of s. Go records no variable that
// it makes up for such a loop. Those include the result of the loop's own body. If the loop has a return statement they
// include the unnamed results of the function around it, and of each wrapper of that.
func (r *Reader) loopHides(f program.Entry, s Signature) bool {
	name := string(r.ownName(f))
	if _, isLoop := program.CutGoLoop(name); isLoop {
		return true
	}
	if slices.ContainsFunc(s.Results, func(p Parameter) bool { return p.Name == nil }) {
		return false
	}
	if f.Flag(dwarf.AttrTrampoline) { // it has only the method's own name in common with what it wraps
		name = strings.TrimSuffix(name[strings.LastIndexByte(name, '.')+1:], "-fm")
	}
	found, err := f.GoHasLoop(r.meter, name)
	r.Fail(err)
	return found
}

func (r *Reader) goTypeSignature(t program.Entry) (s Signature) {
	for child := range r.Children(t) {
		if child.Tag() == dwarf.TagFormalParameter {
			r.addGoParameter(&s, child)
		}
		s.Variadic = s.Variadic || child.Tag() == dwarf.TagUnspecifiedParameters
	}
	if !r.isGoBefore(t, goMarksResults) {
		return s
	}
	// An older linker writes each result as one more parameter, which points at the result's type.
	count, known := naming.CountGoParameters(r.ownName(t))
	for len(s.Parameters) > count && isPointer(s.Parameters[len(s.Parameters)-1].Type) {
		last := s.Parameters[len(s.Parameters)-1]
		s.Parameters, s.Incomplete = s.Parameters[:len(s.Parameters)-1], !known
		if known {
			s.Results = append(s.Results, Parameter{Entry: last.Entry, Type: r.Elem(last.Type)})
		}
	}
	slices.Reverse(s.Results)
	return s
}

// addGoParameter adds the parameter or result e to s.
func (r *Reader) addGoParameter(s *Signature, e program.Entry) {
	p := Parameter{Entry: e, Name: r.ownName(e), Type: r.TypeOf(e)}
	p.Artificial = string(p.Name) == ".dict" // the table of an instance's type arguments
	if bytes.IndexAny(p.Name, "~#") == 0 {   // such as ~r0, for a name that is missing or blank
		p.Name = nil
	}
	if r.IsResult(e) {
		s.Results = append(s.Results, p)
		return
	}
	s.Parameters = append(s.Parameters, p)
	// A function literal that is called in place takes the variables that it captures before its own parameters.
	// Only one that it takes by reference, as "&x", gives that away.
	for i := len(s.Parameters) - 1; i >= 0 && !s.Parameters[i].Artificial && bytes.HasPrefix(p.Name, []byte("&")); i-- {
		s.Parameters[i].Artificial = true
	}
}
