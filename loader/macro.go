package loader

import (
	"math"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/query/macros"
)

// A Macro is one definition of a preprocessor macro.
type Macro struct {
	// Name is the macro's name, without its parameters.
	Name string
	// Parameters holds the parameter names of a function-like macro. It is nil for "#define N 1", and
	// empty but not nil for "#define NOW() 1".
	Parameters []string
	// Body is the text that replaces the macro. It may be empty.
	Body string

	// File and Line are the position of the #define. Both are zero for a macro that the compiler
	// predefines or was given on its command line. File alone is empty where GCC's split DWARF does not
	// record which header has the definition.
	File string
	Line int
}

// String returns the definition as source text, such as "#define MAX(a, b) ((a) > (b) ? (a) : (b))".
func (m Macro) String() string {
	head := "#define " + m.Name
	if m.Parameters != nil {
		head += "(" + strings.Join(m.Parameters, ", ") + ")"
	}
	return strings.TrimSuffix(head+" "+m.Body, " ")
}

// Macros returns the distinct definitions of the macro with the given name, in the order of the units
// that have them. Compilers record macros only when asked: GCC with -g3, Clang with -fdebug-macro.
//
// The error is [ErrNotFound] if there is no definition. If a unit is damaged, the definitions in the
// other units are returned with the error.
func (f *File) Macros(name string) ([]Macro, error) {
	return call(f, func(o *opened, m *work.Meter) (_ []Macro, err error) {
		name := strings.TrimSpace(name)
		var found []macros.Definition
		if name != "" && !strings.ContainsAny(name, " (") {
			found, err = macros.Find(m, o.Placed, name)
		}
		if len(found) == 0 && err == nil {
			return nil, o.unknownName("macro", name)
		}
		return convert(found, func(d *macros.Definition) Macro { return newMacro(name, d) }), err
	})
}

func newMacro(name string, d *macros.Definition) Macro {
	m := Macro{Name: name, File: d.File, Line: int(min(d.Line, math.MaxInt32))}
	rest, takesParameters := strings.CutPrefix(d.Text[len(name):], "(")
	if takesParameters {
		var list string
		list, rest, _ = strings.Cut(rest, ")")
		m.Parameters = append([]string{}, strings.Fields(strings.ReplaceAll(list, ",", " "))...)
	}
	m.Body = strings.TrimSpace(rest)
	return m
}
