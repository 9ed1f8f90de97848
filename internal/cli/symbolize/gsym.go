package symbolize

// This file finds NAME+OFFSET in a GSYM file, which has no symbol table.

import (
	"fmt"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/cli/mapped"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/loader"
)

// pieceIn returns the piece of a function from which s counts. A GSYM file calls f, f.cold and f.isra.0 all f. So it
// is a NameError unless just one piece of that name has the size, the offset and the place in a page that s gives.
func (s Spec) pieceIn(g *mapped.GSYM) (loader.Symbol, error) {
	refuse := func(absent bool, format string, args ...any) (loader.Symbol, error) {
		return loader.Symbol{}, &NameError{Message: g.Name + ": " + fmt.Sprintf(format, args...), Absent: absent}
	}
	pieces, err := work.Optional(g.Symbols(s.Name))
	if stem := string(naming.WithoutClone([]byte(s.Name))); pieces == nil && err == nil {
		if pieces, err = work.Optional(g.Symbols(stem)); pieces != nil && s.Size == 0 {
			return refuse(false, "cannot tell which piece of %s is %s, since a GSYM file keeps no such suffix; give an address, or NAME+OFFSET/SIZE", stem, s.Name)
		}
	}
	if pieces == nil && err == nil {
		return refuse(true, "no function is stored as %.80q; a GSYM file has one name for each function, mangled if it can be, and no variables or sections", s.Name)
	}
	if err == nil && s.Size != 0 {
		pieces, err = s.bestBySize(g, pieces)
	}
	if err != nil {
		return loader.Symbol{}, err
	}
	pieces = slices.DeleteFunc(pieces, func(piece loader.Symbol) bool {
		if s.Size != 0 || s.Loaded != 0 { // it may be a return address, which can lie just behind its function
			return s.Offset > max(piece.Size, s.Size)
		}
		return s.Offset >= max(piece.Size, 1)
	})
	switch pieces = dropUnlessAll(pieces, s.isElsewhereInPage); len(pieces) {
	case 0:
		return refuse(false, "%s+%#x lies past the end of %[1]s", s.Name, s.Offset)
	case 1:
		return pieces[0], nil
	}
	const format = "%d functions or pieces of one could be %s, since a GSYM file keeps no suffix such as .cold; give one of %s"
	return refuse(false, format, len(pieces), s.Name, s.choices(pieces))
}
