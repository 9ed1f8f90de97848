package process

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/cli/symbolize"
	"github.com/dwarfdump/dwarfdump/loader"
)

// maxMapsSize is room for the smaps of a process with 200,000 mappings.
const maxMapsSize = 256 << 20

// vdsoName is what the maps call the vDSO, the library that the kernel puts into every process.
const vdsoName = "[vdso]"

// A mapping is one line of the maps.
type mapping struct {
	loader.Mapping
	mappedFile
	writable, executable bool
	closed               bool // the process may not even read it

	image *image // nil until Process.imageOf is asked
}

// A mappedFile is what the maps say of the file of a mapping.
type mappedFile struct {
	name  string // a path, a word such as [heap], or nothing
	inode uint64 // 0 if it is not known
}

// An addressSpace is what the maps list. Each slice is in order of address, without overlaps.
type addressSpace struct {
	mappings  []mapping
	contested []mapping // where two lines disagree; only Start and End are set
	pageSize  uint64
}

var (
	// mappingLine matches START-END PERMISSIONS OFFSET DEVICE INODE NAME.
	mappingLine = lazyRegexp(`^(\w+)-(\w+)\s+([-r][-w][-x][-ps])\s+(\w+)\s+(\w+:\w+)\s+(\d+)(?:\s+|$)`)
	// smapsLine matches the lines that /proc/PID/smaps adds after each mapping, such as "Size: 4 kB".
	smapsLine = lazyRegexp(`^\w+:(\s|$)`)
)

// parseMaps reads the text of /proc/PID/maps. It skips each line that is no mapping, and tells notice. It fails
// if no line is one.
func parseMaps(in io.Reader, notice func(string)) (addressSpace, error) {
	data, err := io.ReadAll(io.LimitReader(in, maxMapsSize+1))
	switch {
	case err != nil:
		return addressSpace{}, err
	case len(data) > maxMapsSize:
		return addressSpace{}, fmt.Errorf("it is larger than %d bytes", maxMapsSize)
	}
	const mostNamed = 5
	var mappings []mapping
	var faults []string
	number, skipped := 0, 0
	for line := range symbolize.Lines(string(data)) {
		number++
		line = strings.TrimFunc(line, symbolize.IsPadding)
		if line == "" || line[0] == '#' || smapsLine().MatchString(line) {
			continue
		}
		if m, err := parseMapping(line); err == nil {
			mappings = append(mappings, m)
		} else if skipped++; skipped <= mostNamed {
			faults = append(faults, fmt.Sprintf("line %d: %v", number, err))
		}
	}
	if mappings == nil {
		return addressSpace{}, errors.New(append(faults, "it lists no mapping; a process that has ended has none")[0])
	}
	for _, fault := range faults {
		notice(fault)
	}
	if skipped > mostNamed {
		notice(fmt.Sprintf("%d more lines are not mappings", skipped-mostNamed))
	}
	return newAddressSpace(mappings), nil
}

func parseMapping(line string) (m mapping, err error) {
	if strings.Contains(line, "\x00") {
		return m, symbolize.ErrNUL
	}
	if fields := mappingLine().FindStringSubmatch(line); fields != nil {
		start, startOK := symbolize.ParseHex(fields[1])
		end, endOK := symbolize.ParseHex(fields[2])
		offset, offsetOK := symbolize.ParseHex(fields[4])
		access := fields[3]
		m = mapping{writable: access[1] == 'w', executable: access[2] == 'x', closed: access[:3] == "---"}
		m.Mapping = loader.Mapping{Start: start, End: end, Offset: offset}
		m.name = strings.ReplaceAll(line[len(fields[0]):], `\012`, "\n") // the kernel's only escape
		if strings.Trim(fields[5], "0:") != "" {                         // no file lies on device 0
			m.inode, err = strconv.ParseUint(fields[6], 10, 64)
		}
		if startOK && endOK && offsetOK && err == nil && start < end {
			return m, nil
		}
	}
	return m, fmt.Errorf("%.80q is not a mapping: want START-END PERMISSIONS OFFSET DEVICE INODE PATH, as in /proc/PID/maps", line)
}

// newAddressSpace sorts the mappings, and cuts each overlap off the later one. The kernel writes the maps a page
// at a time while the process runs on, so a mapping that grows or is replaced meanwhile can be listed twice.
func newAddressSpace(mappings []mapping) (s addressSpace) {
	const largestPage = 64 << 10
	slices.SortStableFunc(mappings, func(a, b mapping) int { return cmp.Compare(a.Start, b.Start) })
	bounds := uint64(largestPage)
	var last mapping // the one that reaches furthest
	for _, m := range mappings {
		bounds |= m.Start | m.End | m.Offset
		if end := min(m.End, last.End); m.Start < end {
			if m.disagreesWith(&last) {
				s.contest(m.Start, end)
			}
			m.Start, m.Offset = end, m.Offset+(end-m.Start)
		}
		if m.Start < m.End {
			s.mappings, last = append(s.mappings, m), m
		}
	}
	s.pageSize = max(bounds&-bounds, smallestPage)
	return s
}

// contest adds to s.contested. Calls must come in order of start.
func (s *addressSpace) contest(start, end uint64) {
	if n := len(s.contested); n > 0 && start <= s.contested[n-1].End {
		s.contested[n-1].End = max(s.contested[n-1].End, end)
	} else {
		s.contested = append(s.contested, mapping{Mapping: loader.Mapping{Start: start, End: end}})
	}
}

// disagreesWith reports whether two mappings give the addresses that they share to different bytes of a file.
func (m *mapping) disagreesWith(other *mapping) bool {
	isSame := m.path() == other.path() && m.inode == other.inode && m.Start-m.Offset == other.Start-other.Offset
	return !isSame && (m.hasFile() || other.hasFile())
}

// notFiles are the starts of the names that the kernel gives to plain memory, whether private or shared.
var notFiles = []string{"[", "anon_inode:", "/dev/zero", "/anon_hugepage", "/SYSV"}

// path returns the path of the mapped file, or else vdsoName or "".
func (f mappedFile) path() string {
	if f.name != vdsoName && slices.ContainsFunc(notFiles, func(start string) bool { return strings.HasPrefix(f.name, start) }) {
		return ""
	}
	return strings.TrimSuffix(f.name, " (deleted)")
}

func (f mappedFile) hasFile() bool { return f.path() != "" }

// mappingAt returns the mapping that holds pc, or nil. It fails if the maps contradict themselves there.
func (s *addressSpace) mappingAt(pc uint64) (*mapping, error) {
	if _, found := searchMappings(s.contested, pc); found {
		return nil, fmt.Errorf("two mappings hold %#x; give the maps of one process at one time", pc)
	}
	if i, found := searchMappings(s.mappings, pc); found {
		return &s.mappings[i], nil
	}
	return nil, nil
}

// fileBefore returns the last mapping of a file that ends at or before pc, or nil.
func (s *addressSpace) fileBefore(pc uint64) *mapping {
	i, _ := searchMappings(s.mappings, pc)
	for i--; i >= 0; i-- {
		if s.mappings[i].hasFile() {
			return &s.mappings[i]
		}
	}
	return nil
}

// searchMappings returns the index of the first mapping that ends after pc, and whether it holds pc.
func searchMappings(mappings []mapping, pc uint64) (int, bool) {
	return slices.BinarySearchFunc(mappings, pc, func(m mapping, pc uint64) int {
		if m.End <= pc {
			return -1
		}
		return max(cmp.Compare(m.Start, pc), 0)
	})
}
