//go:build unix

package debuginfod

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
)

// after answers with handler once gate is closed.
func after(gate <-chan struct{}, handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-gate:
			handler(w, r)
		case <-r.Context().Done():
		}
	}
}

func TestAStrippedFileIsNotKept(t *testing.T) {
	s, stripped := program(t), filepath.Join(t.TempDir(), "stripped")
	testenv.Run(t, "strip", "-o", stripped, testenv.Fixture(t, "gcc-c-v5"))
	useless := load(t, stripped)
	bad, _ := serve(t, useless.whole)
	c := &Client{URLs: []string{bad}, CacheDir: t.TempDir()}
	_, err := c.Fetch(t.Context(), s.id)
	if err == nil || !strings.Contains(err.Error(), "without debug information") || len(cached(c)) != 0 {
		t.Errorf("got %v, leaving %q", err, cached(c))
	}

	// The good server is the slower one.
	misled := make(chan struct{})
	good, _ := serve(t, after(misled, s.whole))
	release := sync.OnceFunc(func() { close(misled) })
	c.URLs, c.Progress = []string{bad, good}, func(string, int64, int64) { release() }
	path := s.mustFetch(t, c)

	must(0, os.WriteFile(path, useless.data, 0o600)) // as another client would keep it
	s.mustFetch(t, c)
}

func TestSymbolsWillDoUntilAServerHasMore(t *testing.T) {
	s, stripped := program(t), filepath.Join(t.TempDir(), "stripped")
	testenv.Run(t, "strip", "-g", "-o", stripped, testenv.Fixture(t, "gcc-c-v5"))
	symbols := load(t, stripped)
	poor, requests := serve(t, symbols.whole)
	down, _ := serve(t, status(503))
	good, _ := serve(t, s.whole)
	cache := t.TempDir()
	for _, url := range []string{poor, poor, down} {
		symbols.mustFetch(t, &Client{URLs: []string{url}, CacheDir: cache})
	}
	if requests.Load() != 1 {
		t.Errorf("%d requests", requests.Load())
	}
	s.mustFetch(t, &Client{URLs: []string{poor, good}, CacheDir: cache})
}

func TestConcurrentCallsDownloadOnce(t *testing.T) {
	const callers = 16
	s, cache := program(t), t.TempDir()
	started := make(chan struct{})
	url, requests := serve(t, after(started, s.whole))
	var begun, ended sync.WaitGroup
	begun.Add(callers)
	for range callers {
		ended.Go(func() {
			begun.Done()
			if _, err := (&Client{URLs: []string{url, url + "/"}, CacheDir: cache}).Fetch(t.Context(), s.id); err != nil {
				t.Error(err)
			}
		})
	}
	begun.Wait()
	close(started)
	ended.Wait()
	if requests.Load() != 1 {
		t.Errorf("%d requests", requests.Load())
	}
}

func TestCancellingOneCallSpoilsNoOther(t *testing.T) {
	s := program(t)
	url, _ := serve(t, s.stall, s.whole)
	underWay := make(chan struct{})
	signal := sync.OnceFunc(func() { close(underWay) })
	c := &Client{URLs: []string{url}, CacheDir: t.TempDir(), Progress: func(string, int64, int64) { signal() }}
	fetch := func(ctx context.Context) <-chan error {
		result := make(chan error, 1)
		go func() {
			_, err := c.Fetch(ctx, s.id)
			result <- err
		}()
		return result
	}
	firstCtx, cancelFirst := context.WithCancel(t.Context())
	first := fetch(firstCtx)
	<-underWay
	waitingCtx, cancelWaiting := context.WithCancel(t.Context())
	waiting, patient := fetch(waitingCtx), fetch(t.Context())
	cancelWaiting()
	waitingErr := <-waiting
	cancelFirst()
	firstErr, patientErr := <-first, <-patient
	if !errors.Is(waitingErr, context.Canceled) || !errors.Is(firstErr, context.Canceled) || patientErr != nil || len(cached(c)) != 1 {
		t.Errorf("got %v, %v and %v, leaving %q", waitingErr, firstErr, patientErr, cached(c))
	}
}

func TestTwoProcessesDownloadOnce(t *testing.T) {
	const childMark = "DWARFDUMP_TEST_CHILD"
	s := program(t)
	if os.Getenv(childMark) != "" {
		c := must(FromEnv())
		fmt.Println()
		s.mustFetch(t, c)
		return
	}
	url, requests := serve(t, s.whole)
	c := &Client{URLs: []string{url}, CacheDir: t.TempDir()}
	setEnv(t, "DEBUGINFOD_URLS="+url, "DEBUGINFOD_CACHE_PATH="+c.CacheDir, childMark+"=1")
	child := exec.CommandContext(t.Context(), must(os.Executable()), "-test.run=^"+t.Name()+"$")
	output := must(child.StdoutPipe())
	// The child starts in the middle of the download.
	start := sync.OnceFunc(func() {
		must(0, child.Start())
		must(output.Read(make([]byte, 1)))
		time.Sleep(4 * lockPoll)
	})
	c.Progress = func(string, int64, int64) { start() }
	path := s.mustFetch(t, c)
	var rest bytes.Buffer
	rest.ReadFrom(output)
	if err := child.Wait(); err != nil || requests.Load() != 1 || !slices.Equal(cached(c), []string{path}) {
		t.Errorf("got %v after %d requests, leaving %q\n%s", err, requests.Load(), cached(c), &rest)
	}
}

// agedCache returns a cache in which each path that has "01d" was last used a month ago.
func agedCache(t *testing.T, lastCleaned time.Duration, controls map[string]string) string {
	cache, monthAgo := t.TempDir(), time.Now().AddDate(0, -1, 0)
	for _, name := range []string{
		"01d1/debuginfo", "01d2/executable", "01d2/source##a.c", "01d3/debuginfo", "01d3/notes.txt",
		"01d-mine/debuginfo", "01d.txt", "beef/debuginfo", "beef/source##01d.c",
	} {
		path := filepath.Join(cache, name)
		must(0, os.MkdirAll(filepath.Dir(path), 0o700))
		must(0, os.WriteFile(path, []byte("x"), 0o600))
		must(0, os.Chtimes(path, time.Time{}, monthAgo)) // only the time of access counts
		if strings.Contains(name, "01d") {
			must(0, os.Chtimes(path, monthAgo, time.Time{}))
			must(0, os.Chtimes(filepath.Dir(path), monthAgo, monthAgo))
		}
	}
	for name, text := range controls {
		path := filepath.Join(cache, name)
		must(0, os.WriteFile(path, []byte(text), 0o600))
		must(0, os.Chtimes(path, time.Time{}, time.Now().Add(-lastCleaned)))
	}
	return cache
}

func TestCleaningMatchesElfutils(t *testing.T) {
	find, s := testenv.Tool(t, "debuginfod-find"), program(t)
	url, _ := serve(t, s.whole)
	list := func(cache string) (paths []string) {
		must(0, fs.WalkDir(os.DirFS(cache), ".", func(path string, _ fs.DirEntry, err error) error {
			if !strings.HasSuffix(path, "_s") && !strings.Contains(path, "/hdr-") {
				paths = append(paths, path)
			}
			return err
		}))
		return paths
	}
	const day = 24 * time.Hour
	for name, c := range map[string]struct {
		lastCleaned   time.Duration
		interval, age string
		removes       bool
	}{
		"due":         {2 * day, "86400", "604800", true},
		"not yet due": {day / 2, "86400", "604800", false},
		"always":      {time.Minute, "0\n", "604800\n", true},
		"long kept":   {2 * day, "86400", "6048000", false},
	} {
		controls := map[string]string{"cache_clean_interval_s": c.interval, "max_unused_age_s": c.age}
		ours, theirs := agedCache(t, c.lastCleaned, controls), agedCache(t, c.lastCleaned, controls)
		s.mustFetch(t, &Client{URLs: []string{url}, CacheDir: ours})
		setEnv(t, "DEBUGINFOD_URLS="+url, "DEBUGINFOD_CACHE_PATH="+theirs)
		must(0, exec.Command(find, "debuginfo", fmt.Sprintf("%x", s.id)).Run())
		if diff := cmp.Diff(list(theirs), list(ours)); diff != "" || slices.Contains(list(ours), "01d1") == c.removes {
			t.Errorf("%s: left %q\n%s", name, list(ours), diff)
		}
	}
}

func TestANewCacheGetsItsSettingFiles(t *testing.T) {
	s := program(t)
	url, _ := serve(t, s.whole)
	c := &Client{URLs: []string{url}, CacheDir: filepath.Join(t.TempDir(), "new")}
	s.mustFetch(t, c)
	for name, want := range map[string]string{"cache_clean_interval_s": "86400", "max_unused_age_s": "604800"} {
		if got := string(must(os.ReadFile(filepath.Join(c.CacheDir, name)))); got != want {
			t.Errorf("%s holds %q, want %q", name, got, want)
		}
	}
}
