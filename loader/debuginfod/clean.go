package debuginfod

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"
)

// A cacheSetting is a file at the top of the cache that holds a number of seconds.
type cacheSetting struct {
	name      string
	byDefault time.Duration
}

var (
	missTime      = cacheSetting{"cache_miss_s", 10 * time.Minute}
	cleanInterval = cacheSetting{"cache_clean_interval_s", 24 * time.Hour} // its time of modification is that of the last cleaning
	maxUnusedAge  = cacheSetting{"max_unused_age_s", 7 * 24 * time.Hour}
)

// read returns the setting's value, or its default if the file cannot be read. As elfutils does,
// it creates an absent file, with the default in it.
func (c cacheSetting) read(cacheDir string) time.Duration {
	path := filepath.Join(cacheDir, c.name)
	if f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err == nil {
		fmt.Fprint(f, int64(c.byDefault.Seconds()))
		f.Close()
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return c.byDefault
	}
	value, err := parseSeconds(string(text))
	if err != nil {
		return c.byDefault
	}
	return value
}

// Cleaning touches nothing but what a debuginfod client stores, partial downloads included.
var (
	entryDirName = regexp.MustCompile(`^[0-9a-f]+$`)
	artifactName = regexp.MustCompile(`^(hdr-)?((debuginfo|executable)(\.\w+)?|(source|section)[-#].*)$`)
)

// clean removes from the whole cache the files that have been unused for maxUnusedAge, except those for
// e's build ID. It does so at most once in each cleanInterval. What it cannot remove stays until the next
// time, so it reports no error.
func (e cacheEntry) clean(ctx context.Context) {
	interval, age := cleanInterval.read(e.cacheDir), maxUnusedAge.read(e.cacheDir)
	stamp := filepath.Join(e.cacheDir, cleanInterval.name)
	info, err := os.Stat(stamp)
	if err != nil || interval < 0 || age < 0 || time.Since(info.ModTime()) < interval {
		return
	}
	now := time.Now()
	os.Chtimes(stamp, now, now) // first, so that other processes do not start too
	dirs, _ := os.ReadDir(e.cacheDir)
	for _, dir := range dirs {
		path := filepath.Join(e.cacheDir, dir.Name())
		if dir.IsDir() && entryDirName.MatchString(dir.Name()) && path != e.dir() && ctx.Err() == nil {
			cleanEntry(path, now.Add(-age))
		}
	}
}

// cleanEntry removes the files in dir that were last used before the cutoff. It removes dir too if
// that is then empty, and had not changed since the cutoff.
func cleanEntry(dir string, cutoff time.Time) {
	info, err := os.Stat(dir)
	if err != nil {
		return
	}
	unlock, ok := tryLock(dir)
	if !ok {
		return // a download is under way
	}
	defer unlock()
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		path := filepath.Join(dir, file.Name())
		used, err := lastUse(path)
		if err == nil && file.Type().IsRegular() && artifactName.MatchString(file.Name()) && !used.After(cutoff) {
			os.Remove(path)
		}
	}
	if !info.ModTime().After(cutoff) { // a newer directory may be about to be filled
		os.Remove(dir)
	}
}
