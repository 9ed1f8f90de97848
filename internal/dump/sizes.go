package dump

import (
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A sectionSize is the total of all ELF sections of one name. An object file may have many.
type sectionSize struct {
	name         string
	count        int
	stored, size uint64 // in the file, and after decompression
	relocates    string // for a relocation section, the section that it applies to
}

// sizesOf returns the sizes of the debug sections of a file, and then those of their relocation sections.
func sizesOf(file *object.File) (sizes []sectionSize) {
	// targets maps the ELF index of each debug section to its name. Relocation sections are found through
	// this map. Piece.Relocations would miss those that a linked file keeps, since those are never applied.
	targets := map[uint32]string{}
	for _, s := range file.Sections() {
		if !strings.HasPrefix(s.Name, ".debug_") && s.Name != ".gdb_index" {
			continue
		}
		sum := sectionSize{name: s.Pieces[0].Header.Name, count: len(s.Pieces), size: s.Size}
		for _, p := range s.Pieces {
			sum.stored, targets[uint32(p.Index)] = sum.stored+p.Header.FileSize, sum.name
		}
		sizes = append(sizes, sum)
	}
	rows := map[string]int{}
	for _, header := range file.ELF.Sections {
		target := targets[header.Info]
		if target == "" || !object.IsRelocations(header) {
			continue
		}
		if _, ok := rows[header.Name]; !ok {
			rows[header.Name], sizes = len(sizes), append(sizes, sectionSize{name: header.Name, relocates: target})
		}
		sum := &sizes[rows[header.Name]]
		sum.count, sum.stored, sum.size = sum.count+1, sum.stored+header.FileSize, sum.size+header.Size
	}
	return sizes
}

// Sizes prints the size of each debug section.
func (d *Dumper) Sizes(p *program.Program) {
	file := p.Modules[0].Debug
	if !d.Entries.JSON {
		printSizeTable(d.W, file)
		return
	}
	for _, s := range sizesOf(file) {
		r := d.W.Record()
		r.String("file", file.Name)
		r.String("section", s.name)
		r.Int("count", int64(s.count))
		r.Uint("stored_size", s.stored)
		r.Uint("size", s.size)
		r.Int("file_size", file.Size())
		r.StringOrNull("relocates", s.relocates)
		r.End()
		d.W.Spill()
	}
}

func printSizeTable(w *text.Writer, file *object.File) {
	const rule = "----------------------------------------------------\n"
	const nameTitle, sizeTitle, widestName = "SECTION", "SIZE (b)", 100
	var sizes []sectionSize
	var total uint64
	nameWidth, sizeWidth := len(nameTitle), len(sizeTitle)
	for _, s := range sizesOf(file) {
		if s.relocates == "" {
			s.name = text.Safe(s.name)
			sizes, total = append(sizes, s), total+s.stored
			nameWidth, sizeWidth = max(nameWidth, min(len(s.name), widestName)), max(sizeWidth, len(text.AppendUint(nil, s.stored)))
		}
	}
	percent := func(size uint64) float64 { return 100 * float64(size) / float64(file.Size()) }
	w.Printf("%sfile: %s\n%[1]s", rule, text.Safe(file.Name))
	w.Printf("%-*s  %s\n%s  %s\n", nameWidth, nameTitle, sizeTitle, strings.Repeat("-", nameWidth), strings.Repeat("-", sizeWidth))
	for _, s := range sizes {
		w.Printf("%-*s  %*d (%.2f%%)\n", nameWidth, s.name, sizeWidth, s.stored, percent(s.stored))
		w.Spill()
	}
	w.Printf("\n Total Size: %d  (%.2f%%)\n Total File Size: %d\n%s", total, percent(total), file.Size(), rule)
}
