package program

import (
	"context"
	"debug/elf"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/file/locate"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
)

// A Module is one ELF file of the input, with its companions. The file is the input itself, or a
// member of an archive.
type Module struct {
	moduleFiles
	Program *Program

	// Sections holds the module's own units. It is Plain, or DWO if the file has only .dwo units.
	Sections *SectionSet
	Plain    *SectionSet // the sections of Debug whose names do not end in .dwo; never nil
	DWO      *SectionSet // the .dwo sections of Debug; never nil
	Sup      *SectionSet // the sections of the supplementary file; nil if there is none or it is missing

	index     int                         // in Program.Modules
	skeletons work.Lazy[map[uint64]*Unit] // by dwo ID
	splits    work.Lazy[*locate.SplitFinder]
}

// moduleFiles are the files that Open finds for a module, with the records of its searches.
type moduleFiles struct {
	File        *object.File   // the file of the input, which has the code and data
	Debug       *object.File   // its separate debug file, which may have only symbols, or else File itself
	DebugSearch *locate.Search // the search for a debug file; nil if none was needed
	SupSearch   *locate.Search // the search for a supplementary file; nil if Debug names none
}

// withDebug returns f with Debug replaced by another view of the same file, such as object.File.Placed
// gives. If File and Debug are one file, it replaces both. Otherwise File gets the view's placed addresses.
func (f moduleFiles) withDebug(view *object.File) moduleFiles {
	if f.File == f.Debug {
		f.File = view
	} else {
		f.File = f.File.PlacedLike(view)
	}
	f.Debug = view
	return f
}

// findCompanions finds the debug file and supplementary file for one ELF file of the input. debugPath, if
// not empty, is the debug file that the caller named. It fails only with a transient error, or if that
// named file cannot be used.
func (s *session) findCompanions(ctx context.Context, file *object.File, debugPath string) (moduleFiles, error) {
	f := moduleFiles{File: file, Debug: file}
	if err := s.finder.ResolveLinks(file); err != nil {
		return f, err
	}
	switch {
	case debugPath != "":
		search, err := s.finder.NamedDebugFile(ctx, file, debugPath)
		if err != nil {
			return f, err
		}
		f.DebugSearch = s.report(search)
	// An archive's member without units is usually assembler code. It has no debug file unless it names one.
	case !file.HasUnits() && (!s.input.Archive || file.Has(".gnu_debuglink")):
		f.DebugSearch = s.report(s.finder.DebugFile(ctx, file))
	}
	return s.useDebugSearch(ctx, f)
}

// useDebugSearch sets f.Debug to what f.DebugSearch found, and looks for that file's supplementary file.
// Any error is transient.
func (s *session) useDebugSearch(ctx context.Context, f moduleFiles) (moduleFiles, error) {
	switch search := f.DebugSearch; {
	case search == nil:
	case search.Found != nil:
		f.Debug = search.Found
	case search.Symbols != nil && f.File.ELF.SectionByType(elf.SHT_SYMTAB) == nil:
		f.Debug = search.Symbols
	}
	if err := s.finder.ResolveLinks(f.Debug); err != nil {
		return f, err
	}
	if f.Debug.HasUnits() {
		f.SupSearch = s.report(s.finder.Supplement(ctx, f.Debug))
	}
	return f, f.transientError()
}

// transientError returns the transient error that cut off one of the searches, or nil.
func (f *moduleFiles) transientError() error {
	for _, search := range f.Searches() {
		if work.IsTransient(search.Abort) {
			return search.Abort
		}
	}
	return nil
}

// CanFetch reports whether a companion is missing that Fetched may find.
func (p *Program) CanFetch() bool { return p.canFetch }

// Fetched asks Options.Fetch for the debug files and supplementary files that p lacks. It returns a view with
// the files that came and the new records of their searches, or p itself if nothing has changed. Any error
// is transient: a download that fails leaves its file missing.
func (p *Program) Fetched(ctx context.Context) (*Program, error) {
	files, changed := make([]moduleFiles, len(p.Modules)), false
	for i, m := range p.Modules {
		var err error
		if files[i], err = p.fetchCompanions(ctx, m.moduleFiles); err != nil {
			return nil, err
		}
		changed = changed || files[i] != m.moduleFiles
	}
	if !changed {
		return p, nil
	}
	view := p.newProgram(p.Name, p.Archive)
	for _, f := range files {
		view.addModule(f)
	}
	return view, nil
}

func (s *session) fetchCompanions(ctx context.Context, f moduleFiles) (_ moduleFiles, err error) {
	if search := s.finder.Fetch(ctx, f.DebugSearch); search != f.DebugSearch {
		f.DebugSearch = s.report(search)
		if f, err = s.useDebugSearch(ctx, f); err != nil {
			return f, err
		}
	}
	if search := s.finder.Fetch(ctx, f.SupSearch); search != f.SupSearch {
		f.SupSearch = s.report(search)
	}
	return f, f.transientError()
}

func (p *Program) addModule(f moduleFiles) {
	m := &Module{moduleFiles: f, Program: p, index: len(p.Modules)}
	m.Plain, m.DWO = newSectionSet(m, f.Debug, false), newSectionSet(m, f.Debug, true)
	if m.Sections = m.Plain; !m.Plain.HasUnits() && m.DWO.HasUnits() {
		m.Sections = m.DWO
	}
	if f.SupSearch != nil && f.SupSearch.Found != nil {
		m.Sup = newSectionSet(m, f.SupSearch.Found, false)
	}
	p.Modules = append(p.Modules, m)
	p.canFetch = p.canFetch || f.DebugSearch.CanFetch() || f.SupSearch.CanFetch()
}

// Searches returns the searches for the module's debug file and supplementary file.
func (f *moduleFiles) Searches() (searches []*locate.Search) {
	for _, s := range []*locate.Search{f.DebugSearch, f.SupSearch} {
		if s != nil {
			searches = append(searches, s)
		}
	}
	return searches
}

// UnitLike returns the unit of p that lies at the same offset of the same file as u. u belongs to another
// Program over the same modules, such as p.Placed().
func (p *Program) UnitLike(u *Unit) (*Unit, error) {
	if u.Program() == p {
		return u, nil
	}
	if skeleton := u.Skeleton(); skeleton != nil {
		ours, err := p.UnitLike(skeleton)
		if err != nil {
			return nil, err
		}
		return ours.Split()
	}
	theirs := u.Sections.Module
	m := p.Modules[theirs.index]
	var set *SectionSet
	switch u.Sections {
	case theirs.Plain:
		set = m.Plain
	case theirs.DWO:
		set = m.DWO
	case theirs.Sup:
		set = m.Sup
	default:
		set = m.splitSectionSet(u.Sections.File)
	}
	if u.Source == u.Sections.Types {
		return set.UnitAt(set.Types, u.Offset)
	}
	return set.UnitAt(set.Info, u.Offset)
}
