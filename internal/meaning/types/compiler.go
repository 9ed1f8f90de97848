package types

import "github.com/dwarfdump/dwarfdump/internal/program"

// IsGCC reports whether a unit says that GCC wrote it.
func (r *Reader) IsGCC(u *program.Unit) bool { return r.compilerOf(u) == gcc }
