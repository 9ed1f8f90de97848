package main

import (
	"bytes"
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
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

// gsym compares writing and reading GSYM files with llvm-gsymutil. $GSYMUTIL names another version of that tool.
func (w workspace) gsym() []benchmark {
	gsymutil := cmp.Or(os.Getenv("GSYMUTIL"), "llvm-gsymutil-19")
	write := func(name, file string, times, mib float64) benchmark {
		path := w.input(file)
		theirs := command(gsymutil, "--quiet", "--convert", path, "--out-file", w.temp("theirs.gsym"))
		return versus(name, w.dwarfdump(path, "--gsym", "-o", w.temp("ours.gsym")), theirs, times, mib)
	}
	read := func(name, file string, count int, times, mib float64) benchmark {
		path, converted := w.input(file), w.temp(file+".gsym")
		// llvm-gsymutil prints names as they are stored, and wants the file on each line.
		theirs := job{args: []string{gsymutil, "--addresses-from-stdin"}, stdin: w.temp(filepath.Base(name))}
		b := versus(name, w.dwarfdump(converted, "--symbolize", "--no-demangle"), theirs, times, mib)
		b.prepare = append(b.prepare, w.feed(&b.ours, path, count), func() error {
			list, err := os.ReadFile(b.ours.stdin)
			requests := bytes.ReplaceAll(list, []byte("\n"), []byte(" "+converted+"\n"))
			return cmp.Or(err, os.WriteFile(theirs.stdin, requests, 0o666), runTool("", w.dwarfdump(path, "--gsym", "-o", converted).args...))
		})
		return b
	}
	return []benchmark{
		write("gsym/write-vmlinux", kernel, 2, 450),
		write("gsym/write-ceph-common", ceph, 1.5, 600),
		read("gsym/one-address", ceph, 1, 2, 24),
		read("gsym/addresses-vmlinux", kernel, manyAddresses, 3, 64),
		read("gsym/addresses-ceph-common", ceph, manyAddresses, 3, 80),
	}
}
