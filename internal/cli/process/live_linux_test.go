package process

import (
	"bytes"
	"debug/elf"
	"os"
	"slices"
	"testing"
)

// Yama lets a user read the maps of a process, but not its memory.
func TestOurVDSOServesForOneThatCannotBeRead(t *testing.T) {
	maps, _ := os.ReadFile("/proc/self/maps")
	s, _, _ := parsed(string(maps))
	i := slices.IndexFunc(s.mappings, func(m mapping) bool { return m.name == vdsoName })
	if i < 0 {
		t.Skip("this kernel has no vDSO")
	}
	hidden, theirs := &liveProcess{dir: t.TempDir()}, s.mappings[i]
	if data, err := hidden.readVDSO(&theirs); !bytes.HasPrefix(data, []byte(elf.ELFMAG)) || err != nil {
		t.Errorf("got %.4q, %v", data, err)
	}
	theirs.End += smallestPage
	if _, err := hidden.readVDSO(&theirs); err == nil {
		t.Error("it served for a vDSO of another size")
	}
}
