package report

import (
	"debug/dwarf"
	"reflect"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/loader"
)

// declareGoType returns the declaration of a Go type whose entry would mislead: Go describes a string or a slice as a
// struct. It returns "" for any other entry. repeated says that a typedef of the same name has the declaration.
func declareGoType(e loader.Entry, name string) (text string, repeated bool, err error) {
	if e.Tag() == dwarf.TagTypedef {
		return "", false, nil
	}
	attr, err := work.Optional(e.Attr(language.AttrGoKind))
	if err != nil || attr.Int == 0 {
		return "", false, err
	}
	if code, err := languageOfEntry(e); code != language.Go {
		return "", false, err
	}
	switch kind := reflect.Kind(attr.Int); {
	case kind == reflect.Func:
		return "", true, nil
	case naming.IsGoLiteral([]byte(name)) || !strings.Contains(name, "."), kind == reflect.UnsafePointer && name == "unsafe.Pointer":
		return name, false, nil
	case kind == reflect.Array, kind == reflect.Pointer, kind == reflect.Slice:
		return "", true, nil
	case kind == reflect.Struct:
		return "", false, nil
	default:
		return "type " + name + " " + kind.String(), false, nil
	}
}
