package addrspace

import (
	"bytes"
	"debug/elf"
	"hash/maphash"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/dwarfdump/dwarfdump/internal/file/object"
	"github.com/dwarfdump/dwarfdump/internal/meaning/spans"
)

// A Symbol is a name for some code or data. Its byte slices point into the file, and must not be changed.
type Symbol struct {
	Name        []byte // without a version
	File        []byte // the source file of a local symbol; may be empty
	Start, Size uint64 // Size is 0 for a label: a symbol without a size, as assembly often has
	Type        elf.SymType
	Version     object.Version // only if the name in the table ends in one; Module.WithVersions finds the others
	Data        bool           // not code, though it may lie in a section of code
	Local       bool           // STB_LOCAL, as a static function is
	Padded      bool           // from Go's own table: Size includes padding after the code, for which that table has no lines
	ThreadLocal bool           // Start is an offset in the module's thread-local storage
}

// Symbols is the symbol table of a module, put together from all the sources that Module.Symbols lists.
type Symbols struct {
	all       []symbol          // in the order of their tables, each of which lists its global symbols last
	strings   [][]byte          // the string tables; each ends with a NUL
	ifuncs    map[uint64]symbol // the indirect functions (STT_GNU_IFUNC), by address
	hasLocals bool              // a symbol names a source file, which shows that local symbols were not stripped

	codeOnce, dataOnce, nameOnce sync.Once
	inCode, inData               symbolIndex
	byName                       []int32 // see hashNames
}

// A symbol is the stored form of a Symbol. It holds no pointer, so that the garbage collector need not scan
// the many symbols of a kernel.
type symbol struct {
	start, end uint64 // a label ends where its section does
	name, file uint32 // offsets in the string table; file is 0 if there is none
	elfIndex   uint32 // its index in its ELF symbol table
	table      uint8  // the index of its string table in Symbols.strings
	kind       uint8  // an elf.SymType
	flags      symbolFlags
}

// syntheticFunction returns a symbol for a function that no symbol table lists.
func syntheticFunction(start, end uint64, name uint32, table uint8) symbol {
	return symbol{start: start, end: end, name: name, table: table, kind: uint8(elf.STT_FUNC), flags: amongCode}
}

type symbolFlags uint8

const (
	isLabel symbolFlags = 1 << iota // it has no size
	isData
	isLocal
	isThreadLocal
	isStub    // a stub in the procedure linkage table; the stored name is that of its target
	amongCode // it is a function, or lies in a section of code
	isPadded  // see Symbol.Padded
)

// A symbolIndex finds symbols by address. Among several names for one address the last in the table is
// preferred, as that is a global one if any is. A spans.Table prefers the lowest Item, so an Item counts
// from the end of Symbols.all.
type symbolIndex struct{ sized, labels spans.Table }

// buildIndex indexes the symbols that have the flag amongCode if want is amongCode, and the others if want
// is 0. It leaves out thread-local ones.
func (t *Symbols) buildIndex(want symbolFlags) symbolIndex {
	var sized, labels []spans.Span
	if want == amongCode { // most symbols are
		sized = make([]spans.Span, 0, len(t.all))
	}
	for i, s := range t.all {
		span := spans.Span{Low: s.start, High: s.end, Item: len(t.all) - 1 - i}
		switch {
		case s.flags&(amongCode|isThreadLocal) != want:
		case s.flags&isLabel != 0:
			labels = append(labels, span)
		default:
			sized = append(sized, span)
		}
	}
	return symbolIndex{spans.NewTable(sized), spans.NewTable(labels)}
}

// code returns the index of the symbols that have the flag amongCode.
func (t *Symbols) code() *symbolIndex {
	t.codeOnce.Do(func() { t.inCode = t.buildIndex(amongCode) })
	return &t.inCode
}

// data returns the index of the symbols that lack the flag amongCode.
func (t *Symbols) data() *symbolIndex {
	t.dataOnce.Do(func() { t.inData = t.buildIndex(0) })
	return &t.inData
}

func (t *Symbols) symbolOf(span spans.Span) Symbol { return t.symbol(len(t.all) - 1 - span.Item) }

func (t *Symbols) symbol(i int) Symbol {
	s := &t.all[i]
	found := Symbol{
		Start: s.start, Type: elf.SymType(s.kind), Padded: s.flags&isPadded != 0,
		Data: s.flags&isData != 0, Local: s.flags&isLocal != 0, ThreadLocal: s.flags&isThreadLocal != 0,
	}
	found.Name, found.Version = t.name(i)
	if s.flags&isLabel == 0 {
		found.Size = s.end - s.start
	}
	if s.file != 0 {
		found.File = cString(t.strings[s.table][s.file:])
	}
	return found
}

func cString(b []byte) []byte {
	end := bytes.IndexByte(b, 0)
	return b[:end:end]
}

func (t *Symbols) name(i int) ([]byte, object.Version) {
	s := &t.all[i]
	name, version := cutVersion(cString(t.strings[s.table][s.name:]))
	if s.flags&isStub != 0 {
		return append(name, stubSuffix...), object.Version{}
	}
	return name, version
}

// find returns the span of the symbol that covers addr. A symbol that has a size is preferred. A label
// covers the addresses up to the next symbol.
func (x *symbolIndex) find(addr uint64, limit *spans.Limit) (spans.Span, bool) {
	if span, ok := x.sized.FindUntil(addr, limit); ok {
		return span, true
	}
	span, ok := x.labels.FindUntil(addr, limit)
	return span, ok && !x.sized.StartsWithin(span.Low, addr)
}

// at visits the symbols that start at addr, the preferred one first.
func (x *symbolIndex) at(t *Symbols, addr uint64) iter.Seq[Symbol] {
	return func(yield func(Symbol) bool) {
		for _, table := range [...]*spans.Table{&x.sized, &x.labels} {
			for _, span := range slices.Backward(table.StartingAt(addr)) {
				if !yield(t.symbolOf(span)) {
					return
				}
			}
		}
	}
}

func (x *symbolIndex) startsAt(addr uint64) bool {
	return x.sized.StartsWithin(addr, addr) || x.labels.StartsWithin(addr, addr)
}

// cuts reports whether a boundary at addr would cut a symbol in two: a symbol holds addr, and none starts there.
func (x *symbolIndex) cuts(addr uint64) bool {
	return x.sized.Holds(addr, addr) && !x.startsAt(addr)
}

// CodeAt returns the symbol that covers an address in a section of code. Its Name is nil if there is none.
func (t *Symbols) CodeAt(addr uint64) Symbol { return t.CodeUntil(addr, nil) }

// CodeUntil is like CodeAt, and lowers limit to the address at which the result could change.
func (t *Symbols) CodeUntil(addr uint64, limit *spans.Limit) Symbol {
	if span, ok := t.code().find(addr, limit); ok {
		return t.symbolOf(span)
	}
	return Symbol{}
}

// At returns the symbol of code or data that covers addr, followed by its aliases. A name may come more than
// once, if several tables list it; Module.WithVersions removes the repeats.
func (t *Symbols) At(addr uint64) (found []Symbol) {
	x := t.code()
	span, ok := x.find(addr, nil)
	if !ok {
		x = t.data()
		if span, ok = x.find(addr, nil); !ok {
			return nil
		}
	}
	found = append(found, t.symbolOf(span))
	for s := range x.at(t, span.Low) {
		isFirst := bytes.Equal(s.Name, found[0].Name) && bytes.Equal(s.Version.Name, found[0].Version.Name)
		if (s.Size == 0 || addr-s.Start < s.Size) && !isFirst {
			found = append(found, s)
		}
	}
	return found
}

// longestKey bounds the bytes of a name that are hashed. Names can overlap in their string table, so hashing
// whole names could take quadratic time.
const longestKey = 256

// stem returns the part of a name that is hashed: no version, and at most longestKey bytes.
func stem(name []byte) []byte {
	name = name[:min(len(name), longestKey)]
	for _, end := range [...]byte{0, '@'} {
		if i := bytes.IndexByte(name, end); i >= 0 {
			name = name[:i]
		}
	}
	return name
}

// Named returns the symbols with the given name, in the order of the table.
func (t *Symbols) Named(name string) (found []Symbol) {
	t.nameOnce.Do(t.hashNames)
	buckets, target := len(t.byName)-len(t.all), []byte(strings.TrimSuffix(name, stubSuffix))
	for i := t.byName[len(t.all)+bucketOf(stem(target), buckets)]; i != 0; i = t.byName[i-1] {
		s := &t.all[i-1]
		if !bytes.HasPrefix(t.strings[s.table][s.name:], target) {
			continue
		}
		if candidate := t.symbol(int(i - 1)); string(candidate.Name) == name {
			found = append(found, candidate)
		}
	}
	return found
}

var nameSeed = maphash.MakeSeed()

func bucketOf(key []byte, buckets int) int {
	return int(maphash.Bytes(nameSeed, key) % uint64(buckets))
}

// hashNames builds a chained hash table in t.byName, since a map would copy every name. The array holds
// first, for each symbol, the next symbol in its bucket, and then, for each bucket, its first symbol.
// Symbols count from 1, and 0 ends a chain.
func (t *Symbols) hashNames() {
	buckets := len(t.all) + 1
	t.byName = make([]int32, len(t.all)+buckets)
	for i := int32(len(t.all)); i > 0; i-- {
		s := &t.all[i-1]
		head := &t.byName[len(t.all)+bucketOf(stem(t.strings[s.table][s.name:]), buckets)]
		t.byName[i-1], *head = *head, i
	}
}

// All visits the symbols in the order of their tables.
func (t *Symbols) All() iter.Seq[Symbol] {
	return func(yield func(Symbol) bool) {
		for i := range t.all {
			if !yield(t.symbol(i)) {
				return
			}
		}
	}
}
