package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
)

// TestStrainsGrowLinearly needs no clock and no idle machine: it counts the statements that a question executes.
// The quick run takes small programs, and one of the common questions.
func TestStrainsGrowLinearly(t *testing.T) {
	w := workspace{scratch: t.TempDir()}
	const module = "github.com/dwarfdump/dwarfdump/"
	for name, source := range map[string]string{"dwarfdump": module + "cmd/dwarfdump", "load_ours": "load_ours.go"} {
		testenv.Run(t, "go", "build", "-covermode=atomic", "-coverpkg="+module+"...,command-line-arguments", "-o", w.program(name), source)
	}
	covdata := strings.TrimSpace(testenv.Run(t, "go", "tool", "-n", "covdata"))
	compilers := [][]string{{"g++", "-femit-class-debug-always"}, {"clang++-19", "-fstandalone-debug"}, {"clang++-19", "-fstandalone-debug", "-gsimple-template-names"}}
	testenv.Seeded(t, 1, func(t *testing.T, r *rand.Rand) {
		for _, s := range strains {
			compiler := append(slices.Clone(compilers[r.IntN(len(compilers))]), []string{"-gdwarf-4", "-gdwarf-5", "-fdebug-types-section"}[r.IntN(3)])
			n, common := s.n, commonQuestions
			if os.Getenv("SEEDS") == "" {
				n, common = max(n/8, 2), []string{diffQuestion, common[1+r.IntN(len(common)-1)]}
			}
			t.Run(s.name, func(t *testing.T) {
				t.Parallel()
				testenv.Tool(t, compiler[0])
				dir := t.TempDir()
				if err := s.build(dir, n, compiler...); err != nil {
					t.Fatal(err)
				}
				for _, question := range slices.Concat(common, s.questions) {
					few, _ := statements(t, covdata, w.ask(s, dir, question, n))
					many, busiest := statements(t, covdata, w.ask(s, dir, question, 10*n))
					if many > mostGrowth*few {
						t.Errorf("%s: %s takes %d statements for n = %d, and %d times as many for 10 n, most at %s",
							compiler, question, few, n, many/few, busiest)
					}
				}
			})
		}
	})
}

// statements runs a job whose program was built for coverage, and returns how many statements it executed, and
// where it executed most.
func statements(t *testing.T, covdata string, j job) (sum int64, busiest string) {
	dir := t.TempDir()
	cmd := exec.Command(j.args[0], j.args[1:]...)
	cmd.Env = append(os.Environ(), "GOCOVERDIR="+dir)
	if err := j.execute(cmd); err != nil {
		t.Error(err)
	}
	profile := filepath.Join(dir, "profile")
	testenv.Run(t, covdata, "textfmt", "-i", dir, "-o", profile)
	text, err := os.ReadFile(profile)
	if err != nil {
		t.Fatal(err)
	}
	most := int64(0)
	for line := range strings.Lines(string(text)) {
		if strings.HasSuffix(line, " 0\n") {
			continue
		}
		var place string
		var count, runs int64
		fmt.Sscan(line, &place, &count, &runs)
		if sum += count * runs; count*runs > most {
			most, busiest = count*runs, filepath.Base(place)
		}
	}
	if sum == 0 {
		t.Fatalf("%s counted no statement", j.args)
	}
	return sum, busiest
}
