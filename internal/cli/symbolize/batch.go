package symbolize

import (
	"errors"
	"hash/crc32"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/base/parallel"
	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/loader"
)

// A result is the outcome of one request's lookup, kept until its turn to be printed.
type result struct {
	store *frameStore // nil if there are no frames
	stack stackRef
	err   error
}

// A sortKey orders a batch, the requests that are answered together, so that nearby addresses are looked
// up together. From its highest bits down it holds part of a hash of the symbol's name, the low bits of the
// offset, and the request's index in the batch. Integers sort faster than structs, and a wrong order only
// costs time.
type sortKey uint64

func (r *Request[D]) sortKey(index int) sortKey {
	const offsetBits = 36
	key := r.At.Offset & (1<<offsetBits - 1)
	if r.Named != nil {
		key |= uint64(crc32.ChecksumIEEE([]byte(r.Named.Name))) << offsetBits
	}
	return sortKey(key<<batchBits | uint64(index))
}

func (k sortKey) index() int { return int(k & (1<<batchBits - 1)) }

// sorted returns the keys in order, and may overwrite them. They must come in order of index. The other cores wait
// meanwhile, so a long batch gets a radix sort, which takes a tenth of the time of slices.Sort.
func sorted(keys []sortKey) []sortKey {
	const digitBits, digits = 12, 1 << 12
	if len(keys) < longBatch {
		slices.Sort(keys)
		return keys
	}
	var varying sortKey
	for _, key := range keys {
		varying |= key ^ keys[0]
	}
	spare := make([]sortKey, len(keys))
	for shift := batchBits; varying>>shift != 0; shift += digitBits {
		var next [digits + 1]int32 // where the next key with each digit goes
		for _, key := range keys {
			next[key>>shift%digits+1]++
		}
		for digit := range digits {
			next[digit+1] += next[digit]
		}
		for _, key := range keys {
			spare[next[key>>shift%digits]] = key
			next[key>>shift%digits]++
		}
		keys, spare = spare, keys
	}
	return keys
}

// answer looks up the batch, prints its answers and empties it.
func (l *loop[D]) answer() {
	results := make([]result, len(l.batch))
	groups := slices.Collect(maps.Values(l.byModule()))
	// A module may be opened only now, so this order is that of its messages.
	slices.SortFunc(groups, func(a, b []sortKey) int { return a[0].index() - b[0].index() })
	for _, keys := range groups {
		module := l.batch[keys[0].index()].Module
		lookup := func() error { return l.lookupAll(keys, results) }
		err := module.Guard(lookup)
		if errors.Is(err, loader.ErrChanged) { // the module's owner may open the new file, once nobody holds the old one
			l.waitForAhead()
			err = module.Guard(lookup)
		}
		if err != nil { // none of the frames from this module can be trusted
			for _, key := range keys {
				results[key.index()] = result{err: err}
			}
		}
	}
	l.waitForAhead()
	l.printAll(results)
	l.w.Flush()
	l.batch = l.batch[:0]
}

// byModule returns the sort keys of the batch, grouped by module; requests without a module are left out.
// For speed it reads the map only when the module differs from that of the request before.
func (l *loop[D]) byModule() map[*Module][]sortKey {
	keys := map[*Module][]sortKey{}
	for start, end := 0, 0; start < len(l.batch); start = end {
		module := l.batch[start].Module
		for end < len(l.batch) && l.batch[end].Module == module {
			end++
		}
		run := slices.Grow(keys[module], end-start)
		for i := start; i < end; i++ {
			run = append(run, l.batch[i].sortKey(i))
		}
		keys[module] = run
	}
	delete(keys, nil)
	return keys
}

// lookupAll looks up the requests of one file on every core. It goes in order of address, so that
// each unit is decoded once and used while it is in the processor's cache. The error of a request goes
// into its result, so lookupAll itself returns nil.
func (l *loop[D]) lookupAll(keys []sortKey, results []result) error {
	keys = sorted(keys)
	const jobsPerWorker = 32
	jobs := slices.Collect(slices.Chunk(keys, max(requestsPerJob, len(keys)/(jobsPerWorker*parallel.Workers()))))
	stores := make([]frameStore, min(parallel.Workers(), len(jobs)))
	// Each core starts in a part of the file of its own, since in one unit they would wait for each other. Then it helps the next.
	perPart, taken := (len(jobs)+len(stores)-1)/len(stores), make([]atomic.Int64, len(stores))
	return parallel.Each(len(stores), func(core int) error {
		for i := range stores {
			part := (core + i) % len(stores)
			own := jobs[min(part*perPart, len(jobs)):min((part+1)*perPart, len(jobs))]
			for job := taken[part].Add(1) - 1; job < int64(len(own)); job = taken[part].Add(1) - 1 {
				l.lookupRun(own[job], &stores[core], results)
			}
		}
		return nil
	})
}

// lookupRun looks up the requests that the keys stand for. These lie scattered over the batch, so it first
// copies a group of them in a tight loop, in which the processor can wait for many cache misses at once. It stores
// their results in the same way.
func (l *loop[D]) lookupRun(keys []sortKey, store *frameStore, results []result) {
	var frames []loader.Frame
	gathered := make([]Request[D], min(len(keys), requestsPerJob))
	for some := range slices.Chunk(keys, requestsPerJob) {
		var found [requestsPerJob]result
		for i, key := range some {
			gathered[i] = l.batch[key.index()]
		}
		for i, key := range some {
			var err error
			frames, err = l.lookup(&gathered[i], frames[:0])
			if l.changesRequests || gathered[i].Named != nil {
				l.batch[key.index()] = gathered[i]
			}
			switch {
			case err == nil:
				found[i] = result{store: store, stack: store.add(frames)}
			case !errors.Is(err, loader.ErrNotFound):
				found[i].err = err
			}
		}
		for i, key := range some {
			results[key.index()] = found[i]
		}
	}
}

// lookup resolves the name in r, if there is one, and calls Lookup. A NameError goes into r.Err.
func (l *loop[D]) lookup(r *Request[D], dst []loader.Frame) ([]loader.Frame, error) {
	if r.Named != nil {
		at, err := r.Named.Resolve(r.Module.File)
		if _, isNameError := errors.AsType[*NameError](err); isNameError {
			r.Err = err
			return dst, nil
		}
		if err != nil {
			return dst, err
		}
		r.At = at
	}
	return l.Lookup(r, dst)
}

// printAll prints the answers in the order of the requests. A long batch is formatted on every core.
func (l *loop[D]) printAll(results []result) {
	printer := func(w *text.Writer) func(start int) {
		var frames []loader.Frame
		var ahead prefetcher
		return func(start int) {
			job := results[start:min(start+requestsPerJob, len(results))]
			ahead.prefetch(job)
			for i := 0; i < len(job) && w.Spill(); i++ {
				frames = job[i].appendFrames(frames[:0])
				l.Print(w, &l.batch[start+i], frames, job[i].err)
			}
		}
	}
	if len(results) <= requestsPerJob {
		printer(l.w)(0)
		return
	}
	starts := func(yield func(int) bool) {
		for start := 0; start < len(results); start += requestsPerJob {
			if !yield(start) {
				return
			}
		}
	}
	text.InOrder(l.w, starts, printer)
}
