package debuginfod

import (
	"bytes"
	"context"
	"debug/dwarf"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	dt "github.com/dwarfdump/dwarfdump/internal/dev/dwarftest"
	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type sample struct{ id, data []byte }

func load(t *testing.T, path string) sample {
	const noteHeaderSize = 16 // three words and "GNU\0"
	return sample{testenv.Section(t, path, ".note.gnu.build-id")[noteHeaderSize:], must(os.ReadFile(path))}
}

func program(t *testing.T) sample { return load(t, testenv.Fixture(t, "gcc-c-v5")) }

func (s sample) whole(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != fmt.Sprintf("/buildid/%x/debuginfo", s.id) {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(s.data)))
	w.Write(s.data)
}

// cut promises the file and sends all but its last byte.
func (s sample) cut(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Length", strconv.Itoa(len(s.data)))
	w.Write(s.data[:len(s.data)-1])
	w.(http.Flusher).Flush()
}

func (s sample) stall(w http.ResponseWriter, r *http.Request) {
	s.cut(w, r)
	silent(w, r)
}

func silent(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

// serve starts a server that answers with each handler in turn, and then keeps to the last.
func serve(t *testing.T, handlers ...http.HandlerFunc) (url string, requests *atomic.Int64) {
	requests = new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handlers[min(int(requests.Add(1)), len(handlers))-1](w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func cached(c *Client) []string { return must(filepath.Glob(filepath.Join(c.CacheDir, "*", "*"))) }

func (s sample) mustFetch(t *testing.T, c *Client) string {
	t.Helper()
	path, err := c.Fetch(t.Context(), s.id)
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(must(os.ReadFile(path)), s.data) {
		t.Fatalf("%s is not the file that was served", path)
	}
	return path
}

func TestFetchDownloadsOnce(t *testing.T) {
	s := program(t)
	url, requests := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Token") == "t" && r.Host == "inner.example" {
			s.whole(w, r)
		}
	})
	var progress []int64
	c := &Client{
		URLs: []string{strings.TrimPrefix(url, "http://") + "/"}, CacheDir: filepath.Join(t.TempDir(), "new"),
		MaxSize: int64(len(s.data)), Header: http.Header{"X-Token": {"t"}, "Host": {"inner.example"}},
		Progress: func(from string, done, total int64) {
			if progress = append(progress, done); !strings.HasPrefix(from, url) || total != int64(len(s.data)) {
				t.Errorf("progress from %s with a total of %d", from, total)
			}
		},
	}
	s.mustFetch(t, c)
	if path := s.mustFetch(t, c); requests.Load() != 1 || !slices.Equal(cached(c), []string{path}) {
		t.Errorf("%d requests left %q", requests.Load(), cached(c))
	}
	if progress[0] != 0 || progress[len(progress)-1] != int64(len(s.data)) || !slices.IsSorted(progress) {
		t.Errorf("progress was %v", progress)
	}
}

// A supplementary file is named by the checksum in its .debug_sup (DWARF 5, section 7.3.6), even if it has
// a build ID too.
func TestFetchByEitherID(t *testing.T) {
	buildID, checksum := []byte{0xab, 0xcd}, []byte{1, 2, 3}
	file := dt.Program{Units: []dt.Unit{{Root: dt.E(dwarf.TagPartialUnit)}}}.Build().ELF()
	file.BuildID = buildID
	file = file.With(".debug_sup", new(dt.Buf).U16(5).U8(1).Str("").ULEB(3).U8(checksum...).Bytes)
	for _, id := range [][]byte{buildID, checksum} {
		s := sample{id, file.Bytes()}
		url, _ := serve(t, s.whole)
		s.mustFetch(t, &Client{URLs: []string{url}, CacheDir: t.TempDir()})
	}
}

func TestFailedDownloads(t *testing.T) {
	s := program(t)
	send := func(data []byte, header ...string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			for pair := range slices.Chunk(header, 2) {
				w.Header().Set(pair[0], pair[1])
			}
			w.(http.Flusher).Flush() // so that there is no Content-Length
			w.Write(data)
		}
	}
	const brief = 50 * time.Millisecond
	for name, c := range map[string]struct {
		client   Client
		handler  http.HandlerFunc
		want     string
		requests int64 // 0 if the client may give up before the server has counted
	}{
		"500":             {Client{}, status(500), "500 Internal Server Error", 3},
		"406":             {Client{}, status(406), "406 Not Acceptable", 1},
		"429":             {Client{}, status(429), "429 Too Many Requests", 3},
		"no reply":        {Client{MaxTime: brief}, silent, "DEBUGINFOD_MAXTIME", 0},
		"cut":             {Client{}, s.cut, "cut short", 3},
		"cut, no length":  {Client{}, send(s.data[:999], "X-Debuginfod-Size", "1000"), "cut short", 3},
		"silence":         {Client{Timeout: brief}, silent, "DEBUGINFOD_TIMEOUT", 0},
		"stall":           {Client{Timeout: brief}, s.stall, "DEBUGINFOD_TIMEOUT", 0},
		"slow":            {Client{MaxTime: brief}, s.stall, "DEBUGINFOD_MAXTIME", 0},
		"large":           {Client{MaxSize: 99}, s.whole, "DEBUGINFOD_MAXSIZE", 1},
		"large, unstated": {Client{MaxSize: 99}, send(s.data), "DEBUGINFOD_MAXSIZE", 1},
		"wrong file":      {Client{}, send(load(t, testenv.Fixture(t, "gcc-c-v4")).data), "wrong file", 1},
		"web page":        {Client{}, send([]byte("<html>Please log in")), "not an ELF file", 1},
		"empty":           {Client{}, send(nil), "unusable file", 1},
	} {
		t.Run(name, func(t *testing.T) {
			url, requests := serve(t, c.handler)
			client := &c.client
			client.URLs, client.CacheDir, client.Retries = []string{strings.Replace(url, "//", "//me:secret@", 1)}, t.TempDir(), 2
			_, err := client.Fetch(t.Context(), s.id)
			if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret") ||
				errors.Is(err, fs.ErrNotExist) || errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("got %v, want %q", err, c.want)
			}
			if c.requests != 0 && requests.Load() != c.requests || len(cached(client)) != 0 {
				t.Errorf("%d requests left %q; want %d and nothing", requests.Load(), cached(client), c.requests)
			}
		})
	}
}

func TestRetries(t *testing.T) {
	s := program(t)
	url, _ := serve(t, status(503), s.cut, s.whole)
	s.mustFetch(t, &Client{URLs: []string{url}, CacheDir: t.TempDir(), Retries: 2})
}

func TestOneGoodServerIsEnough(t *testing.T) {
	s := program(t)
	// The good server answers only once the one with the wrong file has been downloaded from.
	misled := make(chan struct{})
	good, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-misled:
			s.whole(w, r)
		case <-r.Context().Done():
		}
	})
	wrong, _ := serve(t, sample{s.id, []byte("junk")}.whole)
	hung, _ := serve(t, silent)
	missing, _ := serve(t, status(404))
	s.mustFetch(t, &Client{
		URLs: []string{"http://%", hung, missing, wrong, good}, CacheDir: t.TempDir(),
		Progress: func(url string, done, _ int64) {
			if strings.HasPrefix(url, wrong+"/") && done == 0 {
				close(misled)
			}
		},
	})
}

func TestMissesAreRemembered(t *testing.T) {
	s := program(t)
	url, requests := serve(t, status(404), status(404), s.whole)
	c := &Client{URLs: []string{url}, CacheDir: t.TempDir(), Retries: 2}
	missTwice := func(wantRequests int64) {
		t.Helper()
		for range 2 {
			if _, err := c.Fetch(t.Context(), s.id); !errors.Is(err, fs.ErrNotExist) || requests.Load() != wantRequests {
				t.Fatalf("got %v after %d requests; want a miss after %d", err, requests.Load(), wantRequests)
			}
		}
	}
	missTwice(1)
	must(0, os.Chtimes(cached(c)[0], time.Time{}, time.Now().Add(-601*time.Second)))
	missTwice(2)
	must(0, os.WriteFile(filepath.Join(c.CacheDir, "cache_miss_s"), []byte("0\n"), 0o600))
	s.mustFetch(t, c)
}

func TestAFailureIsNotAMiss(t *testing.T) {
	missing, _ := serve(t, status(404))
	broken, _ := serve(t, status(500))
	signed, requests := serve(t, status(404))
	c := &Client{URLs: []string{missing, "ima:enforcing", signed, "ima:ignore", broken}, CacheDir: t.TempDir()}
	_, err := c.Fetch(t.Context(), []byte{1})
	for _, want := range []string{missing + "/buildid/01/debuginfo: 404", signed + "/buildid/01/debuginfo: not asked", broken + "/buildid/01/debuginfo: 500"} {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%q lacks %q", err, want)
		}
	}
	if errors.Is(err, fs.ErrNotExist) || len(cached(c)) != 0 || requests.Load() != 0 {
		t.Errorf("got %v, leaving %q", err, cached(c))
	}
}

func TestAWrongFileInTheCacheIsReplaced(t *testing.T) {
	s := program(t)
	url, _ := serve(t, s.whole)
	c := &Client{URLs: []string{url}, CacheDir: t.TempDir()}
	must(0, os.WriteFile(s.mustFetch(t, c), []byte("junk"), 0o600))
	s.mustFetch(t, c)
}

func TestFileURL(t *testing.T) {
	s, root := program(t), t.TempDir()
	dir := filepath.Join(root, "buildid", fmt.Sprintf("%x", s.id))
	must(0, os.MkdirAll(dir, 0o700))
	must(0, os.WriteFile(filepath.Join(dir, "debuginfo"), s.data, 0o600))
	s.mustFetch(t, &Client{URLs: []string{"file://" + root}, CacheDir: t.TempDir()})
}

func TestUnwritableCache(t *testing.T) {
	s := program(t)
	url, requests := serve(t, s.whole)
	file := filepath.Join(t.TempDir(), "file")
	must(0, os.WriteFile(file, nil, 0o600))
	temp, lateFailure := t.TempDir(), t.TempDir()
	must(0, os.MkdirAll(filepath.Join(lateFailure, fmt.Sprintf("%x", s.id), "debuginfo", "in the way"), 0o700))
	t.Setenv("TMPDIR", temp)
	c := &Client{URLs: []string{url}, CacheDir: file}
	s.mustFetch(t, c)
	if path := s.mustFetch(t, c); !strings.HasPrefix(path, temp) || requests.Load() != 1 {
		t.Errorf("got %s after %d requests", path, requests.Load())
	}
	must(0, os.RemoveAll(spareDir()))
	s.mustFetch(t, &Client{URLs: c.URLs, CacheDir: lateFailure})

	must(0, os.Chmod(spareDir(), 0o777)) // so another user may have put the file there
	if path := s.mustFetch(t, c); strings.HasPrefix(path, spareDir()+"/") || s.mustFetch(t, c) != path {
		t.Errorf("got %s", path)
	}
	t.Setenv("TMPDIR", temp+"/absent")
	if _, err := c.Fetch(t.Context(), s.id); !strings.Contains(fmt.Sprint(err), "cannot write to the cache") || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestRefusalsAreRememberedForTheSameRequest(t *testing.T) {
	s := program(t)
	url, requests := serve(t, status(403), s.whole)
	c := &Client{URLs: []string{url}, CacheDir: t.TempDir(), Retries: 2}
	for range 2 {
		_, err := (&Client{URLs: c.URLs, CacheDir: c.CacheDir}).Fetch(t.Context(), s.id)
		if !strings.Contains(fmt.Sprint(err), "403 Forbidden") || errors.Is(err, fs.ErrNotExist) || requests.Load() != 1 {
			t.Errorf("got %v after %d requests", err, requests.Load())
		}
	}
	c.Header = http.Header{"Authorization": {"Bearer new"}}
	s.mustFetch(t, c)
}

// A cache outlives the release that wrote it. The first line is what sha256sum gives for "[file:///nowhere] map[]".
func TestAStoredRefusalIsRead(t *testing.T) {
	const replies = "3b9716be9dd2ec162ec0fe5441764cb4138e67194a639ffc8211f01047844245\nfile:///nowhere/buildid/0102/debuginfo: 403 Forbidden"
	c := &Client{URLs: []string{"file:///nowhere"}, CacheDir: t.TempDir()}
	if err := os.CopyFS(c.CacheDir, fstest.MapFS{"0102/debuginfo": {}, "0102/debuginfo.replies": {Data: []byte(replies)}}); err != nil {
		t.Fatal(err)
	}
	if _, err := c.Fetch(t.Context(), []byte{1, 2}); !strings.Contains(fmt.Sprint(err), "403 Forbidden when last asked") {
		t.Errorf("got %v", err)
	}
}

func TestNoTokenShows(t *testing.T) {
	var sent atomic.Bool
	url, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		sent.Store(strings.Contains(user+password+r.RequestURI, "s3cret") && strings.HasSuffix(r.URL.Path, "/buildid/01/debuginfo"))
		if strings.Contains(r.URL.Path, "moved") {
			http.Redirect(w, r, "http://s3cret%/", http.StatusFound)
			return
		}
		if strings.Contains(r.URL.Path, "echo") {
			conn, _, _ := http.NewResponseController(w).Hijack()
			fmt.Fprint(conn, r.RequestURI, "\r\n")
			conn.Close()
			return
		}
		if _, name, ok := strings.Cut(r.URL.Path, "/header/"); ok {
			name, _, _ = strings.Cut(name, "/")
			conn, _, _ := http.NewResponseController(w).Hijack()
			fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\n%s: %s\r\n\r\n", name, r.RequestURI)
			conn.Close()
			return
		}
		w.Write([]byte("junk"))
	})
	host := strings.TrimPrefix(url, "http://")
	for pattern, isValid := range map[string]bool{
		"s3cret@HOST": true, "http://me:s3cret@HOST": true, "HOST/s3cret/": true, "HOST?token=s3cret": true, "HOST/s3cret/moved": true,
		"HOST/s3cret/echo": true, "me:s3cret/x@HOST": false, "HOST/s3cret@x": false, "s3cret%@HOST": false, "me:x@HOST/s3cret@x": false,
		"HOST/s3cret%40x": true, "HOST/s3cret/header/Content-Length": true, "HOST/s3cret/header/Transfer-Encoding": true,
	} {
		sent.Store(false)
		var shown string
		c := &Client{URLs: []string{strings.Replace(pattern, "HOST", host, 1)}, CacheDir: t.TempDir(), Progress: func(url string, _, _ int64) { shown = url }}
		if _, err := c.Fetch(t.Context(), []byte{1}); strings.Contains(shown+err.Error(), "s3cret") || sent.Load() != isValid {
			t.Errorf("%s: got %v, with progress from %q; the token was sent: %t", pattern, err, shown, sent.Load())
		}
	}
}

func TestARedirectPassesOnNoToken(t *testing.T) {
	s := program(t)
	mirror, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(fmt.Sprint(r.Header), "s3cret") {
			t.Errorf("the mirror got %v", r.Header)
		}
		w.Write(s.data)
	})
	url, _ := serve(t, http.RedirectHandler(mirror, http.StatusFound).ServeHTTP)
	s.mustFetch(t, &Client{URLs: []string{url + "/s3cret?token=s3cret"}, CacheDir: t.TempDir()})
}

func TestCancel(t *testing.T) {
	s := program(t)
	url, _ := serve(t, s.stall)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	c := &Client{URLs: []string{url}, CacheDir: t.TempDir(), Retries: 2, Progress: func(string, int64, int64) { cancel() }}
	if _, err := c.Fetch(ctx, s.id); !errors.Is(err, context.Canceled) || len(cached(c)) != 0 {
		t.Errorf("got %v, leaving %q", err, cached(c))
	}
}
