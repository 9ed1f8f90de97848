package object

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"sync"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/file/container"
)

// An Input is what one path holds: an ELF file, or an archive of them. The whole input, and each
// member of an archive, may be compressed with xz, zstd or gzip.
type Input struct {
	Name    string  // for messages
	Files   []*File // one, or the ELF members of the archive
	Archive bool

	options Options
	stored  source // the bytes before any decompression
	closers []func() error
	closing sync.Mutex
}

// Options say how to open an Input.
type Options struct {
	Access   Access
	Ledger   *Ledger    // required with Map
	Dir      WorkingDir // what a relative path counts from
	Budget   *Budget    // nil means the default
	NoSearch bool       // refuse a thin archive, which names its members by path

	// BadMember, if set, is called with the error of each member of an archive whose ELF headers are
	// damaged, and that member is left out. Otherwise such a member fails Open.
	BadMember func(error)
	// Intercept, if set, runs before each open and read, and may fail it. It is for tests.
	Intercept func() error
}

// Open opens the regular file at path. It reads only headers, unless the whole file is compressed or
// Access is ReadWhole. A file of another format gives an error that matches ErrNotELF.
func Open(ctx context.Context, path string, options Options) (*Input, error) {
	in := &Input{Name: path, options: options}
	src, err := in.openSource(path, options.Access)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return in.read(ctx, src, path)
}

// NewInput is Open for an input that is read from r and has no path. It refuses a thin archive, whose
// members are files of their own. Messages call the input by the given name. budget and badMember are as in Options.
func NewInput(ctx context.Context, name string, r io.ReaderAt, size int64, budget *Budget, badMember func(error)) (*Input, error) {
	in := &Input{Name: name, options: Options{Budget: budget, NoSearch: true, BadMember: badMember}}
	var info fs.FileInfo
	if file, ok := r.(*os.File); ok {
		if stat, err := file.Stat(); checkRegular(stat, err) == nil {
			info = stat
		}
	}
	src, err := in.newSource(r, max(size, 0), info)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	in.closers = append(in.closers, src.handle.close)
	return in.read(ctx, src, "")
}

// Close waits for the reads that have begun, and releases descriptors and mappings. Bytes that were
// loaded stay valid, unless they were mapped.
func (in *Input) Close() error {
	in.closing.Lock()
	defer in.closing.Unlock()
	var errs []error
	for _, release := range in.closers {
		errs = append(errs, release())
	}
	in.closers = nil
	return errors.Join(errs...)
}

// read finds the ELF files in src. If it fails, it closes the Input.
func (in *Input) read(ctx context.Context, src source, path string) (*Input, error) {
	if in.options.Budget == nil {
		in.options.Budget = NewBudget(0)
	}
	in.stored = src
	in.options.Budget.addFile(src.size)
	if err := in.readContents(ctx, src, path); err != nil {
		in.Close()
		return nil, err
	}
	return in, nil
}

func (in *Input) readContents(ctx context.Context, src source, path string) error {
	src, head, err := in.decompress(ctx, src, in.Name)
	if err != nil {
		return err
	}
	switch container.Identify(head) {
	case container.ELF:
		f, err := newFile(src, in.Name, path, &in.options)
		in.Files = []*File{f}
		return err
	case container.Archive, container.ThinArchive:
		in.Archive = true
		return in.readMembers(ctx, src, path)
	}
	err = &wire.Error{File: in.Name, Reason: container.Describe(head)}
	if container.IsCutMagic(head) { // damaged ELF, and not another format
		return err
	}
	return notELFError{err, container.Identify(head) == container.GSYM}
}

// ErrNotELF is matched by the error for an input that is neither ELF nor an archive.
var ErrNotELF = errors.New("not an ELF file")

// ErrGSYM is matched, as well as ErrNotELF, by the error for a GSYM file.
var ErrGSYM = errors.New("a GSYM file")

type notELFError struct {
	error
	isGSYM bool
}

func (e notELFError) Unwrap() error { return e.error }
func (e notELFError) Is(target error) bool {
	return target == ErrNotELF || target == ErrGSYM && e.isGSYM
}

// decompress returns the contents of src if that is a compressed file, and otherwise src itself. It
// also returns the first bytes of the result, for container.Identify.
func (in *Input) decompress(ctx context.Context, src source, name string) (source, []byte, error) {
	head := make([]byte, min(src.size, container.HeadSize))
	if err := work.WorstError(ctx.Err(), src.readAt(head, 0)); err != nil {
		return src, nil, fmt.Errorf("%s: %w", name, err)
	}
	kind := container.Identify(head)
	if kind != container.XZ && kind != container.Zstd && kind != container.Gzip {
		return src, head, nil
	}
	budget := in.options.Budget
	stored := src.newReader(ctx)
	data, err := container.Decompress(ctx, kind, stored, budget.left())
	switch {
	case stored.readErr != nil || ctx.Err() != nil: // the decoder may have reported either as damage
		err = work.WorstError(stored.readErr, ctx.Err())
	case errors.Is(err, container.ErrLimit):
		err = budget.Spend(math.MaxUint64) // always fails, with the message that names the limit
	case err != nil:
		return src, nil, &wire.Error{File: name, Reason: err.Error()}
	default:
		err = budget.Spend(uint64(len(data)))
	}
	if err != nil {
		return src, nil, fmt.Errorf("%s: %w", name, err)
	}
	return memorySource(data), data[:min(len(data), container.HeadSize)], nil
}

// memberCost is about how many bytes of memory even an ELF file without sections takes.
const memberCost = 16 << 10

// readMembers adds each ELF member of an archive to in.Files, and skips members of other formats.
func (in *Input) readMembers(ctx context.Context, archive source, path string) error {
	members, err := container.Members(archive.reader, archive.size)
	if err != nil {
		return damageIn(in.Name, err)
	}
	counted := map[string]bool{} // the files of a thin archive that have raised the Budget's default limit
	for _, m := range members {
		name, memberPath := in.Name+"("+m.Name+")", path
		var src source
		switch {
		case !m.External:
			src = archive.slice(m.Offset, m.Size)
		case in.options.NoSearch:
			return fmt.Errorf("%s: a thin archive keeps its members in other files, and opening those is turned off", in.Name)
		default:
			memberPath = in.memberPath(path, m.Name)
			if src, err = in.openSource(memberPath, ReadWhole); err != nil {
				return fmt.Errorf("%s: member %s: %w", in.Name, memberPath, err)
			}
			if !counted[memberPath] {
				counted[memberPath] = true
				in.options.Budget.addFile(src.size)
			}
			// A thin archive can list one file any number of times, and each listing reads the file anew. So
			// each counts against the limit on decompressed bytes.
			if err := in.options.Budget.Spend(uint64(src.size)); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		src, head, err := in.decompress(ctx, src, name)
		if err != nil {
			return err
		}
		if container.Identify(head) != container.ELF {
			continue
		}
		if err := in.options.Budget.Reserve("members", 1, memberCost); err != nil {
			return fmt.Errorf("%s: %w", in.Name, err)
		}
		switch f, err := newFile(src, name, memberPath, &in.options); {
		case err == nil:
			in.Files = append(in.Files, f)
		case in.options.BadMember == nil || work.IsFatal(err):
			return err
		default:
			in.options.BadMember(err)
		}
	}
	return nil
}

// memberPath returns the path of a thin archive's member. A relative name counts from the archive's
// directory. If no such file exists and the archive's path has symbolic links, it counts from the
// directory in which the archive really is.
func (in *Input) memberPath(archive, member string) string {
	if filepath.IsAbs(member) {
		return member
	}
	dir := in.options.Dir
	path := dir.Tidy(Join(Dir(archive), member))
	if _, err := os.Stat(dir.Resolve(path)); !errors.Is(err, fs.ErrNotExist) {
		return path
	}
	real, err := filepath.EvalSymlinks(dir.Resolve(archive))
	if err != nil || real == dir.Resolve(archive) {
		return path
	}
	return dir.Tidy(Join(Dir(real), member))
}

// damageIn returns err as damage in the named file, unless err is transient or says that a limit was
// passed. It is for decoders that read the file themselves, and so may fail in any of these ways.
func damageIn(name string, err error) error {
	if work.IsFatal(err) {
		return fmt.Errorf("%s: %w", name, err)
	}
	return &wire.Error{File: name, Reason: err.Error()}
}
