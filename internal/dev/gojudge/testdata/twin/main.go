// This program is built twice, with and without DWARF. It has a function of each kind that the compiler treats apart.
package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
)

type counter struct {
	sync.Mutex
	n int
}

func (c *counter) add(n int) { c.n += double(n) }

func double(n int) int { return 2 * n }

func largest[T int | string](a, b T) T { return max(a, b) }

//go:noinline
func guarded(c *counter) (n int) {
	c.Lock()
	defer c.Unlock()
	for key := range maps.Keys(map[int]bool{len(os.Args): true}) {
		c.add(key)
	}
	return c.n
}

var kept = []func(int) int{double, func(n int) int { return double(n) + 1 }}

func main() {
	c := new(counter)
	go c.add(1)
	slices.SortFunc(os.Args, func(a, b string) int { return len(a) - len(b) })
	text, _ := json.Marshal(largest(os.Args[0], "m"))
	fmt.Println(guarded(c), largest(kept[1](2), 3), text)
}
