package link

import (
	"fmt"
	"math"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/locate"
	"github.com/dwarfdump/dwarfdump/internal/parallel"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// survey loads every unit, refuses what would hang or mislead debug/dwarf, and reports whether
// anything needs rewriting. Decoding the abbreviation tables also holds them to their budget.
func survey(p *program.Program, units []*program.Unit, images []*program.Image) (rewrite bool, err error) {
	if len(units) == 0 {
		return false, fmt.Errorf("%s: %w", p.Name, locate.ErrNoDWARF)
	}
	for _, img := range images {
		if img.File.BigEndian() != images[0].File.BigEndian() {
			return false, &wire.Error{File: img.File.Name, Reason: "its byte order is not that of " + images[0].File.Name + ", and one Data has one order"}
		}
	}
	var needed atomic.Bool
	needed.Store(len(images) > 1 || images[0].IsDWO)
	err = parallel.Each(len(units), func(i int) error {
		u := units[i]
		return u.Preview(func(table *die.Table) error {
			if u.IsTypeUnit() || u.Offset != endBefore(units, i) || table.Nonlocal || isFalseSkeleton(u) ||
				u.OffsetSize != units[0].OffsetSize && u.Image.StrOffsets.Size > 0 {
				needed.Store(true)
			}
			return checkUnit(u, table)
		})
	})
	if err != nil {
		return false, err
	}
	return needed.Load(), checkRootStrings(units, images)
}

// endBefore returns where the unit before unit i ends. debug/dwarf takes any padding from there
// on for the start of unit i, which shifts its references.
func endBefore(units []*program.Unit, i int) uint64 {
	if i == 0 {
		return 0
	}
	return units[i-1].End
}

func checkUnit(u *program.Unit, table *die.Table) error {
	if code, ok := table.Ambiguous(math.MaxUint32); ok {
		return u.Image.Abbrev.Bytes().Errorf(u.AbbrevOffset, "abbreviation code %d is repeated, or too large for debug/dwarf", code)
	}
	// In a unit that ends inside a LEB128, debug/dwarf returns empty entries forever.
	if u.Section.Data[u.End-1] >= 0x80 {
		w := u.NewWalker(table, u.First)
		for w.Next() {
		}
		if w.Err() != nil {
			return w.Err()
		}
	}
	return checkBases(u, table)
}

// checkRootStrings bounds what debug/dwarf copies when it decodes the roots, since any number
// of them may name one long string.
func checkRootStrings(units []*program.Unit, images []*program.Image) error {
	left := int64(64 << 20)
	for _, img := range images {
		left += 16 * int64(img.Info.Size+img.Types.Size+img.Str.Size)
	}
	for _, u := range units {
		root, _ := u.Root() // checkUnit has had the error
		for v := range root.All() {
			if !v.Class.IsString() {
				continue
			}
			s, err := u.String(v)
			if err != nil && !u.Program().Tolerates(err) {
				return err
			}
			if left -= int64(len(s)); left < 0 {
				return root.Errorf("the strings of the units' roots are far longer than the file")
			}
		}
	}
	return nil
}
