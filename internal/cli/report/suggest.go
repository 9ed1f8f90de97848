package report

import (
	"errors"
	"fmt"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/loader"
)

// withNearNames adds to the error for an unknown name why the file may not describe it, and then "did you mean"
// and similar names. It returns any other err as it is.
func withNearNames(err error, f *loader.File, name string) error {
	if errors.Is(err, work.ErrUnknownName) {
		err = withCause(err, f)
	}
	return withSuggestions(err, f, name)
}

// withCause adds to the error for a type or variable that was not found how the program's build leaves some out.
func withCause(err error, f *loader.File) error {
	switch c, failure := whyIncomplete(f); {
	case failure != nil:
		return fmt.Errorf("%w; cannot tell how the file was compiled: %w", err, failure)
	case c != cause{}:
		return fmt.Errorf("%w; %s: %s", err, c.message, c.remedy)
	}
	return err
}

func withSuggestions(err error, f *loader.File, name string) error {
	if !errors.Is(err, work.ErrUnknownName) {
		return err
	}
	near, failure := f.Suggest(name)
	if failure != nil {
		return fmt.Errorf("%w; cannot look for near names: %w", err, failure)
	}
	return fmt.Errorf("%w%s", err, text.DidYouMean(near))
}

// withNearTypes is withNearNames for a type, or a path to a member of one. File.Suggest offers only types
// for a name that starts with a keyword and does not end in "()".
func withNearTypes(err error, f *loader.File, name string) error {
	return withNearNames(err, f, "struct "+strings.TrimSuffix(name, "()"))
}

// withNearFunctions is withNearNames for a function. File.Suggest offers only functions for a name that
// ends in "()".
func withNearFunctions(err error, f *loader.File, name string) error {
	return withSuggestions(err, f, name+"()")
}
