package locate

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/object"
)

// NamedDebugFile is DebugFile for the one candidate at path, which the caller has chosen.
// So a refusal is an error, and not a missing file.
func (f *Finder) NamedDebugFile(ctx context.Context, file *object.File, path string) (*Search, error) {
	id, err := file.ReadBuildID()
	if err != nil {
		return nil, err
	}
	s := &Search{Kind: DebugFile, Owner: file.Name, ID: hex.EncodeToString(id)}
	f.try(ctx, s, []string{path}, func(in *object.Input) error {
		if err := f.verifyOther(in, file); err != nil {
			return err
		}
		return verifyNamed(ctx, in, file, id)
	})
	// A symbol table alone must not take the place of the file's own entries.
	if s.Abort != nil || s.Found != nil || s.Symbols != nil && !file.HasUnits() {
		return s, s.Abort
	}
	return nil, fmt.Errorf("%s: cannot use %s as its debug file: %s", file.Name, path, s.Tried[0].Refusal)
}

// verifyNamed takes the best evidence there is that in belongs to owner, whose build ID is id.
func verifyNamed(ctx context.Context, in *object.Input, owner *object.File, id []byte) error {
	debug := in.Files[0]
	theirs, err := debug.ReadBuildID()
	if err != nil {
		return err
	}
	if id != nil && theirs != nil {
		return cmp.Or(verifyID(debug, id), verifyUnits(debug))
	}
	link, crc, err := owner.DebugLink()
	switch {
	case err != nil:
		return err
	case link != "":
		return verifyLinked(ctx, in, id, crc)
	}
	return cmp.Or(verifySameImage(ctx, debug, owner), verifyUnits(debug))
}

var errNoEvidence = errors.New("no build ID, debug link or copy of the code shows that the two are of one build; " +
	"if they are, join them with objcopy --add-gnu-debuglink")

// verifySameImage accepts debug if it loads the same bytes at the same addresses as owner, as the
// program does before it is stripped. Equal sizes would prove nothing: a small edit often keeps them.
func verifySameImage(ctx context.Context, debug, owner *object.File) error {
	ours, theirs := loadedSections(owner), loadedSections(debug)
	if owner.Relocatable() || len(ours) == 0 { // the bytes of an object file do not say what it calls
		return errNoEvidence
	}
	samePlace := func(a, b *elf.Section) bool { return a.Name == b.Name && a.Addr == b.Addr && a.Size == b.Size }
	if !slices.EqualFunc(ours, theirs, samePlace) {
		return errors.New("it is of another build: its sections have other addresses or sizes")
	}
	// Sections may overlap in a hostile file, so the size of the file bounds what is read.
	left, verdict := uint64(owner.Size()), errNoEvidence
	for i, s := range ours {
		switch {
		case s.Type == elf.SHT_NOBITS && theirs[i].Type == elf.SHT_NOBITS:
			continue
		case s.Type == elf.SHT_NOBITS || theirs[i].Type == elf.SHT_NOBITS || s.FileSize > left:
			return errNoEvidence
		}
		same, err := sameBytes(ctx, owner, debug, s.Offset, theirs[i].Offset, s.FileSize)
		if err != nil {
			return err
		}
		if !same {
			return fmt.Errorf("it is of another build: its %s has other contents", s.Name)
		}
		left, verdict = left-s.FileSize, nil
	}
	return verdict
}

// loadedSections leaves out notes and empty sections, which strip may drop.
func loadedSections(file *object.File) []*elf.Section {
	return slices.DeleteFunc(slices.Clone(file.ELF.Sections), func(s *elf.Section) bool {
		return s.Flags&elf.SHF_ALLOC == 0 || s.Type == elf.SHT_NOTE || s.Size == 0
	})
}

func sameBytes(ctx context.Context, a, b *object.File, offsetA, offsetB, size uint64) (bool, error) {
	const chunk = 1 << 20
	x, y := make([]byte, min(size, chunk)), make([]byte, min(size, chunk))
	for done := uint64(0); done < size; done += chunk {
		n := min(size-done, chunk)
		if err := cmp.Or(ctx.Err(), a.ReadAt(x[:n], offsetA+done), b.ReadAt(y[:n], offsetB+done)); err != nil {
			return false, err
		}
		if !bytes.Equal(x[:n], y[:n]) {
			return false, nil
		}
	}
	return true, nil
}
