package symbols

import (
	"strconv"
	"strings"
	"testing"
)

// The plain names are llvm-cxxfilt's, except that it leaves the escapes in Rust's older mangling.
func TestDemangle(t *testing.T) {
	for linkage, want := range map[string]string{
		"main":                                   "main",
		"_Z9f":                                   "_Z9f",
		"_ZNK3geo6Circle4areaEv":                 "geo::Circle::area() const",
		"_Z1fi.cold":                             "f(int) (.cold)",
		"_ZltIiEbT_S0_":                          "bool operator<<int>(int, int)",
		"_RNvCs1234_5crate4main":                 "crate::main",
		"_ZN4core3fmt5write17h0123456789abcdefE": "core::fmt::write::h0123456789abcdef",
		"_ZN4core3ptr14drop$LT$u8$GT$17h0123456789abcdefE": "core::ptr::drop<u8>::h0123456789abcdef",
	} {
		if got, _ := Demangle(linkage); got != want {
			t.Errorf("%s: got %q, want %q", linkage, got, want)
		}
	}
}

// Each parameter is a pair of the one before, so the plain name doubles with each.
func TestDemangleIsBounded(t *testing.T) {
	name := "_Z1f1PIiiES_IS0_S0_E"
	for i := range int64(60) {
		previous := "S" + strings.ToUpper(strconv.FormatInt(i+1, 36)) + "_"
		name += "S_I" + previous + previous + "E"
	}
	// With a template parameter at the bottom, the doubling starts while the name is parsed.
	copied := "_Z1fIiEvT_"
	for i := range int64(60) {
		previous := "S" + strings.ToUpper(strconv.FormatInt(i, 36)) + "_"
		copied += "Fv" + previous + previous + "E"
	}
	conversions := "_Z" + strings.Repeat("N1AcvT_I", 60) + "i" + strings.Repeat("EE", 60) + "v"
	for _, name := range []string{name, copied, conversions} {
		if got, cost := Demangle(name); got != name || cost < 1<<maxDemangledLog2 {
			t.Errorf("%.20s: got %d bytes at a cost of %d, want the name unchanged at a high one", name, len(got), cost)
		}
	}
	harmless := "_Z1fIiEvT_" + strings.Repeat("S0_", 60)
	if got, _ := Demangle(harmless); got != "void f<int>(int"+strings.Repeat(", int", 60)+")" {
		t.Errorf("got %s", got)
	}
}

func FuzzDemangle(f *testing.F) {
	f.Add("_ZNK3geo6Circle4areaEv")
	f.Add("_RNvCs1234_5crate4main")
	f.Add("_ZN4core3fmt5write17h0123456789abcdefE")
	f.Fuzz(func(t *testing.T, name string) {
		if got, cost := Demangle(name); cost < len(got) || got != name && name[0] != '_' {
			t.Errorf("got %q at a cost of %d", got, cost)
		}
	})
}
