package addrspace

import (
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/line"
	"github.com/dwarfdump/dwarfdump/internal/decode/pclntab"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// LineParameters is line.ReadParameters for a table of the module's code. Its program also makes the rows that Go leaves out.
//
// Go starts a sequence for each function. It writes no row for the first instruction if that lies at line 1 of file 1, as
// in a wrapper, or if it has no position of its own. Only Go's own table tells the two apart. Where that is absent, damaged or
// older than Go 1.16, a row is added only if the next row is at that line too, and the other starts stay without one.
func (m *Module) LineParameters(section *wire.Section, off uint64) (*line.Table, error) {
	t, err := line.ReadParameters(section, off)
	if err != nil || !t.IsFromGo() {
		return t, err
	}
	functions, err := m.GoTable()
	t.FirstRow = func(address uint64, next line.Row) (file, number uint32) {
		if functions != nil && functions.HasParts() {
			var r pclntab.Reader
			if found, _ := r.Seek(functions, address); found && r.Function.Start == address {
				return r.FileNumber() + 1, r.Line // DWARF has the same list of files, and counts from 1
			}
		}
		if next.File == 1 && next.Line == 1 {
			return 1, 1
		}
		return 0, 0
	}
	return t, work.UnlessDamage(err)
}
