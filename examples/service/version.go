package main

import (
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
)

// A version tells a program from the others that have had its path. stat alone would not do: reproducible builds share one
// time and often one size, and a new file may get the inode of a deleted one.
type version struct {
	stat fs.FileInfo
	head uint32 // a checksum of the first page, which is where linkers put the build ID
}

func versionOf(path string) (version, error) {
	stat, err := os.Stat(path)
	if err != nil {
		return version{}, err
	}
	if !stat.Mode().IsRegular() { // opening a pipe could block
		return version{}, fmt.Errorf("%s: not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return version{}, err
	}
	defer file.Close()
	head := make([]byte, min(stat.Size(), 4096))
	_, err = io.ReadFull(file, head)
	return version{stat, crc32.ChecksumIEEE(head)}, err
}

func (v version) is(other version) bool {
	return v.head == other.head && os.SameFile(v.stat, other.stat) && v.stat.Size() == other.stat.Size() && v.stat.ModTime().Equal(other.stat.ModTime())
}
