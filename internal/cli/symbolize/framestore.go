package symbolize

import (
	"slices"

	"github.com/dwarfdump/dwarfdump/loader"
)

// A frameStore holds the frames of a batch until their turn to be printed. A stored frame refers to its strings
// by index, since the garbage collector would otherwise follow a million pointers in each of its cycles.
// Keeping plain loader.Frames makes 100,000 addresses 8% slower, in 6% more memory.
type frameStore struct {
	chunks  [][]storedFrame
	strings []string
	recent  [256]uint32 // the index of the latest string of each length, modulo 256
}

// A storedFrame is a loader.Frame with an index into frameStore.strings in place of each string.
type storedFrame struct {
	function, linkageName, file uint32
	line, column, discriminator uint32
	startLine                   uint32
	inlined                     bool
}

// A stackRef says where a frameStore has the frames of one address.
type stackRef struct{ chunk, start, end uint32 }

// indexOf returns the index of text in s.strings, and adds text if need be. Neighbouring addresses share their
// strings, so indexOf compares text only with the latest string of its length. A map would find more repeats,
// but hashing each name costs more than that saves.
func (s *frameStore) indexOf(text string) uint32 {
	recent := &s.recent[uint8(len(text))]
	if int(*recent) >= len(s.strings) || s.strings[*recent] != text {
		*recent = uint32(len(s.strings))
		if len(s.strings) == cap(s.strings) { // append would grow a long slice by small steps
			s.strings = slices.Grow(s.strings, len(s.strings))
		}
		s.strings = append(s.strings, text)
	}
	return *recent
}

// add stores the frames of one address, without their Entry and Start.
func (s *frameStore) add(frames []loader.Frame) stackRef {
	const firstChunk, largestChunk = 16, 16 << 10
	last := len(s.chunks) - 1
	if last < 0 || cap(s.chunks[last])-len(s.chunks[last]) < len(frames) {
		size := min(firstChunk<<min(len(s.chunks), 16), largestChunk)
		s.chunks, last = append(s.chunks, make([]storedFrame, 0, max(size, len(frames)))), last+1
	}
	chunk := s.chunks[last]
	start := len(chunk)
	for i := range frames {
		f := &frames[i]
		chunk = append(chunk, storedFrame{
			function: s.indexOf(f.Function), linkageName: s.indexOf(f.LinkageName), file: s.indexOf(f.File),
			line: uint32(f.Line), column: uint32(f.Column), discriminator: uint32(f.Discriminator),
			startLine: uint32(f.StartLine), inlined: f.Inlined,
		})
	}
	s.chunks[last] = chunk
	return stackRef{uint32(last), uint32(start), uint32(len(chunk))}
}

// A prefetcher brings the frames of some results, and their strings, into the processor's cache.
type prefetcher struct {
	texts []string
	sum   uint32 // means nothing, but the compiler would drop a load whose result is not stored
}

// prefetch follows one level of references in each loop, so that the processor can wait for many cache misses at once.
func (p *prefetcher) prefetch(results []result) {
	texts, sum := p.texts[:0], uint32(0)
	for _, r := range results {
		if frames := r.frames(); len(frames) > 0 {
			sum += frames[0].line + frames[len(frames)-1].line
		}
	}
	for _, r := range results {
		for _, f := range r.frames() {
			texts = append(texts, r.store.strings[f.function], r.store.strings[f.file])
		}
	}
	for _, text := range texts {
		if text != "" {
			sum += uint32(text[0] + text[len(text)-1])
		}
	}
	p.texts, p.sum = texts, sum
}

func (r *result) frames() []storedFrame {
	if r.store == nil {
		return nil
	}
	return r.store.chunks[r.stack.chunk][r.stack.start:r.stack.end]
}

// appendFrames appends the result's frames to dst.
func (r *result) appendFrames(dst []loader.Frame) []loader.Frame {
	s := r.store
	for _, f := range r.frames() {
		dst = append(dst, loader.Frame{
			Function: s.strings[f.function], LinkageName: s.strings[f.linkageName], File: s.strings[f.file],
			Line: int(f.line), Column: int(f.column), Discriminator: int(f.discriminator),
			StartLine: int(f.startLine), Inlined: f.inlined,
		})
	}
	return dst
}
