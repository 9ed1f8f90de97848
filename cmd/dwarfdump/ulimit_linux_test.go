//go:build !race

package main

import (
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
)

// The race detector itself cannot start under this limit.
func TestLongBatchWithLittleAddressSpace(t *testing.T) {
	t.Parallel()
	path := testenv.Build(t, "gcc -g -shared s.c -o f", map[string]string{"s.c": twoFunctions}, "gcc") + "/f"
	asked := strings.Repeat(listedAddress(t, path, "start")+"\n", 3000)
	got := converse(t, asked, "GOMAXPROCS=2", "sh", "-c", "ulimit -d 250000; exec "+linkAs(t, "dwarfdump")+" --symbolize "+path)
	if n := strings.Count(got.stdout, "s.c:3"); n != 3000 || got.stderr != "" {
		t.Errorf("%d answers\n%.300s", n, got.stderr)
	}
}
