package locate

import (
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"os"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
)

// verifyNotItself refuses a candidate that has no units and is the stripped file itself. A debug file may
// have the stripped file's name in another directory, and then the first candidate is the stripped file.
func (f *Finder) verifyNotItself(in *object.Input, stripped *object.File) error {
	if in.Files[0].HasUnits() {
		return nil
	}
	ours, ourErr := f.stat(stripped.Path)
	theirs, theirErr := f.stat(in.Name)
	if os.SameFile(ours, theirs) {
		return errItself
	}
	return work.UnlessDamage(work.WorstError(ourErr, theirErr))
}

// verifyID refuses a file unless its build ID, or the checksum in its .debug_sup, is the wanted ID.
func verifyID(file *object.File, want []byte) error {
	has, own, err := file.HasID(want)
	switch {
	case has || err != nil:
		return err
	case len(own) == 0:
		return errors.New("it has no build ID")
	}
	return fmt.Errorf("its build ID is %x, not %x", own, want)
}

// verifyLinked checks a candidate against crc, which comes from the stripped file's .gnu_debuglink, and
// against that file's build ID if both files have one. It also applies verifyUnits. The CRC needs a read
// of the whole file, so it is checked last.
func verifyLinked(ctx context.Context, in *object.Input, id []byte, crc uint32) error {
	file := in.Files[0]
	got, err := file.ReadBuildID()
	if err != nil {
		return err
	}
	if id != nil && got != nil && !bytes.Equal(got, id) {
		return verifyID(file, id)
	}
	noUnits := verifyUnits(file)
	if noUnits != nil && noUnits != errOnlySymbols {
		return noUnits
	}
	sum, err := in.CRC(ctx)
	if err == nil && sum != crc {
		err = fmt.Errorf("its CRC is %08x, not %08x", sum, crc)
	}
	return work.WorstError(err, noUnits)
}

// unlessMoved returns the verdict of the other checks of a debug file, unless they accept one whose code is at
// other addresses than its owner's. Tools such as prelink move a file, and keep its build ID and debug link.
func unlessMoved(debug *object.Input, owner *object.File, verdict error) error {
	theirs, ours := debug.Files[0].ELF.Section(".text"), owner.ELF.Section(".text")
	if verdict != nil && verdict != errOnlySymbols || theirs == nil || ours == nil || theirs.Addr == ours.Addr {
		return verdict
	}
	return fmt.Errorf("it is linked at another base: its code is at %#x, not %#x; open it by itself", theirs.Addr, ours.Addr)
}

// verifyUnits refuses a file that has no units, with errOnlySymbols if it has a symbol table.
func verifyUnits(file *object.File) error {
	switch {
	case file.HasUnits():
		return nil
	case file.ELF.SectionByType(elf.SHT_SYMTAB) != nil:
		return errOnlySymbols
	}
	return errors.New("it has no debug information")
}

// verifyNamed checks that a debug file which the user named belongs to owner, whose build ID is id.
// It compares build IDs if both files have one, and otherwise uses the CRC in the owner's debug link.
// If there is no debug link either, it refuses the file.
func verifyNamed(ctx context.Context, in *object.Input, owner *object.File, id []byte) error {
	debug := in.Files[0]
	if debug.Has(".debug_info.dwo") && !debug.Has(".debug_info") {
		return errors.New("it is a split file; name its directory with --split-dir or Config.SplitDirs")
	}
	theirs, err := debug.ReadBuildID()
	if err != nil {
		return err
	}
	if id != nil && theirs != nil {
		return work.WorstError(verifyID(debug, id), verifyUnits(debug))
	}
	link, crc, err := owner.DebugLink()
	switch {
	case err != nil:
		return err
	case link != "":
		return verifyLinked(ctx, in, id, crc)
	}
	// Comparing the code would prove nothing: moving a line or renaming a member leaves the code the same.
	return errors.New("no build ID or debug link shows that the two are of one build; " +
		"if they are, join them with objcopy --add-gnu-debuglink")
}
