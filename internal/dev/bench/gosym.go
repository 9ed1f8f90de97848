//go:build ignore

// This program prints the function, file and line of each address on standard input, as debug/gosym gives them.
package main

import (
	"bufio"
	"debug/elf"
	"debug/gosym"
	"fmt"
	"log"
	"os"
	"strconv"
)

func main() {
	f, err := elf.Open(os.Args[1])
	check(err)
	data, err := f.Section(".gopclntab").Data()
	check(err)
	table, err := gosym.NewTable(nil, gosym.NewLineTable(data, f.Section(".text").Addr))
	check(err)
	out := bufio.NewWriter(os.Stdout)
	for in := bufio.NewScanner(os.Stdin); in.Scan(); {
		addr, err := strconv.ParseUint(in.Text(), 0, 64)
		check(err)
		if file, line, function := table.PCToLine(addr); function != nil {
			fmt.Fprintf(out, "%s\n%s:%d\n", function.Name, file, line)
		}
	}
	check(out.Flush())
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
