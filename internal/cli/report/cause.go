package report

// This file tells why debug information is missing. It claims only what the files show.

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/loader"
)

// A cause is one reason that debug information is missing, with what to do about it.
type cause struct {
	id              string // a fixed word, for scripts
	message, remedy string
}

// findCauses returns the reasons why f lacks all or part of its debug information, the most telling first.
// hasServers says that debuginfod is in use.
func findCauses(f *loader.File, name string, searches []loader.Search, hasServers bool) (causes []cause, err error) {
	missing := slices.DeleteFunc(slices.Clone(searches), func(s loader.Search) bool { return s.Found != "" })
	causes = refusalCauses(missing)
	hasUnits := !errors.Is(f.CheckDWARF(), loader.ErrNoDWARF)
	if !hasUnits {
		c, mayBeElsewhere, err := whyNoUnits(f, name, missing)
		if err != nil {
			return causes, err
		}
		if causes = append(causes, c); !mayBeElsewhere {
			return causes, nil
		}
	}
	causes = append(causes, absenceCauses(missing, hasUnits)...)
	causes = append(causes, downloadCauses(missing, hasServers)...)
	if hasUnits {
		c, err := whyIncomplete(f)
		if c != (cause{}) {
			causes = append(causes, c)
		}
		return causes, err
	}
	return causes, nil
}

// These match the texts of loader.Attempt.Refusal.
var (
	isStale     = regexp.MustCompile(`^(its build ID is|its CRC is|it is stale)`).MatchString
	hasNoDWARF  = regexp.MustCompile(`^it has (a symbol table, but )?no debug information`).MatchString
	leadsToNone = regexp.MustCompile(`^(no such file|not a directory|not opened|it is the file itself)`).MatchString
)

// downloadAttempt is the loader.Attempt.Path of a download that failed.
const downloadAttempt = "debuginfod"

var howToProvide = map[loader.Companion]string{
	loader.DebugFile:         "install the debug package of this build, or name its debug file with --debug-file",
	loader.SupplementaryFile: "install the debug package that has the file, or name the directory that holds .dwz with --debug-dir",
	loader.SplitFile:         "name the directory of this build's .dwo or .dwp files with --split-dir, or rebuild the program",
}

// refusalCauses returns a cause for the first file that is of another build, and one for the first that was
// refused for another reason.
func refusalCauses(missing []loader.Search) (causes []cause) {
	for _, s := range missing {
		for _, a := range s.Tried {
			c := cause{"unusable", fmt.Sprintf("the %s %s cannot be used: %s", s.Kind, a.Path, a.Refusal), howToProvide[s.Kind]}
			if isStale(a.Refusal) {
				c.id, c.message = "stale", fmt.Sprintf("the %s %s is stale: it is not of the same build as %s", s.Kind, a.Path, s.For)
			} else if a.Path == downloadAttempt || leadsToNone(a.Refusal) || hasNoDWARF(a.Refusal) {
				continue
			}
			if !slices.ContainsFunc(causes, func(earlier cause) bool { return earlier.id == c.id }) {
				causes = append(causes, c)
			}
		}
	}
	return causes
}

// absenceCauses returns a cause for each kind of companion of which some have no file at all. If the program has no
// units, whyNoUnits speaks of the debug file.
func absenceCauses(missing []loader.Search, hasUnits bool) (causes []cause) {
	for _, kind := range []loader.Companion{loader.DebugFile, loader.SupplementaryFile, loader.SplitFile} {
		absent := slices.DeleteFunc(slices.Clone(missing), func(s loader.Search) bool {
			return s.Kind != kind || refusalCauses([]loader.Search{s}) != nil
		})
		if len(absent) == 0 || kind == loader.DebugFile && !hasUnits {
			continue
		}
		message := fmt.Sprintf("%s keeps debug information in the %s %s, which was not found", absent[0].For, kind, absent[0].Name)
		if len(absent) > 1 {
			message += fmt.Sprintf("; nor were %d more", len(absent)-1)
		}
		causes = append(causes, cause{"missing", message, howToProvide[kind]})
	}
	return causes
}

// downloadCauses says why debuginfod did not supply the first missing file that it could have.
func downloadCauses(missing []loader.Search, hasServers bool) []cause {
	for _, s := range missing {
		switch i := slices.IndexFunc(s.Tried, func(a loader.Attempt) bool { return a.Path == downloadAttempt }); {
		case i >= 0:
			return []cause{{"not_downloaded", fmt.Sprintf("debuginfod did not supply the %s: %s", s.Kind, s.Tried[i].Refusal),
				"check that a server in DEBUGINFOD_URLS has this build, can be reached, and accepts your token"}}
		case !hasServers && s.Kind != loader.SplitFile && s.ID != "":
			return []cause{{"no_servers", "DEBUGINFOD_URLS is not set, so no server was asked for the " + string(s.Kind),
				"if the file comes from a distribution, set DEBUGINFOD_URLS to its debuginfod server"}}
		}
	}
	return nil
}

// goOmitsDWARF matches the linker flags -w and -s in the build settings that Go records. -s implies -w.
var goOmitsDWARF = regexp.MustCompile(`\nbuild\t-ldflags=(?:.*[" ])?--?[ws](?:=(?:1|true))?["\s]`)

// whyNoUnits returns the cause for a file that has no units, and whether a debug file with units may exist.
func whyNoUnits(f *loader.File, name string, missing []loader.Search) (c cause, mayBeElsewhere bool, err error) {
	file, err := f.ELF()
	if errors.Is(err, errors.ErrUnsupported) {
		return cause{"unknown", "no member of " + name + " has debug information: they were compiled without -g or with -flto, or stripped",
			"compile them with -g and without -flto, and do not strip the archive"}, false, nil
	} else if err != nil {
		return c, false, err
	}
	goSettings, goErr := startOf(file, ".go.buildinfo")
	tools, toolsErr := startOf(file, ".comment")
	if err := errors.Join(goErr, toolsErr); err != nil {
		return c, false, fmt.Errorf("%s: %w", name, err)
	}
	rebuild := "compile it with -g, and link it without -s or -S"
	if goSettings != "" {
		rebuild = "build it without -w or -s in -ldflags"
	} else if strings.Contains(tools, "rustc version") {
		rebuild = rustRemedy
	}
	var search loader.Search
	if len(missing) > 0 {
		search = missing[0]
	}
	provide := howToProvide[loader.DebugFile]
	if search.Kind == "" { // nothing identifies the build
		provide = "use the file as it was before stripping"
	}
	hollow := slices.IndexFunc(search.Tried, func(a loader.Attempt) bool { return hasNoDWARF(a.Refusal) })
	switch {
	case goOmitsDWARF.MatchString(goSettings) && !strings.Contains(goSettings, "-w=0") && !strings.Contains(goSettings, "-w=false"):
		return cause{"go_w", name + " was linked with Go's -w, or with -s, which implies it", rebuild}, false, nil
	case file.Section(".gnu.debuglto_.debug_info") != nil:
		return cause{"lto", name + " was compiled with -flto, so its debug information is only completed by the link",
			"ask about the linked program, or compile with -ffat-lto-objects"}, false, nil
	case hollow >= 0:
		return cause{"empty_debug_file", fmt.Sprintf("neither %s nor its debug file %s has debug information: it was compiled without -g, "+
			"or stripped before that file was made", name, search.Tried[hollow].Path), rebuild}, false, nil
	case search.Name != "":
		return cause{"stripped", fmt.Sprintf("%s was stripped, and no debug file %s of its build was found", name, search.Name), provide}, true, nil
	case strings.Contains(goSettings, "\nbuild\t") && !strings.Contains(goSettings, "-trimpath=true"): // that flag hides -ldflags
		return cause{"stripped", name + " records no -w of Go's linker, so it was stripped, or made by go run or go test",
			provide + "; or make it with go build or go test -c"}, true, nil
	case goSettings != "":
		return cause{"unknown", name + " was linked with Go's -w, or stripped; it does not record which", rebuild + ", or " + provide}, true, nil
	case file.SectionByType(elf.SHT_SYMTAB) == nil:
		return cause{"stripped", name + " was stripped; it does not show whether it had debug information before",
			provide + "; or " + rebuild}, true, nil
	}
	symbols, err := file.Symbols()
	if err != nil {
		return c, false, fmt.Errorf("%s: %w", name, err)
	}
	// strip -g removes the symbols that name source files. The linker's -S, eu-strip -g and llvm-strip -g keep them.
	if slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return elf.ST_TYPE(s.Info) == elf.STT_FILE && s.Name != "" }) {
		return cause{"not_compiled", name + " has all its symbols but no debug information: it was compiled without -g, " +
			"unless its debug sections were removed later", rebuild}, false, nil
	}
	return cause{"unknown", name + " has symbols but no debug information: it was stripped of that, as by strip -g, or compiled without -g",
		provide + "; or " + rebuild}, true, nil
}

// startOf returns the start of a section that holds text, or "" if the file does not store it.
func startOf(file *elf.File, name string) (string, error) {
	const enough = 1 << 20
	section := file.Section(name)
	if section == nil || section.Type == elf.SHT_NOBITS {
		return "", nil
	}
	contents, err := io.ReadAll(io.LimitReader(section.Open(), enough))
	return string(contents), err
}
