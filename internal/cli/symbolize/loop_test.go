package symbolize

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/loader"
)

// innermost answers input with a small Protocol, which prints each line's number and innermost function.
func innermost(t *testing.T, m *Module, input string) string {
	var out strings.Builder
	w := text.NewWriter(&out, false, func(error) { out.WriteString("warning\n") })
	err := Protocol[int]{
		Parse: func(line Input) (r Request[int], ok bool) {
			spec, err := ParseSpec(line.Text)
			if r.Data = line.Number; err == nil {
				r.Ask(m, spec)
			}
			return r, !line.IsBlank()
		},
		Print: func(w *text.Writer, r *Request[int], frames []loader.Frame, err error) {
			r.Module.Warn(w, err)
			name := "-"
			if len(frames) > 0 {
				name = frames[0].Function
			}
			w.Printf("%d %s\n", r.Data, name)
		},
	}.Answer(w, nil, strings.NewReader(input))
	if err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// Lookups are sorted by address and spread over the cores, but answers come in the order of the lines.
func TestAnswersKeepTheirOrder(t *testing.T) {
	f, err := loader.Open(testenv.Fixture(t, "gcc-c-v5"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	input := strings.Repeat("cold_path\n\nffff0000\r\ncompute+0x10\rabsent\n", requestsPerJob) +
		strings.Repeat("0", batchBytes+9) + "\ncold_path"
	var want strings.Builder
	n := 0
	for ; n < 5*requestsPerJob; n += 5 {
		fmt.Fprintf(&want, "%d cold_path\n%d -\n%d leaf\n%d -\n", n+1, n+3, n+4, n+5)
	}
	fmt.Fprintf(&want, "%d -\n%d cold_path\n", n+1, n+2)
	if got := innermost(t, &Module{File: f}, input); got != want.String() {
		t.Errorf("got:\n%s", got)
	}
}

func TestKeysAreSorted(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, bits := range []int{0, 1, 12, 13, 64 - batchBits} {
		keys := make([]sortKey, 3*longBatch)
		for i := range keys {
			keys[i] = sortKey(random.Uint64N(1<<bits)<<batchBits | uint64(i))
		}
		if want := slices.Sorted(slices.Values(keys)); !slices.Equal(sorted(keys), want) {
			t.Errorf("keys that differ in %d bits are out of order", bits)
		}
	}
}

func TestAModuleThatIsNotOpenWarnsOnce(t *testing.T) {
	got := innermost(t, &Module{Err: os.ErrNotExist}, "10\n20\n")
	if want := "warning\n1 -\n2 -\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// The first line that fails is the last of its job, and is held up while the next job starts with another.
func TestTheFirstLineThatFailsGivesTheWarning(t *testing.T) {
	m := &Module{Err: os.ErrNotExist}
	var out strings.Builder
	w := text.NewWriter(&out, false, func(err error) { out.WriteString(err.Error()) })
	err := Protocol[int]{
		Parse: func(line Input) (Request[int], bool) { return Request[int]{Data: line.Number}, true },
		Print: func(w *text.Writer, r *Request[int], _ []loader.Frame, _ error) {
			if r.Data == requestsPerJob {
				time.Sleep(50 * time.Millisecond)
			}
			if r.Data >= requestsPerJob {
				m.Warn(w, fmt.Errorf("line %d", r.Data))
			}
		},
	}.Answer(w, nil, strings.NewReader(strings.Repeat("10\n", 2*requestsPerJob)))
	if want := fmt.Sprint("line ", requestsPerJob); out.String() != want || err != nil {
		t.Errorf("got %q, %v; want %q", &out, err, want)
	}
}
