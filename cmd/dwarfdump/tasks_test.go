package main

import (
	"slices"
	"strings"
	"testing"
)

// commandLine returns arguments that give the flag a value that it accepts.
func commandLine(f flag) []string {
	if f.value == "" || f.value == "OFFSET" {
		return []string{"--" + f.name}
	}
	values := map[string]string{"TAG": "member", "WHEN": "never"}
	if value, ok := values[f.value]; ok {
		return []string{"--" + f.name + "=" + value}
	}
	return []string{"--" + f.name + "=1"}
}

func TestTableIsConsistent(t *testing.T) {
	names := map[string]bool{}
	for _, f := range new(options).allFlags() {
		if names[f.name] || f.short != "" && names[f.short] {
			t.Errorf("--%s or its letter is defined twice", f.name)
		}
		names[f.name], names[f.short] = true, true
		if !strings.Contains(f.help, f.value) {
			t.Errorf("the help of --%s does not say what %s is", f.name, f.value)
		}
	}
	for i, task := range tasks {
		if task.run == nil || i > 0 && !names[task.name] {
			t.Errorf("%v has no function, or an unknown heading", &task)
		}
		for _, name := range task.takes {
			if !names[name] {
				t.Errorf("%v takes --%s, which is no flag", &task, name)
			}
		}
	}
	for after := range new(options).modifiers() {
		if !names[after] && !slices.Contains(headings, after) {
			t.Errorf("flags are listed after %q, which is neither a task nor a heading", after)
		}
	}
}

// Each task is tried with each flag that chooses no task.
func TestEachFlagIsTakenOrRefusedByName(t *testing.T) {
	forEveryTask := []string{"json", "color", "output", "debug-file", "debug-dir", "split-dir", "no-search",
		"max-bytes", "max-depth", "max-files", "help", "help-hidden", "version", "completion"}
	o := new(options)
	for i := range tasks {
		task, base := &tasks[i], []string{"file"}
		if i > 0 {
			base = append(base, commandLine(o.taskFlag(task))...)
		}
		for _, group := range o.modifiers() {
			for _, f := range group {
				args := slices.Concat(base, commandLine(f))
				// An error of another kind, such as that --layout-diff needs two files, does not count.
				_, err := parse(args)
				refused := err != nil && strings.HasPrefix(err.Error(), "--"+f.name+" cannot be combined with "+task.String()+"; it is for ")
				implied := i == 0 && f.name == "maps" // which chooses --symbolize
				if takes := slices.Contains(task.takes, f.name) || slices.Contains(forEveryTask, f.name) || implied; refused == takes {
					t.Errorf("%q: got the error %v, but the table says that the flag is taken: %v", args, err, takes)
				}
			}
		}
	}
}

// The manuals of the releases describe these command lines, or they mean something to llvm-dwarfdump.
func TestPromisedCommandLinesAreAccepted(t *testing.T) {
	for _, line := range []string{
		"-x -i --layout=.", "--whatis=f -c", "-xi -n f -cp -r 1 --parent-recurse-depth=1 -t member -F",
		"--maps=m", "--maps=m --symbolize=1", "--maps=m --vars=1", "--maps=m --unwind=1", "--maps=m --data=1",
		"--no-demangle --symbolize", "--no-demangle --annotate", "--no-demangle --inlined=f", "--no-demangle --functions",
		"--json --lookup=1 -cp", "--json --signature=1 -cp", "--json --find=f -cp", "--dwo --lookup=1", "--dwo -n f",
		"--verify --quiet", "--verify -v", "--verify --all", "--verify --debug-info --debug-line -F",
		"-n f --debug-info --debug-types --diff", "-n f --all -v", "-u -n f", "--arch=arm64 --verify", "--arch=arm64 --show-sources",
		"--units --regex=false", "--units -x -x=false", "--units=false --explain", "--units --units=false --explain",
	} {
		if _, err := parse(strings.Fields(line)); err != nil {
			t.Errorf("%s: %v", line, err)
		}
	}
}
