package namejudge

import (
	"errors"
	"slices"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/cli/symbolize"
	"github.com/dwarfdump/dwarfdump/loader"
)

// mostNames bounds the functions, variables and types that are looked up in one file.
const mostNames = 1000

// spread returns at most mostNames items, from all over a list.
func spread[T any](t *testing.T, items func(func(T, error) bool)) (kept []T) {
	var all []T
	for item, err := range items {
		if errors.Is(err, loader.ErrNoDWARF) {
			return nil
		}
		check(t, err)
		all = append(all, item)
	}
	for i := 0; i < len(all); i += 1 + len(all)/mostNames {
		kept = append(kept, all[i])
	}
	return kept
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, file string) *loader.File {
	f, err := loader.Open(file)
	check(t, err)
	t.Cleanup(func() { f.Close() })
	return f
}

func nameOf(t *testing.T, e loader.Entry) string {
	name, err := e.Name()
	check(t, err)
	return name
}

// judgeRoundTrip types each name that we print for a function, a variable or a type back in.
func judgeRoundTrip(t *testing.T, file string) {
	f, err := loader.Open(file)
	if errors.Is(err, loader.ErrNoDWARF) {
		return
	}
	check(t, err)
	defer f.Close()
	asked := 0
	for _, fn := range spread(t, f.Functions()) {
		if fn.Entry == (loader.Entry{}) {
			continue
		}
		for _, name := range slices.Compact([]string{fn.Name, loader.Demangle(fn.LinkageName, loader.DemangleGNU), fn.LinkageName, nameOf(t, fn.Entry)}) {
			if name == "" {
				continue
			}
			for _, address := range []string{name, name + "+0x1"} {
				if spec, err := symbolize.ParseSpec(address); err != nil || spec.Name != name && spec.Name != "" {
					t.Errorf("as an address, %q does not find its name: got %q, %v", address, spec.Name, err)
				}
			}
			found, err := f.FunctionsNamed(name)
			if asked++; !slices.ContainsFunc(found, func(other loader.Function) bool { return other.Start == fn.Start }) {
				t.Errorf("%q does not find the function %s: got %d others, %.60v", name, fn.LinkageName, len(found), err)
			}
		}
	}
	var entries []loader.Entry
	for _, v := range spread(t, f.Globals()) {
		entries = append(entries, v.Entry)
	}
	for _, typ := range spread(t, f.Types()) {
		entries = append(entries, typ.Entry)
	}
	for _, e := range entries {
		if name := nameOf(t, e); name != "" {
			found, err := f.Lookup(name)
			if asked++; !slices.Contains(found, e) {
				t.Errorf("%q does not find its %v: got %d others, %.60v", name, e.Tag(), len(found), err)
			}
		}
	}
	t.Logf("%d names were typed back in", asked)
}
