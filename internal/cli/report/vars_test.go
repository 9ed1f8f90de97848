package report

import (
	"bytes"
	"debug/dwarf"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	dt "github.com/dwarfdump/dwarfdump/internal/dev/dwarftest"
	"github.com/dwarfdump/dwarfdump/loader"
)

func printedVars(t *testing.T, address uint64, format Format) (string, error) {
	name := func(s string) dt.Attr { return dt.Str(dwarf.AttrName, dt.FormString, s) }
	low := func(a uint64) dt.Attr { return dt.Addr(dwarf.AttrLowpc, dt.FormAddr, a) }
	size := dt.Num(dwarf.AttrHighpc, dt.FormData1, 0x10)
	data := dt.Program{Units: []dt.Unit{{Root: dt.E(dwarf.TagCompileUnit, low(0x1000), dt.Num(dwarf.AttrHighpc, dt.FormData1, 0x20)).With(
		dt.E(dwarf.TagBaseType, name("long")).As("long"),
		dt.E(dwarf.TagSubprogram, name("f"), low(0x1000), size, dt.Block(dwarf.AttrFrameBase, dt.FormExprloc, 0x77, 8)).With(
			dt.E(dwarf.TagFormalParameter, name("n\x1b"), dt.Ref(dwarf.AttrType, dt.FormRef4, "long"), dt.Num(dwarf.AttrDeclLine, dt.FormData1, 3),
				dt.Block(dwarf.AttrLocation, dt.FormExprloc, 0x55, 0x93, 4, 0x91, 4, 0x93, 4))),
		dt.E(dwarf.TagSubprogram, name("empty"), low(0x1010), size),
	)}}}.Build().ELF().Bytes()
	f, err := loader.NewFile(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	w := text.NewWriter(&out, false, func(err error) { t.Error(err) })
	err = errors.Join(Vars(w, f, loader.Address{Offset: address}, format), w.Flush())
	return out.String(), err
}

func TestVarsText(t *testing.T) {
	got, err := printedVars(t, 0x1000, Format{})
	want := "f at ??:0:0\n  parameter " + text.Safe("n\x1b") + " (long, line 3): pieces {4 bytes in rdi; 4 bytes at frame base+4 (rsp+12)}\n"
	if got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestVarsJSON(t *testing.T) {
	const expected = `{"address": "0x1000", "frames": [{"function": "f", "linkage_name": "f", "file": "", "line": 0, "column": 0, "start_line": 0, "inlined": false,
	"variables": [{"name": "n\u001b", "kind": "parameter", "result": false, "type": "long", "file": "", "line": 3, "shadowed": false, "location": {
		"kind": "pieces", "is_value": false, "text": "pieces {4 bytes in rdi; 4 bytes at frame base+4 (rsp+12)}", "expression": "55930491049304",
		"operations": "DW_OP_reg5 RDI, DW_OP_piece 0x4, DW_OP_fbreg +4, DW_OP_piece 0x4", "pieces": [
		{"bit_size": 32, "bit_offset": 0, "value_bit_offset": 0, "location": {"kind": "register", "is_value": false, "text": "in rdi",
			"register": 5, "register_name": "rdi", "expression": "55", "operations": "DW_OP_reg5 RDI"}},
		{"bit_size": 32, "bit_offset": 0, "value_bit_offset": 32, "location": {"kind": "frame_offset", "is_value": false, "text": "at frame base+4 (rsp+12)",
			"offset": "4", "expression": "9104", "operations": "DW_OP_fbreg +4", "base": {"kind": "register_offset", "is_value": false,
			"text": "at rsp+8", "register": 7, "register_name": "rsp", "offset": "8", "expression": "7708", "operations": "DW_OP_breg7 RSP+8"}}}]}}]}]}`
	out, err := printedVars(t, 0x1000, Format{JSON: true})
	var got, want map[string]any
	if err := errors.Join(err, json.Unmarshal([]byte(out), &got), json.Unmarshal([]byte(expected), &want)); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" || strings.Count(out, "\n") != 1 {
		t.Error(diff, out)
	}
}

func TestVarsMiss(t *testing.T) {
	for address, hint := range map[uint64]string{0x9000: "link-time address", 0x1010: "empty has none in scope"} {
		if out, err := printedVars(t, address, Format{}); out != "" || !errors.Is(err, loader.ErrNotFound) || !strings.Contains(err.Error(), hint) {
			t.Errorf("%#x: %q, %v", address, out, err)
		}
	}
}
