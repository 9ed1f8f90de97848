package namejudge

import (
	"regexp"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/loader"
)

var (
	dThunk = regexp.MustCompile(`^_DTi\d+`)
	// sharedSignature matches a back reference after a name, which may be the whole type of a function.
	sharedSignature = regexp.MustCompile(`(Q[A-Z]*[a-z]){2}|\d[_A-Za-z]\w*Q[A-Z]*[a-z](Z|$|[STV])`)
)

// forGNU rewrites what c++filt cannot read. It cuts off the start of a thunk's name and a suffix, and returns how we print
// those. It also swaps the codes of "return scope", which c++filt knows only in the other order.
func forGNU(name string) (simple, before, after string) {
	if start := dThunk.FindString(name); start != "" {
		name, before = name[len(start):], "non-virtual thunk to "
	}
	if dot := strings.IndexByte(name, '.'); dot >= 0 {
		name, after = name[:dot], " ("+name[dot:]+")"
	}
	if owner, found := strings.CutSuffix(name, "6__initZ"); found && strings.Contains(name, "V") { // after a value, c++filt may write these words twice
		name, before = owner+"Z", "initializer for "
	}
	return strings.ReplaceAll(name, "NkM", "MNk"), before, after
}

// judgeD holds our names against c++filt, since llvm-cxxfilt reads no function of D.
func judgeD(t *testing.T, names []string, record recorder) {
	simple := make([]string, len(names))
	for i, name := range names {
		simple[i], _, _ = forGNU(name)
	}
	gnu := filter(t, simple, "c++filt", "--format=dlang")
	oneOrder := strings.NewReplacer("return scope ", "scope return ", "NkM", "MNk")
	for _, name := range names {
		r := reading{name, oneOrder.Replace(loader.Demangle(name, loader.DemangleLLVM)), name}
		if simple, before, after := forGNU(name); gnu[simple] != simple {
			r.theirs = before + gnu[simple] + after
		}
		switch {
		case r.agrees():
			record(agreed)
		case r.toolFails():
			record(unjudged)
		case sharedSignature.MatchString(name) && onlyAddsParameters(r.ours, r.theirs):
			record("GNU leaves out parameters that are a back reference")
		default:
			record("", r)
		}
	}
}

// onlyAddsParameters reports whether ours is theirs with lists in parentheses put after some names.
func onlyAddsParameters(ours, theirs string) bool {
	for ours != "" {
		if theirs != "" && ours[0] == theirs[0] {
			ours, theirs = ours[1:], theirs[1:]
		} else if ours[0] == '(' {
			ours = ours[closerOf(ours)+1:]
		} else {
			return false
		}
	}
	return theirs == ""
}

// closerOf returns the index of the parenthesis that closes the one which text starts with, or else the last index.
func closerOf(text string) int {
	for i, depth := 0, 0; i < len(text); i++ {
		if depth += strings.Count(text[i:i+1], "(") - strings.Count(text[i:i+1], ")"); depth == 0 {
			return i
		}
	}
	return len(text) - 1
}
