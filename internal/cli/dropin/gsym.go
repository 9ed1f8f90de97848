package dropin

import (
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/dwarfdump/dwarfdump/internal/cli/mapped"
)

var errDataInGSYM = errors.New("a GSYM file has no variables; name the program for a DATA request")

// attachGSYM lets FILE.gsym answer for the code of f, which was opened from path. As LLVM does, it looks beside the file
// and then in each --gsym-file-directory. Unlike LLVM it passes over one of another build, and says why.
func (s *session) attachGSYM(f *mapped.File, path string) {
	if f.File == nil || f.Header().Type == elf.ET_REL { // the addresses of a GSYM file have no section
		return
	}
	candidates := []string{path + ".gsym"}
	for _, dir := range s.gsymDirs {
		candidates = append(candidates, filepath.Join(dir, filepath.Base(path)+".gsym"))
	}
	for _, candidate := range candidates {
		if _, err := os.Stat(candidate); err != nil {
			continue
		}
		err := f.AttachGSYM(candidate)
		if err == nil {
			return
		}
		s.host.Notice(fmt.Sprintf("%v; it is not used", err))
	}
}
