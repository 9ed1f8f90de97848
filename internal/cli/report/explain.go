package report

import (
	"fmt"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/loader"
)

// Explain prints why debug information is missing, if any is, then each search for a companion file, and then
// each file that supplies debug sections. hasServers says that debuginfod is in use.
// It fails if no file has units, or a companion is missing. Those errors start with the name.
func Explain(w *text.Writer, f *loader.File, name string, hasServers bool, format Format) error {
	searches, err := f.Searches()
	sections := f.Sections()
	if err == nil { // otherwise the searches are incomplete, and err is the cause
		var causes []cause
		causes, err = findCauses(f, name, searches, hasServers)
		for _, c := range causes {
			printCause(w, name, c, format)
		}
	}
	missing := 0
	for _, s := range searches {
		if s.Found == "" {
			missing++
		}
		if format.JSON {
			printSearchJSON(w, s)
		} else {
			printSearch(w, s)
		}
		w.Spill()
	}
	supplied := printSuppliers(w, sections, format)
	switch {
	case err != nil:
		return err
	case !supplied:
		return fmt.Errorf("%s: %w", name, loader.ErrNoDWARF)
	case missing > 0:
		return fmt.Errorf("%s: companion files missing: %d of %d", name, missing, len(searches))
	}
	return nil
}

func printCause(w *text.Writer, name string, c cause, format Format) {
	if !format.JSON {
		w.Printf("cause:  %s\nremedy: %s\n", text.Safe(c.message), c.remedy)
		return
	}
	r := w.Record()
	r.Word("record", "cause")
	r.String("file", name)
	r.Word("cause", c.id)
	r.String("message", c.message)
	r.String("remedy", c.remedy)
	r.End()
}

func printSearch(w *text.Writer, s loader.Search) {
	w.Printf("%s needs a %s", text.Safe(s.For), s.Kind)
	if s.Name != "" {
		w.String(", " + text.Safe(s.Name))
	}
	if s.ID != "" {
		w.String(", with ID " + s.ID)
	}
	w.Byte('\n')
	for _, a := range s.Tried {
		if a.Refusal == "" {
			w.Printf("  found   %s\n", text.Safe(a.Path))
		} else {
			w.Printf("  tried   %s: %s\n", text.Safe(a.Path), text.Safe(a.Refusal))
		}
	}
	if s.Found == "" {
		w.String("  missing\n")
	}
}

func printSearchJSON(w *text.Writer, s loader.Search) {
	r := w.Record()
	r.Word("record", "search")
	r.StringOrNull("kind", string(s.Kind))
	r.StringOrNull("for", s.For)
	r.StringOrNull("name", s.Name)
	r.StringOrNull("id", s.ID)
	r.StringOrNull("found", s.Found)
	recordObjects(w, &r, "tried", s.Tried, func(a *loader.Attempt) {
		r.StringOrNull("path", a.Path)
		r.StringOrNull("refusal", a.Refusal)
	})
	r.End()
}

// printSuppliers prints each file that has debug sections, and reports whether any has units.
func printSuppliers(w *text.Writer, sections []loader.Section, format Format) (hasUnits bool) {
	var count int
	var size uint64
	for i, s := range sections {
		hasUnits = hasUnits || s.Size > 0 && strings.HasPrefix(s.Name, ".debug_info")
		count, size = count+1, size+s.Size
		if i+1 < len(sections) && sections[i+1].File == s.File { // the sections of a file come together
			continue
		}
		if format.JSON {
			r := w.Record()
			r.Word("record", "supplier")
			r.String("file", s.File)
			r.Int("sections", int64(count))
			r.Uint("size", size)
			r.End()
		} else {
			w.Printf("%s supplies %d bytes in %d debug sections\n", text.Safe(s.File), size, count)
		}
		count, size = 0, 0
		w.Spill()
	}
	return hasUnits
}
