package main

import (
	"fmt"
	"os"
	"os/exec"
)

// processSymbols asks for symbols of a process that has loaded very many libraries.
func (w workspace) processSymbols() benchmark {
	const libraries, functions, lines = 400, 100, 2000
	// The libraries are copies of one, in which sed changes the names.
	const script = `for i in $(seq $2); do echo "int libXXX_f$i(int x) { return x * $i; }"; done > l.c
		gcc -g -shared -fPIC l.c -o l.so
		for n in $(seq -w $1); do sed "s/libXXX_/lib${n}_/g" l.so > lib$n.so; done`
	dir, prepare := w.generatedDir("libraries-1", func(dir string) error {
		return runTool(dir, "bash", "-ec", script, "bash", fmt.Sprint(libraries), fmt.Sprint(functions))
	})
	maps, list := w.temp("libraries.maps"), w.temp("libraries.symbols")
	prepare = append(prepare, func() error {
		return execute(exec.Command("bash", "-ec", `LD_PRELOAD=$(echo "$1"/lib*.so) cat /proc/self/maps > "$2"`, "bash", dir, maps))
	}, func() error {
		var text []byte
		for i := range lines {
			text = fmt.Appendf(text, "lib%03d_f%d+0x4\n", 1+i%libraries, 1+i/libraries)
		}
		return os.WriteFile(list, text, 0o666)
	})
	return benchmark{
		name: "process/symbols", ours: job{args: []string{w.program("dwarfdump"), "--maps", maps}, stdin: list},
		runs: 5, prepare: prepare, targets: []target{withinSeconds(0.2)},
	}
}
