package rust

import (
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/decode/mangled"
)

// Each name is what llvm-cxxfilt or rustc_demangle prints. dev/namejudge holds many more against them.
var plainNames = map[string]string{
	"_RNvC1a5__open":                         "a::_open",
	"_RNCNCNvC1a1fs_00":                      "a::f::{closure#1}::{closure#0}",
	"_RNcNtC1a1S0":                           "a::S",
	"_RNSNvC1a1f6vtable.llvm.12":             "a::f::{shim:vtable#0} (.llvm.12)",
	"_RNvC1au8gdel_5qa":                      "a::gödel",
	"_RNvC1au6n84amf":                        "a::铁锈",
	"_RNvXC1aShNtB2_1T1fC1b":                 "<[u8] as a::T>::f",
	"_RINvC1a1fFG0_RL1_hQL0_tEuThEE":         "a::f::<for<'a, 'b> fn(&'a u8, &'b mut u16), (u8,)>",
	"_RINvC1a1fDNtB2_1Tp3OutlEL_E":           "a::f::<dyn a::T<Out = i32>>",
	"_RINvC1a1fKan3_Kb1_Kc27_KpE":            `a::f::<-3, true, '\'', _>`,
	"_RINvC1a1fKRe6122_KTh1_EE":              `a::f::<"a\"", {(1,)}>`,
	"_RINvC1a1fWmORm1_m3_Rm7_m9_EE":          "a::f::<u32 is 1..=3 | 7..=9>",
	"_ZN1a5_open17h0123456789abcdefE":        "a::_open::h0123456789abcdef",
	"_ZN9_$LT$a..S2$X17h0123456789abcdefE.0": "<a::S::$X::h0123456789abcdef (.0)",
}

func TestDemangle(t *testing.T) {
	for name, want := range plainNames {
		if got, _ := Demangle(name, mangled.LLVM); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
		want, _, _ = strings.Cut(want, " (.")
		if got, _ := Demangle(name, mangled.GNU); got != strings.TrimSuffix(want, "::h0123456789abcdef") {
			t.Errorf("%s: got %q in the GNU style of %q", name, got, want)
		}
	}
}

func TestMalformedAndHugeNamesStay(t *testing.T) {
	const digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	pairs, last := "INvC1a1fh", len("INvC1a1f")
	for range 40 { // each tuple holds two of the one before
		reference := "B" + string([]byte{digits[(last-1)/len(digits)], digits[(last-1)%len(digits)]}) + "_"
		pairs, last = pairs+"T"+reference+reference+"E", len(pairs)
	}
	for _, name := range []string{
		"_R", "_Rb_tree", "_RNvC1a", "_RNvC1a9f", "_RNvC1a1fx", "_RB_", "_RNvB_1f", "_RINvC1a1fRL0_hE", "_RINvC1a1fKcd800_E", "_RNvC1au1A",
		"_ZN1a1fE", "_ZN17h0123456789abcdef1fE", "_ZN1a17h0123456789abcdefEv",
		"_R" + pairs + "E", "_RINvC1a1f" + strings.Repeat("S", mangled.MaxMangled/2) + "hE", "_RINvC1a1fFGzzzzzzzzzz_EuE",
	} {
		if got, cost := Demangle(name, mangled.LLVM); got != name || cost > 2*mangled.MaxSteps {
			t.Errorf("%.40s: got %.40q at a cost of %d, want the name unchanged", name, got, cost)
		}
	}
}

func FuzzDemangle(f *testing.F) {
	for name := range plainNames {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		for _, style := range []mangled.Style{mangled.LLVM, mangled.GNU} {
			if got, cost := Demangle(name, style); got != name && (len(got) > mangled.MaxPlain || cost < len(got)) {
				t.Errorf("got %d bytes at a cost of %d", len(got), cost)
			}
		}
	})
}
