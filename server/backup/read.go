package backup

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nestling/nestling/server/store"
)

// Check reads a whole archive against its checksum, and counts its runs.
func Check(ctx context.Context, in io.Reader) (runs int, err error) {
	return walk(ctx, in, func(string, *tar.Header, io.Reader) error { return nil })
}

// Restore unpacks an archive into a data folder that is absent or empty. Nothing
// gets its name there until the whole archive has passed its check.
func Restore(ctx context.Context, in io.Reader, data string) (runs int, err error) {
	if err := os.MkdirAll(data, 0o700); err != nil {
		return 0, err
	}
	present, err := list(data)
	if err != nil {
		return 0, err
	} else if len(present) > 0 {
		return 0, fmt.Errorf("%s already holds %s, and a restore replaces nothing; restore into an empty folder or a new volume", data, present[0].Name())
	}
	draft, err := os.MkdirTemp(data, ".restoring")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(draft)
	runs, err = walk(ctx, in, func(name string, header *tar.Header, content io.Reader) error {
		return unpack(filepath.Join(draft, name), header, content)
	})
	if err != nil {
		return 0, err
	}
	entries, err := os.ReadDir(draft)
	for _, e := range entries {
		err = errors.Join(err, os.Rename(filepath.Join(draft, e.Name()), filepath.Join(data, e.Name())))
	}
	return runs, err
}

func unpack(path string, header *tar.Header, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, header.FileInfo().Mode().Perm()|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Sync(), file.Close())
}

// walk visits the files of an archive's data folder, by their names within it.
func walk(ctx context.Context, in io.Reader, visit func(string, *tar.Header, io.Reader) error) (runs int, err error) {
	damaged := func(err error) error {
		return fmt.Errorf("the backup is damaged, cut short or not nestling's (%w); use another", err)
	}
	unzipped, err := gzip.NewReader(skipText(in))
	if err != nil {
		return 0, damaged(err)
	}
	archive, hasData := tar.NewReader(unzipped), false
	for ctx.Err() == nil {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return 0, damaged(err)
		}
		top, name, _ := strings.Cut(path.Clean(header.Name), "/")
		hasData = hasData || top == root
		if top != root || header.Typeflag == tar.TypeDir || slices.ContainsFunc(strings.Split(name, "/"), transient.MatchString) {
			continue
		}
		if header.Typeflag != tar.TypeReg || !filepath.IsLocal(name) {
			return 0, fmt.Errorf("%s in the backup is not a plain file; unpack it with tar", header.Name)
		}
		if path.Base(name) == store.FileName {
			runs++
		}
		if err := visit(name, header, archive); errors.Is(err, io.ErrUnexpectedEOF) {
			return 0, damaged(err)
		} else if err != nil {
			return 0, err
		}
	}
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	if _, err := io.Copy(io.Discard, unzipped); err != nil { // The checksum comes last.
		return 0, damaged(err)
	}
	if !hasData {
		return 0, damaged(errors.New("it has no folder " + root))
	}
	return runs, nil
}

// skipText passes over what a container engine printed ahead of an archive that it piped.
func skipText(in io.Reader) io.Reader {
	const mostText, gzipMagic = 1 << 20, "\x1f\x8b\x08"
	buffered := bufio.NewReaderSize(in, mostText)
	head, _ := buffered.Peek(mostText) // A short or broken input shows when it is read.
	_, _ = buffered.Discard(max(0, bytes.Index(head, []byte(gzipMagic))))
	return buffered
}
