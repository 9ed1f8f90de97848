package naming

import (
	"fmt"
	"slices"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
)

// Each row is spellings of one type, from the source, GCC, Clang and demanglers. No two rows are the same type.
var spellings = [][]string{
	{"unsigned long", "long unsigned int", "long  unsigned", "unsigned long int"},
	{"long", "long int", "signed long"},
	{"long long", "long long int"},
	{"unsigned", "unsigned int"},
	{"char"}, {"signed char"}, {"unsigned char"}, {"long double"}, {"double"},
	{"unsigned __int128", "__int128 unsigned"},
	{"const char *", "char const*"},
	{"char *const"},
	{"const volatile unsigned short", "short const unsigned volatile int"},
	{"W<W<int>>", "W<W<int> >", "struct W < class W<int> >"},
	{"const a::W<const int, b> &", "a::W<int const, b> const&"},
	{"a::W<int, const b> &"},
	{"B<3, -1>", "B<3U,-1L>", "B<0x3, -1>", "B<(unsigned char)'\\003', (E)-1>"},
	{"L<'a'>", "L<(char)97>"},
	{"L<L'w'>", "L<119>", "L<(wchar_t)119>"},
	{"D<1.5>", "D<1.5e+0>", "D<1.500000e+00>", "D<0x1.8p+0>"},
	{"V<_Complex double>", "V<double _Complex>", "V<__complex__ double>"},
	{"P<&x>", "P<(& x)>"},
	{"int (*)(void)", "int(*)()"},
	{"F<int (a::*)(const b &) const>", "F<int (a::*)(b const&)const>"},
	{"F<int (a::*)(const b &)>"},
	{"{anonymous}::S", "(anonymous namespace)::S"},
	{"N<std::nullptr_t>", "N<decltype(nullptr)>"},
	{"S::operator new []", "S::operator new[]"},
	{"operator< <int>", "operator<<int>"},
	{"operator<< <int>", "operator<<<int>"},
	{"f[abi:cxx11]", "f"},
}

func TestNormal(t *testing.T) {
	rowOf := map[string]int{}
	for i, row := range spellings {
		want := Normal(row[0])
		if other, taken := rowOf[want]; taken {
			t.Errorf("%q and %q are both %q", row[0], spellings[other][0], want)
		}
		rowOf[want] = i
		for _, spelling := range row {
			if got := Normal(spelling); got != want {
				t.Errorf("%q is %q, but %q is %q", spelling, got, row[0], want)
			}
		}
	}
}

func TestTypedArguments(t *testing.T) {
	const text = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"
	const recorded = "map<" + text + ", a::B, std::less<" + text + " >, std::allocator<int> >"
	for typed, want := range map[string]Grade{
		recorded:                               Exact,
		"map<std::basic_string<char>, a::B>":   Loose,
		"map<basic_string, B>":                 Loose,
		"map<basic_string<wchar_t>, B>":        None,
		"map<basic_string>":                    None,
		"map<basic_string, c::B>":              None,
		"map<basic_string, B, std::greater>":   None,
		"map<basic_string, B*>":                None,
		"map<basic_string, const B>":           None,
		"map<basic_string, B, less, int, int>": None,
	} {
		path := parseName(typed)
		got := matchTokens(path.last().arguments, parseOwnName([]byte(recorded), true).arguments, func(int) bool { return false })
		if got != want {
			t.Errorf("%s: got grade %d, want %d", typed, got, want)
		}
	}
}

func TestWithoutParameters(t *testing.T) {
	for name, want := range map[string]string{
		"Circle::area(int) const":  "Circle::area",
		"apply(void (*)(long))":    "apply",
		"f(int)::S::g()":           "f(int)::S::g",
		"S::operator()(int)":       "S::operator()",
		"S::operator()":            "S::operator()",
		"(anonymous namespace)":    "(anonymous namespace)",
		"(anonymous namespace)::f": "(anonymous namespace)::f",
	} {
		if got := WithoutParameters(name); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestGoNames(t *testing.T) {
	const method = "example.com/a/list.(*List[go.shape.int]).Len"
	for typed, want := range map[string]Grade{
		method: Exact, "list.(*List[int]).Len": Exact, "List[int].Len": Exact,
		"Len": Instance, "list.(*List).Len": Instance, "List.Len": Instance, "list.(*List[...]).Len": Instance,
		"List[string].Len": None, "ist.Len": None, "list.Len": None,
	} {
		if got := NewQuery(typed, false).MatchGo([]byte(method)); got != want {
			t.Errorf("%s: got grade %d, want %d", typed, got, want)
		}
	}
}

func TestWholeGoPathWins(t *testing.T) {
	for _, pattern := range []string{"%s.Mutex", "%s.(*Mutex).Lock", "*%s.Mutex", "map[int][]%s.Mutex", "main.List[%s.Mutex]"} {
		q := NewQuery(fmt.Sprintf(pattern, "sync"), false)
		closeness := func(path string) int {
			name := fmt.Appendf(nil, pattern, path)
			return q.Closeness(q.MatchGo(name), name)
		}
		if whole, end := closeness("sync"), closeness("internal/sync"); whole <= end || end == 0 {
			t.Errorf("%s: package sync ranks %d, and internal/sync %d", q, whole, end)
		}
	}
}

func TestGoNamesAsTheSourceSpellsThem(t *testing.T) {
	for _, c := range []struct {
		typed, recorded string
		want            Grade
	}{
		{"[]byte", "[]uint8", Exact},
		{"[]byte", "[]int8", None},
		{"[]byte", "[]go.shape.uint8", Loose},
		{"int", "go.shape.int", Loose},
		{"main.List[int]", "main.List[go.shape.int]", Loose},
		{"rune", "int32", Exact},
		{"any", "interface {}", Exact},
		{"interface{}", "interface {}", Exact},
		{"map[rune][]any", "map[int32][]interface {}", Exact},
		{"chan<- http.Header", "chan<- net/http.Header", Exact},
		{"<-chan http.Header", "chan<- net/http.Header", None},
		{"*Header", "*net/http.Header", Loose},
		{"Header", "*net/http.Header", None},
		{"func(a, b int, rest ...byte) (n int)", "func(int, int, ...uint8) int", Exact},
		{"func(l []int, f func(x rune)) (ok bool, err error)", "func([]int, func(int32)) (bool, error)", Exact},
		{"func(a, b int)", "func(int)", None},
		{"func(List[int], chan int)", "func(main.List[int], chan int)", Loose},
		{"struct{ X, Y int; io.Reader }", "struct { X int; Y int; io.Reader }", Exact},
		{"struct{ any rune `a:\"b, c)\"` }", `struct { main.any int32 "a:\"b, c)\"" }`, Loose},
		{"struct{ X int `a` }", `struct { X int "b" }`, None},
		{"gopkg.in/yaml.v3.Node", "gopkg.in/yaml%2ev3.Node", Exact},
		{"yaml.v3.Node.Decode", "gopkg.in/yaml%2ev3.(*Node).Decode", Exact},
		{"[]*yaml.Node", "[]*gopkg.in/yaml%2ev3.Node", Exact},
		{"(*http.Server).Serve", "net/http.(*Server).Serve", Exact},
		{"(*gopkg.in/yaml.v3.Node).Decode", "gopkg.in/yaml%2ev3.(*Node).Decode", Exact},
		{"(*atomic.Pointer[os.File]).Load", "sync/atomic.(*Pointer[os.File]).Load", Exact},
		{"(time.Time).Add", "time.Time.Add", Exact},
		{"(*time.Time).Add", "time.Time.Add", None},
		{"geo.Point", "noalg.map.group[string]example.com/geo.Point", None},
		{"Point", "noalg.map.group[string]example.com/geo.Point", None},
		{"noalg.map.group[string]geo.Point", "noalg.map.group[string]example.com/geo.Point", Exact},
		{"Point", "noalg.[8]example.com/geo.Point", None},
		{"Point", "type:.eq.example.com/geo.Point", None},
		{"geo.Point", "type..eq.example.com/geo.Point", None},
		{"Point>", "hchan<example.com/geo.Point>", None},
		{"v3.Node", "gopkg.in/yaml%2ev3.Node", None},
		{"redis.Client", "example.org/go-redis/v9.Client", Exact},
		{"entropy.Seed", "crypto/internal/entropy/v1%2e0%2e0.Seed", Exact},
		{"rand.Rand", "math/rand/v2.Rand", Exact},
		{"main.Pair[string, []byte]", "main.Pair[string,[]uint8]", Exact},
		{"atomic.Pointer[os.File]", "sync/atomic.Pointer[os.File]", Exact},
		{"main.scoped", "main.scoped·1", Exact},
		{"main.scoped·2", "main.scoped·1", None},
	} {
		q := NewQuery(c.typed, false)
		got := None
		if q.Admits([]byte(c.recorded), language.Go) {
			got = q.matchGo([]byte(c.recorded), false)
		}
		if got != c.want {
			t.Errorf("%s for %s: got grade %d, want %d", c.typed, c.recorded, got, c.want)
		}
	}
}

func TestWithoutGoDirectory(t *testing.T) {
	for name, want := range map[string]string{
		"net/url.URL":                      "url.URL",
		"sync/atomic.Pointer[net/url.URL]": "atomic.Pointer[net/url.URL]",
		"hchan<net/url.URL>":               "hchan<net/url.URL>",
		"noalg.struct { key net/url.URL }": "noalg.struct { key net/url.URL }",
		"operator/":                        "operator/",
	} {
		if got := WithoutGoDirectory([]byte(name)); string(got) != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

// The plain names are llvm-cxxfilt's, except that it leaves the escapes in Rust's older mangling.
func TestDemangle(t *testing.T) {
	for linkage, want := range map[string]string{
		"main":                                   "main",
		"puts@plt":                               "puts@plt",
		"_Z1fi@plt":                              "f(int)@plt",
		"_RNvCs1234_5crate4main":                 "crate::main",
		"_ZN4core3fmt5write17h0123456789abcdefE": "core::fmt::write::h0123456789abcdef",
		"_ZN4core3ptr14drop$LT$u8$GT$17h0123456789abcdefE": "core::ptr::drop<u8>::h0123456789abcdef",
	} {
		if got := Demangle(linkage, LLVM); got != want {
			t.Errorf("%s: got %q, want %q", linkage, got, want)
		}
	}
}

type ample struct{}

func (ample) WorkLimit() (string, int64) { return "test", 1 << 30 }

func TestCachedSymbolsDoNotAllocate(t *testing.T) {
	names, symbol, m := new(FunctionNamer), []byte("_ZNK3geo6Circle4areaEv"), work.NewMeter(t.Context(), ample{})
	allocations := testing.AllocsPerRun(100, func() {
		if f, err := names.OfSymbol(m, symbol); err != nil || f.Name != "geo::Circle::area() const" {
			t.Fatal(f, err)
		}
	})
	if allocations != 0 {
		t.Errorf("a hit makes %v allocations", allocations)
	}
}

// FuzzNames checks that the index key of any name is among the keys of a query for that same text.
func FuzzNames(f *testing.F) {
	for _, row := range spellings {
		f.Add(row[len(row)-1], row[0])
	}
	f.Add("<a::T as b::U<c>>::f::<u8>::h0123456789abcdef", "_RNvCs1234_5crate4main")
	f.Add("non-virtual thunk to void (*a::operator b<int>())() const (.cold)", "_ZThn8_N1a1fEv")
	f.Add(`a.Box!("a < b", 'x').Box.this(this)`, "_D1a__T3BoxTiZQh4takeMFZi")
	f.Add(`Pk.Inner."+"`, "pk__innerTK__Oadd__2Xb")
	f.Fuzz(func(t *testing.T, typed, recorded string) {
		q := NewQuery(typed, false)
		for _, code := range KeyLanguages {
			q.Admits([]byte(recorded), code)
			if key := string(IndexKey([]byte(q.text), code)); !slices.Contains(q.Keys(code), key) {
				t.Errorf("language %d: %q is listed under %q, but sought under %q", code, q.text, key, q.Keys(code))
			}
		}
		matcher := Matcher{query: q}
		matcher.gradeDemangled(Demangle(recorded, LLVM))
		matcher.gradeDemangled(rewriteD(recorded))
		q.MatchGo([]byte(recorded))
		if _, err := ReplaceNames(typed, func(name string) (string, error) { return name, nil }); err != nil {
			t.Error(err)
		}
	})
}

func TestGoDictionaryPosition(t *testing.T) {
	for name, want := range map[string]int{
		"main.F[go.shape.int]": 0, "main.(*List[go.shape.int]).Len": 1, "main.F": -1,
		"type:.eq.main.Pair[go.shape.int]": -1, "type..eq.main.Pair[go.shape.int]": -1,
	} {
		if got, certain := GoDictionaryPosition(name); got != want || !certain {
			t.Errorf("%s: got %d, %t; want %d", name, got, certain, want)
		}
	}
}

func TestLastPartOfANameWithinItsResult(t *testing.T) {
	for name, want := range map[string]string{
		"void (*f<int>())()": "f",
		"void (A::*f<int>())(b::C) const::Local::~Local()": "~Local",
		"void (*f<int>())() requires ns::Small<T>":         "f",
	} {
		if parsed := parseName(name); parsed.last().stem != want {
			t.Errorf("%s: got %s, want %s", name, parsed.last().stem, want)
		}
	}
}
