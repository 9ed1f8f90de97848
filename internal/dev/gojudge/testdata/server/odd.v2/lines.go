package odd

func inner(v int) int { return v*v*v + 11 }

func Lines(v int) int { return generated(v) + straddles(v) }

// straddles is declared in this file, and all its code claims to lie in another.
func straddles(v int) int {
//line /generated/template.txt:500
	return v / 13
}

//line /generated/grammar.y:1
func generated(v int) int { return v % 17 }
