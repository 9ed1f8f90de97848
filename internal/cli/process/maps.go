package process

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/cli/symbolize"
	"github.com/dwarfdump/dwarfdump/loader"
)

// maxMapsSize is room for the smaps of a process with 200,000 mappings.
const maxMapsSize = 256 << 20

// A Process is the address space that /proc/PID/maps, or a copy of that file, describes.
type Process struct {
	modules     *Modules
	substitutes []string                     // FILEs of the command line, each read in place of a mapped file of its name
	root        string                       // /proc/PID/root if the process is live, or else ""
	mappings    []mapping                    // in order of address, without overlaps
	byName      map[string]*symbolize.Module // the file that was chosen for each mapping.name
}

// A mapping is one line of the maps.
type mapping struct {
	loader.Mapping
	name string // a path, a word such as [heap], or nothing
}

var (
	// mappingLine matches START-END PERMISSIONS OFFSET DEVICE INODE NAME.
	mappingLine = lazyRegexp(`^(\w+)-(\w+)\s+[-rwxps]{4}\s+(\w+)\s+\w+:\w+\s+\d+(?:\s+(.*))?$`)
	// smapsLine matches the lines that /proc/PID/smaps adds after each mapping, such as "Size: 4 kB".
	smapsLine = lazyRegexp(`^\w+:(\s|$)`)
	livePath  = lazyRegexp(`^/proc/\d+/`)
)

// Read parses the maps file at path. It fails if that file is malformed, or if one of the substitutes,
// the FILEs to read in place of mapped files, has the name of no mapped file. It opens no module yet.
func Read(path string, substitutes []string, modules *Modules) (*Process, error) {
	in, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, work.WithoutPath(err))
	}
	defer in.Close()
	p := &Process{modules: modules, substitutes: substitutes, byName: map[string]*symbolize.Module{}}
	p.mappings, err = parseMaps(in)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if dir := livePath().FindString(path); dir != "" {
		p.root = dir + "root"
	}
	for _, file := range substitutes {
		named := func(m mapping) bool { return substituteFor([]string{file}, m.path()) != "" }
		if !slices.ContainsFunc(p.mappings, named) {
			return nil, fmt.Errorf("%s: no file of that name is mapped in %s", file, path)
		}
	}
	return p, nil
}

// parseMaps returns the mappings in order of address. It fails if there are none, or two overlap.
func parseMaps(in io.Reader) (mappings []mapping, err error) {
	data, err := io.ReadAll(io.LimitReader(in, maxMapsSize+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > maxMapsSize:
		return nil, fmt.Errorf("it is larger than %d bytes", maxMapsSize)
	}
	number := 0
	for line := range symbolize.Lines(string(data)) {
		number++
		line = strings.TrimFunc(line, symbolize.IsPadding)
		if line == "" || line[0] == '#' || smapsLine().MatchString(line) {
			continue
		}
		if strings.Contains(line, "\x00") {
			return nil, symbolize.ErrNUL
		}
		m, ok := parseMapping(line)
		if !ok {
			const want = "START-END PERMISSIONS OFFSET DEVICE INODE PATH, as in /proc/PID/maps"
			return nil, fmt.Errorf("line %d: %.80q is not a mapping: want %s", number, line, want)
		}
		mappings = append(mappings, m)
	}
	if len(mappings) == 0 {
		return nil, errors.New("it lists no mapping; a process that has ended has none")
	}
	slices.SortFunc(mappings, func(a, b mapping) int { return cmp.Compare(a.Start, b.Start) })
	mappings = slices.Compact(mappings)
	for i, m := range mappings[1:] {
		if m.Start < mappings[i].End {
			return nil, fmt.Errorf("two mappings hold %#x; give the maps of one process at one time", m.Start)
		}
	}
	return mappings, nil
}

func parseMapping(line string) (m mapping, ok bool) {
	fields := mappingLine().FindStringSubmatch(line)
	if fields == nil {
		return m, false
	}
	for i, number := range []*uint64{&m.Start, &m.End, &m.Offset} {
		if *number, ok = symbolize.ParseHex(fields[1+i]); !ok {
			return m, false
		}
	}
	m.name = strings.ReplaceAll(fields[4], `\012`, "\n") // the kernel's only escape
	return m, m.Start < m.End
}

// path returns the path of the mapped file, or "" if there is none.
func (m *mapping) path() string {
	if strings.HasPrefix(m.name, "[") {
		return ""
	}
	return strings.TrimSuffix(m.name, " (deleted)")
}

// mappingAt returns the mapping that holds pc, or nil.
func (p *Process) mappingAt(pc uint64) *mapping {
	i, found := slices.BinarySearchFunc(p.mappings, pc, func(m mapping, pc uint64) int {
		if m.End <= pc {
			return -1
		}
		return max(cmp.Compare(m.Start, pc), 0)
	})
	if !found {
		return nil
	}
	return &p.mappings[i]
}

// module returns the file of a mapping. It returns nil if m is nil, or maps no file.
func (p *Process) module(m *mapping) *symbolize.Module {
	if m == nil || m.path() == "" {
		return nil
	}
	module := p.byName[m.name]
	if module == nil {
		module = p.chooseFile(m)
		p.byName[m.name] = module
	}
	return module
}

// chooseFile returns the module to read for a mapping of a file: its substitute, or else the file itself.
func (p *Process) chooseFile(m *mapping) *symbolize.Module {
	path := m.path()
	if file := substituteFor(p.substitutes, path); file != "" {
		return p.modules.Get(file)
	}
	if path != m.name {
		return &symbolize.Module{Err: fmt.Errorf("%s was deleted or replaced after it was mapped; give a copy of it as a FILE", path)}
	}
	return p.modules.Get(p.reachablePath(path))
}

// reachablePath returns a path to the file that the process knows as path. If path means another file
// here, as for a process in a container, the result starts with /proc/PID/root. Otherwise it is path itself,
// because a debug file may be found by that path.
func (p *Process) reachablePath(path string) string {
	if p.root == "" {
		return path
	}
	theirs, err := os.Stat(p.root + path)
	if err != nil {
		return path
	}
	if ours, err := os.Stat(path); err == nil && os.SameFile(ours, theirs) {
		return path
	}
	return p.root + path
}
