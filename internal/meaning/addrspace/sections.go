package addrspace

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/file/object"
	"github.com/dwarfdump/dwarfdump/internal/meaning/spans"
)

// A section is a loaded section of one module.
type section struct {
	module *Module
	header *elf.Section
	start  uint64
	label  string // a name that no other section of the program has; see listSections
}

// A sectionMap finds the loaded sections of all modules. Each int in it, and each Item, is an index in its field all.
type sectionMap struct {
	all         []section
	byAddress   spans.Table
	byName      map[string][]int // by label, and by the label without its member or its #N
	code        []int            // the sections that hold code
	relocatable bool             // the program is an object file or an archive, so an address needs a section
}

// MemberPrefix returns what the labels of a member's sections start with: "a.o:" for the member
// "lib.a(a.o)" of the archive "lib.a".
func MemberPrefix(archive, member string) string {
	return strings.TrimSuffix(strings.TrimPrefix(member, archive+"("), ")") + ":"
}

// listSections labels each section with its name, such as .text, or in an archive MEMBER:.text. Sections
// that would share a label get #1, #2 and so on after it.
func (x *Space) listSections() *sectionMap {
	sm := &sectionMap{byName: map[string][]int{}, relocatable: x.program.Archive}
	var byAddress []spans.Span
	for _, m := range x.modules {
		sm.relocatable = sm.relocatable || m.Debug.Relocatable()
		member := ""
		if x.program.Archive {
			member = MemberPrefix(x.program.Name, m.File.Name)
		}
		for i, header := range m.Debug.ELF.Sections {
			if !object.InAddressSpace(header) {
				continue
			}
			s, n := section{m, header, m.Debug.SectionAddress(i), member + header.Name}, len(sm.all)
			sm.all, sm.byName[s.label] = append(sm.all, s), append(sm.byName[s.label], n)
			byAddress = append(byAddress, spans.Span{Low: s.start, High: s.start + header.Size, Item: n})
			if member != "" {
				sm.byName[header.Name] = append(sm.byName[header.Name], n)
			}
			if isCode(header) {
				sm.code = append(sm.code, n)
			}
		}
	}
	seen := map[string]int{}
	for i := range sm.all {
		if s := &sm.all[i]; len(sm.byName[s.label]) > 1 {
			seen[s.label]++
			s.label += "#" + strconv.Itoa(seen[s.label])
			sm.byName[s.label] = append(sm.byName[s.label], i)
		}
	}
	sm.byAddress = spans.NewTable(byAddress)
	return sm
}

func (sm *sectionMap) at(addr uint64) *section {
	if span, ok := sm.byAddress.Find(addr); ok {
		return &sm.all[span.Item]
	}
	return nil
}

// ErrNoSection is wrapped by the error for an address in a section that the program lacks.
var ErrNoSection = errors.New("no loaded section is named")

// Place returns the address in the Space of an offset in the named section, and false if the section is too
// short. In an object file that is a placed address: one that no other section has. With an empty name,
// offset is itself the address in a linked file, and in an object file it is an offset in whichever section
// of code is long enough. If several sections fit, the error lists them.
func (x *Space) Place(name string, offset uint64) (addr uint64, ok bool, err error) {
	sm := x.sectionMap()
	if err := x.CheckAddresses(); err != nil {
		return 0, false, err
	}
	candidates := sm.code
	if name != "" {
		if candidates = sm.byName[name]; candidates == nil {
			return 0, false, fmt.Errorf("%s: %w %s", x.program.Name, ErrNoSection, name)
		}
	} else if !sm.relocatable {
		return offset, true, nil
	}
	const mostNamed = 8
	var named []string
	fitting := 0
	for _, i := range candidates {
		s, within := &sm.all[i], offset
		if name == "" {
			within -= s.header.Addr
		}
		if within >= s.header.Size {
			continue
		}
		addr = s.start + within
		fitting++
		if fitting <= mostNamed && len(candidates) > 1 {
			named = append(named, s.label+"+0x"+strconv.FormatUint(within, 16))
		}
	}
	if fitting <= 1 {
		return addr, fitting == 1, nil
	}
	if fitting > mostNamed {
		named = append(named, fmt.Sprintf("and %d more", fitting-mostNamed))
	}
	return 0, false, fmt.Errorf("%s: offset %#x lies in %d sections; give one of %s",
		x.program.Name, offset, fitting, strings.Join(named, ", "))
}

// CheckAddresses returns an error if the program has only split units, and so no addresses.
func (x *Space) CheckAddresses() error {
	if len(x.modules) == 1 && x.modules[0].Sections.IsDWO {
		return x.modules[0].NoSkeleton()
	}
	return nil
}

// IsPlaced reports whether Place can return addr: in a linked file always, and in object files if a section
// holds addr. It lowers limit to the address at which the answer could change.
func (x *Space) IsPlaced(addr uint64, limit *spans.Limit) bool {
	sm := x.sectionMap()
	if !sm.relocatable {
		return true
	}
	_, ok := sm.byAddress.FindUntil(addr, limit)
	return ok
}

// Unplace is the reverse of Place: it returns the label of the section that holds addr or ends there, and
// the offset in that section. In a linked file, or if there is no such section, it returns "" and addr.
func (x *Space) Unplace(addr uint64) (name string, offset uint64) {
	sm := x.sectionMap()
	if !sm.relocatable {
		return "", addr
	}
	s := cmp.Or(sm.at(addr), sm.at(addr-1))
	if s == nil {
		return "", addr
	}
	return s.label, addr - s.start
}
