package debuginfod

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// FromEnv returns the Client that the variables of debuginfod-client-config(7) describe:
//
//	DEBUGINFOD_URLS          URLs, separated by spaces
//	DEBUGINFOD_CACHE_PATH    CacheDir
//	DEBUGINFOD_TIMEOUT       Timeout in seconds; 90 by default
//	DEBUGINFOD_MAXTIME       MaxTime in seconds
//	DEBUGINFOD_MAXSIZE       MaxSize in bytes
//	DEBUGINFOD_RETRY_LIMIT   Retries; 2 by default
//	DEBUGINFOD_HEADERS_FILE  a file with a "Name: value" line for each Header
//
// The cache is by default ~/.debuginfod_client_cache if that exists, and
// otherwise debuginfod_client in $XDG_CACHE_HOME or ~/.cache. Without HOME, ~ is /.
//
// If DEBUGINFOD_URLS is empty, FromEnv returns a nil Client. The error is always nil. If a variable
// has a bad value, each [Client.Fetch] that has to download fails, but files in the cache can
// still be used.
func FromEnv() (*Client, error) {
	c := &Client{URLs: strings.Fields(os.Getenv("DEBUGINFOD_URLS")), Timeout: 90 * time.Second, Retries: 2}
	if len(c.URLs) == 0 {
		return nil, nil
	}
	c.CacheDir = cacheDir()
	c.badSetting = cmp.Or(
		fromEnv(&c.Timeout, "DEBUGINFOD_TIMEOUT", parseLimit),
		fromEnv(&c.MaxTime, "DEBUGINFOD_MAXTIME", parseLimit),
		fromEnv(&c.MaxSize, "DEBUGINFOD_MAXSIZE", parseBytes),
		fromEnv(&c.Retries, "DEBUGINFOD_RETRY_LIMIT", parseRetries),
		fromEnv(&c.Header, "DEBUGINFOD_HEADERS_FILE", readHeaders),
	)
	return c, nil
}

// fromEnv sets *field from the variable of that name, unless the variable is blank.
func fromEnv[T any](field *T, name string, parse func(string) (T, error)) (err error) {
	if text := os.Getenv(name); strings.TrimSpace(text) != "" {
		if *field, err = parse(text); err != nil {
			// Not %w: an absent headers file would match fs.ErrNotExist, which means that no server has the file.
			return fmt.Errorf("%s: %v", name, err)
		}
	}
	return nil
}

const byteOrderMark = "\ufeff"

var leadingNumber = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)`)

// parseNumber parses the number that text starts with, and returns the rest. Like elfutils, most
// callers ignore that rest, so "30s" is 30.
func parseNumber(text string) (n float64, rest string, err error) {
	text = strings.TrimSpace(strings.TrimPrefix(text, byteOrderMark))
	number := leadingNumber.FindString(text)
	if n, err = strconv.ParseFloat(number, 64); err != nil {
		return 0, "", fmt.Errorf("%q is not a number", text)
	}
	const largest = 1 << 62
	return max(min(n, largest), -largest), text[len(number):], nil
}

func parseSeconds(text string) (time.Duration, error) {
	const longest = 1 << 32
	n, _, err := parseNumber(text)
	return time.Duration(max(min(n, longest), -longest) * float64(time.Second)), err
}

// parseLimit parses a time limit in seconds. A negative one becomes 0, which means no limit.
func parseLimit(text string) (time.Duration, error) {
	d, err := parseSeconds(text)
	return max(d, 0), err
}

// parseBytes parses a number of bytes. It refuses a suffix, because elfutils would silently take "1G"
// for one byte.
func parseBytes(text string) (int64, error) {
	n, rest, err := parseNumber(text)
	if err != nil || rest != "" {
		return 0, fmt.Errorf("%q is not a number of bytes", text)
	}
	return int64(max(n, 0)), nil
}

func parseRetries(text string) (int, error) {
	n, _, err := parseNumber(text)
	return int(max(min(n, math.MaxInt16), 0)), err
}

var headerLine = regexp.MustCompile(`^\s*([\w!$%&'*+.^|~-]+)\s*:\s*(\S.*?)\s*$`)

// readHeaders reads a file of "Name: value" lines. As elfutils does, it skips any other line, such as
// a comment.
func readHeaders(path string) (http.Header, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	header := http.Header{}
	for line := range strings.Lines(strings.TrimPrefix(string(text), byteOrderMark)) {
		if m := headerLine.FindStringSubmatch(line); m != nil {
			header.Add(m[1], m[2])
		}
	}
	return header, nil
}

// cacheDir returns the directory that elfutils would use. It does not call os.UserCacheDir, whose
// answer differs on some systems.
func cacheDir() string {
	if dir := os.Getenv("DEBUGINFOD_CACHE_PATH"); dir != "" {
		return dir
	}
	home, err := os.UserHomeDir()
	if err != nil {
		home = "/"
	}
	old := filepath.Join(home, ".debuginfod_client_cache")
	if _, err := os.Stat(old); err == nil {
		return old
	}
	return filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(home, ".cache")), "debuginfod_client")
}
