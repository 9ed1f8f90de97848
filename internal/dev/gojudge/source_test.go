package gojudge

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// A programSource is what go/types and go/ast say of a program. Its maps go by the names that the linker gives.
type programSource struct {
	fset  *token.FileSet
	sizes types.Sizes
	info  types.Info

	prefixes  []string                     // see linkerPrefix
	functions map[string][]*sourceFunction // the instances of a generic function share a name without arguments
	types     map[string]*types.TypeName   // a type of a function has its number, as in main.t·1; a shape goes by its hash
	variables map[string][]*types.Var      // several packages may declare one, by //go:linkname
	assembled map[string]bool              // the variables that assembly defines, for which Go writes no DWARF
	withLoops map[string]bool              // the own names of the functions that have a loop over an iterator
	nested    map[string][]*sourceFunction // by file:line
}

// A sourceFunction is a declared function, a function literal, or a statement that the compiler turns into a function.
type sourceFunction struct {
	rule      string // what kind of thing it is, if it is not declared
	node      ast.Node
	captured  map[string]types.Type // for a literal that is called in place, the variables that it uses from outside
	at        token.Position
	signature *types.Signature
	outer     *types.Func // the declared function that is or holds it; nil in the value of a variable
}

type importerFunc func(path string) *types.Package

func (find importerFunc) Import(path string) (*types.Package, error) { return find(path), nil }

// readSource checks the types of the packages in listing, which is what "go list -deps -compiled -json" prints.
func readSource(t *testing.T, listing, arch string) *programSource {
	s := &programSource{
		fset: token.NewFileSet(), sizes: types.SizesFor("gc", arch),
		functions: map[string][]*sourceFunction{}, nested: map[string][]*sourceFunction{}, withLoops: map[string]bool{},
		types: map[string]*types.TypeName{}, variables: map[string][]*types.Var{}, assembled: map[string]bool{},
	}
	packages := map[string]*types.Package{"unsafe": types.Unsafe}
	for decoder := json.NewDecoder(strings.NewReader(listing)); decoder.More(); {
		var listed struct {
			ImportPath, Name, Dir   string
			CompiledGoFiles, SFiles []string
			ImportMap               map[string]string
		}
		if err := decoder.Decode(&listed); err != nil {
			t.Fatal(err)
		}
		if listed.ImportPath == "unsafe" {
			continue
		}
		var files []*ast.File
		for _, name := range listed.CompiledGoFiles {
			if !filepath.IsAbs(name) {
				name = filepath.Join(listed.Dir, name)
			}
			text := must(os.ReadFile(name))
			if filepath.Ext(name) != ".go" { // cgo's output, in the build cache; all but one such file have a //line directive
				name = "_cgo_gotypes.go"
			}
			files = append(files, must(parser.ParseFile(s.fset, name, text, parser.ParseComments|parser.SkipObjectResolution)))
		}
		path := listed.ImportPath
		if listed.Name == "main" {
			path = "main"
		}
		s.info = types.Info{
			Types: map[ast.Expr]types.TypeAndValue{}, Instances: map[*ast.Ident]types.Instance{},
			Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
		}
		config := types.Config{Sizes: s.sizes, Importer: importerFunc(func(path string) *types.Package {
			return packages[cmp.Or(listed.ImportMap[path], path)]
		})}
		packages[path] = must(config.Check(path, s.fset, files, &s.info))
		s.addPackage(packages[path], files)
		for _, name := range listed.SFiles {
			for _, match := range assemblyVariable.FindAllSubmatch(must(os.ReadFile(filepath.Join(listed.Dir, name))), -1) {
				s.assembled[linkerPrefix(packages[path])+string(match[1])] = true
			}
		}
	}
	return s
}

var assemblyVariable = regexp.MustCompile(`GLOBL\s+\w*·(\w+)`)

// linkerPrefix returns what the linker puts before the names of a package.
func linkerPrefix(p *types.Package) string {
	last := strings.LastIndex(p.Path(), "/") + 1
	return p.Path()[:last] + strings.ReplaceAll(p.Path()[last:], ".", "%2e") + "."
}

// qualifier returns what a person writes for p: its name, unless that is the whole path of another package.
func (s *programSource) qualifier(p *types.Package) string {
	if slices.Contains(s.prefixes, p.Name()+".") {
		return p.Path()
	}
	return p.Name()
}

func (s *programSource) addPackage(p *types.Package, files []*ast.File) {
	s.prefixes = append(s.prefixes, linkerPrefix(p))
	linknames := map[string]string{}
	for _, file := range files {
		for _, group := range file.Comments {
			for _, comment := range group.List {
				if words := strings.Fields(comment.Text); len(words) == 3 && words[0] == "//go:linkname" {
					linknames[words[1]] = words[2]
				}
			}
		}
	}
	symbol := func(name string) string { return cmp.Or(linknames[name], linkerPrefix(p)+name) }
	for _, name := range p.Scope().Names() {
		switch object := p.Scope().Lookup(name).(type) {
		case *types.TypeName:
			s.types[linkerPrefix(p)+name] = object
			if shape := (typeSpeller{}).shape(object.Type(), false); hashedShape.MatchString(shape) {
				s.types[shape] = newShape(shape, object.Type())
			}
		case *types.Var:
			s.variables[symbol(name)] = append(s.variables[symbol(name)], object)
		}
	}
	inits, localTypes := 0, 0
	for _, file := range files {
		for _, decl := range file.Decls {
			var outer *types.Func
			if d, ok := decl.(*ast.FuncDecl); ok {
				outer = s.info.Defs[d.Name].(*types.Func)
				name := d.Name.Name
				if receiver := outer.Signature().Recv(); receiver != nil {
					if pointer, ok := types.Unalias(receiver.Type()).(*types.Pointer); ok {
						name = "(*" + types.Unalias(pointer.Elem()).(*types.Named).Obj().Name() + ")." + name
					} else {
						name = types.Unalias(receiver.Type()).(*types.Named).Obj().Name() + "." + name
					}
				} else if name == "init" {
					name, inits = "init."+strconv.Itoa(inits), inits+1
				}
				f := &sourceFunction{node: d, at: s.fset.Position(d.Name.Pos()), signature: outer.Signature(), outer: outer}
				s.functions[symbol(name)] = append(s.functions[symbol(name)], f)
			}
			ast.Inspect(decl, func(node ast.Node) bool {
				if spec, ok := node.(*ast.TypeSpec); ok && !spec.Assign.IsValid() {
					if object := s.info.Defs[spec.Name].(*types.TypeName); object.Parent() != p.Scope() && object.Name() != "_" {
						localTypes++
						s.types[fmt.Sprintf("%s%s·%d", linkerPrefix(p), object.Name(), localTypes)] = object
					}
				}
				s.addNested(node, outer)
				return true
			})
		}
	}
}

// addNested adds node if the compiler may make a function of it.
func (s *programSource) addNested(node ast.Node, outer *types.Func) {
	f := &sourceFunction{node: node, outer: outer}
	switch node := node.(type) {
	case *ast.FuncLit:
		f.rule, f.signature = "function literal", s.info.TypeOf(node).(*types.Signature)
	case *ast.CallExpr:
		literal, ok := ast.Unparen(node.Fun).(*ast.FuncLit)
		if !ok {
			return
		}
		f.rule, f.node, f.signature = "function literal", literal, s.info.TypeOf(literal).(*types.Signature)
		f.captured = map[string]types.Type{}
		for inner := range ast.Preorder(literal) {
			id, _ := inner.(*ast.Ident)
			if v, ok := s.info.Uses[id].(*types.Var); ok && v.Pos() < literal.Pos() && !v.IsField() {
				f.captured[v.Name()], f.captured["&"+v.Name()] = v.Type(), types.NewPointer(v.Type())
			}
		}
	case *ast.Ident: // a generic function that is used as a value
		signature, ok := s.info.Instances[node].Type.(*types.Signature)
		if !ok {
			return
		}
		f.rule, f.signature = "function literal", signature
	case *ast.SelectorExpr: // a method of a generic type that is used as a value
		method, ok := s.info.Uses[node.Sel].(*types.Func)
		if !ok || method.Origin().Signature().RecvTypeParams() == nil {
			return
		}
		unnamed := func(list *types.Tuple) (variables []*types.Var) {
			for v := range list.Variables() {
				variables = append(variables, types.NewParam(0, nil, "", v.Type()))
			}
			return variables
		}
		parameters, results := unnamed(method.Signature().Params()), unnamed(method.Signature().Results())
		f.rule, f.signature = "function literal", types.NewSignatureType(nil, nil, nil, types.NewTuple(parameters...), types.NewTuple(results...), false)
	case *ast.GoStmt:
		f.rule, f.signature = "go statement", new(types.Signature)
	case *ast.DeferStmt:
		f.rule, f.signature = "defer statement", new(types.Signature)
	case *ast.ValueSpec:
		f.rule, f.signature = "initialiser", new(types.Signature)
	case *ast.RangeStmt:
		iterator, ok := s.info.TypeOf(node.X).Underlying().(*types.Signature)
		if !ok {
			return
		}
		if outer != nil {
			s.withLoops[outer.Name()] = true
		}
		yield := iterator.Params().At(0).Type().Underlying().(*types.Signature)
		var variables []*types.Var
		for i, variable := range []ast.Expr{node.Key, node.Value}[:yield.Params().Len()] {
			name := ""
			if id, ok := variable.(*ast.Ident); ok && node.Tok == token.DEFINE {
				name = id.Name
			}
			variables = append(variables, types.NewParam(0, nil, name, yield.Params().At(i).Type()))
		}
		f.rule, f.signature = "loop body", types.NewSignatureType(nil, nil, nil, types.NewTuple(variables...), yield.Results(), false)
	default:
		return
	}
	f.at = s.fset.Position(f.node.Pos())
	key := fmt.Sprintf("%s:%d", f.at.Filename, f.at.Line)
	s.nested[key] = append(s.nested[key], f)
}

// A typeSpeller writes types as Go's compiler names them, but for the numbers of local types. Its elements
// stand for the type parameters with their index.
type typeSpeller []string

var noise = regexp.MustCompile(`noalg\.|·\d+|[^ ]+ = |[^ ]+\.(_ )`)

// withoutNoise removes what typeNamed does not keep of a name: the mark of a type that has no equality function, the
// numbers of local types, the names of embedded fields, and the packages of blank fields.
func withoutNoise(name string) string { return noise.ReplaceAllString(name, "$1") }

// plain is spell without noise.
func (s typeSpeller) plain(t types.Type) string { return withoutNoise(s.spell(t)) }

func (s typeSpeller) spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Basic:
		return types.Typ[t.Kind()].String()
	case *types.TypeParam:
		if t.Index() >= len(s) {
			return t.String()
		}
		return s[t.Index()]
	case *types.Named:
		name := t.Obj().Name()
		if t.Obj().Pkg() != nil {
			name = linkerPrefix(t.Obj().Pkg()) + name
		}
		if arguments := s.arguments(t); len(arguments) > 0 {
			name += "[" + strings.Join(arguments, ",") + "]"
		}
		return name
	case *types.Pointer:
		return "*" + s.spell(t.Elem())
	case *types.Slice:
		return "[]" + s.spell(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), s.spell(t.Elem()))
	case *types.Map:
		return "map[" + s.spell(t.Key()) + "]" + s.spell(t.Elem())
	case *types.Chan:
		return [...]string{types.SendRecv: "chan ", types.SendOnly: "chan<- ", types.RecvOnly: "<-chan "}[t.Dir()] + s.spell(t.Elem())
	case *types.Signature:
		return "func" + s.signature(t)
	case *types.Struct:
		var fields []string
		for i := range t.NumFields() {
			text := s.spell(t.Field(i).Type())
			if !t.Field(i).Embedded() {
				text = memberName(t.Field(i)) + " " + text
			} else if !strings.HasSuffix(text, "."+t.Field(i).Name()) { // an instance or an alias
				text = memberName(t.Field(i)) + " = " + text
			}
			if t.Tag(i) != "" {
				text += " " + strconv.Quote(t.Tag(i))
			}
			fields = append(fields, text)
		}
		return "struct " + braces(fields)
	case *types.Interface:
		var exported, others []string
		for m := range t.Methods() {
			list := &others
			if m.Exported() && !strings.Contains(m.Name(), ".") {
				list = &exported
			}
			*list = append(*list, memberName(m)+s.signature(m.Signature()))
		}
		return "interface " + braces(slices.Concat(exported, others))
	}
	panic(t)
}

// arguments spells the type arguments of t. If putting in s gives one of them a shape, all are replaced with their shapes.
func (s typeSpeller) arguments(t *types.Named) (arguments typeSpeller) {
	for argument := range t.TypeArgs().Types() {
		arguments = append(arguments, s.spell(argument))
	}
	if len(s) > 0 && strings.Contains(strings.Join(arguments, ","), shapePrefix) {
		for i := range arguments {
			arguments[i] = s.shape(t.TypeArgs().At(i), t.TypeParams().At(i).Underlying().(*types.Interface).IsMethodSet())
		}
	}
	if p := t.Obj().Pkg(); p != nil && t.Obj().Parent() != p.Scope() { // a function's type has the function's arguments
		return slices.Concat(s, arguments)
	}
	return arguments
}

// A shape is the type for which the compiler makes one body of generic code, shared by all the type arguments that have
// the same underlying type. Its name is shapePrefix and that type, or a hash if the type is longer than longestShape.
const (
	shapePrefix  = "go.shape."
	longestShape = 500
)

var hashedShape = regexp.MustCompile(`^go\.shape\.[0-9a-f]{64}$`)

func hashShape(underlying string) string {
	sum := sha256.Sum256([]byte(underlying))
	sum[0] = ^sum[0] // as in cmd/internal/hash
	return fmt.Sprintf("%s%x", shapePrefix, sum)
}

func newShape(name string, t types.Type) *types.TypeName {
	return types.NewNamed(types.NewTypeName(0, nil, name, nil), t.Underlying(), nil).Obj()
}

// shape spells the shape of the type argument t. Pointers share one shape if the constraint asks only for methods.
func (s typeSpeller) shape(t types.Type, onlyMethods bool) string {
	underlying := strings.TrimPrefix(s.spell(t), shapePrefix)
	if named, ok := types.Unalias(t).(*types.Named); ok {
		if named.TypeArgs() != nil && named.TypeArgs().At(0) == named.TypeParams().At(0) {
			return s.spell(t) // inside its own declaration, a type has no underlying type yet
		}
		underlying = s.arguments(named).spell(named.Origin().Underlying())
	}
	if onlyMethods && underlying[0] == '*' {
		if strings.Index(underlying, shapePrefix) > 1 { // it points to a type that is built from a shape
			return s.spell(t)
		}
		underlying = "*uint8"
	}
	if len(underlying) > longestShape {
		return hashShape(underlying)
	}
	return shapePrefix + underlying
}

func braces(items []string) string {
	if len(items) == 0 {
		return "{}"
	}
	return "{ " + strings.Join(items, "; ") + " }"
}

// memberName returns the name of a field or a method as it is written inside the name of a type.
func memberName(o types.Object) string {
	switch {
	case strings.HasPrefix(o.Name(), aliasPrefix):
		return unmangler.Replace(o.Name())
	case o.Exported() || o.Pkg() == nil || o.Pkg().Path() == "":
		return o.Name()
	}
	return linkerPrefix(o.Pkg()) + o.Name()
}

func (s typeSpeller) signature(t *types.Signature) string {
	list := func(variables *types.Tuple) (items []string) {
		for v := range variables.Variables() {
			items = append(items, s.spell(v.Type()))
		}
		return items
	}
	parameters, results := list(t.Params()), list(t.Results())
	if last := len(parameters) - 1; t.Variadic() {
		parameters[last] = "..." + strings.TrimPrefix(parameters[last], "[]")
	}
	text := "(" + strings.Join(parameters, ", ") + ")"
	switch len(results) {
	case 0:
		return text
	case 1:
		return text + " " + results[0]
	}
	return text + " (" + strings.Join(results, ", ") + ")"
}

// A qualified name such as net/http.Header becomes an identifier, so that go/parser can read a type that holds it.
const aliasPrefix = "qǃ"

var (
	qualifiedName = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\.\.\.|\pL[\pL\d_/%-]*\.[\pL_][\pL\d_./%·-]*`)
	unparsable    = regexp.MustCompile(`noalg\.|[^ ]+ = |[^ ]+\.(_ )`)
	localInstance = regexp.MustCompile(`([\w/]+\.\w+)(\[.*\])(·\d+)`) // a type of a generic function
	mangler       = strings.NewReplacer(".", "ǀ", "/", "ǁ", "%", "ǂ", "-", "ʻ", "·", "ʼ")
	unmangler     = strings.NewReplacer(aliasPrefix, "", "ǀ", ".", "ǁ", "/", "ǂ", "%", "ʻ", "-", "ʼ", "·")
)

// typeNamed returns the type that the compiler gives a name, or nil if the source has none.
func (s *programSource) typeNamed(name string) types.Type {
	if object := s.types[name]; object != nil {
		return object.Type()
	}
	if rest, ok := strings.CutPrefix(name, "noalg.*"); ok {
		return types.NewPointer(s.typeNamed("noalg." + rest))
	}
	if rest, ok := strings.CutPrefix(name, "noalg.map.group["); ok {
		return s.groupOf(s.typeNamed("map[" + rest).(*types.Map))
	}
	if parts := localInstance.FindStringSubmatch(name); parts != nil && s.types[parts[1]+parts[3]] != nil {
		_, arguments := cutArguments(parts[2])
		name = strings.Replace(name, parts[0], typeSpeller(arguments).spell(s.types[parts[1]+parts[3]].Type().Underlying()), 1)
	}
	p := types.NewPackage("", "p")
	text := qualifiedName.ReplaceAllStringFunc(unparsable.ReplaceAllString(s.declareShapes(name), "$1"), func(word string) string {
		if word[0] == '"' || word == "..." {
			return word
		}
		alias := aliasPrefix + mangler.Replace(word)
		if object := s.types[word]; object != nil {
			p.Scope().Insert(types.NewTypeName(0, p, alias, object.Type()))
		} else if word == "unsafe.Pointer" {
			p.Scope().Insert(types.NewTypeName(0, p, alias, types.Typ[types.UnsafePointer]))
		}
		return alias
	})
	file, err := parser.ParseFile(s.fset, "", "package p; var v "+text, 0)
	if err != nil {
		return nil
	}
	sound := true
	config := types.Config{Error: func(err error) { sound = sound && err.(types.Error).Soft }} // a shape need not satisfy a constraint
	if _ = types.NewChecker(&config, s.fset, p, nil).Files([]*ast.File{file}); !sound {
		return nil
	}
	return p.Scope().Lookup("v").Type()
}

// declareShapes adds the shapes in a type's name to s.types, and returns the name with a hash in place of each.
func (s *programSource) declareShapes(name string) string {
	before, rest, found := strings.Cut(name, shapePrefix)
	if !found {
		return name
	}
	end := 0
	for end < len(rest) && !(strings.Contains(`,;"])}`, rest[end:end+1]) && isBalanced(rest[:end])) {
		end++
	}
	underlying := strings.TrimSpace(rest[:end])
	key := shapePrefix + underlying
	if !hashedShape.MatchString(key) {
		key = hashShape(underlying)
		if t := s.typeNamed(underlying); t != nil {
			s.types[key] = newShape(shapePrefix+underlying, t)
		}
	}
	return before + key + s.declareShapes(rest[len(underlying):])
}

// groupOf returns the struct in which a map keeps eight entries. The source has it only as a comment, in
// internal/runtime/maps/group.go.
func (s *programSource) groupOf(m *types.Map) types.Type {
	pair := func(a string, first types.Type, b string, second types.Type) types.Type {
		return types.NewStruct([]*types.Var{types.NewField(0, nil, a, first, false), types.NewField(0, nil, b, second, false)}, nil)
	}
	stored := func(t types.Type) types.Type {
		if s.sizes.Sizeof(t) > 128 {
			return types.NewPointer(t)
		}
		return t
	}
	return pair("ctrl", types.Typ[types.Uint64], "slots", types.NewArray(pair("key", stored(m.Key()), "elem", stored(m.Elem())), 8))
}
