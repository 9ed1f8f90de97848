// Package line decodes line number tables of versions 2 to 5 (DWARF 5, section 6.2).
//
// A table is a header, which lists directories and files, and a program. Running the program makes
// rows, each of which gives the file, line and column of the code from its address on. The rows
// come in sequences. A sequence covers contiguous code, and its last row, which has EndSequence
// set, only marks where that code ends.
package line

import (
	"iter"
	"sync"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// Content types of a version 5 directory or file entry (DW_LNCT).
const (
	ContentPath       = 1
	ContentDirectory  = 2
	ContentTimestamp  = 3
	ContentSize       = 4
	ContentMD5        = 5
	ContentLLVMSource = 0x2001
)

// Strings resolves a value of any string class, such as an offset into .debug_line_str.
type Strings interface {
	String(v *die.Value) ([]byte, error)
}

// A Dir is one of the directories that a header lists.
type Dir struct {
	Name      []byte
	NameValue die.Value // as encoded
}

// A File is one of the source files that a header lists.
type File struct {
	Name      []byte
	NameValue die.Value // as encoded
	Dir       uint64    // the number of the file's directory
	ModTime   uint64
	Size      uint64
	Extra     *Extra // nil unless the table has MD5 sums or the files' text
}

// An Extra holds the fields of a File that most tables lack.
type Extra struct {
	MD5         []byte
	Source      []byte    // the text of the file, which Clang's -gembed-source stores
	SourceValue die.Value // as encoded
}

// A Table is the header of a line number program. It is safe for concurrent use.
type Table struct {
	// Before version 5 the header has no address size, and AddrSize is the one given to Read.
	die.Encoding
	Section *wire.Section
	Offset  uint64 // of the header
	Entries uint64 // the offset of the lists of directories and files
	Program uint64 // the offset of the first opcode
	End     uint64 // the offset after the program

	// The fields of the header, as in section 6.2.4.
	Length        uint64 // the unit_length field
	HeaderLength  uint64
	SegmentSize   uint8
	MinInstLength uint8
	MaxOpsPerInst uint8 // 0 before version 4
	DefaultIsStmt uint8
	LineBase      int8
	LineRange     uint8
	OpcodeBase    uint8
	OpcodeLengths []byte // the operand counts of the opcodes from 1 on

	// Dirs and Files are in the order of the section: the first of each has the number FirstIndex.
	Dirs  []Dir
	Files []File
	// Which fields the file entries have.
	HasModTime, HasSize, HasMD5, HasSource bool

	// FirstRow, if the caller sets it, gives the row for the start of a sequence whose own first row, next, lies further on.
	// Line 0 stands for no row. It must give the same answer each time.
	FirstRow func(address uint64, next Row) (file, line uint32)

	vendorStrings []die.Value // the string values of fields whose content type is unknown

	defineOnce   sync.Once
	definedFiles []File // the files that the program adds with DW_LNE_define_file
}

// IsFromGo reports whether Go's linker wrote the table. No other producer has its parameters.
func (t *Table) IsFromGo() bool { return t.OpcodeBase == 11 && t.LineBase == -4 && t.LineRange == 10 }

// Read decodes the header at off, and fails at any damage in it. unitAddrSize is the address size
// of the unit that uses the table, or 0 if that is unknown. If strings is nil, only the names that
// the header holds inline are filled in, and the caller resolves the others from NameValue.
func Read(section *wire.Section, off uint64, unitAddrSize uint8, strings Strings) (*Table, error) {
	t := new(Table)
	if err := t.Reset(section, off, unitAddrSize, strings); err != nil {
		return nil, err
	}
	return t, nil
}

// Reset is like Read, but reuses the memory of t, for a pass over many tables.
func (t *Table) Reset(section *wire.Section, off uint64, unitAddrSize uint8, strings Strings) error {
	*t = Table{Dirs: t.Dirs[:0], Files: t.Files[:0]}
	h := t.readParameters(section, off, unitAddrSize)
	if t.Version == 5 {
		t.readDescribedEntries(&h, strings)
	} else {
		t.readFixedEntries(&h)
	}
	return t.endHeader(&h)
}

// endHeader returns the error of c, which has read the directories and the files. Zeros end those lists or their names
// early, which leaves part of the header over. Or they change the last file, and go on into the program.
func (t *Table) endHeader(c *wire.Cursor) error {
	end, reachProgram := t.Program, false
	if program := t.Section.Range(t.Program, t.End); program.AtZeros(2) { // no instruction starts so, and the zeros go on
		end = min(end+wire.MinHoleSize, t.End)
		reachProgram = program.Len() > mostPadding && program.InZeros(t.Program-1)
	}
	if reachProgram || c.More() && wire.HasZeros(t.Section.Data[t.Entries-wire.MinHoleSize:end]) {
		c.FailZeros(c.Pos()-1, "the files of a line table")
	}
	return c.Err()
}

// ReadParameters is like Read, but leaves out the directories and files. The rest is enough to run
// the program.
func ReadParameters(section *wire.Section, off uint64) (*Table, error) {
	t := new(Table)
	h := t.readParameters(section, off, 0)
	return t, h.Err()
}

// readParameters decodes the header up to its directories, and returns a cursor over the rest of
// it.
func (t *Table) readParameters(section *wire.Section, off uint64, unitAddrSize uint8) wire.Cursor {
	c := section.At(off)
	body, offsetSize := c.Contribution()
	t.Section, t.Offset, t.Length, t.End = section, off, body.Len(), body.End()
	t.Encoding = die.Encoding{Version: body.U16(), AddrSize: unitAddrSize, OffsetSize: offsetSize}
	if t.Version < 2 || t.Version > 5 {
		body.Failf(off, "unsupported line table version %d", t.Version)
	}
	if t.Version == 5 {
		t.AddrSize, t.SegmentSize = body.U8(), body.U8()
	}
	if t.HeaderLength = body.Uint(offsetSize); t.HeaderLength > body.Len() {
		body.Failf(off, "header length %#x runs past the end of the line table", t.HeaderLength)
	}
	h := body.Sub(t.HeaderLength)
	t.Program = body.Pos()

	t.MinInstLength = h.U8()
	if t.Version >= 4 {
		t.MaxOpsPerInst = h.U8()
	}
	t.DefaultIsStmt, t.LineBase, t.LineRange, t.OpcodeBase = h.U8(), int8(h.U8()), h.U8(), h.U8()
	t.OpcodeLengths = h.Bytes(uint64(max(t.OpcodeBase, 1) - 1))
	t.Entries = h.Pos()
	if h.Err() == nil {
		t.checkParameters(&h)
	}
	return h
}

// checkParameters fails if zeros have overwritten a parameter that is never 0, or the relocation of a path.
func (t *Table) checkParameters(c *wire.Cursor) {
	lengths := t.Entries - uint64(len(t.OpcodeLengths))
	const lineRange, opcodeBase = 2, 1 // how far before the lengths they lie
	check := func(off uint64) {
		if c.InZeros(off) {
			c.FailZeros(off, "the parameters of a line table")
		}
	}
	c.Fail(t.Section.CheckOffsets(t.Entries, t.Program))
	if !t.Section.BigEndian {
		check(t.Offset) // the lowest byte of the length may be 0, but then not after many more
	}
	check(t.Program - t.HeaderLength) // minimum_instruction_length
	check(lengths - lineRange)
	check(lengths - opcodeBase)
	for _, op := range [...]uint8{OpAdvancePC, OpSetColumn, OpFixedAdvancePC, OpSetISA} { // these have an operand
		if op < t.OpcodeBase {
			check(lengths + uint64(op) - 1)
		}
	}
}

// readFixedEntries decodes the directories and files of versions 2 to 4, whose fields are fixed. An
// empty name ends each list.
func (t *Table) readFixedEntries(c *wire.Cursor) {
	t.HasModTime, t.HasSize = true, true
	for {
		name := t.ReadForm(c, die.FormString)
		if len(name.Bytes) == 0 {
			break
		}
		t.Dirs = append(t.Dirs, Dir{Name: name.Bytes, NameValue: name})
	}
	for {
		name := t.ReadForm(c, die.FormString)
		if len(name.Bytes) == 0 {
			break
		}
		t.Files = append(t.Files, readFixedFile(c, name))
	}
}

func readFixedFile(c *wire.Cursor, name die.Value) File {
	return File{Name: name.Bytes, NameValue: name, Dir: c.ULEB(), ModTime: c.ULEB(), Size: c.ULEB()}
}

// A field describes one value that every directory, or every file, of a version 5 header has.
type field struct {
	content uint64 // a DW_LNCT constant
	spec    die.Spec
}

// readFormat reads what precedes a version 5 list of directories or files: the fields of each item,
// which it appends to fields, and the number of items. It refuses forms that take no bytes, so that
// the work on a header is in proportion to its size.
func (t *Table) readFormat(c *wire.Cursor, fields []field) ([]field, uint64) {
	start, hasPath := c.Pos(), false
	for range c.U8() {
		content, code := c.ULEB(), c.ULEB()
		f := field{content, t.Spec(0, die.Form(code))}
		valid := uint64(f.spec.Form) == code && f.spec.Class != die.ClassUnknown &&
			f.spec.Form != die.FormImplicitConst && f.spec.Form != die.FormFlagPresent
		switch content {
		case ContentPath, ContentLLVMSource:
			valid = valid && f.spec.Class.IsString()
		case ContentDirectory:
			valid = valid && f.spec.Class == die.ClassConstant && f.spec.Form != die.FormData16
		case ContentMD5:
			valid = valid && f.spec.Form == die.FormData16
		}
		if !valid {
			c.Failf(start, "content type %#x cannot have form %#x", content, code)
		}
		hasPath = hasPath || content == ContentPath
		fields = append(fields, f)
	}
	count := c.ULEB()
	switch {
	case count > 0 && !hasPath:
		c.Failf(start, "the entries have no path")
	case count > c.Len() || count*uint64(len(fields)) > c.Len():
		c.Failf(start, "%d entries do not fit the line table's header", count)
	}
	if c.Err() != nil {
		return nil, 0
	}
	return fields, count
}

// readDescribedEntries decodes the directories and files of version 5, whose fields the header
// describes.
func (t *Table) readDescribedEntries(c *wire.Cursor, strings Strings) {
	var buf [8]field
	fields, count := t.readFormat(c, buf[:0])
	t.Dirs = append(t.Dirs, make([]Dir, count)...)
	var scratch File
	var zeros zeroPaths
	for i := range t.Dirs {
		t.readEntry(c, fields, strings, &scratch)
		t.Dirs[i] = Dir{Name: scratch.Name, NameValue: scratch.NameValue}
		zeros.check(c, i, &scratch.NameValue)
	}

	fields, count = t.readFormat(c, buf[:0])
	for _, f := range fields {
		t.HasModTime = t.HasModTime || f.content == ContentTimestamp
		t.HasSize = t.HasSize || f.content == ContentSize
		t.HasMD5 = t.HasMD5 || f.content == ContentMD5
		t.HasSource = t.HasSource || f.content == ContentLLVMSource
	}
	t.Files = append(t.Files, make([]File, count)...)
	var extras []Extra
	if t.HasMD5 || t.HasSource {
		extras = make([]Extra, count)
	}
	for i := range t.Files {
		if extras != nil {
			t.Files[i].Extra = &extras[i]
		}
		t.readEntry(c, fields, strings, &t.Files[i])
		zeros.check(c, i, &t.Files[i].NameValue)
	}
}

// A zeroPaths finds a hole in a version 5 list of directories or files. Only one string lies at offset 0, and only the first
// two items of a list may be the same.
type zeroPaths struct{ lastWasZero bool }

// check is given the path of item i, which c has read.
func (z *zeroPaths) check(c *wire.Cursor, i int, path *die.Value) {
	isZero := path.Uint == 0 && (path.Class == die.ClassLineStrp || path.Class == die.ClassStrp)
	if isZero && z.lastWasZero && i > 1 && c.InZeros(path.Offset-1) {
		c.FailZeros(path.Offset, "the files of a line table")
	}
	z.lastWasZero = isZero
}

// readEntry decodes one version 5 directory or file into f.
func (t *Table) readEntry(c *wire.Cursor, fields []field, strings Strings, f *File) {
	for i := range fields {
		var v die.Value
		t.Encoding.Read(c, &fields[i].spec, &v)
		switch content := fields[i].content; {
		case content == ContentPath:
			f.NameValue = v
			f.Name = resolveString(c, strings, &f.NameValue)
		case content == ContentDirectory:
			f.Dir = v.Uint
		case content == ContentTimestamp:
			f.ModTime = v.Uint
		case content == ContentSize:
			f.Size = v.Uint
		case content == ContentMD5 && f.Extra != nil:
			f.Extra.MD5 = v.Bytes
		case content == ContentLLVMSource && f.Extra != nil:
			f.Extra.SourceValue = v
			f.Extra.Source = resolveString(c, strings, &f.Extra.SourceValue)
		case v.Class.IsString():
			t.vendorStrings = append(t.vendorStrings, v)
		}
	}
}

func resolveString(c *wire.Cursor, strings Strings, v *die.Value) []byte {
	if v.Class == die.ClassString || strings == nil || c.Err() != nil {
		return v.Bytes
	}
	s, err := strings.String(v)
	c.Fail(err)
	return s
}

// StringValues yields every string-valued field of the header.
func (t *Table) StringValues() iter.Seq[*die.Value] {
	return func(yield func(*die.Value) bool) {
		for i := range t.Dirs {
			if !yield(&t.Dirs[i].NameValue) {
				return
			}
		}
		for i := range t.Files {
			if f := &t.Files[i]; !yield(&f.NameValue) || t.HasSource && !yield(&f.Extra.SourceValue) {
				return
			}
		}
		for i := range t.vendorStrings {
			if !yield(&t.vendorStrings[i]) {
				return
			}
		}
	}
}

// HeaderExpansion is about the most bytes of memory that one stored byte of a header takes once decoded.
const HeaderExpansion = 32

// HeaderLength returns the header_length field of the table at off, but never more than the table's
// own length. What Read allocates is in proportion to it, so a caller can check a limit first.
func HeaderLength(section *wire.Section, off uint64) uint64 {
	var t Table
	t.readParameters(section, off, 0)
	return min(t.HeaderLength, t.Length)
}
