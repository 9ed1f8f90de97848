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
	"cmp"
	"context"
	"crypto/sha256"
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
	// max_unused_age_s in this directory. If it cannot be written to, downloads go to a private
	// directory in [os.TempDir].
	CacheDir string

	// Timeout is how long a server may take to send each 100 KiB of a file. For the first 100 KiB it
	// counts from the request. Zero means no limit.
	Timeout time.Duration

	// MaxTime is how long Fetch may take to get a file from the servers, retries included. Zero means no limit.
	MaxTime time.Duration

	// MaxSize is the size of the largest file to download, in bytes. For a larger one, the error
	// matches loader.ErrTooLarge. Zero means no limit.
	MaxSize int64

	// Retries is how many more times a server is asked after a broken
	// connection or a status such as 503.
	Retries int

	// Header is added to each request. A "Host" in it replaces the host that the request names.
	Header http.Header

	// Progress, if not nil, is called on Fetch's goroutine when a download begins and each time it
	// advances. done and total count bytes; total is -1 if the server gave no size. url lacks the
	// parts that may hold a token.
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
// A download is kept only if it is complete, has the right ID and holds debug information. A file with
// only a symbol table will do if no server has a better one. If ctx ends, no partial file stays behind.
//
// If every server says that it has no such file, the error matches [fs.ErrNotExist]. The cache
// remembers that, or a refusal such as 403, and the servers are not asked again for 600 seconds. To change
// that time, write a number of seconds to the file cache_miss_s in CacheDir.
//
// Errors name a server by its scheme, host and port alone, since the rest of a URL may hold a token.
func (c *Client) Fetch(ctx context.Context, buildID []byte) (path string, err error) {
	if path, err = c.fetch(ctx, cacheEntry{c.CacheDir, buildID, c.requestDigest()}); err != nil {
		return "", fmt.Errorf("debuginfod: %w", err)
	}
	return path, nil
}

// requestDigest identifies whom c asks and with which credentials, without revealing them.
func (c *Client) requestDigest() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, c.URLs, c.Header)))
}

func (c *Client) fetch(ctx context.Context, entry cacheEntry) (path string, err error) {
	switch {
	case len(entry.id) == 0 || len(entry.id) > maxIDSize:
		return "", fmt.Errorf("a build ID of %d bytes is not valid", len(entry.id))
	case c.CacheDir == "":
		return "", errors.New("no cache directory is set")
	}
	defer entry.clean(ctx)
	if path, err = entry.lookUpWithSpare(ctx); path != "" || err != nil {
		return path, err
	}
	if err = c.badSetting; err == nil {
		limited, cancel := c.withMaxTime(ctx)
		defer cancel()
		err = c.exclusively(limited, entry, func() (err error) {
			if path, err = entry.lookUpWithSpare(limited); path == "" && err == nil { // nobody has downloaded it meanwhile
				path, err = c.download(limited, entry)
			}
			return err
		})
		if err != nil && limited.Err() != nil {
			err = cmp.Or(ctx.Err(), context.Cause(limited))
		}
	}
	if err != nil && ctx.Err() == nil {
		for _, e := range entry.withSpare() {
			if e.verify(ctx, e.path()) == errOnlySymbols {
				return e.path(), nil
			}
		}
	}
	return path, err
}

// withMaxTime returns a context that ends after c.MaxTime. Its cause is not context.DeadlineExceeded, which
// would tell the caller that its own context had ended.
func (c *Client) withMaxTime(ctx context.Context) (context.Context, context.CancelFunc) {
	if c.MaxTime <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, c.MaxTime, fmt.Errorf("no server sent the file within %v (DEBUGINFOD_MAXTIME)", c.MaxTime))
}

// download asks the servers for the entry's file, and stores it in the cache, or in the spare cache if that
// fails. It gives up when every server has used up its tries, or ctx ends.
func (c *Client) download(ctx context.Context, entry cacheEntry) (path string, err error) {
	servers := c.servers(entry.id)
	if len(servers) == 0 {
		return "", errors.New("no server is set")
	}
	var unwritable error // why the cache itself is not used
	for ctx.Err() == nil {
		left := slices.DeleteFunc(slices.Clone(servers), func(s *server) bool { return s.tries == 0 })
		if len(left) == 0 {
			return "", allServersFailed(servers, entry)
		}
		t := c.askAll(ctx, left)
		if t == nil {
			continue
		}
		err := entry.store(ctx, t)
		if isCacheError(err) && unwritable == nil && ctx.Err() == nil {
			unwritable = err
			if entry, err = entry.makeSpare(); err == nil && t.done > 0 { // the start of the file is lost
				t.close()
				continue
			} else if err == nil {
				err = entry.store(ctx, t)
			}
		}
		t.close()
		switch {
		case err == nil:
			entry.clean(ctx) // it may be the spare cache
			return entry.path(), nil
		case isCacheError(err) && ctx.Err() == nil: // another server would not mend that
			return "", fmt.Errorf("cannot write to the cache: %w; nor to the temporary directory: %w", unwritable, err)
		}
		t.server.fail(err)
	}
	return "", ctx.Err()
}

// allServersFailed returns the error for a file that no server supplied, which lists each server's reason. If
// every server gave a reply that it would give again, it records that in the cache.
func allServersFailed(servers []*server, entry cacheEntry) (err error) {
	missing, settled := true, true
	for i, s := range servers {
		if i == 0 {
			err = fmt.Errorf("%s: %w", s.name, s.err)
		} else {
			err = fmt.Errorf("%w; %s: %w", err, s.name, s.err)
		}
		status, _ := errors.AsType[statusError](s.err)
		missing = missing && status == http.StatusNotFound
		settled = settled && (status.isRefusal() || s.err == errOnlySymbols)
	}
	if settled {
		entry.rememberMiss(err.Error(), missing)
	}
	if missing {
		return notFoundError(err.Error())
	}
	return err
}

// A notFoundError says that no server has the file.
type notFoundError string

func (e notFoundError) Error() string { return string(e) }
func (notFoundError) Unwrap() error   { return fs.ErrNotExist }
