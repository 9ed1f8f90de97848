package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/cli/mapped"
	"github.com/dwarfdump/dwarfdump/internal/file/locate"
	"github.com/dwarfdump/dwarfdump/loader"
	"github.com/dwarfdump/dwarfdump/loader/debuginfod"
)

// opener returns an Opener that asks debuginfod for debug files. A missing companion file does not stop
// it. The caller sets Searched, to tell the user.
func (c *console) opener(config loader.Config) mapped.Opener {
	config.AllowMissing, config.Fetch = true, c.fetcher()
	return mapped.Opener{Config: config}
}

// maxPathsShown is how many lines of tried paths a message has at most.
const maxPathsShown = 4

// linesOf returns the lines of the message for err. If err says only that a companion file is missing, they
// are a summary and then the paths that were tried: first those of refused files, then those of absent ones.
func linesOf(err error) []string {
	search, ok := errors.AsType[*locate.Search](err)
	if missing, public := errors.AsType[*loader.MissingError](err); public {
		ok = true
		search = &locate.Search{Kind: locate.Kind(missing.Kind), Owner: missing.For, Name: missing.Name, ID: missing.ID}
		for _, a := range missing.Tried {
			search.Tried = append(search.Tried, locate.Attempt(a))
		}
	}
	if !ok || len(search.Tried) == 0 || err.Error() != search.Error() {
		return []string{err.Error()}
	}
	var refused, absent []string
	for _, a := range search.Tried {
		line := "  tried " + a.Path + ": " + a.Refusal
		if a.Refusal == locate.Absent {
			absent = append(absent, line)
		} else {
			refused = append(refused, line)
		}
	}
	paths := slices.Concat(refused, absent)
	if len(paths) > maxPathsShown {
		const shown = maxPathsShown - 1
		paths = append(paths[:shown], fmt.Sprintf("  and %d more places, which --explain lists", len(paths)-shown))
	}
	return slices.Insert(paths, 0, search.Summary())
}

// fetcher returns a loader.Config.Fetch that asks the debuginfod servers of the environment and shows
// progress. It returns nil if there are no servers.
func (c *console) fetcher() func(context.Context, []byte) (string, error) {
	client, _ := debuginfod.FromEnv() // if a setting is bad, client.Fetch returns that error
	if client == nil {
		return nil
	}
	client.Progress = func(url string, done, total int64) {
		if total > 0 {
			c.setActivity(fmt.Sprintf("%d%% of %d MiB from %s", 100*done/total, (total+1<<20-1)>>20, url))
		} else {
			c.setActivity(fmt.Sprintf("%d MiB from %s", done>>20, url))
		}
	}
	return func(ctx context.Context, buildID []byte) (path string, err error) {
		c.setActivity(fmt.Sprintf("asking debuginfod for %x", buildID))
		defer c.setActivity("reading")
		c.interruptibly(ctx, func(ctx context.Context) { path, err = client.Fetch(ctx, buildID) })
		return path, err
	}
}
