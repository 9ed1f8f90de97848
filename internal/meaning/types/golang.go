package types

import (
	"bytes"
	"debug/dwarf"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/decode/line"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// This file holds the habits of Go's compiler and linker in describing functions and types.

// A GoCompiler is what a unit says about the run of Go's compiler that wrote it. It is zero for any other
// compiler, also for gccgo.
type GoCompiler struct {
	IsGo         bool
	Optimized    bool
	HasRegisters bool // arguments are passed in registers where they fit
	release      int  // 26 for Go 1.26, or 0 if the unit does not say
}

// GoCompiler reads the DW_AT_producer of e's unit, such as "Go cmd/compile go1.26.8; -N -l regabi".
func (r *Reader) GoCompiler(e program.Entry) GoCompiler {
	if !r.is(e, language.Go) {
		return GoCompiler{}
	}
	if last := &r.languages; e.Unit != last.goUnit {
		last.goUnit, last.goCompiler = e.Unit, GoCompiler{}
		if name, flags, _ := strings.Cut(string(r.producer(e.Unit)), ";"); strings.HasPrefix(name, "Go cmd/compile") {
			words := strings.Fields(flags)
			last.goCompiler = GoCompiler{true, !slices.Contains(words, "-N"), slices.Contains(words, "regabi"), r.version(e, goRelease)}
		}
	}
	return r.languages.goCompiler
}

// OmitsBlanks reports whether the release is one that does not describe blank and unnamed parameters.
func (c GoCompiler) OmitsBlanks() bool { return 0 < c.release && c.release < 22 }

// omitsResultMarks reports whether the release is one that does not tell the results of a function type from its parameters.
func (c GoCompiler) omitsResultMarks() bool { return 0 < c.release && c.release < 24 }

// isPlaceholder reports whether t is one of the typedefs ".param0", ".param1" and so on, which a generic function
// puts over each type that depends on its type arguments.
func isPlaceholder(t program.Entry) bool {
	return t.Tag() == dwarf.TagTypedef && t.Has(language.AttrGoDictIndex)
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

// goSignature is Signature for Go. Only a body that was compiled from Go has all the parameters: an abstract entry lacks
// the unnamed ones, and a body in assembly has none. For those two, it looks for a compiled body of the same name.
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
	s := Signature{Incomplete: !isBody(f) || r.GoCompiler(f).OmitsBlanks()}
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

// loopHides reports whether s, the signature of the body f, may lack something because of a loop over an iterator.
// Go rewrites such a loop with variables of its own, and records none of them. One is the result of the function that
// the loop's body becomes. If the loop has a return statement, others replace the unnamed results of the function
// around the loop, and of each wrapper of that function.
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
	if !r.GoCompiler(t).omitsResultMarks() {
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
	p.Artificial = string(p.Name) == naming.GoDictionary
	if naming.IsGoBlank(string(p.Name)) {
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
