package entries

import (
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// Selected prints each entry of list, with the parents and children that the options ask for.
func (o Output) Selected(list []program.Entry) {
	counts, done := map[*program.Unit]int{}, map[*program.Unit]func(){}
	for _, e := range list {
		counts[e.Unit]++
	}
	for u, n := range counts {
		done[u] = u.ReleaseAfter(n)
	}
	const batch = 16
	text.InOrder(o.W, slices.Chunk(list, batch), func(w *text.Writer) func([]program.Entry) {
		p := o.newPrinter(w)
		return func(list []program.Entry) {
			p.startJob()
			for _, e := range list {
				w.Warn(p.printSelected(e))
				done[e.Unit]()
			}
		}
	})
}

// Nested prints u's header and root, and then the entries of list, each one level deeper than the one
// before. That is the output of --lookup.
func (o Output) Nested(u *program.Unit, list []program.Entry) {
	w, p := o.W, o.newPrinter(o.W)
	p.numberedRegisters, p.numberedFiles = !o.JSON, !o.JSON && u.Skeleton() != nil
	p.enter(u)
	p.printHeader()
	root, err := u.Root()
	w.Warn(err)
	if root.Valid() && !o.SummarizeTypes {
		w.Warn(p.printSelected(root))
	}
	for _, e := range list {
		p.extraIndent++
		w.Warn(p.printSelected(e))
	}
}

// AtOffset prints the entry at off in section, which is set.Info or set.Types, and reports whether there
// is one. An object file may have several ELF sections of that name. Then off counts from the start of
// each, and may match several entries. With SplitUnits, off is also tried in each skeleton's split unit.
func (o Output) AtOffset(set *program.SectionSet, section *object.Section, off uint64) (found bool) {
	w, p := o.W, o.newPrinter(o.W)
	visit := func(u *program.Unit) {
		if u == nil || off > u.End || !u.Contains(u.PieceBase+off) {
			return
		}
		e, err := u.FindEntry(u.PieceBase + off)
		w.Warn(err)
		if e.Valid() {
			found, p.numberedFiles = true, !o.JSON && u.Skeleton() != nil
			w.Warn(p.printSelected(e))
		}
	}
	for u, err := range set.UnitsOf(section) {
		if err != nil {
			w.Warn(err)
			continue
		}
		visit(u)
		if o.SplitUnits {
			split, err := u.Split()
			w.Warn(err)
			visit(split)
		} else if len(section.Pieces) == 1 && u.End > off {
			break
		}
	}
	return found
}

func (p *printer) printSelected(e program.Entry) error {
	p.enter(e.Unit)
	p.parents, p.showSource = p.parents[:0], true
	if p.Parents || p.Verbose || p.JSON {
		if err := p.findParents(e.Offset); err != nil {
			return err
		}
	}
	depth := len(p.parents)
	top := depth
	if p.Parents {
		top = max(depth-p.ParentDepth, 0)
	}
	for level := top; level < depth; level++ {
		parent, err := e.Unit.EntryAt(p.parents[level])
		if err != nil {
			return err
		}
		p.printEntry(&parent.Entry, level, level-top)
	}

	end, deepest := e.End, depth
	if p.Children {
		end, deepest = e.Unit.End, depth+min(p.ChildDepth, Unlimited-depth)
	}
	return p.printEntries(e.Offset, end, depthBounds{unindented: top, subtree: depth, deepest: deepest})
}
