package program

import (
	"debug/dwarf"
	"errors"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	dt "github.com/dwarfdump/dwarfdump/internal/dev/dwarftest"
)

// With -gsplit-dwarf=single the split unit is in the skeleton's own file.
func TestSplitUnitPastALimitIsNotMissing(t *testing.T) {
	const size = 4096
	built := dt.Program{Units: []dt.Unit{
		{Type: dt.UnitSkeleton, ID: 1, Root: dt.E(dwarf.TagSkeletonUnit)},
		{Type: dt.UnitSplitCompile, ID: 1, Root: named(dwarf.TagCompileUnit, strings.Repeat("x", size))},
	}}.Build()
	file := built.ELF()
	for _, s := range built.DWO().Sections {
		s.Compress = true
		file.Sections = append(file.Sections, s)
	}
	path := file.File(t)
	splitUnit := func(options Options) (*Unit, error) { return must(openPath(t, path, options).MainUnits())[0].Split() }
	if split, err := splitUnit(Options{}); split == nil {
		t.Fatalf("without a limit: %v", err)
	}
	for _, allowMissing := range []bool{false, true} {
		if _, err := splitUnit(Options{MaxBytes: size / 2, AllowMissing: allowMissing}); !errors.Is(err, work.ErrTooLarge) {
			t.Errorf("AllowMissing %t: got %v", allowMissing, err)
		}
	}
}
