package process

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/loader"
)

// A liveProcess reaches the files and the memory of a running process through /proc/PID; see proc(5).
type liveProcess struct {
	dir    string // /proc/PID
	root   string // /proc/PID/root if the process is in a container or under chroot, or else ""
	chroot string // what the maps put before each path under chroot
}

// findLiveProcess returns the process whose maps are at path, or nil if its directory cannot be found.
func findLiveProcess(path string) *liveProcess {
	path, err := filepath.Abs(path)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return nil
	}
	dir := filepath.Dir(path)
	if filepath.Base(filepath.Dir(dir)) == "task" { // /proc/TID has links that /proc/PID/task/TID lacks
		dir = filepath.Join(dir, "../../..", filepath.Base(dir))
	}
	l := &liveProcess{dir: dir}
	theirs, _ := os.Readlink(dir + "/ns/mnt")
	ours, _ := os.Readlink("/proc/self/ns/mnt")
	if root, err := os.Readlink(dir + "/root"); err == nil && (root != "/" || theirs != ours) {
		l.root, l.chroot = dir+"/root", strings.TrimSuffix(root, "/")
	}
	return l
}

// ownPath returns the path by which the process itself knows a file of its maps.
func (l *liveProcess) ownPath(path string) string { return strings.TrimPrefix(path, l.chroot) }

// reach returns a path to the file of a mapping, or "" if there is none that this user may open.
func (l *liveProcess) reach(m *mapping) string {
	names := []string{m.name, l.dir + "/root" + l.ownPath(m.name)}
	// These lead to a deleted file too. The first needs CAP_SYS_ADMIN.
	links := []string{fmt.Sprintf("%s/map_files/%x-%x", l.dir, m.Start, m.End), l.dir + "/exe"}
	if m.name != m.path() {
		descriptors, _ := filepath.Glob(l.dir + "/fd/*")
		links = append(links, descriptors...)
	}
	links = slices.DeleteFunc(links, func(link string) bool {
		target, _ := os.Readlink(link)
		return target != m.name
	})
	for _, path := range append(links, names[1], names[0]) {
		theirs, err := os.Stat(path)
		if err != nil || !m.hasInodeOf(theirs) {
			continue
		}
		for _, name := range names { // messages read better with the file's name
			if ours, err := os.Stat(name); err == nil && os.SameFile(ours, theirs) {
				return name
			}
		}
		return path
	}
	return ""
}

// read returns the memory of a mapping, up to limit bytes. That takes the right to trace the process.
func (l *liveProcess) read(m *mapping, limit uint64) ([]byte, error) {
	memory, err := os.Open(l.dir + "/mem")
	if err != nil {
		return nil, err
	}
	defer memory.Close()
	data := make([]byte, min(m.End-m.Start, limit))
	_, err = memory.ReadAt(data, int64(m.Start))
	return data, err
}

// buildAt returns what the headers at the start of a mapping say of the ELF file there, or nil if they cannot be read.
func (l *liveProcess) buildAt(m *mapping) *build {
	const headSize = 64 << 10
	head, err := l.read(m, headSize)
	if err != nil || len(head) < smallestPage {
		return nil
	}
	// Section headers are not loaded, so remove e_shoff, e_shnum and e_shstrndx.
	if elf.Class(head[elf.EI_CLASS]) == elf.ELFCLASS32 {
		clear(head[32:36])
		clear(head[48:52])
	} else {
		clear(head[40:48])
		clear(head[60:64])
	}
	f, err := loader.NewFile(bytes.NewReader(head), int64(len(head)))
	if err != nil {
		return nil
	}
	defer f.Close()
	b, _ := buildOf(f)
	return b
}

// readVDSO returns the vDSO of a mapping. The kernel gives the same one to all processes of one machine type, so
// this process's own serves if the other's memory cannot be read.
func (l *liveProcess) readVDSO(m *mapping) ([]byte, error) {
	const mostBytes = 1 << 20
	data, err := l.read(m, mostBytes)
	if err == nil {
		return data, nil
	}
	self := &liveProcess{dir: "/proc/self"}
	maps, _ := os.ReadFile(self.dir + "/maps")
	ours, _ := parseMaps(bytes.NewReader(maps), func(string) {})
	for _, own := range ours.mappings {
		if own.name == vdsoName && own.End-own.Start == m.End-m.Start && (own.Start>>32 == 0) == (m.Start>>32 == 0) {
			return self.read(&own, mostBytes)
		}
	}
	return nil, err
}

// errSavedVDSO is no failure of a file, so it leaves the exit status alone.
var errSavedVDSO = errors.New("saved maps do not hold the vDSO; give that of the process's kernel as a FILE named vdso.so")
