package lookup

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"maps"
	"math/bits"
	"slices"
	"sort"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A table maps the hash of a name in the file to the entries that hold the name, and the hash of an entryID to
// the entries that link to that entry. It stores no strings for this, since a collision only adds a candidate.
type table struct {
	seed maphash.Seed
	// An item is a hash whose low bits are replaced by an entryID. Its top bits pick its bucket.
	items       []uint64
	buckets     []int // where each bucket starts in items, and then where the last ends
	idMask      uint64
	bucketShift int

	variants   []variant // sorted by key
	unfollowed []entryID // entries that link into a unit that is not in the table; always candidates
}

// A variant is a name in the file that differs from its index key, as "vector<int>" differs from "vector". The
// variants lead from a query's key to the names that the items are hashed by.
type variant struct {
	key  uint64 // the hash of the name's index key
	name []byte
	code language.Code
}

// recentNames is how many names a worker remembers, so as not to work out their keys again. Most units repeat
// the same names.
const recentNames = 1 << 16

// newTable scans the program, and returns a table of all the subject's entries that can be read, with the first damage.
func (x *Index) newTable(m *work.Meter, subject Subject) (*table, error) {
	all, damage := x.numbered()
	if work.IsTransient(damage) {
		return nil, damage
	}
	idBits := bits.Len64(uint64(all.starts[len(all.units)]))
	t := &table{seed: maphash.MakeSeed(), idMask: 1<<idBits - 1}
	type worker struct {
		scanner
		items    []uint64
		variants map[uint64]variant
		recent   []uint64
	}
	var workers []worker
	for _, scanner := range newScanners(subject.covers, false) {
		workers = append(workers, worker{scanner, nil, map[uint64]variant{}, make([]uint64, recentNames)})
	}
	items, unfollowed := make([][]uint64, len(all.units)), make([][]entryID, len(all.units))
	err := program.ScanWith(m, workers, all.units, func(w *worker, i int, u *program.Unit) error {
		w.items = w.items[:0]
		w.scan(all, i, func(at entryID, v die.Value) error {
			name, err := nameOf(m, u, &v)
			hash := t.hashName(name)
			w.items = append(w.items, t.item(hash, at))
			id := hash + uint64(w.code)
			if w.recent[id%recentNames] == id {
				return err
			}
			w.recent[id%recentNames] = id
			if key := naming.IndexKey(name, w.code); w.code != 0 || !bytes.Equal(key, name) {
				w.variants[id] = variant{t.hashName(key), name, w.code}
			}
			return err
		})
		for _, l := range w.links {
			w.items = append(w.items, t.item(t.hashID(l.to), l.from))
		}
		items[i], unfollowed[i] = slices.Clone(w.items), slices.Clone(w.unfollowed)
		return w.err
	})
	if work.IsTransient(err) {
		return nil, err
	}
	for i := range workers {
		t.variants = slices.AppendSeq(t.variants, maps.Values(workers[i].variants))
	}
	slices.SortFunc(t.variants, func(a, b variant) int { return cmp.Compare(a.key, b.key) })
	t.unfollowed = slices.Concat(unfollowed...)
	t.fill(items, 64-idBits)
	return t, work.WorstError(damage, err)
}

// fill sorts the items into buckets by counting. The buckets are long: a search through one is still cheap,
// and filling few buckets is much faster than filling many.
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

func (t *table) hashName(name []byte) uint64 { return maphash.Bytes(t.seed, name) }

func (t *table) hashID(p entryID) uint64 { return maphash.Comparable(t.seed, p) }

func (t *table) item(hash uint64, p entryID) uint64 { return hash&^t.idMask | uint64(p) }

// recordedNames returns the names in the file that may match one of the wanted queries.
func (t *table) recordedNames(wanted *typedNames) (names [][]byte) {
	for key := range wanted.byKey {
		names = append(names, []byte(key))
		hash := t.hashName([]byte(key))
		i := sort.Search(len(t.variants), func(i int) bool { return t.variants[i].key >= hash })
		for ; i < len(t.variants) && t.variants[i].key == hash; i++ {
			if v := t.variants[i]; wanted.admits(v.name, v.code) {
				names = append(names, v.name)
			}
		}
	}
	return names
}

// holders returns, in order, the entries that hold one of the names or link to an entry that does.
func (t *table) holders(names [][]byte) []entryID {
	var found []entryID
	seen := map[entryID]bool{}
	add := func(p entryID) {
		if !seen[p] {
			seen[p], found = true, append(found, p)
		}
	}
	addAll := func(hash uint64) {
		bucket := hash >> t.bucketShift
		for _, item := range t.items[t.buckets[bucket]:t.buckets[bucket+1]] {
			if item^hash <= t.idMask {
				add(entryID(item & t.idMask))
			}
		}
	}
	for _, p := range t.unfollowed {
		add(p)
	}
	for _, name := range names {
		addAll(t.hashName(name))
	}
	for i := 0; i < len(found); i++ {
		addAll(t.hashID(found[i]))
	}
	slices.Sort(found)
	return found
}
