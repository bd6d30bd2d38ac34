// Package backup writes a service's data folder to a tar.gz archive while the
// service runs, and restores one.
package backup

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/nestling/nestling/server/store"
)

// root is the data folder's name in an archive.
const root = "data"

// transient matches locks, their leases, and what nestling has not finished writing.
var transient = regexp.MustCompile(`^((run|service|tokens)\.lock(\..*)?|(exports|reserve)\.tmp|lost\+found|\.nestling-(new\.db|scratch-).*|\.nfs[0-9a-f]+|\..*\d{15,})$`)

// Write archives a data folder. After an error, what it wrote fails Check.
func Write(ctx context.Context, out io.Writer, data string, warn func(string)) error {
	scratch, err := os.MkdirTemp("", "nestling-backup")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	zipped, err := gzip.NewWriterLevel(out, gzip.BestSpeed) // Stored doubles hardly shrink.
	if err != nil {
		return err
	}
	w := writer{tar.NewWriter(zipped), scratch, warn}
	if err := w.addFolder(ctx, data, root); err != nil {
		return err
	}
	if err := w.archive.Close(); err != nil {
		return err
	}
	return zipped.Close()
}

type writer struct {
	archive *tar.Writer
	scratch string // Holds the copy of one store at a time.
	warn    func(string)
}

func (w writer) addFolder(ctx context.Context, dir, name string) error {
	entries, err := w.capture(ctx, dir)
	defer closeAll(entries)
	if errors.Is(err, fs.ErrNotExist) && name != root {
		return nil // A run that has just been deleted.
	} else if err != nil {
		return err
	}
	if err := w.archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: 0o700}); err != nil {
		return err
	}
	for _, e := range entries {
		if e.IsDir() {
			err = w.addFolder(ctx, filepath.Join(dir, e.Name()), path.Join(name, e.Name()))
		} else {
			err = w.addFile(e.file, path.Join(name, e.Name()))
		}
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func (w writer) addFile(file *os.File, name string) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if err := w.archive.WriteHeader(&tar.Header{Name: name, Size: info.Size(), Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()}); err != nil {
		return err
	}
	_, err = io.CopyN(w.archive, file, info.Size())
	return err
}

// entry is a folder, or an open file. Nestling replaces all but stores by
// renaming, so an open file keeps the content that it had.
type entry struct {
	fs.FileInfo
	file *os.File
}

func closeAll(entries []entry) {
	for _, e := range entries {
		if e.file != nil {
			e.file.Close()
		}
	}
}

// capture gives a folder's files as they were at one moment, so that a run's state, store
// and outputs agree. That is so if no other file changed while the store was copied.
func (w writer) capture(ctx context.Context, dir string) ([]entry, error) {
	const tries = 20
	for range tries {
		entries, err := openAll(dir)
		i := slices.IndexFunc(entries, func(e entry) bool { return e.Name() == store.FileName })
		if err != nil || i < 0 {
			return entries, err
		}
		switch err := store.Copy(ctx, dir, w.scratch); {
		case errors.Is(err, store.ErrNoRun): // The list below shows that it has gone.
		case store.IsDamage(err):
			w.warn(fmt.Sprintf("the store in %s is damaged, and goes into the backup as it is", dir))
			entries[i].file, err = os.Open(filepath.Join(dir, store.FileName))
			return entries, err
		case err != nil:
			return entries, fmt.Errorf("%w; a backup needs room in %s, or $TMPDIR, for the largest store", err, os.TempDir())
		}
		after, err := list(dir)
		if err == nil && slices.EqualFunc(entries, after, unchanged) {
			entries[i].file, err = os.Open(filepath.Join(w.scratch, store.FileName))
			return entries, err
		}
		closeAll(entries)
	}
	return nil, fmt.Errorf("the files in %s keep changing; try again, or cancel that run", dir)
}

func unchanged(a, b entry) bool {
	return a.Name() == b.Name() && (a.IsDir() || a.Name() == store.FileName || os.SameFile(a.FileInfo, b.FileInfo) && a.ModTime().Equal(b.ModTime()))
}

// openAll leaves the store alone, since closing a file drops this process's locks on it.
func openAll(dir string) (opened []entry, err error) {
	entries, err := list(dir)
	for _, e := range entries {
		if !e.IsDir() && e.Name() != store.FileName {
			e.file, err = os.Open(filepath.Join(dir, e.Name()))
			if errors.Is(err, fs.ErrNotExist) {
				err = nil
				continue
			} else if err != nil {
				break
			}
		}
		opened = append(opened, e)
	}
	return opened, err
}

// list follows links, since an operator may have moved runs to another disk.
func list(dir string) ([]entry, error) {
	names, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var entries []entry
	for _, name := range names {
		if transient.MatchString(name.Name()) || strings.HasPrefix(name.Name(), store.FileName+"-") {
			continue
		}
		switch info, err := os.Stat(filepath.Join(dir, name.Name())); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, err
		case info.IsDir() || info.Mode().IsRegular():
			entries = append(entries, entry{FileInfo: info})
		}
	}
	return entries, nil
}
