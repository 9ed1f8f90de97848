package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime/debug"

	"github.com/dwarfdump/dwarfdump/internal/container"
	"github.com/dwarfdump/dwarfdump/internal/locate"
	"github.com/dwarfdump/dwarfdump/internal/object"
	"github.com/dwarfdump/dwarfdump/internal/parallel"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/loader/debuginfod"
)

// A session does the task for each input in turn.
type session struct {
	*options
	out     *output
	console *console
}

// An input is a path, or the bytes that came through a pipe.
type input struct {
	name  string
	piped *bytes.Reader
}

func newSession(o *options, out *output, console *console) *session {
	return &session{options: o, out: out, console: console}
}

func (s *session) run() {
	s.config.AllowMissing = true
	if err := s.connectDebuginfod(); err != nil {
		s.console.fail(err)
		return
	}
	ctx := program.WithHooks(context.Background(), program.Hooks{Access: object.Map, Searched: s.searched})
	for _, path := range s.files {
		s.out.Warn(s.process(ctx, path))
		if s.console.endInput(path); s.out.Flush() != nil {
			return
		}
	}
}

// process does the task for one input. Files are mapped, so one that shrinks makes a read
// fault. That is the only panic that it recovers from.
func (s *session) process(ctx context.Context, path string) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch r := recover().(type) {
		case nil:
		case parallel.Fault:
			err = fmt.Errorf("%s: the file, or a companion, was cut short while it was being read", path)
		default:
			panic(r)
		}
	}()
	in, err := readPipe(path)
	if err != nil {
		return fmt.Errorf("%s: %w", in.name, cause(err))
	}
	s.console.doing("reading " + in.name)
	if ask := s.questions[s.task]; ask != nil {
		return s.answer(ctx, in, ask)
	}
	return s.dump(ctx, in)
}

// readPipe reads standard input or a FIFO whole. Any other path is left for the loader to open.
func readPipe(path string) (input, error) {
	in, file := input{name: path}, os.Stdin
	if path != "-" {
		stat, err := os.Stat(path)
		if err != nil || stat.Mode()&fs.ModeNamedPipe == 0 {
			return in, nil
		}
		if file, err = os.Open(path); err != nil {
			return in, err
		}
		defer file.Close()
	}
	var data bytes.Buffer
	if _, err := io.CopyN(&data, file, container.HeadSize); err != nil && !errors.Is(err, io.EOF) {
		return in, err
	}
	// What is not worth reading to its end may have none.
	if container.Identify(data.Bytes()) != container.Unknown {
		if _, err := data.ReadFrom(file); err != nil {
			return in, err
		}
	}
	in.piped = bytes.NewReader(data.Bytes())
	return in, nil
}

// searched tells the user which debug file is read, and which companions are missing.
func (s *session) searched(search *locate.Search) {
	switch {
	case s.task == "explain":
	case search.Abort != nil:
		s.console.fail(search.Abort)
	case s.task == "verify" && s.quiet:
	case search.Found == nil:
		s.console.notice(search.Error())
	case search.Kind == locate.DebugFile && s.questions[s.task] == nil:
		s.console.notice(search.Owner + ": reading its debug file " + search.Found.Name)
	}
}

func (s *session) connectDebuginfod() error {
	client, err := debuginfod.FromEnv()
	if client == nil {
		return err
	}
	client.Progress = func(url string, done, total int64) {
		if total > 0 {
			s.console.doing(fmt.Sprintf("%d%% of %d MiB from %s", 100*done/total, (total+1<<20-1)>>20, url))
		} else {
			s.console.doing(fmt.Sprintf("%d MiB from %s", done>>20, url))
		}
	}
	s.config.Fetch = func(ctx context.Context, buildID []byte) (string, error) {
		s.console.doing(fmt.Sprintf("asking debuginfod for %x", buildID))
		defer s.console.doing("reading")
		return client.Fetch(ctx, buildID)
	}
	return nil
}
