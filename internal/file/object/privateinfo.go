package object

// WithPrivate returns a view of f in which section s has a buffer that nobody else reads, so that the
// caller may change it. It returns nil if s joins several ELF sections or has relocations, or if the
// buffer would be a second copy because s is in memory already.
//
// The private section hands out bytes before their checksum is verified, so the caller must Load it
// before it trusts what it has read.
func (f *File) WithPrivate(s *Section) *File {
	if !s.isOnePiece() || s.prepared.Done() || s.isPlain() && s.Pieces[0].payload.memory != nil {
		return nil
	}
	options := *f.options
	options.Access, options.Ledger = Map, new(Ledger) // so that LoadRange inflates only as far as it is asked
	view := f.newView(func(other *Section) bool { return other == s })
	view.options = &options
	return view
}

// TakeBuffer lets s share the buffer of its private copy from WithPrivate, so that s need not be read
// again. The copy must be loaded and unchanged. TakeBuffer does nothing if s has a buffer by now.
func (s *Section) TakeBuffer(private *Section) {
	// Any error is damage that an earlier Load met, and that the next Load reports again.
	_, _ = s.prepared.Get(func() (none struct{}, _ error) {
		s.contents.Data = private.contents.Data
		s.ready.Store(s.Size)
		return none, nil
	})
}
