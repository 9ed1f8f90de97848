//go:build !linux

package symbolize

import "io"

func widenPipe(io.Reader) {}
