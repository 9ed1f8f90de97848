package names

import (
	"bytes"
	"debug/dwarf"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// IsFunction reports whether a tag is that of a function or an inlined call.
func IsFunction(tag dwarf.Tag) bool {
	return tag == dwarf.TagSubprogram || tag == dwarf.TagInlinedSubroutine
}

// Instances is Lookup for the functions and inlined calls that have the name once their own
// template arguments, or in Go all type arguments, are left out.
func (x *Index) Instances(name string) ([]program.Entry, error) {
	return x.answer(answerKey{name, instances}, nil)
}

func isFunctionAbbrev(a *die.Abbrev) bool { return IsFunction(a.Tag) }

// stemOf returns what the name of a template shares with those of its instances, and whether it goes on.
func stemOf(name []byte) (stem []byte, more bool) {
	stem, _, more = bytes.Cut(name, []byte("<"))
	return bytes.TrimRight(stem, " "), more
}

// withoutArguments makes put of put<int>, and main.(*List).Len of main.(*List[int]).Len. It
// returns nil for a name that has no arguments.
func withoutArguments(name []byte) []byte {
	if len(name) == 0 {
		return nil
	}
	if name[len(name)-1] == '>' {
		depth := 0
		for i := len(name) - 1; i > 0; i-- { // backwards, because of operator< <int>
			if name[i] == '>' && name[i-1] != '-' { // Rust writes fn() -> u8
				depth++
			} else if name[i] == '<' {
				if depth--; depth == 0 {
					return bytes.TrimRight(name[:i], " ")
				}
			}
		}
		return nil
	}
	open, end := bytes.IndexByte(name, '['), bytes.LastIndexByte(name, ']')
	if open <= 0 || end <= open+1 { // operator[] has none
		return nil
	}
	return append(name[:open:open], name[end+1:]...)
}
