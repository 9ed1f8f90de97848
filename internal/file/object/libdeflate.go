//go:build libdeflate

package object

// #cgo LDFLAGS: -ldeflate
// #include <libdeflate.h>
import "C"

import "unsafe"

const hasLibdeflate = true

// libdeflate decompresses the zlib stream at the start of stored into dst. It reports whether the stream fills
// dst exactly and has the right checksum. If not, dst holds garbage. stored must not be a mapped file, since Go
// cannot recover from a memory fault in C.
func libdeflate(dst, stored []byte) bool {
	decoder := C.libdeflate_alloc_decompressor()
	if decoder == nil {
		return false
	}
	defer C.libdeflate_free_decompressor(decoder)
	in, out := unsafe.Pointer(unsafe.SliceData(stored)), unsafe.Pointer(unsafe.SliceData(dst))
	return C.libdeflate_zlib_decompress(decoder, in, C.size_t(len(stored)), out, C.size_t(len(dst)), nil) == C.LIBDEFLATE_SUCCESS
}
