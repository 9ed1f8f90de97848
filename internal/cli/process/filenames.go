package process

import (
	"path/filepath"
	"strings"
)

// variantSuffix matches what a FILE's name may add to the name of the file that the process loaded:
// a version, an ending such as .debug, and an ending such as .xz. An example is ".6.debug.xz".
var variantSuffix = lazyRegexp(`^(\.[0-9]+)*(\.(debug|dbg|sym|unstripped))?(\.gsym)?(\.(xz|zst|gz))?$`)

// vdsoFile matches the names that builds of the kernel and dynamic linkers give the vDSO, such as vdso64.so.dbg.
var vdsoFile = lazyRegexp(`^(linux-)?(vdso\w*|gate)\.so`)

// substituteFor returns which of the files to read in place of the one that a process loaded from path,
// or "" if none fits. The same path is best, then the same base name, then that name with a
// variantSuffix.
func substituteFor(files []string, path string) string {
	name := filepath.Base(path)
	best, bestRank := "", 0
	for _, file := range files {
		rank := 0
		rest, hasName := strings.CutPrefix(filepath.Base(file), name)
		switch {
		case filepath.Clean(file) == filepath.Clean(path):
			rank = 3
		case hasName && rest == "":
			rank = 2
		case hasName && variantSuffix().MatchString(rest), path == vdsoName && vdsoFile().MatchString(filepath.Base(file)):
			rank = 1
		}
		if rank > bestRank {
			best, bestRank = file, rank
		}
	}
	return best
}

// kernelModuleName returns what an oops calls the kernel module at path, such as nf_nat for
// nf-nat.ko.xz. It returns "" for the path of any other file.
func kernelModuleName(path string) string {
	name, rest, found := strings.Cut(filepath.Base(path), ".ko")
	if !found || !variantSuffix().MatchString(rest) {
		return ""
	}
	return strings.ReplaceAll(name, "-", "_")
}
