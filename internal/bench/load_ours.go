//go:build ignore

// This program loads a file's DWARF with the loader package and exits.
package main

import (
	"context"
	"flag"
	"log"

	"github.com/dwarfdump/dwarfdump/loader"
)

func main() {
	var config loader.Config
	flag.BoolVar(&config.RepairTypes, "repair-types", false, "set Config.RepairTypes")
	flag.Parse()
	f, err := config.Open(context.Background(), flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()
	if _, err := f.DWARF(); err != nil {
		log.Fatal(err)
	}
}
