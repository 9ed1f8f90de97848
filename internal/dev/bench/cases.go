package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// A benchmark is one case, and one row of the printed table. It compares our job with another, called the peer.
type benchmark struct {
	name       string
	ours, peer job            // peer may be empty
	against    string         // what the table calls the peer
	runs       int            // 0 means 3
	prepare    []func() error // steps that write the case's inputs
	targets    []target
}

func (w workspace) benchmarks() []benchmark {
	return slices.Concat(w.loading(), w.dumping(), w.questions(), w.symbolizing(), w.libdeflate(), w.golang(), w.cliffs(),
		w.splitScale(), w.growth(), w.giantUnit(), w.strained())
}

func command(args ...string) job { return job{args: args} }

func (w workspace) load(path string) job { return command(w.program("load_ours"), path) }

func (w workspace) dwarfdump(path string, flags ...string) job {
	return command(slices.Concat([]string{w.program("dwarfdump")}, flags, []string{path})...)
}

// feed gives j a list of addresses in the functions of the file at path, as its standard input. It returns the
// step that writes the list.
func (w workspace) feed(j *job, path string, count int) func() error {
	list := w.temp(fmt.Sprint(filepath.Base(path), "-", count))
	j.stdin = list
	return func() error { return writeAddresses(list, path, count) }
}

// The files of the corpus, which scripts/corpus.sh downloads.
const (
	kernel = "vmlinux"
	ceph   = "ceph-common.debug"
	python = "python"
	rados  = "librados.debug"
)

// versus returns a case in which our job must be that many times as fast as the peer, within a limit on memory.
func versus(name string, ours, peer job, times, mib float64) benchmark {
	return benchmark{name: name, ours: ours, peer: peer, against: peer.args[0], targets: []target{faster(times), withinMiB(mib)}}
}

// once makes b run one time only, for a peer that takes many seconds.
func (b benchmark) once() benchmark {
	b.runs = 1
	return b
}

func (w workspace) loading() []benchmark {
	load := func(name, file string, runs int, targets ...target) benchmark {
		path := w.input(file)
		return benchmark{
			name: "load/" + name, ours: w.load(path), peer: command(w.program("load_std"), path), against: "debug/elf",
			runs: runs, targets: targets,
		}
	}
	return []benchmark{
		load("vmlinux", kernel, 5, faster(2), withinMiB(380)),
		load("ceph-common", ceph, 5, faster(2), withinMiB(450)),
		load("python", python, 15, showRatio), // debug/elf has nothing to decompress here, so there is no goal
	}
}

func (w workspace) likeLLVM(name, file string, times, mib float64, flags ...string) benchmark {
	path := w.input(file)
	return versus(name, w.dwarfdump(path, flags...), command(slices.Concat([]string{"llvm-dwarfdump-19"}, flags, []string{path})...), times, mib)
}

func (w workspace) dumping() []benchmark {
	path := w.input(kernel)
	return []benchmark{
		w.likeLLVM("dump/python", python, 8, 128),
		w.likeLLVM("dump/librados", rados, 7, 256),
		versus("dump/vmlinux", w.dwarfdump(path), command("eu-readelf", "-N", "--debug-dump=info", path), 3, 400).once(),
		w.likeLLVM("lines/python", python, 5, 128, "--debug-line"),
		{
			name: "json/vmlinux", ours: w.dwarfdump(path, "--json"), peer: w.dwarfdump(path), against: "the text dump",
			targets: []target{costs(1.5, 1.1), withinMiB(400)},
		},
		{name: "verify/vmlinux", ours: w.dwarfdump(path, "--verify"), targets: []target{withinSeconds(5)}},
	}
}

func (w workspace) questions() []benchmark {
	const drgn = "import drgn, sys; p = drgn.Program(); p.load_debug_info([sys.argv[1]]); print(p.type('struct tcp_sock'))"
	path := w.input(kernel)
	gdb := command("gdb", "-nx", "-batch", "-ex", "whatis tcp_sendmsg", path)
	layout := versus("query/layout", w.dwarfdump(path, "--layout=tcp_sock"), command("/usr/bin/python3", "-c", drgn, path), 2, 256)
	layout.against = "drgn"
	return []benchmark{
		w.likeLLVM("query/name", kernel, 20, 256, "--name=tcp_sendmsg"),
		layout,
		w.twentyLayouts("types/twenty-common", "task_struct", "sk_buff", "sock", "tcp_sock", "inet_sock", "net_device", "mm_struct",
			"vm_area_struct", "page", "file", "inode", "dentry", "super_block", "ext4_sb_info", "request", "bio", "cred", "nsproxy", "cgroup", "pt_regs"),
		w.twentyLayouts("types/twenty-rare", "tcp_sock", "udp_sock", "unix_sock", "netlink_sock", "packet_sock", "eventpoll", "epitem", "futex_q",
			"pipe_buffer", "mount", "rq", "cfs_rq", "worker_pool", "kprobe", "bpf_verifier_env", "io_ring_ctx", "shmid_kernel", "nameidata", "tty_port", "elevator_queue"),
		versus("types/globals", w.dwarfdump(path, "--globals"), command("gdb", "-nx", "-batch", "-ex", "info variables", path), 10, 400).once(),
		versus("types/all-layouts", w.dwarfdump(path, "-x", "--layout=."), command("pahole", "-F", "dwarf", path), 4, 600).once(),
		versus("types/whatis", w.dwarfdump(path, "--whatis=tcp_sendmsg"), gdb, 15, 256),
	}
}

// twentyLayouts compares one run that asks for the layouts of many types of the kernel with one that asks only for the first.
func (w workspace) twentyLayouts(name string, types ...string) benchmark {
	var flags []string
	for _, t := range types {
		flags = append(flags, "--layout="+t)
	}
	return benchmark{
		name: name, ours: w.dwarfdump(w.input(kernel), flags...), peer: w.dwarfdump(w.input(kernel), flags[0]),
		against: "`" + flags[0] + "`", runs: 9, targets: []target{costs(1.5, 1.5)},
	}
}

// cliffs compares the hard form of a question, such as a name that many types share, with its easy form.
func (w workspace) cliffs() []benchmark {
	path := w.input(ceph)
	cliff := func(name string, hard, easy []string) benchmark {
		return benchmark{
			name: "cliff/" + name, ours: w.dwarfdump(path, hard...), peer: w.dwarfdump(path, easy...),
			against: "`" + strings.Join(easy, " ") + "`", targets: []target{costs(2, 2)},
		}
	}
	return []benchmark{
		cliff("common-name", []string{"--layout=iterator"}, []string{"--layout=OSDMap"}),
		cliff("member-path", []string{"--whatis=OSDMap.epoch"}, []string{"--whatis=OSDMap"}),
		cliff("qualified-regex", []string{"-x", "--name=OSDMap::.*epoch"}, []string{"-x", "--name=^get_epoch$"}),
	}
}
