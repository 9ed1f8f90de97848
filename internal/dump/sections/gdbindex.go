package sections

import (
	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/decode/gdbindex"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

func printGDBIndex(w *text.Writer, s *wire.Section) {
	if s.Size() == 0 {
		return
	}
	x, err := gdbindex.Read(s)
	if err != nil {
		w.Warn(err)
		return
	}
	record := func(format string, args ...any) {
		w.Printf(format, args...)
		w.Spill()
	}
	record("  Version = %d\n\n  CU list offset = %#x, has %d entries:\n", x.Version, x.UnitsOffset, len(x.Units))
	for i, u := range x.Units {
		record("    %d: Offset = %#x, Length = %#x\n", i, u.Offset, u.Length)
	}
	record("\n  Types CU list offset = %#x, has %d entries:\n", x.TypeUnitsOffset, len(x.TypeUnits))
	for i, u := range x.TypeUnits {
		record("    %d: offset = 0x%08x, type_offset = 0x%08x, type_signature = 0x%016x\n", i, u.Offset, u.TypeOffset, u.Signature)
	}
	record("\n  Address area offset = %#x, has %d entries:\n", x.RangesOffset, len(x.Ranges))
	for _, r := range x.Ranges {
		record("    Low/High address = [%#x, %#x) (Size: %#x), CU id = %d\n", r.Low, r.High, r.High-r.Low, r.Unit)
	}
	record("\n  Symbol table offset = %#x, size = %d, filled slots:\n", x.SymbolsOffset, x.SlotCount)
	for _, symbol := range x.Symbols {
		name, err := x.Name(symbol)
		w.Warn(err)
		record("    %d: Name offset = %#x, CU vector offset = %#x\n      String name: %s, CU vector index: %d\n",
			symbol.Slot, symbol.NameOffset, symbol.VectorOffset, text.AppendSafe(nil, name), symbol.Vector)
	}
	record("\n  Constant pool offset = %#x, has %d CU vectors:", x.PoolOffset, len(x.Vectors))
	for i, v := range x.Vectors {
		record("\n    %d(%#x): ", i, v.Offset)
		for _, unit := range v.Units {
			record("%#x ", unit)
		}
	}
	w.Byte('\n')
}
