package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A job is a command to measure.
type job struct {
	args  []string
	stdin string // a file, or empty
	// findings says that it must exit with the status 1 and no message, as a comparison does that finds a change.
	findings bool
}

// execute runs cmd, which is the job or a wrapper of it.
func (j job) execute(cmd *exec.Cmd) error {
	err := execute(cmd)
	switch {
	case !j.findings:
		return err
	case err == nil:
		return fmt.Errorf("%.300s found nothing", cmd)
	case cmd.ProcessState.ExitCode() == 1 && cmd.Stderr.(*bytes.Buffer).Len() == 0:
		return nil
	}
	return err
}

// A sample is the wall time and the peak resident memory of a job.
type sample struct{ seconds, mib float64 }

func (s sample) String() string {
	if s == (sample{}) {
		return ""
	}
	return fmt.Sprintf("%.3f s, %.0f MiB", s.seconds, s.mib)
}

// race returns the median samples of our job and the peer. It runs the two in turn, so that a change in the
// machine's load hits them alike.
func (w workspace) race(b benchmark) (ours, peer sample, err error) {
	jobs := []job{b.ours}
	if b.peer.args != nil {
		jobs = append(jobs, b.peer)
	}
	if _, err := w.measure(b.ours); err != nil { // warms the page cache
		return ours, peer, err
	}
	var samples [2][]sample
	for range cmp.Or(b.runs, 3) {
		for i, j := range jobs {
			s, err := w.measure(j)
			if err != nil {
				return ours, peer, err
			}
			samples[i] = append(samples[i], s)
		}
	}
	return median(samples[0]), median(samples[1]), nil
}

// measure runs j under GNU time. Linux starts a child's peak memory at the size of its parent, so if this
// process started j itself, its own memory would count.
func (w workspace) measure(j job) (sample, error) {
	peak := w.temp("peak")
	cmd := exec.Command("/usr/bin/time", append([]string{"-qf%M", "-o", peak}, j.args...)...)
	stdin, err := os.Open(cmp.Or(j.stdin, os.DevNull))
	if err != nil {
		return sample{}, err
	}
	defer stdin.Close()
	cmd.Stdin = stdin

	start := time.Now()
	if err := j.execute(cmd); err != nil {
		return sample{}, err
	}
	seconds := time.Since(start).Seconds()
	text, err := os.ReadFile(peak)
	if err != nil {
		return sample{}, err
	}
	kib, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64)
	return sample{seconds, kib / 1024}, err
}

// execute runs cmd with debuginfod turned off. An error includes the start of cmd's standard error.
func execute(cmd *exec.Cmd) error {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	cmd.Env = append(cmd.Environ(), "DEBUGINFOD_URLS=")
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%.300s: %w\n%.1000s", cmd, err, &stderr)
	}
	return nil
}

// median returns the median time and the median memory, which may come from different runs.
func median(samples []sample) sample {
	if len(samples) == 0 {
		return sample{}
	}
	middle := len(samples) / 2
	slices.SortFunc(samples, func(a, b sample) int { return cmp.Compare(a.seconds, b.seconds) })
	seconds := samples[middle].seconds
	slices.SortFunc(samples, func(a, b sample) int { return cmp.Compare(a.mib, b.mib) })
	return sample{seconds, samples[middle].mib}
}
