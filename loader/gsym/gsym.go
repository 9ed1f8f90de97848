// Package gsym writes and reads GSYM files, LLVM's format for symbolizing.
//
// A GSYM file holds the function, the source line and the inlined calls of each address of one program, in about
// a tenth of the size of the program's DWARF. [Write] makes one from any linked file that package loader opens. A [File]
// answers from it with next to nothing on the heap, so a service can keep thousands open.
//
// The format has no columns, discriminators, variables or types, and gives each function one name.
package gsym

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"iter"
	"os"
	"sync"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/gsymfile"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
	"github.com/dwarfdump/dwarfdump/loader"
)

// A Config says how to open a GSYM file.
type Config struct {
	// BuildID, if not empty, is the build ID of the program whose addresses will be asked about. A file that was
	// made from another build is then refused, and so is one that does not say which build it was made from.
	BuildID []byte
	// NoDemangle leaves a function's linkage name as it is in Frame.Function.
	NoDemangle bool
}

// A File is an open GSYM file. It is safe for concurrent use.
//
// Damage gives a [*loader.FormatError]. GSYM has no checksum, so a changed byte that leaves a valid number or name
// cannot be found.
type File struct {
	name       string
	id         uint64 // tells this File's strings from those of others in recentStrings
	noDemangle bool
	table      *gsymfile.Table
	closed     atomic.Bool

	// These are for a file that Open has mapped into memory.
	ledger  *object.Ledger
	unmap   func() error
	reading sync.RWMutex // each read holds it shared, so that Close can wait for the reads
}

var lastID atomic.Uint64

// Open opens a GSYM file with the zero [Config].
func Open(path string) (*File, error) { return Config{}.Open(path) }

// Open opens a GSYM file of version 1 in either byte order, and checks that it is whole. On Unix it maps the file
// into memory, and keeps one descriptor until Close. If the file is then written to, calls fail with
// [loader.ErrChanged]. On other systems it reads the whole file.
func (c Config) Open(path string) (*File, error) {
	ledger := new(object.Ledger)
	data, unmap, err := object.MapWhole(path, ledger)
	if err != nil {
		return nil, err
	}
	var f *File
	err = ledger.Survive(path, func() (err error) {
		f, err = c.New(path, data)
		return err
	})
	if err = work.WorstError(ledger.Unchanged(), err); err != nil {
		unmap()
		return nil, err
	}
	f.ledger, f.unmap = ledger, unmap
	return f, nil
}

// New is like [Config.Open] for a file that is in memory. data must not change while the File is in use. Error
// messages use name in place of a path.
func (c Config) New(name string, data []byte) (*File, error) {
	table, err := gsymfile.Parse(name, data)
	switch {
	case err != nil:
		return nil, public(err)
	case len(c.BuildID) == 0 || bytes.Equal(table.UUID, gsymfile.UUIDOf(c.BuildID)):
		return &File{name: name, id: lastID.Add(1), noDemangle: c.NoDemangle, table: table}, nil
	case len(table.UUID) == 0:
		return nil, fmt.Errorf("%s: the GSYM file has no UUID, so it may be of another build than %x", name, c.BuildID)
	}
	return nil, fmt.Errorf("%s: the GSYM file is of another build: its UUID is %x, not %x", name, table.UUID, c.BuildID)
}

// public converts damage to the type that users know.
func public(err error) error {
	if damage, ok := errors.AsType[*wire.Error](err); ok {
		return work.WithCause(err, (*loader.FormatError)(damage))
	}
	return err
}

// read runs a function that reads f.table. It fails if the file is closed, or was written to meanwhile.
func (f *File) read(use func() error) error {
	if f.ledger != nil {
		f.reading.RLock()
		defer f.reading.RUnlock()
	}
	switch {
	case f.closed.Load():
		return work.Transient(fmt.Errorf("%s: %w", f.name, os.ErrClosed))
	case f.ledger == nil:
		return public(use())
	}
	err := f.ledger.Survive(f.name, use)
	return public(work.WorstError(f.ledger.Unchanged(), err))
}

// BuildID returns the file's UUID, which is the build ID of the program that it was made from. It returns nil if
// there is none. The format has room for only the first 20 bytes of a longer build ID.
func (f *File) BuildID() ([]byte, error) {
	var id []byte
	err := f.read(func() error {
		id = append(id, f.table.UUID...)
		return nil
	})
	return id, err
}

// AllSymbols visits the file's functions in order of address. A function whose code lies in several places, such as one with a
// cold part, is yielded once for each place, under the same name. An error is the last thing yielded.
func (f *File) AllSymbols() iter.Seq2[loader.Symbol, error] {
	return func(yield func(loader.Symbol, error) bool) {
		const perRead = 256 // each read checks that the file is unchanged, which takes two system calls
		var symbols []loader.Symbol
		for first := 0; first < f.table.Len; first += perRead {
			err := f.read(func() (err error) {
				symbols, err = f.appendSymbols(symbols[:0], first, min(first+perRead, f.table.Len))
				return err
			})
			if err != nil {
				yield(loader.Symbol{}, err)
				return
			}
			for _, symbol := range symbols {
				if !yield(symbol, nil) {
					return
				}
			}
		}
	}
}

// appendSymbols appends the functions with the indexes [from, to) that have names.
func (f *File) appendSymbols(dst []loader.Symbol, from, to int) ([]loader.Symbol, error) {
	for i := from; i < to; i++ {
		function, err := f.table.Function(i)
		if err != nil {
			return dst, err
		}
		name, err := f.table.String(function.Name)
		if err != nil {
			return dst, err
		}
		if len(name) > 0 {
			dst = append(dst, loader.Symbol{
				Name: string(name), Address: loader.Address{Offset: function.Start}, Size: uint64(function.Size), Code: true, Type: elf.STT_FUNC,
			})
		}
	}
	return dst, nil
}

// Close waits for the calls that are under way, and releases the file. Results stay valid. Later calls fail with an
// error that matches [os.ErrClosed].
func (f *File) Close() error {
	f.reading.Lock()
	defer f.reading.Unlock()
	if f.closed.Swap(true) || f.unmap == nil {
		return nil
	}
	return f.unmap()
}
