package main

import (
	"context"
	"fmt"

	"github.com/dwarfdump/dwarfdump/internal/dump"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/verify"
)

// dump does a task that shows the file's own bytes, and so takes an archive member by member.
func (s *session) dump(p *program.Program) error {
	d := &dump.Dumper{
		Meter: p.Meter(context.Background()), W: s.out.Writer, Entries: s.entries, Input: p.Name, NoTitle: s.uuid,
		Notice: func(message string) {
			if s.out.Flush() == nil {
				s.console.notice(message)
			}
		},
	}
	switch {
	case s.task == "signature":
		return d.Signature(p, s.signature)
	case s.task == taskNothing:
		d.Notice(p.Name + ": --arch and --uuid are for Mach-O, and select nothing in an ELF file")
		return nil
	case len(p.Modules) == 0:
		d.Notice(p.Name + ": the archive has no ELF member")
	}
	answered := false
	for i := range p.Modules {
		answered = s.dumpMember(d, p.Member(i)) || answered
		if s.out.Err() != nil {
			return nil
		}
	}
	if s.task == "lookup" && !answered {
		return fmt.Errorf("%s: no unit covers the address %v", p.Name, s.lookup)
	}
	return nil
}

// dumpMember reports whether --lookup has found its address, or said why it cannot.
func (s *session) dumpMember(d *dump.Dumper, p *program.Program) (answered bool) {
	switch s.task {
	case taskSections:
		d.Sections(p, s.sections)
	case "name":
		d.Names(p, s.pattern)
	case "find":
		d.Find(p, s.find)
	case "find-all-apple":
		d.Title(p.Modules[0].File)
	case "lookup":
		found, err := d.Lookup(p, s.lookup.Section, s.lookup.Offset)
		d.W.Warn(err)
		return found || err != nil
	case "show-section-sizes":
		d.Sizes(p)
	case "show-sources":
		d.Sources(p)
	case "verify":
		findings, err := verify.Check(d.Meter, d.W, p, verify.Options{Quiet: s.quiet, JSON: s.entries.JSON})
		d.W.Warn(err)
		if findings > 0 {
			s.console.found()
		}
	}
	return false
}
