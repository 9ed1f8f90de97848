package main

import (
	"fmt"
	"path/filepath"
	"slices"
)

// A benchmark is one row of the table.
type benchmark struct {
	name       string
	ours, peer job    // peer may be empty
	against    string // what the table calls the peer
	runs       int    // 0 means 3
	prepare    func() error
	targets    []target
}

func (w workspace) benchmarks() []benchmark {
	return slices.Concat(w.againstPeers(), w.splitScale(), w.growth(), w.giantUnit())
}

func command(args ...string) job { return job{args: args} }

func (w workspace) load(path string) job { return command(w.temp("load_ours"), path) }

func (w workspace) dwarfdump(path string, flags ...string) job {
	return command(slices.Concat([]string{w.temp("dwarfdump")}, flags, []string{path})...)
}

// addressList returns the path of a list of addresses in a file's functions, and what writes it.
func (w workspace) addressList(path string, count int) (string, func() error) {
	list := w.temp(fmt.Sprint(filepath.Base(path), "-", count))
	return list, func() error { return writeAddresses(list, path, count) }
}

func (w workspace) againstPeers() []benchmark {
	const (
		llvm = "llvm-dwarfdump-19"
		drgn = "import drgn, sys; p = drgn.Program(); p.load_debug_info([sys.argv[1]]); print(p.type('struct tcp_sock'))"
	)
	kernel, ceph := w.input("vmlinux"), w.input("ceph-common.debug")
	python, rados := w.input("python"), w.input("librados.debug")

	race := func(name string, ours, peer job, times, mib float64) benchmark {
		return benchmark{name: name, ours: ours, peer: peer, against: peer.args[0], targets: []target{faster(times), withinMiB(mib)}}
	}
	load := func(name, path string, times, mib float64) benchmark {
		b := race(name, w.load(path), command(w.temp("load_std"), path), times, mib)
		b.against, b.runs = "debug/elf", 5
		return b
	}
	likeLLVM := func(name, path string, times, mib float64, flags ...string) benchmark {
		return race(name, w.dwarfdump(path, flags...), command(slices.Concat([]string{llvm}, flags, []string{path})...), times, mib)
	}
	symbolize := func(name, path string, count int, times, mib float64) benchmark {
		b := race(name, w.dwarfdump(path, "--symbolize"), command("llvm-symbolizer-19", "-e", path), times, mib)
		b.ours.stdin, b.prepare = w.addressList(path, count)
		b.peer.stdin = b.ours.stdin
		return b
	}
	dumpKernel := race("dump/vmlinux", w.dwarfdump(kernel), command("eu-readelf", "-N", "--debug-dump=info", kernel), 3, 400)
	dumpKernel.runs = 1
	layout := race("query/layout", w.dwarfdump(kernel, "--layout=tcp_sock"), command("/usr/bin/python3", "-c", drgn, kernel), 1.2, 256)
	layout.against = "drgn"

	return []benchmark{
		load("load/vmlinux", kernel, 3, 320),
		load("load/ceph-common", ceph, 2, 400),
		likeLLVM("dump/python", python, 8, 128),
		likeLLVM("dump/librados", rados, 7, 256),
		dumpKernel,
		likeLLVM("lines/python", python, 5, 128, "--debug-line"),
		likeLLVM("query/name", kernel, 20, 256, "--name=tcp_sendmsg"),
		layout,
		symbolize("query/one-address", kernel, 1, 1.5, 128),
		symbolize("query/addresses-vmlinux", kernel, 100_000, 5, 400),
		symbolize("query/addresses-ceph-common", ceph, 100_000, 2.5, 500),
		{
			name: "json/vmlinux", ours: w.dwarfdump(kernel, "--json"), peer: w.dwarfdump(kernel), against: "the text dump",
			targets: []target{costs(1.5, 1.1), withinMiB(400)},
		},
		{name: "verify/vmlinux", ours: w.dwarfdump(kernel, "--verify"), targets: []target{withinSeconds(5)}},
	}
}

// splitScale loads one program of many units in each of its packagings.
func (w workspace) splitScale() []benchmark {
	dir, prepare := w.generated("split-scale-1", func(dir string) error { return buildProgram(dir, fewUnits, manyUnits) })
	load := func(packaging string, units int) job {
		return command(append([]string{"prlimit", "--nofile=256"}, w.load(programPath(dir, packaging, units)).args...)...)
	}
	factor := float64(manyUnits) / fewUnits
	var all []benchmark
	for _, packaging := range []string{loose, packed} {
		all = append(all, benchmark{
			name: fmt.Sprintf("split/%s-%d", packaging, manyUnits), runs: 9, prepare: prepare,
			ours: load(packaging, manyUnits), peer: load(unsplit, manyUnits), against: "the unsplit build",
			targets: []target{costs(2, 2)},
		}, benchmark{
			name: fmt.Sprintf("split/%s-growth", packaging), runs: 9, prepare: prepare,
			ours: load(packaging, manyUnits), peer: load(packaging, fewUnits), against: fmt.Sprint(fewUnits, " units"),
			targets: []target{growsLinearly(&factor)},
		})
	}
	return all
}

// growth runs every mode on two large files, each against a file of the same
// language and compression that is over ten times smaller.
func (w workspace) growth() []benchmark {
	var all []benchmark
	for _, pair := range []struct{ name, large, small, typeName string }{
		{"ceph-osd", "ceph-osd.debug", "librados.debug", "entity_addr_t"},
		{"vmlinux", "vmlinux", "python", "stat"},
	} {
		large, small := w.input(pair.large), w.input(pair.small)
		add := func(mode string, ours, peer job, prepare ...func() error) {
			factor := new(float64)
			prepare = append(prepare, func() (err error) {
				*factor, err = sizeRatio(large, small)
				return err
			})
			all = append(all, benchmark{
				name: "growth/" + pair.name + "-" + mode, ours: ours, peer: peer, against: pair.small,
				prepare: inTurn(prepare), targets: []target{growsLinearly(factor)},
			})
		}
		flags := func(mode string, flags ...string) {
			add(mode, w.dwarfdump(large, flags...), w.dwarfdump(small, flags...))
		}
		add("load", w.load(large), w.load(small))
		flags("dump")
		flags("json", "--json")
		flags("lines", "--debug-line")
		flags("name", "--name="+pair.typeName)
		flags("layout", "--layout="+pair.typeName)
		flags("verify", "--verify")

		ours, peer := w.dwarfdump(large, "--symbolize"), w.dwarfdump(small, "--symbolize")
		var writeOurs, writePeer func() error
		ours.stdin, writeOurs = w.addressList(large, 10_000)
		peer.stdin, writePeer = w.addressList(small, 10_000)
		add("symbolize", ours, peer, writeOurs, writePeer)
	}
	return all
}

// giantUnit dumps the same entries as one unit, as link-time optimisation leaves
// them, and as many. A dump that held a unit's text would need ten times the memory.
func (w workspace) giantUnit() []benchmark {
	dir, prepare := w.generated("giant-unit-1", func(dir string) error { return writeGiant(dir, giantFunctions) })
	return []benchmark{{
		name: "giant-unit/dump", prepare: prepare,
		ours: w.dwarfdump(filepath.Join(dir, oneUnit)), peer: w.dwarfdump(filepath.Join(dir, smallUnits)),
		against: fmt.Sprint("the same entries in ", smallUnitCount, " units"),
		targets: []target{withinMiB(256)},
	}}
}

func inTurn(steps []func() error) func() error {
	return func() error {
		for _, step := range steps {
			if err := step(); err != nil {
				return err
			}
		}
		return nil
	}
}
