//go:build !linux

package process

import (
	"io/fs"
	"time"
)

// Maps come from Linux, so on another system no file is known to be the one that was mapped.

func inodeOf(fs.FileInfo) uint64       { return 0 }
func changeTime(fs.FileInfo) time.Time { return time.Time{} }
