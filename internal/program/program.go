// Package program presents a program's debug information as a whole, however many files hold it. It
// lists the units, and resolves strings, addresses, lists and references across sections and files. It
// stops at attributes: what they mean is left to the packages in internal/meaning.
//
//	Program        the input, with the companion files that were found for it
//	  Module       one ELF file of the input; an archive has one for each member
//	    SectionSet the debug sections of one file, whose offsets refer to each other
//	      Unit     a compile, type, partial, skeleton or split unit of that set
//	        Entry  one debugging information entry (DIE) of that unit
//
// A companion is another file that holds part of the debug information: a separate debug file, a
// supplementary file into which dwz moved shared entries, or a .dwo or .dwp file. A unit's root is its
// first entry.
//
// With -gsplit-dwarf, the binary keeps only a skeleton for each compilation: a unit whose root names a
// .dwo file, and which owns the addresses and the line table. The entries are in a split unit, in that
// .dwo file or in a package (.dwp file) of many. [Unit.Split] leads from a skeleton to its split unit,
// and [Unit.Skeleton] leads back.
//
// [Open] finds the debug file and the supplementary file on the disk, and [Program.Fetched] downloads them.
// All else is read on first use. [Scan] is the usual way to visit many units.
//
// Everything here is safe for concurrent use. Byte slices alias the sections, which may be mapped, so
// copy what must outlive the Program.
package program

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/file/locate"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
)

// defaultMaxDepth is the default limit on the nesting of entries. It leaves room for generated Rust,
// where each let statement opens a block.
const defaultMaxDepth = 4096

// Options say where to look for companions, and set the limits on an input.
type Options struct {
	locate.Options
	DebugFile    string // the input's debug file, if the caller names it
	AllowMissing bool   // go on without a companion that is not found; see Tolerates
	MaxBytes     int64  // the limit on decompressed bytes (see object.Budget); 0 means the default
	MaxDepth     int    // how deep entries may nest; 0 means the default

	// Map maps the files, which is faster and less safe; see object.Map. The caller must recover from
	// a memory fault, and check the Program's Ledger before it shows an answer.
	Map bool
	// Searched, if set, is called from any goroutine when a search for a companion has ended, unless
	// a transient error ended it. The searches for split files that a Scan makes come when the Scan
	// ends, in the order of its units.
	Searched func(*locate.Search)
	// BadMember, if set, is called with the error of each damaged member of an archive, which Open
	// then leaves out. Otherwise such a member fails Open.
	BadMember func(error)
	// Intercept lets a test fail opens and reads; see object.Options.
	Intercept func() error
}

// fileOptions returns the options for opening a program's files, with a new object.Budget for them to share.
func (o *Options) fileOptions() object.Options {
	fileOptions := object.Options{
		Dir: object.CurrentDir(), Budget: object.NewBudget(o.MaxBytes), NoSearch: o.NoSearch, Intercept: o.Intercept,
	}
	if o.Map {
		fileOptions.Access, fileOptions.Ledger = object.Map, new(object.Ledger)
	}
	return fileOptions
}

// A Program is an opened input with its companions.
//
// Member, Placed, Fetched and WithPrivateInfo return views: other Programs over the same open files. Each view
// decodes its units anew, so a Unit or a Key belongs to one view.
type Program struct {
	Name    string // for messages
	Archive bool
	Modules []*Module // one, unless the input is an archive

	*session
	catalog    work.Lazy[unitCatalog]
	queryUnits work.Lazy[[]*Unit]
	placed     work.Lazy[*Program]
	canFetch   bool

	splitSectionSets work.Keyed[*object.File, *SectionSet] // one for each .dwo or .dwp file
}

// A session is what all views of one opened input share: the open files and the limits.
type session struct {
	Ledger *object.Ledger // nil without Options.Map

	input        *object.Input
	finder       *locate.Finder
	budget       *object.Budget
	nesting      die.Nesting
	allowMissing bool
	searched     func(*locate.Search) // may be nil
}

// report hands a finished search to Options.Searched, and returns it. A search that a transient error
// cut off is not handed over, since the caller gets that error instead. Nor is one that awaits a download.
// search may be nil.
func (s *session) report(search *locate.Search) *locate.Search {
	if search != nil && !work.IsTransient(search.Abort) && !search.AwaitsFetch() && s.searched != nil {
		s.searched(search)
	}
	return search
}

// Open opens the file at path, and finds its debug file and supplementary file. It fails if the input
// cannot be read, if Options.DebugFile is refused, or if a search meets a transient error. A missing
// companion does not fail Open: Err reports it.
func Open(ctx context.Context, path string, options Options) (*Program, error) {
	fileOptions := options.fileOptions()
	forInput := fileOptions // only the input may have bad members, not a companion
	forInput.BadMember = options.BadMember
	input, err := object.Open(ctx, path, forInput)
	if err != nil {
		return nil, err
	}
	return assemble(ctx, input, options, fileOptions)
}

// New is Open for an input that is read from r and has no path. Messages call it by the given name.
func New(ctx context.Context, name string, r io.ReaderAt, size int64, options Options) (*Program, error) {
	fileOptions := options.fileOptions()
	input, err := object.NewInput(ctx, name, r, size, fileOptions.Budget, options.BadMember)
	if err != nil {
		return nil, err
	}
	return assemble(ctx, input, options, fileOptions)
}

// assemble makes a Program with a module for each ELF file of the input. If it fails, it closes the input.
func assemble(ctx context.Context, input *object.Input, options Options, fileOptions object.Options) (*Program, error) {
	if input.Archive && options.DebugFile != "" {
		input.Close()
		return nil, fmt.Errorf("%s: cannot use %s as its debug file: an archive has none for all its members", input.Name, options.DebugFile)
	}
	s := &session{input: input, finder: locate.NewFinder(options.Options, fileOptions), budget: fileOptions.Budget,
		allowMissing: options.AllowMissing, searched: options.Searched, Ledger: fileOptions.Ledger}
	if s.nesting.MaxDepth = options.MaxDepth; options.MaxDepth <= 0 {
		s.nesting.MaxDepth = defaultMaxDepth
	}
	s.nesting.Err = fmt.Errorf("%w: the limit is %d levels; raise it with --max-depth or Config.MaxDepth", work.ErrTooLarge, s.nesting.MaxDepth)

	p := s.newProgram(input.Name, input.Archive)
	for _, file := range input.Files {
		found, err := s.findCompanions(ctx, file, options.DebugFile)
		if err != nil {
			p.Close()
			return nil, err
		}
		p.addModule(found)
	}
	if err := ctx.Err(); err != nil {
		p.Close()
		return nil, fmt.Errorf("%s: %w", input.Name, err)
	}
	return p, nil
}

func (s *session) newProgram(name string, archive bool) *Program {
	return &Program{Name: name, Archive: archive, session: s}
}

// Close releases the files of the program and of all its views.
func (p *Program) Close() error { return errors.Join(p.input.Close(), p.finder.Close()) }

// Member returns a view that has only module i.
func (p *Program) Member(i int) *Program {
	m := p.Modules[i]
	member := p.newProgram(m.File.Name, false)
	member.addModule(m.moduleFiles)
	return member
}

// Placed returns a view with placed addresses: each allocated section of each object file has
// addresses of its own, and none starts at 0 (see object.File.Placed). The view has the same units at
// the same offsets. If p has no object file, Placed returns p.
func (p *Program) Placed() *Program {
	placed, _ := p.placed.Get(func() (*Program, error) {
		view, changed := p.newProgram(p.Name, p.Archive), false
		var next uint64
		for _, m := range p.Modules {
			debug := m.Debug.Placed(&next)
			changed = changed || debug != m.Debug
			view.addModule(m.withDebug(debug))
		}
		if !changed {
			return p, nil
		}
		return view, nil
	})
	return placed
}

// Err says why the program cannot be queried: it has no units, or lacks a debug file or supplementary
// file. Options.AllowMissing excuses a missing file if there are units without it. Err does not look
// for split files.
func (p *Program) Err() error {
	hasUnits := slices.ContainsFunc(p.Modules, func(m *Module) bool { return m.Debug.HasUnits() })
	for _, m := range p.Modules {
		for _, search := range m.Searches() {
			if err := search.Err(); err != nil && !(hasUnits && p.Tolerates(err)) {
				return err
			}
		}
	}
	if !hasUnits {
		return fmt.Errorf("%s: %w", p.Name, locate.ErrNoDWARF)
	}
	return nil
}

// Tolerates reports whether a caller may go on after err: err says that a companion is missing, and
// Options.AllowMissing is set.
func (p *Program) Tolerates(err error) bool {
	_, missing := errors.AsType[*locate.Search](err)
	return missing && p.allowMissing
}

// Searches looks for every companion, split files included, and returns the record of each search. A
// missing file shows in its record, and is not an error. With an error, Searches still returns the
// searches that it could make.
func (p *Program) Searches() ([]*locate.Search, error) {
	var searches []*locate.Search
	var errs work.Errors
	for _, m := range p.Modules {
		searches = append(searches, m.Searches()...)
		units, err := m.Sections.Units()
		errs.Add(err)
		errs.Add(p.pairAll(units))
		for _, u := range units {
			if search := u.SplitSearch(); search != nil {
				searches = append(searches, search)
			}
		}
	}
	return searches, errs.Err()
}

// Files returns the ELF files of the input and then every companion that Searches finds, each once.
// Its error is that of Searches, and the files found come with it.
func (p *Program) Files() ([]*object.File, error) {
	var files []*object.File
	seen := map[*object.File]bool{nil: true}
	add := func(file *object.File) {
		if !seen[file] {
			seen[file], files = true, append(files, file)
		}
	}
	for _, m := range p.Modules {
		add(m.File)
	}
	searches, err := p.Searches()
	for _, s := range searches {
		add(s.Found)
	}
	return files, err
}
