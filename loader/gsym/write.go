package gsym

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/gsymfile"
	"github.com/dwarfdump/dwarfdump/internal/engine"
	"github.com/dwarfdump/dwarfdump/internal/file/locate"
	"github.com/dwarfdump/dwarfdump/loader"
)

// Write writes a GSYM file of version 1 that holds what [loader.File.Frames] says of each address of f. Its UUID is f's
// build ID. The same input always gives the same bytes. The work is done on every core, and ends with the context that
// [loader.File.WithContext] gave f. Names are stored mangled, so [loader.Config.NoDemangle] only makes it faster.
//
// Write fails for an object file or an archive, whose addresses are not final, and if a unit is damaged. It also fails if a
// companion is missing, or if f has no DWARF and is not a Go program; with [loader.Config.AllowMissing] it writes
// what is known, which may be only symbols. In all those cases it writes nothing to w.
func Write(w io.Writer, f *loader.File) error {
	if err := checkConvertible(f); err != nil {
		return err
	}
	id, err := f.BuildID()
	if err != nil {
		return err
	}
	builder, err := engine.Call((*engine.Handle)(f), func(e *engine.Engine, m *work.Meter) (*gsymfile.Builder, error) {
		return e.Addresses().GSYM(m)
	})
	if err != nil {
		return public(publicMissing(f, err))
	}
	return builder.Write(w, id)
}

// checkConvertible returns an error if a GSYM file of f would be meaningless, or would lack lines in silence.
func checkConvertible(f *loader.File) error {
	e, err := (*engine.Handle)(f).Engine()
	if err != nil {
		return err
	}
	if e.Stored.Archive || f.Header().Type == elf.ET_REL {
		return fmt.Errorf("%s: an object file or an archive has no final addresses, so it cannot be written as GSYM", e.Name)
	}
	err = f.CheckDWARF()
	if errors.Is(err, loader.ErrNoDWARF) && (e.Config.AllowMissing || e.Stored.Modules[0].File.IsGo()) {
		return nil
	}
	return err
}

// publicMissing returns the public form of err, if that says that a split file is missing.
func publicMissing(f *loader.File, err error) error {
	if missing, ok := errors.AsType[*locate.Search](err); ok {
		searches, _ := f.Searches() // err is the one to report
		for _, search := range searches {
			if search.ID == missing.ID && search.Found == "" {
				return &loader.MissingError{Search: search}
			}
		}
	}
	return err
}
