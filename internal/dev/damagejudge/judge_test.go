package damagejudge

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/loader"
)

// The least and the most zeros of one hole.
const leastZeros, mostZeros = 8, 4096

// A subject is a sound build, with its answers.
type subject struct {
	dir       string
	files     map[string][]byte // the input and its companions, by name
	numbers   map[string][]number
	large     bool
	questions []question
	want      map[string]string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newSubject makes a build, and checks that nothing raises a false alarm about it.
func newSubject(t *testing.T, b build) *subject {
	s := &subject{dir: testenv.Build(t, prelude+b.script, sources, tools...), files: map[string][]byte{}}
	input := filepath.Join(s.dir, "input")
	s.numbers = numbersOf(input)
	for name := range s.numbers {
		s.files[name] = must(os.ReadFile(filepath.Join(s.dir, name)))
	}
	f := must(loader.Open(input))
	defer f.Close()
	s.large = len(s.files["input"]) > 1<<20
	s.questions = questionsFor(f, s.large)
	var err error
	if s.want, err = answers(input, s.questions); err != nil {
		t.Fatalf("the sound file gives errors: %v", err)
	}
	if found := findings(input); found != "" {
		t.Fatalf("the sound file has findings: %s", found)
	}
	return s
}

// isTarget reports whether a section is debug information, or the relocations of such a section.
func isTarget(s *elf.Section) bool {
	return s.Size >= leastZeros && s.Name != ".debug_gdb_scripts" && (strings.Contains(s.Name, ".debug_") || strings.HasSuffix(s.Name, ".eh_frame") || s.Name == ".gdb_index")
}

// Each seed makes one hole in each section of each build, and judges each hole alone.
func TestZerosGiveTheSameAnswerOrAnError(t *testing.T) {
	for _, b := range builds {
		t.Run(b.name, func(t *testing.T) {
			t.Parallel()
			s := newSubject(t, b)
			s.judge(t, s.placeHoles(rareHoles[b.name]))
			testenv.Seeded(t, 3, func(t *testing.T, random *rand.Rand) { s.judge(t, s.randomHoles(random)) })
		})
	}
}

func TestSoundZerosRaiseNoAlarm(t *testing.T) {
	for _, b := range lookalikes {
		t.Run(b.name, func(t *testing.T) {
			t.Parallel()
			if s := newSubject(t, b); !strings.Contains(s.want["Functions"], `"main"`) {
				t.Errorf("the functions are %s", s.want["Functions"])
			}
		})
	}
}

// Random holes seldom spare the offset of a relocation and hit its symbol.
func TestClearedRelocationsOfOffsets(t *testing.T) {
	const offsetSize, infoSize = 8, 8
	s := newSubject(t, build{script: "$gcc -O1 -g3 -c t.c; $clang -c u.c; ld -r t.o u.o -o input"})
	input, sound := filepath.Join(s.dir, "input"), s.files["input"]
	// Each of these relocations gives the offset of abbreviations, of a string or of a line table.
	picked := map[string][]uint64{".rela.debug_info": {0, 1}, ".rela.debug_line": {0}, ".rela.debug_str_offsets": {0}, ".rela.debug_macro": {0}}
	for _, section := range s.parse("input").Sections {
		for _, i := range picked[section.Name] {
			damaged := slices.Clone(sound)
			clear(damaged[section.Offset+i*section.Entsize+offsetSize:][:infoSize])
			if err := os.WriteFile(input, damaged, 0o666); err != nil {
				t.Fatal(err)
			}
			if fault := s.fault(input, func() {}); fault != "" {
				t.Errorf("relocation %d of %s: %s", i, section.Name, fault)
			}
		}
	}
}

// Random holes seldom cover just one expression. The Data holds an expression as bytes, so only the queries can fail.
func TestOverwrittenLocationOfAGlobal(t *testing.T) {
	dir := testenv.Build(t, "gcc -g -no-pie s.c", map[string]string{"s.c": "int lost; int main(void) { return lost; }"}, "gcc")
	input := filepath.Join(dir, "a.out")
	sound := must(loader.Open(input))
	const opAddr = 3
	location := binary.LittleEndian.AppendUint64([]byte{opAddr}, must(sound.Symbols("lost"))[0].Address.Offset)
	sound.Close()
	damaged := bytes.ReplaceAll(must(os.ReadFile(input)), location, make([]byte, len(location)))
	if err := os.WriteFile(input, damaged, 0o666); err != nil {
		t.Fatal(err)
	}
	f := must(loader.Open(input))
	defer f.Close()
	for _, err := range f.Globals() {
		if err != nil {
			return
		}
	}
	t.Error("Globals gives no error")
}

// A hole is size zeros at an offset of the first section of that name.
type hole struct {
	file, section string
	offset, size  uint64
}

// randomHoles returns one hole in each section. Each doubling of a hole's size is as likely as the next.
func (s *subject) randomHoles(random *rand.Rand) map[*elf.Section]hole {
	random = rand.New(rand.NewPCG(random.Uint64(), uint64(len(s.files["input"])))) // or all builds would get like holes
	holes := map[*elf.Section]hole{}
	for _, name := range slices.Sorted(maps.Keys(s.files)) {
		for _, section := range s.parse(name).Sections {
			if isTarget(section) {
				most := float64(min(mostZeros, section.Size))
				size := uint64(leastZeros * math.Pow(most/leastZeros, random.Float64()))
				holes[section] = hole{name, section.Name, random.Uint64N(section.Size - size + 1), size}
			}
		}
	}
	return holes
}

// placeHoles returns those holes that fit their sections, which they may not with other versions of the compilers.
func (s *subject) placeHoles(holes []hole) map[*elf.Section]hole {
	placed := map[*elf.Section]hole{}
	for _, h := range holes {
		if section := s.parse(h.file).Section(h.section); section != nil && h.offset+h.size <= section.Size {
			placed[section] = h
		}
	}
	return placed
}

// parse returns a new elf.File for one of the subject's files.
func (s *subject) parse(name string) *elf.File {
	return must(elf.NewFile(bytes.NewReader(s.files[name])))
}

// judge makes each hole alone in a copy of the subject.
func (s *subject) judge(t *testing.T, holes map[*elf.Section]hole) {
	dir := t.TempDir()
	write := func(name string, contents []byte) {
		if err := os.WriteFile(filepath.Join(dir, name), contents, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for name, sound := range s.files {
		write(name, sound)
	}
	excused := 0
	for section, h := range holes {
		sound, numbers := s.files[h.file], s.numbers[h.file]
		start, end := section.Offset+h.offset, section.Offset+h.offset+h.size
		if onlyChangesNumbers(numbers, sound, start, end) {
			excused++
			continue
		}
		damaged := slices.Clone(sound)
		clear(damaged[start:end])
		write(h.file, damaged)
		restore := func() { write(h.file, withValidNumbersRestored(numbers, sound, damaged, start, end)) }
		if fault := s.fault(filepath.Join(dir, "input"), restore); fault != "" {
			t.Errorf("%s: %d zeros at %s+%#x: %s", h.file, h.size, h.section, h.offset, fault)
		}
		write(h.file, sound)
	}
	t.Logf("%d holes judged, %d excused", len(holes)-excused, excused)
}

// fault says what goes wrong with a damaged copy of the subject, or returns "". A wrong answer is excused if it is no longer
// wrong after restoreNumbers.
func (s *subject) fault(input string, restoreNumbers func()) string {
	var faults []string
	if findings(input) == "" {
		faults = append(faults, "--verify finds nothing")
	}
	wrong, got := s.wrongAnswers(input, s.questions)
	if len(wrong) > 0 {
		restoreNumbers()
		wrong, _ = s.wrongAnswers(input, wrong)
	}
	if len(wrong) > 0 {
		first := wrong[0].name
		faults = append(faults, fmt.Sprintf("%d answers are wrong without an error, such as %s\n%s", len(wrong), first, firstDifference(got[first], s.want[first])))
	}
	return strings.Join(faults, "; ")
}

// wrongAnswers returns the questions that input answers wrongly without an error, and all its answers.
func (s *subject) wrongAnswers(input string, questions []question) (wrong []question, got map[string]string) {
	got, _ = answers(input, questions)
	for _, q := range questions {
		if answer, ok := got[q.name]; ok && answer != s.want[q.name] {
			wrong = append(wrong, q)
		}
	}
	return wrong, got
}

func firstDifference(got, want string) string {
	const context = 70
	same := 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	from := max(same-context, 0)
	return fmt.Sprintf(" got: %.*q\nwant: %.*q", 2*context, got[from:], 2*context, want[from:])
}
