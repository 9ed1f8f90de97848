//go:build !unix || aix

package debuginfod

import (
	"os"
	"time"
)

// lastUse returns when a file was downloaded, since this system does not say when it was read.
func lastUse(path string) (time.Time, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return time.Time{}, err
	}
	return info.ModTime(), nil
}

// tryLock has no lock to take here, so two processes may both download a file.
func tryLock(string) (unlock func(), ok bool) { return func() {}, true }

// isPrivateDir reports whether path is a directory. Windows gives each user a temporary directory of their own.
func isPrivateDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}
