package mapped

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"sort"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/gsymfile"
	"github.com/dwarfdump/dwarfdump/internal/file/container"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
	"github.com/dwarfdump/dwarfdump/loader"
	"github.com/dwarfdump/dwarfdump/loader/gsym"
)

// A Source is what symbolizing needs of a file. It is a [*loader.File] or a [*GSYM].
type Source interface {
	AppendFrames(dst []loader.Frame, at loader.Address) ([]loader.Frame, error)
	AllSymbols() iter.Seq2[loader.Symbol, error]
	Symbols(name string) ([]loader.Symbol, error)
	SymbolsAt(at loader.Address) ([]loader.Symbol, error)
	BuildID() ([]byte, error)
}

// Source returns the GSYM file if f has one, and otherwise the ELF file.
func (f *File) Source() Source {
	if f.GSYM != nil {
		return f.GSYM
	}
	return f.File
}

// A GSYM is a GSYM file in memory. Each of its symbols is one piece of a function, under the function's own name:
// f.cold and f.isra.0 are both called f.
type GSYM struct {
	*gsym.File
	Name string

	size  int64
	unmap func() error
	index work.Lazy[symbolIndex]
}

// UUIDOf returns as much of a build ID as a GSYM file has room for.
func UUIDOf(buildID string) string { return string(gsymfile.UUIDOf([]byte(buildID))) }

// A symbolIndex has the symbols of a GSYM file. Only a question with a name needs one.
type symbolIndex struct {
	inOrder []loader.Symbol
	byName  map[string][]loader.Symbol
}

// openGSYM opens a GSYM file with the function open, unless o takes none.
func (o Opener) openGSYM(name string, open func(*File, gsym.Config) error) (*File, error) {
	switch {
	case !o.TakesGSYM:
		return nil, fmt.Errorf("%s: it is a GSYM file, which has only functions and lines; only --symbolize, also with --maps, and --annotate read it", name)
	case o.Config.DebugFile != "" && name == o.DebugFileOf:
		return nil, fmt.Errorf("%s: it is a GSYM file, which has no debug file", name)
	}
	f := &File{name: name, ledger: new(object.Ledger)}
	if err := open(f, gsym.Config{NoDemangle: o.Config.NoDemangle}); err != nil {
		return nil, err
	}
	return f, nil
}

// AttachGSYM makes the GSYM file at path the Source of f, which is an ELF file. It fails unless that is of f's build.
// The names of its frames are not demangled.
func (f *File) AttachGSYM(path string) error {
	return f.Guard(func() error {
		id, err := f.BuildID()
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", path, err)
		case len(id) == 0:
			return fmt.Errorf("%s: %s has no build ID to check it against", path, f.name)
		}
		return f.mapGSYM(path, gsym.Config{BuildID: id, NoDemangle: true})
	})
}

// mapGSYM sets f.GSYM to the file at path.
func (f *File) mapGSYM(path string, config gsym.Config) error {
	data, unmap, err := object.MapWhole(path, f.ledger)
	if err != nil {
		return err
	}
	if err := f.readGSYM(path, data, config); err != nil {
		unmap()
		return err
	}
	f.GSYM.unmap = unmap
	return nil
}

// readGSYM sets f.GSYM to the file that has the given bytes.
func (f *File) readGSYM(name string, data []byte, config gsym.Config) error {
	return f.ledger.Survive(name, func() error {
		switch container.Identify(data) {
		case container.XZ, container.Zstd, container.Gzip:
			return fmt.Errorf("%s: a compressed GSYM file must be unpacked first", name)
		}
		file, err := config.New(name, data)
		if err == nil {
			f.GSYM = &GSYM{File: file, Name: name, size: int64(len(data)), unmap: func() error { return nil }}
		}
		return err
	})
}

func (g *GSYM) symbols() (symbolIndex, error) {
	return g.index.Get(func() (symbolIndex, error) {
		x := symbolIndex{byName: map[string][]loader.Symbol{}}
		for symbol, err := range g.AllSymbols() {
			if err != nil {
				return symbolIndex{}, err
			}
			x.inOrder, x.byName[symbol.Name] = append(x.inOrder, symbol), append(x.byName[symbol.Name], symbol)
		}
		return x, nil
	})
}

// Symbols is like [loader.File.Symbols].
func (g *GSYM) Symbols(name string) ([]loader.Symbol, error) {
	x, err := g.symbols()
	if err == nil && x.byName[name] == nil {
		err = loader.ErrNotFound
	}
	return slices.Clone(x.byName[name]), err
}

// SymbolsAt is like [loader.File.SymbolsAt].
func (g *GSYM) SymbolsAt(at loader.Address) ([]loader.Symbol, error) {
	x, err := g.symbols()
	i := sort.Search(len(x.inOrder), func(i int) bool { return x.inOrder[i].Address.Offset > at.Offset }) - 1
	if i < 0 || at.Offset-x.inOrder[i].Address.Offset >= max(x.inOrder[i].Size, 1) {
		return nil, cmp.Or(err, loader.ErrNotFound)
	}
	return []loader.Symbol{x.inOrder[i]}, nil
}

func (g *GSYM) eachName(use func([]byte)) error {
	for symbol, err := range g.AllSymbols() {
		if err != nil {
			return err
		}
		use([]byte(symbol.Name))
	}
	return nil
}

// footprint is [File.Footprint] for g.
func (g *GSYM) footprint() (stored, built int64) {
	const perSymbol = 320
	x, _ := g.index.Peek()
	return g.size, int64(len(x.inOrder)) * perSymbol
}
