package namejudge

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A mistake is a part of a mangled name after which a tool is known to print something wrong.
type mistake struct {
	verdict verdict
	part    *regexp.Regexp
}

var (
	// lambdaStructor matches the end of the name of a lambda's constructor or destructor.
	lambdaStructor       = regexp.MustCompile(`(E|Ut)\d*_[CD]\dE`)
	afterUnnamedType     = regexp.MustCompile(`Ut\d*_.*S\w*_`)
	inheritedConstructor = regexp.MustCompile(`CI[1-5]`)
	afterInheritedBase   = regexp.MustCompile(`CI[12].*[ST]\w*_`)

	llvmMistakes = []mistake{
		{"LLVM miscounts back references after a dependent name", regexp.MustCompile(`sr.*S\w*_`)},
		{"LLVM puts a conversion's * before its template arguments", regexp.MustCompile(`cv[PROKV]+S\w*_I`)},
		{"LLVM miscounts back references after GCC's inherited constructor", regexp.MustCompile(`CI4.*S\w*_`)},
		{"LLVM binds a generic lambda's parameter too early", regexp.MustCompile(`Ul.*[TS]\w*_.*E\d*_`)},
	}
	gnuMistakes = []mistake{
		{"GNU miscounts back references after an unnamed type", afterUnnamedType},
		{"GNU names an inherited constructor after the base", inheritedConstructor},
		{"GNU names the constructor of a back reference after the last word", regexp.MustCompile(`NS[0-9A-Z]*_[CD]\dE`)},
		{"GNU names a lambda's constructor after the last word", lambdaStructor},
	}

	repeatedQualifier = regexp.MustCompile(`( const| volatile){2,}`)
	unnamedStructor   = regexp.MustCompile(`::(~?)\(`)
)

// judgeCPlusPlus passes a name on which a tool differs only if that tool has a known mistake there, and then only
// on other evidence: the other tool agrees, or at least c++filt does on all but the parameters.
func judgeCPlusPlus(t *testing.T, names []string, record recorder) {
	read := readings(t, names)
	bare := filter(t, names, "c++filt", "--no-verbose", "--no-recurse-limit", "--no-params")
	for _, name := range names {
		llvm, gnu := read(name)
		llvm.theirs = withoutLLVMSlips(llvm)
		gnu.theirs = gnuSlips.Replace(gnu.theirs)
		ofLLVM, ofGNU := excuse(llvm, llvmMistakes), excuse(gnu, gnuMistakes)
		switch {
		case readsBothWays(llvm, gnu):
			record("GCC's and Clang's inherited constructors read differently, so we leave it open")
		case ofLLVM == "" || ofGNU == "":
			record("", llvm, gnu)
		case ofGNU == agreed:
			record(ofLLVM)
		case ofLLVM == agreed:
			record(ofGNU)
		case bare[name] == name || ofGNU == refused || afterUnnamedType.MatchString(name) || inheritedConstructor.MatchString(name):
			record(unjudged)
		case sameOutline(gnu, bare[name]):
			record("both tools err, and c++filt agrees outside parentheses")
		case misplacesDeclarator(gnu):
			record(ofGNU)
		default:
			record("", gnu)
		}
	}
}

// readsBothWays reports whether we print no parameters for an inherited constructor that has back references after its
// base. llvm-cxxfilt counts those as Clang does, and c++filt as GCC does.
func readsBothWays(llvm, gnu reading) bool {
	isOpen := llvm.ours == llvm.name || !strings.HasSuffix(strings.Split(llvm.ours, " (.")[0], ")")
	return isOpen && afterInheritedBase.MatchString(llvm.name) && !(llvm.toolFails() && gnu.toolFails())
}

const refused verdict = "one tool refuses it"

// excuse returns why a tool's reading may differ from ours, or "" if it may not.
func excuse(r reading, mistakes []mistake) verdict {
	switch {
	case r.toolFails():
		return refused
	case r.agrees():
		return agreed
	case r.ours == r.name:
		return ""
	case misplacesDeclarator(r):
		return "one tool puts a part of a function's type in the wrong place"
	case enclosesFunctionTemplate(r.ours):
		return "one tool takes a template argument from the wrong function"
	}
	for _, m := range mistakes {
		if m.part.MatchString(r.name) {
			return m.verdict
		}
	}
	return ""
}

// gnuSlips mends what c++filt prints that is not C++: the comma of an empty pack, and a reference to a reference.
var gnuSlips = strings.NewReplacer(", , ", ", ", "(, ", "(", "<, ", "<", ", >", ">", "& const&", "&")

// withoutLLVMSlips mends what llvm-cxxfilt prints that is not C++. It repeats a qualifier or a reference that a template
// argument has already, and gives no name to the constructor or destructor of a lambda.
func withoutLLVMSlips(r reading) string {
	if r.agrees() {
		return r.theirs
	}
	for _, at := range slices.Backward(unnamedStructor.FindAllStringSubmatchIndex(r.theirs, -1)) {
		r.theirs = r.theirs[:at[3]] + lastUnnamedType(r.theirs[:at[0]]) + r.theirs[at[3]:]
	}
	if misplacesDeclarator(r) { // then a repeated qualifier is one that belongs elsewhere
		return r.theirs
	}
	return repeatedQualifier.ReplaceAllStringFunc(strings.ReplaceAll(r.theirs, "& const&", "&"), func(words string) (once string) {
		for _, word := range []string{" const", " volatile"} {
			if strings.Contains(words, word) {
				once += word
			}
		}
		return once
	})
}

// lastUnnamedType returns the 'lambda'(int) or 'unnamed' that text ends in, or "".
func lastUnnamedType(text string) string {
	for i, depth := len(text)-1, 0; i >= 0; i-- {
		depth += strings.Count(text[i:i+1], ")") - strings.Count(text[i:i+1], "(")
		if depth == 0 && (strings.HasPrefix(text[i:], "'lambda") || strings.HasPrefix(text[i:], "'unnamed")) {
			return text[i:]
		} else if depth == 0 && text[i] == ':' {
			break
		}
	}
	return ""
}

// innerDeclarator matches the qualifiers of a function that returns a function pointer, which llvm-cxxfilt gives to the
// result. It also matches a function or an array in a sizeof or among a lambda's parameters, into which c++filt puts
// the name of the function, or the & of a reference to the lambda.
var innerDeclarator = regexp.MustCompile(`\)( const| volatile| &&?| noexcept)+\) ?[(\[]|decltype .*sizeof \(.*(\) ?\(|\[)|\{lambda\(.*\) ?[(\[].*\}( const)?[&*]`)

// misplacesDeclarator reports whether a tool prints just what we print of such a name, in another order.
func misplacesDeclarator(r reading) bool {
	ours, theirs := []byte(strings.ReplaceAll(r.ours, " ", "")), []byte(strings.ReplaceAll(r.theirs, " ", ""))
	differ := !slices.Equal(ours, theirs)
	slices.Sort(ours)
	slices.Sort(theirs)
	return differ && slices.Equal(ours, theirs) && innerDeclarator.MatchString(r.ours)
}

// enclosesFunctionTemplate reports whether a demangled name has the parameters of two function templates, one
// within the other. A back reference to the T of one then stands for the T of the other, which both tools miss.
// judgeParameters holds such names against the compiler.
func enclosesFunctionTemplate(plain string) bool { return strings.Count(plain, ">(") >= 2 }

// sameOutline reports whether we print the name of a function as c++filt --no-params does, but for what stands in
// parentheses.
func sameOutline(gnu reading, bare string) bool {
	template, _, _ := strings.Cut(bare, "<")
	ours := gnu.ours
	if at := regexp.MustCompile(`[*&]` + regexp.QuoteMeta(template) + "<").FindStringIndex(ours); at != nil && !strings.Contains(outline(ours), template+"<") {
		ours = ours[at[0]:] // the name lies within its return type, as in void (*f<int>())()
	}
	if bare = outline(bare); lambdaStructor.MatchString(gnu.name) {
		bare = bare[:max(strings.LastIndex(bare, "::"), 0)]
	}
	return strings.Contains(outline(ours), bare)
}

// outline drops spaces, and what stands in parentheses.
func outline(text string) string {
	var kept []rune
	depth := 0
	for _, r := range text {
		switch {
		case r == '(':
			depth++
		case r == ')':
			depth--
		case depth == 0 && r != ' ':
			kept = append(kept, r)
		}
	}
	return string(kept)
}
