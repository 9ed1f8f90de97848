package loader

import (
	"fmt"

	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/work"
)

// Function returns the copy of a function that e describes. The error is [ErrNotFound] unless e
// is a subprogram or an inlined subroutine with code that the linker kept.
func (e Entry) Function() (Function, error) {
	return callOn(e, func(m *work.Meter, entry program.Entry) (Function, error) {
		found, err := e.file.addressIndex().Copies(m, []program.Entry{entry})
		if len(found) == 0 && err == nil {
			err = fmt.Errorf("%s: code of the entry at %#x: %w", entry.Unit.Section.File, entry.Offset, ErrNotFound)
		}
		if err != nil {
			return Function{}, err
		}
		return e.file.function(&found[0]), nil
	})
}
