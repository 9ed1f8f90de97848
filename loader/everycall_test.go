package loader_test

import (
	"debug/dwarf"
	"debug/elf"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/loader"
)

// This file finds the methods of the API by reflection, so that a test of every call cannot miss a new one.

// An apiMethod is a method, with the arguments of each call that is made of it.
type apiMethod struct {
	name      string
	receivers func(*loader.File) []any
	method    reflect.Method
	arguments [][]reflect.Value
}

// An apiAnswer is the results of one call, with any iterator run to its end.
type apiAnswer struct {
	text    strings.Builder // all that was returned, but for what an error's message says
	errs    []error
	entries []loader.Entry
	handles []any           // the other values that have methods
	values  []reflect.Value // all that was returned or yielded, and its parts
}

// apiSamples are values that mean something in one fixture.
type apiSamples struct {
	entries   []dwarf.Offset
	addresses []loader.Address
	signature uint64
}

// sampleLines are in an inlined function of a.c, and in a loop of b.c.
var sampleLines = []int{22, 20}

var sampleNames = []string{"compute", "leaf", "Packet", "g_node", "geo::Circle::area", "no_such_name"}

func samplesOf(t *testing.T, f *loader.File) (s apiSamples) {
	for _, name := range []string{"compute", "g_packet", "Packet", "count", "area"} {
		found, _ := f.Lookup(name)
		for _, e := range found[:min(len(found), 1)] {
			off, err := e.Offset()
			if err != nil {
				t.Fatal(err)
			}
			s.entries = append(s.entries, off)
		}
	}
	for i, file := range []string{"a.c", "b.c"} {
		found, _ := f.Addresses(file, sampleLines[i])
		s.addresses = append(s.addresses, found[:min(len(found), 1)]...)
	}
	if len(s.entries) < 3 || len(s.addresses) < 2 {
		t.Fatalf("too few samples: %+v", s)
	}
	for u := range f.Units() {
		s.signature = max(s.signature, u.ID)
	}
	return s
}

// valuesFor returns what to pass for a parameter, or nil if that is not known.
func (s apiSamples) valuesFor(method string, parameter reflect.Type) (values []any) {
	switch reflect.Zero(parameter).Interface().(type) {
	case string:
		switch method {
		case "Addresses":
			return []any{"a.c"}
		case "Member":
			return []any{"at.y"}
		case "MembersAt":
			return []any{"Packet.at.y"}
		}
		return anys(sampleNames)
	case []string:
		return []any{sampleNames}
	case []byte:
		return []any{make([]byte, 8)}
	case int:
		return []any{sampleLines[0]}
	case func(string) bool:
		return []any{func(name string) bool { return strings.Contains(name, "P") }}
	case uint64:
		if method == "TypeBySignature" {
			return []any{s.signature}
		}
		for _, at := range s.addresses {
			values = append(values, at.Offset)
		}
		return values
	case loader.Address:
		return anys(s.addresses)
	case dwarf.Offset:
		return anys(s.entries)
	case dwarf.Attr:
		return []any{dwarf.AttrLocation, dwarf.AttrFrameBase, dwarf.AttrName, dwarf.AttrType, dwarf.AttrDeclFile}
	}
	if parameter.Kind() == reflect.Interface || parameter.Kind() == reflect.Func {
		return nil
	}
	return []any{reflect.Zero(parameter).Interface()}
}

func anys[T any](values []T) (all []any) {
	for _, v := range values {
		all = append(all, v)
	}
	return all
}

// apiMethods lists the methods of File, and of the handles that it gives out.
func apiMethods(t *testing.T, f *loader.File) (methods []apiMethod) {
	samples := samplesOf(t, f)
	entries := func(f *loader.File) (entries []any) { // by offset, so that little has been read
		for _, off := range samples.entries {
			e, _ := f.EntryAt(off)
			entries = append(entries, e)
		}
		return entries
	}
	methods = slices.Concat(
		samples.methodsOf(t, f, entries),
		samples.methodsOf(t, f, func(f *loader.File) []any { return []any{f} }),
		samples.methodsOf(t, f, func(f *loader.File) []any { return anys(f.Sections()) }))
	seen := map[reflect.Type]bool{}
	for _, m := range methods {
		for _, handle := range m.handles(f, nil) {
			if kind := reflect.TypeOf(handle); !seen[kind] {
				seen[kind] = true
				methods = append(methods, samples.methodsOf(t, f, func(f *loader.File) []any { return m.handles(f, kind) })...)
			}
		}
	}
	return methods
}

// handles returns the values with methods that m gives out: all, or a few of one kind.
func (m apiMethod) handles(f *loader.File, kind reflect.Type) (handles []any) {
	const few = 4
	for _, a := range m.ask(m.receivers(f)) {
		for _, handle := range a.handles {
			if kind == nil || reflect.TypeOf(handle) == kind && len(handles) < few {
				handles = append(handles, handle)
			}
		}
	}
	return handles
}

// methodsOf lists the methods that can fail, less those that an embedded Entry brings.
func (s apiSamples) methodsOf(t *testing.T, f *loader.File, receivers func(*loader.File) []any) (methods []apiMethod) {
	kind := reflect.TypeOf(receivers(f)[0])
	for method := range kind.Methods() {
		_, ofEntry := reflect.TypeFor[loader.Entry]().MethodByName(method.Name)
		promoted := ofEntry && kind == reflect.TypeFor[loader.Type]()
		canFail := strings.Contains(method.Type.String(), "error") || method.Name == "Sections"
		if method.Name != "Close" && !promoted && canFail {
			name := strings.TrimPrefix(kind.String(), "*") + "." + method.Name
			methods = append(methods, apiMethod{name, receivers, method, s.argumentsOf(t, method)})
		}
	}
	return methods
}

func (s apiSamples) argumentsOf(t *testing.T, method reflect.Method) [][]reflect.Value {
	calls := [][]reflect.Value{nil}
	for i := 1; i < method.Type.NumIn(); i++ {
		values := s.valuesFor(method.Name, method.Type.In(i))
		if values == nil {
			t.Fatalf("%s takes a %v: teach valuesFor what to pass", method.Name, method.Type.In(i))
		}
		var longer [][]reflect.Value
		for _, call := range calls {
			for _, v := range values {
				longer = append(longer, append(slices.Clone(call), reflect.ValueOf(v)))
			}
		}
		calls = longer
	}
	return calls
}

// ask makes each call of the method.
func (m apiMethod) ask(receivers []any) (answers []*apiAnswer) {
	for _, receiver := range receivers {
		for _, arguments := range m.arguments {
			in := append([]reflect.Value{reflect.ValueOf(receiver)}, arguments...)
			var filled []reflect.Value
			for i, v := range in[1:] {
				switch { // each of these is for the method to fill
				case v.Kind() == reflect.Pointer:
					in[i+1] = reflect.New(v.Type().Elem())
				case v.Type() == reflect.TypeFor[[]byte]():
					in[i+1] = reflect.ValueOf(make([]byte, v.Len()))
				default:
					continue
				}
				filled = append(filled, in[i+1])
			}
			a := new(apiAnswer)
			if m.method.Type.IsVariadic() {
				a.add(m.method.Func.CallSlice(in)...)
			} else {
				a.add(m.method.Func.Call(in)...)
			}
			a.add(filled...)
			answers = append(answers, a)
		}
	}
	return answers
}

func (a *apiAnswer) add(values ...reflect.Value) {
	for _, v := range values {
		a.values = append(a.values, v)
		a.addValue(v)
		a.text.WriteByte(' ')
	}
}

func (a *apiAnswer) addValue(v reflect.Value) {
	switch x := v.Interface().(type) {
	case nil:
		a.text.WriteString("nil")
		return
	case error:
		a.errs = append(a.errs, x)
		fmt.Fprintf(&a.text, "error(not found: %t)", errors.Is(x, loader.ErrNotFound))
		return
	case loader.Entry:
		a.entries = append(a.entries, x)
		fmt.Fprintf(&a.text, "%v@%v", x.Tag(), v.FieldByName("key").FieldByName("Offset"))
		return
	case *dwarf.Data:
		a.addData(x)
		return
	case *elf.File:
		a.addELF(x)
		return
	case []byte:
		a.text.Write(x)
		return
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		if !v.IsNil() {
			a.addValue(v.Elem())
		}
	case reflect.Slice, reflect.Array:
		for _, element := range v.Seq2() {
			a.add(element)
		}
	case reflect.Struct:
		if v.NumMethod() > 0 && !v.IsZero() {
			a.handles = append(a.handles, v.Interface())
		}
		for field, value := range v.Fields() {
			if field.IsExported() {
				a.add(value)
			}
		}
	case reflect.Func:
		if v.Type().CanSeq2() && !v.IsNil() {
			for item, err := range v.Seq2() {
				a.add(item, err)
			}
		}
	default:
		fmt.Fprint(&a.text, v)
	}
}

// addELF reads a few sections, since an elf.File reads only when it is asked to.
func (a *apiAnswer) addELF(file *elf.File) {
	if file == nil {
		return
	}
	symbols, err := file.Symbols()
	a.add(reflect.ValueOf(len(symbols)), reflect.ValueOf(&err).Elem())
	for _, name := range []string{".text", ".debug_info"} {
		if s := file.Section(name); s != nil && s.Type != elf.SHT_NOBITS {
			data, err := s.Data()
			a.add(reflect.ValueOf(data), reflect.ValueOf(&err).Elem())
		}
	}
}

func (a *apiAnswer) addData(data *dwarf.Data) {
	if data == nil {
		return
	}
	for r := data.Reader(); ; {
		e, err := r.Next()
		if e == nil {
			fmt.Fprint(&a.text, err)
			return
		}
		ranges, _ := data.Ranges(e)
		fmt.Fprint(&a.text, e.Offset, e.Val(dwarf.AttrName), ranges)
	}
}
