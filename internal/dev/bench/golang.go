package main

import "path/filepath"

// golang has the cases on Go's compiler, built with DWARF and with -ldflags='-s -w'. debug/gosym does less work than we
// do, since it gives no inlined calls.
func (w workspace) golang() []benchmark {
	dir, prepare := w.generatedDir("go-compiler-1", func(dir string) error {
		if err := runTool(dir, "go", "build", "-o", "full", "cmd/compile"); err != nil {
			return err
		}
		return runTool(dir, "go", "build", "-ldflags=-s -w", "-o", "stripped", "cmd/compile")
	})
	full, stripped := filepath.Join(dir, "full"), filepath.Join(dir, "stripped")
	symbolize := func(name, path string, times, mib float64) benchmark {
		b := versus(name, w.dwarfdump(path, "--symbolize"), command(w.program("gosym"), path), times, mib)
		b.against, b.runs, b.prepare = "debug/gosym", 15, prepare
		return w.withAddresses(b, full, manyAddresses)
	}
	return []benchmark{
		symbolize("golang/stripped", stripped, 1.5, 64),
		symbolize("golang/dwarf", full, 1, 100),
		{name: "golang/functions", ours: w.dwarfdump(full, "--functions"), runs: 7, prepare: prepare, targets: []target{withinSeconds(1)}},
		{
			name: "golang/functions-stripped", ours: w.dwarfdump(stripped, "--functions"), peer: w.dwarfdump(full, "--functions"),
			against: "the same with DWARF", runs: 7, prepare: prepare, targets: []target{costs(1, 1)},
		},
	}
}
