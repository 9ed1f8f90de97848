package stddata

import (
	"debug/dwarf"
	"sort"

	"github.com/dwarfdump/dwarfdump/internal/base/parallel"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/lists"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// debug/dwarf reads zeros that overwrote strings, addresses or range lists as valid values, so the Data must not be made
// from them. A quick look at each section clears nearly every file, and only otherwise are the units asked.

// doubts says which of a file's sections have zeros that only the units can judge.
type doubts struct {
	stringOffsets, addresses, ranges bool
	rngLists                         []lists.Part
	claimed                          map[lists.Part]bool // those of rngLists that hold the list of a root
}

// checkForHoles fails if zeros have overwritten part of a section that the entries point into.
func (bd *builder) checkForHoles() error {
	sets, err := bd.program.SectionSets()
	if err != nil {
		return err
	}
	found := make([]doubts, len(sets))
	err = parallel.Each(len(sets), func(i int) (err error) {
		found[i], err = bd.doubtsOf(sets[i])
		return err
	})
	if err != nil {
		return err
	}
	bySet := map[*program.SectionSet]doubts{}
	for i, set := range sets {
		bySet[set] = found[i]
	}
	isClaimant := map[*program.Unit]bool{}
	for i := range bd.units {
		ub := &bd.units[i]
		isClaimant[ub.unit] = bySet[ub.unit.Sections].claim(ub.root)
	}
	return bd.scan(func(ub *unitBuilder) error {
		own := bySet[ub.unit.Sections]
		if skeleton := ub.unit.Skeleton(); skeleton != nil {
			own.addresses, own.ranges = bySet[skeleton.Sections].addresses, bySet[skeleton.Sections].ranges
		}
		if ub.unit.Version >= 5 {
			own.ranges = isClaimant[ub.unit] || len(own.claimed) < len(own.rngLists)
		}
		return ub.resolveDoubts(own)
	})
}

// doubtsOf loads the sections of a file, and looks at them only once. It fails if they have zeros in place of strings.
func (bd *builder) doubtsOf(set *program.SectionSet) (doubts, error) {
	return bd.doubts.Get(set, func() (doubts, error) { return findDoubts(set) })
}

func findDoubts(set *program.SectionSet) (doubts, error) {
	if err := work.WorstError(object.LoadAll(referencedSections(set)...), set.Str.CheckStrings(), set.LineStr.CheckStrings()); err != nil {
		return doubts{}, err
	}
	word := wire.WordSize(set.File.ELF.Class)
	return doubts{
		stringOffsets: wire.HasZeros(set.StrOffsets.Bytes().Data),
		addresses:     wire.HasZeros(set.Addr.Bytes().Data),
		ranges:        len(lists.DoubtfulParts(set.Ranges.Bytes(), lists.Ranges, word)) > 0,
		rngLists:      lists.DoubtfulParts(set.RngLists.Bytes(), lists.RngLists, word),
		claimed:       map[lists.Part]bool{},
	}, nil
}

// claim reports whether the list of root lies in a doubtful part, and notes that part as claimed. All the lists of a unit lie
// in one part, so if roots claim every such part, the other units need not be asked.
func (d doubts) claim(root program.Entry) bool {
	if len(d.rngLists) == 0 || !root.Valid() {
		return false
	}
	v, ok := root.Value(dwarf.AttrRanges)
	if !ok {
		return false
	}
	start, err := root.Unit.ListStart(&v)
	if err != nil || start.Format != lists.RngLists {
		return true // CheckRangeLists reports any error
	}
	i := sort.Search(len(d.rngLists), func(i int) bool { return start.Offset < d.rngLists[i].End })
	if i == len(d.rngLists) || start.Offset < d.rngLists[i].Start {
		return false
	}
	d.claimed[d.rngLists[i]] = true
	return true
}

func (ub *unitBuilder) resolveDoubts(d doubts) error {
	var errs work.Errors
	if ub.root.Valid() && ub.root.Has(dwarf.AttrAddrBase) && !ub.unit.Sections.IsDWO {
		_, _, err := ub.unit.AddrTable()
		errs.Add(err)
	}
	if d.stringOffsets {
		errs.Add(ub.unit.CheckStringOffsets())
	}
	if d.ranges && !ub.unit.IsTypeUnit() {
		errs.Add(ub.unit.CheckRangeLists(ub.meter))
	}
	if d.addresses && hasAddresses(ub.unit) {
		liveness, err := ub.space.Liveness(ub.meter, ub.unit)
		if err == nil {
			err = liveness.CheckEntries(ub.meter, ub.unit)
		}
		errs.Add(err)
	}
	return errs.Err()
}
