package main

// withLibdeflate ends the name of a program that is built with the tag libdeflate.
const withLibdeflate = "-libdeflate"

// libdeflate measures the build with that tag, on a file whose sections are compressed.
func (w workspace) libdeflate() []benchmark {
	path := w.input(ceph)
	symbolize := command(w.program("dwarfdump"+withLibdeflate), "--symbolize", path)
	first := versus("libdeflate/one-address", symbolize, w.dwarfdump(path, "--symbolize"), 1.8, 400)
	first.against, first.runs = "the default build", 5
	load := versus("libdeflate/load", command(w.program("load_ours"+withLibdeflate), path), command(w.program("load_std"), path), 4, 450)
	load.against, load.runs = "debug/elf", 5
	many := versus("libdeflate/addresses", symbolize, command("llvm-symbolizer-19", "-e", path), 4, 500)
	return []benchmark{w.withAddresses(first, path, 1), load, w.withAddresses(many, path, manyAddresses)}
}
