package die

import (
	"bytes"
	"debug/dwarf"
	"math"
	"slices"
	"sync"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// A shapeReader decodes abbreviations, and remembers their shapes by their bytes. The units of a program repeat
// nearly all of each other's abbreviations, though under other codes.
type shapeReader struct {
	encoding   Encoding
	known      map[string]*shape
	knownBytes int      // the length of all the keys
	specs      []Spec   // of the shape that is being decoded
	draft      []Abbrev // of the table that is being decoded, whose length is not known yet
}

// maxKnownBytes bounds the memory of a shapeReader, which is about fifteen times as much.
const maxKnownBytes = 512 << 10

var shapeReaders = sync.Pool{New: func() any { return new(shapeReader) }}

// borrowShapeReader returns a reader that the caller must put back into shapeReaders.
func borrowShapeReader(enc Encoding) *shapeReader {
	enc.Version = min(enc.Version, 3) // later versions have the same widths, and one program may mix them
	r := shapeReaders.Get().(*shapeReader)
	if r.known == nil || r.encoding != enc {
		r.encoding, r.known, r.knownBytes = enc, map[string]*shape{}, 0
	}
	return r
}

// read returns the shape of the abbreviation whose code has just been read.
func (r *shapeReader) read(c *wire.Cursor, code uint64) *shape {
	start, stored := c.Pos(), likelyShape(c.Rest())
	if s := r.known[string(stored)]; s != nil {
		c.Skip(uint64(len(stored)))
		return s
	}
	key, s := string(stored), r.decode(c, code)
	if c.Err() == nil && key == string(c.Section().Data[start:c.Pos()]) {
		if r.knownBytes += len(key); r.knownBytes > maxKnownBytes {
			clear(r.known)
			r.knownBytes = len(key)
		}
		r.known[key] = s
	}
	return s
}

// likelyShape returns the start of data, up to the two zeros that probably end an abbreviation. A wrong guess only costs
// time, since each key of shapeReader.known is one whole abbreviation.
func likelyShape(data []byte) []byte {
	const tagAndChildren, longest = 2, 128
	data = data[:min(len(data), longest)]
	for i := tagAndChildren; i < len(data); i++ {
		skipped := bytes.IndexByte(data[i:len(data)-1], 0)
		if skipped < 0 {
			break
		}
		if i += skipped; data[i+1] == 0 && Form(data[i-1]) != FormImplicitConst {
			return data[:i+2]
		}
	}
	return nil
}

func (r *shapeReader) decode(c *wire.Cursor, code uint64) *shape {
	start, tag := c.Pos(), c.ULEB()
	s := &shape{Tag: dwarf.Tag(tag), Children: c.U8() != 0}
	if tag == 0 || tag > math.MaxUint16 {
		c.Failf(start, "abbreviation %d has the invalid tag %#x", code, tag)
	}
	for r.specs = r.specs[:0]; ; {
		switch attr, form := c.ULEBPair(); {
		case attr|form == 0: // or c has failed
			s.Specs = slices.Clip(slices.Clone(r.specs))
			return s
		case attr == 0 || form == 0 || attr|form > math.MaxUint16:
			c.Failf(start, "abbreviation %d has the invalid attribute %#x of form %#x", code, attr, form)
		case len(r.specs) == maxSpecs:
			c.Fail(c.Section().TooLargef(start, "abbreviation %d has more than %d attributes", code, maxSpecs))
		default:
			spec := r.encoding.Spec(dwarf.Attr(attr), Form(form))
			if spec.Form == FormImplicitConst {
				spec.Const = c.SLEB()
			}
			s.summarize(&spec, len(r.specs))
			r.specs = append(r.specs, spec)
		}
	}
}

// summarize adds the spec with that index to what s says of all its specs.
func (s *shape) summarize(spec *Spec, index int) {
	if spec.Attr < 128 {
		s.present[spec.Attr>>6] |= 1 << (spec.Attr & 63)
	}
	if spec.width >= 0 && int(s.fixedSpecs) == index {
		s.fixedSpecs, s.fixedSize = s.fixedSpecs+1, s.fixedSize+uint16(spec.width)
	}
	const nonlocalClasses = 1<<ClassSignature | 1<<ClassSupRef | 1<<ClassSupStrp | 1<<ClassIndirect
	s.classes |= 1 << spec.Class
	s.nonlocal = s.classes&nonlocalClasses != 0 || s.nonlocal || int(spec.Form) >= len(standardForms)
}
