package naming

import (
	"regexp"
	"strings"
)

// This file reads what the names of Go's functions and parameters say about them.

// GoDictionary names the hidden parameter that gives a generic function its type arguments. Optimised
// code has no entry for it.
const GoDictionary = ".dict"

// IsGoBlank reports whether a parameter or a result is blank or unnamed in the source. Go makes up a name
// for most of them, such as ~p0, ~r1 or #rv1.
func IsGoBlank(name string) bool { return name == "_" || strings.IndexAny(name, "~#") == 0 }

var (
	goInstance = regexp.MustCompile(`\[` + regexp.QuoteMeta(goShape) + `.*\](\)?\.[^.\]]+)?$`) // the group is the name of a method
	goClosure  = regexp.MustCompile(`\.(func|gowrap|deferwrap)\d+(\.\d+)*$`)
)

// GoDictionaryPosition returns where among its parameters a function has its GoDictionary: first, but after a
// receiver. It returns -1 if there is none. That is not certain for a function literal in a generic function.
func GoDictionaryPosition(function string) (position int, certain bool) {
	switch match := goInstance.FindStringSubmatch(function); {
	case goClosure.MatchString(function):
		return -1, !strings.Contains(function, "["+goShape)
	case match == nil, isGoTypeFunction(function):
		return -1, true
	case match[1] == "":
		return 0, true
	}
	return 1, true
}

// isGoTypeFunction reports whether name is that of a function that the compiler makes for a type, such as
// type:.eq.net/url.URL, which was type..eq.net/url.URL before Go 1.20.
func isGoTypeFunction(name string) bool {
	return strings.HasPrefix(name, "type:") || strings.HasPrefix(name, "type..")
}

// IsPlainGoFunction reports whether name is that of a function that a package declares, such as os.Exit, and not
// that of a method, a closure or an instance of a generic function.
func IsPlainGoFunction(name string) bool {
	_, own := cutGoPackage(name)
	return isWord(own)
}
