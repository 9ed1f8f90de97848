package itanium

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/decode/mangled"
	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
)

// sound holds names that llvm-cxxfilt and c++filt both demangle correctly.
var sound = strings.Fields(`
	main _Z9f _ZNK3geo6Circle4areaEv _Z1fi.constprop.0.cold _ZltIiEbT_S0_ _Z1fIJidEEvDpOT_ _Z1fIJEEviDpT_
	_Z1fPFvvE _Z1fM1AKFivRE _Z1fM1Ai _Z1fRA3_A4_i _Z1fIA3_1AB1xEvv _Z1fIiEPFvvEv _Z1fPFPFvvEiE _Z1fM1AFPFvvEiE _Z1fPFRFvvEiE _Z1fIA3_iEvRKT_ _Z1fIRiEvOT_ _Z1fIKiEvPKT_
	_ZN1AcvT_IiEEv _ZN1AnaEm _Zli2_xy _ZN1AIiED2Ev _ZNSsC1Ev _ZNSs4sizeEv _ZN12_GLOBAL__N_11fB5cxx11Ev _ZL1fv
	_ZZ1fvEd0_1x _ZZ1fvEs _ZZ1fvE1x_0 _ZZ1fvENKUliE0_clEi _ZN1AUt0_3fooEv _ZDC1a1bE _ZNW3foo1A1fEv
	_ZGVZ1fvE1x _ZTW1x _ZTH1x _ZTV1A _ZTC1B0_1A _ZThn8_N1A1fEv _ZTv0_n24_N1A1fEv _ZTch0_h8_N1A1fEv
	_Z1fDv4_f _Z1fPDoFvvE _Z1fCd _Z1fU3fooi _Z1fDn _Z1fPVKi _Z1fILb1ELc97ELj3ELin2EL1E1ELPi0EEvv _Z1fI1AI1BIiEEEvv
	_Z1fIXadL_Z1gvEEEvv _Z1fIXadL_ZN1A1gEvEEEvv _Z1fIL_Z1xEEvv _Z1fILDnELDn0EEvv _ZGRL1x_ _Z1fIJiiEEv1AIXsZT_EE
	_Z1fIiEDTplfp_cl1gfp_Li1EEET_ _Z1fIiEDTcldtfp_3fooEET_ _Z1fIiEDTnw_T_piLi1EEET_ _Z1fIiEDTquntfp_stT_szfp_ET_
	_Z1fIiEDTcvT__EET_ _Z1fIiEDTcmcvvfp_scT_fp_ET_ _Z1fIiEDTtlT_Li1EEET_ _Z1fIiEDTgtfp_fp_ET_ _Z1fIiEDTixfp_ppfp_ET_
	_Z1fIiEDTmlplfp_fp_fp_ET_ _Z1fILi1EEv1AIXgtT_Li0EEE
	_Z1fILd3ff8000000000000ELfc0200000ELd0000000000000000ELd4202a05f20000000EEvv`)

func TestAgreesWithTools(t *testing.T) {
	for style, command := range map[mangled.Style][]string{mangled.LLVM: {"llvm-cxxfilt-19"}, mangled.GNU: {"c++filt", "--no-verbose"}} {
		wants := strings.Split(testenv.Run(t, command[0], append(command[1:], sound...)...), "\n")
		for i, name := range sound {
			want := strings.Replace(wants[i], " const const", " const", 1) // LLVM repeats what an argument has
			if got, _ := Demangle(name, style); got != want {
				t.Errorf("%s: got %q, but %s gives %q", name, got, command[0], want)
			}
		}
	}
}

// Some demangler gets the substitutions of each of these functions wrong, so the test takes the
// expected names from this source.
const backReferences = `
namespace ns {
template <class T> struct ok { static const bool value = true; };
template <bool, class T> struct enable { typedef T type; };
}
template <class T> struct top { static const bool value = true; };
struct A { enum { x } e; struct in { static const bool value = true; }; };
template <class T> typename ns::enable<ns::ok<T>::value, T *>::type nested(T *a, T *) { return a; }
template <class T> typename ns::enable<top<T>::value, void>::type plain(T *, T *) {}
template <class T> typename ns::enable<T::in::value, void>::type member(T *, T *) {}
template <class T, class U> void unnamed(T &, T &, U) {}
template <class F> void inner(F &) {}
template <class T> void outer(T &) { struct L {} l; inner(l); }
void use(int i, A a) { nested(&i, &i); plain(&i, &i); member(&a, &a); unnamed(i, i, a.e); outer(i); }
`

func TestBackReferences(t *testing.T) {
	dir := testenv.Build(t, "g++ -c s.cc -o gcc; clang++-19 -c s.cc -o clang", map[string]string{"s.cc": backReferences}, "g++", "clang++-19")
	for _, compiler := range []string{"gcc", "clang"} {
		var names []string
		for _, name := range strings.Fields(testenv.Run(t, "nm", "-j", dir+"/"+compiler)) {
			plain, _ := Demangle(name, mangled.LLVM)
			names = append(names, plain)
		}
		all := strings.Join(names, "\n") + "\n"
		for _, want := range []string{
			"ns::enable<ns::ok<int>::value, int*>::type nested<int>(int*, int*)\n",
			"ns::enable<top<int>::value, void>::type plain<int>(int*, int*)\n",
			"void unnamed<int, A::'unnamed'>(int&, int&, A::'unnamed')\n",
			"void inner<void outer<int>(int&)::L>(void outer<int>(int&)::L&)\n",
		} {
			if !strings.Contains(all, want) {
				t.Errorf("%s: no %q among\n%s", compiler, want, all)
			}
		}
		// Without knowing the compiler, this one may read both ways.
		if !strings.Contains(all, " member<A>(A*, A*)\n") && !strings.Contains("\n"+all, "\nmember<A>\n") {
			t.Errorf("%s: member has untrue parameters among\n%s", compiler, all)
		}
	}
}

func TestInheritedConstructors(t *testing.T) {
	dir := testenv.Build(t, "g++ -c s.cc -o gcc; clang++-19 -c s.cc -o clang", map[string]string{"s.cc": `
struct X {}; struct Y {};
struct B { B(int) {} B(X *, X *) {} B(X &, Y *, X &) {} template <class T> B(T *, T *, int) {} };
template <class T> struct D : B { using B::B; };
void use(X x, Y y) { D<int> a(1), b(&x, &x), c(x, &y, x), d(&y, &y, 1); }`}, "g++", "clang++-19")
	truths := []string{"D<int>::D(int)", "D<int>::D(X*, X*)", "D<int>::D(X&, Y*, X&)", "D<int>::D<Y>(Y*, Y*, int)", "D<int>::D"}
	for _, compiler := range []string{"gcc", "clang"} {
		var all []string
		for _, name := range strings.Fields(testenv.Run(t, "nm", "-j", dir+"/"+compiler)) {
			if plain, _ := Demangle(name, mangled.LLVM); strings.HasPrefix(plain, "D<") {
				if all = append(all, plain); !slices.Contains(truths, plain) {
					t.Errorf("%s: %s is not %s", compiler, name, plain)
				}
			}
		}
		if !slices.Contains(all, truths[0]) {
			t.Errorf("%s: no %s among %q", compiler, truths[0], all)
		}
	}
}

func reference(i int64) string { return "S" + strings.ToUpper(strconv.FormatInt(i, 36)) + "_" }

func TestWorkIsBounded(t *testing.T) {
	pairs, parameters, empty := "_Z1f1PIiiES_IS0_S0_E", "_Z1fIiEvT_", "_Z1fIJEEvDpT_"
	for i := range int64(60) { // each type is made of two of the one before
		pairs += "S_I" + reference(i+1) + reference(i+1) + "E"
		parameters += "Fv" + reference(i) + reference(i) + "E"
		empty += "DpFT_" + reference(2*i+1+i) + reference(2*i+1+i) + "E"
	}
	for _, name := range []string{pairs, parameters, empty, "_Z1f" + strings.Repeat("P", mangled.MaxMangled/2) + "i", "_Z1fIT_EvT_"} {
		if got, cost := Demangle(name, mangled.LLVM); got != name || cost > 2*mangled.MaxSteps {
			t.Errorf("%.20s: got %d bytes at a cost of %d, want the name unchanged", name, len(got), cost)
		}
	}
	harmless := "_Z1fIiEvT_" + strings.Repeat("S0_", 60)
	if got, _ := Demangle(harmless, mangled.LLVM); got != "void f<int>(int"+strings.Repeat(", int", 60)+")" {
		t.Errorf("got %s", got)
	}
}

func FuzzDemangle(f *testing.F) {
	for _, name := range sound {
		f.Add(name)
	}
	f.Add("_Z1fITk1CiEvT_Q1CIS0_E")
	f.Add("_ZZ1fvENKUlTyTpTnT_T_E0_clIiEEDTrqXfp_NR1CEES_")
	f.Add("_Z1fIiEN1eIXsr2ns2okIT_EE5valueEE1tEPS1_")
	f.Fuzz(func(t *testing.T, name string) {
		for _, style := range []mangled.Style{mangled.LLVM, mangled.GNU} {
			got, cost := Demangle(name, style)
			if again, _ := Demangle(name, style); again != got || got != name && cost < len(got) {
				t.Errorf("got %q at a cost of %d, and then %q", got, cost, again)
			}
		}
	})
}
