// Server is compiled and never run. It pulls in much of the standard library, and the awkward cases of odd.v2.
package main

import (
	"crypto/tls"
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"slices"
	"sync"

	odd "example.org/server/odd.v2"
)

var hits = map[string]int{}

var config = sync.OnceValue(func() *tls.Config { return &tls.Config{MinVersion: tls.VersionTLS12} })

func serve(w http.ResponseWriter, r *http.Request) {
	hits[r.URL.Path]++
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
	server := http.Server{Handler: http.HandlerFunc(serve), TLSConfig: config()}
	println(server.ListenAndServeTLS("", ""))
}
