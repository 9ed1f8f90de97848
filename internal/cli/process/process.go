package process

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
)

// A Process is the address space that /proc/PID/maps, or a copy of that file, describes.
type Process struct {
	addressSpace
	modules     *Modules
	substitutes []string // FILEs of the command line, each read in place of a mapped file of its name
	byFile      map[mappedFile][]*mapping
	allImages   []*image // nil until the method images is called
	symbols     symbolIndex

	live  *liveProcess // nil if the maps are a copy
	saved time.Time    // when that copy was written; zero for a live process, or if the copy came through a pipe
}

// Read parses the maps file at path, and calls notice for the lines that it cannot understand. It fails if no line
// is a mapping, or if one of the substitutes, the FILEs to read in place of mapped files, has neither the name nor the build ID of one.
func Read(path string, substitutes []string, modules *Modules, notice func(string)) (*Process, error) {
	in, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, work.WithoutPath(err))
	}
	defer in.Close()
	p := &Process{modules: modules, substitutes: substitutes, byFile: map[mappedFile][]*mapping{}}
	p.addressSpace, err = parseMaps(in, func(message string) { notice(path + ": " + message) })
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, work.WithoutPath(err))
	}
	for i := range p.mappings {
		if m := &p.mappings[i]; m.hasFile() {
			p.byFile[m.mappedFile] = append(p.byFile[m.mappedFile], m)
		}
	}
	switch stat, err := in.Stat(); {
	case err != nil || !stat.Mode().IsRegular():
	case stat.Size() == 0: // and yet it has lines, as only the files of /proc do
		p.live = findLiveProcess(path)
	case stat.ModTime().Nanosecond() == 0: // tar and zip round it down, by up to two seconds
		p.saved = stat.ModTime().Add(2 * time.Second)
	default:
		p.saved = stat.ModTime()
	}
	for _, file := range substitutes {
		if p.mapsFileLike(file) {
			continue
		}
		if err := p.substituteByBuildID(file); err != nil {
			return nil, fmt.Errorf("%s: no file of that name is mapped in %s (%w)", file, path, err)
		}
	}
	return p, nil
}

// substituteByBuildID makes a file the substitute of each image that has its build ID, and has no substitute yet.
// It fails if no image is known to have that ID.
func (p *Process) substituteByBuildID(file string) error {
	miss := errors.New("nor one that is known to have its build ID")
	id, err := buildIDOf(p.modules.Get(file))
	if id == "" {
		return cmp.Or(err, miss)
	}
	for _, i := range p.images() {
		loaded, err := p.loadedBuild(i)
		if err != nil {
			return err
		}
		if loaded != nil && isSameID(id, loaded.id) {
			if miss = nil; i.substitute.path == "" {
				i.substitute.path, i.Path = file, file
			}
		}
	}
	return miss
}

// mapsFileLike reports whether the process has a file for which the given one is a substitute.
func (p *Process) mapsFileLike(file string) bool {
	fits := func(name string) bool { return substituteFor([]string{file}, name) != "" }
	return slices.ContainsFunc(p.mappings, func(m mapping) bool { return fits(m.path()) }) ||
		slices.ContainsFunc(p.images(), func(i *image) bool { return fits(i.name) }) // this looks inside zip files
}

// reach returns a path to the very file that a mapping holds, or says why there is none. doubt, if not empty,
// says why the file may be of another build after all.
func (p *Process) reach(m *mapping) (path, doubt string, err error) {
	if p.live != nil {
		if path := p.live.reach(m); path != "" {
			return path, "", nil
		}
	}
	const remedy = "give the file that was mapped, or this one if it is of the same build, as a FILE"
	stat, err := os.Stat(m.name)
	switch {
	case err != nil && m.name != m.path():
		return "", "", fmt.Errorf("%s was deleted or replaced after it was mapped; give a copy of it as a FILE", m.path())
	case err != nil:
		return "", "", fmt.Errorf("%s: %w", m.name, work.WithoutPath(err))
	case m.inode == 0 || inodeOf(stat) == 0:
		return m.name, "no inode shows that it is the file that was mapped", nil
	case !m.hasInodeOf(stat):
		return "", "", fmt.Errorf("%s is not the file that was mapped, which had another inode; "+remedy, m.name)
	case !p.saved.IsZero() && changeTime(stat).After(p.saved): // a new build often gets the old one's inode, and cp writes into it
		return "", "", fmt.Errorf("%s has changed since the maps were saved; "+remedy, m.name)
	}
	return m.name, "", nil
}

// hasInodeOf reports whether stat may be that of the mapped file. Devices cannot be compared, since btrfs and overlayfs
// give stat another than they give the maps. Overlayfs may also set an inode's high bits.
func (f mappedFile) hasInodeOf(stat fs.FileInfo) bool {
	return uint32(inodeOf(stat)) == uint32(f.inode)
}
