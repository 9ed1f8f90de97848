package engine

import (
	"context"
	"debug/elf"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A Handle leads to an Engine until it is closed, and gives its calls a context. loader.File is
// defined as a Handle. That lets the command open a program in its own way, and convert the Handle to a
// File. It also means that an exported or embedded field here would be part of the public API.
type Handle struct {
	shared *Shared
	ctx    context.Context
	// tie is the Base of the one Engine that the Handle leads to. If it is nil, the Handle leads to the newest.
	tie *Handle
}

// Shared is the part of an opened file that all its Handles share. It is small, and outlives Close.
type Shared struct {
	Name   string         // what errors call the file
	Header elf.FileHeader // of the file, or of an archive's first member
	// MayRetry, if set, is asked before a download that has failed is tried again.
	MayRetry func() bool

	engine     atomic.Pointer[Engine] // the newest; nil after Close
	closing    sync.Mutex
	background background
}

// NewHandle returns the first Handle of a program that was opened with config's Options. Downloads get
// the values of ctx.
func NewHandle(ctx context.Context, config Config, p *program.Program) *Handle {
	s := &Shared{Name: p.Name}
	if len(p.Modules) > 0 {
		s.Header = p.Modules[0].File.ELF.FileHeader
	}
	d := new(downloader)
	d.ctx, d.cancel = context.WithCancel(context.WithoutCancel(ctx))
	s.engine.Store(newEngine(s, config, p, d))
	return &Handle{shared: s, ctx: context.Background()}
}

// Shared returns what h has in common with the other Handles of its file.
func (h *Handle) Shared() *Shared { return h.shared }

// Context returns the context that ends h's calls.
func (h *Handle) Context() context.Context { return h.ctx }

// WithContext returns a Handle of the same file whose calls end with ctx.
func (h *Handle) WithContext(ctx context.Context) *Handle { return &Handle{h.shared, ctx, h.tie} }

// TiedTo returns a Handle with h's context that always leads to e, and so never downloads.
func (h *Handle) TiedTo(e *Engine) *Handle {
	if h.ctx == e.Base.ctx {
		return e.Base
	}
	return e.Base.WithContext(h.ctx)
}

// Base returns the Base of the Engine that h is tied to, or nil if there is none.
func (h *Handle) Base() *Handle { return h.tie }

// Engine returns the Engine that h leads to now, without downloading. After Close the error matches os.ErrClosed.
func (h *Handle) Engine() (*Engine, error) {
	e, err := h.shared.Engine()
	for err == nil && h.tie != nil && h.tie != e.Base {
		e = e.previous
	}
	return e, err
}

// Engine returns the newest Engine. After Close the error matches os.ErrClosed.
func (s *Shared) Engine() (*Engine, error) {
	if e := s.engine.Load(); e != nil {
		return e, nil
	}
	return nil, s.ErrClosed()
}

// ErrClosed returns the error of a call that comes after Close.
func (s *Shared) ErrClosed() error { return work.Transient(fmt.Errorf("%s: %w", s.Name, os.ErrClosed)) }

// Close closes the program's files, lets go of the Engine, and waits for the work that cancelled
// calls have left running. A second Close does nothing.
func (s *Shared) Close() error {
	s.closing.Lock()
	defer s.closing.Unlock()
	e := s.engine.Swap(nil)
	if e == nil {
		return nil
	}
	e.downloader.cancel()
	err := e.Stored.Close()
	s.background.close()
	return err
}

// Attached returns e's one value of type S, which starts as the zero S. It is for state whose type
// belongs to package loader, and so cannot be a field of Engine. Close frees the value.
func Attached[S any](e *Engine) *S {
	state, ok := e.owned.Load((*S)(nil))
	if !ok {
		state, _ = e.owned.LoadOrStore((*S)(nil), new(S))
	}
	return state.(*S)
}

// Hold makes the Engine the owner of an iterator's state until release is called. The iterator keeps
// only the weak pointer while it yields, so one that is suspended does not keep a closed file in memory.
func Hold[S any](s *Shared, state *S) (held weak.Pointer[S], release func()) {
	held = weak.Make(state)
	if e := s.engine.Load(); e != nil {
		e.owned.Store(held, state)
	}
	return held, func() {
		for e := s.engine.Load(); e != nil; e = e.previous {
			e.owned.Delete(held)
		}
	}
}
