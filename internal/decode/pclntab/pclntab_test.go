package pclntab_test

import (
	"debug/gosym"
	"fmt"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/decode/pclntab"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	dt "github.com/dwarfdump/dwarfdump/internal/dev/dwarftest"
)

const text = 0x1000

// Where the parts of a built table lie.
const names, units, files, values, functions, recordOffset = 0x50, 0x60, 0x70, 0x80, 0x90, 0x30

// built returns a table in the format of one release. Its one function has 8 bytes of line 10 and 8 of line 12.
func built(magic uint32) []byte {
	const record, fileSteps, lineSteps = recordOffset, 1, 4
	old, relative := magic == 0xfffffffb, magic < 0xfffffff2
	b := new(dt.Buf)
	at := func(off int) *dt.Buf { return b.U8(make([]byte, off-len(b.Bytes))...) }
	b.U32(magic).U8(0, 0, 1, 8).U64(1)
	var name, file, steps uint32 // what version 1.2 adds, since all its offsets count from the start
	switch {
	case old:
		name, file, steps = names, files, values
		b.U64(text).U64(functions + record).U64(text + 32).U32(units - 4)
	case relative:
		b.U64(1).U64(0).U64(names).U64(units).U64(files).U64(values).U64(functions)
	default:
		b.U64(1).U64(names).U64(units).U64(files).U64(values).U64(functions)
	}
	at(names).U8([]byte("main.f")...)
	at(units - 4).U32(2).U32(file).U32(file).U32(1<<32 - 1)
	at(files).U8([]byte("/src/f.go")...)
	at(values).U8(0, 4, 16, 0, 22, 8, 4, 8, 0) // file 1; lines 10 and 12
	if at(functions); relative {
		b.U32(0).U32(record).U32(32)
		at(functions + record).U32(0)
	} else {
		b.U64(text).U64(record).U64(text + 32)
		at(functions + record).U64(text)
	}
	b.U32(name).U32(0).U32(0).U32(0).U32(steps + fileSteps).U32(steps + lineSteps)
	if magic == 0xfffffff1 {
		b.U32(0).U32(0).U32(9) // no slots, the first unit, and the line of the declaration
	}
	return at(0x100).Bytes
}

var magics = []uint32{0xfffffffb, 0xfffffffa, 0xfffffff0, 0xfffffff1}

func read(data []byte) (*pclntab.Table, error) {
	table, err := pclntab.Read(&wire.Section{Data: data})
	if err == nil && table.NeedsText() {
		table.Text = []pclntab.TextSection{{Address: text}}
	}
	return table, err
}

func nameOf(table *pclntab.Table, s pclntab.String) string {
	name, err := table.Bytes(s)
	if err != nil {
		return err.Error()
	}
	return string(name)
}

func TestFormatsAgainstGosym(t *testing.T) {
	for _, magic := range magics {
		table, err := read(built(magic))
		if err != nil {
			t.Fatal(err)
		}
		reference, err := gosym.NewTable(nil, gosym.NewLineTable(built(magic), text))
		if err != nil {
			t.Fatal(err)
		}
		for addr := uint64(text - 1); addr <= text+32; addr++ {
			var got, want string
			var r pclntab.Reader
			if found, err := r.Seek(table, addr); found || err != nil {
				got = fmt.Sprintf("%s %s:%d %v", nameOf(table, r.Function.Name), nameOf(table, r.File), r.Line, err)
			}
			if file, line, f := reference.PCToLine(addr); line > 0 {
				want = fmt.Sprintf("%s %s:%d <nil>", f.Name, file, line)
			}
			if got != want {
				t.Errorf("%#x at %#x: got %q, want %q", magic, addr, got, want)
			}
		}
		var rows string
		for row, err := range table.Rows(0) {
			rows += fmt.Sprintf("%#x %s:%d %v; ", row.Address, nameOf(table, row.File), row.Line, err)
		}
		if want := "0x1000 /src/f.go:10 <nil>; 0x1008 /src/f.go:12 <nil>; "; rows != want {
			t.Errorf("%#x: got the rows %q, want %q", magic, rows, want)
		}
	}
}

// Each byte that is changed here is repeated by another part of the table, or leads outside the table.
func TestDamageIsAnError(t *testing.T) {
	const record = functions + recordOffset
	for name, change := range map[string]struct{ at, to byte }{
		"an unknown format":          {0, 0xf2},
		"too many functions":         {8, 200},
		"parts out of order":         {40, 0xff},
		"a record of another start":  {record, 4},
		"a name inside another":      {record + 4, 2},
		"a name outside the names":   {record + 4, 0x30},
		"lines without files":        {record + 20, 0},
		"a file outside the list":    {values + 1, 20},
		"a file's name out of reach": {units + 4, 0x40},
		"lines that are cut short":   {values + 6, 0},
		"lines that run on":          {values + 7, 100},
		"a negative line":            {values + 6, 99},
		"an end below the start":     {functions, 64},
	} {
		data := built(0xfffffff1)
		data[change.at] = change.to
		table, err := read(data)
		var r pclntab.Reader
		if err == nil {
			_, err = r.Seek(table, text+12)
		}
		if err == nil {
			_, err = table.Bytes(r.Function.Name)
		}
		if err == nil || !strings.Contains(err.Error(), "Go's table of functions") {
			t.Errorf("%s: got the error %v", name, err)
		}
	}
}

// The function ends its section, and stubs lie between that and the next.
func TestSeveralTextSections(t *testing.T) {
	table, err := read(built(0xfffffff1))
	if err != nil {
		t.Fatal(err)
	}
	table.Text = append(table.Text, pclntab.TextSection{Offset: 32, Address: text + 96})
	f, err := table.Function(0)
	if f.Start != text || f.End != text+32 || table.Start(1) != text+96 || err != nil {
		t.Errorf("got %+v, %v, and the next at %#x", f, err, table.Start(1))
	}
}

// withCall returns the newest format, with an inlined call of the function itself in its second 8 bytes. The
// inline tree lies at the end of the table.
func withCall() []byte {
	const callSteps, tree, startLine = 9, 0x110, 9
	data := built(0xfffffff1)[:functions+recordOffset+28]
	copy(data[values+callSteps:], []byte{0, 8, 2, 8, 0}) // no call, and then call 0
	b := &dt.Buf{Bytes: data}
	b.U32(3).U32(0).U32(startLine).U8(0, 0, 0, 4)                         // counts of slots, around the unit, line and flags
	b.U32(0).U32(0).U32(callSteps).U32(1<<32 - 1).U32(0).U32(0).U32(tree) // the slots
	return b.U8(make([]byte, tree-len(b.Bytes))...).U32(0).U32(0).U32(4).U32(startLine).Bytes
}

func TestCalls(t *testing.T) {
	table, err := read(withCall())
	if err != nil {
		t.Fatal(err)
	}
	if _, _, err := table.Calls(0); err == nil {
		t.Error("without the inline trees, the calls must be an error and not absent")
	}
	table.InlineTrees = table.Section
	calls, _, err := table.Calls(0)
	want := pclntab.Call{Name: names, StartLine: 9, Parent: pclntab.NoCall, File: files, Line: 10, Start: 8}
	if len(calls) != 1 || calls[0] != want || err != nil {
		t.Errorf("got %+v, %v, want %+v", calls, err, want)
	}
}

func FuzzTable(f *testing.F) {
	for _, magic := range magics {
		f.Add(built(magic), uint64(text+4))
	}
	f.Add(withCall(), uint64(text+8))
	f.Add(withDepths(soundDepths), uint64(text))
	f.Fuzz(func(t *testing.T, data []byte, addr uint64) {
		table, err := read(data)
		if err != nil {
			return
		}
		table.AreInlineTrees(table.Section)
		table.InlineTrees = table.Section
		var r pclntab.Reader
		if found, _ := r.Seek(table, addr); found && (r.End <= addr || r.Index >= table.Len) {
			t.Errorf("at %#x the row is %+v, in function %d", addr, r.Row, r.Index)
		}
		for i := range table.Len {
			calls, _, callsErr := table.Calls(i)
			for n, call := range calls {
				nameOf(table, call.Name)
				if nameOf(table, call.File); call.Parent < pclntab.NoCall || int(call.Parent) >= n {
					t.Errorf("call %d lies in call %d", n, call.Parent)
				}
			}
			for r, err := range table.Rows(i) {
				if err == nil && callsErr == nil && int(r.Call) >= len(calls) {
					t.Errorf("a row names call %d of %d", r.Call, len(calls))
				}
				nameOf(table, r.File)
				nameOf(table, r.Function.Name)
				_, _ = table.PrologueEnd(&r.Function)
			}
		}
		fuzzDepths(t, table)
	})
}
