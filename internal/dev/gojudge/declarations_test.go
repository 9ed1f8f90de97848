package gojudge

import (
	"debug/elf"
	"encoding/json"
	"fmt"
	"go/types"
	"io"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/cli/report"
	"github.com/dwarfdump/dwarfdump/loader"
)

// A declarationJudge holds one build of testdata/server against its source.
type declarationJudge struct {
	*testing.T
	file   *loader.File
	source *programSource
	counts map[string]int // how many things were judged by each rule
	faults int
}

func (j *declarationJudge) failf(format string, args ...any) {
	j.Helper()
	if j.faults++; j.faults <= 50 {
		j.Errorf(format, args...)
	}
}

// TestDeclarationsMatchTheSource holds every function, type and global of a program against go/types and go/ast.
func TestDeclarationsMatchTheSource(t *testing.T) {
	for name, c := range map[string]struct {
		build
		arch   string
		fewest map[string]int
	}{
		"cgo":               {build{env: "CGO_ENABLED=1"}, runtime.GOARCH, map[string]int{"C function": 1, "declared function": 6000, "field": 4000}},
		"amd64,unoptimised": {build{flags: unoptimised}, "amd64", nil},
		"arm64":             {build{}, "arm64", map[string]int{"incomplete signature": 300, "unknown file": 1}},
		"arm64,unoptimised": {build{flags: unoptimised}, "arm64", nil},
		"386":               {build{}, "386", map[string]int{"incomplete signature": 300, "unknown file": 1}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.env += " GOARCH=" + c.arch
			dir := c.compile(t, "testdata/server")
			source := readSource(t, c.run(t, "testdata/server", "list -deps -compiled -json"), c.arch)
			j := &declarationJudge{T: t, file: openTwin(t, dir, "full"), source: source, counts: map[string]int{}}

			functions := j.functions()
			j.judgeFunctions(functions)
			j.judgeListing(functions)
			j.judgeTypes()
			j.judgeGlobals()
			j.judgeSymbols(filepath.Join(dir, "full"))
			j.judgeTexts(c.flags != unoptimised)
			t.Log(j.counts)
			for _, fewest := range []map[string]int{fewestJudged, c.fewest} {
				for rule, n := range fewest {
					if j.counts[rule] < n {
						t.Errorf("%s: judged %d, want at least %d", rule, j.counts[rule], n)
					}
				}
			}
		})
	}
}

// fewestJudged keeps the judge from passing because it saw nothing.
var fewestJudged = map[string]int{
	"declared function": 2000, "function literal": 150, "loop body": 1, "go statement": 2, "defer statement": 10,
	"wrapper of a method": 30, "equality or hash": 30, "initialiser": 10, "assembly": 100,
	"named type": 400, "type literal": 200, "field": 1500, "function type": 50, "global": 300, "name": 2000,
	"symbol of a function": 1500, "symbol of a variable": 300, "copy of a runtime struct": 30,
}

// judgeSymbols checks that nothing is missing: each function and declared variable that the symbol table has for a Go
// package must be listed, with that name and address.
func (j *declarationJudge) judgeSymbols(path string) {
	type symbol struct {
		name string
		addr uint64
	}
	listed := map[symbol]bool{}
	for fn, err := range j.file.Functions() {
		listed[symbol{strings.ReplaceAll(must(fn, err).Name, "·", "."), fn.Start.Offset}] = true // as the linker spells a symbol
	}
	for global, err := range j.file.Globals() {
		listed[symbol{must(global, err).Name, global.Location.Address.Offset}] = true
	}
	file := must(elf.Open(path))
	defer file.Close()
	for _, s := range must(file.Symbols()) {
		switch kind := elf.ST_TYPE(s.Info); {
		case !slices.ContainsFunc(j.source.prefixes, func(prefix string) bool { return strings.HasPrefix(s.Name, prefix) }):
			continue
		case kind == elf.STT_FUNC && s.Size > 0:
			j.counts["symbol of a function"]++
		case kind == elf.STT_OBJECT && j.source.variables[s.Name] != nil && !j.source.assembled[s.Name]:
			j.counts["symbol of a variable"]++
		default:
			continue
		}
		if !listed[symbol{strings.TrimSuffix(s.Name, ".abi0"), s.Value}] {
			j.failf("the symbol %s of %d bytes at %#x is not listed", s.Name, s.Size, s.Value)
		}
	}
}

// recordsOf returns the records that a question of the command prints as JSON.
func recordsOf[T any](j *declarationJudge, ask func(*text.Writer, report.Format) error) (records []T) {
	var out strings.Builder
	w := text.NewWriter(&out, false, func(err error) { j.failf("%v", err) })
	if err := ask(w, report.Format{JSON: true}); err != nil {
		j.failf("%v", err)
	}
	w.Flush()
	for line := range strings.Lines(out.String()) {
		records = append(records, *new(T))
		if err := json.Unmarshal([]byte(line), &records[len(records)-1]); err != nil {
			j.Fatal(err)
		}
	}
	return records
}

type record struct {
	Function, Name, Declaration, File string
	Line                              int
	Calls                             int `json:"inlined_copies"`
	Incomplete                        bool
}

// judgeListing checks that --functions and --whatis say what the library does, and that each declared function is found
// under the name that the source has for it.
func (j *declarationJudge) judgeListing(functions []*functionCopies) {
	listed := map[record]int{}
	for _, r := range recordsOf[record](j, func(w *text.Writer, format report.Format) error {
		return report.Functions(w, j.file, "server", format)
	}) {
		listed[r]++
	}
	for _, c := range functions {
		if n := listed[record{Function: c.name, File: c.file, Line: c.line, Calls: c.calls}]; n != 1 {
			j.failf("--functions has %s at %s:%d %d times", c.name, c.file, c.line, n)
		}
		plain, _ := cutArguments(c.name)
		for _, f := range j.source.functions[plain] {
			if c.isGenerated() || f.at.Filename != c.file || !strings.HasSuffix(plain, "."+f.outer.Name()) ||
				!strings.HasPrefix(plain, linkerPrefix(f.outer.Pkg())) { // an assembly function, or one that a directive renames
				continue
			}
			name := j.source.qualifier(f.outer.Pkg()) + "." + strings.NewReplacer("(*", "", ")", "").Replace(strings.TrimPrefix(plain, linkerPrefix(f.outer.Pkg())))
			j.counts["name"]++
			if !slices.ContainsFunc(j.whatis(name), func(r record) bool {
				return r.Name == c.name && r.File == c.file && r.Line == c.line && r.Incomplete == c.incomplete &&
					strings.HasSuffix(r.Declaration, "unknown */") == c.incomplete
			}) {
				j.failf("--whatis %s lacks %+v", name, c.functionClaim)
			}
		}
	}
}

// judgeTexts holds the declarations that --whatis prints against those of package odd.
func (j *declarationJudge) judgeTexts(optimised bool) {
	texts := map[string]string{
		"odd.Blanks":                    "func odd.Blanks(a int, _ string, _ bool, d int) int",
		"odd.Mixed":                     "func odd.Mixed(_ int, _ string, c int) (sum int, _ error)",
		"odd.deferred":                  "func odd.deferred(k int) (int, error)",
		"odd.unnamed":                   "func odd.unnamed(int, string, struct {}, [4]int) (struct {}, [2]string, bool)",
		"odd.Same[int]":                 "func odd.Same[go.shape.int](v go.shape.int) go.shape.int",
		"odd.OnlyInlined":               "func odd.OnlyInlined(_ int, v int) int",
		"runtime.memmove":               "func runtime.memmove() /* parameters and results unknown */",
		"odd.Handler":                   "type odd.Handler func(int, ...string) (bool, error)",
		"odd.Table":                     "type odd.Table map[string][]uint8",
		"odd.Queue":                     "type odd.Queue chan odd.Point /* direction unknown */",
		"odd.Names":                     "type odd.Names []string",
		"odd.Celsius":                   "type odd.Celsius float64",
		"json.Number":                   "type encoding/json.Number string",
		"odd.List[string]":              "type odd.List[string] struct {...}",
		"example.org/server/odd.v2.Raw": "var odd.Raw unsafe.Pointer",
		"[]byte":                        "[]uint8",
		"map[string]int":                "map[string]int",
		"func(n int) error":             "func(int) error",
	}
	if optimised {
		texts["odd.OnlyInlined"] = "func odd.OnlyInlined(v int) /* other parameters and results unknown */"
	}
	for name, want := range texts {
		var got []string
		for _, r := range j.whatis(name) {
			got = append(got, strings.ReplaceAll(r.Declaration, "example.org/server/odd%2ev2", "odd"))
		}
		if !slices.Equal(got, []string{want}) {
			j.failf("--whatis %s gives %q, want %q", name, got, want)
		}
	}
	for _, name := range []string{"map[string]int", "*odd.Point", "odd.Table"} {
		err := report.Layout(text.NewWriter(io.Discard, false, nil), j.file, name, report.Format{})
		if err == nil || !strings.Contains(err.Error(), "it is not a struct") {
			j.failf("--layout %s fails with %v", name, err)
		}
	}
}

func (j *declarationJudge) whatis(name string) []record {
	return recordsOf[record](j, func(w *text.Writer, format report.Format) error {
		return report.Whatis(w, j.file, name, false, format)
	})
}

// To describe the insides of channels and maps, the linker copies structs of the runtime, under names such as hchan<int>
// and map<string,int>. linkerTemplates has the struct behind each name. linkerFields has the fields that get another type
// in a copy, in which K and V stand for the copy's arguments.
var (
	linkerTemplates = map[string]string{
		"hchan": "runtime.hchan", "waitq": "runtime.waitq", "sudog": "runtime.sudog", "map": "internal/runtime/maps.Map",
		"table": "internal/runtime/maps.table", "groupReference": "internal/runtime/maps.groupsReference",
	}
	linkerFields = map[string]string{
		"recvq": "waitq<V>", "sendq": "waitq<V>", "first": "*sudog<V>", "last": "*sudog<V>", "elem": "*V",
		"dirPtr": "**table<K,V>", "groups": "groupReference<K,V>", "data": "*map.group[K]V",
	}
)

func (j *declarationJudge) judgeTypes() {
	for found, err := range j.file.Types() {
		if must(must(found, err).Unit()).Language != langGo {
			continue
		}
		name := must(found.Name())
		if base, rest, _ := strings.Cut(name, "<"); linkerTemplates[base] != "" {
			_, arguments := cutArguments("[" + strings.TrimSuffix(rest, ">") + "]")
			j.counts["copy of a runtime struct"]++
			j.judgeType(found, name, j.source.typeNamed(linkerTemplates[base]), arguments)
			continue
		}
		want := j.source.typeNamed(name)
		if want == nil {
			j.failf("the source lacks the type %s", name)
			continue
		}
		if named, ok := want.(*types.Named); !ok {
			j.counts["type literal"]++
		} else if j.counts["named type"]++; named.TypeArgs() == nil && !strings.Contains(name, shapePrefix) {
			j.judgeFound(want, name)
		}
		j.judgeType(found, name, want, nil)
	}
}

// judgeFound checks that a type is found as the source spells it.
func (j *declarationJudge) judgeFound(t types.Type, recorded string) {
	name := types.TypeString(t, j.source.qualifier)
	j.counts["name"]++
	entries, err := j.file.Lookup(name)
	if !slices.ContainsFunc(entries, func(e loader.Entry) bool { return must(e.Name()) == recorded }) {
		j.failf("%s does not find %s: %v", name, recorded, err)
	}
}

// judgeType holds found against want. If found is the linker's copy of want, copiedFor has the copy's arguments.
func (j *declarationJudge) judgeType(found loader.Type, name string, want types.Type, copiedFor []string) {
	if got, want := must(found.Size()), j.source.sizes.Sizeof(want); got != want {
		j.failf("%s has the size %d, want %d", name, got, want)
	}
	if got, want := must(found.Alignment()), j.source.sizes.Alignof(want); got != want {
		j.failf("%s has the alignment %d, want %d", name, got, want)
	}
	// An instance is spelled from its generic declaration, since go/types puts in the arguments but knows no shapes.
	var speller typeSpeller
	declared := want.Underlying()
	if named, ok := types.Unalias(want).(*types.Named); ok {
		speller, declared = speller.arguments(named), named.Origin().Underlying()
	}
	switch declared := declared.(type) {
	case *types.Struct:
		var got, wanted []string
		for _, m := range must(found.Layout()).Members {
			got = append(got, fmt.Sprint(m.Name, " ", withoutNoise(m.TypeName), " at ", m.Offset, " size ", m.Size))
		}
		fields := slices.Collect(want.Underlying().(*types.Struct).Fields())
		for i, offset := range j.source.sizes.Offsetsof(fields) {
			own, t := unmangler.Replace(fields[i].Name()), fields[i].Type()
			own = own[strings.LastIndex(own, ".")+1:]
			spelling := speller.plain(declared.Field(i).Type())
			if pattern := linkerFields[own]; pattern != "" && copiedFor != nil {
				spelling = withoutNoise(strings.NewReplacer("K", copiedFor[0], "V", copiedFor[len(copiedFor)-1]).Replace(pattern))
				if pattern[0] == '*' {
					t = types.Typ[types.UnsafePointer]
				}
			}
			wanted = append(wanted, fmt.Sprint(own, " ", spelling, " at ", offset, " size ", j.source.sizes.Sizeof(t)))
		}
		if j.counts["field"] += len(fields); !slices.Equal(got, wanted) {
			j.failf("%s has the fields\n%q, want\n%q", name, got, wanted)
		}
	case *types.Signature:
		signature := must(found.Signature())
		same := func(got []loader.Parameter, want *types.Tuple) bool {
			return slices.EqualFunc(got, slices.Collect(want.Variables()), func(p loader.Parameter, v *types.Var) bool {
				return withoutNoise(must(p.Type.Spelling())) == speller.plain(v.Type())
			})
		}
		j.counts["function type"]++
		if !same(signature.Parameters, declared.Params()) || !same(signature.Results, declared.Results()) ||
			signature.Variadic != declared.Variadic() || signature.Incomplete {
			j.failf("%s does not have the signature %v", name, want)
		}
	}
}

func (j *declarationJudge) judgeGlobals() {
	for global, err := range j.file.Globals() {
		if must(must(global, err).Entry.Unit()).Language != langGo {
			continue
		}
		got := fmt.Sprint(withoutNoise(global.TypeName), " size ", must(loader.Type{Entry: global.Type}.Size()))
		declared := j.source.variables[global.Name]
		i := slices.IndexFunc(declared, func(v *types.Var) bool {
			return got == fmt.Sprint(typeSpeller{}.plain(v.Type()), " size ", j.source.sizes.Sizeof(v.Type()))
		})
		if j.counts["global"]++; i < 0 {
			j.failf("%s has the type %s, and is declared as %v", global.Name, got, declared)
		} else if declared[i].Pkg().Name() == "odd" { // its types use no alias of the program's own, which the file would lack
			j.judgeFound(declared[i].Type(), global.TypeName)
		}
	}
}
