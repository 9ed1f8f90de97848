package process

import (
	"archive/zip"
	"debug/elf"
	"io"
	"os"
)

// A zipMember is a file that a zip file stores without compression, at the start of a page. A process can map
// it from there, as Android does with the libraries in an APK.
type zipMember struct {
	name        string
	start, size uint64 // in the zip file
}

// zipMembers returns the members that can be mapped, or nil if path is no zip file. It leaves errors to whoever
// then opens the path as an ELF file.
func zipMembers(path string) (members []zipMember) {
	stat, err := os.Stat(path)
	if err != nil || !stat.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	var magic [len(elf.ELFMAG)]byte
	if _, err := file.Read(magic[:]); err != nil || string(magic[:]) == elf.ELFMAG {
		return nil
	}
	archive, err := zip.NewReader(file, stat.Size())
	if err != nil {
		return nil
	}
	for _, f := range archive.File {
		if start, err := f.DataOffset(); err == nil && f.Method == zip.Store && start%smallestPage == 0 {
			members = append(members, zipMember{f.Name, uint64(start), f.CompressedSize64})
		}
	}
	return members
}

// in returns the source for the member of the zip file at path.
func (z zipMember) in(path string) source {
	return source{path + "!/" + z.name, func() ([]byte, error) {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		return io.ReadAll(io.NewSectionReader(file, int64(z.start), int64(z.size)))
	}}
}
