package report

import (
	"cmp"
	"regexp"
	"strings"
)

// This file takes out of a comparison what one of two builds cannot record, because its version of DWARF is too old.

// laterAdditions has the words of a resolvedType that a version of DWARF added, and what older ones have in their place.
var laterAdditions = []struct {
	version     int
	words, were string
}{{3, "restrict ", ""}, {4, "rvalue reference", "reference"}, {5, "atomic ", ""}}

// A scalarName is the name of a base type or of a typedef of one, with how its bits are read.
type scalarName struct{ name, bits string }

// scalarNames holds the base types of a build, and the base type that each typedef stands for. Before DWARF 5, GCC
// records a typedef of an _Atomic scalar, such as atomic_int, as a base type with the typedef's name.
type scalarNames struct {
	builtIn  map[scalarName]bool
	typedefs map[scalarName]string
}

var identifier = regexp.MustCompile(`\w+`)

// adaptTo rewrites the types of all parts, so that they can be compared with those of the other build.
func (shapes Shapes) adaptTo(other Shapes) {
	meant := map[string]string{}
	for s := range shapes.scalars.builtIn {
		if base, ok := other.scalars.typedefs[s]; ok && !other.scalars.builtIn[s] {
			meant[s.name] = base
		}
	}
	for _, list := range shapes.byName {
		for _, s := range list {
			for i := range s.parts {
				p := &s.parts[i]
				for _, added := range laterAdditions {
					if min(shapes.oldest, other.oldest) < added.version {
						p.resolved = strings.ReplaceAll(p.resolved, added.words, added.were)
					}
				}
				if len(meant) > 0 {
					p.resolved = identifier.ReplaceAllStringFunc(p.resolved, func(name string) string { return cmp.Or(meant[name], name) })
				}
			}
		}
	}
}
