// Package debuginfod fetches debug files by build ID from debuginfod servers,
// into the cache that elfutils and gdb use. Give [Client.Fetch] to the loader
// as its Config.Fetch.
//
// It is apart from the loader so that only programs that want the network link
// net/http. Of this module it imports only internal/object.
package debuginfod

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"time"
)

// A Client fetches from a list of servers. It is safe for concurrent use, and
// any number of processes may share its cache.
type Client struct {
	// URLs are the servers' prefixes: http, https or file. Servers between the
	// words "ima:enforcing" and "ima:ignore" are not asked, because the Client
	// cannot check IMA signatures.
	URLs []string

	// CacheDir holds the files that were fetched. It is required, and is
	// created when first needed. The Client does not remove old files.
	CacheDir string

	// Timeout is how long a server may take over each 100 KiB of a file, the
	// first included. Zero means no limit.
	Timeout time.Duration

	// MaxTime is how long a download may take once it has begun. Zero means no limit.
	MaxTime time.Duration

	// MaxSize is the largest file to download, in bytes. Zero means no limit.
	MaxSize int64

	// Retries is how many more times a server is asked after a broken
	// connection or a status of 500 or above.
	Retries int

	// Header is added to each request.
	Header http.Header

	// Progress, if not nil, is called on Fetch's goroutine as a download begins
	// and each time it advances. total is -1 if the server gave no size.
	Progress func(url string, done, total int64)
}

// maxIDSize is the longest build ID that elfutils accepts.
const maxIDSize = 64

// Fetch returns the path in the cache of the debug file or supplementary file
// that has the given ID. Unless the file is there already, it asks all servers
// at once and downloads from the first that has it, turning to the others if
// that fails. A file with another ID is never returned or kept.
//
// If every server says that it has no such file, the error matches
// [fs.ErrNotExist], and the servers are not asked again for the number of
// seconds in the cache's cache_miss_s file, by default 600.
func (c *Client) Fetch(ctx context.Context, buildID []byte) (path string, err error) {
	if path, err = c.fetch(ctx, buildID); err != nil {
		return "", fmt.Errorf("debuginfod: %w", err)
	}
	return path, nil
}

func (c *Client) fetch(ctx context.Context, id []byte) (string, error) {
	switch {
	case len(id) == 0 || len(id) > maxIDSize:
		return "", fmt.Errorf("a build ID of %d bytes is not valid", len(id))
	case c.CacheDir == "":
		return "", errors.New("no cache directory is set")
	}
	entry := cacheEntry{c.CacheDir, id}
	if entry.verify(entry.path()) == nil {
		return entry.path(), nil
	}
	if wait := entry.missRemaining(); wait > 0 {
		return "", notFoundError(fmt.Sprintf("no server had the file when last asked; to ask again, wait %v or remove %s", wait.Round(time.Second), entry.path()))
	}
	servers := c.servers(id)
	if len(servers) == 0 {
		return "", errors.New("no server is set")
	}
	for ctx.Err() == nil {
		left := slices.DeleteFunc(slices.Clone(servers), func(s *server) bool { return s.tries == 0 })
		if len(left) == 0 {
			return "", failure(servers, entry)
		}
		t := c.race(ctx, left)
		if t == nil {
			continue
		}
		err := entry.store(t)
		t.close()
		if err == nil {
			return entry.path(), nil
		}
		if _, ok := errors.AsType[cacheError](err); ok {
			return "", err // no other server would do better
		}
		t.server.fail(err)
	}
	return "", ctx.Err()
}

// failure returns the error for a file that no server supplied, and remembers a miss.
func failure(servers []*server, entry cacheEntry) error {
	var reasons []string
	missing := true
	for _, s := range servers {
		reasons = append(reasons, fmt.Sprintf("%s: %v", s.name, s.err))
		missing = missing && s.err == statusError(http.StatusNotFound)
	}
	message := strings.Join(reasons, "; ")
	if !missing {
		return errors.New(message)
	}
	entry.rememberMiss()
	return notFoundError(message)
}

type notFoundError string

func (e notFoundError) Error() string { return string(e) }
func (notFoundError) Unwrap() error   { return fs.ErrNotExist }
