// Package debuginfod downloads debug files from debuginfod servers, which serve them over HTTP by
// build ID. It keeps them in the cache on disk that elfutils and gdb use.
//
// To let package loader download what it cannot find on disk, give it [Client.Fetch]:
//
//	var config loader.Config
//	if client, _ := debuginfod.FromEnv(); client != nil { // nil without DEBUGINFOD_URLS
//		config.Fetch = client.Fetch
//	}
//	f, err := config.Open(ctx, path)
//
// This is a package of its own so that only programs that want the network link net/http.
package debuginfod

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"time"
)

// A Client downloads from a list of servers into a cache. Make one with [FromEnv], or set at least
// URLs and CacheDir. It is safe for concurrent use, and any number of processes may share its cache.
type Client struct {
	// URLs are the servers, such as "https://debuginfod.example.org". The scheme is http, https or
	// file; without one it is http.
	//
	// As in DEBUGINFOD_URLS, the element "ima:enforcing" demands signed files from the servers that
	// follow, up to "ima:ignore". The Client cannot check IMA signatures, so it does not ask those
	// servers.
	URLs []string

	// CacheDir is the directory for downloaded files. It is required, and is created when first
	// needed. As elfutils does, Fetch once a day removes the files that have not been read for a week.
	// To change those times, write a number of seconds to the files cache_clean_interval_s and
	// max_unused_age_s in this directory.
	CacheDir string

	// Timeout is how long a server may take to send each 100 KiB of a file. For the first 100 KiB it
	// counts from the request. Zero means no limit.
	Timeout time.Duration

	// MaxTime is how long a download may take once it has begun. Zero means no limit.
	MaxTime time.Duration

	// MaxSize is the size of the largest file to download, in bytes. For a larger one, the error
	// matches loader.ErrTooLarge. Zero means no limit.
	MaxSize int64

	// Retries is how many more times a server is asked after a broken
	// connection or a status of 500 or above.
	Retries int

	// Header is added to each request. A "Host" in it replaces the host that the request names.
	Header http.Header

	// Progress, if not nil, is called on Fetch's goroutine when a download begins and each time it
	// advances. done and total count bytes; total is -1 if the server gave no size. url has any
	// password hidden.
	Progress func(url string, done, total int64)

	badSetting error // the error of a variable that FromEnv could not read; it fails each download
}

// maxIDSize is the longest build ID that elfutils accepts.
const maxIDSize = 64

// Fetch returns the path in the cache of the debug file or supplementary file that has the given build
// ID. If the file is not there yet, Fetch asks all servers at once and downloads from the first that
// has it, turning to the others if that fails. Calls that want one file at the same time normally
// download it once.
//
// A download is kept only if it is complete, has the right ID and holds debug information. If ctx
// ends, no partial file stays behind.
//
// If every server says that it has no such file, the error matches [fs.ErrNotExist]. The cache
// remembers that, and the servers are not asked again for 600 seconds. To change that time,
// write a number of seconds to the file cache_miss_s in CacheDir.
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
	defer entry.clean(ctx)
	found, err := entry.lookUp(ctx)
	if found || err != nil {
		return entry.path(), err
	}
	if c.badSetting != nil {
		return "", c.badSetting
	}
	return entry.path(), c.exclusively(ctx, entry, func() error {
		found, err := entry.lookUp(ctx) // another goroutine or process may have downloaded it meanwhile
		if found || err != nil {
			return err
		}
		return c.download(ctx, entry)
	})
}

// download asks the servers for the entry's file, and stores it in the cache. It gives up when every server
// has used up its tries, or ctx ends.
func (c *Client) download(ctx context.Context, entry cacheEntry) error {
	servers := c.servers(entry.id)
	if len(servers) == 0 {
		return errors.New("no server is set")
	}
	for ctx.Err() == nil {
		left := slices.DeleteFunc(slices.Clone(servers), func(s *server) bool { return s.tries == 0 })
		if len(left) == 0 {
			return allServersFailed(servers, entry)
		}
		t := c.askAll(ctx, left)
		if t == nil {
			continue
		}
		err := entry.store(ctx, t)
		t.close()
		if _, isLocal := errors.AsType[cacheError](err); isLocal || err == nil {
			return err // done, or the cache failed, which another server would not mend
		}
		t.server.fail(err)
	}
	return ctx.Err()
}

// allServersFailed returns the error for a file that no server supplied, which lists each server's reason. If
// all answered 404, it records the miss in the cache.
func allServersFailed(servers []*server, entry cacheEntry) (err error) {
	missing := true
	for i, s := range servers {
		if i == 0 {
			err = fmt.Errorf("%s: %w", s.name, s.err)
		} else {
			err = fmt.Errorf("%w; %s: %w", err, s.name, s.err)
		}
		missing = missing && s.err == statusError(http.StatusNotFound)
	}
	if !missing {
		return err
	}
	entry.rememberMiss()
	return notFoundError(err.Error())
}

// A notFoundError says that no server has the file.
type notFoundError string

func (e notFoundError) Error() string { return string(e) }
func (notFoundError) Unwrap() error   { return fs.ErrNotExist }
