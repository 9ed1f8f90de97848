package report

import (
	"cmp"
	"debug/dwarf"
	"fmt"
	"hash/crc64"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/loader"
)

// A resolvedType is a type in words, without its typedefs, such as "array[2] of const pointer to char". The words
// are the same whichever compiler described the type. A struct, class, union or enum that has a layout under its
// own name is only named, since it is compared there.
type resolvedType struct {
	arrays     string // "array[2] of "
	qualifiers string // "const ", in the order of allQualifiers; those of an array count as its element's
	element    string // "pointer to char"
	bits       string // "signed of 32 bits", if the element is a built-in type
}

func (r resolvedType) String() string { return r.arrays + r.qualifiers + r.element }

var allQualifiers = []loader.TypeKind{loader.ConstType, loader.VolatileType, loader.RestrictType, loader.AtomicType}

// qualified returns r with one more qualifier.
func (r resolvedType) qualified(added loader.TypeKind) resolvedType {
	has := strings.Fields(r.qualifiers)
	r.qualifiers = ""
	for _, q := range allQualifiers {
		if q == added || slices.Contains(has, string(q)) {
			r.qualifiers += string(q) + " "
		}
	}
	return r
}

// A resolver remembers the types that it has resolved. Its methods keep their first error in err.
type resolver struct {
	known map[loader.Type]resolvedType
	open  map[loader.Type]bool // the types that are being resolved
	// cycles counts how often an open type was met, as in Go's "type state func() state". The words for such
	// a type depend on where they began, so they are not remembered.
	cycles int
	steps  int // for the current type
	err    error

	scalars scalarNames
}

func newResolver() *resolver {
	scalars := scalarNames{map[scalarName]bool{}, map[scalarName]string{}}
	return &resolver{known: map[loader.Type]resolvedType{}, open: map[loader.Type]bool{}, scalars: scalars}
}

// maxResolverSteps bounds the types that one type may be made of.
const maxResolverSteps = 20_000

// checked records the error of a call, and returns its other result.
func checked[T any](r *resolver, call func() (T, error)) T {
	result, err := call()
	r.err = work.WorstError(r.err, err)
	return result
}

// words returns a type in words.
func (r *resolver) words(t loader.Type) resolvedType {
	r.steps = 0
	return r.resolve(t)
}

func (r *resolver) resolve(t loader.Type) resolvedType {
	if known, ok := r.known[t]; ok || r.err != nil {
		return known
	}
	if r.steps++; r.steps > maxResolverSteps {
		r.err = fmt.Errorf("%w: a member's type is made of more than %d others", work.ErrTooLarge, maxResolverSteps)
	}
	if r.open[t] {
		r.cycles++
		return resolvedType{element: r.name(t)}
	}
	cycles := r.cycles
	r.open[t] = true
	resolved := r.resolveAnew(t)
	delete(r.open, t)
	resolved.arrays, resolved.element = shortened(resolved.arrays), shortened(resolved.element)
	if r.cycles == cycles && r.err == nil {
		r.known[t] = resolved
	}
	return resolved
}

var checksums = crc64.MakeTable(crc64.ECMA)

// shortened puts a checksum in place of the end of a long text. The words for a function that takes two of
// another would otherwise double at each level.
func shortened(words string) string {
	const longest = 1000
	if len(words) <= longest {
		return words
	}
	return fmt.Sprintf("%.200s... (checksum %x) ", words, crc64.Checksum([]byte(words), checksums))
}

func (r *resolver) name(t loader.Type) string { return commonName(checked(r, t.Spelling)) }

// commonName returns the form of a type's name on which compilers agree. g++ records the struct behind va_list
// as "typedef __va_list_tag __va_list_tag".
func commonName(name string) string {
	return naming.Normal(strings.TrimPrefix(name, "typedef __va_list_tag "))
}

func (r *resolver) resolveAnew(t loader.Type) resolvedType {
	elem := checked(r, t.Elem)
	switch kind := t.Kind(); kind {
	case loader.ConstType, loader.VolatileType, loader.RestrictType, loader.AtomicType:
		return r.resolve(elem).qualified(kind)
	case loader.TypedefType:
		return r.typedef(t, elem)
	case loader.ArrayType:
		return r.array(t, elem)
	case loader.PointerType, loader.ReferenceType, loader.RvalueReferenceType:
		resolved := resolvedType{element: strings.ReplaceAll(string(kind), "_", " ") + " to " + r.resolve(elem).String()}
		// Only the name tells Rust's &T from &mut T, *const T and Box<T>. One without a sign is GCC's, for a type of C.
		if strings.ContainsAny(checked(r, t.Name), "&*:(") {
			return r.withName(t, resolved)
		}
		return resolved
	case loader.MemberPointerType:
		class := loader.Type{Entry: r.attr(t.Entry, dwarf.AttrContainingType).Entry}
		return resolvedType{element: "pointer into " + r.resolve(class).String() + " to " + r.resolve(elem).String()}
	case loader.FunctionType:
		return resolvedType{element: r.function(checked(r, t.Signature))}
	case loader.BaseType:
		return r.builtIn(t)
	}
	if r.isUnnamed(t) {
		return resolvedType{element: classAsStruct(string(t.Kind())) + " " + r.contents(t)}
	}
	return resolvedType{element: r.name(t)}
}

// withName puts the name of t before its words, unless they start with it.
func (r *resolver) withName(t loader.Type, resolved resolvedType) resolvedType {
	name, words := r.name(t), resolved.String()
	if words == name || strings.HasPrefix(words, name+" ") {
		return resolved
	}
	return resolvedType{element: name + standsFor + words}
}

const standsFor = " = "

// language returns that of t's unit. It is 0 for a partial unit.
func (r *resolver) language(t loader.Type) language.Code {
	return language.OfNumber(uint64(checked(r, t.Unit).Language))
}

// isUnnamed reports whether t is a struct, class, union or enum without a name.
func (r *resolver) isUnnamed(t loader.Type) bool {
	kind := t.Kind()
	return (kind == loader.StructType || kind == loader.ClassType || kind == loader.UnionType || kind == loader.EnumType) &&
		checked(r, t.Name) == ""
}

func (r *resolver) typedef(t, elem loader.Type) resolvedType {
	named, target := resolvedType{}, elem
	for n := 0; slices.Contains(allQualifiers, target.Kind()) && n < len(allQualifiers); n++ {
		named, target = named.qualified(target.Kind()), checked(r, target.Elem)
	}
	if !r.isUnnamed(target) {
		resolved := r.resolve(elem)
		if r.language(t) == language.Go { // there it is a type of its own: io.Reader and io.Writer are both a runtime.iface
			return r.withName(t, resolved)
		}
		if resolved.bits != "" && resolved.arrays == "" {
			key := scalarName{checked(r, t.Name), resolved.bits}
			r.scalars.typedefs[key] = max(r.scalars.typedefs[key], resolved.element) // whatever the order of the units
		}
		return resolved
	}
	named.element = r.name(t) // the layout goes by this name
	return named
}

// attrGNUVector is DW_AT_GNU_vector, which marks an array as a vector of SIMD instructions.
const attrGNUVector dwarf.Attr = 0x2107

func (r *resolver) array(t, elem loader.Type) resolvedType {
	resolved, word, arrays := r.resolve(elem), "array", ""
	switch {
	case r.attr(t.Entry, attrGNUVector).Int != 0:
		word = "vector"
	case r.attr(t.Entry, dwarf.AttrAllocated).Attr != 0:
		word = "allocatable array"
	case r.attr(t.Entry, dwarf.AttrAssociated).Attr != 0:
		word = "pointer array"
	}
	for _, d := range checked(r, t.Dimensions) {
		switch {
		case d.Count == loader.Unknown:
			arrays += word + "[] of "
		case d.Lower == 0:
			arrays += fmt.Sprintf("%s[%d] of ", word, d.Count)
		default:
			arrays += fmt.Sprintf("%s[%d..%d] of ", word, d.Lower, d.Lower+d.Count-1)
		}
	}
	resolved.arrays = arrays + resolved.arrays
	return resolved
}

func (r *resolver) function(s loader.Signature) string {
	list := func(parameters []loader.Parameter) (words []string) {
		for _, p := range parameters {
			resolved := r.resolve(p.Type)
			resolved.qualifiers = "" // that of a parameter itself is no part of the function's type
			words = append(words, resolved.String())
		}
		return words
	}
	parameters := list(s.Parameters)
	if s.Variadic {
		parameters = append(parameters, "...")
	}
	return fmt.Sprintf("function(%s) returning %s", strings.Join(parameters, ", "), cmp.Or(strings.Join(list(s.Results), ", "), "void"))
}

// builtIn names a base type. A name does not always tell how the bits are read: Clang calls every complex type
// just "complex", flags decide whether char is signed, and Go gives a base type the name that the source defines.
func (r *resolver) builtIn(t loader.Type) resolvedType {
	name, encoding, size := r.name(t), checked(r, t.Encoding), checked(r, t.Size)
	bits := fmt.Sprintf("%s of %d bits", encoding, 8*size)
	r.scalars.builtIn[scalarName{name, bits}] = true
	switch isComplex := strings.HasPrefix(name, "complex") || name == "__unknown__"; {
	case isComplex && encoding != loader.ComplexEncoding:
		name = fmt.Sprintf("complex integer of %d bytes", size)
	case isComplex && !strings.Contains(name, "_"): // GCC's "complex _Float128" is as large as "complex long double"
		name = fmt.Sprintf("complex of %d bytes", size)
	case name == "char" && encoding == loader.UnsignedCharEncoding, strings.Contains(name, "."):
		name += " as " + bits
	case name == "_Float128": // GCC's C records __float128 so
		name = "__float128"
	}
	return resolvedType{element: name, bits: bits}
}

// sign returns "signed" or "unsigned" for an enum. It returns "" for any other type, and if the enum's base is
// not recorded, as by Clang for an opaque one.
func (r *resolver) sign(l *loader.Layout) string {
	if l.Kind != "enum" {
		return ""
	}
	switch checked(r, loader.Type{Entry: l.Entry}.Encoding) {
	case 0:
		return ""
	case loader.SignedEncoding, loader.SignedCharEncoding:
		return "signed"
	}
	return "unsigned"
}

// unknownContents stands for those of a type that is only declared. Clang does that even to one without a name.
const unknownContents = "{?}"

// contents gives the words for what a type without a name holds, since it is compared nowhere else.
func (r *resolver) contents(t loader.Type) string {
	l := checked(r, func() (*loader.Layout, error) { return work.Optional(t.Layout()) })
	if l == nil {
		return unknownContents
	}
	list := []string{"size " + known(l.Size)}
	if r.sign(l) == "signed" {
		list = append(list, "signed")
	}
	for _, m := range l.Members {
		list = append(list, fmt.Sprintf("%s: %s at bit %s, %s bits", m.Name, r.resolve(loader.Type{Entry: m.Type}), known(m.BitOffset), known(m.BitSize)))
	}
	for _, e := range l.Enumerators {
		list = append(list, e.Name+" = "+e.Value.String())
	}
	return "{" + strings.Join(list, "; ") + "}"
}

// attr returns an attribute of e, or the zero Attribute if e lacks it.
func (r *resolver) attr(e loader.Entry, attr dwarf.Attr) loader.Attribute {
	return checked(r, func() (loader.Attribute, error) { return work.Optional(e.Attr(attr)) })
}
