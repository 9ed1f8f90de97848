// Server is compiled and never run. It pulls in the awkward cases of odd.v2. With cgo it also pulls in a web server,
// which takes too long to compile in every way.
package main

import (
	"encoding/json"
	"io"
	"maps"
	"os"
	"slices"

	odd "example.org/server/odd.v2"
)

var hits = map[string]int{}

func count(w io.Writer, path string) {
	hits[path]++
	json.NewEncoder(w).Encode(slices.Sorted(maps.Keys(hits)))
}

// Kept gives code to functions that are also inlined here, in another package than their own.
var Kept = []any{odd.Clamp, odd.Blanks, odd.Mixed, odd.Point.Sum, (*odd.Point).Sum, odd.Point{}.Sum, (*odd.Point).Find, odd.Point{}.Find}

func main() {
	n := len(os.Args)
	a, _ := odd.Mixed(n, "", n)
	println(odd.Clamp(n, 3), odd.Blanks(n, "", true, n), a, odd.OnlyInlined(n, n), odd.Outer(n), odd.Moved(n))
	var list odd.List[string]
	list.Push(os.Args[0])
	println(odd.Use(n), odd.Same(n), odd.Same(&list), odd.First(os.Args), Kept, odd.Lines(n))
	count(os.Stdout, os.Args[0])
}
