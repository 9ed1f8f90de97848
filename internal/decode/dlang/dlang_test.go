package dlang

import (
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/decode/mangled"
	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
)

// sound holds names that c++filt demangles correctly. dev/namejudge holds many more against it.
var sound = strings.Fields(`
	_Dmain _D1a1xi _D1a1S6__initZ _D1a1S3getMxFAyaZi _D1a1S6__ctorMFNciZSQsQs _D1a1S10__postblitMFZv _D1a1fFiZ4__S11gMFZv
	_D1a1fFS1a1SMPiZv _D1a1fFS1a1SYv _D1a1fFAiXv _D1a1fFHiG3aJNhG4fKOxziZv _D1a1fFPUNbiZvDxFNaZiZv
	_D1a__T1fTiVii3VlN4Vbi1Vai97Vui9Z1fFZv _D1a__T1fVAyaa2_610aVdeA8PN1VfeNANZ1xi _D1a__T1fVHiiA1i1i2VS1a1SS2i1nZ1xi
	_D1a__T1fS_D1a1gFZvS1a1hX3abcZ1xi _D1a8__T1fTiZ1xi`)

func TestAgreesWithGNU(t *testing.T) {
	wants := strings.Split(testenv.Run(t, "c++filt", append([]string{"--format=dlang"}, sound...)...), "\n")
	for i, name := range sound {
		if got, _ := Demangle(name); got != wants[i] || got == name {
			t.Errorf("%s: got %q, and c++filt gives %q", name, got, wants[i])
		}
	}
}

func TestMalformedAndHugeNamesStay(t *testing.T) {
	for _, name := range []string{
		"_D", "_DYNAMIC", "_Dmainly", "_D3DXCreate", "_D1a1x", "_D1a1xii", "_D1a1fFiZ", "_D1aQai", "_D1a1xPQb", "_D1a1fFAQbZv",
		"_D1a1fFHiiHQeQg" + strings.Repeat("HQgQi", 60) + "Zv", // each array has the one before as its key and its value
		"_D1a1fF" + strings.Repeat("S1bF", 100) + "Zv",         // each F is tried as a function, and then as a parameter
		"_D1a1x" + strings.Repeat("P", mangled.MaxMangled/2) + "i",
	} {
		if got, cost := Demangle(name); got != name || cost > 2*mangled.MaxSteps {
			t.Errorf("%.40s: got %.40q at a cost of %d, want the name unchanged", name, got, cost)
		}
	}
}

// A part that prints nothing is work too, each time that a back reference leads to it.
func TestRereadingIsCharged(t *testing.T) {
	const zeros, references = 10000, 20
	name := "_D1a1fFS1b" + strings.Repeat("0", zeros)
	for range references {
		distance := len(name) - len("_D1a1fF")
		name += string([]byte{'Q', byte('A' + distance/26/26), byte('A' + distance/26%26), byte('a' + distance%26)})
	}
	got, cost := Demangle(name + "Zv")
	if want := "a.f(b" + strings.Repeat(", b", references) + ")"; got != want || cost < zeros*references {
		t.Errorf("got %.80q at a cost of %d, want %q at %d or more", got, cost, want, zeros*references)
	}
}

func FuzzDemangle(f *testing.F) {
	for _, name := range sound {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if got, cost := Demangle(name); got != name && (len(got) > mangled.MaxPlain || cost < len(got)) {
			t.Errorf("got %d bytes at a cost of %d", len(got), cost)
		}
	})
}
