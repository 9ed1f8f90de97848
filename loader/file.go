// Package loader opens an ELF file and returns one [dwarf.Data] in which every unit is
// reachable and every name, reference, range and line table resolves, however the compiler
// and the packager split them up: type units, object files, separate debug files, split
// DWARF, dwz and archives. Code written for debug/elf changes one line:
//
//	f, err := loader.Open(path) // was elf.Open
//	...
//	defer f.Close()
//	data, err := f.DWARF()
//
// A [File] also answers the usual questions itself, without building a Data: where a name
// is defined, which source an address comes from, how a type is laid out, and where a
// variable lives.
//
// The package never prints, reads the environment or uses the network. It checks every
// input as if it were hostile; see the limits in [Config].
package loader

import (
	"context"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/bridge"
	"github.com/dwarfdump/dwarfdump/internal/locate"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/work"
)

// A Config says where to look for companion files, and sets limits. The zero Config searches
// the local disk and uses no network.
type Config struct {
	// DebugFile names the debug file, which is then read in place of any other and of the input's
	// own entries. Open fails unless its build ID or its CRC shows it to be of the input's build.
	DebugFile string
	// DebugDirs are searched for debug files and supplementary files. Nil means /usr/lib/debug.
	DebugDirs []string
	// SplitDirs are more places for .dwo and .dwp files.
	SplitDirs []string
	// NoSearch opens no path that the input names. Companions are then found only by build
	// ID and as FILE.dwp. Set it for files from strangers.
	NoSearch bool
	// AllowMissing goes on without a split or supplementary file that cannot be found, where
	// that is otherwise a [*MissingError]. [File.Searches] then says what is missing.
	AllowMissing bool
	// Fetch is asked for a debug file or supplementary file that is not on the disk. What it
	// returns is verified like any other candidate. Package debuginfod provides one.
	Fetch func(ctx context.Context, buildID []byte) (path string, err error)

	// RepairTypes gives entries the nearest tag that [dwarf.Data.Type] knows: a base class becomes
	// a member without a name, a reference a pointer, and _Atomic or a template alias a typedef.
	// Without it Type leaves out bases, and gives the others as a [dwarf.UnsupportedType] of the
	// right size. It is an option because [dwarf.Reader] then shows tags that the compiler did not write.
	RepairTypes bool
	// NoDemangle leaves a function's linkage name as it is in [Frame.Function]. Demangling is
	// the largest cost of a C++ frame.
	NoDemangle bool

	// Past a limit the error matches [ErrTooLarge]. 0 means the default.

	// MaxBytes limits decompressed bytes. The default is 256 MiB plus 100 times the size of the files.
	// A larger value also raises a limit of that default size on the memory of units, tables and members.
	MaxBytes int64
	// MaxDepth limits how deeply entries nest wherever they are walked. The default is 4,096.
	MaxDepth int
	// MaxFiles limits the number of companion files. The default is 500,000.
	MaxFiles int
}

// A File is an ELF file or an archive, with its companions. It is safe for concurrent use.
//
// An error of the system, such as a failed read or a lack of descriptors, is returned with its
// cause and is not remembered: the next call tries again.
type File struct {
	*shared
	ctx context.Context
}

// shared is what a File shares with those that WithContext makes of it. It outlives Close.
type shared struct {
	base   *File // has no context; every result points at it
	name   string
	header elf.FileHeader

	open       atomic.Pointer[opened] // nil after Close
	closing    sync.Mutex
	background background
}

// opened is all that Close lets go of. Only calls under way may point into it: a result holds
// copies and weak pointers, or else one kept result would keep every section and index alive.
type opened struct {
	*shared
	config Config
	stored *program.Program // has the addresses that the file holds
	placed *program.Program // has a distinct address for each section of an object file; queries read it

	iterators sync.Map // the state of each one under way; see hold

	dataState
	nameState
	typeState
	addressState
	locationState
	memoryState
}

// Open opens a file with the zero [Config].
func Open(path string) (*File, error) { return Config{}.Open(context.Background(), path) }

// Open opens an ELF file or an ar archive, either of which may be compressed whole with xz,
// zstd or gzip. It reads headers, and finds the debug file and the supplementary file; ctx
// bounds only that. It fails only if the input is of another format ([ErrNotELF]), if its headers
// are damaged, if DebugFile is refused, or if the system fails. Absent debug information is the
// error of [File.DWARF] and of each query that needs it.
func (c Config) Open(ctx context.Context, path string) (*File, error) {
	return c.wrap(program.Open(ctx, path, c.options()))
}

// NewFile reads a file from r, which must stay usable until Close. It opens no other file.
func NewFile(r io.ReaderAt, size int64) (*File, error) {
	return Config{DebugDirs: []string{}, NoSearch: true}.NewFile(context.Background(), "input", r, size)
}

// NewFile is Open for a file that has no path. Errors call it name. Whatever the Config, it opens no
// path that the bytes name: companions come by build ID, from DebugFile, or from below SplitDirs.
func (c Config) NewFile(ctx context.Context, name string, r io.ReaderAt, size int64) (*File, error) {
	return c.wrap(program.New(ctx, name, r, size, c.options()))
}

func (c Config) options() program.Options {
	return program.Options{
		Options: locate.Options{
			DebugDirs: c.DebugDirs, SplitDirs: c.SplitDirs, NoSearch: c.NoSearch, MaxFiles: c.MaxFiles, Fetch: c.Fetch,
		},
		DebugFile: c.DebugFile, AllowMissing: c.AllowMissing, MaxBytes: c.MaxBytes, MaxDepth: c.MaxDepth,
	}
}

func init() {
	bridge.Loader = bridge.Functions[Config, File]{Options: Config.options, NewFile: Config.newFile}
}

func (c Config) wrap(p *program.Program, err error) (*File, error) {
	if err != nil {
		return nil, public(err)
	}
	return c.newFile(p), nil
}

func (c Config) newFile(p *program.Program) *File {
	f := &File{&shared{name: p.Name}, context.Background()}
	f.base = f
	if len(p.Modules) > 0 {
		f.header = p.Modules[0].File.ELF.FileHeader
	}
	f.open.Store(&opened{shared: f.shared, config: c, stored: p, placed: p.Placed()})
	return f
}

// opened returns the state of a File that has not been closed.
func (f *File) opened() (*opened, error) {
	if o := f.open.Load(); o != nil {
		return o, nil
	}
	return nil, f.errClosed()
}

func (s *shared) errClosed() error { return work.Transient(fmt.Errorf("%s: %w", s.name, os.ErrClosed)) }

// Close closes the file and its companions, and lets go of their memory, whatever results are kept.
// When it returns, no read is under way and no work that a cancelled call left behind goes on.
//
// The fields of results stay valid, and so does a [dwarf.Data]. A later call that can fail, of the
// File or of a result, gives an error that matches [os.ErrClosed].
func (f *File) Close() error {
	f.closing.Lock()
	defer f.closing.Unlock()
	o := f.open.Swap(nil)
	if o == nil {
		return nil
	}
	err := o.stored.Close()
	f.background.close()
	return err
}
