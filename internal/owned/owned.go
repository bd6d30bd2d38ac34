// Package owned holds the one rule for results on disk: nestling replaces or
// deletes only a file that it wrote for the same run.
//
// A ledger lists a digest of each file that was written for a run. Files are
// known by their content, so a folder can be moved or copied, and a file that
// somebody has edited is theirs from then on.
package owned

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nestling/nestling/internal/atomicfile"
)

const (
	// LedgerName is the name of the ledger in an output folder.
	LedgerName = ".nestling-files"
	// KeptFolder has the files that an output folder held before it had a ledger.
	KeptFolder = "before-upgrade"
)

// ErrForeign is wrapped by the error that refuses to touch somebody else's file.
var ErrForeign = errors.New("nestling did not write it for this run, or it has been edited since")

// Ledger writes and removes the files of one owner, which is usually a run's id.
type Ledger struct {
	path, owner string
	optional    bool // A file is written even if it cannot be recorded.
}

// In is the ledger that an output folder keeps for its own files.
func In(folder, owner string) Ledger {
	return Ledger{path: filepath.Join(folder, LedgerName), owner: owner}
}

// Elsewhere is the ledger for files outside any output folder. It is kept in the
// user's cache, whose loss costs no more than a refusal to replace them.
func Elsewhere(owner string) Ledger {
	cache, err := os.UserCacheDir()
	if err != nil {
		return Ledger{owner: owner, optional: true}
	}
	name := sha256.Sum256([]byte(owner))
	return Ledger{path: filepath.Join(cache, "nestling", "files", hex.EncodeToString(name[:16])), owner: owner, optional: true}
}

// Derived is the ledger for what a command makes of the given files or folders,
// in whichever order they are named.
func Derived(command string, sources ...string) Ledger {
	paths := make([]string, len(sources))
	for i, source := range sources {
		paths[i], _ = filepath.Abs(source) // It fails only with no working folder, and then so does the command.
	}
	slices.Sort(paths)
	return Elsewhere(fmt.Sprintf("%s %q", command, paths))
}

// Within reports whether a path, which need not exist, lies in a folder.
func Within(folder, path string) bool {
	wanted, err := os.Stat(folder)
	if err != nil {
		return false
	}
	for path, _ = filepath.Abs(path); path != filepath.Dir(path); path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, wanted) {
			return true
		}
	}
	return false
}

// File is what should stand at a path. With no Fill, nothing should.
type File struct {
	Path string
	// Fill may ignore write errors, which the writer keeps.
	Fill func(*bufio.Writer) error
}

// Text is a file that holds a string.
func Text(path, text string) File {
	return File{path, func(w *bufio.Writer) error {
		_, err := w.WriteString(text)
		return err
	}}
}

// Copy is a file that holds what the file named source does.
func Copy(path, source string) File {
	return File{path, func(w *bufio.Writer) error {
		file, err := os.Open(source)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = w.ReadFrom(file)
		return err
	}}
}

// Absent says of each path that nothing should stand there.
func Absent(paths ...string) []File {
	files := make([]File, len(paths))
	for i, path := range paths {
		files[i].Path = path
	}
	return files
}

// Check returns an ErrForeign if Write would refuse any of the files.
func (l Ledger) Check(files ...File) error {
	const mostNamed = 30
	var first error
	var others []string
	for _, file := range files {
		switch err := l.check(file); {
		case err == nil:
		case first == nil:
			first = err
		case len(others) < mostNamed:
			others = append(others, file.Path)
		}
	}
	if others != nil {
		return fmt.Errorf("%w\nThe same goes for %s", first, strings.Join(others, ", "))
	}
	return first
}

func (l Ledger) check(file File) error {
	switch info, err := os.Lstat(file.Path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s exists and is not a regular file: %w; choose another name", file.Path, ErrForeign)
	}
	present, err := l.digest(Copy("", file.Path), io.Discard)
	if err != nil || l.lists(present) {
		return err
	}
	if file.Fill != nil { // To write the same bytes again loses nothing.
		if wanted, err := l.digest(file, io.Discard); err != nil || wanted == present {
			return err
		}
	}
	return fmt.Errorf("%s is in the way: %w; move or delete it, or choose another place for the output", file.Path, ErrForeign)
}

// Write puts the files in place, each atomically. If one is refused, none is changed.
func (l Ledger) Write(files ...File) error {
	if err := l.Check(files...); err != nil {
		return err
	}
	var failures []error
	for _, file := range files {
		failures = append(failures, l.write(file))
	}
	return errors.Join(failures...)
}

func (l Ledger) write(file File) error {
	if file.Fill == nil {
		return atomicfile.Remove(file.Path)
	}
	return atomicfile.Write(file.Path, func(w *bufio.Writer) error {
		digest, err := l.digest(file, w)
		if err != nil || l.lists(digest) {
			return err
		}
		// Recorded before the file has its name, so that a kill leaves no stranger.
		if err := l.record(digest); !l.optional {
			return err
		}
		return nil
	})
}

// Start makes the ledger if there is none, and counts the given files as the
// owner's if so. That is how a run that was stored without a ledger gets one. Nothing
// shows whether somebody has edited those files, so a copy of each is kept in KeptFolder.
func (l Ledger) Start(earlier ...string) error {
	if _, err := os.Stat(l.path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var digests []string
	for _, path := range earlier {
		if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		digest, err := l.digest(Copy("", path), io.Discard)
		if err != nil {
			return err
		}
		if err := l.keep(path); err != nil {
			return err
		}
		digests = append(digests, digest)
	}
	return l.record(digests...)
}

// keep links a file where it can, which takes no room until the file is replaced.
func (l Ledger) keep(path string) error {
	folder := filepath.Dir(l.path)
	name, err := filepath.Rel(folder, path)
	if err != nil || !filepath.IsLocal(name) {
		name = filepath.Base(path)
	}
	kept := filepath.Join(folder, KeptFolder, name)
	if err := os.MkdirAll(filepath.Dir(kept), 0o777); err != nil {
		return err
	}
	if err := os.Link(path, kept); err == nil || errors.Is(err, fs.ErrExist) {
		return nil
	}
	return atomicfile.Write(kept, Copy("", path).Fill)
}

// digest covers the owner too, so one ledger can serve a folder's runs in turn.
// The file's content is also written to also.
func (l Ledger) digest(file File, also io.Writer) (string, error) {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q", l.owner)
	buffer := bufio.NewWriterSize(io.MultiWriter(hash, also), 1<<16)
	err := errors.Join(file.Fill(buffer), buffer.Flush())
	return hex.EncodeToString(hash.Sum(nil)[:16]), err
}

func (l Ledger) lists(digest string) bool {
	data, _ := os.ReadFile(l.path) // A ledger that cannot be read vouches for nothing.
	return strings.Contains(string(data), digest)
}

// record appends, so that a run and an export of it can both write at once.
func (l Ledger) record(digests ...string) error {
	if err := os.MkdirAll(filepath.Dir(l.path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	if len(digests) > 0 {
		_, err = file.WriteString(strings.Join(digests, "\n") + "\n")
	}
	return errors.Join(err, file.Close())
}
