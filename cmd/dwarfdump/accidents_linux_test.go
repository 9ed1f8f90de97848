package main

import (
	"bufio"
	"bytes"
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	dt "github.com/dwarfdump/dwarfdump/internal/dev/dwarftest"
)

// functionsAt returns a file with a function at 0x1000, and another far behind it in .debug_info.
func functionsAt(first, second string) dt.ELF {
	unit := func(name string, addr uint64, filler int) dt.Unit {
		code := []dt.Attr{dt.Addr(dwarf.AttrLowpc, dt.FormAddr, addr), dt.Num(dwarf.AttrHighpc, dt.FormData1, 16)}
		return dt.Unit{Root: dt.E(dwarf.TagCompileUnit, code...).With(
			dt.E(dwarf.TagSubprogram, append(code, dt.Str(dwarf.AttrName, dt.FormString, name))...),
			dt.E(dwarf.TagVariable, dt.Block(dwarf.AttrConstValue, dt.FormBlock, make([]byte, filler)...)))}
	}
	file := dt.Program{Units: []dt.Unit{unit(first, 0x1000, 1), unit(second, 0x1010, 1<<20)}}.Build().ELF()
	file.Sections = append(file.Sections, dt.Section{
		Name: ".text", Flags: elf.SHF_ALLOC | elf.SHF_EXECINSTR, Addr: 0x1000, Data: make([]byte, 32),
	})
	return file.With(".debug_aranges", new(dt.Buf).Unit(func(b *dt.Buf) {
		b.U16(2).U32(0).U8(8, 0).U32(0).U64(0x1000).U64(16).U64(0).U64(0)
	}).Bytes)
}

func TestFileOverwrittenWhileMapped(t *testing.T) {
	for _, replace := range []bool{false, true} {
		input := functionsAt("alpha", "gamma").File(t)
		cmd := exec.CommandContext(t.Context(), "dwarfdump", "--symbolize", input)
		var stderr bytes.Buffer
		cmd.Stderr = &stderr
		stdin, err := cmd.StdinPipe()
		must(t, err)
		stdout, err := cmd.StdoutPipe()
		must(t, err)
		must(t, cmd.Start())
		answers := bufio.NewReader(stdout)
		fmt.Fprintln(stdin, "0x1000")
		_, err = answers.ReadString('\n')
		must(t, err)
		if replace {
			must(t, os.Remove(input))
		}
		functionsAt("delta", "omega").Write(t, input)
		fmt.Fprintln(stdin, "0x1010")
		stdin.Close()
		rest, _ := io.ReadAll(answers)
		failed := cmd.Wait() != nil
		if failed == replace || bytes.Contains(rest, []byte("gamma")) != replace || bytes.Contains(rest, []byte("omega")) ||
			strings.Contains(stderr.String(), "overwritten") == replace {
			t.Errorf("replaced %t: failed %t, with %q and %q", replace, failed, rest, &stderr)
		}
	}
}

// withWrongChecksum writes file with its .debug_info compressed, and the end of that stream damaged.
func withWrongChecksum(t *testing.T, file dt.ELF) string {
	file.Sections = slices.Clone(file.Sections)
	for i := range file.Sections {
		file.Sections[i].Compress = file.Sections[i].Name == ".debug_info"
	}
	contents := file.Bytes()
	parsed, err := elf.NewFile(bytes.NewReader(contents))
	must(t, err)
	info := parsed.Section(".debug_info")
	contents[info.Offset+info.FileSize-1] ^= 1
	damaged := filepath.Join(t.TempDir(), "damaged")
	must(t, os.WriteFile(damaged, contents, 0o666))
	return damaged
}

func TestOnlyADumpStreamsPastAWrongChecksum(t *testing.T) {
	file := functionsAt("alpha", "gamma")
	sound, damaged := file.File(t), withWrongChecksum(t, file)
	for flag, shown := range map[string]int{"--symbolize=0x1000": 1, "--lookup=0x1000": 1, "--name=alpha": 1, "--debug-info=0x16": 2} {
		out, err := exec.CommandContext(t.Context(), "dwarfdump", flag, damaged, sound).CombinedOutput()
		if err == nil || !bytes.Contains(out, []byte("checksum")) || bytes.Count(out, []byte("alpha")) != shown {
			t.Errorf("%s: %v: %s", flag, err, out)
		}
	}
}

func TestInterruptedDownloadLeavesNothing(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Write(make([]byte, 64<<10))
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}))
	defer server.Close()
	cache := t.TempDir()
	partial := func() []string {
		paths, _ := filepath.Glob(cache + "/abcd/*")
		return paths
	}
	cmd := exec.CommandContext(t.Context(), "dwarfdump", "-o", cache+"/out", dt.ELF{BuildID: []byte{0xab, 0xcd}}.File(t))
	cmd.Env = append(cmd.Environ(), "DEBUGINFOD_URLS="+server.URL, "DEBUGINFOD_CACHE_PATH="+cache)
	must(t, cmd.Start())
	for len(partial()) == 0 {
		time.Sleep(time.Millisecond)
	}
	must(t, cmd.Process.Signal(syscall.SIGTERM)) // a shell's background job ignores SIGINT
	cmd.Wait()
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGTERM || len(partial()) > 0 || drafts(cache) != nil {
		t.Errorf("%v, leaving %v and %v", cmd.ProcessState, partial(), drafts(cache))
	}
}
