package entries

import (
	"debug/dwarf"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/constnames"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/exprtext"
	"github.com/dwarfdump/dwarfdump/internal/dump/listtext"
	"github.com/dwarfdump/dwarfdump/internal/dump/llvmtype"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A printer formats entries on one goroutine. It owns its caches, so they need no locks.
type printer struct {
	Options
	w     *text.Writer
	meter *work.Meter

	unit        *program.Unit
	parents     []uint64 // the offsets of the entries above the current one, outermost first
	extraIndent int      // added to each entry's indentation, in levels of two spaces
	lists       listtext.Printer
	finder      listtext.SectionFinder
	labels      [1 << labelBits]label
	endings     [shortcutCount][]ending
	closing     [2]byte // ends an attribute: ")\n" in text, "}," in JSON
	names       nameCache
	files       fileCache
	scratch     []byte
	entryErr    error // to report after the current entry; see warn
	warned      bool  // warn has noted an error since the last startJob

	// showSource makes the next JSON record say which file and section it is from.
	showSource bool
	// numberedFiles prints file numbers in place of paths, as llvm-dwarfdump does in a split unit.
	numberedFiles bool
	// numberedRegisters leaves out the names of registers, as llvm-dwarfdump does with --lookup.
	numberedRegisters bool
}

func (o Output) newPrinter(w *text.Writer) *printer {
	p := &printer{Options: o.Options, w: w, meter: o.Meter, scratch: make([]byte, 0, 256), closing: [2]byte{')', '\n'}}
	if o.JSON {
		p.closing = [2]byte{'}', ','}
	}
	p.finder.W = w
	p.names.types = o.Types.BulkReader(o.Meter)
	p.names.spell = p.names.types.AppendSpelling
	if !o.JSON { // only the text repeats llvm-dwarfdump's mistakes
		p.names.spell = llvmtype.New(p.names.types)
	}
	return p
}

// startJob empties the caches if they may hold a lookup that failed. Such a failure is reported only when it enters
// a cache, so keeping it for the next job would make the warnings depend on which printer gets that job.
func (p *printer) startJob() {
	if p.warned {
		p.warned = false
		p.names.reset()
		p.files.reset()
	}
}

// enter makes u the unit whose entries are printed next.
func (p *printer) enter(u *program.Unit) {
	if p.unit == u {
		return
	}
	file := u.Sections.File
	p.unit, p.finder.Unit = u, u
	p.lists.Expr = exprtext.Printer{Encoding: u.Encoding, BigEndian: file.BigEndian(),
		Registers: file.Registers(), Verbose: p.Verbose && !p.JSON, Types: p}
	if p.numberedRegisters {
		p.lists.Expr.Registers = constnames.Registers{}
	}
	p.lists.Finder = nil
	if p.Verbose && u.Sections.Module.Debug.Relocatable() {
		p.lists.Finder = &p.finder
	}
	p.files.reset()
	// Spending a negative amount raises the limit on work, in proportion to the unit's size.
	p.names.limitErr = p.meter.Spend(-workPerByte*int64(u.End-u.Offset), "types")
}

// BaseType implements exprtext.BaseTypes.
func (p *printer) BaseType(unitOffset uint64) (sectionOffset uint64, name []byte, ok bool) {
	e, err := p.unit.EntryAt(p.unit.Offset + unitOffset)
	if err != nil || e.Tag() != dwarf.TagBaseType {
		return 0, nil, false
	}
	name, err = e.String(dwarf.AttrName)
	p.warn(err)
	return e.Offset - p.unit.PieceBase, name, true
}

// findParents fills p.parents, which must be empty, with the parents of the entry at off. It is needed when
// printing starts in the middle of a unit.
func (p *printer) findParents(off uint64) error {
	scopes, err := p.unit.Scopes()
	if err != nil {
		return err
	}
	for i := scopes.Enclosing(off); i >= 0; i = int(scopes.List[i].Parent) {
		p.parents = append(p.parents, scopes.List[i].Offset)
	}
	slices.Reverse(p.parents)
	return nil
}

// depthBounds says which entries printEntries prints, by their depth in the unit. The root has depth 0.
type depthBounds struct {
	unindented int // entries of this depth are printed without indentation
	subtree    int // the walk ends after the first entry of this depth and its children
	deepest    int // deeper entries are left out
}

// printEntries prints the entries of the current unit whose offsets are in [from, to). p.parents must hold
// the parents of the first.
func (p *printer) printEntries(from, to uint64, bounds depthBounds) error {
	walker, err := p.unit.WalkFrom(from)
	if err != nil {
		return err
	}
	walker.SetDepth(len(p.parents))
	hiddenFrom := Unlimited // the depth of the entry that ChildTags leaves out, while the walk is among its children
	for walker.Pos() < to && walker.Next() {
		depth := walker.Depth
		if p.ChildTags != nil && depth > bounds.subtree && depth <= hiddenFrom {
			hiddenFrom = depth
			if slices.Contains(p.ChildTags, program.Entry{Entry: walker.Entry}.Tag()) {
				hiddenFrom = Unlimited
			}
		}
		if depth <= bounds.deepest && depth < hiddenFrom {
			p.printEntry(&walker.Entry, depth, depth-bounds.unindented)
			if !p.w.Spill() {
				break
			}
		}
		if walker.Abbrev != nil && walker.Abbrev.Children {
			p.parents = append(p.parents[:depth], walker.Offset)
		} else if depth == bounds.subtree || walker.Abbrev == nil && depth == bounds.subtree+1 {
			break
		}
	}
	return walker.Err()
}

// printEntry prints e. The parameter depth is e's depth in its unit, and level is its indentation.
func (p *printer) printEntry(e *die.Entry, depth, level int) {
	if !p.JSON {
		p.printText(e, depth, 2*(level+p.extraIndent))
	} else if e.Abbrev != nil {
		p.printJSON(e, depth)
	}
	if p.entryErr != nil {
		p.reportEntryErr()
	}
}

func (p *printer) reportEntryErr() {
	p.w.Warn(p.entryErr)
	p.entryErr = nil
}

// warn notes the error of a value that cannot be resolved. One error is reported for each entry: a transient one,
// or else the first. It comes after the entry, so that it does not break a line of output. If the program was opened
// with missing companion files allowed, the error for such a file is dropped: the failed search has reported it.
func (p *printer) warn(err error) {
	if err != nil && !p.unit.Program().Tolerates(err) {
		p.entryErr, p.warned = work.WorstError(p.entryErr, err), true
	}
}

// printHeader prints the line that describes the current unit's header. JSON has no such line.
func (p *printer) printHeader() {
	if p.JSON {
		return
	}
	defer p.reportEntryErr()
	w, u := p.w, p.unit
	width := 2 * int(u.OffsetSize)
	if p.SummarizeTypes {
		if u.IsTypeUnit() {
			p.printTypeIdentity()
			w.Printf(", length = 0x%0*x\n", width, u.Length)
		}
		return
	}
	kind := "Compile"
	if u.IsTypeUnit() {
		kind = "Type"
	}
	w.Printf("0x%08x: %s Unit: length = 0x%0*x, format = %s, version = 0x%04x",
		u.Offset-u.PieceBase, kind, width, u.Length, constnames.Format(u.OffsetSize), u.Version)
	if u.Version >= 5 {
		w.String(", unit_type = " + constnames.UnitType(u.Type))
	}
	w.Printf(", abbr_offset = 0x%04x", u.AbbrevTableOffset())
	if _, err := u.Abbrevs(); err != nil && !work.IsTransient(err) { // printing the entries reports the error
		w.String(" (invalid)")
	}
	w.Printf(", addr_size = 0x%02x", u.AddrSize)
	switch {
	case u.IsTypeUnit():
		w.String(", ")
		p.printTypeIdentity()
		w.Printf(", type_offset = 0x%04x", u.TypeOffset)
	case u.Type == die.UnitSkeleton || u.Type == die.UnitSplitCompile:
		w.Printf(", DWO_id = 0x%016x", u.ID)
	}
	w.Printf(" (next unit at 0x%08x)\n", u.End-u.PieceBase)
}

func (p *printer) printTypeIdentity() {
	e, err := p.unit.TypeEntry()
	name, nameErr := e.Name()
	p.warn(work.WorstError(err, nameErr))
	p.w.Printf("name = '%s', type_signature = 0x%016x", text.AppendSafe(nil, name), p.unit.ID)
}
