package locations_test

import (
	"cmp"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/testenv"
	"github.com/dwarfdump/dwarfdump/loader"
)

// BenchmarkVariables asks again for random addresses of a fixture, or of the file that $VARIABLES_FILE names.
func BenchmarkVariables(b *testing.B) {
	f := open(b, cmp.Or(os.Getenv("VARIABLES_FILE"), testenv.Fixture(b, "gcc-c-v5-O2")))
	var code []loader.Range
	for function, err := range f.Functions() {
		check(b, err)
		code = append(code, function.Ranges...)
	}
	random := rand.New(rand.NewPCG(1, 2))
	addresses := make([]loader.Address, 2000)
	for i := range addresses {
		r := code[random.IntN(len(code))]
		addresses[i] = loader.Address{Section: r.Start.Section, Offset: r.Start.Offset + random.Uint64N(r.End.Offset-r.Start.Offset)}
		_, err := f.VariablesAt(addresses[i])
		check(b, err)
	}
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		if _, err := f.VariablesAt(addresses[i%len(addresses)]); err != nil {
			b.Fatal(err)
		}
	}
}
