//go:build linux || darwin

package main

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// passesFor gives draft the owner and the mode of old, and reports whether renaming it to old
// would then change nothing but the contents.
func passesFor(draft, old *os.File) bool {
	stat, err := old.Stat()
	if err != nil {
		return false
	}
	inode := stat.Sys().(*syscall.Stat_t)
	return inode.Nlink <= 1 && !hasACL(old) && !hasACL(draft) &&
		draft.Chown(int(inode.Uid), int(inode.Gid)) == nil && draft.Chmod(stat.Mode()) == nil
}

// hasACL reports whether a POSIX access control list grants what the file's mode does not show.
func hasACL(file *os.File) bool {
	_, err := unix.Fgetxattr(int(file.Fd()), "system.posix_acl_access", nil)
	return err == nil
}
