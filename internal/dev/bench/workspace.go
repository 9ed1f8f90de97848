package main

import (
	"os"
	"path/filepath"
)

// A workspace says where inputs are kept, and where the programs of this run go.
type workspace struct {
	corpus, scratch string
	build           string // the subdirectory of scratch that holds the programs
}

func (w workspace) input(name string) string   { return filepath.Join(w.corpus, name) }
func (w workspace) temp(name string) string    { return filepath.Join(w.scratch, name) }
func (w workspace) program(name string) string { return filepath.Join(w.scratch, w.build, name) }

// buildPrograms builds the programs to measure, from the checkout of the project at dir.
func (w workspace) buildPrograms(dir string) error {
	// The sources of the small programs always come from the current checkout, so that two revisions
	// do the same job.
	programs, err := filepath.Abs("internal/dev/bench")
	if err != nil {
		return err
	}
	for name, source := range map[string]string{
		"dwarfdump":    "./cmd/dwarfdump",
		"load_ours":    filepath.Join(programs, "load_ours.go"),
		"gosym":        filepath.Join(programs, "gosym.go"),
		"load_std":     filepath.Join(programs, "load_std.go"),
		"frame_ranges": filepath.Join(programs, "frame_ranges.go"),
	} {
		if _, err := os.Stat(filepath.Join(dir, "loader/frameranges.go")); err != nil && name == "frame_ranges" {
			continue // the revision to race against lacks File.FrameRanges
		}
		if err := runTool(dir, "go", "build", "-o", w.program(name), source); err != nil {
			return err
		}
		if name == "dwarfdump" || name == "load_ours" {
			if err := runTool(dir, "go", "build", "-tags=libdeflate", "-o", w.program(name+withLibdeflate), source); err != nil {
				return err
			}
		}
	}
	return os.Symlink("dwarfdump", w.program("addr2line"))
}

// againstRevision replaces the peer of each case with the same job as built from a git revision.
func (w workspace) againstRevision(revision string, picked []benchmark) error {
	const slowest = 1.05
	source := w.temp("source")
	archive := source + ".tar"
	for _, step := range [][]string{{"git", "archive", "--prefix=source/", "-o", archive, revision}, {"tar", "-xf", archive, "-C", w.scratch}} {
		if err := runTool("", step...); err != nil {
			return err
		}
	}
	w.build = "earlier"
	earlier := map[string]job{}
	for _, b := range w.benchmarks() {
		earlier[b.name] = b.ours
	}
	for i := range picked {
		b := &picked[i]
		b.peer, b.against, b.runs = earlier[b.name], revision, max(b.runs, 5)
		b.targets = []target{costs(slowest, 1.25)}
	}
	return w.buildPrograms(source)
}
