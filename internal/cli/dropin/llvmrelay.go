package dropin

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
)

// A relay is the hidden tool of LLVM, kept running to answer the requests that this command cannot.
type relay struct {
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

// Nothing marks the end of an answer in GNU's style. So the relay prints addresses, and each request is followed
// by one for the variables at endAddress. No code lies there, so every version of LLVM answers that with "??".
const endAddress = "0x7ffffffffffffffd"

// longestRequest is the most that LLVM's tools read as one line.
const longestRequest = 1022

var errUnreadable = errors.New("it cannot read such a request")

// printRelayed prints the hidden tool's answer to a request that this command cannot answer, and whose module gave
// err. It returns false if the request is of another kind, or the hidden tool is missing or fails.
func (s *session) printRelayed(w *text.Writer, r *llvmRequest, err error, inList bool) bool {
	isTheirs := r.Err == errFrameRequest || err != nil && isForeign(r.Module.Path, err)
	// Flush waits for all earlier answers, so only one goroutine at a time gets past it.
	if !isTheirs || s.hidden() == "" || w.Flush() != nil {
		return false
	}
	lines, err := s.askRelay(&r.Data)
	if err != nil {
		s.stopRelay() // the next request starts it again, since one file may have crashed it
		s.relayWarning.Give(w, fmt.Errorf("%s did not answer about %.200s: %w", s.hidden(), r.Data.file, err))
		return false
	}
	if s.style == styleJSON {
		s.printJSON(w, r, inList, func() { w.String(strings.Join(lines, "\n") + "\n") })
		return true
	}
	for _, line := range lines {
		s.printLine(w, line)
	}
	return true
}

// askRelay returns the lines of the hidden tool's answer, without their endings.
func (s *session) askRelay(q *llvmData) (lines []string, err error) {
	file := ""
	switch {
	case s.file != "" || s.buildID != "":
	case q.isBuildID:
		file = "BUILDID:" + q.file + " "
	case !strings.Contains(q.file, `"`):
		file = `"` + q.file + `" `
	case !strings.Contains(q.file, "'"):
		file = "'" + q.file + "' "
	default:
		return nil, errUnreadable
	}
	address := fmt.Sprintf("%#x", q.address)
	request, end := q.command+" "+file+address, commandFrame+" "+file+endAddress
	if q.symbol != "" {
		request = q.command + " " + file + strings.TrimSuffix(q.symbol+"+"+address, "+0x0")
	}
	// LLVM takes a name only for CODE. For another command it would answer about the address of an earlier request.
	isMisread := q.symbol != "" && q.command != commandCode || strings.ContainsAny(request, "\x00\n")
	if isMisread || max(len(request), len(end)) > longestRequest {
		return nil, errUnreadable
	}
	if err := s.startRelay(); err != nil {
		return nil, err
	}
	if s.style == styleJSON {
		return s.relay.askJSON(request, s.pretty)
	}
	if _, err := fmt.Fprintf(s.relay.in, "%s\n%s\n", request, end); err != nil {
		return nil, err
	}
	lines, err = s.readPlainAnswer()
	if err != nil || s.addresses || q.symbol != "" {
		return lines, err
	}
	if s.pretty {
		lines[0] = strings.TrimPrefix(lines[0], address+": ")
	} else if lines[0] == address {
		lines = lines[1:]
	}
	return lines, nil
}

// readPlainAnswer returns the lines before the answer about endAddress, and reads past that answer.
func (s *session) readPlainAnswer() ([]string, error) {
	lines, err := s.relay.readUntil(func(lines []string) bool {
		return len(lines) > 1 && strings.HasPrefix(lines[len(lines)-1], endAddress)
	})
	if err != nil {
		return nil, err
	}
	if s.style == styleLLVM {
		_, err = s.relay.readUntil(func(lines []string) bool { return lines[len(lines)-1] == "" })
	} else if !s.pretty {
		_, err = s.relay.out.ReadString('\n')
	}
	return lines[:len(lines)-1], err
}

func (r *relay) askJSON(request string, indented bool) ([]string, error) {
	if _, err := fmt.Fprintln(r.in, request); err != nil {
		return nil, err
	}
	lines, err := r.readUntil(func(lines []string) bool { return !indented || lines[len(lines)-1] == "}" })
	if err == nil && !json.Valid([]byte(strings.Join(lines, "\n"))) {
		err = errors.New("what it printed is not JSON")
	}
	return lines, err
}

// readUntil reads lines until isComplete accepts those that it has read.
func (r *relay) readUntil(isComplete func(lines []string) bool) (lines []string, err error) {
	for len(lines) == 0 || !isComplete(lines) {
		line, err := r.out.ReadString('\n')
		if err == io.EOF {
			err = errors.New("it has ended")
		}
		if err != nil {
			return nil, err
		}
		lines = append(lines, strings.TrimRight(line, "\r\n"))
	}
	return lines, nil
}

func (s *session) startRelay() error {
	if s.relay != nil {
		return nil
	}
	flags := append(s.givenFlags, "--addresses")
	// Newer versions would read FILE.gsym, which has no variables for FRAME. Older ones refuse the flag.
	if help, _ := s.hiddenCommand([]string{"--help"}).Output(); bytes.Contains(help, []byte("--disable-gsym")) {
		flags = append(flags, "--disable-gsym")
	}
	cmd := s.hiddenCommand(flags)
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	s.relay = &relay{cmd, in, bufio.NewReader(out)}
	return nil
}

func (s *session) stopRelay() {
	if s.relay != nil {
		s.relay.in.Close()
		_ = s.relay.cmd.Process.Kill() // it has nothing more to say, and may have ended already
		_ = s.relay.cmd.Wait()
		s.relay = nil
	}
}
