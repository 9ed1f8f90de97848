package stddata

import (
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
type doubts struct{ stringOffsets, addresses, rangeLists bool }

// checkForHoles fails if zeros have overwritten part of a section that the entries point into.
func (bd *builder) checkForHoles() error {
	sets, err := bd.program.SectionSets()
	if err != nil {
		return err
	}
	found := make([]doubts, len(sets))
	err = parallel.Each(len(sets), func(i int) (err error) {
		found[i], err = doubtsOf(sets[i])
		return err
	})
	if err != nil {
		return err
	}
	bySet := map[*program.SectionSet]doubts{}
	for i, set := range sets {
		bySet[set] = found[i]
	}
	return bd.scan(func(ub *unitBuilder) error {
		own := bySet[ub.unit.Sections]
		if skeleton := ub.unit.Skeleton(); skeleton != nil {
			own.addresses, own.rangeLists = bySet[skeleton.Sections].addresses, own.rangeLists || bySet[skeleton.Sections].rangeLists
		}
		return ub.resolveDoubts(own)
	})
}

// doubtsOf loads the sections of a file. It fails if they have zeros in place of strings.
func doubtsOf(set *program.SectionSet) (doubts, error) {
	if err := work.WorstError(object.LoadAll(referencedSections(set)...), set.Str.CheckStrings(), set.LineStr.CheckStrings()); err != nil {
		return doubts{}, err
	}
	word := wire.WordSize(set.File.ELF.Class)
	return doubts{wire.HasZeros(set.StrOffsets.Bytes().Data), wire.HasZeros(set.Addr.Bytes().Data),
		lists.MayHaveHole(set.RngLists.Bytes(), lists.RngLists, word) || lists.MayHaveHole(set.Ranges.Bytes(), lists.Ranges, word)}, nil
}

func (ub *unitBuilder) resolveDoubts(d doubts) error {
	var errs work.Errors
	if d.stringOffsets {
		errs.Add(ub.unit.CheckStringOffsets())
	}
	if d.rangeLists && !ub.unit.IsTypeUnit() {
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
