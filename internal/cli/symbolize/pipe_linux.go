package symbolize

import (
	"io"
	"syscall"

	"golang.org/x/sys/unix"
)

// widenPipe lets a pipe hold 1 MiB, the most that Linux allows any user by default. A batch is what one read returns, and
// with the usual 64 KiB, 100,000 addresses from GSYM take twice the time and a quarter more memory. A failure costs only that.
func widenPipe(in io.Reader) {
	if file, ok := in.(syscall.Conn); ok {
		if conn, err := file.SyscallConn(); err == nil {
			_ = conn.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 1<<20) })
		}
	}
}
