package namejudge

import (
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/loader"
)

const cppPrelude = `
template <class T> using Id = T;
template <class T> using Ptr = T *;
template <class T> T &&make();
struct A { enum { x } e; int m; typedef long type; struct In { static const bool value = true; }; };
struct [[gnu::abi_tag("v2")]] Tagged {}; struct Größe {}; union _U {}; enum class E : short { one = 1 };
namespace { struct Hidden {}; }
namespace ns {
inline namespace v1 { template <class T> struct Box { struct In {}; template <class U> struct Of {}; }; }
template <class T> struct Ok { static const bool value = true; };
template <bool, class T> struct If { typedef T type; };
}
template <class... T> struct List {};
template <auto V> struct Value {};
template <template <class> class C> struct Holder {};
int global; void callee(int);
template <class Tag, class... Parameters> [[gnu::noinline]] void twin(Tag *) {}
`

var cppGrammar = grammar{
	"basic": {"int", "char", "signed char", "unsigned long", "long long", "bool", "double", "long double", "wchar_t", "char16_t",
		"unsigned __int128", "decltype(nullptr)", "A", "A::In", "Tagged", "Größe", "_U", "E", "Hidden", "decltype(A::e)"},
	"type": {"‹basic›", "‹own›", "‹own›", "Ptr<‹any›>", "Ptr<Id<‹type›> const>", "ns::Box<‹any›>", "typename ns::Box<‹any›>::In", "List<>", "List<‹any›, ‹parameter›>",
		"typename ns::Box<‹any›>::template Of<‹any›>", "Value<‹constant›>", "Holder<ns::Box>", "Id<Id<‹type›> A::*>", "Id<Id<‹type›> (A::*)(‹parameter›) ‹this›>"},
	"any":       {"‹basic›", "‹type›", "‹type›", "‹type›", "Id<‹type›> const", "Id<Id<‹type›>[3]>", "Id<Id<‹type›>(‹parameter›, ...)>", "Id<void(‹parameter›) noexcept>"},
	"parameter": {"‹own›", "‹type›", "‹type›", "Id<‹any›> &", "Id<‹type›> &&", "Id<‹type›> const &"},
	"this":      {"", "const", "const &", "&&", "volatile"},
	"constant":  {"0", "-7", "3u", "5ul", "-9ll", "true", "'a'", "E::one", "(short)2", "nullptr", "&global", "&callee", "&A::m"},
	"result": {"void", "void", "‹type›", "typename ns::If<ns::Ok<T>::value, ‹type›>::type", "typename ns::If<(sizeof(T) > 0), ‹type›>::type",
		"decltype(sizeof(U) + 1)", "decltype((void)make<T>(), 0)", "Ptr<Value<sizeof(T) * 2>>"},
	"function": {"f", "f", "_f", "añ", "add"},
	"operator": {"()", "[]", "<", "<<", "->*", ">", ",", "+="},
}

// cppFunction writes a function template and, before it, those that it calls. It returns a statement that calls it.
// known are types that the caller can name, such as its lambdas. Each function calls twin with the types of its parameters.
func (w *writer) cppFunction(depth int, known []string) string {
	name := w.fresh(cppGrammar["function"]...)
	within := func(own ...string) grammar {
		g := grammar{"own": own}
		for kind, forms := range cppGrammar {
			g[kind] = forms
		}
		return g
	}
	g := within("T", "U")
	var calls string
	for range depth {
		calls += w.cppFunction(depth-1, []string{"T", "U", "Local", "decltype(lambda)", "decltype(generic)"})
	}
	first, second := w.expand(g, "‹parameter›", 3), w.expand(g, "‹parameter›", 2)
	w.line("struct tag_%s; template <class T, class U, class... Rest> [[gnu::noinline]] %s %[1]s(%[3]s a, %s b, Rest &...rest) {", name, w.expand(g, "‹result›", 2), first, second)
	w.line(w.expand(g, `  struct Local { Local() {} ~Local() {} operator Ptr<‹type›>() const { return 0; } void operator‹operator›(int) {} } local;
  auto lambda = [](‹parameter›) {}; auto generic = [](auto, auto &&) {}; generic(1, local);`, 1))
	w.line("  twin<tag_%s, decltype(a), decltype(b), decltype(rest)...>(0); %s throw 0; }", name, calls)
	// Taking the address makes the instance, and needs no values.
	return w.expand(within(known...), "{ auto volatile p = &"+name+"<‹own›, ‹type›"+w.pick("", ", ‹own›", ", ‹type›, ‹own›")+">; } ", 2)
}

func TestCPlusPlus(t *testing.T) {
	t.Parallel()
	testenv.Seeded(t, 4, func(t *testing.T, random *rand.Rand) {
		w := &writer{Rand: random}
		w.line(cppPrelude)
		for _, depth := range []int{0, 0, 0, 0, 0, 0, 1, 1, 2} {
			call := w.cppFunction(depth, cppGrammar["basic"])
			w.line("void %s() { %s }", w.fresh("use"), call)
		}
		flags := " -std=c++17 -w -g -c s.cc " + w.pick("", "-O2")
		dir := testenv.Build(t, "g++ -o gcc"+flags+"\nclang++-19 -o clang"+flags, map[string]string{"s.cc": w.String()}, "g++", "clang++-19")
		for _, compiler := range []string{"gcc", "clang"} {
			judgeFile(t, filepath.Join(dir, compiler))
			judgeParameters(t, linkageNames(t, filepath.Join(dir, compiler)))
		}
	})
}

var twinName = regexp.MustCompile(`^void twin<tag_([^,]+), (.*)>\(tag_[^,]+\*\)$`)

// judgeParameters checks that each function is printed with the parameters that its twin has as template arguments.
// The twin's name holds those types themselves, where the function's refers to its own template parameters.
func judgeParameters(t *testing.T, names []string) {
	var plain []string
	for _, name := range names {
		plain = append(plain, loader.Demangle(name, loader.DemangleLLVM))
	}
	twins := 0
	for i, twin := range plain {
		match := twinName.FindStringSubmatch(twin)
		if match == nil {
			continue
		}
		function := regexp.MustCompile(`^_Z\d+` + match[1] + `(B2v2)?I`)
		for j, name := range names {
			if function.MatchString(name) {
				if twins++; !strings.Contains(plain[j], ">("+match[2]+")") {
					t.Errorf("%s\n  we:   %s\n  want: (%s)\n  from: %s", name, plain[j], match[2], names[i])
				}
			}
		}
	}
	if twins == 0 {
		t.Error("no function has a twin")
	}
}
