// Package verify checks debug information against the rules of the standard that a reader
// depends on. It goes on after damage, and accepts what compilers and linkers ordinarily write.
//
// It imports program and the packages below it, spell and text.
package verify

import (
	"slices"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/text"
	"github.com/dwarfdump/dwarfdump/internal/work"
)

// Options choose the form of the report.
type Options struct {
	Quiet bool // print nothing
	JSON  bool // print one object for each finding, and no summary
}

// Run checks the units of p, its split files and its supplementary file, and then their other
// tables. It prints the findings in that order, and returns their number.
func Run(w *text.Writer, p *program.Program, o Options) (findings int) {
	var count atomic.Int64
	plan := newPlan(p.Placed(), &reporter{w: w, options: o, count: &count})
	text.InOrder(w, slices.Values(plan.jobs), func(w *text.Writer) func(job) {
		c := &checker{plan: plan, reporter: reporter{w: w, options: o, count: &count, said: plan.said}}
		return func(check job) { check(c) }
	})
	findings = int(count.Load())
	if !o.Quiet && !o.JSON {
		printSummary(w, p.Name, plan.units, findings)
	}
	return findings
}

// Check is Run within a meter. An error says why the check could not be finished.
func Check(m *work.Meter, w *text.Writer, p *program.Program, o Options) (findings int, err error) {
	return Run(w, p, o), m.Err()
}

// A job checks one unit or one table.
type job func(*checker)

// A checker is the state of one goroutine. Its buffers serve one job after another.
type checker struct {
	*plan
	reporter

	unit   unitState
	own    entryMap // of the unit being checked
	scopes []scope
	ranges []program.Range // of all the scopes
}
