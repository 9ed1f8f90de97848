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

// runAs stands in for addr2line or llvm-symbolizer.
func runAs(tool dropin.Tool, args []string, console *console) error {
	console.prefix = string(tool)
	args, err := expandAll(args)
	if err != nil {
		return err
	}
	out := text.NewWriter(os.Stdout, false, func(err error) { console.say(err.Error()) })
	host := dropin.Host{In: os.Stdin, Out: out, Version: version(), Opener: console.quietOpener()}
	status, err := tool.Run(args, host)
	if err := out.Flush(); err != nil {
		console.fail(fmt.Errorf("standard output: cannot write: %w", work.WithoutPath(err)))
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
	opener := c.opener(loader.Config{})
	opener.Searched = func(search *locate.Search) {
		switch {
		case search.Abort != nil:
			c.notice(search.Abort.Error())
		case search.Found == nil && (search.Kind != locate.DebugFile || search.Refused):
			c.notice(fmt.Sprintf("%s: a %s is missing; dwarfdump --explain says more", search.Owner, search.Kind))
		}
	}
	return opener
}
