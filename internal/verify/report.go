package verify

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// A rule names a kind of finding. Scripts may depend on these names.
type rule string

const (
	ruleSection       rule = "section"
	ruleDebugFile     rule = "debug-file"
	ruleSplitFile     rule = "split-file"
	ruleSupplement    rule = "supplementary-file"
	ruleUnitHeader    rule = "unit-header"
	ruleAbbreviation  rule = "abbreviation"
	ruleEntry         rule = "entry"
	ruleForm          rule = "form"
	ruleReference     rule = "reference"
	ruleSibling       rule = "sibling"
	ruleTypeOffset    rule = "type-offset"
	ruleSignature     rule = "signature"
	ruleOriginCycle   rule = "origin-cycle"
	ruleTableBase     rule = "table-base"
	ruleString        rule = "string"
	ruleAddress       rule = "address"
	ruleRangeList     rule = "range-list"
	ruleLocationList  rule = "location-list"
	ruleExpression    rule = "expression"
	ruleRangeOrder    rule = "range-order"
	ruleRangeNesting  rule = "range-nesting"
	ruleLineTable     rule = "line-table"
	ruleLineSequence  rule = "line-sequence"
	ruleFileIndex     rule = "file-index"
	ruleMacro         rule = "macro"
	ruleAddressRanges rule = "aranges"
	ruleNameIndex     rule = "name-index"
	rulePackageIndex  rule = "package-index"
	ruleFrame         rule = "frame"
	ruleLimit         rule = "limit"
)

// An outcome is the result of one Check so far. All its goroutines share it.
type outcome struct {
	options Options
	count   atomic.Int64 // of findings
	// reportedOnce holds the messages of errors that spoil a whole section or file, so that the
	// values which point there do not each repeat them. Only newPlan writes to it.
	reportedOnce map[string]bool
	pastLimit    atomic.Bool           // the limit on work is passed, so lists, strings and tables are no longer checked
	stopped      atomic.Pointer[error] // the transient error that has ended the check
}

func (o *outcome) err() error {
	if err := o.stopped.Load(); err != nil {
		return *err
	}
	return nil
}

// A reporter prints the findings of one goroutine, and counts them in the shared outcome.
type reporter struct {
	*outcome
	w *text.Writer
}

// stopOn ends the check if err is transient, and reports whether it is.
func (r *reporter) stopOn(err error) bool {
	if !work.IsTransient(err) {
		return false
	}
	r.stopped.CompareAndSwap(nil, new(err))
	return true
}

// handled deals with each kind of error that is not ordinary damage, and reports whether err is of such a kind:
//   - nil, or an error that reportOnce has reported: nothing is done
//   - a fixed limit that the input passes: it is a finding of ruleLimit
//   - the limit on work: it is a finding of ruleLimit the first time, and sets pastLimit
//   - any other transient error: it ends the check
func (r *reporter) handled(section *wire.Section, off uint64, err error) bool {
	switch {
	case err == nil || r.reportedOnce[err.Error()]:
	case !errors.Is(err, work.ErrTooLarge):
		return r.stopOn(err)
	case !work.IsTransient(err):
		r.reportAtError(ruleLimit, section, off, err)
	case !r.pastLimit.Swap(true):
		r.report(ruleLimit, section, off, "%v; the rest of them go unchecked", err)
	}
	return true
}

// report counts and prints a finding at an offset. The parameter broken is the rule that the input breaks.
func (r *reporter) report(broken rule, section *wire.Section, off uint64, format string, args ...any) {
	if r.err() != nil {
		return // a transient error has ended the check, and the finding may be only an effect of it
	}
	r.count.Add(1)
	if r.options.Quiet {
		return
	}
	w, message := r.w, fmt.Appendf(nil, format, args...)
	if r.options.JSON {
		record := w.Record()
		record.String("file", section.File)
		record.String("section", section.Name)
		record.Hex("offset", off, 1)
		record.Word("rule", string(broken))
		record.Text("message", message)
		record.End()
	} else {
		w.Printf("%s: %s+", text.Safe(section.File), text.Safe(section.Name))
		w.Style(text.Address)
		w.Hex(off, 8)
		w.Style(text.Plain)
		w.String(": ")
		w.Safe(message)
		w.Printf(" [%s]\n", broken)
	}
	w.Spill()
}

// reportDamage makes a finding of a decoder's error, unless handled deals with the error. The finding is at
// the offset that the error holds, or else at off. The result says whether err is not nil.
func (r *reporter) reportDamage(broken rule, section *wire.Section, off uint64, err error) bool {
	if !r.handled(section, off, err) {
		r.reportAtError(broken, section, off, err)
	}
	return err != nil
}

// reportOnce reports an error that spoils a whole section or file, and silences later errors with the same
// message.
func (r *reporter) reportOnce(broken rule, section *wire.Section, err error) {
	if r.reportDamage(broken, section, 0, err) {
		r.reportedOnce[err.Error()] = true
	}
}

// reportAtError reports err at the section and offset that it names. If it names none, the finding is at off.
func (r *reporter) reportAtError(broken rule, section *wire.Section, off uint64, err error) {
	if e, ok := errors.AsType[*wire.Error](err); ok && e.Section != "" {
		r.report(broken, &wire.Section{File: e.File, Name: e.Section}, e.Offset, "%s", e.Reason)
	} else {
		r.report(broken, section, off, "%v", err)
	}
}

// reportWithCause is reportDamage for a value at off that leads to damage, which may lie elsewhere. The finding
// is at off. Its message starts with the subject, and goes on with err: "DW_AT_ranges: .debug_rnglists+0x40: ...".
func (r *reporter) reportWithCause(broken rule, section *wire.Section, off uint64, subject string, err error) bool {
	if r.handled(section, off, err) {
		return err != nil
	}
	switch e, ok := errors.AsType[*wire.Error](err); {
	case !ok || e.Section == "":
		r.report(broken, section, off, "%s: %v", subject, err)
	case e.File == section.File && e.Section == section.Name:
		r.report(broken, section, off, "%s: %s", subject, e.Reason)
	default:
		r.report(broken, section, off, "%s: %s+%#x: %s", subject, e.Section, e.Offset, e.Reason)
	}
	return true
}

func printSummary(w *text.Writer, name string, units, findings int) {
	w.Safe([]byte(name))
	if units == 0 && findings == 0 {
		w.String(": no units to verify\n")
	} else {
		w.Printf(": %s in %s\n", counted(findings, "finding"), counted(units, "unit"))
	}
}

func counted(n int, noun string) string {
	switch n {
	case 0:
		return "no " + noun + "s"
	case 1:
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
