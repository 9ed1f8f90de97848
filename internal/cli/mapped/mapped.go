// Package mapped opens files as the command does, which is faster than the library's way but needs care.
//
// It maps a file into memory, so another process that writes to the file changes the bytes under
// the reader, and one that truncates it causes a memory fault. It also reads the start of a compressed
// section while the rest is still being decompressed, before the checksum at its end has been seen. So every
// query runs inside [File.Guard], and an answer can be trusted only once [File.Check] has passed.
package mapped

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/engine"
	"github.com/dwarfdump/dwarfdump/internal/file/locate"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/loader"
	"github.com/dwarfdump/dwarfdump/loader/gsym"
)

// An Opener holds the settings with which the command opens its files.
type Opener struct {
	Config loader.Config
	// DebugFileOf is the path of the one file to which Config.DebugFile applies. Others are opened without it.
	DebugFileOf string
	// Searched, if set, is told of each search for a companion when it ends, from any goroutine.
	Searched func(*locate.Search)
	// BadMember, if set, makes Open pass over a damaged member of an archive, and is told why.
	BadMember func(error)
	// TakesGSYM lets Open and New open a GSYM file. Otherwise such a file is an error that names the flags which read it.
	TakesGSYM bool
	// Root and KnownAs are for a file of a live process; see [locate.Options].
	Root, KnownAs string
}

// A File is a [loader.File] that reads mapped memory. Query it only inside Guard. Start goroutines
// only through package parallel, which passes their memory faults on to Guard. Do not call
// WithContext: a query that is cancelled may leave work running after Guard has returned.
//
// If a GSYM file was opened, File and Program are nil. Then use only Source, Guard, Check, Unchanged, EachSymbolName,
// Footprint and Close.
type File struct {
	*loader.File
	Program *program.Program // for the dump; it has no downloaded companions until Fetch is called
	GSYM    *GSYM            // nil unless such a file was opened, or attached to an ELF file

	name     string
	ledger   *object.Ledger // lists the mapped files, those of Program and GSYM alike
	panicked atomic.Bool    // a function that Guard ran has panicked
	answered atomic.Bool    // Check has been called since the last try of a download
}

// Open opens the file at path, and looks for its debug file and its supplementary file.
func (o Opener) Open(path string) (*File, error) {
	f, err := o.open(path, func(options program.Options) (*program.Program, error) {
		return program.Open(context.Background(), path, options)
	})
	if errors.Is(err, object.ErrGSYM) {
		return o.openGSYM(path, func(f *File, c gsym.Config) error { return f.mapGSYM(path, c) })
	}
	return f, err
}

// New is Open for bytes that have no path, such as standard input. The name is for messages.
func (o Opener) New(name string, data []byte) (*File, error) {
	f, err := o.open(name, func(options program.Options) (*program.Program, error) {
		return program.New(context.Background(), name, bytes.NewReader(data), int64(len(data)), options)
	})
	if errors.Is(err, object.ErrGSYM) {
		return o.openGSYM(name, func(f *File, c gsym.Config) error { return f.readGSYM(name, data, c) })
	}
	return f, err
}

func (o Opener) open(name string, open func(program.Options) (*program.Program, error)) (f *File, err error) {
	if name != o.DebugFileOf {
		o.Config.DebugFile = ""
	}
	config := engine.Config(o.Config)
	options := config.Options()
	options.Map, options.Searched, options.BadMember = true, o.Searched, o.BadMember
	options.Root, options.KnownAs = o.Root, o.KnownAs
	err = (*object.Ledger)(nil).Survive(name, func() error {
		p, err := open(options)
		if err == nil {
			handle := engine.NewHandle(context.Background(), config, p)
			f = &File{File: (*loader.File)(handle), Program: p, name: p.Name, ledger: p.Ledger}
			// One answer takes many calls, which should not each wait for a server that is down.
			handle.Shared().MayRetry = func() bool { return f.answered.Swap(false) }
		}
		return err
	})
	return f, err
}

// Fetch downloads the companions that f.Program lacks. A query does that by itself. Call Fetch inside Guard.
func (f *File) Fetch() error {
	e, err := (*engine.Handle)(f.File).CompleteEngine()
	if err == nil {
		f.Program = e.Stored
	}
	return err
}

// OnDisk returns a view of f that keeps to the companions which it has now, and downloads none.
func (f *File) OnDisk() *loader.File {
	handle := (*engine.Handle)(f.File)
	if e, err := handle.Engine(); err == nil {
		handle = handle.TiedTo(e)
	}
	return (*loader.File)(handle)
}

// FindBuildID returns the path of a file that has the given build ID; see [locate.FindBuildID].
func (o Opener) FindBuildID(id []byte) (path string, err error) {
	options := engine.Config(o.Config).Options()
	return locate.FindBuildID(context.Background(), id, options.Options, object.NewBudget(options.MaxBytes))
}

// Guard calls the function use, and then Check. If use panics because the file has changed or shrunk,
// Guard returns an error instead. If both fail, Check's error is returned, since the bad bytes may have
// caused the other; but a transient error always wins over damage.
func (f *File) Guard(use func() error) error {
	returned := false
	err := f.ledger.Survive(f.name, func() error {
		err := use()
		returned = true
		return err
	})
	if !returned {
		f.panicked.Store(true)
	}
	return work.WorstError(f.Check(), err)
}

// GoCode returns the addresses that a Go program's own table describes, and none for another file. Damage gives
// none too, and is reported by the queries that meet it.
func (f *File) GoCode() (code loader.Range) {
	e, err := (*engine.Handle)(f.File).Shared().Engine()
	if err != nil || len(e.Placed.Modules) != 1 {
		return code
	}
	if table, err := e.Space().Modules()[0].GoTable(); table != nil && err == nil {
		code.Start.Offset, code.End.Offset = table.Start(0), table.Start(table.Len)
	}
	return code
}

// EachSymbolName calls use with the name of each symbol. Unlike AllSymbols it neither sorts nor copies them. Call it inside Guard.
func (f *File) EachSymbolName(use func([]byte)) error {
	if f.GSYM != nil {
		return f.GSYM.eachName(use)
	}
	e, err := (*engine.Handle)(f.File).CompleteEngine()
	if err != nil {
		return err
	}
	for _, module := range e.Space().Modules() {
		table, err := module.Symbols()
		if err != nil {
			return err
		}
		for symbol := range table.All() {
			use(symbol.Name)
		}
	}
	return nil
}

// Footprint returns the size of the file and its open companions, and an estimate of the memory that has been built from them.
func (f *File) Footprint() (stored, built int64) {
	const fixed = 256 << 10
	if f.GSYM != nil {
		stored, built = f.GSYM.footprint()
	}
	if f.File == nil {
		return stored, built
	}
	e, err := (*engine.Handle)(f.File).Shared().Engine()
	if err != nil { // it is closed
		return 0, 0
	}
	files, decoded := f.Program.CountedBytes()
	return stored + files, fixed + built + decoded + e.Addresses().KeptBytes()
}

// Close closes the file. After a panic in Guard it does nothing, because goroutines that nobody
// waited for may still be reading the mapping.
func (f *File) Close() (err error) {
	if f.panicked.Load() {
		return nil
	}
	if f.GSYM != nil {
		err = cmp.Or(f.GSYM.Close(), f.GSYM.unmap())
	}
	if f.File != nil {
		err = cmp.Or(f.File.Close(), err)
	}
	return err
}

// Check returns nil if all that has been read so far can be trusted: no mapped file has been written
// to, and each compressed section that was read has the right checksum. It decompresses those sections
// to their ends. The error for a changed file is transient.
func (f *File) Check() error {
	f.answered.Store(true)
	damage := f.ledger.Survive(f.name, f.ledger.Verify)
	return work.WorstError(f.Unchanged(), damage)
}

// Unchanged is Check without the checksums. It lets a dump print while a section is being decompressed.
func (f *File) Unchanged() error { return f.ledger.Unchanged() }
