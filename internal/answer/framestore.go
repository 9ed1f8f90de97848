package answer

import "github.com/dwarfdump/dwarfdump/loader"

// A frameStore holds frames until their turn to be printed. It numbers their strings, because
// the collector would otherwise follow a million pointers in each of its cycles.
type frameStore struct {
	chunks  [][]storedFrame
	strings []string
	numbers map[string]uint32
}

type storedFrame struct {
	function, linkageName, file uint32
	line, column                uint32
	inlined                     bool
}

// A stackRef says where a frameStore has the frames of one address.
type stackRef struct{ chunk, start, end uint32 }

func (s *frameStore) number(text string) uint32 {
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

// store keeps all but the entries of frames.
func (s *frameStore) store(frames []loader.Frame) stackRef {
	const firstChunk, largestChunk = 16, 16 << 10
	last := len(s.chunks) - 1
	if last < 0 || cap(s.chunks[last])-len(s.chunks[last]) < len(frames) {
		size := min(firstChunk<<min(len(s.chunks), 16), largestChunk)
		s.chunks, last = append(s.chunks, make([]storedFrame, 0, max(size, len(frames)))), last+1
	}
	start := len(s.chunks[last])
	for i := range frames {
		f := &frames[i]
		stored := storedFrame{function: s.number(f.Function), file: s.number(f.File), line: uint32(f.Line), column: uint32(f.Column), inlined: f.Inlined}
		if stored.linkageName = stored.function; f.LinkageName != f.Function {
			stored.linkageName = s.number(f.LinkageName)
		}
		s.chunks[last] = append(s.chunks[last], stored)
	}
	return stackRef{uint32(last), uint32(start), uint32(start + len(frames))}
}

func (s *frameStore) appendFrames(dst []loader.Frame, at stackRef) []loader.Frame {
	for _, f := range s.chunks[at.chunk][at.start:at.end] {
		dst = append(dst, loader.Frame{Function: s.strings[f.function], LinkageName: s.strings[f.linkageName],
			File: s.strings[f.file], Line: int(f.line), Column: int(f.column), Inlined: f.inlined})
	}
	return dst
}
