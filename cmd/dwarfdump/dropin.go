package main

import (
	"fmt"
	"os"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/cli/dropin"
	"github.com/dwarfdump/dwarfdump/internal/cli/mapped"
	"github.com/dwarfdump/dwarfdump/internal/file/locate"
	"github.com/dwarfdump/dwarfdump/loader"
)

// runAs stands in for addr2line or llvm-symbolizer, which was called by the given name.
func runAs(tool dropin.Tool, name string, args []string, console *console) error {
	console.prefix = string(tool)
	args, err := expandAll(args)
	if err != nil {
		return err
	}
	out := text.NewWriter(os.Stdout, false, func(err error) { console.say(err.Error()) })
	host := dropin.Host{
		Name: name, In: os.Stdin, Out: out, IsTerminal: isScreen(os.Stdout),
		Notice: console.notice, Version: version(), Opener: console.quietOpener(),
	}
	status, err := tool.Run(args, host)
	if err := out.Flush(); err != nil {
		console.fail(fmt.Errorf("standard output: cannot write: %w", work.WithoutPath(err)))
	}
	if status > 1 { // that of the hidden tool, which has done the whole run
		os.Exit(status)
	}
	if status != 0 {
		console.failed.Store(true)
	}
	return err
}

// quietOpener returns an Opener that says little about missing companions. A symbolizer's messages land in
// the middle of the report of the program that runs it, such as a sanitizer. So a debug file that simply
// does not exist, as for most system libraries, is not mentioned at all.
func (c *console) quietOpener() mapped.Opener {
	opener := c.opener(loader.Config{DebugDirs: []string{locate.DefaultDebugDir}})
	opener.Searched = func(search *locate.Search) {
		switch {
		case search.Abort != nil:
			c.notice(search.Abort.Error())
		case search.CanFetch() && search.Symbols == nil: // a server has failed, which is more than a miss
			c.notice(search.Owner + ": debuginfod: " + search.Tried[len(search.Tried)-1].Refusal)
		case search.Found == nil && (search.Kind != locate.DebugFile || search.Refused):
			c.notice(fmt.Sprintf("%s: a %s is missing; dwarfdump --explain says more", search.Owner, search.Kind))
		}
	}
	return opener
}
