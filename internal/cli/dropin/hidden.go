package dropin

import (
	"bytes"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/dwarfdump/dwarfdump/internal/cli/symbolize"
	"github.com/dwarfdump/dwarfdump/loader"
)

// triedVariable lists the hidden tools that have been run on the way to this process. One of them may be
// a script that runs this command again, and must not be run a second time.
const triedVariable = "DWARFDUMP_TRIED_TOOLS"

// findHidden returns the path of the tool that this command hides: the first program in PATH that has its
// name and is not dwarfdump. It returns "" if there is none.
func findHidden(name string) string {
	tried := filepath.SplitList(os.Getenv(triedVariable))
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if !filepath.IsAbs(dir) { // the current directory may hold anybody's files
			continue
		}
		path, err := exec.LookPath(filepath.Join(dir, name))
		if err == nil && !slices.Contains(tried, path) && !isThisCommand(path) {
			return path
		}
	}
	return ""
}

// isThisCommand reports whether the program at path is any copy or version of the running one.
func isThisCommand(path string) bool {
	theirs, err := buildinfo.ReadFile(path)
	ours, ok := debug.ReadBuildInfo()
	return err == nil && ok && theirs.Path == ours.Path
}

// hiddenCommand returns the command that runs the hidden tool. There must be one.
func (s *session) hiddenCommand(args []string) *exec.Cmd {
	cmd := exec.Command(s.hidden(), args...)
	tried := append(filepath.SplitList(os.Getenv(triedVariable)), cmd.Path)
	cmd.Env = append(os.Environ(), triedVariable+"="+strings.Join(tried, string(filepath.ListSeparator)))
	cmd.Stderr = os.Stderr
	return cmd
}

// handOver lets the hidden tool do the whole run. The tool replaces this process, so that a caller's signals reach it.
// Windows cannot do that, so there handOver waits for the tool, and returns its status.
func (s *session) handOver(args []string) (status int, err error) {
	cmd := s.hiddenCommand(args)
	_ = syscall.Exec(cmd.Path, cmd.Args, cmd.Environ()) // on other systems, Run meets the same error
	cmd.Stdin, cmd.Stdout = os.Stdin, os.Stdout
	err = cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return exit.ExitCode(), nil
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", cmd.Path, err)
	}
	return 0, err
}

// isCallersPipe reports whether a path is standard input, or a pipe as from a shell's <(...). Only LLVM's tools read those.
func isCallersPipe(path string) bool {
	stat, err := os.Stat(path)
	isDescriptor := strings.HasPrefix(path, "/dev/") || strings.HasPrefix(path, "/proc/") // a named pipe may never get a writer
	return path == "-" || isDescriptor && err == nil && stat.Mode()&fs.ModeNamedPipe != 0
}

// hasStabs reports whether m has debug information in the format that came before DWARF. Only GNU's tool reads that.
func hasStabs(m *symbolize.Module) (has bool) {
	_ = m.Guard(func() error { // each lookup reports the error
		if m.Mapped.File != nil {
			file, err := m.Mapped.ELF()
			has = err == nil && file.Section(".stab") != nil
		}
		return nil
	})
	return has
}

// isForeign reports whether the file at path, which could not be opened because of err, may be of a format that
// the hidden tool reads. Some of those, such as COFF, have no magic number. So any file counts that is not text.
func isForeign(path string, err error) bool {
	colon := strings.LastIndexByte(path, ':')
	switch {
	case errors.Is(err, fs.ErrNotExist) && colon > 0: // LLVM's FILE:ARCHITECTURE, for a universal binary of macOS
		path = path[:colon]
	case !errors.Is(err, loader.ErrNotELF):
		return false
	}
	file, err := openRegular(path)
	if err != nil {
		return false
	}
	defer file.Close()
	const headSize = 512
	head, _ := io.ReadAll(io.LimitReader(file, headSize))
	return bytes.IndexByte(head, 0) >= 0
}

// openRegular opens a file unless it is a pipe or a device, which could block.
func openRegular(path string) (*os.File, error) {
	if stat, err := os.Stat(path); err != nil || !stat.Mode().IsRegular() {
		return nil, fs.ErrInvalid
	}
	return os.Open(path)
}
