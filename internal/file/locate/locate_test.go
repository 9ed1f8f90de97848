package locate

import (
	"context"
	"debug/dwarf"
	"debug/elf"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	dt "github.com/dwarfdump/dwarfdump/internal/dev/dwarftest"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
)

var (
	buildID  = []byte{0xab, 0xcd}
	oneUnit  = dt.Program{Units: []dt.Unit{{Root: dt.E(dwarf.TagCompileUnit)}}}.Build().ELF()
	oneSplit = dt.Program{Units: []dt.Unit{{Type: dt.UnitSplitCompile, ID: 1, Root: dt.E(dwarf.TagCompileUnit)}}}.Build().DWO()
)

// enterTree makes an empty directory the working one, and returns its real path. In it, short is a link to deep/bin.
func enterTree(t *testing.T) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	if err := errors.Join(os.MkdirAll("deep/bin", 0o777), os.Symlink("deep/bin", "short")); err != nil {
		t.Skip(err)
	}
	return dir
}

const maxBytes = 1 << 20

func open(t *testing.T, path string, options Options) (*Finder, *object.File) {
	opening := object.Options{Dir: object.CurrentDir(), Budget: object.NewBudget(maxBytes)}
	in, err := object.Open(t.Context(), path, opening)
	if err != nil {
		t.Fatal(err)
	}
	if options.DebugDirs == nil {
		options.DebugDirs = []string{}
	}
	f := NewFinder(options, opening)
	t.Cleanup(func() {
		in.Close()
		f.Close()
	})
	return f, in.Files[0]
}

func linkedTo(name string, debug dt.ELF) dt.ELF {
	return dt.ELF{}.With(".gnu_debuglink", new(dt.Buf).Str(name).Align(4).U32(crc32.ChecksumIEEE(debug.Bytes())).Bytes)
}

func debugFileOf(t *testing.T, path string, options Options) *Search {
	f, file := open(t, path, options)
	return f.Fetch(t.Context(), f.DebugFile(t.Context(), file))
}

func splitFileOf(t *testing.T, path string, options Options, skeleton Skeleton) *Search {
	f, file := open(t, path, options)
	return f.Splits(file, file).Find(skeleton, func(*object.File) error { return nil })
}

func expectFound(t *testing.T, s *Search, want string) {
	t.Helper()
	if s.Found == nil {
		t.Fatalf("want %s: %v", want, s.Err())
	}
	got, _ := os.Stat(s.Found.Path)
	if wanted, _ := os.Stat(want); !os.SameFile(got, wanted) {
		t.Errorf("found %s, want %s", s.Found.Path, want)
	}
}

// Each file has a decoy where cancelling ".." against "short" would lead.
func TestParentOfASymbolicLink(t *testing.T) {
	dir := enterTree(t)
	for _, parent := range []string{"deep", "."} {
		oneUnit.Write(t, parent+"/x.debug")
		oneSplit.Write(t, parent+"/x.dwo")
	}
	linkedTo("../x.debug", oneUnit).Write(t, "short/x")
	linkedTo("x.debug", oneUnit).Write(t, "deep/y")
	expectFound(t, debugFileOf(t, "short/x", Options{}), "deep/x.debug")
	expectFound(t, debugFileOf(t, "short/../y", Options{}), "deep/x.debug")
	expectFound(t, splitFileOf(t, "short/x", Options{}, Skeleton{Name: "../x.dwo"}), "deep/x.dwo")
	expectFound(t, splitFileOf(t, "deep/y", Options{}, Skeleton{Name: "../x.dwo", CompDir: dir + "/short"}), "deep/x.dwo")
	expectFound(t, splitFileOf(t, "deep/y", Options{}, Skeleton{Name: "../x.dwo", CompDir: dir + "/removed"}), "x.dwo")
}

func TestWorkingDirectoryBehindASymbolicLink(t *testing.T) {
	dir := enterTree(t)
	linkedTo("x.debug", oneUnit).Write(t, "short/x")
	t.Chdir(dir + "/short")
	for i, mirrored := range []string{"/deep/bin", "/short"} {
		debugDir := fmt.Sprint(dir, "/debug", i)
		want := oneUnit.Write(t, debugDir+dir+mirrored+"/x.debug")
		expectFound(t, debugFileOf(t, "x", Options{DebugDirs: []string{debugDir}}), want)
	}
}

func TestPackageInADebugDirectory(t *testing.T) {
	dir := enterTree(t)
	oneUnit.Write(t, "deep/bin/x")
	for i, below := range []string{"/x.dwp", dir + "/deep/bin/x.dwp"} {
		debugDir := fmt.Sprint("debug", i)
		want := oneSplit.Write(t, debugDir+below)
		expectFound(t, splitFileOf(t, "short/x", Options{DebugDirs: []string{debugDir}}, Skeleton{}), want)
	}
}

func TestRefusedIsNotAbsent(t *testing.T) {
	symbols := dt.ELF{Symbols: []elf.Symbol{{Name: "main"}}}
	for name, c := range map[string]struct {
		link             string
		linked, present  dt.ELF
		refused, symbols bool
	}{
		"absent":        {link: "elsewhere", linked: oneUnit},
		"itself":        {link: "x", linked: oneUnit},
		"stale":         {link: "x.debug", linked: oneUnit, present: oneUnit.With(".comment", []byte{1}), refused: true},
		"only symbols":  {link: "x.debug", linked: symbols, present: symbols, symbols: true},
		"stale symbols": {link: "x.debug", linked: oneUnit, present: symbols, refused: true},
	} {
		dir := t.TempDir()
		c.present.Write(t, dir+"/x.debug")
		s := debugFileOf(t, linkedTo(c.link, c.linked).Write(t, dir+"/x"), Options{})
		if !errors.Is(s.Err(), ErrNoDWARF) || s.Refused != c.refused || (s.Symbols != nil) != c.symbols {
			t.Errorf("%s: refused %t, symbols %t: %v", name, s.Refused, s.Symbols != nil, s.Err())
		}
	}
}

func TestOnlyALocalFailureOfFetchEndsTheSearch(t *testing.T) {
	path := dt.ELF{BuildID: buildID}.File(t)
	for failure, ends := range map[error]bool{syscall.EMFILE: true, syscall.ECONNREFUSED: false, context.DeadlineExceeded: false} {
		fetch := func(context.Context, []byte) (string, error) { return "", fmt.Errorf("fetching: %w", failure) }
		err := debugFileOf(t, path, Options{Fetch: fetch}).Err()
		if work.IsTransient(err) != ends || errors.Is(err, failure) != ends || errors.Is(err, ErrNoDWARF) == ends {
			t.Errorf("%v: got %v", failure, err)
		}
	}
}

// In each case one section that the search reads expands past maxBytes.
func TestAPassedLimitEndsTheSearch(t *testing.T) {
	tooLarge := func(file dt.ELF, name string, start []byte) dt.ELF {
		file.Sections = append(slices.Clip(file.Sections), dt.Section{Name: name, Data: append(start, make([]byte, maxBytes)...), Compress: true})
		return file
	}
	debugSup := new(dt.Buf).U16(5).U8(1).Str("").ULEB(2).U8(buildID...).Bytes
	namingSup := oneUnit.With(".gnu_debugaltlink", append([]byte("sup\x00"), buildID...))
	for name, c := range map[string]struct {
		input, sup dt.ELF
		search     func(*Finder, context.Context, *object.File) *Search
	}{
		"debug link":   {tooLarge(dt.ELF{}, ".gnu_debuglink", []byte("sup")), oneUnit, (*Finder).DebugFile},
		"further link": {namingSup, tooLarge(dt.ELF{BuildID: buildID}, ".gnu_debugaltlink", []byte("other")), (*Finder).Supplement},
		"checksum":     {namingSup, tooLarge(oneUnit, ".debug_sup", debugSup), (*Finder).Supplement},
	} {
		dir := t.TempDir()
		c.sup.Write(t, dir+"/sup")
		f, file := open(t, c.input.Write(t, dir+"/x"), Options{})
		if err := c.search(f, t.Context(), file).Err(); !errors.Is(err, work.ErrTooLarge) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestSearchAfterClose(t *testing.T) {
	f, file := open(t, oneUnit.File(t), Options{})
	f.Close()
	if err := f.Splits(file, file).Find(Skeleton{Name: "x.dwo"}, nil).Err(); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("got %v", err)
	}
}

// If the paths cannot be compared, the stripped file must not pass for a debug file that was refused.
func TestFailedStatIsNotARefusal(t *testing.T) {
	path := dt.ELF{BuildID: buildID}.File(t)
	f, file := open(t, path, Options{})
	in, err := f.open(t.Context(), path, DebugFile)
	if err != nil {
		t.Fatal(err)
	}
	if err := f.verifyNotItself(in, file); err != errItself {
		t.Errorf("got %v", err)
	}
	f.Close() // each later stat fails
	if err := f.verifyNotItself(in, file); !work.IsTransient(err) {
		t.Errorf("after Close, got %v", err)
	}
}

func TestFindBuildIDGoesOnPastAWrongCandidate(t *testing.T) {
	const below = "/.build-id/ab/cd.debug"
	for refusal, spoil := range map[string]func(path string) error{
		"its build ID is ffff, not abcd": func(path string) error { return os.WriteFile(path, dt.ELF{BuildID: []byte{0xff, 0xff}}.Bytes(), 0o666) },
		"it has no build ID":             func(path string) error { return os.WriteFile(path, oneUnit.Bytes(), 0o666) },
		"ELF":                            func(path string) error { return os.WriteFile(path, []byte("<html>Not found</html>"), 0o666) },
		"is a directory":                 func(path string) error { return os.Mkdir(path, 0o777) },
		"symbolic links":                 func(path string) error { return os.Symlink(path, path) },
	} {
		bad, good := t.TempDir(), t.TempDir()
		if err := errors.Join(os.MkdirAll(filepath.Dir(bad+below), 0o777), spoil(bad+below)); err != nil {
			t.Fatal(err)
		}
		want := dt.ELF{BuildID: buildID}.Write(t, good+below)
		fetching := func(path string) func(context.Context, []byte) (string, error) {
			return func(context.Context, []byte) (string, error) { return path, nil }
		}
		for _, options := range []Options{{DebugDirs: []string{bad, good}}, {DebugDirs: []string{bad}, Fetch: fetching(want)}} {
			if got, err := FindBuildID(t.Context(), buildID, options, nil); got != want || err != nil {
				t.Errorf("%s: got %q, %v; want %q", refusal, got, err, want)
			}
		}
		for _, options := range []Options{{DebugDirs: []string{bad}}, {DebugDirs: []string{}, Fetch: fetching(bad + below)}} {
			if got, err := FindBuildID(t.Context(), buildID, options, nil); err == nil || !strings.Contains(err.Error(), refusal) {
				t.Errorf("got %q, %v; want the refusal %q", got, err, refusal)
			}
		}
	}
}
