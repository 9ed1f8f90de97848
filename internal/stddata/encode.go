package stddata

import (
	"encoding/binary"
	"math/bits"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// A byteOrder writes integers in the program's byte order.
type byteOrder struct{ bigEndian bool }

// put writes the low bytes of v over all of dst, and reports whether v fits.
func (o byteOrder) put(dst []byte, v uint64) bool {
	if len(dst) == 4 && !o.bigEndian { // by far the most common case
		binary.LittleEndian.PutUint32(dst, uint32(v))
		return v>>32 == 0
	}
	for i := range dst {
		if o.bigEndian {
			i = len(dst) - 1 - i
		}
		dst[i], v = byte(v), v>>8
	}
	return v == 0
}

// get reads all of src as one integer.
func (o byteOrder) get(src []byte) uint64 {
	c := (&wire.Section{Data: src, BigEndian: o.bigEndian}).At(0)
	return c.Uint(uint8(len(src)))
}

// append appends the low size bytes of v.
func (o byteOrder) append(b []byte, v uint64, size uint8) []byte {
	b = append(b, make([]byte, size)...)
	o.put(b[len(b)-int(size):], v)
	return b
}

// putULEB writes v over all of dst as a padded LEB128, and reports whether it fits.
func putULEB(dst []byte, v uint64) bool {
	if len(dst) == 0 {
		return false
	}
	for i := range dst {
		dst[i], v = byte(v)|0x80, v>>7
	}
	dst[len(dst)-1] &^= 0x80
	return v == 0
}

func ulebSize(v uint64) int { return max((bits.Len64(v)+6)/7, 1) }
