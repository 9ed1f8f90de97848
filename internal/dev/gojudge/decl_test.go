package gojudge

import (
	"encoding/json"
	"fmt"
	"go/types"
	"io"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/cli/report"
	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/loader"
)

const declLanguageGo = 0x16

// A declJudge holds one build of testdata/server against its source.
type declJudge struct {
	*testing.T
	file   *loader.File
	source *declSource
	counts map[string]int // how many things were judged by each rule
	faults int
}

func (j *declJudge) failf(format string, args ...any) {
	j.Helper()
	if j.faults++; j.faults <= 50 {
		j.Errorf(format, args...)
	}
}

// TestDeclarationsMatchTheSource holds every function, type and global of a web server against go/types and go/ast.
func TestDeclarationsMatchTheSource(t *testing.T) {
	optimised := map[string]int{"incomplete signature": 1000, "unknown file": 1}
	for _, build := range []struct {
		name, arch, environment, flags string
		floors                         map[string]int
	}{
		{"cgo", runtime.GOARCH, "CGO_ENABLED=1", "-gcflags=", map[string]int{"C function": 1, "incomplete signature": 1000}},
		{"unoptimised", "arm64", "CGO_ENABLED=0", "-gcflags=all=-N -l", nil},
		{"version4", "386", "CGO_ENABLED=0 GOEXPERIMENT=nodwarf5", "-gcflags=", optimised},
	} {
		t.Run(build.name, func(t *testing.T) {
			t.Parallel()
			if build.name == "cgo" {
				testenv.Tool(t, "gcc")
			}
			goTool := func(args ...string) string {
				command := strings.Fields("GOOS=linux GOARCH=" + build.arch + " " + build.environment + " go -C testdata/server")
				return testenv.Run(t, "env", append(command, args...)...)
			}
			program := filepath.Join(t.TempDir(), "server")
			goTool("build", "-buildvcs=false", build.flags, "-o", program)
			j := &declJudge{T: t, file: declMust(loader.Open(program)), counts: map[string]int{}}
			defer j.file.Close()
			j.source = readDeclSource(t, goTool("list", "-buildvcs=false", build.flags, "-deps", "-compiled", "-json"), build.arch)

			functions := j.functions()
			j.judgeFunctions(functions)
			j.judgeListing(functions)
			j.judgeTypes()
			j.judgeGlobals()
			j.judgeTexts(build.name != "unoptimised")
			t.Log(j.counts)
			for _, floors := range []map[string]int{declFloors, build.floors} {
				for rule, floor := range floors {
					if j.counts[rule] < floor {
						t.Errorf("%s: judged %d, want at least %d", rule, j.counts[rule], floor)
					}
				}
			}
		})
	}
}

// declFloors keeps the judge from passing because it saw nothing.
var declFloors = map[string]int{
	"declared function": 6000, "function literal": 500, "loop body": 1, "go statement": 10, "defer statement": 100,
	"wrapper of a method": 200, "equality or hash": 100, "initialiser": 30, "assembly": 100,
	"named type": 1200, "type literal": 500, "field": 4000, "function type": 200, "global": 1000, "name": 5000,
}

// declRecords returns the records that a question of the command prints as JSON.
func declRecords[T any](j *declJudge, ask func(*text.Writer, report.Format) error) (records []T) {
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

type declRecord struct {
	Function, Name, Declaration, File string
	Line                              int
	Calls                             int `json:"inlined_copies"`
	Incomplete                        bool
}

// judgeListing checks that --functions and --whatis say what the library does, and that each declared function is found
// under the name that the source has for it.
func (j *declJudge) judgeListing(functions []*declCopies) {
	listed := map[declRecord]int{}
	for _, r := range declRecords[declRecord](j, func(w *text.Writer, format report.Format) error {
		return report.Functions(w, j.file, "server", format)
	}) {
		listed[r]++
	}
	for _, c := range functions {
		if n := listed[declRecord{Function: c.name, File: c.file, Line: c.line, Calls: c.calls}]; n != 1 {
			j.failf("--functions has %s at %s:%d %d times", c.name, c.file, c.line, n)
		}
		plain, _ := declCutArguments(c.name)
		for _, f := range j.source.functions[plain] {
			if c.isGenerated() || f.at.Filename != c.file || !strings.HasSuffix(plain, "."+f.outer.Name()) ||
				!strings.HasPrefix(plain, declPrefix(f.outer.Pkg())) { // an assembly function, or one that a directive renames
				continue
			}
			name := f.outer.Pkg().Name() + "." + strings.NewReplacer("(*", "", ")", "").Replace(strings.TrimPrefix(plain, declPrefix(f.outer.Pkg())))
			j.counts["name"]++
			if !slices.ContainsFunc(j.whatis(name), func(r declRecord) bool {
				return r.Name == c.name && r.File == c.file && r.Line == c.line && r.Incomplete == c.incomplete &&
					strings.HasSuffix(r.Declaration, "unknown */") == c.incomplete
			}) {
				j.failf("--whatis %s lacks %+v", name, c.declClaim)
			}
		}
	}
}

// judgeTexts holds the declarations that --whatis prints against those of package odd.
func (j *declJudge) judgeTexts(optimised bool) {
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
	for _, name := range []string{"map[string]int", "*odd.Point", "http.Header"} {
		err := report.Layout(text.NewWriter(io.Discard, false, nil), j.file, name, report.Format{})
		if err == nil || !strings.Contains(err.Error(), "it is not a struct") {
			j.failf("--layout %s fails with %v", name, err)
		}
	}
}

func (j *declJudge) whatis(name string) []declRecord {
	return declRecords[declRecord](j, func(w *text.Writer, format report.Format) error {
		return report.Whatis(w, j.file, name, false, format)
	})
}

// declLinkerType matches the types with which the compiler and the linker describe the insides of maps and channels, the
// variables that closures capture, and the like. It also matches shapes that are named by a hash.
var declLinkerType = regexp.MustCompile(`^(hchan|waitq|sudog|map|table|groupReference)<|noalg\.|map\.group\[|go\.shape\.[0-9a-f]{64}`)

func (j *declJudge) judgeTypes() {
	for found, err := range j.file.Types() {
		if declMust(declMust(found, err).Unit()).Language != declLanguageGo {
			continue
		}
		name := declMust(found.Name())
		want := j.source.typeNamed(name)
		if want == nil {
			if j.counts["type of the linker"]++; !declLinkerType.MatchString(name) {
				j.failf("the source lacks the type %s", name)
			}
			continue
		}
		if named, ok := want.(*types.Named); !ok {
			j.counts["type literal"]++
		} else if j.counts["named type"]++; named.TypeArgs() == nil && !strings.Contains(name, "go.shape.") {
			j.judgeFound(want, name)
		}
		j.judgeType(found, name, want)
	}
}

// judgeFound checks that a type is found as the source spells it.
func (j *declJudge) judgeFound(t types.Type, recorded string) {
	name := types.TypeString(t, (*types.Package).Name)
	j.counts["name"]++
	entries, err := j.file.Lookup(name)
	if !slices.ContainsFunc(entries, func(e loader.Entry) bool { return declMust(e.Name()) == recorded }) {
		j.failf("%s does not find %s: %v", name, recorded, err)
	}
}

func (j *declJudge) judgeType(found loader.Type, name string, want types.Type) {
	if got, want := declMust(found.Size()), j.source.sizes.Sizeof(want); got != want {
		j.failf("%s has the size %d, want %d", name, got, want)
	}
	if got, want := declMust(found.Alignment()), j.source.sizes.Alignof(want); got != want {
		j.failf("%s has the alignment %d, want %d", name, got, want)
	}
	var speller declSpeller
	switch want := want.Underlying().(type) {
	case *types.Struct:
		var got, wanted []string
		for _, m := range declMust(found.Layout()).Members {
			got = append(got, fmt.Sprint(m.Name, " ", declComparable(m.TypeName), " at ", m.Offset, " size ", m.Size))
		}
		fields := slices.Collect(want.Fields())
		for i, offset := range j.source.sizes.Offsetsof(fields) {
			own, t := declUnmangler.Replace(fields[i].Name()), fields[i].Type()
			own = own[strings.LastIndex(own, ".")+1:]
			wanted = append(wanted, fmt.Sprint(own, " ", speller.spell(t), " at ", offset, " size ", j.source.sizes.Sizeof(t)))
		}
		for i := 0; strings.Contains(name, "go.shape.") && i < min(len(got), len(wanted)); i++ {
			got[i], wanted[i] = declWithoutArguments(got[i]), declWithoutArguments(wanted[i])
		}
		if j.counts["field"] += len(fields); !slices.Equal(got, wanted) {
			j.failf("%s has the fields\n%q, want\n%q", name, got, wanted)
		}
	case *types.Signature:
		signature := declMust(found.Signature())
		same := func(got []loader.Parameter, want *types.Tuple) bool {
			return slices.EqualFunc(got, slices.Collect(want.Variables()), func(p loader.Parameter, v *types.Var) bool {
				return declComparable(declMust(p.Type.Spelling())) == speller.spell(v.Type())
			})
		}
		j.counts["function type"]++
		if !same(signature.Parameters, want.Params()) || !same(signature.Results, want.Results()) ||
			signature.Variadic != want.Variadic() || signature.Incomplete {
			j.failf("%s does not have the signature %v", name, want)
		}
	}
}

func (j *declJudge) judgeGlobals() {
	for global, err := range j.file.Globals() {
		if declMust(declMust(global, err).Entry.Unit()).Language != declLanguageGo {
			continue
		}
		got := fmt.Sprint(declComparable(global.TypeName), " size ", declMust(loader.Type{Entry: global.Type}.Size()))
		declared := j.source.variables[global.Name]
		i := slices.IndexFunc(declared, func(v *types.Var) bool {
			return got == fmt.Sprint(declSpeller{}.spell(v.Type()), " size ", j.source.sizes.Sizeof(v.Type()))
		})
		if j.counts["global"]++; i < 0 {
			j.failf("%s has the type %s, and is declared as %v", global.Name, got, declared)
		} else if declared[i].Pkg().Name() == "odd" { // its types use no alias of the program's own, which the file would lack
			j.judgeFound(declared[i].Type(), global.TypeName)
		}
	}
}
