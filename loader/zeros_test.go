package loader_test

import (
	"debug/dwarf"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"

	dt "github.com/dwarfdump/dwarfdump/internal/dwarftest"
	"github.com/dwarfdump/dwarfdump/loader"
)

func lastError[T any](items iter.Seq2[T, error]) (err error) {
	for _, err = range items {
	}
	return err
}

// The zeros start and end between entries, so what follows them still decodes.
func TestZerosInsideAUnit(t *testing.T) {
	const count = 200
	for _, deep := range []bool{false, true} {
		root := namedRoot("a.c")
		for i, parent := 0, root; i < count; i++ {
			name := fmt.Sprint("s", i)
			record := dt.E(dwarf.TagStructType, inlineName(name), dt.Num(dwarf.AttrByteSize, dt.FormData1, 4)).As(name)
			parent.With(record)
			if deep { // it ends in as many null entries, which are no hole
				parent = record
			}
		}
		built := buildUnits(dt.Unit{Root: root.With(dt.E(dwarf.TagBaseType, inlineName("last")))})
		info := slices.Clone(built.Section(".debug_info"))
		start, end := built.Offset("s100"), built.Offset("s150")
		if !deep {
			clear(info[start:end])
		}
		f := fileOfBytes(t, built.ELF().With(".debug_info", info).Bytes())
		_, lookupErr := f.Lookup("s120")
		_, layoutErr := f.Layouts("s120")
		errs := map[string]error{"Lookup": lookupErr, "Layouts": layoutErr, "Types": lastError(f.Types())}
		for u, err := range f.Units() {
			mustSucceed(t, err)
			errs["Children"] = lastError(u.Root.Children())
		}
		for call, err := range errs {
			e, ok := errors.AsType[*loader.FormatError](err)
			found := ok && e.Offset == start && strings.HasPrefix(e.Reason, fmt.Sprint(end-start, " bytes of zeros"))
			if deep && err != nil || !deep && !found {
				t.Errorf("deep %t: %s: %v", deep, call, err)
			}
		}
	}
}
