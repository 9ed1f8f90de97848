package line

import (
	"cmp"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	dt "github.com/dwarfdump/dwarfdump/internal/dev/dwarftest"
)

func outlineOf(t *testing.T, table dt.LineTable, isaBit uint64) (*Table, Outline) {
	t.Helper()
	parameters, err := ReadParameters(&wire.Section{Data: new(dt.Buf).Lines(table).Bytes}, 0)
	if err != nil {
		t.Fatal(err)
	}
	o, err := parameters.Outline(isaBit)
	if err != nil {
		t.Fatal(err)
	}
	return parameters, o
}

func TestRunsEndWhereAddressesFall(t *testing.T) {
	table, o := outlineOf(t, dt.LineTable{Rows: []dt.Row{
		{Address: 0x21, File: 1, Line: 1}, {Address: 0x29, End: true},
		{Address: 0x40, File: 1, Line: 2}, {Address: 0x44, File: 1, Line: 3}, {Address: 0x10, File: 2, Line: 4}, {Address: 0x18, End: true},
	}}, 1)
	type summary struct {
		low, high   uint64
		line        uint32
		index, rows int
		whole       bool
	}
	var got []summary
	for _, r := range o.Runs {
		got = append(got, summary{r.First.Address, r.High, r.First.Line, r.Index, r.Rows, r.End != 0})
	}
	want := []summary{{0x20, 0x28, 1, 0, 2, true}, {0x40, 0x44, 2, 2, 2, false}, {0x10, 0x18, 4, 4, 2, false}}
	if !reflect.DeepEqual(got, want) || !o.Irregular || o.AddressSizes != 1<<8 || o.Runs[0].Start != table.Program {
		t.Errorf("got %+v, want %+v", o, want)
	}
}

func TestFastForwardGivesTheRowsOfNext(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		b := new(dt.Buf)
		for range 400 {
			operand := random.Uint64N(1 << random.IntN(24))
			switch op := uint8(random.IntN(20)); op {
			case OpExtended:
				b.U8(0, 2, ExtSetDiscriminator, byte(operand&0x7f))
			case OpAdvancePC, OpAdvanceLine, OpSetFile, OpSetColumn, OpSetISA:
				b.U8(op).ULEB(operand)
			case OpFixedAdvancePC:
				b.U8(op).U16(uint16(operand))
			case 19:
				if operand%8 != 0 { // let most sequences have several marks
					continue
				}
				b.U8(0, 1, ExtEndSequence, 0, 9, ExtSetAddress).U64(-operand) // so that the address may wrap around
			case 18, 17, 16, 15:
				b.U8(byte(13 + operand%243))
			default:
				b.U8(op)
			}
		}
		table, _ := outlineOf(t, dt.LineTable{Opcodes: b.U8(0, 1, ExtEndSequence).Bytes}, 0)
		table.MinInstLength, table.LineBase, table.LineRange = 1<<random.IntN(3), int8(random.Uint32()), uint8(1+random.IntN(255))
		var all []Mark
		for rows := table.Rows(); rows.Next(); {
			all = append(all, Mark{rows.Row, rows.Pos()})
		}
		var draft Draft
		var wantMarks []Mark
		got, _ := table.OutlineWithMarks(0, &draft)
		for _, run := range got.Runs {
			rows := all[run.Index:][:run.Rows]
			if last := rows[run.Rows-1]; run.First != rows[0].Row || run.High != last.Address || run.End != 0 && run.End != last.Pos ||
				!slices.IsSortedFunc(rows, func(a, b Mark) int { return cmp.Compare(a.Address, b.Address) }) {
				t.Fatalf("the run %+v has the rows %+v", run, rows)
			}
			for some := range slices.Chunk(rows, RowsPerMark) {
				wantMarks = append(wantMarks, some[0])
			}
		}
		last := got.Runs[len(got.Runs)-1]
		if plain, _ := table.Outline(0); !slices.Equal(draft.Marks, wantMarks) || last.Index+last.Rows != len(all) || !reflect.DeepEqual(plain, got) {
			t.Fatalf("got the marks %+v, want %+v", draft.Marks, wantMarks)
		}
	}
}

func TestMarksCountFromTheStartOfEachRun(t *testing.T) {
	// The address falls at line 41, so the runs start at lines 1 and 41.
	var rows []dt.Row
	for i := range 60 {
		rows = append(rows, dt.Row{Address: 0x101 + 4*uint64(i%40), File: 1, Line: i + 1})
	}
	table, want := outlineOf(t, dt.LineTable{Rows: append(rows, dt.Row{Address: 0x201, End: true})}, 1)
	var draft Draft
	if got, err := table.OutlineWithMarks(1, &draft); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v; want %+v", got, err, want)
	}
	var lines []uint32
	for _, m := range draft.Marks {
		lines = append(lines, m.Line)
		resumed := table.RowsAfter(&m)
		if next := rows[m.Line]; !resumed.Next() || resumed.Address != next.Address || resumed.Line != m.Line+1 {
			t.Errorf("after line %d: got %+v, want %+v", m.Line, resumed.Row, next)
		}
	}
	if want := []uint32{1, 1 + RowsPerMark, 1 + 2*RowsPerMark, 41, 41 + RowsPerMark}; !reflect.DeepEqual(lines, want) {
		t.Errorf("marks at lines %d, want %d", lines, want)
	}
}
