package naming

import "strings"

// Go records each name in full, as net/http.(*Header).Get or main.List[go.shape.int].

var goNoise = strings.NewReplacer(" ", "", "\t", "", "go.shape.", "", "[...]", "")

// matchGo grades a recorded name against a typed one from which goNoise is gone.
func matchGo(typed, name string) Grade {
	name = goNoise.Replace(name)
	if isGoForm(typed, name) {
		return Exact
	}
	open, end := strings.IndexByte(name, '['), strings.LastIndexByte(name, ']')
	if open > 0 && end > open+1 && strings.Contains(name[:open], ".") && isGoForm(typed, name[:open]+name[end+1:]) {
		return Instance
	}
	return None
}

// isGoForm reports whether typed is one of net/http.(*Header).Get, http.(*Header).Get,
// (*Header).Get and Get, or one of them with a plain Header.
func isGoForm(typed, name string) bool {
	if typed == name {
		return true
	}
	path := name
	if end := strings.IndexAny(name, "*[({"); end >= 0 {
		path = name[:end]
	}
	start := strings.LastIndexByte(path, '/') + 1
	dot := strings.IndexByte(path[start:], '.')
	if dot <= 0 {
		return false
	}
	own := name[start+dot+1:]
	if typed == name[start:] || typed == own {
		return true
	}
	if receiver, ok := strings.CutPrefix(own, "(*"); ok {
		end := strings.LastIndex(receiver, ").")
		return end > 0 && isGoForm(typed, name[:start+dot+1]+receiver[:end]+receiver[end+1:])
	}
	receiver, isMethod := strings.CutSuffix(own, "."+typed)
	return isMethod && isWord(typed) && (isWord(receiver) || strings.HasSuffix(receiver, "]"))
}

// matchZig lets a typed name leave out any of the start of a path such as std.fs.File.read.
func matchZig(typed string, path []byte) Grade {
	if strings.HasSuffix(string(path), "."+typed) {
		return Exact
	}
	return None
}
