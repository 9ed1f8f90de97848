// Package odd has the declarations that Go's compiler records in unusual ways, and a dot in its import path.
package odd

import (
	"io"
	"iter"
	"sync"
	"unsafe"
)

type (
	Point   struct{ X, Y int32 }
	Options struct {
		On bool
		N  int64
		_  int16
		sync.Mutex
		*Point
		Tagged struct {
			Raw []byte `json:"raw, byte"`
			any rune
		}
		Last struct{}
	}
	List[T any]               struct{ items []T }
	Pair[K comparable, V any] struct {
		Key   K
		Value V
	}
	Celsius float64
	Names   []string
	Table   map[string][]byte
	Queue   chan<- Point
	Handler func(int, ...string) (bool, error)
	Größe   struct{ Maß uint16 }
)

var (
	Bytes     []byte
	Runes     map[rune][]any
	Send      chan<- Point
	Receive   <-chan *Options
	Callback  func(int) error
	Anonymous struct {
		A byte
		b string
		io.Reader
	}
	Closer   interface{ Close() error }
	Private  interface{ hidden(byte) }
	Matrix   [3][5]complex64
	Pairs    Pair[string, []byte]
	Raw      unsafe.Pointer
	Named    Handler
	mu       sync.Mutex
	sink     any
	Sizes    Größe
	Tables   Table
	Queues   Queue
	Degrees  Celsius
	Everyone Names
)

func Clamp(v, hi int) int {
	if v > hi {
		return hi
	}
	return v
}

func Blanks(a int, _ string, _ bool, d int) int { return a*d + 1 }

func Mixed(_ int, _ string, c int) (sum int, _ error) { return c * 3, nil }

func OnlyInlined(_, v int) int { return v*v + 7 }

// Outer has no instruction of its own once it is inlined.
func Outer(v int) int { return inner(v) }

func (p Point) Sum() int32 { return p.X + p.Y }

func (l *List[T]) Push(v T) { l.items = append(l.items, v) }

func First[S ~[]E, E any](s S) E { return s[0] }

//go:noinline
func Same[T any](v T) T { return v }

//go:noinline
func (l *List[T]) All() iter.Seq2[int, T] {
	return func(yield func(int, T) bool) {
		for i, v := range l.items {
			if !yield(i, v) {
				return
			}
		}
	}
}

// local is inlined in its own package, and has code too.
func local(_ int, b string, _ bool, d int) (int, string) { return d + len(b), b }

func Moved(v int) (r int) {
	sink = [...]*int{&v, &r}
	return v
}

//go:noinline
func escapes(a int, b Point, c string) (r int, err error) {
	sink = []any{&a, &b, &r}
	return len(c), nil
}

//go:noinline
func deferred(k int) (int, error) {
	mu.Lock()
	defer mu.Unlock()
	return k, nil
}

//go:noinline
func unnamed(int, string, struct{}, [4]int) (struct{}, [2]string, bool) {
	return struct{}{}, [2]string{}, true
}

//go:noinline
func (Point) unnamedReceiver(_ int, _ float64) (_ int, _ bool) { return 1, true }

//go:noinline
func variadic(format string, args ...any) { sink = args }

// Find loses its results to the return statement in its loop, and so does its wrapper for *Point.
//
//go:noinline
func (p Point) Find(list *List[Point]) (int, bool) {
	for i := range list.All() {
		if i == int(p.X) {
			return i, true
		}
	}
	return 0, false
}

//go:noinline
func Use(n int) int {
	type scoped struct{ a, b int16 }
	twice := func(v int) int { return v*n + 2 }
	a, _ := local(n, "", true, n)
	b, _ := escapes(n, Point{}, "")
	c, _ := deferred(n)
	unnamed(n, "", struct{}{}, [4]int{})
	Point{}.unnamedReceiver(n, 0)
	variadic("", local, Moved, scoped{}, &Bytes, &Runes, &Send, &Receive, &Callback, &Anonymous, &Closer, &Private,
		&Matrix, &Pairs, &Raw, &Named, &Sizes, &Tables, &Queues, &Degrees, &Everyone)
	for i, v := range new(List[Point]).All() {
		defer variadic("", i)
		a += int(v.X)
	}
	go deferred(n)
	return twice(a) + twice(b) + c
}
