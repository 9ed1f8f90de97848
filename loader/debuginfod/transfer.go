package debuginfod

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
)

// A server is the state of one of the Client's URLs during one Fetch.
type server struct {
	url   *url.URL // of the file
	name  string   // url without the parts that may hold a token
	tries int      // how many more times it may be asked
	err   error    // why its last try failed, or why it is not asked
}

// servers returns a server for each distinct URL. A server that cannot be asked has no tries, and an error
// that says why. An entry of URLs such as "ima:enforcing" demands signed files from the URLs after it. This
// client cannot check signatures, so it never asks those URLs. They are the exception to "distinct": each
// time that one is listed, it gives a server that has an error.
func (c *Client) servers(id []byte) []*server {
	var servers []*server
	var needsSignature bool
	seen := map[string]bool{}
	for _, prefix := range c.URLs {
		if policy, ok := strings.CutPrefix(prefix, "ima:"); ok {
			needsSignature = policy != "ignore"
			continue
		}
		prefix = strings.TrimSuffix(withScheme(prefix), "/")
		if seen[prefix] && !needsSignature {
			continue
		}
		seen[prefix] = seen[prefix] || !needsSignature
		s := &server{name: fmt.Sprintf("server %d", len(servers)+1)}
		servers = append(servers, s)
		u, err := url.Parse(prefix)
		if err != nil || hasStrayAt(u) { // err quotes a part of the URL
			s.err = errors.New("its URL is not valid; characters such as / and % in a token, and any @ after the host, must be escaped")
			continue
		}
		file := fmt.Sprintf("/buildid/%x/debuginfo", id)
		u.Path = cmp.Or(u.Path, "/")
		s.url, s.name = u.JoinPath(file), withoutToken(u)+file
		if needsSignature {
			s.err = errors.New("not asked: ima:enforcing needs a signature check, which is not supported")
			continue
		}
		s.tries = max(c.Retries, 0) + 1
	}
	return servers
}

func withScheme(address string) string {
	if strings.Contains(address, "://") {
		return address
	}
	return "http://" + address
}

// hasStrayAt reports whether an @ follows u's host. The "host" is then likely the start of a token that has a /, ? or #.
func hasStrayAt(u *url.URL) bool {
	return u.Scheme != "file" && strings.Contains(u.EscapedPath()+u.RawQuery+u.EscapedFragment(), "@")
}

// withoutToken returns a server's URL for messages. A token may be the user, the password, or in the path or the query.
func withoutToken(u *url.URL) string {
	name := u.Scheme + "://" + u.Host
	switch {
	case u.Scheme == "file":
		return name + strings.TrimSuffix(u.Path, "/")
	case strings.Trim(u.Path, "/") != "":
		return name + "/..."
	}
	return name
}

// fail records a try that ended in err. If asking again would not help, it leaves the server no tries.
func (s *server) fail(err error) {
	s.err = err
	s.tries--
	status, answered := errors.AsType[statusError](err)
	if isPermanent(err) || errors.Is(err, work.ErrTooLarge) || answered && !status.mayPass() {
		s.tries = 0
	}
}

// A permanentError is a failure after which a server is not asked again: it sent an unusable file, or
// was too slow.
type permanentError string

func (r permanentError) Error() string { return string(r) }

func isPermanent(err error) bool {
	_, is := errors.AsType[permanentError](err)
	return is
}

// A statusError is an HTTP status other than 200. Its text is the standard one, since the server's own
// cannot be trusted.
type statusError int

func (s statusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("%d %s", int(s), http.StatusText(int(s))))
}

// mayPass reports whether the status blames the moment rather than the request.
func (s statusError) mayPass() bool {
	return s >= http.StatusInternalServerError || s == http.StatusRequestTimeout || s == http.StatusTooManyRequests
}

// isRefusal reports whether the cache remembers the status. elfutils remembers all from 400 up but 406, which
// says that the file is too large. That would hide a file for minutes after a server's restart.
func (s statusError) isRefusal() bool {
	return s >= http.StatusBadRequest && s != http.StatusNotAcceptable && s != http.StatusProxyAuthRequired && !s.mayPass()
}

// withoutURL strips the URL, which may hold a token, from an error of net/http.
func withoutURL(err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err
	}
	switch text := fmt.Sprint(err); { // these errors quote the reply, which may repeat the URL
	case strings.Contains(text, "Location header"):
		return permanentError("the server redirected to a URL that is not valid")
	case strings.Contains(text, "malformed HTTP"), strings.Contains(text, "malformed MIME"),
		strings.Contains(text, "transport connection broken") && strings.Contains(text, `"`):
		return errors.New("the reply is not valid HTTP")
	}
	return err
}

// askAll asks all the servers at once, and returns the transfer of the first that has the file, or nil
// if all fail. It cancels the requests to the slower servers, which keep their tries.
func (c *Client) askAll(ctx context.Context, servers []*server) (winner *transfer) {
	type answer struct {
		*transfer
		err error
	}
	answers := make(chan answer)
	transfers := make([]*transfer, len(servers))
	for i, s := range servers {
		t := &transfer{client: c, server: s}
		t.ctx, t.cancel = context.WithCancelCause(ctx)
		transfers[i] = t
		go func() { answers <- answer{t, t.request()} }()
	}
	for range servers {
		a := <-answers
		if winner == nil && a.err == nil {
			winner = a.transfer
			for _, t := range transfers {
				if t != winner {
					t.cancel(nil)
				}
			}
			continue
		}
		if winner == nil {
			a.server.fail(a.err)
		}
		a.close()
	}
	return winner
}

// timeoutStride is how much a server must send within each Client.Timeout.
const timeoutStride = 100 << 10

// A transfer is one request for a file. Once request has succeeded, Read gives the file's bytes.
type transfer struct {
	client      *Client
	server      *server
	ctx         context.Context
	cancel      context.CancelCauseFunc
	body        io.ReadCloser
	done, total int64       // in bytes; total is -1 if the server gave no size
	stall       *time.Timer // for Client.Timeout, if there is one
}

// request sends the request and reads the response's header.
func (t *transfer) request() error {
	c := t.client
	req, err := http.NewRequestWithContext(t.ctx, http.MethodGet, t.server.url.String(), nil)
	if err != nil {
		return t.cause(err)
	}
	if c.Header != nil {
		req.Header = c.Header.Clone()
	}
	req.Host = cmp.Or(req.Header.Get("Host"), req.Host)
	req.Header.Del("Accept-Encoding") // net/http decodes only what it has asked for itself
	req.Header.Set("User-Agent", cmp.Or(req.UserAgent(), "dwarfdump"))
	if c.MaxSize > 0 {
		req.Header.Set("X-Debuginfod-Maxsize", strconv.FormatInt(c.MaxSize, 10))
	}
	if c.Timeout > 0 {
		tooSlow := permanentError(fmt.Sprintf("the server sent less than 100 KiB in %v (DEBUGINFOD_TIMEOUT)", c.Timeout))
		t.stall = time.AfterFunc(c.Timeout, func() { t.cancel(tooSlow) })
	}
	resp, err := httpClient(req.URL.Scheme).Do(req)
	if err != nil {
		return t.cause(err)
	}
	t.body, t.total = resp.Body, resp.ContentLength
	if size, err := strconv.ParseUint(resp.Header.Get("X-Debuginfod-Size"), 10, 63); err == nil && t.total < 0 {
		t.total = int64(size) // a body that is compressed in transit has no length
	}
	switch {
	case c.MaxSize > 0 && resp.StatusCode == http.StatusNotAcceptable:
		return t.tooLarge()
	case resp.StatusCode != http.StatusOK:
		return statusError(resp.StatusCode)
	case c.MaxSize > 0 && t.total > c.MaxSize:
		return t.tooLarge()
	}
	return nil
}

// Read reads the response's body, and enforces the Client's limits on size and time.
func (t *transfer) Read(p []byte) (int, error) {
	if t.done == 0 {
		t.reportProgress()
	}
	n, err := t.body.Read(p)
	before := t.done
	t.done += int64(n)
	if t.client.MaxSize > 0 && t.done > t.client.MaxSize {
		return 0, t.tooLarge()
	}
	if t.stall != nil && t.done/timeoutStride > before/timeoutStride {
		t.stall.Reset(t.client.Timeout)
	}
	if n > 0 {
		t.reportProgress()
	}
	// A truncated file can still have the right ID and pass cacheEntry.verify, so it must be caught here.
	if errors.Is(err, io.ErrUnexpectedEOF) || err == io.EOF && t.done < t.total {
		return n, fmt.Errorf("the download was cut short after %d bytes", t.done)
	}
	if err == io.EOF {
		return n, err
	}
	return n, t.cause(err)
}

func (t *transfer) reportProgress() {
	if t.client.Progress != nil {
		t.client.Progress(t.server.name, t.done, t.total)
	}
}

func (t *transfer) tooLarge() error {
	return fmt.Errorf("%w: the file is larger than %d bytes (DEBUGINFOD_MAXSIZE)", work.ErrTooLarge, t.client.MaxSize)
}

// cause returns why the transfer was cancelled, if it was, and otherwise err without its URL.
func (t *transfer) cause(err error) error {
	return cmp.Or(context.Cause(t.ctx), withoutURL(err))
}

func (t *transfer) close() {
	if t.stall != nil {
		t.stall.Stop()
	}
	if t.body != nil {
		t.body.Close()
	}
	t.cancel(nil)
}
