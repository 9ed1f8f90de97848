package language

import (
	"debug/dwarf"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/decode/constnames"
)

func TestEachNameHasTheNumberOfItsLanguage(t *testing.T) {
	for number, code := range numberOfName {
		name := strings.TrimPrefix(constnames.Constant(attrLanguageName, uint64(number)), "DW_LNAME_")
		got := strings.TrimPrefix(constnames.Constant(dwarf.AttrLanguage, uint64(code)), "DW_LANG_")
		if name != "" && got != name && strings.TrimRight(got, "0123456789") != name && got+"_C" != name {
			t.Errorf("%#x: %q has the code of %q", number, name, got)
		}
	}
}
