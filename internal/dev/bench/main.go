// Bench measures dwarfdump and the loader against other tools, called peers, and prints a
// Markdown table with each target beside its result.
//
//	scripts/corpus.sh
//	go run ./internal/dev/bench [-prepare] [-against REVISION] [REGEX]
//
// Run it from the project's root on an idle Linux machine. REGEX picks cases by
// name. Each case runs whole processes in turn, with a warm page cache and output
// discarded, and compares the medians. The status is 1 if a target is missed.
//
// With -against, the peer of each case is our own job, as built from that git revision.
//
// Generated inputs are kept beside the corpus, in $DWARF_CORPUS or
// ~/.cache/dwarf-corpus. The first run spends a few minutes building them;
// -prepare does only that.
//
// Repeated calls on a file that is already open have Go benchmarks:
//
//	go test ./internal/dev/bench -run '^$' -bench .
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	prepare := flag.Bool("prepare", false, "build the generated inputs and measure nothing")
	against := flag.String("against", "", "race this git `revision` in place of the peers")
	flag.Parse()
	if err := run(flag.Arg(0), *against, *prepare); err != nil {
		log.Fatal(err)
	}
}

func run(pattern, revision string, prepare bool) error {
	only, err := regexp.Compile(pattern)
	if err != nil {
		return err
	}
	corpus, err := corpusDir()
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "dwarfdump-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	w := workspace{corpus: corpus, scratch: scratch, build: "current"}
	picked := slices.DeleteFunc(w.benchmarks(), func(b benchmark) bool { return !only.MatchString(b.name) })
	if len(picked) == 0 {
		return fmt.Errorf("no case matches %q", pattern)
	}
	if err := w.buildPrograms("."); err != nil { // first, since a GSYM file is prepared by our own command
		return err
	}
	for _, b := range picked {
		for _, step := range b.prepare {
			if err := step(); err != nil {
				return fmt.Errorf("%s: %w", b.name, err)
			}
		}
	}
	if prepare {
		return nil
	}
	if revision != "" {
		if err := w.againstRevision(revision, picked); err != nil {
			return err
		}
	}
	return w.report(picked)
}

func corpusDir() (string, error) {
	dir := os.Getenv("DWARF_CORPUS")
	if dir == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		dir = filepath.Join(home, ".cache", "dwarf-corpus")
	}
	if _, err := os.Stat(filepath.Join(dir, "done")); err != nil {
		return "", errors.New("no corpus in " + dir + ": run scripts/corpus.sh")
	}
	return filepath.Abs(dir)
}

// report prints each row as soon as it is measured.
func (w workspace) report(benchmarks []benchmark) error {
	fmt.Printf("%s, %s/%s, %d cores\n\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	fmt.Println("| Case | Ours | Against | Its figures | Result (target) | Met |")
	fmt.Println("|---|--:|---|--:|---|---|")
	missed := 0
	for _, b := range benchmarks {
		ours, peer, err := w.race(b)
		row, met := b.row(ours, peer)
		if err != nil {
			log.Printf("%s: %v", b.name, err)
			row, met = fmt.Sprintf("| %s | | %s | | failed to run | **no** |", b.name, b.against), false
		}
		fmt.Println(row)
		if !met {
			missed++
		}
	}
	if missed > 0 {
		return fmt.Errorf("%d of %d cases missed a target", missed, len(benchmarks))
	}
	return nil
}

func (b benchmark) row(ours, peer sample) (row string, met bool) {
	var results []string
	metColumn, met := "yes", true
	for _, t := range b.targets {
		result, ok := t(ours, peer)
		if !ok {
			result, metColumn, met = "**"+result+"**", "**no**", false
		}
		results = append(results, result)
	}
	return fmt.Sprintf("| %s | %v | %s | %v | %s | %s |", b.name, ours, b.against, peer, strings.Join(results, "; "), metColumn), met
}
