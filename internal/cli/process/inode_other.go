//go:build !linux

package process

import (
	"io/fs"
	"time"
)

// Maps come from Linux, so on another system no file is known to be the one that was mapped.

func inodeOf(fs.FileInfo) uint64               { return 0 }
func changeTime(stat fs.FileInfo) time.Time    { return stat.ModTime() }
func wasCreatedAfter(string, fs.FileInfo) bool { return false }
