package answer

import "github.com/dwarfdump/dwarfdump/loader"

// A frameStore holds frames until their turn to be printed. It numbers their strings, because
// the collector would otherwise follow a million pointers in each of its cycles.
type frameStore struct {
	chunks  [][]storedFrame
	last    []storedFrame
	strings []string
	numbers map[string]uint32
}

type storedFrame struct {
	function, linkageName, file uint32
	line, column, discriminator uint32
	inlined                     bool
}

// A stackRef says where a frameStore has the frames of one address.
type stackRef struct{ chunk, start, end uint32 }

// number returns the number of text, which is often likely.
func (s *frameStore) number(text string, likely uint32) uint32 {
	if int(likely) < len(s.strings) && s.strings[likely] == text {
		return likely
	}
	n, ok := s.numbers[text]
	if !ok {
		if s.numbers == nil {
			s.numbers = map[string]uint32{}
		}
		n = uint32(len(s.strings))
		s.numbers[text], s.strings = n, append(s.strings, text)
	}
	return n
}

// store keeps all of frames but their Entry and Start.
func (s *frameStore) store(frames []loader.Frame) stackRef {
	const firstChunk, largestChunk = 16, 16 << 10
	last := len(s.chunks) - 1
	if last < 0 || cap(s.chunks[last])-len(s.chunks[last]) < len(frames) {
		size := min(firstChunk<<min(len(s.chunks), 16), largestChunk)
		s.chunks, last = append(s.chunks, make([]storedFrame, 0, max(size, len(frames)))), last+1
	}
	chunk := s.chunks[last]
	start := len(chunk)
	for i := range frames {
		// Neighbouring addresses share their outer frames.
		var neighbour storedFrame
		if j := len(s.last) - len(frames) + i; j >= 0 {
			neighbour = s.last[j]
		}
		f := &frames[i]
		function := s.number(f.Function, neighbour.function)
		linkageName := function
		if f.LinkageName != f.Function {
			linkageName = s.number(f.LinkageName, neighbour.linkageName)
		}
		chunk = append(chunk, storedFrame{
			function: function, linkageName: linkageName, file: s.number(f.File, neighbour.file),
			line: uint32(f.Line), column: uint32(f.Column), discriminator: uint32(f.Discriminator), inlined: f.Inlined,
		})
	}
	s.chunks[last], s.last = chunk, chunk[start:]
	return stackRef{uint32(last), uint32(start), uint32(len(chunk))}
}

func (s *frameStore) appendFrames(dst []loader.Frame, at stackRef) []loader.Frame {
	for _, f := range s.chunks[at.chunk][at.start:at.end] {
		dst = append(dst, loader.Frame{
			Function: s.strings[f.function], LinkageName: s.strings[f.linkageName], File: s.strings[f.file],
			Line: int(f.line), Column: int(f.column), Discriminator: int(f.discriminator), Inlined: f.inlined,
		})
	}
	return dst
}
