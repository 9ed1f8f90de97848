package debuginfod

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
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
// otherwise debuginfod_client in $XDG_CACHE_HOME or ~/.cache.
//
// If DEBUGINFOD_URLS is empty, FromEnv returns a nil Client and no error.
func FromEnv() (*Client, error) {
	c := &Client{URLs: strings.Fields(os.Getenv("DEBUGINFOD_URLS")), Timeout: 90 * time.Second, Retries: 2}
	if len(c.URLs) == 0 {
		return nil, nil
	}
	err := cmp.Or(
		fromEnv(&c.Timeout, "DEBUGINFOD_TIMEOUT", parseSeconds),
		fromEnv(&c.MaxTime, "DEBUGINFOD_MAXTIME", parseSeconds),
		fromEnv(&c.MaxSize, "DEBUGINFOD_MAXSIZE", parseCount),
		fromEnv(&c.Retries, "DEBUGINFOD_RETRY_LIMIT", parseRetries),
		fromEnv(&c.Header, "DEBUGINFOD_HEADERS_FILE", readHeaders),
	)
	if err == nil {
		c.CacheDir, err = cacheDir()
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

// fromEnv sets *field from a variable, unless that is empty.
func fromEnv[T any](field *T, name string, parse func(string) (T, error)) (err error) {
	if text := os.Getenv(name); text != "" {
		if *field, err = parse(text); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// parseCount parses a whole number. A negative one counts as zero.
func parseCount(text string) (int64, error) {
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not a whole number", text)
	}
	return max(n, 0), nil
}

func parseSeconds(text string) (time.Duration, error) {
	n, err := parseCount(text)
	return min(time.Duration(n), math.MaxInt64/time.Second) * time.Second, err
}

func parseRetries(text string) (int, error) {
	n, err := parseCount(text)
	return int(min(n, math.MaxInt16)), err
}

func readHeaders(path string) (http.Header, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	header := http.Header{}
	for i, line := range strings.Split(string(text), "\n") {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		name, value, ok := strings.Cut(line, ":")
		if !ok || name == "" || strings.ContainsAny(name, " \t") {
			// The line may hold a secret, so it is not quoted.
			return nil, fmt.Errorf(`%s:%d: the line is not of the form "Name: value"`, path, i+1)
		}
		header.Add(name, strings.TrimSpace(value))
	}
	return header, nil
}

// cacheDir follows elfutils on every system, which os.UserCacheDir would not.
func cacheDir() (string, error) {
	if dir := os.Getenv("DEBUGINFOD_CACHE_PATH"); dir != "" {
		return dir, nil
	}
	base := os.Getenv("XDG_CACHE_HOME")
	if home, err := os.UserHomeDir(); err == nil {
		old := filepath.Join(home, ".debuginfod_client_cache")
		if _, err := os.Stat(old); err == nil {
			return old, nil
		}
		base = cmp.Or(base, filepath.Join(home, ".cache"))
	} else if base == "" {
		return "", fmt.Errorf("DEBUGINFOD_CACHE_PATH is needed: %w", err)
	}
	return filepath.Join(base, "debuginfod_client"), nil
}
