package process

import (
	"io/fs"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func inodeOf(stat fs.FileInfo) uint64 { return stat.Sys().(*syscall.Stat_t).Ino }

// changeTime returns when a file's inode last changed. Unlike the time of modification, no tool sets that back.
func changeTime(stat fs.FileInfo) time.Time {
	return time.Unix(stat.Sys().(*syscall.Stat_t).Ctim.Unix())
}

// wasCreatedAfter reports whether the file system records that the file at path was made after the other last changed.
func wasCreatedAfter(path string, other fs.FileInfo) bool {
	var stat unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_BTIME, &stat)
	return err == nil && stat.Mask&unix.STATX_BTIME != 0 && time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec)).After(changeTime(other))
}
