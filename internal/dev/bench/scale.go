package main

import (
	"fmt"
	"path/filepath"
)

// splitScale loads one program of many units, with .dwo files and with a .dwp, against its unsplit build and
// against a smaller program.
func (w workspace) splitScale() []benchmark {
	dir, prepare := w.generatedDir("split-scale-1", func(dir string) error { return buildProgram(dir, fewUnits, manyUnits) })
	load := func(packaging string, units int) job {
		return command(append([]string{"prlimit", "--nofile=256"}, w.load(programPath(dir, packaging, units)).args...)...)
	}
	factor := float64(manyUnits) / fewUnits
	var all []benchmark
	for _, packaging := range []string{withDWOs, withDWP} {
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
		{"ceph-osd", "ceph-osd.debug", rados, "entity_addr_t"},
		{"vmlinux", kernel, python, "stat"},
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
				prepare: prepare, targets: []target{growsLinearly(factor)},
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
		writeOurs, writePeer := w.feed(&ours, large, 10_000), w.feed(&peer, small, 10_000)
		add("symbolize", ours, peer, writeOurs, writePeer)
	}
	return all
}

// giantUnit dumps the same entries as one unit, as link-time optimisation leaves
// them, and as many. A dump that held a unit's text would need ten times the memory.
func (w workspace) giantUnit() []benchmark {
	dir, prepare := w.generatedDir("giant-unit-1", func(dir string) error { return writeGiant(dir, giantFunctions) })
	return []benchmark{{
		name: "giant-unit/dump", prepare: prepare,
		ours: w.dwarfdump(filepath.Join(dir, oneUnit)), peer: w.dwarfdump(filepath.Join(dir, smallUnits)),
		against: fmt.Sprint("the same entries in ", smallUnitCount, " units"),
		targets: []target{withinMiB(256)},
	}}
}
