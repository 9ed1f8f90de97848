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

// touch brings the first frame of ref, and the start of its name, into the processor's cache. The result means nothing.
func (s *frameStore) touch(ref stackRef) byte {
	if ref.start < ref.end {
		if name := s.strings[s.chunks[ref.chunk][ref.start].function]; name != "" {
			return name[0]
		}
	}
	return 0
}

// appendFrames appends to dst the frames for which add returned ref.
func (s *frameStore) appendFrames(dst []loader.Frame, ref stackRef) []loader.Frame {
	for _, f := range s.chunks[ref.chunk][ref.start:ref.end] {
		dst = append(dst, loader.Frame{
			Function: s.strings[f.function], LinkageName: s.strings[f.linkageName], File: s.strings[f.file],
			Line: int(f.line), Column: int(f.column), Discriminator: int(f.discriminator),
			StartLine: int(f.startLine), Inlined: f.inlined,
		})
	}
	return dst
}
