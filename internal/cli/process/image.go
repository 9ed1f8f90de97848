package process

// This file chooses the file to read for a mapping, and checks that it is the build that the process loaded.

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/cli/mapped"
	"github.com/dwarfdump/dwarfdump/internal/cli/symbolize"
	"github.com/dwarfdump/dwarfdump/loader"
)

// An image is one ELF file that a process has mapped: a file, a member of a zip file, or the vDSO.
type image struct {
	*symbolize.Module
	name     string     // as in the maps, but PATH!/MEMBER inside a zip file
	start    uint64     // its offset in the mapped file
	mappings []*mapping // in order of address

	original   source // the very file that was mapped; it has no path if it cannot be reached
	lost       error  // why it cannot
	unproven   string // why original may be of another build after all; usually empty
	substitute source // the FILE to read in its place, if it has a path

	// These hold once the module has been opened.
	build   *build
	biases  map[*mapping]uint64 // how far above its link-time addresses each loaded part lies
	doubt   string              // why the module may be of another build; usually empty
	doubted symbolize.Warning
}

// A source is where the bytes of an ELF file are.
type source struct {
	path string
	read func() ([]byte, error) // nil if they are the file at path, which is otherwise only for messages
}

func (s source) open(opener mapped.Opener) (*mapped.File, error) {
	if s.read == nil {
		return opener.Open(s.path)
	}
	data, err := s.read()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.path, err)
	}
	return opener.New(s.path, data)
}

// images returns all images, in order of address.
func (p *Process) images() []*image {
	if p.allImages == nil {
		for i := range p.mappings {
			if m := &p.mappings[i]; m.hasFile() && p.imageOf(m).mappings[0] == m {
				p.allImages = append(p.allImages, m.image)
			}
		}
	}
	return p.allImages
}

// imageOf returns the image of a mapping. It returns nil if m is nil, or maps no file.
func (p *Process) imageOf(m *mapping) *image {
	if m == nil || !m.hasFile() {
		return nil
	}
	if m.image == nil {
		p.addImages(p.byFile[m.mappedFile])
	}
	return m.image
}

// addImages gives each mapping of one file its image.
func (p *Process) addImages(mappings []*mapping) {
	first := mappings[0]
	whole := &image{name: first.path(), substitute: source{path: substituteFor(p.substitutes, first.path())}}
	switch {
	case first.name != vdsoName:
		whole.original.path, whole.unproven, whole.lost = p.reach(first)
	case p.live != nil:
		whole.original = source{vdsoName, func() ([]byte, error) { return p.live.readVDSO(first) }}
	default:
		whole.lost = errSavedVDSO
	}
	members := zipMembers(cmp.Or(whole.original.path, whole.substitute.path))
	byMember := map[int]*image{-1: whole}
	for _, m := range mappings {
		i := slices.IndexFunc(members, func(z zipMember) bool { return m.Offset-z.start < z.size })
		if byMember[i] == nil {
			byMember[i] = p.imageInZip(whole, members[i])
		}
		m.image = byMember[i]
		m.image.mappings = append(m.image.mappings, m)
	}
	for _, i := range byMember {
		path := cmp.Or(i.substitute.path, i.original.path, i.name)
		i.Module = &p.modules.newFile(path, func(string) (*mapped.File, error) { return p.open(i) }).Module
	}
}

func (p *Process) imageInZip(archive *image, member zipMember) *image {
	i := &image{name: member.in(archive.name).path, start: member.start, lost: archive.lost, unproven: archive.unproven}
	if archive.original.path != "" {
		i.original = member.in(archive.original.path)
	}
	if i.substitute.path = substituteFor(p.substitutes, i.name); i.substitute.path == "" && archive.substitute.path != "" {
		i.substitute = member.in(archive.substitute.path)
	}
	return i
}

// open opens the file to read for an image, and works out where the process has it. It fails if the file is of
// another build.
func (p *Process) open(i *image) (*mapped.File, error) {
	opener := p.modules.Opener
	opener.TakesGSYM = opener.TakesGSYM && i.substitute.path != "" // one that the process has mapped is only data
	if p.live != nil && i.substitute.path == "" {
		opener.Root = p.live.root
		if own := p.live.ownPath(i.name); own != i.original.path {
			opener.KnownAs = own
		}
	}
	chosen := i.original
	var loaded *build // the build that the process has, if chosen is another file
	var err error
	if i.substitute.path != "" || i.lost != nil {
		if loaded, err = p.loadedBuild(i); err == nil {
			chosen, err = i.replacement(loaded, opener)
		}
		if err != nil {
			return nil, err
		}
	}
	f, err := chosen.open(opener)
	if err != nil {
		return nil, err
	}
	err = f.Guard(func() (err error) {
		if i.build, err = buildOf(f.Source()); err != nil {
			return err
		}
		if err := p.check(i, chosen, loaded); err != nil {
			return fmt.Errorf("%s is not the build that was mapped: %w", chosen.path, err)
		}
		return nil
	})
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// bareOpener opens a file without its companions.
var bareOpener = mapped.Opener{Config: loader.Config{DebugDirs: []string{}, NoSearch: true, AllowMissing: true}}

// loadedBuild returns the build that the process has, from its file or else its memory. It returns nil if neither tells.
func (p *Process) loadedBuild(i *image) (b *build, _ error) {
	if i.lost != nil {
		if first := i.mappings[0]; p.live != nil && first.Offset == i.start {
			b = p.live.buildAt(first)
		}
		return b, nil
	}
	if i.unproven != "" {
		return nil, nil
	}
	f, err := i.original.open(bareOpener)
	if err == nil {
		defer f.Close()
		err = f.Guard(func() (err error) {
			b, err = buildOf(f.File)
			return err
		})
	}
	if err != nil || p.live == nil && b.place(i, &p.addressSpace) == nil { // it was overwritten
		return nil, work.UnlessDamage(err)
	}
	return b, nil
}

// replacement returns what to read in place of the mapped file: the user's FILE, or else any file with its build ID.
func (i *image) replacement(loaded *build, opener mapped.Opener) (source, error) {
	switch {
	case i.substitute.path != "":
		return i.substitute, nil
	case loaded == nil || loaded.id == "":
		return source{}, i.lost
	}
	path, err := opener.FindBuildID([]byte(loaded.id))
	if err == nil || work.IsTransient(err) {
		return source{path: path}, err
	}
	if _, statErr := os.Stat(opener.Root + opener.KnownAs); statErr == nil { // the same package may have been installed again
		return source{path: opener.Root + opener.KnownAs}, nil
	}
	return source{}, fmt.Errorf("%w (%w)", i.lost, err)
}

// check compares i.build, which is that of chosen, with what is known of the process. It sets i.biases and i.doubt.
func (p *Process) check(i *image, chosen source, loaded *build) error {
	isOriginal := chosen.path == i.original.path || isSameFile(chosen.path, i.original.path)
	isCertain := isOriginal && p.live != nil
	i.doubt = i.unproven
	if i.build.isGSYM && loaded != nil {
		if err := i.build.takeSegments(loaded, i.name); err != nil {
			return err
		}
	}
	switch {
	case loaded != nil && loaded.id != "" && (i.build.id != "" || i.substitute.path == ""):
		if isCertain = i.build.id == loaded.id; !isCertain {
			return otherID(i.build, loaded, i.name)
		}
	case loaded != nil && loaded.code().Memsz != i.build.code().Memsz:
		return fmt.Errorf("it has %d bytes of code, and the process has %d", i.build.code().Memsz, loaded.code().Memsz)
	case !isOriginal:
		i.doubt = "no build ID shows that it is the build that was mapped"
	}
	i.biases = cmp.Or(loaded, i.build).place(i, &p.addressSpace)
	if loaded != nil && loaded.code().Memsz == i.build.code().Memsz { // a debug file may be linked at another base
		for m := range i.biases {
			i.biases[m] += loaded.code().Vaddr - i.build.code().Vaddr
		}
	}
	// A file that is mapped in one piece was not loaded by its segments. Profilers describe a kernel in that way.
	first := i.mappings[0]
	inOnePiece := len(i.mappings) == 1 && (first.Offset == i.start || first.Offset == first.Start)
	if i.biases == nil && !isCertain && !inOnePiece && !i.build.isGSYM {
		return errors.New("its segments do not fit the maps")
	}
	return nil
}

func otherID(b, loaded *build, name string) error {
	return fmt.Errorf("its build ID is %s, and the mapped %s has %x", cmp.Or(fmt.Sprintf("%x", b.id), "missing"), name, loaded.id)
}

func isSameFile(a, b string) bool {
	one, _ := os.Stat(a)
	other, _ := os.Stat(b)
	return os.SameFile(one, other)
}

// addressOf returns the link-time address of pc, which lies in m or in the .bss after m. Call it inside Guard.
func (i *image) addressOf(m *mapping, pc uint64) (loader.Address, error) {
	bias, isLoaded := i.biases[m]
	switch f, isELF := i.File.(*loader.File); {
	case !isLoaded && isELF:
		return f.AddressOf(loader.Mapping{Start: m.Start, End: m.End, Offset: m.Offset - i.start}, pc)
	case !isLoaded && m.executable:
		return loader.Address{}, fmt.Errorf("%s: %w", i.Path, errNoSegments)
	case !isLoaded, !i.build.holds(pc - bias):
		return loader.Address{}, fmt.Errorf("%s: address %#x: %w; no segment holds it", i.Path, pc, loader.ErrNotFound)
	}
	return loader.Address{Offset: pc - bias}, nil
}

func (i *image) doubtMessage() string {
	return fmt.Sprintf("%s: %s, so its answers may be wrong", i.Path, i.doubt)
}
