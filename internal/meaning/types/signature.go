package types

import (
	"debug/dwarf"

	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A Signature is what a function takes and returns. loader.Signature documents its fields.
type Signature struct {
	Parameters, Results  []Parameter
	Variadic, Incomplete bool
}

// A Parameter is a parameter or a result.
type Parameter struct {
	Entry, Type program.Entry
	Name        []byte
	Artificial  bool
}

// Signature returns the signature of a function or a function type.
func (r *Reader) Signature(f program.Entry) (s Signature) {
	if r.is(f, language.Go) {
		return r.goSignature(f)
	}
	for _, e := range r.Parameters(f) {
		if e.Tag() == dwarf.TagUnspecifiedParameters {
			s.Variadic = true
		} else {
			s.Parameters = append(s.Parameters, Parameter{e, r.TypeOf(e), r.ownName(e), r.IsArtificial(e)})
		}
	}
	if result := r.TypeOf(f); result.Valid() {
		s.Results = []Parameter{{Type: result}}
	}
	s.Incomplete = naming.IsFunction(f.Tag()) && len(s.Parameters) == 0 && !r.hasTypes(f)
	return s
}
