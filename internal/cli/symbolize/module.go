package symbolize

import (
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/cli/mapped"
)

// A Module is an ELF or GSYM file in which addresses are looked up, or the reason why that file is not open.
type Module struct {
	Path string
	File mapped.Source // nil unless the file is open
	Err  error         // why the file could not be opened

	// Mapped is the memory mapping that File reads. It is nil if the file is not open, or if all use of
	// the Module happens inside [mapped.File.Guard] already.
	Mapped *mapped.File

	// Hold, if not nil, opens the file if need be, and keeps it open until release is called. At other
	// times its owner may close it.
	Hold func() (release func())

	warning Warning
}

// A Warning is a message that is given once, however many requests call for it.
type Warning struct{ given atomic.Bool }

// IsFirst reports whether the caller is to give the warning, because no earlier request has.
func (once *Warning) IsFirst(w *text.Writer) bool {
	// Answers are printed on several goroutines. Flush waits for all earlier answers, so the first
	// request gives the warning, and not the fastest.
	return !once.given.Load() && w.Flush() == nil && !once.given.Swap(true)
}

// Give passes err to w.Warn, unless an earlier request has given the warning.
func (once *Warning) Give(w *text.Writer, err error) {
	if once.IsFirst(w) {
		w.Warn(err)
	}
}

// Warn reports the first error of the module and drops later ones, so that a damaged file gets one
// message and not one for each address. If err is nil it does nothing, and m may be nil too.
func (m *Module) Warn(w *text.Writer, err error) {
	if err != nil {
		m.warning.Give(w, err)
	}
}

// Reset forgets the module's error and that it was reported, since another file has taken its path.
func (m *Module) Reset() {
	m.Err = nil
	m.warning.given.Store(false)
}

// Guard calls a function that queries m.File, under [mapped.File.Guard], and returns its error. If
// the file could not be opened, Guard returns m.Err and runs nothing.
func (m *Module) Guard(queries func() error) error {
	defer m.hold()()
	return m.guardHeld(queries)
}

func (m *Module) hold() (release func()) {
	if m.Hold == nil {
		return func() {}
	}
	return m.Hold()
}

func (m *Module) guardHeld(queries func() error) error {
	switch {
	case m.Err != nil:
		return m.Err
	case m.Mapped == nil:
		return queries()
	}
	return m.Mapped.Guard(queries)
}
