// Package bridge lets the command make a loader.File of a program that it opened in its own
// way, without that way being part of the public API.
package bridge

import "github.com/dwarfdump/dwarfdump/internal/program"

// Functions are the unexported functions of package loader that the command needs. They are
// generic because loader imports this package, and so its types cannot be named here.
type Functions[Config, File any] struct {
	Options func(Config) program.Options
	NewFile func(Config, *program.Program) *File
}

// Loader is a Functions[loader.Config, loader.File], set when loader is initialized.
var Loader any
