//go:build unix && !aix

package debuginfod

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// lastUse returns when a file was last read.
func lastUse(path string) (time.Time, error) {
	var stat unix.Stat_t
	err := unix.Lstat(path, &stat)
	return time.Unix(stat.Atim.Unix()), err
}

// tryLock locks a directory against other processes. It returns false only if another holds the lock.
// The lock merely saves work, so if locking fails for any other reason, it returns true without a
// lock.
func tryLock(dir string) (unlock func(), ok bool) {
	f, err := os.Open(dir)
	if err != nil {
		return func() {}, true
	}
	if unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB) == unix.EWOULDBLOCK {
		f.Close()
		return nil, false
	}
	return func() { f.Close() }, true
}

// isPrivateDir reports whether path is a directory, and not a link to one, that no other user can use.
func isPrivateDir(path string) bool {
	var stat unix.Stat_t
	return unix.Lstat(path, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR && stat.Mode&0o077 == 0 && int(stat.Uid) == os.Geteuid()
}
