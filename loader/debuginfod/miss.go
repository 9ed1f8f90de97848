package debuginfod

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"
)

// repliesPath names a file that elfutils does not have: Client.requestDigest, a newline, and what each server
// replied. An empty file alone cannot tell a 404 from a refusal, which a new token or another server may end.
func (e cacheEntry) repliesPath() string { return e.path() + ".replies" }

// rememberMiss records that no server sent the file, or none a file with more than symbols. Failing to do so
// only costs another query, so it reports no error.
func (e cacheEntry) rememberMiss(replies string, isAbsent bool) {
	if os.MkdirAll(e.dir(), 0o700) != nil {
		return
	}
	// Create the empty file, or renew its time. A file that another process has just fetched must not be emptied.
	if f, err := os.OpenFile(e.path(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		f.Close()
	}
	info, err := os.Stat(e.path())
	isEmpty := err == nil && info.Size() == 0
	if isEmpty {
		os.Chtimes(e.path(), time.Time{}, time.Now())
	}
	if isEmpty && isAbsent {
		os.Remove(e.repliesPath())
	} else {
		os.WriteFile(e.repliesPath(), []byte(e.requestDigest+"\n"+replies), 0o600)
	}
}

// timeLeft returns for how much longer the record of a miss holds.
func (e cacheEntry) timeLeft(record fs.FileInfo) time.Duration {
	return missTime.read(e.cacheDir) - time.Since(record.ModTime()).Abs()
}

// recentReplies returns the two parts of the file at repliesPath, or nothing if it is absent or too old.
func (e cacheEntry) recentReplies() (requestDigest, replies string) {
	if info, err := os.Stat(e.repliesPath()); err == nil && e.timeLeft(info) > 0 {
		text, _ := os.ReadFile(e.repliesPath())
		requestDigest, replies, _ = strings.Cut(string(text), "\n")
	}
	return requestDigest, replies
}

// recentMiss returns the error that the entry's empty file stands for, or nil if the servers should be asked again.
func (e cacheEntry) recentMiss(empty fs.FileInfo) error {
	wait := e.timeLeft(empty)
	advice := fmt.Sprintf(" when last asked; to ask again, wait %v or remove %s", wait.Round(time.Second), e.path())
	switch digest, replies := e.recentReplies(); {
	case wait <= 0:
	case digest == "":
		return notFoundError("no server had the file" + advice)
	case digest == e.requestDigest:
		return errors.New(replies + advice)
	}
	return nil
}
