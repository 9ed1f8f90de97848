package reloc

import (
	"bytes"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// eachObject runs test on the object file of every machine.
func eachObject(t *testing.T, test func(t *testing.T, path string, f *elf.File)) {
	for _, name := range testenv.Fixtures(t, `^(clang|gcc)-c-v5-obj(-|$)`) {
		t.Run(name, func(t *testing.T) {
			path := testenv.Fixture(t, name)
			f := must(elf.Open(path))
			defer f.Close()
			test(t, path, f)
		})
	}
}

// relocated returns a section of f as it is when each section lies at its address.
func relocated(t *testing.T, f *elf.File, target *elf.Section, address func(*elf.Section) uint64) []byte {
	t.Helper()
	values := []uint64{0}
	for _, s := range must(f.Symbols()) {
		if int(s.Section) < len(f.Sections) {
			s.Value += address(f.Sections[s.Section])
		}
		values = append(values, s.Value)
	}
	data := must(target.Data())
	for _, s := range f.Sections {
		if IsTable(s.Type) && f.Sections[s.Info] == target {
			if _, err := (Table{&f.FileHeader, s.Type, must(s.Data())}).Apply(data, address(target), values); err != nil {
				t.Fatalf("%s: %v", target.Name, err)
			}
		}
	}
	return data
}

func TestAllAgreesWithReadobj(t *testing.T) {
	// With --expand-relocs each member has a line that ends in its number.
	member := regexp.MustCompile(`(?m)^ +(Offset|Type|Symbol|Addend): (?:.*\()?(\w+)\)?$`)
	eachObject(t, func(t *testing.T, path string, f *elf.File) {
		var want, got []Relocation
		for _, m := range member.FindAllStringSubmatch(testenv.Run(t, "llvm-readobj-19", "-r", "--expand-relocs", path), -1) {
			n := must(strconv.ParseUint(m[2], 0, 64))
			if m[1] == "Offset" {
				want = append(want, Relocation{Offset: n})
			}
			switch r := &want[len(want)-1]; m[1] {
			case "Type":
				r.Type = uint32(n)
			case "Symbol":
				r.Symbol = uint32(n)
			case "Addend":
				if r.Addend = int64(n); f.Class == elf.ELFCLASS32 {
					r.Addend = int64(int32(n))
				}
			}
		}
		for _, s := range f.Sections {
			if IsTable(s.Type) {
				for r, err := range (Table{&f.FileHeader, s.Type, must(s.Data())}).All() {
					got = append(got, must(r, err))
				}
			}
		}
		if len(want) == 0 || !slices.Equal(got, want) {
			t.Errorf("got  %x\nwant %x", got, want)
		}
	})
}

func TestDebugSectionsEqualTheLinkers(t *testing.T) {
	eachObject(t, func(t *testing.T, path string, f *elf.File) {
		if slices.Contains([]elf.Machine{elf.EM_BPF, elf.EM_68K, elf.EM_SPARC, elf.EM_SPARCV9}, f.Machine) {
			t.Skip("lld cannot link this machine's code")
		}
		// The script keeps the sections apart, so that the output tells their addresses.
		var plain, threadLocal string
		for _, s := range f.Sections {
			if rule := fmt.Sprintf("%s : { *(%[1]s) }\n", s.Name); s.Flags&elf.SHF_TLS != 0 {
				threadLocal += rule
			} else if s.Flags&elf.SHF_ALLOC != 0 {
				plain += rule
			}
		}
		dir := t.TempDir()
		script, output := filepath.Join(dir, "script"), filepath.Join(dir, "output")
		if err := os.WriteFile(script, []byte("SECTIONS { . = 0x1000;\n"+plain+threadLocal+"}"), 0o666); err != nil {
			t.Fatal(err)
		}
		testenv.Run(t, "ld.lld-19", "-O0", "--no-relax", "-znorelro", "--noinhibit-exec", "--unresolved-symbols=ignore-all", "-T", script, "-o", output, path)
		linked := must(elf.Open(output))
		defer linked.Close()
		if linked.Section(".text").Size < f.Section(".text").Size {
			t.Skip("the linker removed alignment padding, which moves the code")
		}
		address := func(s *elf.Section) uint64 {
			out := linked.Section(s.Name)
			if out == nil {
				return 0
			}
			if s.Flags&elf.SHF_TLS != 0 {
				return out.Addr - linked.Progs[slices.IndexFunc(linked.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_TLS })].Vaddr
			}
			return out.Addr
		}
		for _, s := range f.Sections {
			if !strings.HasPrefix(s.Name, ".debug_") {
				continue
			}
			if got, want := relocated(t, f, s, address), must(linked.Section(s.Name).Data()); !bytes.Equal(got, want) {
				t.Errorf("%s:\ngot  %x\nwant %x", s.Name, got, want)
			}
		}
	})
}

// Every machine's frame section, whether absolute or relative, must lead to each function.
func TestFramesStartAtFunctions(t *testing.T) {
	address := func(s *elf.Section) uint64 {
		if s.Flags&elf.SHF_ALLOC == 0 {
			return 0
		}
		return 0x1000 + s.Offset
	}
	eachObject(t, func(t *testing.T, _ string, f *elf.File) {
		frames, relative := f.Section(".eh_frame"), true
		if frames == nil {
			frames, relative = f.Section(".debug_frame"), false
		}
		if frames == nil || f.Section(".opd") != nil {
			t.Skip("no frames, or symbols that name descriptors")
		}
		const startOffset = 8 // in an FDE, after its length and CIE pointer
		var starts []uint64
		data := relocated(t, f, frames, address)
		for off := uint64(0); off < uint64(len(data)); off += 4 + uint64(f.ByteOrder.Uint32(data[off:])) {
			start := data[off+startOffset:]
			switch {
			case relative:
				starts = append(starts, address(frames)+off+startOffset+uint64(int32(f.ByteOrder.Uint32(start))))
			case f.Class == elf.ELFCLASS64:
				starts = append(starts, f.ByteOrder.Uint64(start))
			case f.Machine == elf.EM_AVR:
				starts = append(starts, uint64(f.ByteOrder.Uint16(start)))
			default:
				starts = append(starts, uint64(f.ByteOrder.Uint32(start)))
			}
		}
		for _, s := range must(f.Symbols()) {
			if elf.ST_TYPE(s.Info) != elf.STT_FUNC || s.Section == elf.SHN_UNDEF {
				continue
			}
			if want := address(f.Sections[s.Section]) + s.Value; !slices.Contains(starts, want) {
				t.Errorf("%s is at %#x, but %s has %#x", s.Name, want, frames.Name, starts)
			}
		}
	})
}
