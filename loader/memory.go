package loader

import (
	"errors"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
)

// ReadMemory fills buf with the code or data at an address, as it would be if the file had been loaded
// at its link-time addresses and had not yet run. So .bss reads as zeros, and a pointer to something
// that the file defines holds its link-time address, even if the linker left the pointer to a dynamic
// relocation. A read may span adjacent segments. In an object file it must stay within one section.
//
// The error is [ErrNotFound] if any of the bytes lies in no segment. If f is a separate debug file that
// was opened in place of its binary, f lacks the bytes. The error then says so, and matches none of this
// package's errors.
//
// The error is [ErrUnavailable] if some of the bytes get a value that the file alone does not
// determine: an address in another library, any other slot of the global offset table (GOT), or any relocated
// value in an object file. buf is then filled all the same, and has those bytes as the file stores
// them. After any other error the contents of buf mean nothing.
func (f *File) ReadMemory(buf []byte, at Address) error {
	into, cancellable := buf, f.context().Done() != nil
	if cancellable { // a cancelled read goes on in the background, and must not write to buf then
		into = make([]byte, len(buf))
	}
	_, err := callWithoutFetch(f, at, func(o *opened, _ *work.Meter) (struct{}, error) { return struct{}{}, o.readMemory(into, at) })
	if cancellable && (err == nil || errors.Is(err, ErrUnavailable)) {
		copy(buf, into)
	}
	return err
}

func (o *opened) readMemory(buf []byte, at Address) error {
	if len(buf) == 0 {
		return nil
	}
	module, addr, err := o.moduleAt(at)
	if err != nil {
		return err
	}
	return o.Memory().Read(module, buf, addr)
}
