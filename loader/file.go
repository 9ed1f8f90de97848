// Package loader reads the DWARF debug information of ELF files.
//
// [File.DWARF] returns one [dwarf.Data] for the whole program, however the compiler and the packager split it
// up: into type units, object files, separate debug files, split DWARF, dwz files or archives. Every unit can
// be reached in that Data, and every name, reference, range and line table resolves. Code written for
// debug/elf changes one line:
//
//	f, err := loader.Open(path) // was elf.Open
//	...
//	defer f.Close()
//	data, err := f.DWARF()
//
// # Queries
//
// A [File] also answers the usual questions itself, without building a Data. Such a method is called a query:
//
//   - Which function and line does an address belong to? [File.Frames]
//   - Where is a name defined? [File.Lookup]
//   - How is a type laid out? [File.Layouts]
//   - Which variables are in scope at an address, and where are they? [File.Variables]
//   - Who called this code? [Backtrace]
//
// # Terms
//
// An entry, which the standard calls a DIE, describes one thing in the program, such as a function or a type.
// A unit is a tree of entries, usually those of one source file, and its root is the entry at the top. A
// companion is another file that holds part of the debug information: see [Companion]. A link-time address is
// the address that the linker gave to code or data. A process may load the file elsewhere, and
// [File.AddressOf] converts the process's addresses. Dropped code is code that the linker removed, although
// its entries stayed behind. Damage is bytes that break the rules of their format.
//
// # Safety
//
// The package never prints, reads the environment or uses the network. It checks every input as if it were
// hostile; see the limits in [Config].
package loader

import (
	"cmp"
	"context"
	"io"

	"github.com/dwarfdump/dwarfdump/internal/engine"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A Config says where to look for companion files, and sets limits. The zero Config searches the local disk
// and uses no network. When an input passes a limit, the error matches [ErrTooLarge].
type Config struct {
	// DebugFile is the path of a separate debug file. Its entries are used even if the input has entries too, and
	// no other debug file is searched for. Open fails unless that file's build ID, or the checksum in the input's
	// .gnu_debuglink, shows that the two files come from one build.
	DebugFile string
	// DebugDirs are searched for debug files and supplementary files. Nil means /usr/lib/debug.
	DebugDirs []string
	// SplitDirs are searched for .dwo and .dwp files, besides the paths that the input records.
	SplitDirs []string
	// NoSearch forbids opening any path that is written inside the input, such as the name of a .dwo file.
	// Searches then try only the paths that are made from a build ID, and the input's path plus ".dwp". Set it
	// for files from strangers.
	NoSearch bool
	// AllowMissing lets calls go on without a split file or a supplementary file that cannot be found. They would
	// otherwise fail with a [*MissingError]. [File.Searches] says what is missing.
	AllowMissing bool
	// Fetch, if not nil, is called for a debug file or a supplementary file that is not on the disk. It returns
	// the path of a file with that build ID, which is verified like one that a search finds. Package debuginfod
	// provides a Fetch that downloads.
	//
	// Open does not call Fetch: the first call that needs the file does. If Fetch fails, that call goes on as if
	// the file did not exist, and the next one tries again, unless the error matches [io/fs.ErrNotExist]. After
	// several failures the File pauses between tries. ctx has the values of Open's context, and ends at Close.
	Fetch func(ctx context.Context, buildID []byte) (path string, err error)

	// RepairTypes changes the tags that [dwarf.Data.Type] does not know into the nearest that it does. A base
	// class becomes a member without a name, a reference becomes a pointer, and _Atomic or a template alias
	// becomes a typedef. Without RepairTypes, Data.Type leaves out base classes, and gives the other three as a
	// [dwarf.UnsupportedType] of the right size. It is an option because [dwarf.Reader] then shows tags that the
	// compiler did not write.
	RepairTypes bool
	// NoDemangle leaves a function's linkage name as it is in [Frame.Function]. Demangling is
	// the largest cost of a C++ frame.
	NoDemangle bool

	// MaxBytes limits how many bytes are decompressed. Zero means 256 MiB plus 100 times the size of the files.
	// The memory for decoded units, tables and archive members, and the work of one call, each have a limit of
	// that default size too. A larger MaxBytes raises those two limits, but a smaller one does not lower them.
	MaxBytes int64
	// MaxDepth limits how deeply entries may nest. Zero means 4,096.
	MaxDepth int
	// MaxFiles limits the number of companion files. Zero means 500,000.
	MaxFiles int
}

// A File is an ELF file or an archive, with its companions. It is safe for concurrent use.
//
// An error of the system, such as a failed read or a lack of descriptors, is returned with its
// cause and is not remembered: the next call tries again.
type File engine.Handle

func (f *File) handle() *engine.Handle { return (*engine.Handle)(f) }

// shared returns the part of f that outlives Close.
func (f *File) shared() *engine.Shared { return f.handle().Shared() }

func (f *File) context() context.Context { return f.handle().Context() }

// opened is the program and the indexes of a File that has not been closed. It is a type of this package so
// that it can have methods, which convert internal results to the public types.
type opened engine.Engine

// opened returns the part of f that Close lets go of. After Close the error matches [os.ErrClosed]. It downloads
// nothing, so it is only for questions that need no companion.
func (f *File) opened() (*opened, error) {
	e, err := f.handle().Engine()
	return (*opened)(e), err
}

// complete is like opened, but first asks [Config.Fetch] for the companions that are missing.
func (f *File) complete() (*opened, error) {
	e, err := f.handle().CompleteEngine()
	return (*opened)(e), err
}

// openedFor is like opened, for a question about an address. If the file has no section headers, only its debug
// file can say where at.Section lies, so that is downloaded.
func (f *File) openedFor(at Address) (*opened, error) {
	o, err := f.opened()
	if err == nil && at.Section != "" && o.Stored.CanFetch() && len(o.Stored.Modules[0].File.ELF.Sections) == 0 {
		return f.complete()
	}
	return o, err
}

// tiedTo returns a File with f's context whose calls all use o, and download nothing. A later download
// replaces the opened program, and an iterator must end with the one that it began with.
func (f *File) tiedTo(o *opened) *File { return (*File)(f.handle().TiedTo((*engine.Engine)(o))) }

// tied is tiedTo for the results of f.opened or f.complete. With an error it returns f.
func (f *File) tied(o *opened, err error) (*File, error) {
	if err != nil {
		return f, cmp.Or(f.context().Err(), err)
	}
	return f.tiedTo(o), nil
}

// ready is like opened, but also fails if f's context has ended.
func (f *File) ready() (*opened, error) {
	if err := f.context().Err(); err != nil {
		return nil, err
	}
	return f.opened()
}

// base returns the File that has no context. Results point at it, so that they outlive the context of the call
// that made them.
func (o *opened) base() *File { return (*File)(o.Base) }

// Open opens a file with the zero [Config].
func Open(path string) (*File, error) { return Config{}.Open(context.Background(), path) }

// Open opens an ELF file or an ar archive, and finds its debug file and its supplementary file. Debug sections
// are read or downloaded later, when they are needed. But Open decompresses an input that is compressed as a
// whole with xz, zstd or gzip, and reads all of a debug file whose checksum must be verified. ctx applies only
// to Open; for later calls see [File.WithContext].
//
// Open fails if the input is of another format ([ErrNotELF]), if its headers are damaged, if
// [Config.DebugFile] is refused, or if the system fails. A file without debug information opens without an
// error: [File.DWARF], and each query that needs entries, then returns [ErrNoDWARF].
func (c Config) Open(ctx context.Context, path string) (*File, error) {
	p, err := program.Open(ctx, path, engine.Config(c).Options())
	return c.newFile(ctx, p, err)
}

// NewFile is like [Open] for a file of size bytes that is read from r, which must stay usable until
// [File.Close]. It opens no other file, so it finds no companions; [Config.NewFile] can.
func NewFile(r io.ReaderAt, size int64) (*File, error) {
	return Config{DebugDirs: []string{}, NoSearch: true}.NewFile(context.Background(), "input", r, size)
}

// NewFile is like [Config.Open] for a file of size bytes that is read from r. Error messages use name in place
// of a path. Such a file may come from anywhere, so NewFile never opens a path that is written inside it.
// Companions are found only by build ID, through DebugFile, or below SplitDirs.
func (c Config) NewFile(ctx context.Context, name string, r io.ReaderAt, size int64) (*File, error) {
	p, err := program.New(ctx, name, r, size, engine.Config(c).Options())
	return c.newFile(ctx, p, err)
}

// newFile makes a File of the results of opening a program.
func (c Config) newFile(ctx context.Context, p *program.Program, err error) (*File, error) {
	if err != nil {
		return nil, public(err)
	}
	return (*File)(engine.NewHandle(ctx, engine.Config(c), p)), nil
}

// Close closes the file and its companions. Their memory can then be collected, even if the caller keeps
// results. Close waits for reads that are under way, and for work that cancelled calls left running.
//
// The fields of results stay valid, and so does a [dwarf.Data]. After Close, every method that can fail, of
// the File or of a result, returns an error that matches [os.ErrClosed].
func (f *File) Close() error { return f.shared().Close() }
