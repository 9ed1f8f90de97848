package lookup

import (
	"bytes"
	"math"
	"slices"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/base/parallel"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A stringFilter decides which strings a scanRequest wants. It examines each string of a string section about
// once, however many entries use the string. All the workers of a scan share it.
type stringFilter struct {
	*scanRequest
	meter     *work.Meter
	unitBytes uint64 // the size of all the units that are scanned
	sections  work.Keyed[*object.Section, *decisions]
}

// A sieve has a bit for each block of a string section, which is set if no wanted string starts there. It is small enough
// for the processor's cache, and rejects nearly every entry, which saves about 30% of a scan. A nil sieve excludes nothing.
type sieve []uint64

const (
	sieveBlock = 32 // bytes
	sieveWord  = 64 * sieveBlock
)

func (s sieve) excludes(off uint64) bool {
	return off/sieveWord < uint64(len(s)) && s[off/sieveWord]>>(off/sieveBlock%64)&1 != 0
}

func (s sieve) admit(off int) {
	if off/sieveWord < len(s) {
		s[off/sieveWord] &^= 1 << (off / sieveBlock % 64)
	}
}

// decisions remembers what a stringFilter has decided for the offsets of one section.
type decisions struct {
	sieve
	bits []atomic.Uint32 // two for each offset: decided, wanted; nil if nothing is remembered
}

const (
	decided = 1 << iota
	wanted
	decisionBits     = iota
	decisionsPerWord = 32 / decisionBits
)

// Work on a whole string section pays only if the section is small, or the scanned units use much of it.
const (
	alwaysRemembered      = 16 << 20  // a section up to this size always gets decisions.bits
	maxStringsPerUnitByte = 4         // and may be larger by so many times the size of the units
	maxSearched           = 256 << 20 // the largest section that is loaded and searched for prefixes
	maxPrefixes           = 16        // each costs a pass over the section
)

func (s *stringFilter) decisions(section *object.Section) (*decisions, error) {
	return s.sections.Get(section, func() (*decisions, error) {
		v := new(decisions)
		if section.Size > alwaysRemembered+maxStringsPerUnitByte*s.unitBytes {
			return v, nil
		}
		if section.Size <= maxSearched {
			strings, err := section.Load()
			if err != nil {
				return nil, err
			}
			if s.prefixes != nil && len(s.prefixes) <= maxPrefixes {
				var check parallel.Group // the other workers wait for this one, so a core is free
				check.Go(func() { err = section.CheckStrings() })
				found := sieveFor(strings.Data, s.prefixes)
				// Zeros may have overwritten a wanted name. Each string is then examined, so that the damage is met.
				if check.Wait(); err == nil {
					v.sieve = found
				}
			}
		}
		v.bits = make([]atomic.Uint32, section.Size/decisionsPerWord+1)
		return v, nil
	})
}

// sieveFor returns a sieve that admits the start of each name with one of the prefixes. A linker may merge a
// string into the tail of a longer one, so the byte before a prefix tells nothing; only the byte after it can
// rule a name out.
func sieveFor(data []byte, prefixes []string) sieve {
	s := slices.Repeat(sieve{math.MaxUint64}, len(data)/sieveWord) // it stops short of the end, so as to exclude no bad offset
	for _, prefix := range prefixes {
		text := []byte(prefix)
		for at := 0; ; {
			n := bytes.Index(data[at:], text)
			if n < 0 {
				break
			}
			start := at + n
			if end := start + len(text); end == len(data) || naming.MayEndPrefix(data[end]) {
				s.admit(start)
				s.admit(max(start-naming.MaxKeyOffset, 0))
			}
			at = start + 1
		}
	}
	return s
}

// test reports whether the string at an offset is wanted, and remembers that in v.
func (s *stringFilter) test(v *decisions, section *object.Section, off uint64) (bool, error) {
	if v.excludes(off) {
		return false, nil
	}
	if off >= section.Size || v.bits == nil {
		return s.examine(section, off)
	}
	word, shift := &v.bits[off/decisionsPerWord], off%decisionsPerWord*decisionBits
	if decision := word.Load() >> shift; decision&decided != 0 {
		return decision&wanted != 0, nil
	}
	hit, err := s.examine(section, off)
	if hit {
		word.Or((decided | wanted) << shift)
	} else if err == nil {
		word.Or(decided << shift)
	}
	return hit, err
}

func (s *stringFilter) examine(section *object.Section, off uint64) (bool, error) {
	name, err := stringAt(s.meter, section, off)
	return err == nil && s.wants(name, 0), err
}

// longName is the length from which a name is charged to the meter. A shorter one costs about as much as its
// entry.
const longName = 1024

// stringAt returns the string at an offset, and charges the meter for a long one. A hostile file can start a
// name at every byte of one long string, which would take quadratic time.
func stringAt(m *work.Meter, section *object.Section, off uint64) ([]byte, error) {
	name, err := section.StringAt(off)
	searched := name
	if err != nil && off < section.Size {
		if all, loadErr := section.Load(); loadErr == nil { // the string has no end, or ends in a hole
			searched, _, _ = bytes.Cut(all.Data[off:], []byte{0})
		}
	}
	if len(searched) >= longName {
		err = work.WorstError(err, m.Spend(int64(len(searched)), "long or overlapping names"))
	}
	return name, err
}

func nameOf(m *work.Meter, u *program.Unit, v *die.Value) ([]byte, error) {
	if section, off := stringLocation(u, v); section != nil {
		return stringAt(m, section, off)
	}
	return u.String(v)
}

// stringLocation returns the section and offset of a string. The section is nil if the string lies in the
// entry itself or cannot be found; Unit.String then gives the string or says why not.
func stringLocation(u *program.Unit, v *die.Value) (*object.Section, uint64) {
	set := u.Sections
	switch v.Class {
	case die.ClassStrp:
		return set.Str, v.Uint
	case die.ClassLineStrp:
		return set.LineStr, v.Uint
	case die.ClassSupStrp:
		if m := set.Module; m.Sup != nil && set == m.Plain {
			return m.Sup.Str, v.Uint
		}
	case die.ClassStringIndex:
		if off, err := u.StringOffset(v); err == nil {
			return set.Str, off
		}
	}
	return nil, 0
}

// A unitFilter applies a stringFilter to the strings of one unit.
type unitFilter struct {
	*stringFilter
	unit    *program.Unit
	byClass [die.ClassStringIndex + 1]*decisions // spares a look-up in sections for each string
}

// accepts reports whether the string v is wanted. code comes from keyLanguage.
func (s *unitFilter) accepts(v *die.Value, code language.Code) (bool, error) {
	section, off := stringLocation(s.unit, v)
	if section == nil || code != 0 { // the remembered decisions are those for code 0
		name, err := nameOf(s.meter, s.unit, v)
		return err == nil && s.wants(name, code), err
	}
	if s.byClass[v.Class] == nil {
		decisions, err := s.decisions(section)
		if err != nil {
			return false, err
		}
		s.byClass[v.Class] = decisions
	}
	return s.test(s.byClass[v.Class], section, off)
}

// keyLanguage returns the language of a unit if naming.IndexKey treats that language specially, and
// otherwise 0.
func keyLanguage(u *program.Unit) (language.Code, error) {
	root, err := u.Root()
	if code := language.OfRoot(root).ForNames(u); !naming.HasPlainKeys(code) {
		return code, nil
	}
	return 0, err
}
