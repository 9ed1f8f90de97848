package project

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const (
	module  = "github.com/dwarfdump/dwarfdump"
	listing = "testdata/api.txt"
)

var addToListing = flag.Bool("add", false, "add new names to "+listing)

// TestAPI holds the exported names and the flags against the listing. A program written against a release
// must keep working, so a line is changed or removed only with an upgrade step in CHANGELOG.md.
func TestAPI(t *testing.T) {
	have := slices.Concat(exported(t, module+"/loader"), exported(t, module+"/loader/debuginfod"), exported(t, module+"/loader/gsym"), flags(t))
	promised := strings.Split(strings.TrimSpace(read(t, listing)), "\n")
	for _, line := range promised {
		if line != "" && !slices.Contains(have, line) {
			t.Errorf("gone or changed, which breaks users: %s", line)
		}
	}
	for _, line := range have {
		switch {
		case strings.Contains(line, "/internal/"):
			t.Errorf("exposes an internal type: %s", line)
		case !slices.Contains(promised, line) && !*addToListing:
			t.Errorf("new, and forever once released; if it is meant, run go test ./internal/dev/project -run API -add: %s", line)
		}
	}
	if *addToListing && !t.Failed() {
		slices.Sort(have)
		if err := os.WriteFile(filepath.Join(root, listing), []byte(strings.Join(have, "\n")+"\n"), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

func flags(t *testing.T) (lines []string) {
	help := command(t, root, nil, "go", "run", "./cmd/dwarfdump", "--help-hidden")
	for _, m := range regexp.MustCompile(`(?m)^  (-\w, |    )(--[\w-]+)`).FindAllStringSubmatch(help, -1) {
		lines = append(lines, "dwarfdump "+strings.TrimSpace(m[1]+m[2]))
	}
	return lines
}

func exported(t *testing.T, path string) (lines []string) {
	pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(strings.TrimSpace(command(t, root, nil, "go", "list", "-export", "-f", "{{.Export}}", path)))
	}).Import(path)
	if err != nil {
		t.Fatal(err)
	}
	qualify := types.RelativeTo(pkg)
	add := func(format string, args ...any) { lines = append(lines, pkg.Name()+" "+fmt.Sprintf(format, args...)) }
	for _, name := range pkg.Scope().Names() {
		if !token.IsExported(name) {
			continue
		}
		switch object := pkg.Scope().Lookup(name).(type) {
		case *types.Const:
			add("%s = %s", types.ObjectString(object, qualify), object.Val())
		case *types.TypeName:
			if fields, ok := object.Type().Underlying().(*types.Struct); !ok {
				add("%s", types.ObjectString(object, qualify))
			} else {
				add("type %s struct, comparable: %t", name, types.Comparable(fields))
				for field := range fields.Fields() {
					if field.Exported() {
						add("field %s.%s %s", name, field.Name(), types.TypeString(field.Type(), qualify))
					}
				}
			}
			for method := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
				if method.Obj().Exported() {
					add("%s", types.ObjectString(method.Obj(), qualify))
				}
			}
		default:
			add("%s", types.ObjectString(object, qualify))
		}
	}
	return lines
}
