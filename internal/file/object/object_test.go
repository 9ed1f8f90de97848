package object

import (
	"bytes"
	"debug/elf"
	"os"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/base/parallel"
	dt "github.com/dwarfdump/dwarfdump/internal/dev/dwarftest"
	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
)

func TestRangesLoadInAnyOrder(t *testing.T) {
	want := make([]byte, 3*chunkSize+5)
	for i := range want {
		want[i] = byte(i ^ i>>8 ^ i>>16)
	}
	for _, sections := range [][]dt.Section{{{Data: want}}, {{Data: want, Compress: true}}, {{Data: want[:7]}, {}, {Data: want[7:], Compress: true}}} {
		for i := range sections {
			sections[i].Name = ".debug_x"
		}
		path := dt.ELF{Sections: sections}.File(t)
		for _, access := range []Access{Read, Map, ReadWhole} {
			in, err := Open(t.Context(), path, Options{Access: access, Ledger: new(Ledger)})
			if err != nil {
				t.Fatal(err)
			}
			s, starts := in.Files[0].Section(".debug_x"), []uint64{chunkSize - 3, 3*chunkSize - 5, 0, 2 * chunkSize}
			err = parallel.Each(len(starts), func(i int) error {
				off, peeked := starts[i], make([]byte, 10)
				if err := s.Peek(peeked, off); err != nil {
					return err
				}
				if err := s.LoadRange(off, off+10); err != nil {
					return err
				}
				if loaded := s.Bytes().Data[off : off+10]; !bytes.Equal(loaded, want[off:off+10]) || !bytes.Equal(peeked, loaded) {
					t.Errorf("%d pieces, access %d: wrong bytes at %#x", len(sections), access, off)
				}
				return nil
			})
			if all, loadErr := s.Load(); err != nil || loadErr != nil || !bytes.Equal(all.Data, want) {
				t.Errorf("%d pieces, access %d: %v, %v", len(sections), access, err, loadErr)
			}
			in.Close()
		}
	}
}

func TestVerifyReportsOneErrorInAnyOrderOfReading(t *testing.T) {
	file := dt.ELF{}
	for _, name := range []string{".debug_a", ".debug_b"} {
		file.Sections = append(file.Sections, dt.Section{Name: name, Data: make([]byte, 2*inflateStep), Compress: true})
	}
	contents := file.Bytes()
	headers, err := elf.NewFile(bytes.NewReader(contents))
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range file.Sections {
		header := headers.Section(s.Name)
		contents[header.Offset+header.FileSize-1]++ // the last byte of the checksum
	}
	path := t.TempDir() + "/input"
	if err := os.WriteFile(path, contents, 0o666); err != nil {
		t.Fatal(err)
	}
	for _, order := range [][]string{{".debug_a", ".debug_b"}, {".debug_b", ".debug_a"}} {
		ledger := new(Ledger)
		in, err := Open(t.Context(), path, Options{Access: Map, Ledger: ledger})
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range order {
			if err := in.Files[0].Section(name).LoadRange(0, 1); err != nil {
				t.Fatal(err)
			}
		}
		if err := ledger.Verify(); err == nil || !strings.Contains(err.Error(), ".debug_a") {
			t.Errorf("%s: got %v", order, err)
		}
		in.Close()
	}
}

func TestASectionWithALongZstdWindow(t *testing.T) {
	// RFC 8878: the magic number, no flags, a window of 1 GiB, and a last block that stores four bytes as they are.
	const frame = "\x28\xb5\x2f\xfd\x00\xa0" + "\x21\x00\x00text"
	stored := new(dt.Buf).U32(uint32(elf.COMPRESS_ZSTD)).U32(0).U64(4).U64(1).U8([]byte(frame)...).Bytes
	path := dt.ELF{Sections: []dt.Section{{Name: ".debug_x", Flags: elf.SHF_COMPRESSED, Data: stored}}}.File(t)
	in, err := Open(t.Context(), path, Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	if got, err := in.Files[0].Section(".debug_x").Load(); err != nil || string(got.Data) != "text" {
		t.Errorf("got %v, %v", got, err)
	}
}

func FuzzObject(f *testing.F) {
	for _, name := range testenv.Fixtures(f, `obj-(mips|crel|riscv64)$|(xz|zst|gz|zstd|zlibgnu)-obj|archive-(bsd|thin)|debuglink$|dwz-(sup|multi)`) {
		contents, err := os.ReadFile(testenv.Fixture(f, name))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(contents)
	}
	f.Fuzz(func(t *testing.T, contents []byte) {
		in, err := NewInput(t.Context(), "input", bytes.NewReader(contents), int64(len(contents)), NewBudget(1<<20), nil)
		if err != nil {
			return
		}
		var next uint64
		for _, file := range in.Files {
			file.HasID(nil)
			file.DebugLink()
			file.SupLink()
			file.MiniDebugInfo()
			if table, _ := file.SymbolTable(elf.SHT_DYNSYM); table != nil && table.Len() > 0 {
				table.Names()
				table.At(table.Len() - 1)
			}
			for _, s := range file.Placed(&next).Sections() {
				if loaded, err := s.Load(); err == nil {
					s.SectionOfAddress(0)
					if loaded.Size() != s.Size {
						t.Errorf("%s has %d bytes of %d", s.Name, loaded.Size(), s.Size)
					}
				}
			}
		}
	})
}
