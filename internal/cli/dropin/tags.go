package dropin

import (
	"slices"
	"weak"

	"github.com/dwarfdump/dwarfdump/internal/cli/symbolize"
	"github.com/dwarfdump/dwarfdump/loader"
)

// tagBits is the size of the tag that HWASan puts at the top of the address in a global variable's symbol.
const tagBits = 8

// untagged returns an address without its tag. That leaves zeros in the top byte, or ones in the kernel.
func untagged(address uint64) uint64 { return uint64(int64(address<<tagBits) >> tagBits) }

// untaggedSymbolAt is [symbolize.SymbolAt] as if no symbol had a tag.
func (s *session) untaggedSymbolAt(f *loader.File, at loader.Address) (loader.Symbol, error) {
	plain, err := symbolize.SymbolAt(f, at)
	// A symbol without a size covers everything up to the next one, and so may hide a tagged variable.
	if plain.Size != 0 || err != nil {
		return plain, err
	}
	tags, err := s.tags.Get(weak.Make(f), func() ([]uint64, int, error) {
		tags, err := tagsIn(f)
		return tags, 8 * len(tags), err
	})
	for _, tag := range tags {
		tagged, err := symbolize.SymbolAt(f, loader.Address{Section: at.Section, Offset: at.Offset ^ tag})
		if tagged.Size != 0 || err != nil {
			tagged.Address.Offset ^= tag
			return tagged, err
		}
	}
	return plain, err
}

// tagsIn returns each tag that a symbol of f has, as the bits that untagged flips.
func tagsIn(f *loader.File) (tags []uint64, _ error) {
	for symbol, err := range f.AllSymbols() {
		if err != nil {
			return tags, err
		}
		if tag := symbol.Address.Offset ^ untagged(symbol.Address.Offset); tag != 0 && !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
	}
	return tags, nil
}
