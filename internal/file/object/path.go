package object

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
)

// Join is filepath.Join, but keeps each "..". If link is a symbolic link, link/../x is beside the
// link's target, so shortening it to x would name another file.
func Join(parts ...string) string {
	const separator = string(filepath.Separator)
	parts = slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" })
	path := filepath.FromSlash(strings.Join(parts, separator))
	names := strings.Split(path, separator)
	if !slices.Contains(names, "..") {
		return filepath.Join(parts...)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" || name == "." })
	if strings.HasPrefix(path, separator) {
		return separator + strings.Join(names, separator)
	}
	return strings.Join(names, separator)
}

// Dir is filepath.Dir, but keeps "..", as Join does.
func Dir(path string) string {
	dir, _ := filepath.Split(path)
	return Join(dir, ".")
}

// A WorkingDir is the directory from which relative paths count, so that a later os.Chdir does not
// change which files are found. If it is empty, they count from the process's current directory.
type WorkingDir string

// CurrentDir returns the process's current directory with symbolic links resolved, or "" if its path
// cannot be found.
func CurrentDir() WorkingDir {
	dir, err := os.Getwd()
	if err != nil {
		return ""
	}
	real, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return ""
	}
	return WorkingDir(real)
}

// Resolve returns path in the form to hand to the operating system: a relative path is put below the
// directory d.
func (d WorkingDir) Resolve(path string) string {
	if d == "" || path == "" || filepath.IsAbs(path) {
		return path
	}
	return string(d) + string(filepath.Separator) + path
}

// Tidy is filepath.Clean, but returns path unchanged if removing a ".." would make it name another
// file.
func (d WorkingDir) Tidy(path string) string {
	clean := filepath.Clean(path)
	if clean == path {
		return path
	}
	meant, err := os.Stat(d.Resolve(Dir(path)))
	if errors.Is(err, fs.ErrNotExist) { // path names no file, as when a build directory has been removed
		return clean
	}
	got, cleanErr := os.Stat(d.Resolve(filepath.Dir(clean)))
	if err == nil && cleanErr == nil && os.SameFile(meant, got) {
		return clean
	}
	return path
}

// Errors for a path that names no regular file.
var (
	errDirectory = errors.New("is a directory")
	errIrregular = errors.New("not a regular file")
)

// pathErrors are the errors for which the path is to blame. Any other, such as a lack of descriptors,
// is the system's fault and may not happen again.
var pathErrors = []error{
	fs.ErrNotExist, fs.ErrPermission, syscall.ENOTDIR, syscall.ELOOP, syscall.ENAMETOOLONG, syscall.EINVAL,
}

// PathError returns the error of a failed open or stat without its operation and path. The result is
// transient unless the path is to blame, as when no such file exists.
func PathError(err error) error {
	if slices.ContainsFunc(pathErrors, func(target error) bool { return errors.Is(err, target) }) {
		return work.WithoutPath(err)
	}
	return work.Transient(work.WithoutPath(err))
}

// openRegular opens path only if it is a regular file: opening a FIFO blocks, and opening a device can
// have side effects. It checks again after the open, in case the path was replaced in between.
func openRegular(path string) (*os.File, fs.FileInfo, error) {
	if err := checkRegular(os.Stat(path)); err != nil {
		return nil, nil, err
	}
	file, err := os.OpenFile(path, os.O_RDONLY|openNonblocking, 0)
	if err != nil {
		return nil, nil, PathError(err)
	}
	info, err := file.Stat()
	if err := checkRegular(info, err); err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

// checkRegular takes the results of a Stat, and returns an error unless they are those of a regular
// file.
func checkRegular(info fs.FileInfo, err error) error {
	switch {
	case err != nil:
		return PathError(err)
	case info.IsDir():
		return errDirectory
	case !info.Mode().IsRegular():
		return errIrregular
	}
	return nil
}
