package report

import (
	"fmt"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/decode/constnames"
	"github.com/dwarfdump/dwarfdump/loader"
)

// Units prints a line for each unit, under the file and section that hold it.
func Units(w *text.Writer, f *loader.File, format Format) {
	var last loader.Unit
	for u, err := range f.Units() {
		w.Warn(err)
		if u.Kind == "" { // only an error, with no unit
			continue
		}
		if format.JSON {
			printUnitJSON(w, u, format)
		} else {
			if u.File != last.File || u.Section != last.Section {
				w.Printf("%s: %s\n", text.Safe(u.File), u.Section)
			}
			printUnit(w, u)
		}
		last = u
		if !w.Spill() {
			return
		}
	}
}

// languageOf returns the name of a unit's language, or the code in hexadecimal if that has no name. It
// returns "" if the unit gives no language.
func languageOf(u loader.Unit) string {
	if name := constnames.Language(uint64(u.Language)); name != "" || u.Language == 0 {
		return name
	}
	return fmt.Sprintf("%#x", u.Language)
}

// idKey returns the label and JSON key of u.ID, or "" for a kind of unit that has no ID.
func idKey(u loader.Unit) string {
	switch u.Kind {
	case loader.TypeUnit, loader.SplitTypeUnit:
		return "signature"
	case loader.SkeletonUnit, loader.SplitCompileUnit:
		return "dwo_id"
	}
	return ""
}

func printUnit(w *text.Writer, u loader.Unit) {
	w.Printf("  0x%08x  %-13s v%d %9d bytes  \"%s\"", u.Offset, u.Kind, u.Version, u.Size, text.Safe(u.Name))
	if key := idKey(u); key != "" {
		w.Printf("  %s 0x%016x", key, u.ID)
	}
	if u.Language != 0 {
		w.String("  " + languageOf(u))
	}
	if u.Producer != "" {
		w.String(`  "` + text.Safe(u.Producer) + `"`)
	}
	w.Byte('\n')
}

func printUnitJSON(w *text.Writer, u loader.Unit, format Format) {
	r := format.record(w)
	r.Word("kind", string(u.Kind))
	r.Int("version", int64(u.Version))
	r.Hex("offset", u.Offset, 8)
	r.Uint("size", u.Size)
	r.String("file", u.File)
	r.String("section", u.Section)
	r.String("name", u.Name)
	r.Word("language", languageOf(u))
	r.String("producer", u.Producer)
	if key := idKey(u); key != "" {
		r.Hex(key, u.ID, 16)
	}
	r.End()
}
