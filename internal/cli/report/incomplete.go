package report

// This file tells why a program that has debug information lacks types or variables.

import (
	"debug/dwarf"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/loader"
)

// A detail is how much a unit describes.
type detail int

const (
	typeless detail = iota // no types, perhaps because its source uses none
	minimal                // no types, because the compiler was asked for less than -g
	full
)

var (
	// Units of the assembler, and those that GCC makes at link time, have no types whatever the flags.
	neverHasTypes = regexp.MustCompile(`^(GNU AS|GNU GIMPLE|NASM|yasm)`).MatchString
	// Rust's standard library comes compiled, with debug information but few types.
	isRustLibrary = regexp.MustCompile(`^(/rustc/|/rust/deps/|library/)`).MatchString
	saysLevelOne  = regexp.MustCompile(` -(g|ggdb)1( |$)`).MatchString
)

// whyIncomplete returns the reason why f, which has units, lacks the types of some of its code. It returns the zero
// cause if the file shows none. It returns no damage, since the caller's own question reports that.
func whyIncomplete(f *loader.File) (cause, error) {
	var counts [full + 1]int
	var firstMinimal string
	var hasRustLibrary, hasOwnRust bool
	for u, err := range f.Units() {
		isRust := strings.Contains(u.Producer, "rustc version")
		isAssembly := language.OfNumber(uint64(u.Language)) == language.Assembly
		level := full
		switch {
		case err != nil: // the unit may well be full
		case u.Kind != loader.CompileUnit && u.Kind != loader.SplitCompileUnit, isAssembly, neverHasTypes(u.Producer):
			continue
		case isRust && isRustLibrary(u.Name):
			hasRustLibrary = true
			continue
		case isRust:
			hasOwnRust = true
			level, err = rustDetail(u.Root)
		default:
			level, err = unitDetail(u)
		}
		if work.IsFatal(err) {
			return cause{}, err
		}
		if counts[level]++; level == minimal && counts[level] == 1 {
			firstMinimal = u.Name
		}
	}
	switch total := counts[typeless] + counts[minimal] + counts[full]; {
	case counts[minimal] > 0:
		who := "the program"
		if counts[minimal] < total {
			who = fmt.Sprintf("%s (%d of %d units)", firstMinimal, counts[minimal], total)
		}
		return cause{"minimal", who + " was compiled with only -g1 or -gline-tables-only, which describe no types", "compile it with -g"}, nil
	case hasOwnRust && counts[full] == 0:
		return cause{"minimal", "the program's own Rust has no parameters described, as with -C debuginfo=1 or line-tables-only", rustRemedy}, nil
	case total > 0 && counts[full] == 0:
		return cause{"minimal", "no unit describes a type, as with -g1 or -gline-tables-only", "compile the program with -g"}, nil
	}
	return whyMainIsUndescribed(f, hasRustLibrary, hasOwnRust)
}

const rustRemedy = "compile it with -g; in Cargo's profile, set debug = true and strip = false"

// whyMainIsUndescribed returns a cause if only the libraries that were linked into a program have debug information.
// The main of a Rust program is generated, and never has any.
func whyMainIsUndescribed(f *loader.File, hasRustLibrary, hasOwnRust bool) (cause, error) {
	symbols, err := f.Symbols("main")
	if len(symbols) != 1 || !symbols[0].Code || hasOwnRust {
		return cause{}, work.UnlessDamage(err)
	}
	frames, err := f.FramesAt(symbols[0].Address)
	switch {
	case err != nil || frames[0].File != "" || frames[0].Entry != loader.Entry{}:
		return cause{}, work.UnlessDamage(err)
	case hasRustLibrary:
		return cause{"not_compiled", "the program was compiled without -g; only Rust's standard library in it has debug information", rustRemedy}, nil
	}
	return cause{"not_compiled", "other code has debug information, but main has none: it was compiled without -g, or its object file was stripped",
		"compile every source file with -g"}, nil
}

// unitDetail judges a unit by the entries below its root. With an error it returns full.
func unitDetail(u loader.Unit) (detail, error) {
	// GCC's flags alone prove nothing: a later -gdwarf-4 overrides -g1. But a full unit soon comes to a type.
	const enoughForGCC = 100
	isLevelOne, isClang, count := saysLevelOne(u.Producer), strings.Contains(u.Producer, "clang"), 0
	for e, err := range u.Root.Children() {
		if err != nil || e.Tag() != dwarf.TagSubprogram && e.Tag() != dwarf.TagVariable || mayHave(e, dwarf.AttrType, &err) {
			return full, err
		}
		// Clang gives each function with code a frame base, unless it writes only line tables.
		if isClang && mayHave(e, dwarf.AttrFrameBase, &err) {
			return full, err
		}
		if count++; isClang && mayHave(e, dwarf.AttrLowpc, &err) || isLevelOne && count == enoughForGCC {
			return minimal, err
		}
	}
	switch code, err := u.Root.Ranges(); {
	case err != nil:
		return full, err
	case isLevelOne || isClang && len(code) > 0:
		return minimal, nil
	case strings.Contains(u.Producer, " -g"):
		return full, nil
	}
	return typeless, nil
}

// mayHave reports whether e has the attribute, or cannot be read. In that case it sets *failure.
func mayHave(e loader.Entry, attr dwarf.Attr, failure *error) bool {
	_, err := e.Attr(attr)
	if errors.Is(err, loader.ErrNotFound) {
		return false
	}
	*failure = err
	return true
}

// rustDetail returns full if there is a parameter below e. Lower levels of Rust's debug information have
// some types, but no parameters.
func rustDetail(e loader.Entry) (detail, error) {
	for child, err := range e.Children() {
		level := typeless
		if err == nil && (child.Tag() == dwarf.TagNamespace || child.Tag() == dwarf.TagSubprogram) {
			level, err = rustDetail(child)
		}
		if err != nil || level == full || child.Tag() == dwarf.TagFormalParameter {
			return full, err
		}
	}
	return typeless, nil
}
