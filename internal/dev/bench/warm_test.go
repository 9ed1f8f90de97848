package main

import (
	"bytes"
	"cmp"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/dwarfdump/dwarfdump/loader"
	"github.com/dwarfdump/dwarfdump/loader/gsym"
)

// These measure calls on a File that has answered them before, which no whole process shows.

func openCorpus(b *testing.B, name string) *loader.File {
	dir, err := corpusDir()
	if err != nil {
		b.Skip(err)
	}
	f, err := loader.Open(filepath.Join(dir, name))
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { f.Close() })
	return f
}

func openAsGSYM(b *testing.B, f *loader.File) *gsym.File {
	var converted bytes.Buffer
	path := filepath.Join(b.TempDir(), "converted.gsym")
	err := errors.Join(gsym.Write(&converted, f), os.WriteFile(path, converted.Bytes(), 0o666))
	g, openErr := gsym.Open(path)
	if err := cmp.Or(err, openErr); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { g.Close() })
	return g
}

// codeAddresses returns seeded random addresses inside the functions of f.
func codeAddresses(b *testing.B, f *loader.File) []loader.Address {
	var code []loader.Range
	for fn, err := range f.Functions() {
		if err != nil {
			b.Fatal(err)
		}
		code = append(code, fn.Ranges...)
	}
	random := rand.New(rand.NewPCG(1, 2))
	addresses := make([]loader.Address, 2000)
	for i := range addresses {
		r := code[random.IntN(len(code))]
		addresses[i].Offset = r.Start.Offset + random.Uint64N(r.End.Offset-r.Start.Offset)
	}
	return addresses
}

// warm asks each question twice, and then times them in turn.
func warm[Q, A any](b *testing.B, name string, questions []Q, ask func(Q) (A, error)) {
	b.Run(name, func(b *testing.B) {
		once := func(i int) {
			if _, err := ask(questions[i%len(questions)]); err != nil && !errors.Is(err, loader.ErrNotFound) {
				b.Fatal(err)
			}
		}
		for i := range max(2*len(questions), 8) {
			once(i)
		}
		b.ReportAllocs()
		for i := 0; b.Loop(); i++ {
			once(i)
		}
	})
}

func BenchmarkCeph(b *testing.B) {
	f := openCorpus(b, ceph)
	addresses := codeAddresses(b, f)
	warm(b, "Frames", addresses, f.FramesAt)
	fromGSYM := openAsGSYM(b, f)
	warm(b, "FramesFromGSYM", addresses, func(at loader.Address) ([]loader.Frame, error) { return fromGSYM.Frames(at.Offset) })
	warm(b, "Variables", addresses, f.VariablesAt)
	warm(b, "InlineSites", []string{"OSDMap::get_epoch", "OSDMap::exists"}, f.InlineSites)
	warm(b, "Addresses", []int{1000, 2000, 3000}, func(line int) ([]loader.Address, error) { return f.Addresses("OSDMap.cc", line) })
	warm(b, "Lookup", []string{"OSDMap::get_epoch", "pg_pool_t::calc_pg_masks"}, f.Lookup)
	warm(b, "LookupMiss", []string{"no_such_name", "OSDMap::no_such_name"}, f.Lookup)
}

func BenchmarkPython(b *testing.B) {
	f := openCorpus(b, python)
	var row loader.UnwindRow
	warm(b, "Unwind", codeAddresses(b, f), func(at loader.Address) (*loader.UnwindRow, error) { return &row, f.Unwind(at, &row) })
}
