package main

import (
	"bytes"
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
)

const manyAddresses = 100_000

// withAddresses gives our job and the peer the same list of a file's addresses, on standard input.
func (w workspace) withAddresses(b benchmark, path string, count int) benchmark {
	b.prepare = append(b.prepare, w.feed(&b.ours, path, count))
	b.peer.stdin = b.ours.stdin
	return b
}

func (w workspace) symbolizing() []benchmark {
	symbolize := func(name, file string, count int, times, mib float64) benchmark {
		path := w.input(file)
		return w.withAddresses(versus(name, w.dwarfdump(path, "--symbolize"), command("llvm-symbolizer-19", "-e", path), times, mib), path, count)
	}
	addr2line := func(name, file string, times, mib float64) benchmark {
		path := w.input(file)
		b := versus(name, command(w.program("addr2line"), "-fi", "-e", path), command("addr2line", "-fi", "-e", path), times, mib)
		return w.withAddresses(b.once(), path, manyAddresses)
	}
	return append([]benchmark{
		symbolize("query/one-address", kernel, 1, 1.5, 128),
		symbolize("query/addresses-vmlinux", kernel, manyAddresses, 6, 400),
		symbolize("query/addresses-ceph-common", ceph, manyAddresses, 3, 500),
		addr2line("addr2line/vmlinux", kernel, 15, 400),
		addr2line("addr2line/ceph-common", ceph, 6, 500),
		w.frameRanges("vmlinux", kernel),
		w.frameRanges("ceph-common", ceph),
		w.perfScript(),
		w.processSymbols(),
	}, w.gsym()...)
}

// frameRanges compares a pass over all of a file's code with the command's answers for many of its addresses.
func (w workspace) frameRanges(name, file string) benchmark {
	path := w.input(file)
	return w.withAddresses(benchmark{
		name: "ranges/" + name, ours: command(w.program("frame_ranges"), path), peer: w.dwarfdump(path, "--symbolize"),
		against: "`--symbolize` of 100,000 addresses", runs: 5, targets: []target{costs(3, 2)},
	}, path, manyAddresses)
}

// perfScript has perf print the source line of each sample of a profile of python.
func (w workspace) perfScript() benchmark {
	const workload = "import json\nfor i in range(300): json.loads(json.dumps([{str(n): n / 3} for n in range(3000)]))"
	profile := w.temp("perf.data")
	script := []string{"perf", "script", "-i", profile, "-F", "ip,sym,dso,srcline", "--inline"}
	// perf runs the first addr2line in PATH.
	ours := command(append([]string{"env", "PATH=" + w.program("") + ":" + os.Getenv("PATH")}, script...)...)
	record := func() error {
		return execute(exec.Command("env", "PYTHONHOME=/usr",
			"perf", "record", "-N", "-e", "cpu-clock:u", "-F", "4000", "-o", profile, w.input(python), "-c", workload))
	}
	return benchmark{
		name: "perf/script", ours: ours, peer: command(script...), against: "GNU addr2line", targets: []target{faster(1)},
		prepare: []func() error{record},
	}
}

// gsym compares --symbolize with llvm-gsymutil, which must first convert the DWARF to a file of its own format.
// $GSYMUTIL names another version of that tool.
func (w workspace) gsym() []benchmark {
	gsymutil, path := cmp.Or(os.Getenv("GSYMUTIL"), "llvm-gsymutil-19"), w.input(kernel)
	converted, requests := w.temp("vmlinux.gsym"), w.temp("gsym-requests")
	convert := []string{gsymutil, "--quiet", "--convert", path, "--out-file", converted}
	ours := w.dwarfdump(path, "--symbolize")
	prepare := []func() error{
		w.feed(&ours, path, manyAddresses),
		sync.OnceValue(func() error { return runTool("", convert...) }),
		func() error {
			list, err := os.ReadFile(ours.stdin)
			if err != nil {
				return err
			}
			return os.WriteFile(requests, bytes.ReplaceAll(list, []byte("\n"), []byte(" "+converted+"\n")), 0o666)
		},
	}
	prepared := job{args: []string{gsymutil, "--addresses-from-stdin"}, stdin: requests}
	converting := job{args: append([]string{"sh", "-c", `"$@" && "$1" --addresses-from-stdin`, "sh"}, convert...), stdin: requests}
	name := filepath.Base(gsymutil)
	return []benchmark{
		{name: "gsym/converting", ours: ours, peer: converting, against: name + ", with its conversion", prepare: prepare, targets: []target{faster(1)}},
		{name: "gsym/converted", ours: ours, peer: prepared, against: name + ", from a converted file", prepare: prepare, targets: []target{showRatio}},
	}
}
