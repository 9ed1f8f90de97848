package locate

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/file/object"
)

// packageExtension ends the name of a package: a file that holds the split units of a whole program.
const packageExtension = ".dwp"

// A Skeleton is what a skeleton unit records of its split unit.
type Skeleton struct {
	Name, CompDir string // the path of the .dwo file, and the directory from which a relative one counts
	ID            uint64 // the dwo ID, which the split unit must have too
}

// A SplitFinder looks for the split files of one binary.
type SplitFinder struct {
	finder   *Finder
	owner    *object.File // holds the skeletons
	dirs     []string     // where to look for a .dwo file that is not at the path that its skeleton records
	packages []string     // the candidates for the package
	absent   []Attempt    // the packages that do not exist, looked for once and not for each unit
}

// Splits returns the SplitFinder of a binary. debug is the file that holds the skeletons: the binary's
// debug file, or the binary itself.
func (f *Finder) Splits(binary, debug *object.File) *SplitFinder {
	sf := &SplitFinder{finder: f, owner: debug, packages: f.packagePaths(binary, debug)}
	sf.dirs = append(slices.Compact(slices.Concat(f.dirsOf(binary), f.dirsOf(debug))), f.options.SplitDirs...)
	for _, path := range sf.packages {
		if _, err := f.stat(path); err == errAbsent {
			sf.absent = append(sf.absent, Attempt{path, Absent})
		}
	}
	return sf
}

// packagePaths returns where FILE.dwp may be: beside the binary, beside its debug file, in Options.SplitDirs,
// and under Options.DebugDirs.
func (f *Finder) packagePaths(binary, debug *object.File) (paths []string) {
	add := func(path string) {
		if path += packageExtension; !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	for _, path := range slices.Concat(f.pathsOf(binary), f.pathsOf(debug)) {
		add(path)
		add(strings.TrimSuffix(path, ".debug"))
	}
	for _, path := range f.pathsOf(binary) {
		dirs := slices.Concat(f.dirsOf(debug), f.options.SplitDirs, f.mirrorsOf(object.Dir(path)), f.options.DebugDirs)
		for _, dir := range dirs {
			add(object.Join(dir, filepath.Base(path)))
		}
	}
	return paths
}

// Find looks for the file that holds a skeleton's split unit: among the packages, at the path that the
// skeleton records, beside the binary and its debug file, and in Options.SplitDirs. If the skeleton's
// file has no path of its own, the recorded path is used only below those directories. verify returns
// nil if a candidate holds the unit, and otherwise the refusal.
func (sf *SplitFinder) Find(skeleton Skeleton, verify func(*object.File) error) *Search {
	s := &Search{Kind: SplitFile, Owner: sf.owner.Name, Name: skeleton.Name, ID: fmt.Sprintf("%016x", skeleton.ID), Tried: slices.Clip(sf.absent)}
	try := func(paths []string) bool {
		return sf.finder.try(context.Background(), s, paths, func(in *object.Input) error { return verify(in.Files[0]) })
	}
	if try(sf.packages) || sf.finder.options.NoSearch || skeleton.Name == "" {
		return s
	}
	name := strings.ReplaceAll(skeleton.Name, `\`, "/")
	recorded := name
	if !path.IsAbs(name) {
		recorded = filepath.ToSlash(object.Join(skeleton.CompDir, name))
	}
	follows := sf.finder.mayFollowPaths(sf.owner)
	if follows && path.IsAbs(recorded) && try([]string{recorded}) {
		return s
	}
	// If the build tree was moved, some tail of the recorded path still leads to the file. Try the longest first.
	tails := tailsOf(path.Clean(recorded))
	for _, dir := range sf.dirs {
		for _, tail := range slices.Insert(tails, 0, strings.TrimPrefix(name, "/")) {
			if (follows || staysBelow(tail)) && try([]string{object.Join(dir, tail)}) {
				return s
			}
		}
	}
	if follows && !path.IsAbs(recorded) { // the compiler may have run in the working directory
		try([]string{recorded})
	}
	sf.finder.noteUnfollowed(s, sf.owner)
	return s
}

// staysBelow reports whether name, joined to a directory, is sure to stay inside it. It is false for any "..",
// since even "a/../b" leads out if a is a symbolic link.
func staysBelow(name string) bool {
	return filepath.IsLocal(name) && !slices.Contains(strings.Split(filepath.ToSlash(name), "/"), "..")
}

// maxTails bounds the candidates for one unit, however long a path the input records.
const maxTails = 12

// tailsOf returns "a/b/c", "b/c" and "c" for "/a/b/c". Of more than maxTails it keeps the shortest.
func tailsOf(name string) (tails []string) {
	for name = strings.TrimPrefix(name, "/"); name != ""; _, name, _ = strings.Cut(name, "/") {
		tails = append(tails, name)
	}
	return slices.Clip(tails[max(len(tails)-maxTails, 0):])
}
