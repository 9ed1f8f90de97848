package damagejudge

import (
	"bytes"
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"iter"
	"path/filepath"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/decode/aranges"
	"github.com/dwarfdump/dwarfdump/internal/decode/cfi"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/expr"
	"github.com/dwarfdump/dwarfdump/internal/decode/gdbindex"
	"github.com/dwarfdump/dwarfdump/internal/decode/indexed"
	"github.com/dwarfdump/dwarfdump/internal/decode/line"
	"github.com/dwarfdump/dwarfdump/internal/decode/lists"
	"github.com/dwarfdump/dwarfdump/internal/decode/unitindex"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
	"github.com/dwarfdump/dwarfdump/internal/file/reloc"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// DWARF has no checksum, so zeros that only turn numbers into other valid numbers leave a valid file, of another
// program. This file finds those numbers in the sound file. Zeros that change any other byte, such as a length, an
// opcode or a letter, must be noticed.

// A number is the bytes [start, end) of a file. They may change without breaking the format.
type number struct {
	start, end uint64
	zero       zeroRule
	unitEnd    uint64 // where in the file its unit ends, if it lies in an entry
}

// A zeroRule says whether a number may become 0.
type zeroRule int

const (
	mayBeZero zeroRule = iota
	neverZero
	// zeroOnce is for the items of a table, where one 0 is valid and two in a row are not. One string lies at offset 0, and
	// one pair of zeros ends a list.
	zeroOnce
)

func allZeros(b []byte) bool { return len(bytes.Trim(b, "\x00")) == 0 }

// onlyChangesNumbers reports whether zeros over sound[start:end] leave a valid file.
func onlyChangesNumbers(numbers []number, sound []byte, start, end uint64) bool {
	changed, zeroed := slices.Clone(sound[start:end]), map[number]bool{}
	for _, n := range numbers {
		from, to := max(n.start, start), min(n.end, end)
		if from >= to {
			continue
		}
		if allZeros(sound[n.start:from]) && allZeros(sound[to:n.end]) {
			if n.zero == neverZero && !allZeros(sound[from:to]) {
				return false
			} else if n.zero == zeroOnce {
				zeroed[n] = true
			}
		}
		clear(changed[from-start : to-start])
	}
	return allZeros(sound[start:end]) || allZeros(changed) && len(zeroed) <= 1
}

// withValidNumbersRestored undoes those zeros of the hole [start, end) that may mislead an answer which reads nothing
// malformed. One such number is cut: it reaches out of the hole, and has become another valid number. Another may be 0, and
// is followed by nothing but numbers, up to the end of the hole or of its unit.
func withValidNumbersRestored(numbers []number, sound, damaged []byte, start, end uint64) []byte {
	restored, others := slices.Clone(damaged), slices.Clone(sound[start:end])
	numbers = slices.DeleteFunc(slices.Clone(numbers), func(n number) bool { return n.end <= start || end <= n.start })
	for _, n := range numbers {
		clear(others[max(n.start, start)-start : min(n.end, end)-start])
	}
	for _, n := range numbers {
		followers := others[max(n.start, start)-start : min(cmp.Or(n.unitEnd, end), end)-start]
		if !allZeros(damaged[n.start:n.end]) || n.zero == mayBeZero && allZeros(followers) {
			copy(restored[n.start:], sound[n.start:n.end])
		}
	}
	return restored
}

// A numberFinder collects the numbers of each file of a program, by the file's name.
type numberFinder map[string][]number

func numbersOf(input string) numberFinder {
	p := must(openProgram(input))
	defer p.Close()
	f := numberFinder{}
	for _, set := range must(p.SectionSets()) {
		for _, u := range must(set.Units()) {
			f.addUnit(u)
		}
		f.addTables(set)
		f.addRelocations(set.File)
	}
	return f
}

func (f numberFinder) addInFile(file *object.File, start, size uint64, zero zeroRule) {
	name := filepath.Base(file.Name)
	f[name] = append(f[name], number{start: start, end: start + size, zero: zero})
}

// add adds the number of a fixed width at [start, end) of a section.
func (f numberFinder) add(s *object.Section, start, end uint64, zero zeroRule) {
	if start < end {
		piece := s.PieceAt(start)
		f.addInFile(s.File, piece.Header.Offset+start-piece.Base, end-start, zero)
	}
}

// addLEBs adds the last byte of each LEB128 in [start, end). A zero in any other byte would change the number's length.
func (f numberFinder) addLEBs(s *object.Section, start, end uint64) {
	for off := start; off < end; off++ {
		if must(s.Load()).Data[off] < 0x80 {
			f.add(s, off, off+1, mayBeZero)
		}
	}
}

func (f numberFinder) addUnit(u *program.Unit) {
	name, piece := filepath.Base(u.Source.File.Name), u.Source.PieceAt(u.Offset)
	known, unitEnd := len(f[name]), piece.Header.Offset+u.End-piece.Base
	for e := range entriesOf(u) {
		var values []die.Value
		for v := range e.All() {
			values = append(values, *v)
		}
		end := e.End
		for _, v := range slices.Backward(values) {
			f.addValue(e, &v, end)
			end = v.Offset
		}
	}
	for i := known; i < len(f[name]); i++ {
		if n := &f[name][i]; n.end <= unitEnd && unitEnd-n.start < u.End-u.Offset {
			n.unitEnd = unitEnd
		}
	}
	f.addLastFlags(u.Sections.Abbrev, must(u.Abbrevs()))
	if table := must(u.Lines()); table != nil && u.Skeleton() == nil {
		f.addLines(u.Sections.Line, table)
	}
	if base, ok, _ := u.StrOffsetsBase(); ok {
		section, part := u.Sections.StrOffsets, u.Part(unitindex.StrOffsets)
		end := arrayEnd(section, base, u.Encoding, cmp.Or(part.Offset+part.Size, section.Size))
		for off, width := base, uint64(u.OffsetSize); off < end; off += width {
			f.add(section, off, off+width, zeroOnce)
		}
	}
	if root := must(u.Root()); root.Has(dwarf.AttrAddrBase) || root.Has(die.AttrGNUAddrBase) {
		section, base, _ := u.AddrTable()
		used := usedAddresses(u, must(u.Split()))
		end := arrayEnd(section, base, u.Encoding, nextAddrBase(u))
		for off, width := base, uint64(u.AddrSize); off < end; off += width {
			f.add(section, off, off+width, used[(off-base)/width])
		}
	}
}

// addLastFlags adds the flags that end the last abbreviation of a table. They take no room in an entry, and zeros in their
// place read as padding after the table.
func (f numberFinder) addLastFlags(s *object.Section, t *die.Table) {
	const terminators = 3
	start := t.End - terminators
	for _, spec := range slices.Backward(t.Abbrevs[len(t.Abbrevs)-1].Specs) {
		if spec.Form != die.FormFlagPresent {
			break
		}
		start -= uint64(len(binary.AppendUvarint(nil, uint64(spec.Attr)))) + 1
	}
	f.add(s, start, t.End-terminators, mayBeZero)
}

// addValue adds the numbers of an attribute whose value ends at end, and those of any list that it points at.
func (f numberFinder) addValue(e program.Entry, v *die.Value, end uint64) {
	u := e.Unit
	isLEB := slices.Contains([]die.Form{die.FormUdata, die.FormSdata, die.FormStrx, die.FormAddrx, die.FormGNUStrIndex,
		die.FormGNUAddrIndex, die.FormLoclistx, die.FormRnglistx, die.FormRefUdata}, v.Form)
	switch {
	case v.IsExpression():
		f.addOperands(u, u.Source, end-uint64(len(v.Bytes)), v.Bytes)
	case v.Class == die.ClassBlock:
		f.add(u.Source, end-uint64(len(v.Bytes)), end, mayBeZero)
	case v.Class == die.ClassString, v.Class == die.ClassSignature:
	case isLEB:
		f.addLEBs(u.Source, v.Offset, end)
	case v.Class.IsReference(), v.Attr == dwarf.AttrAddrBase, v.Attr == dwarf.AttrStrOffsetsBase:
		f.add(u.Source, v.Offset, end, neverZero)
	default:
		f.add(u.Source, v.Offset, end, mayBeZero)
	}
	if u.IsRangeList(v) || u.IsLocationList(v) {
		f.addList(e, must(u.ListStart(v)))
	}
}

// addOperands adds the operands of an expression that lies at start.
func (f numberFinder) addOperands(u *program.Unit, s *object.Section, start uint64, code []byte) {
	for r := u.Operations(code); r.Next(); {
		switch from, to := start+r.Offset+1, start+r.End; {
		case r.Code == expr.OpAddr || expr.OpConst1u <= r.Code && r.Code <= expr.OpConst8s:
			f.add(s, from, to, mayBeZero)
		case r.Code == expr.OpImplicitValue:
			f.add(s, to-uint64(len(r.Block)), to, mayBeZero)
		case r.Block == nil:
			f.addLEBs(s, from, to)
		}
	}
}

func (f numberFinder) addList(e program.Entry, start program.ListStart) {
	u, hasViews := e.Unit, e.Has(die.AttrGNULocviews)
	s, size := start.Section, uint64(u.AddrSize)
	views := start.Offset // GCC puts two view numbers for each range just before the list
	for r := must(u.ListAt(start)); r.Next(); {
		for left := 2; hasViews && r.Kind.IsRange() && left > 0; views-- {
			if views == 1 || r.Section().Data[views-2] < 0x80 {
				left--
			}
		}
		operands, end := r.Offset+1, r.Pos()
		if r.Expr != nil {
			f.addOperands(u, s, r.ExprOffset, r.Expr)
			end = r.ExprOffset - 1
		}
		switch {
		case r.Kind == lists.EndOfList:
		case start.Format == lists.Ranges || start.Format == lists.Loc:
			zero := zeroOnce
			mayBeEmpty := start.Format == lists.Ranges || r.Offset == start.Offset
			if s.File.Relocatable() || mayBeEmpty && startsAtBase(e, start.Format == lists.Loc) { // the pair is then an empty range
				zero = mayBeZero
			}
			f.add(s, r.Offset, r.Offset+2*size, zero)
		case r.Kind == lists.BaseAddress || r.Kind == lists.StartLength:
			f.add(s, operands, operands+size, mayBeZero)
			f.addLEBs(s, operands+size, end)
		case r.Kind == lists.StartEnd:
			f.add(s, operands, end, mayBeZero)
		default:
			f.addLEBs(s, operands, end)
		}
	}
	f.addLEBs(s, views, start.Offset)
}

// startsAtBase reports whether e lies in a function that starts at its unit's base address. For a function in several
// parts it returns ifScattered.
func startsAtBase(e program.Entry, ifScattered bool) bool {
	for e.Valid() && e.Tag() != dwarf.TagSubprogram {
		e = must(e.Parent())
	}
	low, ok := e.Value(dwarf.AttrLowpc)
	if !ok {
		return ifScattered
	}
	base, _, _ := e.Unit.BaseAddress()
	return must(e.Unit.Address(&low)) == base
}

// arrayEnd returns the end of the addresses or string offsets at base, which is limit unless a header says less.
func arrayEnd(s *object.Section, base uint64, enc die.Encoding, limit uint64) uint64 {
	c := must(s.Load()).At(base - indexed.HeaderSize(enc.OffsetSize))
	if body, _ := c.Contribution(); enc.Version >= 5 && body.U16() == 5 { // Go's units share one header
		return min(limit, body.End())
	}
	return limit
}

// nextAddrBase returns where the next unit's addresses start in .debug_addr, or else the section's end.
func nextAddrBase(u *program.Unit) uint64 {
	section, own, _ := u.AddrTable()
	next := section.Size
	for _, other := range must(u.Sections.Units()) {
		if _, base, _ := other.AddrTable(); base > own {
			next = min(next, base)
		}
	}
	return next
}

// usedAddresses marks the items of .debug_addr that the units use for code or for a global variable. Any other may be 0, as
// the address of an empty range or of a static variable that the linker dropped.
func usedAddresses(units ...*program.Unit) map[uint64]zeroRule {
	used := map[uint64]zeroRule{}
	for _, u := range units {
		for e := range entriesOf(u) {
			for v := range e.All() {
				switch {
				case v.Class == die.ClassAddressIndex:
					used[v.Uint] = neverZero
				case u.IsRangeList(v) || u.IsLocationList(v):
					for r := must(u.List(v)); r.Next(); {
						if r.Kind == lists.BaseAddressx || r.Kind == lists.StartxLength && r.B > 0 {
							used[r.A] = neverZero
						}
					}
				case v.Attr == dwarf.AttrLocation && must(e.OriginWith(dwarf.AttrExternal)).Valid():
					if r := u.Operations(v.Bytes); r.Next() && (r.Code == expr.OpAddrx || r.Code == expr.OpGNUAddrIndex) {
						used[r.Args[0]] = neverZero
					}
				}
			}
		}
	}
	return used
}

// entriesOf yields the entries of u, which may be nil.
func entriesOf(u *program.Unit) iter.Seq[program.Entry] {
	return func(yield func(program.Entry) bool) {
		if u == nil {
			return
		}
		for w := must(u.Walk()); w.Next() && (w.Abbrev == nil || yield(program.Entry{Entry: w.Entry, Unit: u})); {
		}
	}
}

func (f numberFinder) addLines(s *object.Section, t *line.Table) {
	for v := range t.StringValues() {
		zero := zeroOnce
		if t.Version >= 5 && (v == &t.Dirs[0].NameValue || v == &t.Files[0].NameValue) { // the second item may repeat the first
			zero = mayBeZero
		}
		if v.Class != die.ClassString {
			f.add(s, v.Offset, v.Offset+uint64(t.OffsetSize), zero)
		}
	}
	for _, file := range t.Files { // the directory's number follows the name, and then any MD5 sum
		dir := file.NameValue.Offset + uint64(t.OffsetSize)
		if file.NameValue.Class == die.ClassString {
			dir = file.NameValue.Offset + uint64(len(file.Name)) + 1
		}
		f.addLEBs(s, dir, dir+1)
		if t.HasMD5 {
			f.add(s, dir+1, dir+1+uint64(len(file.Extra.MD5)), mayBeZero)
		}
	}
	var in line.Instruction
	for rows := t.Rows(); rows.Step(&in); {
		if in.Extended == line.ExtSetAddress {
			f.add(s, in.Operands-1, in.End, mayBeZero) // with the opcode 0 it is padding
		}
	}
}

// addTables adds the numbers of the sections that no entry points into.
func (f numberFinder) addTables(set *program.SectionSet) {
	s := set.File.Section(".debug_aranges")
	for ranges := range aranges.Sets(must(s.Load())) {
		const lengthField = 4
		tuple, end := 2*uint64(ranges.AddrSize), ranges.Offset+lengthField+ranges.Length
		for _, r := range slices.Backward(slices.Collect(ranges.Ranges())) {
			zero := mayBeZero // a producer may leave out data and dropped code
			if text := set.File.ELF.Section(".text"); text != nil && r.Address-text.Addr < text.Size {
				zero = neverZero
			}
			end -= tuple
			f.add(s, end-tuple, end-tuple/2, mayBeZero)
			f.add(s, end-tuple/2, end, zero)
		}
		const headerSize = 12
		f.add(s, ranges.Offset+headerSize, end-tuple, mayBeZero) // padding
	}
	if set.IsDWO {
		for off := uint64(0); off < set.Line.Size; {
			table := must(line.Read(must(set.Line.Load()), off, 0, nil))
			f.addLines(set.Line, table)
			off = table.End
		}
	}
	for _, name := range []string{".eh_frame", ".debug_frame"} {
		f.addFrames(set.File.Section(name))
	}
	if s := set.File.Section(".gdb_index"); s.Size > 0 { // a slot of zeros is an empty one, and a vector may name unit 0
		x := must(gdbindex.Read(must(s.Load())))
		f.add(s, x.RangesOffset, x.PoolOffset, mayBeZero)
		for _, v := range x.Vectors {
			items := x.PoolOffset + uint64(v.Offset) + 4
			f.add(s, items, items+4*uint64(len(v.Units)), mayBeZero)
		}
	}
}

// addFrames adds the address and the length of each FDE. It also adds the last bytes of each record, where zeros pass for
// the DW_CFA_nop instructions that align the next one.
func (f numberFinder) addFrames(s *object.Section) {
	const head, mostPadding = 8, 11
	table := cfi.NewTable(must(s.Load()), 0, s.Name == ".eh_frame", &s.File.ELF.FileHeader)
	for r := range table.Records() {
		if r.Kind == cfi.KindFDE {
			fde := must(table.FDE(r))
			instructions := fde.Instructions()
			end := r.Offset + 4 + r.Length
			if instructions.Next() {
				f.add(s, max(instructions.Offset, end-mostPadding), end, mayBeZero)
				end = instructions.Offset
			}
			if f.add(s, r.Offset+head, end, mayBeZero); s.Name == ".debug_frame" { // its first CIE lies at 0
				f.add(s, r.Offset+4, r.Offset+head, mayBeZero)
			}
			for operands, hasBlock := end+1, instructions.Block != nil; instructions.Next(); operands = instructions.Offset + 1 {
				if hasBlock = hasBlock || instructions.Block != nil; !hasBlock {
					f.addLEBs(s, operands, instructions.Offset)
				}
			}
		}
	}
}

// addRelocations adds the addend of each relocation. It also adds the symbol and the type, which a linker clears if the code
// was dropped, unless the relocation gives the offset of a string, of abbreviations, or of a unit's lines or ranges.
func (f numberFinder) addRelocations(file *object.File) {
	word, sections := uint64(wire.WordSize(file.ELF.Class)), file.ELF.Sections
	for _, s := range sections {
		if s.Type != elf.SHT_REL && s.Type != elf.SHT_RELA {
			continue
		}
		patched, off, previous := sections[s.Info].Name, s.Offset, uint64(0)
		for r := range (reloc.Table{Header: &file.ELF.FileHeader, Type: s.Type, Data: must(s.Data())}).All() {
			fixed := word
			if slices.Contains([]string{".debug_info", ".debug_line", ".debug_str_offsets"}, patched) {
				target := sections[must(file.Section(patched).SectionOfAddress(r.Offset))].Name
				if slices.Contains([]string{".debug_str", ".debug_line_str", ".debug_abbrev", ".debug_line", ".debug_ranges", ".debug_rnglists"}, target) {
					fixed = word + word/2 + 1 // up to the symbol's lowest byte, with which alone it is another symbol
				}
			}
			f.addInFile(file, off+fixed, s.Entsize-fixed, mayBeZero)
			if r.Offset&^0xff > previous { // without its lowest byte the offset is still in order
				f.addInFile(file, off, 1, mayBeZero)
			}
			off, previous = off+s.Entsize, r.Offset
		}
	}
}
