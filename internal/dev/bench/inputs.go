package main

import (
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	dt "github.com/dwarfdump/dwarfdump/internal/dev/dwarftest"
)

// generatedDir returns the path of a directory beside the corpus, and the step that fills the directory if it
// does not exist yet. Each name ends in a number: raise it when the generator changes, so that old files are not used.
func (w workspace) generatedDir(name string, generate func(dir string) error) (string, []func() error) {
	dir := w.input(name)
	return dir, []func() error{func() error {
		if _, err := os.Stat(dir); err == nil {
			return nil
		}
		log.Print("generating ", dir)
		work, err := os.MkdirTemp(w.corpus, "generating-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(work)
		if err := generate(work); err != nil {
			return err
		}
		return os.Rename(work, dir)
	}}
}

// writeAddresses writes seeded random addresses inside the functions of an ELF file, one a line.
func writeAddresses(list, path string, count int) error {
	f, err := elf.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	symbols, err := f.Symbols()
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	functions := slices.DeleteFunc(symbols, func(s elf.Symbol) bool {
		return elf.ST_TYPE(s.Info) != elf.STT_FUNC || s.Size == 0 || s.Section == elf.SHN_UNDEF
	})
	if len(functions) == 0 {
		return fmt.Errorf("%s has no function symbols", path)
	}
	random := rand.New(rand.NewPCG(1, 1))
	var text []byte
	for range count {
		s := functions[random.IntN(len(functions))]
		text = fmt.Appendf(text, "%#x\n", s.Value+random.Uint64N(s.Size))
	}
	return os.WriteFile(list, text, 0o666)
}

// sizeRatio returns the decompressed size of the debug sections of the first file, divided by that of the second.
func sizeRatio(large, small string) (float64, error) {
	var sizes [2]float64
	for i, path := range []string{large, small} {
		f, err := elf.Open(path)
		if err != nil {
			return 0, err
		}
		for _, s := range f.Sections {
			if strings.HasPrefix(s.Name, ".debug_") {
				sizes[i] += float64(s.Size)
			}
		}
		f.Close()
	}
	return sizes[0] / sizes[1], nil
}

const (
	giantFunctions = 1_000_000 // six entries each, about 100 MB in all
	smallUnitCount = 1000

	oneUnit    = "one-unit"
	smallUnits = "small-units"
)

// writeGiant writes the same functions twice: as one unit, and shared out among many.
func writeGiant(dir string, functions int) error {
	for name, count := range map[string]int{oneUnit: 1, smallUnits: smallUnitCount} {
		var p dt.Program
		for i := range count {
			p.Units = append(p.Units, unitOfFunctions(fmt.Sprint("int", i), functions/count))
		}
		if err := os.WriteFile(filepath.Join(dir, name), p.Build().ELF().Bytes(), 0o666); err != nil {
			return err
		}
	}
	return nil
}

func unitOfFunctions(typeLabel string, functions int) dt.Unit {
	const ateSigned, opFbreg, opCallFrameCFA = 0x05, 0x91, 0x9c
	named := func(tag dwarf.Tag, name string, more ...dt.Attr) *dt.Entry {
		return dt.E(tag, append([]dt.Attr{
			dt.Str(dwarf.AttrName, dt.FormStrp, name),
			dt.Num(dwarf.AttrDeclFile, dt.FormData1, 1),
			dt.Num(dwarf.AttrDeclLine, dt.FormData2, 1000),
			dt.Ref(dwarf.AttrType, dt.FormRef4, typeLabel),
		}, more...)...)
	}
	function := named(dwarf.TagSubprogram, "function",
		dt.Addr(dwarf.AttrLowpc, dt.FormAddr, 0x1000),
		dt.Num(dwarf.AttrHighpc, dt.FormData4, 0x40),
		dt.Block(dwarf.AttrFrameBase, dt.FormExprloc, opCallFrameCFA))
	for i := range byte(5) {
		function.With(named(dwarf.TagVariable, fmt.Sprint("local", i), dt.Block(dwarf.AttrLocation, dt.FormExprloc, opFbreg, 4*i)))
	}
	integer := dt.E(dwarf.TagBaseType,
		dt.Str(dwarf.AttrName, dt.FormStrp, "int"),
		dt.Num(dwarf.AttrEncoding, dt.FormData1, ateSigned),
		dt.Num(dwarf.AttrByteSize, dt.FormData1, 4)).As(typeLabel)
	return dt.Unit{
		Lines: &dt.LineTable{Dirs: []string{"/src"}, Files: []dt.File{{Name: "a.c"}, {Name: "a.c"}}},
		Root: dt.E(dwarf.TagCompileUnit, dt.Str(dwarf.AttrName, dt.FormStrp, "a.c")).
			With(integer).With(slices.Repeat([]*dt.Entry{function}, functions)...),
	}
}
