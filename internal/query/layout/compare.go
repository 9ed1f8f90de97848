package layout

import (
	"encoding/binary"
	"math/big"
	"regexp"
	"strings"
)

// A fingerprint is the bytes in which two layouts agree if they are the same.
type fingerprint struct {
	bytes    []byte
	typeName func(string) string // nil keeps each as it is spelled
}

func (f *fingerprint) number(n int64) { f.bytes = binary.AppendVarint(f.bytes, n) }

func (f *fingerprint) text(s string) {
	f.number(int64(len(s)))
	f.bytes = append(f.bytes, s...)
}

func (f *fingerprint) integer(n *big.Int) {
	if n.IsInt64() {
		f.number(0)
		f.number(n.Int64())
	} else {
		f.text(n.Text(16))
	}
}

func (f *fingerprint) layout(l *Layout) {
	keyword := Keyword(l.Entry.Tag())
	if sameKeyword(keyword, "struct") {
		keyword = "struct"
	}
	f.text(keyword)
	f.text(l.Name)
	f.number(l.Size)
	f.body(l.Body)
	for _, e := range l.Enumerators {
		f.text(e.Name)
		f.integer(e.Value)
	}
}

func (f *fingerprint) body(body Body) {
	f.number(int64(len(body.Members)))
	for i := range body.Members {
		f.member(&body.Members[i])
	}
	f.number(int64(len(body.Variants)))
	for _, v := range body.Variants {
		f.text(v.Name)
		f.number(int64(len(v.Values)))
		for _, r := range v.Values {
			f.integer(r.Low)
			f.integer(r.High)
		}
		if v.Discriminant != nil {
			f.member(v.Discriminant)
		}
		f.body(v.Body)
	}
}

func (f *fingerprint) member(m *Member) {
	name, typeName := m.Name, m.TypeName
	if f.typeName != nil {
		// GCC and clang each have their own name and type for the pointer to a virtual table.
		if typeName = f.typeName(typeName); strings.HasPrefix(name, vptr) {
			name, typeName = vptr, ""
		}
	}
	f.text(name)
	f.text(typeName)
	f.number(int64(m.Kind))
	f.number(m.BitOffset)
	f.number(m.BitSize)
	f.body(m.Body)
}

const vptr = "_vptr"

var (
	word = regexp.MustCompile(`\w+ ?|\(void\)`)
	// GCC writes "long unsigned int" where clang writes "unsigned long".
	integerType = regexp.MustCompile(`\b(?:(long long|long|short|__int128) (?:(unsigned)(?: int)?|int))\b`)
)

// plainTypeName removes the differences between C and C++, and between GCC and clang.
func plainTypeName(name string) string {
	name = integerType.ReplaceAllStringFunc(name, func(s string) string {
		parts := integerType.FindStringSubmatch(s)
		if parts[2] == "" {
			return parts[1]
		}
		return "unsigned " + parts[1]
	})
	return word.ReplaceAllStringFunc(name, func(s string) string {
		switch s {
		case "struct ", "class ", "union ", "enum ":
			return ""
		case "_Bool", "_Bool ":
			return "bool" + s[len("_Bool"):]
		case "(void)":
			return "()"
		}
		return s
	})
}
