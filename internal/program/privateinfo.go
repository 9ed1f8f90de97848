package program

// WithPrivateInfo returns another Program over the same files, whose .debug_info has a private buffer that
// the caller may change. The Data is built in that buffer, which saves a copy of the largest section. It
// returns nil for an archive of several members, a .dwo or .dwp file, or a program with a supplementary
// file. It also returns nil if object.File.WithPrivate cannot give such a buffer.
func (p *Program) WithPrivateInfo() *Program {
	if len(p.Modules) != 1 || p.Modules[0].Sup != nil || p.Modules[0].Sections.IsDWO {
		return nil
	}
	m := p.Modules[0]
	private := m.Debug.WithPrivate(m.Sections.Info)
	if private == nil {
		return nil
	}
	view := p.newProgram(p.Name, p.Archive)
	view.addModule(m.withDebug(private))
	return view
}
