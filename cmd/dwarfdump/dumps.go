package main

// This file has the tasks that show what is stored in a file. They read below the public API,
// through packages dump and verify, and take an archive member by member.

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/cli/mapped"
	"github.com/dwarfdump/dwarfdump/internal/cli/symbolize"
	"github.com/dwarfdump/dwarfdump/internal/dump"
	"github.com/dwarfdump/dwarfdump/internal/dump/sections"
	"github.com/dwarfdump/dwarfdump/internal/file/locate"
	"github.com/dwarfdump/dwarfdump/internal/meaning/addrspace"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/verify"
	"github.com/dwarfdump/dwarfdump/loader"
)

// A dumpJob is what a task needs to dump one FILE.
type dumpJob struct {
	*session
	*dump.Dumper
	file *mapped.File
}

// eachDump returns a task.run that calls show for each FILE.
func eachDump(show func(dumpJob) error) func(*session) error {
	return func(s *session) error {
		opener := s.opener()
		opener.BadMember = func(err error) { s.console.fail(s.unlessFinding(err)) }
		opener.Searched = func(search *locate.Search) {
			s.reportSearch(search)
			// Say so, since the dump's first line names FILE although its entries and offsets are the debug file's.
			if search.Kind == locate.DebugFile && search.Err() == nil && !s.quiet {
				s.console.notice(search.Owner + ": reading its debug file " + search.Found.Name)
			}
		}
		s.eachInput(opener, s.files, func(f *mapped.File, _ string) error {
			switch awaited := func(m *program.Module) bool { return m.DebugSearch.AwaitsFetch() }; {
			case len(s.arches) > 0 || s.onlyUUID:
			case !s.showsOnlyEHFrame():
				if err := f.Fetch(); err != nil {
					return err
				}
			case slices.ContainsFunc(f.Program.Modules, awaited) && !s.quiet:
				s.console.notice(f.Program.Name + ": its debug file is not downloaded for --eh-frame; to see any .debug_frame there, use --debug-frame")
			}
			d := dumpJob{s, s.newDumper(f.Program), f}
			if len(s.arches) > 0 || s.onlyUUID {
				d.Notice(d.Input + ": --arch and --uuid are for Mach-O, and select nothing in an ELF file")
				return nil
			}
			return show(d)
		})
		return nil
	}
}

// showsOnlyEHFrame reports whether the dump was asked for nothing but .eh_frame, which stripping leaves in a file.
func (s *session) showsOnlyEHFrame() bool {
	others := s.sections
	others.Kinds[sections.Frame] = slices.Contains(s.given, "debug-frame")
	return s.task.name == "" && s.sections.Kinds[sections.Frame] && !others.All && !slices.Contains(others.Kinds[:], true)
}

// eachMember is eachDump for a function that takes one module: a FILE, or a member of an archive.
func eachMember(show func(dumpJob, *program.Program)) func(*session) error {
	return eachDump(func(d dumpJob) error {
		d.visitMembers(show)
		return nil
	})
}

// visitMembers passes each module of the file to visit as a program of its own, until the output fails.
func (d dumpJob) visitMembers(visit func(dumpJob, *program.Program)) {
	p := d.file.Program
	if len(p.Modules) == 0 {
		d.Notice(p.Name + ": the archive has no ELF member")
	}
	for i := 0; i < len(p.Modules) && d.W.Err() == nil; i++ {
		visit(d, p.Member(i))
	}
}

func (s *session) newDumper(p *program.Program) *dump.Dumper {
	return &dump.Dumper{
		Meter: p.Meter(context.Background()), W: s.out.Writer, Entries: s.entries, Input: p.Name, NoTitle: s.uuid,
		Notice: func(message string) {
			if s.out.Flush() == nil {
				s.console.notice(message)
			}
		},
	}
}

func checkDump(o *options) error {
	for _, section := range sections.Flags {
		if o.entries.JSON && o.sections.Kinds[section.Kind] && !section.Kind.HasJSON() {
			return fmt.Errorf("--%s has no JSON form; entries, line tables, units and sizes do", section.Name)
		}
	}
	return nil
}

func checkName(o *options) error {
	o.pattern.Names = o.values
	return o.pattern.Check()
}

func (d dumpJob) showSections(p *program.Program) { d.Sections(p, d.sections) }
func (d dumpJob) showNamed(p *program.Program)    { d.Names(p, d.pattern) }
func (d dumpJob) showFound(p *program.Program)    { d.Find(p, d.values) }
func (d dumpJob) showTitle(p *program.Program)    { d.Title(p.Modules[0].File) }

func (d dumpJob) showFindings(p *program.Program) {
	findings, err := verify.Check(d.Meter, d.W, p, verify.Options{Quiet: d.quiet, JSON: d.entries.JSON})
	d.W.Warn(err)
	if findings > 0 {
		d.console.markFindings()
	}
}

// setLookup records the value of --lookup. As in llvm-dwarfdump, a number without 0x is decimal.
func setLookup(o *options, value string) (err error) {
	if _, _, isLine := symbolize.CutLine(value); value == "" || '0' <= value[0] && value[0] <= '9' && !isLine {
		o.lookup, o.lookupName = symbolize.Spec{}, ""
		o.lookup.Offset, err = parseNumber(value)
	} else {
		o.lookup, err = symbolize.ParseSpec(value)
		o.lookupName = value
	}
	return err
}

func (d dumpJob) showLookup() error {
	// A symbol is resolved once, in the whole input. A name such as .text is looked up in each member
	// of an archive instead, since every member may have such a section.
	at := loader.Address{Section: d.lookup.Name, Offset: d.lookup.Offset}
	if _, _, isLine := symbolize.CutLine(at.Section); d.lookupName == "" || strings.HasPrefix(at.Section, ".") && !isLine {
		return d.showAt(at)
	}
	copies, err := symbolize.ParseAddress(d.file.File, d.lookupName, d.console.notice)
	if err != nil {
		return err
	}
	return inTurn(d.session, copies, d.showAt)
}

func (d dumpJob) showAt(at loader.Address) error {
	answered := false
	d.visitMembers(func(d dumpJob, member *program.Program) {
		// The section a.o:.text of lib.a is plain .text to the member lib.a(a.o), and unknown to the others.
		found, err := d.Lookup(member, strings.TrimPrefix(at.Section, addrspace.MemberPrefix(d.Input, member.Name)), at.Offset)
		d.W.Warn(err)
		answered = answered || found || err != nil
	})
	if answered || d.W.Err() != nil {
		return nil
	}
	return fmt.Errorf("%s: no unit covers the address %v", d.Input, at)
}

// setSignature records the value of --signature. Some tools print a signature as 16 hexadecimal
// digits without 0x, so that form is taken too.
func setSignature(o *options, value string) (err error) {
	if len(value) == 16 && !strings.HasPrefix(strings.ToLower(value), "0x") {
		value = "0x" + value
	}
	o.signature, err = parseNumber(value)
	return err
}

func (d dumpJob) showSignature() error { return d.Signature(d.file.Program, d.signature) }
