// Package verify checks debug information against the rules of the DWARF standard that a reader depends
// on. It goes on after damage, and accepts the deviations that compilers and linkers ordinarily write.
//
// A finding is one reported fault. Each finding names the rule that is broken, and the section and offset of
// the fault. Check first makes a plan, which is a list of jobs: one for each unit, and one for each other
// section that is checked. The jobs then run on every core, and their findings are printed in the plan's order.
package verify

import (
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/spans"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// Options choose the form of the report.
type Options struct {
	Quiet bool // print nothing
	JSON  bool // print one object for each finding, and no summary
}

// Check checks each ELF file of p: first the units, with those of its split files and supplementary file,
// and then the other tables. It prints the findings in that order, and returns their number. Damage is
// always a finding, never an error. The error is transient, and means that the check is incomplete.
func Check(m *work.Meter, w *text.Writer, p *program.Program, o Options) (findings int, err error) {
	all := &outcome{options: o, reportedOnce: map[string]bool{}}
	plan := newPlan(m, p.Placed(), &reporter{all, w})
	text.InOrder(w, slices.Values(plan.jobs), func(w *text.Writer) func(job) {
		c := &checker{plan: plan, reporter: reporter{all, w}}
		return func(check job) {
			c.stopOn(m.Err())
			if c.err() == nil {
				check(c)
			}
		}
	})
	findings = int(all.count.Load())
	if !o.Quiet && !o.JSON && all.err() == nil {
		printSummary(w, p.Name, plan.units, findings)
	}
	return findings, all.err()
}

// A job checks one unit or one section.
type job func(*checker)

// A checker is the state of one goroutine. Its buffers serve one job after another.
type checker struct {
	*plan
	reporter

	unit    unitState
	entries entryMap        // of the unit being checked
	scopes  []scope         // the entries whose children are being checked, outermost first
	ranges  []program.Range // of the entry being checked
	spans   [][]spans.Span  // the memory for codeBounds.allowed, which the entries at one depth use in turn
}
