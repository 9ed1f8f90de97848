package locations

import (
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A goConvention is how Go passes arguments on one machine; see cmd/compile/abi-internal.md in Go's source.
type goConvention struct {
	integers, floats []int64 // the DWARF numbers of the registers, in the order of their use
	stackStart       int64   // the offset from the CFA of the first argument on the stack
}

var goConventions = map[elf.Machine]goConvention{
	elf.EM_386:     {},
	elf.EM_ARM:     {stackStart: 4},
	elf.EM_X86_64:  {[]int64{0, 3, 2, 5, 4, 8, 9, 10, 11}, numbers(17, 31), 0},
	elf.EM_AARCH64: {numbers(0, 15), numbers(64, 79), 8},
	elf.EM_PPC64:   {append(numbers(3, 10), numbers(14, 17)...), numbers(33, 44), 32},
	elf.EM_RISCV: {
		slices.Concat(numbers(10, 17), numbers(8, 9), numbers(18, 23)),
		slices.Concat(numbers(42, 49), numbers(40, 41), numbers(50, 55)), 8,
	},
}

func numbers(first, last int64) (list []int64) {
	for n := first; n <= last; n++ {
		list = append(list, n)
	}
	return list
}

// byConvention returns the parameters, and any dictionary, with passed set. It returns false if
// some parameter may have no entry, or if the file contradicts the result, as it does where a function
// follows the convention of assembly code.
func (q *query) byConvention(function program.Entry, parameters []goParameter) ([]goParameter, bool) {
	compiler := q.types.GoCompiler(function)
	convention, ok := goConventions[function.Unit.Sections.File.ELF.Machine]
	name, err := function.Name()
	q.types.Fail(err)
	_, isLoop := program.CutGoLoop(string(name))
	dictionary, certain := naming.GoDictionaryPosition(string(name))
	// A wrapper or the body of a loop over an iterator has parameters without entries. A dictionary without an entry
	// moves the arguments after it, and agreesWithFile notices that only if they are in registers.
	if !ok || function.Has(dwarf.AttrTrampoline) || isLoop || !certain && !compiler.HasRegisters || compiler.OmitsBlanks() {
		return nil, false
	}
	if !compiler.HasRegisters {
		convention.integers, convention.floats = nil, nil
	}
	parameters, ok = withDictionary(parameters, dictionary, int64(function.Unit.AddrSize))
	convention.assign(parameters)
	q.types.Spend(int64(len(parameters) * len(parameters)))
	return parameters, ok && q.types.Err() == nil && agreesWithFile(parameters)
}

// agreesWithFile reports whether each place that the file states for a parameter is where the convention puts it.
// It allows Go's known mistake, which is to state the place of another parameter that has a location too.
func agreesWithFile(parameters []goParameter) bool {
	for i, p := range parameters {
		if naming.IsGoBlank(p.name) || p.name == naming.GoDictionary {
			continue
		}
		if p.passed[0].isRegister && len(p.stated) == 0 {
			return false // Go locates every named argument that comes in registers
		}
		for _, part := range p.stated {
			lends := func(other goParameter) bool { return len(other.stated) > 0 && other.occupies(part.place) }
			if !p.isOwn(part) && !slices.ContainsFunc(parameters[:i], lends) && !slices.ContainsFunc(parameters[i+1:], lends) {
				return false
			}
		}
	}
	return true
}

// withDictionary returns the parameters with the dictionary at a position, unless that is -1. Its own entry, if
// any, may be out of order. withDictionary returns false if a parameter is evidently missing, listed twice, or
// of an unknown type.
func withDictionary(parameters []goParameter, position int, wordSize int64) ([]goParameter, bool) {
	all := slices.Clone(parameters)
	if position >= 0 {
		dictionary := goParameter{name: naming.GoDictionary, size: wordSize, align: wordSize, scalars: []scalar{{size: wordSize}}}
		if i := slices.IndexFunc(all, func(p goParameter) bool { return p.name == naming.GoDictionary }); i >= 0 {
			dictionary = all[i]
			all = slices.Delete(all, i, i+1)
		}
		if position > len(all) {
			return nil, false
		}
		all = slices.Insert(all, position, dictionary)
	}
	names := map[string]bool{}
	for i, p := range all {
		if names[p.name] || p.size == types.Unknown || p.align <= 0 || naming.IsGoBlank(p.name) && p.name != fmt.Sprint("~p", i) {
			return nil, false
		}
		names[p.name] = true
	}
	return all, true
}

// assign sets passed in each parameter. A parameter gets a
// register for each of its scalars if enough are left, and otherwise lies wholly on the stack.
func (c goConvention) assign(parameters []goParameter) {
	stack := c.stackStart
	for i := range parameters {
		p, left := &parameters[i], c
		for _, s := range p.scalars {
			registers := &left.integers
			if s.isFloat {
				registers = &left.floats
			}
			if len(*registers) > 0 {
				p.passed = append(p.passed, placedPart{s.offset, place{true, (*registers)[0]}})
				*registers = (*registers)[1:]
			}
		}
		if len(p.scalars) > 0 && len(p.passed) == len(p.scalars) {
			c = left
			continue
		}
		start := (stack + p.align - 1) / p.align * p.align
		p.passed, stack = []placedPart{{0, place{false, start}}}, start+p.size
	}
}
