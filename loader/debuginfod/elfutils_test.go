package debuginfod

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
)

// startDebuginfod runs elfutils' server, and returns its URL once it has all the samples.
func startDebuginfod(t *testing.T, samples ...sample) string {
	tool, dir := testenv.Tool(t, "debuginfod"), t.TempDir()
	for i, s := range samples {
		must(0, os.WriteFile(filepath.Join(dir, strconv.Itoa(i)), s.data, 0o600))
	}
	free := must(net.Listen("tcp", "127.0.0.1:0"))
	address := free.Addr().(*net.TCPAddr)
	free.Close()
	setEnv(t, "DEBUGINFOD_CACHE_PATH="+t.TempDir()) // and no servers for it to forward to
	server := exec.CommandContext(t.Context(), tool, "-F", "-p", strconv.Itoa(address.Port), "-d", filepath.Join(t.TempDir(), "db"), dir)
	must(0, server.Start())
	t.Cleanup(func() { server.Wait() })

	url := "http://" + address.String()
	for deadline := time.Now().Add(time.Minute); len(samples) > 0; time.Sleep(20 * time.Millisecond) {
		resp, err := http.Get(fmt.Sprintf("%s/buildid/%x/debuginfo", url, samples[0].id))
		if err == nil {
			resp.Body.Close()
			if resp.StatusCode == http.StatusOK {
				samples = samples[1:]
			}
		}
		if time.Now().After(deadline) {
			t.Fatalf("debuginfod did not come to serve the files: %v", err)
		}
	}
	return url
}

func TestWithElfutils(t *testing.T) {
	find := testenv.Tool(t, "debuginfod-find")
	s := program(t)
	supplementary := load(t, filepath.Join(filepath.Dir(testenv.Fixture(t, "gcc-c-v4-dwz-multi")), "common.debug"))
	url := startDebuginfod(t, s, supplementary)
	absent := []byte{1, 2, 3, 4, 5, 6, 7, 8}
	// Whichever client comes second is given this server, and must have no need of it.
	unneeded, requests := serve(t, status(500))
	theirs := func(url, cache string, id []byte) (string, error) {
		setEnv(t, "DEBUGINFOD_URLS="+url, "DEBUGINFOD_CACHE_PATH="+cache)
		out, err := exec.Command(find, "debuginfo", fmt.Sprintf("%x", id)).Output()
		return strings.TrimSpace(string(out)), err
	}

	for _, weFirst := range []bool{true, false} {
		c := &Client{URLs: []string{url}, CacheDir: t.TempDir()}
		theirURL := unneeded
		if !weFirst {
			c.URLs[0], theirURL = unneeded, url
			for _, id := range [][]byte{s.id, supplementary.id, absent} {
				theirs(url, c.CacheDir, id)
			}
		}
		for _, file := range []sample{s, supplementary} {
			ours := file.mustFetch(t, c)
			if path, err := theirs(theirURL, c.CacheDir, file.id); path != ours {
				t.Errorf("debuginfod-find gives %q, %v; we give %q", path, err, ours)
			}
		}
		if _, err := c.Fetch(t.Context(), absent); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("an absent file: got %v", err)
		}
		if path, err := theirs(theirURL, c.CacheDir, absent); err == nil {
			t.Errorf("debuginfod-find takes the miss for a file, %s", path)
		}
		if requests.Load() != 0 {
			t.Errorf("with our client first: %t, the second client did not use the cache", weFirst)
		}
	}

	_, err := (&Client{URLs: []string{url}, CacheDir: t.TempDir(), MaxSize: 99}).Fetch(t.Context(), s.id)
	if err == nil || !strings.Contains(err.Error(), "DEBUGINFOD_MAXSIZE") {
		t.Errorf("a file that is too large: got %v", err)
	}
}

// Each client in turn meets a refusal, and the other must not ask again.
func TestRefusalsMatchElfutils(t *testing.T) {
	find := testenv.Tool(t, "debuginfod-find")
	for _, code := range []int{400, 401, 403, 410} {
		url, requests := serve(t, status(code))
		setEnv(t, "DEBUGINFOD_URLS="+url, "DEBUGINFOD_CACHE_PATH="+t.TempDir())
		must(FromEnv()).Fetch(t.Context(), []byte{1, 1})
		exec.Command(find, "debuginfo", "0101").Run()
		exec.Command(find, "debuginfo", "0202").Run()
		must(FromEnv()).Fetch(t.Context(), []byte{2, 2})
		if requests.Load() != 2 {
			t.Errorf("%d: %d requests for two files", code, requests.Load())
		}
	}
}

func TestProxyMatchesElfutils(t *testing.T) {
	find := testenv.Tool(t, "debuginfod-find")
	url, _ := serve(t, status(404))
	proxy, proxied := serve(t, status(404))
	for _, settings := range []string{
		"ALL_PROXY=PROXY", "all_proxy=" + strings.TrimPrefix(proxy, "http://"), "all_proxy=PROXY ALL_PROXY=" + url,
		"ALL_PROXY=PROXY NO_PROXY=*", "ALL_PROXY=PROXY no_proxy=example.org,127.0.0.1", "ALL_PROXY=PROXY no_proxy=127.0.0.0/8",
		"ALL_PROXY=PROXY no_proxy=0.0.1", "ALL_PROXY=PROXY https_proxy=" + url,
	} {
		var counts [2]int64
		for i := range counts {
			all := "all_proxy= ALL_PROXY= no_proxy= NO_PROXY= http_proxy= HTTP_PROXY= https_proxy= " + strings.Replace(settings, "=PROXY", "="+proxy, 1)
			setEnv(t, append(strings.Fields(all), "DEBUGINFOD_URLS="+url, "DEBUGINFOD_CACHE_PATH="+t.TempDir())...)
			if i == 0 {
				exec.Command(find, "debuginfo", "0101").Run()
			} else {
				must(FromEnv()).Fetch(t.Context(), []byte{1, 1})
			}
			counts[i] = proxied.Swap(0)
		}
		if counts[0] != counts[1] {
			t.Errorf("%s: the proxy got %d requests from elfutils, and %d from us", settings, counts[0], counts[1])
		}
	}
}
