package debuginfod

import (
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// setEnv leaves only the given NAME=value settings of those that FromEnv reads.
func setEnv(t *testing.T, settings ...string) {
	for _, name := range strings.Fields("URLS CACHE_PATH TIMEOUT MAXTIME MAXSIZE RETRY_LIMIT HEADERS_FILE") {
		t.Setenv("DEBUGINFOD_"+name, "")
	}
	t.Setenv("XDG_CACHE_HOME", "")
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
}

const someURL = "DEBUGINFOD_URLS=http://127.0.0.1"

func TestFromEnv(t *testing.T) {
	home, oldHome := t.TempDir(), t.TempDir()
	headers, oldCache := filepath.Join(home, "headers"), filepath.Join(oldHome, ".debuginfod_client_cache")
	must(0, os.WriteFile(headers, []byte("\ufeffx-token: a:b\r\n \t\n# a comment\n#Off: yes\nno header\nEmpty:\nX-Token: c"), 0o600))
	must(0, os.Mkdir(oldCache, 0o700))
	defaults := func(cache ...string) *Client {
		return &Client{URLs: []string{"http://127.0.0.1"}, CacheDir: filepath.Join(cache...), Timeout: 90 * time.Second, Retries: 2}
	}
	for _, c := range []struct {
		settings []string
		want     *Client
	}{
		{[]string{"DEBUGINFOD_URLS= ", "DEBUGINFOD_TIMEOUT=soon"}, nil},
		{[]string{someURL, "HOME=" + home}, defaults(home, ".cache", "debuginfod_client")},
		{[]string{someURL, "HOME=", "XDG_CACHE_HOME=xdg"}, defaults("xdg", "debuginfod_client")},
		{[]string{someURL, "HOME="}, defaults("/.cache", "debuginfod_client")},
		{
			[]string{someURL, "DEBUGINFOD_CACHE_PATH=here", "DEBUGINFOD_TIMEOUT=2.5", "DEBUGINFOD_MAXTIME= 30s", "DEBUGINFOD_RETRY_LIMIT=1.0"},
			&Client{URLs: []string{"http://127.0.0.1"}, CacheDir: "here", Timeout: 2500 * time.Millisecond, MaxTime: 30 * time.Second, Retries: 1},
		},
		{[]string{someURL, "HOME=" + oldHome, "XDG_CACHE_HOME=xdg"}, defaults(oldCache)},
		{
			[]string{"DEBUGINFOD_URLS= a  b ", "DEBUGINFOD_CACHE_PATH=here", "DEBUGINFOD_TIMEOUT=-1", "DEBUGINFOD_MAXTIME=7",
				"DEBUGINFOD_MAXSIZE=5000000000", "DEBUGINFOD_RETRY_LIMIT=0", "DEBUGINFOD_HEADERS_FILE=" + headers},
			&Client{URLs: []string{"a", "b"}, CacheDir: "here", MaxTime: 7 * time.Second, MaxSize: 5e9, Header: http.Header{"X-Token": {"a:b", "c"}}},
		},
	} {
		setEnv(t, c.settings...)
		if diff := cmp.Diff(c.want, must(FromEnv()), cmp.AllowUnexported(Client{})); diff != "" {
			t.Errorf("%q:\n%s", c.settings, diff)
		}
	}
}

func TestABadSettingFailsOnlyADownload(t *testing.T) {
	s, cache := program(t), t.TempDir()
	url, requests := serve(t, s.whole)
	s.mustFetch(t, &Client{URLs: []string{url}, CacheDir: cache})
	for setting, want := range map[string]string{
		"DEBUGINFOD_MAXSIZE=1G":                        `DEBUGINFOD_MAXSIZE: "1G" is not a number of bytes`,
		"DEBUGINFOD_TIMEOUT=soon":                      `DEBUGINFOD_TIMEOUT: "soon" is not a number`,
		"DEBUGINFOD_HEADERS_FILE=" + cache + "/absent": "DEBUGINFOD_HEADERS_FILE: open ",
	} {
		setEnv(t, "DEBUGINFOD_URLS="+url, "DEBUGINFOD_CACHE_PATH="+cache, setting)
		c := must(FromEnv())
		s.mustFetch(t, c)
		_, err := c.Fetch(t.Context(), []byte{1})
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, fs.ErrNotExist) || requests.Load() != 1 {
			t.Errorf("%s: got %v after %d requests", setting, err, requests.Load())
		}
	}
}
