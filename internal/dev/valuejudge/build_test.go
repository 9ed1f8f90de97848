//go:build linux && amd64

package valuejudge

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/internal/dev/tracer"
)

// A target is a compiler for a language and a processor.
type target struct {
	compiler string
	*tracer.Processor
}

func (c target) isGCC() bool  { return strings.HasPrefix(c.compiler, "g") }
func (c target) isRust() bool { return c.compiler == "rustc" }

// sources generates a program, and returns it with its files.
func (c target) sources(t *testing.T, random *rand.Rand) (*program, map[string]string) {
	support := func(name string) string {
		text, err := os.ReadFile("testdata/" + name)
		check(t, err)
		return string(text)
	}
	if c.isRust() {
		p := generate(random, &rust{})
		return p, map[string]string{"source": support("support.rs") + p.language.source(p)}
	}
	p := generate(random, &cLanguage{plusPlus: strings.Contains(c.compiler, "++")})
	return p, map[string]string{"source": p.language.source(p), "support.h": support("support.h")}
}

// command returns the command that compiles the file source to the file program.
func (c target) command(flags string) string {
	if c.isRust() {
		return "rustc --edition=2021 -Cpanic=abort -Cdebug-assertions=off -Cforce-unwind-tables -Clink-arg=-Wl,-z,now -o program source " + flags
	}
	language := "-xc"
	if strings.Contains(c.compiler, "++") {
		language = "-xc++ -fpermissive -Wno-narrowing"
	}
	machine := map[*tracer.Processor]string{
		tracer.I386:  "-m32",
		tracer.ARM64: "--target=aarch64-linux-gnu -nostdlib -static -fuse-ld=lld-19 -fno-exceptions -fno-stack-protector",
	}
	return fmt.Sprintf("%s -w -fwrapv -Wl,-z,now -o program %s source %s %s", c.compiler, language, flags, machine[c.Processor])
}

// flags returns random options for a build with DWARF.
func (c target) flags(p *program, optimised bool) string {
	level := "0"
	if c.isRust() {
		if optimised {
			level = pick(p, "2", "3", "1", "s")
		}
		return "-g -Copt-level=" + level + pick(p, "", " -Cforce-frame-pointers")
	}
	if optimised {
		level = pick(p, "2", "2", "2", "3", "1", "s", "g")
	}
	return "-O" + level + pick(p, " -gdwarf-4", " -gdwarf-5", " -gdwarf-5", " -gdwarf-2") + pick(p, "", " -fomit-frame-pointer", " -fno-omit-frame-pointer") +
		pick(p, "", "", " -fstack-protector-strong", " -fstack-protector-all") + pick(p, "", " -fno-pie -no-pie") + pick(p, "", "", " -fcf-protection=none -gno-column-info")
}

// A value is the bytes that a program gave a variable. mask has the bits that count: no padding, and no part that was left unset.
type value struct{ data, mask []byte }

// printedValues builds the program so that it prints its variables, and returns them by their slots.
func (c target) printedValues(t *testing.T, sources map[string]string) map[int]value {
	flags, run, tools := "-DPRINT", "./program", []string{c.compiler}
	if c.isRust() {
		flags = "--cfg print"
	}
	if c.Processor == tracer.ARM64 {
		run, tools = "qemu-aarch64 program", append(tools, "qemu-aarch64", "ld.lld-19")
	}
	printed, err := os.ReadFile(testenv.Build(t, c.command(flags)+"\n"+run+" >printed", sources, tools...) + "/printed")
	check(t, err)
	values := map[int]value{}
	for len(printed) > 0 {
		slot, size, rest := binary.LittleEndian.Uint32(printed), binary.LittleEndian.Uint32(printed[4:]), printed[8:]
		values[int(slot)], printed = value{rest[:size], rest[size : 2*size]}, rest[2*size:]
	}
	return values
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
