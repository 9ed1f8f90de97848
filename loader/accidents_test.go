package loader_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/internal/engine"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/loader"
)

// accidentFixtures have one of each way in which bytes reach a query. ACCIDENT_FIXTURES names others.
func accidentFixtures(t *testing.T) []string {
	usual := `^(gcc-cxx-v5-split-types|clang-cxx-v5-dwp-llvm-types-zlib|gcc-c-v5-dwz-distro|clang-c-v5-zstd-obj)$`
	if isRaceBuild() { // it is ten times slower
		usual = `^gcc-c-v5-split-O2$`
	}
	return testenv.Fixtures(t, cmp.Or(os.Getenv("ACCIDENT_FIXTURES"), usual))
}

func isRaceBuild() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// An accident happens at one of the opens and reads that follow its arming.
type accident struct {
	left   atomic.Int64
	happen func() error
}

func (a *accident) intercept() error {
	if a.left.Add(-1) == 0 {
		return a.happen()
	}
	return nil
}

// disarm reports whether the accident has happened.
func (a *accident) disarm() bool { return a.left.Swap(0) <= 0 }

func (a *accident) open(t *testing.T, fixture string) (*loader.File, error) {
	config := engine.Config{DebugDirs: []string{testenv.DebugDir(t, fixture)}}
	options := config.Options()
	options.Intercept = a.intercept
	p, err := program.Open(t.Context(), testenv.Fixture(t, fixture), options)
	if err != nil {
		return nil, err
	}
	return (*loader.File)(engine.NewHandle(context.Background(), config, p)), nil
}

func (a *accident) mustOpen(t *testing.T, fixture string) *loader.File {
	f, err := a.open(t, fixture)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// rightOr returns an error unless each answer is the wanted one, or has an error that matches cause.
func rightOr(cause error, got, want []*apiAnswer) error {
	for i, a := range got {
		excused := cause != nil && slices.ContainsFunc(a.errs, func(err error) bool { return errors.Is(err, cause) })
		if !excused && a.text.String() != want[i].text.String() {
			return fmt.Errorf("call %d gave\n\t%.300q %v\nwant\n\t%.300q", i, a.text.String(), a.errs, want[i].text.String())
		}
	}
	return nil
}

// A trial puts one method of one fixture through an accident.
type trial struct {
	fixture string
	methods []apiMethod
	want    [][]*apiAnswer // by method
	index   int
}

func eachTrial(t *testing.T, run func(*testing.T, trial)) {
	for _, fixture := range accidentFixtures(t) {
		sound := openFixtureCase(t, fixture)
		tr := trial{fixture: fixture, methods: apiMethods(t, sound)}
		for _, m := range tr.methods {
			tr.want = append(tr.want, m.ask(m.receivers(sound)))
		}
		for tr.index = range tr.methods {
			t.Run(fixture+"/"+tr.methods[tr.index].name, func(t *testing.T) { run(t, tr) })
		}
	}
}

func (tr trial) check(cause error, receivers []any) error {
	return rightOr(cause, tr.methods[tr.index].ask(receivers), tr.want[tr.index])
}

// checkUnspoilt asks again, and then asks another method, which may share what the accident left.
func (tr trial) checkUnspoilt(f *loader.File, turn int) error {
	for _, step := range []int{0, 1 + turn*7} {
		tr.index = (tr.index + step) % len(tr.methods)
		m := tr.methods[tr.index]
		if err := tr.check(nil, m.receivers(f)); err != nil {
			return fmt.Errorf("afterwards, %s: %w", m.name, err)
		}
	}
	return nil
}

func TestEveryReadFails(t *testing.T) {
	eachTrial(t, func(t *testing.T, tr trial) {
		a := &accident{happen: func() error { return syscall.EIO }}
		for n, happened := 1, true; happened; n++ {
			f := a.mustOpen(t, tr.fixture)
			receivers := tr.methods[tr.index].receivers(f)
			a.left.Store(int64(n))
			err := tr.check(syscall.EIO, receivers)
			happened = a.disarm()
			err = cmp.Or(err, tr.checkUnspoilt(f, n))
			f.Close()
			if err != nil {
				t.Fatalf("with read %d failing: %v", n, err)
			}
		}
	})
}

func TestEveryReadOfOpenFails(t *testing.T) {
	const kinds = `^gcc-c-v5-(archive(-thin|-bsd)?|buildid|debuglink|dwz-(distro|sup)|(xz|zst|gz|zlibgnu)-obj)$`
	for _, fixture := range testenv.Fixtures(t, kinds) {
		a := &accident{happen: func() error { return syscall.EMFILE }}
		for n, happened := 1, true; happened; n++ {
			a.left.Store(int64(n))
			f, err := a.open(t, fixture)
			happened = a.disarm()
			if err == nil {
				_, err = f.DWARF()
				f.Close()
			}
			if err != nil && !errors.Is(err, syscall.EMFILE) || !happened && (err != nil || n < 4) {
				t.Errorf("%s, with read %d failing: %v", fixture, n, err)
			}
		}
	}
}

// withContext returns receivers whose calls end with ctx, where their type has a way.
func withContext(ctx context.Context, receivers []any) []any {
	receivers = slices.Clone(receivers)
	for i, receiver := range receivers {
		switch r := receiver.(type) {
		case *loader.File:
			receivers[i] = r.WithContext(ctx)
		case loader.Entry:
			receivers[i] = r.WithContext(ctx)
		case loader.Section:
			receivers[i] = r.WithContext(ctx)
		case loader.Function:
			r.Entry = r.Entry.WithContext(ctx)
			receivers[i] = r
		case loader.Type:
			r.Entry = r.WithContext(ctx)
			receivers[i] = r
		}
	}
	return receivers
}

func hasContext(receiver any) bool {
	return reflect.ValueOf(receiver).MethodByName("WithContext").IsValid()
}

func TestEveryCallIsCancelled(t *testing.T) {
	eachTrial(t, func(t *testing.T, tr trial) {
		for n, happened := 1, true; happened; n *= 3 {
			ctx, cancel := context.WithCancel(t.Context())
			a := &accident{happen: func() error { cancel(); return nil }}
			f := a.mustOpen(t, tr.fixture)
			receivers := tr.methods[tr.index].receivers(f)
			cancellable := withContext(ctx, receivers)
			a.left.Store(int64(n))
			answers := tr.methods[tr.index].ask(cancellable)
			happened = a.disarm()
			err := cmp.Or(rightOr(context.Canceled, answers, tr.want[tr.index]), tr.checkUnspoilt(f, n))
			cancel()
			f.Close()
			if err != nil {
				t.Fatalf("cancelled at read %d: %v", n, err)
			}
			if n == 1 && happened && hasContext(receivers[0]) {
				tr.checkRefuses(t, ctx)
			}
		}
	})
}

// checkRefuses checks that a method does not begin to read if its context has already ended.
func (tr trial) checkRefuses(t *testing.T, ended context.Context) {
	a := &accident{happen: func() error { return nil }}
	f := a.mustOpen(t, tr.fixture)
	defer f.Close()
	receivers := withContext(ended, tr.methods[tr.index].receivers(f))
	a.left.Store(1)
	if err := tr.check(context.Canceled, receivers); err != nil {
		t.Error(err)
	}
	if a.disarm() {
		t.Error("it reads although its context has ended")
	}
}

func TestEveryCallAfterClose(t *testing.T) {
	eachTrial(t, func(t *testing.T, tr trial) {
		f := new(accident).mustOpen(t, tr.fixture)
		m := tr.methods[tr.index]
		receivers := m.receivers(f)
		m.ask(receivers) // what has been read makes no difference
		f.Close()
		if err := tr.check(os.ErrClosed, receivers); err != nil {
			t.Fatal(err)
		}
		for _, a := range m.ask(receivers) {
			if len(a.errs) == 0 && !slices.ContainsFunc(receivers, isVoid) {
				t.Fatalf("a closed file answers %.300q", a.text.String())
			}
		}
	})
}

func isVoid(receiver any) bool {
	t, ok := receiver.(loader.Type)
	return ok && t == loader.Type{}
}

func TestHandlesOfOneEntryAreEqual(t *testing.T) {
	for _, fixture := range testenv.Fixtures(t, `(split|dwp|dwz|archive|ldr|mixed).*types|dwz-multi|gcc-cxx-v5-(lto|types)$`) {
		f := openFixtureCase(t, fixture)
		seen := map[loader.Entry]bool{{}: true}
		for _, m := range apiMethods(t, f) {
			for _, a := range m.ask(withContext(t.Context(), m.receivers(f))) {
				for _, e := range a.entries {
					if seen[e] {
						continue
					}
					seen[e] = true
					off, err := e.Offset()
					again, againErr := f.EntryAt(off)
					if again != e {
						t.Errorf("%s: %s gives a %v that is not EntryAt(%#x): %v, %v", fixture, m.name, e.Tag(), off, err, againErr)
					}
				}
			}
		}
		if len(seen) < 10 {
			t.Errorf("%s: only %d entries", fixture, len(seen))
		}
	}
}
