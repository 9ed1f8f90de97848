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

// birthTime returns when the file at path was made, or the zero time if its file system does not record that.
func birthTime(path string) time.Time {
	var stat unix.Statx_t
	if err := unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_BTIME, &stat); err != nil || stat.Mask&unix.STATX_BTIME == 0 {
		return time.Time{}
	}
	return time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec))
}
