package symbolize

// This file chooses among symbols of one name by the SIZE in the kernel's SYMBOL+OFFSET/SIZE.

import (
	"errors"
	"fmt"

	"github.com/dwarfdump/dwarfdump/internal/cli/mapped"
	"github.com/dwarfdump/dwarfdump/loader"
)

// A sizeFit says how well a symbol fits the SIZE of SYMBOL+OFFSET/SIZE.
type sizeFit int

const (
	fitsNot sizeFit = iota
	fitsPerhaps
	fitsExactly
)

// bestBySize returns the symbols that fit s.Size best, or a NameError if none can have that size.
func (s Spec) bestBySize(f *loader.File, symbols []loader.Symbol) (best []loader.Symbol, err error) {
	bestFit := fitsPerhaps
	for _, symbol := range symbols {
		fit, err := fitOf(f, symbol, s.Size)
		if err != nil {
			return nil, err
		}
		if fit > bestFit {
			best, bestFit = nil, fit
		}
		if fit == bestFit {
			best = append(best, symbol)
		}
	}
	if len(best) == 0 {
		const format = "%s has the size %#x here, not %#x; is this the file of another build?"
		return nil, &NameError{Message: fmt.Sprintf(format, s.Name, symbols[0].Size, s.Size)}
	}
	return best, nil
}

// mostPadding is the most bytes of padding that are expected between two functions.
const mostPadding = 64

// fitOf compares a symbol with a size that the kernel printed. The kernel keeps no sizes: it prints the
// distance to the next symbol, which includes any padding.
func fitOf(f *loader.File, symbol loader.Symbol, size uint64) (sizeFit, error) {
	if symbol.Size == size {
		return fitsExactly, nil
	}
	alone, err := holdsNoOtherSymbol(f, symbol, size)
	if err != nil {
		return fitsNot, err
	}
	end := offsetFrom(symbol, size)
	next, err := SymbolAt(f, end)
	// The last function of a module's section reaches to wherever the kernel put the next one.
	isLastOfSection := next.Address == loader.Address{} && end.Section != ""
	switch {
	case err != nil:
		return fitsNot, err
	case alone && next.Address == end:
		return fitsExactly, nil
	case alone && symbol.Size < size && (size-symbol.Size < mostPadding || isLastOfSection):
		return fitsPerhaps, nil
	}
	// In assembly the kernel's next symbol may be a label inside this function, which SymbolsAt does not return.
	mayHaveLabels, err := isAssembly(f, symbol)
	if mayHaveLabels {
		return fitsPerhaps, err
	}
	return fitsNot, err
}

// isAssembly reports whether a symbol may come from assembly source: it has no size, or no
// DWARF entry, or its unit's language is assembly.
func isAssembly(f *loader.File, symbol loader.Symbol) (bool, error) {
	if symbol.Size == 0 {
		return true, nil
	}
	frames, err := f.FramesAt(symbol.Address)
	if errors.Is(err, loader.ErrNotFound) || err == nil && frames[0].Entry == (loader.Entry{}) {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	unit, err := frames[0].Entry.Unit()
	const mipsAssembler = 0x8001 // DW_LANG_Mips_Assembler, which assemblers record on every machine
	return unit.Language == mipsAssembler, err
}

// holdsNoOtherSymbol reports whether a range of the given size, from the symbol's start, seems to hold no other symbol.
// It tests only the range's last byte, and up to mostPadding bytes after the symbol's end.
func holdsNoOtherSymbol(f mapped.Source, symbol loader.Symbol, size uint64) (bool, error) {
	offsets := []uint64{size - 1}
	for offset := symbol.Size; offset < size && len(offsets) <= mostPadding; offset++ {
		offsets = append(offsets, offset)
	}
	for _, offset := range offsets {
		other, err := SymbolAt(f, offsetFrom(symbol, offset))
		if err != nil || other.Address != symbol.Address && other.Address != (loader.Address{}) {
			return false, err
		}
	}
	return true, nil
}
