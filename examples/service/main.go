// Service shows how to symbolize in a process that lives long. It converts each program to GSYM once, keeps a thousand
// of those files open in little memory, and gives each request a deadline.
//
// It stores the GSYM files in the user's cache directory, and answers each line "FILE ADDRESS" of standard input:
//
//	echo /usr/bin/python3 0x4f1c20 | go run ./examples/service
package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/dwarfdump/dwarfdump/loader"
)

const (
	maxFiles = 1000
	timeout  = time.Minute // the first request about a program waits for its conversion
)

func main() {
	dir, err := os.UserCacheDir()
	if err == nil {
		dir = filepath.Join(dir, "dwarfdump-service")
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		log.Fatal(err)
	}
	s := NewService(dir, maxFiles)
	defer s.Close()
	if err := serve(s, os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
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

func answer(s *Service, request string) ([]loader.Frame, error) {
	split := strings.LastIndexAny(request, " \t")
	addr, err := strconv.ParseUint(request[split+1:], 0, 64)
	if split < 0 || err != nil {
		return nil, fmt.Errorf("want a file and an address, not %s", request)
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return s.Frames(ctx, strings.TrimSpace(request[:split]), addr)
}
