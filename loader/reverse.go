package loader

import (
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/engine"
	"github.com/dwarfdump/dwarfdump/internal/query/addresses"
)

// Addresses returns the addresses at which the statements of a source line start, in order, including
// those in inlined copies. file is any number of whole components from the end of the path, such as
// "tcp.c" or "ipv4/tcp.c", and every file that matches counts. In optimised code several statements
// may start at one address, and [File.Frames] names only the last of them.
//
// For a line at which no statement starts, the result is where the line's other code starts, and the
// code of the calls inlined at that line. So every line that Frames can name has an address.
//
// The error is [ErrNotFound] if the line has no code; its message names the nearest lines that do.
func (f *File) Addresses(file string, line int) ([]Address, error) {
	return call(f, func(o *opened, m *work.Meter) ([]Address, error) {
		source, err := o.Addresses().Source(m, file)
		if err != nil {
			return nil, err
		}
		if len(source.Paths) == 0 {
			return nil, o.unknownSource(m, file, o.onlyInGoTable(source))
		}
		number := uint32(min(uint64(max(line, 0)), math.MaxUint32))
		placed, err := source.At(m, number)
		if err != nil {
			return nil, err
		}
		if len(placed) == 0 {
			return nil, fmt.Errorf("%s: code for %s:%d: %w%s; %s",
				o.Placed.Name, file, line, ErrNotFound, o.onlyInGoTable(source), nearLines(source, number))
		}
		return convert(placed, func(addr *uint64) Address { return o.unplace(*addr) }), nil
	})
}

// unknownSource returns the error for a source file that no line table lists. It offers files of the
// same name in other directories.
func (o *opened) unknownSource(m *work.Meter, file, where string) error {
	const most = 3
	source, err := o.Addresses().Source(m, path.Base(strings.ReplaceAll(file, `\`, "/")))
	if work.IsTransient(err) {
		return err
	}
	hint := ""
	if err == nil {
		hint = text.DidYouMean(source.Paths[:min(len(source.Paths), most)])
	}
	return fmt.Errorf("%w%s%s", o.unknownName("source file", file), where, hint)
}

// inGoTable ends the message of a miss in a Go program without DWARF, whose C code was not searched.
const inGoTable = " in Go's own table, and the file has "

func (o *opened) onlyInGoTable(source *addresses.Source) string {
	if source.HasGoTable && errors.Is(o.Placed.Err(), ErrNoDWARF) {
		return inGoTable + ErrNoDWARF.Error()
	}
	return ""
}

func nearLines(source *addresses.Source, line uint32) string {
	switch before, after := source.Around(line); {
	case before == 0 && after == 0:
		return "no line of that file has any"
	case before == 0 || after == 0:
		return fmt.Sprintf("the nearest line that has any is %d", max(before, after))
	default:
		return fmt.Sprintf("the nearest lines that have any are %d and %d", before, after)
	}
}

// An InlineSite is one inlined call of a function.
type InlineSite struct {
	// Function and LinkageName name the inlined function, as in a [Frame].
	Function, LinkageName string
	// Ranges is the code of this call, in order of address. There is at least one range.
	Ranges []Range
	// Callers starts with the function that made the call, at the position of the call, and
	// ends with the out-of-line function that holds the code.
	Callers []Frame
	// Entry is the inlined subroutine. It is zero for a call that is known only from the table of a Go program's runtime.
	Entry Entry
}

// InlineSites returns every inlined call of a function that left some code, in order of address. The name is
// matched as in [File.Lookup], so the name of a template or a generic function stands for all its instances. The
// error is [ErrNotFound] if there is no such call.
func (f *File) InlineSites(name string) ([]InlineSite, error) {
	return call(f, func(o *opened, m *work.Meter) ([]InlineSite, error) {
		// Copying a remembered answer is five times as fast as converting the index's answer again.
		recent := engine.Attached[work.Cache[string, []InlineSite]]((*engine.Engine)(o))
		sites, err := recent.Get(name, func() ([]InlineSite, int, error) {
			sites, err := o.inlineSites(m, name)
			const partBytes = 128 // about the size of a site, a frame or a range
			frames, ranges := countParts(sites)
			return sites, len(name) + partBytes*(len(sites)+frames+ranges), err
		})
		return cloneSites(sites), err
	})
}

func (o *opened) inlineSites(m *work.Meter, name string) ([]InlineSite, error) {
	entries, inTable, err := o.findFunctions(m, name)
	if err = work.WorstError(inTable.NoSites, err); err != nil {
		return nil, err
	}
	found, err := o.Addresses().Sites(m, entries)
	if err != nil {
		return nil, err
	}
	if found = inTable.WithSites(found); len(found) == 0 {
		return nil, fmt.Errorf("%s: inlined calls of %q: %w; the function is known, "+
			"but no code is ascribed to a call of it", o.Name, name, ErrNotFound)
	}
	return convert(found, func(site *addresses.Site) InlineSite {
		frames := o.appendFrames(nil, site.Frames)
		return InlineSite{
			Function: frames[0].Function, LinkageName: frames[0].LinkageName,
			Ranges: o.ranges(site.Ranges), Callers: frames[1:], Entry: frames[0].Entry,
		}
	}), nil
}

func countParts(sites []InlineSite) (frames, ranges int) {
	for i := range sites {
		frames, ranges = frames+len(sites[i].Callers), ranges+len(sites[i].Ranges)
	}
	return frames, ranges
}

// cloneSites returns a deep copy that the caller may change. It takes three allocations in all.
func cloneSites(sites []InlineSite) []InlineSite {
	frameCount, rangeCount := countParts(sites)
	frames, ranges := make([]Frame, frameCount), make([]Range, rangeCount)
	sites = slices.Clone(sites)
	for i := range sites {
		site := &sites[i]
		n := copy(frames, site.Callers)
		site.Callers, frames = frames[:n:n], frames[n:]
		n = copy(ranges, site.Ranges)
		site.Ranges, ranges = ranges[:n:n], ranges[n:]
	}
	return sites
}
