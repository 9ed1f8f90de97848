package pclntab_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/decode/pclntab"
)

// soundDepths has 4 bytes of code at depth 0, 20 at depth 24, and 2 at depth -8.
var soundDepths = []byte{2, 4, 48, 20, 63, 2, 0}

// withDepths returns a table whose one function, of 32 bytes with its padding, has these steps as its depths.
func withDepths(steps []byte) []byte {
	const depthsField = functions + recordOffset + 16
	data := built(0xfffffff1)
	binary.LittleEndian.PutUint32(data[depthsField:], uint32(len(data)-values))
	return append(data, steps...)
}

func TestDepths(t *testing.T) {
	for want, steps := range map[string][]byte{
		"[0 4) 0 false, [4 24) 24 false, [24 26) -8 true, <nil>": soundDepths,
		"[0 32) 0 true, <nil>": {2, 32, 0},
		"does not start at 0":  {4, 4, 0},
		"past the end":         {2, 4, 48, 29, 0},
		"cover no code":        append(bytes.Repeat([]byte{2, 0, 1, 0}, 4), 2, 4, 0),
		"cut short":            {2, 4, 48, 4},
	} {
		table, err := read(withDepths(steps))
		if err != nil {
			t.Fatal(err)
		}
		f, err := table.Function(0)
		var got string
		for d, more := table.Depths(&f), err == nil; more; {
			if more, err = d.Next(); more {
				got += fmt.Sprintf("[%d %d) %d %v, ", d.Start-text, d.End-text, d.Depth, d.Last)
			}
		}
		if got += fmt.Sprint(err); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// fuzzDepths checks that the ranges of the first functions follow one another, inside their function.
func fuzzDepths(t *testing.T, table *pclntab.Table) {
	for i := range min(table.Len, 16) {
		f, err := table.Function(i)
		if err != nil {
			continue
		}
		d := table.Depths(&f)
		for end := f.Start; ; end = d.End {
			if more, _ := d.Next(); !more {
				break
			}
			if d.Start != end || d.End <= d.Start || d.End > f.End {
				t.Fatalf("[%#x, %#x) follows %#x in a function that ends at %#x", d.Start, d.End, end, f.End)
			}
		}
	}
}
