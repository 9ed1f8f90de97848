package object

import (
	"bytes"
	"context"
	"debug/elf"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
)

const (
	noteGNUBuildID = 3
	maxNoteSection = 1 << 20 // real notes are tiny
)

// ReadBuildID returns the GNU build ID, or nil if the file has none. A damaged note counts as none, so
// any error is transient.
func (f *File) ReadBuildID() ([]byte, error) { return f.buildID.Get(f.findBuildID) }

func (f *File) findBuildID() ([]byte, error) {
	type area struct{ offset, size, align uint64 }
	var areas []area
	for _, s := range f.ELF.Sections {
		if s.Type == elf.SHT_NOTE {
			areas = append(areas, area{s.Offset, s.FileSize, s.Addralign})
		}
	}
	for _, p := range f.ELF.Progs {
		if p.Type == elf.PT_NOTE && len(f.ELF.Sections) == 0 {
			areas = append(areas, area{p.Off, p.Filesz, p.Align})
		}
	}
	left := uint64(f.src.size) // bounds the work if the headers list one range many times
	for _, a := range areas {
		if a.size > min(left, maxNoteSection) {
			continue
		}
		left -= a.size
		notes, err := f.contentsAt("", a.offset, a.size)
		if work.IsTransient(err) {
			return nil, err
		}
		if err != nil {
			continue
		}
		align := uint64(4)
		if a.align == 8 {
			align = 8
		}
		for c := notes.At(0); c.More(); {
			nameSize, descSize, kind := c.Uint(4), c.Uint(4), c.U32()
			name := c.Bytes(nameSize)
			c.Skip(-c.Pos() % align)
			if id := c.Bytes(descSize); kind == noteGNUBuildID && string(name) == "GNU\x00" && len(id) > 0 {
				return bytes.Clone(id), nil
			}
			c.Skip(-c.Pos() % align)
		}
	}
	return nil, nil
}

// DebugLink returns the name and CRC of the debug file that .gnu_debuglink names. The name is empty if
// there is no such section.
func (f *File) DebugLink() (name string, crc uint32, err error) {
	link, err := f.loadIfPresent(".gnu_debuglink")
	if link == nil {
		return "", 0, err
	}
	c := link.At(0)
	name = string(c.String())
	c.Skip(-c.Pos() % 4)
	crc = c.U32()
	return name, crc, c.Err()
}

// CRC returns the checksum of the input as it lies on disk, to compare with the one from DebugLink.
func (in *Input) CRC(ctx context.Context) (uint32, error) {
	sum := crc32.NewIEEE()
	_, err := io.Copy(sum, in.stored.newReader(ctx))
	if err != nil {
		return 0, fmt.Errorf("%s: %w", in.Name, err)
	}
	return sum.Sum32(), nil
}

// A SupLink names the supplementary file into which dwz moved shared entries and strings.
type SupLink struct {
	Name string
	ID   []byte // its build ID, or the checksum in its .debug_sup
}

// SupLink returns the link in .gnu_debugaltlink, or else in .debug_sup. It returns nil if the file
// names no supplementary file.
func (f *File) SupLink() (*SupLink, error) {
	if !f.Has(".gnu_debugaltlink") {
		link, isSupplement, err := f.debugSup()
		if isSupplement {
			link = nil
		}
		return link, err
	}
	section, err := f.Section(".gnu_debugaltlink").Load()
	if err != nil {
		return nil, err
	}
	c := section.At(0)
	link := &SupLink{Name: string(c.String()), ID: bytes.Clone(c.Bytes(c.Len()))}
	return link, c.Err()
}

// debugSup decodes .debug_sup (DWARF 5, section 7.3.6). If isSupplement, the file is itself a
// supplementary file, and the link's ID is its own checksum.
func (f *File) debugSup() (link *SupLink, isSupplement bool, err error) {
	section, err := f.loadIfPresent(".debug_sup")
	if section == nil {
		return nil, false, err
	}
	c := section.At(0)
	if version := c.U16(); version != 5 {
		c.Failf(0, "unsupported version %d", version)
	}
	isSupplement = c.U8() != 0
	link = &SupLink{Name: string(c.String()), ID: bytes.Clone(c.Bytes(c.ULEB()))}
	return link, isSupplement, c.Err()
}

// HasID reports whether another file may name f by id: id is f's build ID or, if f is a supplementary file,
// the checksum in its .debug_sup. For a message about a mismatch, own is the build ID, or else that checksum,
// or else empty. A damaged .debug_sup counts as none, so any error is transient or says that a limit was passed.
func (f *File) HasID(id []byte) (has bool, own []byte, err error) {
	own, err = f.ReadBuildID()
	if err != nil {
		return false, nil, err
	}
	if own != nil && bytes.Equal(own, id) {
		return true, own, nil
	}
	link, isSupplement, err := f.debugSup()
	if work.IsFatal(err) {
		return false, nil, err
	}
	if !isSupplement || err != nil {
		return false, own, nil
	}
	if own == nil {
		own = link.ID
	}
	return bytes.Equal(link.ID, id), own, nil
}
