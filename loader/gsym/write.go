package gsym

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"

	"github.com/dwarfdump/dwarfdump/internal/decode/gsymfile"
	"github.com/dwarfdump/dwarfdump/internal/engine"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/loader"
)

// Write writes a GSYM file of version 1 that holds what [loader.File.Frames] says of each address of f. Its UUID is f's
// build ID. The same input always gives the same bytes. Names are stored mangled, so writing is
// fastest if f was opened with [loader.Config.NoDemangle].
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
	c := converter{builder: gsymfile.NewBuilder()}
	if err := c.addAll(f); err != nil {
		return err
	}
	return c.builder.Write(w, id)
}

func (c *converter) addAll(f *loader.File) error {
	name := (*engine.Handle)(f).Shared().Name
	for r, err := range f.FrameRanges() {
		if err != nil {
			return err
		}
		if !c.add(&r) {
			return fmt.Errorf("%s: the function at %v is %w: GSYM has room for 4 GiB", name, c.start, loader.ErrTooLarge)
		}
	}
	if c.frames == nil {
		return fmt.Errorf("%s: there is no code to write a GSYM file for", name)
	}
	return nil
}

// checkConvertible returns an error if a GSYM file of f would be meaningless, or would lack lines in silence.
func checkConvertible(f *loader.File) error {
	missing := f.CheckDWARF()
	e, err := (*engine.Handle)(f).Engine()
	switch {
	case err != nil:
		return err
	case e.Stored.Archive || f.Header().Type == elf.ET_REL:
		return fmt.Errorf("%s: an object file or an archive has no final addresses, so it cannot be written as GSYM", e.Name)
	case errors.Is(missing, loader.ErrNoDWARF) && (e.Config.AllowMissing || e.Stored.Modules[0].File.IsGo()):
		return nil
	}
	return missing
}

// A converter cuts ranges of frames into the functions of a GSYM file.
type converter struct {
	builder    *gsymfile.Builder
	start, end loader.Address // of the current function's code so far
	function   loader.Frame   // its outermost frame
	frames     []gsymfile.Frame
}

// add adds the next range. It reports false if that makes a function too long.
func (c *converter) add(r *loader.FrameRange) bool {
	if outermost := &r.Frames[len(r.Frames)-1]; c.frames == nil || r.Start != c.end || !c.continuesWith(outermost) {
		c.start, c.function = r.Start, *outermost
		c.builder.Begin(r.Start.Offset, storedName(outermost))
	}
	if c.end = r.End; c.end.Offset-c.start.Offset > gsymfile.MaxFunctionSize {
		return false
	}
	c.frames = c.frames[:0]
	for i := range r.Frames {
		frame := &r.Frames[i]
		c.frames = append(c.frames, gsymfile.Frame{Name: storedName(frame), File: frame.File, Line: uint32(frame.Line)})
	}
	c.builder.Add(uint32(r.End.Offset-r.Start.Offset), c.frames)
	return true
}

// continuesWith reports whether code with that outermost frame, right behind the current function, is more of it. The padding
// behind a function is, although its frame comes from the function's symbol, whose name may be an alias or have a suffix.
func (c *converter) continuesWith(next *loader.Frame) bool {
	isSameSymbol := next.Entry == loader.Entry{} && next.Start == c.start && next.LinkageName != "" && c.function.LinkageName != ""
	return isSameSymbol || next.Start == c.function.Start && next.LinkageName == c.function.LinkageName && next.Function == c.function.Function
}

// storedName returns the one name from which a reader can tell the most: the mangled one, or else the qualified one.
func storedName(frame *loader.Frame) string {
	if frame.LinkageName != frame.Function && naming.IsMangled([]byte(frame.LinkageName)) {
		return frame.LinkageName
	}
	return frame.Function
}
