package testenv

import (
	"fmt"
	"math/rand/v2"
	"os"
	"testing"
)

// Seeded runs judge once for each seed, as parallel subtests named seed=N. The seeds are 1 to quick, which
// is what CI runs, unless the variable SEEDS gives another range, such as 100-5000. A seed always gives the
// same random numbers, so SEEDS=N-N repeats a failure.
func Seeded(t *testing.T, quick uint64, judge func(t *testing.T, random *rand.Rand)) {
	t.Helper()
	first, last := uint64(1), quick
	if seeds := os.Getenv("SEEDS"); seeds != "" {
		if _, err := fmt.Sscanf(seeds, "%d-%d", &first, &last); err != nil || first > last {
			t.Fatalf("SEEDS=%q is not a range such as 100-5000", seeds)
		}
	}
	for seed := first; seed <= last; seed++ {
		t.Run(fmt.Sprintf("seed=%d", seed), func(t *testing.T) {
			t.Parallel()
			judge(t, rand.New(rand.NewPCG(seed, 0)))
		})
	}
}
