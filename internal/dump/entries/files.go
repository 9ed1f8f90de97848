package entries

import (
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/line"
)

// A fileCache holds the quoted paths of the current unit's files. It is one printer's scratch space, so it
// needs no lock.
type fileCache struct {
	loaded  bool
	table   *line.Table
	compDir []byte
	spans   [][2]int // where each path starts and ends in text, by file number; zero until it is needed
	text    []byte
}

func (c *fileCache) reset() { c.loaded, c.table, c.spans, c.text = false, nil, c.spans[:0], c.text[:0] }

// fileName returns the quoted path of the file with that number in the unit's line table. It returns nil
// if there is no such file, if the table cannot be read, or if p.numberedFiles is set.
func (p *printer) fileName(number uint64) []byte {
	c := &p.files
	if number < uint64(len(c.spans)) && c.spans[number][1] != 0 {
		return c.text[c.spans[number][0]:c.spans[number][1]]
	}
	if p.numberedFiles {
		return nil
	}
	if !c.loaded {
		var err, dirErr error
		c.table, err = p.unit.Lines()
		c.compDir, dirErr = p.unit.CompDir()
		err = work.WorstError(err, dirErr)
		if p.warn(err); work.IsTransient(err) {
			return nil
		}
		c.loaded = true
	}
	if c.table == nil {
		return nil
	}
	path, ok := c.table.DumpPath(number, c.compDir)
	if !ok {
		return nil
	}
	if len(c.text) > maxCachedText {
		c.spans, c.text = c.spans[:0], c.text[:0]
	}
	if grow := int(number) + 1 - len(c.spans); grow > 0 {
		c.spans = append(c.spans, make([][2]int, grow)...)
	}
	start := len(c.text)
	c.text = p.quote(c.text, []byte(path))
	c.spans[number] = [2]int{start, len(c.text)}
	return c.text[start:]
}
