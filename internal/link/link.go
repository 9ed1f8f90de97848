package link

import (
	"debug/dwarf"
	"errors"

	"github.com/dwarfdump/dwarfdump/internal/program"
)

type Sections struct{}

func Link(p *program.Program) (*Sections, error) { return nil, errors.ErrUnsupported }
func (s *Sections) Data() (*dwarf.Data, error)   { return nil, errors.ErrUnsupported }
func headerSize(u *program.Unit) uint64          { return u.First - u.Offset }
