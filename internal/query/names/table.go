package names

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"math/bits"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/parallel"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// hashedLength is how much of a name is hashed. It bounds what one entry can cost.
const hashedLength = 1024

// A table maps the hash of a name to the entries that hold it, and the hash of an entry's
// position to those that link to it. It stores no strings: a collision only adds a candidate.
type table struct {
	seed maphash.Seed
	// An item is a hash whose low bits are replaced by a position. Its top bits pick its bucket.
	items        []uint64
	buckets      []int // where each starts in items, and then where the last ends
	positionMask uint64
	bucketShift  int

	strays []position
	err    error // the first damage
}

func newTable(s *space, covers filter) *table {
	positionBits := bits.Len64(uint64(s.starts[len(s.units)]))
	t := &table{seed: maphash.MakeSeed(), positionMask: 1<<positionBits - 1}
	type worker struct {
		scanner
		items []uint64
	}
	var workers []worker
	for _, scanner := range newScanners(covers) {
		workers = append(workers, worker{scanner: scanner})
	}
	type finding struct {
		items  []uint64
		strays []position
		err    error
	}
	findings := make([]finding, len(s.units))
	_ = parallel.EachWith(workers, len(s.units), func(w *worker, i int) error {
		u := s.units[i]
		goNames := isGo(u)
		w.items = w.items[:0]
		w.scan(s, i, func(at position, v die.Value) error {
			if goNames {
				name, err := u.String(&v)
				for _, form := range goForms(name) {
					if form != nil {
						w.items = append(w.items, t.item(t.hashName(form), at))
					}
				}
				for _, form := range goForms(withoutArguments(name)) {
					if form != nil {
						w.items = append(w.items, t.item(t.hashTemplate(form), at))
					}
				}
				return err
			}
			name, err := nameStart(u, &v)
			if stem, more := stemOf(name); more {
				w.items = append(w.items, t.item(t.hashTemplate(stem), at))
			}
			w.items = append(w.items, t.item(t.hashName(name), at))
			return err
		})
		for _, l := range w.links {
			w.items = append(w.items, t.item(t.hashPosition(l.to), l.from))
		}
		findings[i] = finding{slices.Clone(w.items), slices.Clone(w.strays), w.err}
		return nil
	})

	lists := make([][]uint64, len(findings))
	for i, found := range findings {
		lists[i], t.strays, t.err = found.items, append(t.strays, found.strays...), cmp.Or(t.err, found.err)
	}
	t.fill(lists, 64-positionBits)
	return t
}

// nameStart returns as much of a string as is hashed, without seeking the end of a longer one.
func nameStart(u *program.Unit, v *die.Value) ([]byte, error) {
	if section, off := place(u, v); section != nil && off < section.Size {
		strings, err := section.Load()
		if err != nil {
			return nil, err
		}
		name := strings.Data[off:min(off+hashedLength, section.Size)]
		if n := bytes.IndexByte(name, 0); n >= 0 {
			return name[:n], nil
		} else if len(name) == hashedLength {
			return name, nil
		}
	}
	return u.String(v)
}

// fill sorts the items into buckets by counting. Long buckets are cheap to search, and few
// of them are cheap to fill.
func (t *table) fill(lists [][]uint64, hashBits int) {
	const itemsPerBucket = 256
	count := 0
	for _, list := range lists {
		count += len(list)
	}
	bucketBits := min(bits.Len(uint(count/itemsPerBucket)), hashBits)
	t.bucketShift = 64 - bucketBits
	t.items, t.buckets = make([]uint64, count), make([]int, 1<<bucketBits+1)
	for _, list := range lists {
		for _, item := range list {
			t.buckets[item>>t.bucketShift+1]++
		}
	}
	for i := 1; i < len(t.buckets); i++ {
		t.buckets[i] += t.buckets[i-1]
	}
	next := slices.Clone(t.buckets)
	for _, list := range lists {
		for _, item := range list {
			t.items[next[item>>t.bucketShift]] = item
			next[item>>t.bucketShift]++
		}
	}
}

func (t *table) hashName(name []byte) uint64 {
	return maphash.Bytes(t.seed, name[:min(len(name), hashedLength)])
}

// hashTemplate keeps the many instances of a template apart from what has its very name.
func (t *table) hashTemplate(stem []byte) uint64 { return ^t.hashName(stem) }

func (t *table) hashPosition(p position) uint64 { return maphash.Comparable(t.seed, p) }

func (t *table) item(hash uint64, p position) uint64 { return hash&^t.positionMask | uint64(p) }

// candidates is space.candidates for the literals of a matcher.
func (t *table) candidates(m *matcher) []position {
	var found []position
	seen := map[position]bool{}
	add := func(p position) {
		if !seen[p] {
			seen[p], found = true, append(found, p)
		}
	}
	addAll := func(hash uint64) {
		bucket := hash >> t.bucketShift
		for _, item := range t.items[t.buckets[bucket]:t.buckets[bucket+1]] {
			if item^hash <= t.positionMask {
				add(position(item & t.positionMask))
			}
		}
	}
	for _, p := range t.strays {
		add(p)
	}
	for name := range m.literals {
		if stem, _ := stemOf([]byte(name)); m.generic {
			addAll(t.hashTemplate(stem))
		} else {
			addAll(t.hashName([]byte(name)))
		}
	}
	for i := 0; i < len(found); i++ {
		addAll(t.hashPosition(found[i]))
	}
	slices.Sort(found)
	return found
}
