package line

import (
	"slices"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	dt "github.com/dwarfdump/dwarfdump/internal/dev/dwarftest"
)

func TestSearchForAddresses(t *testing.T) {
	b := new(dt.Buf)
	for _, addr := range []uint64{0x1234, 0} {
		b.U8(0, 9, ExtSetAddress).U64(addr).U8(OpSetColumn, 9, OpAdvancePC, 4, 0, 1, ExtEndSequence)
	}
	table := &Table{Section: &wire.Section{Data: b.Bytes}}
	table.End = uint64(len(b.Bytes))
	if got := slices.Collect(table.SetAddresses(8)); !slices.Equal(got, []uint64{0x1234, 0}) {
		t.Errorf("the addresses are %#x", got)
	}
	if table.MayHaveHole() {
		t.Error("an address of 0 passes for a hole")
	}
	if b.Bytes[len(b.Bytes)-7] = 0; !table.MayHaveHole() {
		t.Error("a zero in place of the next opcode does not")
	}
}
