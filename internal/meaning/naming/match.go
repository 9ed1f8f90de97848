package naming

import (
	"bytes"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A Matcher grades entries and symbols against queries. It is for one goroutine. MatchSymbol needs only Meter.
//
// In its methods, typed is the name that a person typed in, and actual is the name in the file.
type Matcher struct {
	Meter      *work.Meter
	Arguments  Arguments
	Parameters Parameters
	Scopes     func(e program.Entry) ([]Scope, error) // as AppendScopes; the next call may overwrite the result

	query *Query      // of the current call
	errs  work.Errors // of the current call

	gradedQuery   *Query
	linkageGrades map[string]linkageGrade // for gradedQuery, by linkage name
}

// Match says how well q fits an entry. It tries the entry's own name after some or all of its scopes, its
// linkage name, and that name demangled. With an error the grade is None.
func (t *Matcher) Match(q *Query, e program.Entry) (Grade, error) {
	own, nameErr := OwnName(e)
	linkage, err := e.LinkageName()
	if err := t.Meter.Spend(int64(len(own)+len(linkage)), "names"); err != nil {
		return None, err
	}
	code := language.Of(e.Unit).ForNames(e.Unit)
	rewritten := q.in(code)
	if code.IgnoresCase() {
		q = q.lower
	}
	t.query, t.errs = q, work.Errors{}
	grade := None
	switch {
	case q.text == "":
	case string(t.foldCase(own)) == q.text, string(t.foldCase(linkage)) == q.text:
		return Exact, nil
	case nameErr != nil || err != nil:
		return None, work.WorstError(nameErr, err)
	case code == language.D && q.text == dMain: // not the C main that calls it
	case code == language.Go:
		grade = q.matchGo(t.foldCase(own), IsFunction(e.Tag()))
	case code == language.Zig: // Zig's LLVM backend records whole paths, and its own backend nests the entries
		t.query = rewritten
		grade = max(matchZig(q.text, string(t.foldCase(own)), string(t.foldCase(linkage))), t.gradeNames(e, own, nil, code))
	case HasPaths(code) && !bytes.HasPrefix(linkage, []byte("_Z")):
		t.query = rewritten
		grade = t.gradePath(e, own, linkage, code)
	case HasPaths(code): // D's extern(C++)
		grade = t.gradeNames(e, own, linkage, code)
		t.query = rewritten
		grade = max(grade, t.gradePath(e, own, nil, code))
	default:
		grade = t.gradeNames(e, own, linkage, code)
	}
	if err := t.errs.Err(); err != nil {
		return None, err
	}
	return grade, nil
}

// foldCase returns a name from the file in lower case if the query ignores case, and otherwise unchanged.
func (t *Matcher) foldCase(name []byte) []byte {
	if t.query.ignoresCase {
		return bytes.ToLower(name)
	}
	return name
}

// gradeNames grades an entry by its linkage name, and then by its own name and scopes. The linkage name comes
// first, since finding an entry's parent costs a scan of its unit. A linkage name also holds what entries may
// lack: parameters, lambdas, Rust's types and traits, and the scopes, for which -g1 writes no entries.
func (t *Matcher) gradeNames(e program.Entry, own, linkage []byte, code language.Code) (grade Grade) {
	q := t.query
	if q.lacksScope(linkage) {
		return None
	}
	askEntries := len(own) > 0 && q.parsed.mark == ""
	if IsMangled(linkage) && (q.parsed.looksDemangled || len(q.parsed.parts) > 1) {
		v := t.gradeLinkageOnce(linkage)
		grade = v.grade
		askEntries = askEntries && grade == None && (!q.parsed.looksDemangled || v.mayFitEntries || code == language.Rust)
	}
	if askEntries {
		return t.gradeWithScopes(Scope{Entry: e, Name: own})
	}
	return grade
}

type linkageGrade struct {
	grade         Grade
	mayFitEntries bool // the query fits if the scopes that it leaves out are inline namespaces, which only entries record
}

// MatchSymbol says how well q fits a mangled name from a symbol table.
func (t *Matcher) MatchSymbol(q *Query, symbol []byte) (Grade, error) {
	if q = q.forSymbol(symbol); !q.mayBeMangledAs(symbol) {
		return None, nil
	}
	if IsMangled([]byte(q.text)) {
		if string(WithoutClone(symbol)) == q.text {
			return Exact, nil
		}
		return None, nil
	}
	t.query, t.errs = q, work.Errors{}
	return t.gradeLinkage(string(symbol)).grade, t.errs.Err()
}

// gradeLinkageOnce is gradeLinkage, and remembers the result, since many units repeat a linkage name.
func (t *Matcher) gradeLinkageOnce(linkage []byte) linkageGrade {
	const most = 1 << 14 // bounds this goroutine's scratch map
	if t.gradedQuery != t.query || len(t.linkageGrades) > most {
		t.gradedQuery, t.linkageGrades = t.query, map[string]linkageGrade{}
	}
	v, known := t.linkageGrades[string(linkage)]
	if !known {
		text := string(linkage)
		v = t.gradeLinkage(text)
		t.linkageGrades[text] = v
	}
	return v
}

// gradeLinkage demangles a linkage name and grades it, in each style that the query may have been typed in.
func (t *Matcher) gradeLinkage(linkage string) (v linkageGrade) {
	for _, style := range [...]Style{LLVM, GNU} {
		plain, cost := demangleWithCost(linkage, style)
		t.errs.Add(t.Meter.Spend(int64(cost), "demangled names"))
		if t.query.isOfD {
			plain = rewriteD(plain)
		}
		if plain == t.query.text {
			return linkageGrade{grade: Exact}
		}
		v = t.gradeDemangled(plain)
		if v != (linkageGrade{}) || !t.query.mayBeGNU {
			break
		}
	}
	return v
}

// gradeDemangled grades the name that a demangler has printed.
func (t *Matcher) gradeDemangled(plain string) linkageGrade {
	text := t.foldCase([]byte(plain))
	if slices.ContainsFunc(t.query.parsed.parts, func(p part) bool { return !p.mayBeIn(text) }) {
		return linkageGrade{}
	}
	typed, actual := t.query.parsed, parseName(string(text))
	if typed.mark != actual.mark && (typed.mark != "" || actual.isHelper()) {
		return linkageGrade{}
	}
	grade := t.gradeParts(typed, actual.parts, isUsualInline)
	// Rust's <T as Trait>::f can also be asked for as Trait::f.
	if self := slices.IndexFunc(actual.parts, func(p part) bool { return p.trait != nil }); grade == None && self >= 0 {
		grade = t.gradeParts(typed, slices.Concat(actual.parts[self].trait, actual.parts[self+1:]), isUsualInline)
	}
	return linkageGrade{grade, grade == None && t.gradeParts(typed, actual.parts, isWord) != None}
}

// isUsualInline reports whether a namespace is anonymous, or a standard library's version such as __cxx11 or _V2.
func isUsualInline(name string) bool {
	isVersion := (strings.HasPrefix(name, "__") || strings.HasPrefix(name, "_V")) && isNumber(name[len(name)-1:])
	return isVersion || name == AnonymousNamespace
}

// gradeParts grades a typed name against the parts of a demangled one. The typed name may leave out each
// namespace for which optional returns true.
func (t *Matcher) gradeParts(typed parsedName, actual []part, optional func(name string) bool) Grade {
	return matchTail(typed.parts, typed.absolute, len(actual), func(p *part, depth int) Grade {
		return t.gradePart(p, &actual[len(actual)-1-depth], program.Entry{})
	}, func(depth int) bool {
		scope := &actual[len(actual)-1-depth]
		return scope.arguments == nil && scope.parameters == nil && optional(scope.stem)
	})
}

// gradeWithScopes grades an entry by its own name and those of its scopes.
func (t *Matcher) gradeWithScopes(own Scope) Grade {
	typed := t.query.parsed
	if len(typed.parts) == 1 && !typed.absolute {
		return max(t.gradeScope(typed.last(), own), t.gradeScope(&t.query.asOwnName, own))
	}
	if grade := t.gradeScope(&t.query.asOwnName, own); grade != None {
		return grade
	}
	last := t.gradeScope(typed.last(), own)
	if last == None {
		return None
	}
	scopes, err := t.Scopes(own.Entry)
	t.errs.Add(err)
	return matchTail(typed.parts, typed.absolute, 1+len(scopes), func(p *part, depth int) Grade {
		if depth == 0 {
			return last
		}
		return t.gradeScope(p, scopes[depth-1])
	}, func(depth int) bool { return scopes[depth-1].Optional })
}

// matchTail grades typed parts against the innermost of count actual parts, or against all of them if
// absolute is set. An actual part is known by its depth, which is 0 for the innermost. grade compares one typed part
// with one actual part. The typed name may leave out each actual part that is optional, except the innermost.
func matchTail(typed []part, absolute bool, count int, grade func(*part, int) Grade, optional func(int) bool) Grade {
	// best[n] is the best grade of the ways to match so far that leave the first n typed parts unmatched.
	best := make([]Grade, len(typed)+1)
	best[len(typed)] = Exact
	for depth := range count {
		if best[0] != None && !absolute || slices.Max(best) == None {
			break
		}
		for n := range best {
			if depth == 0 || !optional(depth) {
				best[n] = None
			}
			if n < len(typed) && best[n+1] != None {
				best[n] = max(best[n], min(best[n+1], grade(&typed[n], depth)))
			}
		}
	}
	return best[0]
}

// gradeScope grades one typed part against the name of one entry.
func (t *Matcher) gradeScope(typed *part, s Scope) Grade {
	if len(s.Name) == 0 {
		if isAnonymous(typed.stem) {
			return Exact
		}
		return None
	}
	actual := parseOwnName(t.foldCase(s.Name), false)
	if actual.stem == typed.stem && typed.arguments != nil {
		name, err := s.Append(t.Meter, nil, t.Arguments)
		t.errs.Add(err)
		if name = t.foldCase(name); !typed.mayBeIn(name) {
			return None
		}
		actual = parseOwnName(name, true)
	}
	if actual.parameters != nil && typed.parameters == nil { // Fortran's real(kind=8)
		return None
	}
	return t.gradePart(typed, &actual, s.Entry)
}

// gradePart grades one typed part against one actual part. e is the entry that the actual part names, or the
// zero Entry if the part comes from a demangled name.
func (t *Matcher) gradePart(typed, actual *part, e program.Entry) Grade {
	if typed.stem != actual.stem {
		return None
	}
	if typed.trait != nil && t.gradeParts(parsedName{parts: typed.trait}, actual.trait, isUsualInline) == None {
		return None
	}
	grade := Exact
	if typed.arguments != nil {
		grade = matchTokens(typed.arguments, actual.arguments, func(count int) bool {
			required, err := requiredArguments(e)
			t.errs.Add(err)
			return required >= 0 && count >= required
		})
	} else if actual.arguments != nil {
		grade = Instance
	}
	switch {
	case typed.parameters == nil || grade == None:
		return grade
	case actual.parameters != nil:
		return min(grade, matchParameters(typed.parameters, actual.parameters))
	case typed.parameters[0] != "(":
		return None
	}
	return min(grade, t.gradeOverload(typed.parameters, e))
}
