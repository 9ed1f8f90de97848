package symbolize

// This file finds NAME+OFFSET in a GSYM file, which has no symbol table.

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/cli/mapped"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/loader"
)

// pieceIn returns the piece of a function from which s counts. A GSYM file calls f, f.cold and f.isra.0 all f, and so
// too a replaced weak f, and the rest of f behind a function that lies inside it. So it is a NameError unless the name has
// just one piece, or the size or the place in a page that s gives leaves just one. The offset never leads out of that piece.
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
	switch {
	case err != nil:
		return loader.Symbol{}, err
	case pieces == nil:
		return refuse(true, "no function is stored as %.80q; a GSYM file has one name for each function, mangled if it can be, and no variables or sections", s.Name)
	}
	pieces = dropUnlessAll(pieces, s.isElsewhereInPage)
	if s.Size != 0 {
		fitting, rivals, err := s.piecesOfSize(g, pieces)
		switch {
		case err != nil:
			return loader.Symbol{}, err
		case fitting == nil:
			return refuse(false, "no piece of %s has the size %#x; if this is not the file of another build, give the program or its debug file", s.Name, s.Size)
		}
		pieces = append(fitting, rivals...)
	}
	mayBeReturn := s.Size != 0 || s.Loaded != 0 // a return address can lie just behind its function
	switch size := pieces[0].Size; {
	case len(pieces) > 1:
		const format = "%d functions or pieces of one could be %s, since a GSYM file keeps no suffix such as .cold; give one of %s"
		return refuse(false, format, len(pieces), s.Name, s.choices(pieces))
	case s.Offset > size, s.Offset == size && size != 0 && !mayBeReturn:
		return refuse(false, "%s+%#x lies past the end of %[1]s", s.Name, s.Offset)
	}
	return pieces[0], nil
}

// piecesOfSize returns the pieces for which the kernel would print s.Size, which is the distance to its next symbol.
// The rivals fit only if the functions behind them are replaced weak ones, which have no symbols. Nothing shows that.
func (s Spec) piecesOfSize(g *mapped.GSYM, pieces []loader.Symbol) (fitting, rivals []loader.Symbol, _ error) {
	for _, piece := range pieces {
		end := offsetFrom(piece, s.Size)
		alone, aloneErr := holdsNoOtherSymbol(g, piece, s.Size)
		next, nextErr := SymbolAt(g, end)
		frames, err := work.Optional(g.AppendFrames(nil, piece.Address))
		// In assembly the kernel's next symbol may be a label inside the piece.
		isAssembly := frames == nil || frames[0].Line == 0 || strings.EqualFold(path.Ext(frames[0].File), ".s")
		switch err := cmp.Or(aloneErr, nextErr, err); {
		case err != nil:
			return nil, nil, err
		case piece.Size > s.Size && !isAssembly:
		case piece.Size >= s.Size, alone && (next.Address == end || s.Size-piece.Size < mostPadding):
			fitting = append(fitting, piece)
		case next.Address == end && s.Offset <= piece.Size:
			rivals = append(rivals, piece)
		}
	}
	return fitting, rivals, nil
}
