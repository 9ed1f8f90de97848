package object

import "github.com/dwarfdump/dwarfdump/internal/spell"

// Registers names the registers of the file's machine and ABI.
func (f *File) Registers() spell.Registers { return spell.RegistersOf(&f.ELF.FileHeader, f.Flags) }
