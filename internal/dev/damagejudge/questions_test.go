package damagejudge

import (
	"context"
	"debug/dwarf"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/file/locate"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/verify"
	"github.com/dwarfdump/dwarfdump/loader"
)

// A question asks a file one thing, and returns the answer as text.
type question struct {
	name string
	ask  func(*loader.File) (string, error)
}

// describe returns an answer as text. That something is not found is an answer too, since it says nothing of damage.
func describe[T any](answer T, err error) (string, error) {
	if errors.Is(err, loader.ErrNotFound) {
		return "not found", nil
	}
	encoded, _ := json.Marshal(answer)
	return string(encoded), err
}

// describeAll returns a line for each item, as show describes it.
func describeAll[T any](items iter.Seq2[T, error], show func(T, error) (string, error)) (string, error) {
	var all strings.Builder
	for item, err := range items {
		line, err := show(item, err)
		if err != nil {
			return "", err
		}
		fmt.Fprintln(&all, line)
	}
	return all.String(), nil
}

// describeTree returns the tags of e's descendants, the ranges of their code and their locations.
func describeTree(e loader.Entry, err error) (string, error) {
	if err != nil {
		return "", err
	}
	name, nameErr := e.Name()
	ranges, rangesErr := describe(e.Ranges())
	locations, locationsErr := describe(e.Locations(dwarf.AttrLocation))
	children, err := describeAll(e.Children(), describeTree)
	return fmt.Sprintln(e.Tag(), name, ranges, locations) + children, errors.Join(nameErr, rangesErr, locationsErr, err)
}

// spread returns at most count of the items, evenly spaced.
func spread[T any](items []T, count int) (some []T) {
	for part := range slices.Chunk(items, len(items)/count+1) {
		some = append(some, part[0])
	}
	return some
}

func ask[A, T any](questions []question, name string, arguments []A, method func(*loader.File, A) (T, error)) []question {
	for _, argument := range arguments {
		questions = append(questions, question{fmt.Sprintf("%s(%v)", name, argument),
			func(f *loader.File) (string, error) { return describe(method(f, argument)) }})
	}
	return questions
}

// questionsFor returns the questions about the addresses and names of a sound file. The listings of a large program
// would take most of the time, so they are left out.
func questionsFor(sound *loader.File, large bool) (questions []question) {
	var code, data []loader.Address
	var functions, types []string
	for r := range sound.FrameRanges() {
		code = append(code, r.Start)
	}
	for fn := range sound.Functions() {
		functions = append(functions, fn.Name)
	}
	for v := range sound.Globals() {
		data = append(data, v.Location.Address)
	}
	everything := func(string) bool { return true }
	for l := range sound.LayoutsMatching(everything) {
		if l != nil && l.Name != "" {
			types = append(types, l.Name)
		}
	}
	functions = spread(functions, 5)
	questions = ask(questions, "Frames", spread(code, 100), (*loader.File).FramesAt)
	questions = ask(questions, "Variables", spread(code, 40), (*loader.File).VariablesAt)
	questions = ask(questions, "Unwind", spread(code, 40), func(f *loader.File, at loader.Address) (row loader.UnwindRow, err error) {
		return row, f.Unwind(at, &row)
	})
	questions = ask(questions, "GlobalAt", spread(data, 5), (*loader.File).GlobalAt)
	questions = ask(questions, "FunctionsNamed", functions, (*loader.File).FunctionsNamed)
	questions = ask(questions, "Layouts", spread(types, 5), (*loader.File).Layouts)
	questions = ask(questions, "Lookup", functions, func(f *loader.File, name string) (trees []string, err error) {
		entries, err := f.Lookup(name)
		for _, e := range entries {
			tree, treeErr := describeTree(e, nil)
			trees, err = append(trees, tree), errors.Join(err, treeErr)
		}
		return trees, err
	})
	if large {
		return questions
	}
	questions = ask(questions, "InlineSites", []string{"helper12", "helper25"}, (*loader.File).InlineSites)
	questions = ask(questions, "Macros", []string{"LIMIT_13", "LIMIT_28", "__STDC__", "__x86_64__"}, (*loader.File).Macros)
	questions = ask(questions, "Addresses", []int{21, 65, 107}, func(f *loader.File, line int) ([]loader.Address, error) { return f.Addresses("a.c", line) })
	return append(questions,
		question{"Functions", func(f *loader.File) (string, error) { return describeAll(f.Functions(), describe) }},
		question{"FrameRanges", func(f *loader.File) (string, error) { return describeAll(f.FrameRanges(), describe) }},
		question{"Globals", func(f *loader.File) (string, error) { return describeAll(f.Globals(), describe) }},
		question{"UnwindRows", func(f *loader.File) (string, error) { return describeAll(f.UnwindRows(), describe) }},
		question{"LayoutsMatching", func(f *loader.File) (string, error) { return describeAll(f.LayoutsMatching(everything), describe) }},
		question{"Units", func(f *loader.File) (string, error) {
			return describeAll(f.Units(), func(u loader.Unit, err error) (string, error) { return describeTree(u.Root, err) })
		}},
		question{"the Data's entries", func(f *loader.File) (string, error) { return describeData(f, describeEntry) }},
		question{"the Data's ranges", func(f *loader.File) (string, error) { return describeData(f, describeRanges) }},
		question{"the Data's lines", func(f *loader.File) (string, error) { return describeData(f, describeLines) }},
	)
}

// describeData returns what show says of each entry of the Data.
func describeData(f *loader.File, show func(*dwarf.Data, *dwarf.Entry) (string, error)) (string, error) {
	d, err := f.DWARF()
	if err != nil {
		return "", err
	}
	return describeAll(func(yield func(*dwarf.Entry, error) bool) {
		for r := d.Reader(); ; {
			if e, err := r.Next(); e == nil && err == nil || !yield(e, err) {
				return
			}
		}
	}, func(e *dwarf.Entry, err error) (string, error) {
		if err != nil {
			return "", err
		}
		return show(d, e)
	})
}

// describeEntry follows each reference, as a user of the value would.
func describeEntry(d *dwarf.Data, e *dwarf.Entry) (string, error) {
	for _, field := range e.Field {
		if target, ok := field.Val.(dwarf.Offset); ok {
			r := d.Reader()
			r.Seek(max(target, 1)) // Seek takes 0 for the first entry, though a header lies there
			if _, err := r.Next(); err != nil {
				return "", err
			}
		}
	}
	return describe(e, nil)
}

func describeRanges(d *dwarf.Data, e *dwarf.Entry) (string, error) { return describe(d.Ranges(e)) }

func describeLines(d *dwarf.Data, e *dwarf.Entry) (string, error) {
	r, err := d.LineReader(e)
	var rows []dwarf.LineEntry
	for row := (dwarf.LineEntry{}); r != nil && err == nil; rows = append(rows, row) {
		err = r.Next(&row)
	}
	if err == io.EOF {
		err = nil
	}
	return describe(rows, err)
}

// answers asks the questions, and returns the answers that came without an error, and the errors of the others.
func answers(path string, questions []question) (map[string]string, error) {
	f, err := loader.Config{DebugDirs: []string{}}.Open(context.Background(), path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	all, errs := map[string]string{}, map[string]error{}
	for _, q := range questions {
		if answer, err := q.ask(f); err == nil {
			all[q.name] = answer
		} else {
			errs[err.Error()] = fmt.Errorf("%s: %w", q.name, err)
		}
	}
	return all, errors.Join(slices.Collect(maps.Values(errs))...)
}

func openProgram(path string) (*program.Program, error) {
	return program.Open(context.Background(), path, program.Options{Options: locate.Options{DebugDirs: []string{}}})
}

// findings returns what --verify prints of a file, which is nothing if the file is sound.
func findings(path string) string {
	p, err := openProgram(path)
	if err != nil {
		return err.Error()
	}
	defer p.Close()
	var out strings.Builder
	w := text.NewWriter(&out, false, func(error) {})
	_, err = verify.Check(p.Meter(context.Background()), w, p, verify.Options{JSON: true})
	if err = errors.Join(err, w.Flush()); err != nil {
		return err.Error()
	}
	return out.String()
}
