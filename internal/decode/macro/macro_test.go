package macro

import (
	"fmt"
	"slices"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// described has a header that gives the operands of the vendor opcode 0xe0.
var described = []byte{
	5, 0, flagOperandsTable, 1, 0xe0, 2, byte(die.FormData2), byte(die.FormString),
	StartFile, 1, 2, 0xe0, 9, 9, 'x', 0, DefineStrx, 3, 4, ImportSup, 5, 0, 0, 0, End, 0x55,
}

func entries(r Reader) (got []string, err error) {
	for r.Next() {
		got = append(got, fmt.Sprintf("%#x %d %d %d %s", r.Opcode, r.Line, r.Operand, r.Text.Uint, r.Text.Bytes))
	}
	return got, r.Err()
}

func TestMacro(t *testing.T) {
	got, err := entries(NewReader(&wire.Section{Data: described}, 0, false))
	if want := []string{"0x3 1 2 0 ", "0xe0 0 0 0 ", "0xb 3 0 4 ", "0xa 0 5 0 ", "0x0 0 0 0 "}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestMacinfo(t *testing.T) {
	got, err := entries(NewInfoReader(&wire.Section{Data: []byte{Undef, 7, 'A', 0, VendorExt, 8, 'v', 0, DefineStrp, 0, 0, 0, 0, 0}}, 0))
	if want := []string{"0x2 7 0 0 A", "0xff 0 8 0 v"}; err == nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q and an unknown opcode", got, err, want)
	}
}

func FuzzReader(f *testing.F) {
	f.Add(described)
	f.Fuzz(func(t *testing.T, data []byte) {
		s := &wire.Section{Data: data}
		for _, r := range []Reader{NewReader(s, 0, false), NewReader(s, 0, true), NewInfoReader(s, 0)} {
			if got, _ := entries(r); len(got) > len(data) {
				t.Errorf("%d entries from %d bytes", len(got), len(data))
			}
		}
	})
}
