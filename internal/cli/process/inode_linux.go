package process

import (
	"io/fs"
	"syscall"
	"time"
)

func inodeOf(stat fs.FileInfo) uint64 { return stat.Sys().(*syscall.Stat_t).Ino }

// changeTime returns when a file's inode last changed. Unlike the time of modification, no tool sets that back.
func changeTime(stat fs.FileInfo) time.Time {
	return time.Unix(stat.Sys().(*syscall.Stat_t).Ctim.Unix())
}
