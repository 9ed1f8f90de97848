// Service shows how to symbolize in a process that lives long: it keeps a few files open, caches
// frames without keeping their files in memory, and gives each request a deadline.
//
// It answers each line "FILE ADDRESS" of standard input:
//
//	echo /usr/bin/python3 0x4f1c20 | go run ./examples/service
package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"
)

const (
	maxFiles = 16
	timeout  = 10 * time.Second
)

func main() {
	s := NewService(maxFiles)
	defer s.Close()
	if err := serve(s, os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func serve(s *Service, in io.Reader, out io.Writer) error {
	lines := bufio.NewScanner(in)
	for lines.Scan() {
		frames, err := answer(s, strings.TrimSpace(lines.Text()))
		if err != nil {
			fmt.Fprintf(out, "error: %q\n", err)
			continue
		}
		var calls []string
		for _, f := range frames {
			calls = append(calls, fmt.Sprintf("%q at %q:%d", f.Function, f.File, f.Line))
		}
		fmt.Fprintln(out, strings.Join(calls, ", inlined into "))
	}
	return lines.Err()
}

func answer(s *Service, request string) ([]Frame, error) {
	split := strings.LastIndexAny(request, " \t")
	addr, err := strconv.ParseUint(request[split+1:], 0, 64)
	if split < 0 || err != nil {
		return nil, fmt.Errorf("want a file and an address, not %s", request)
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return s.Frames(ctx, strings.TrimSpace(request[:split]), addr)
}
