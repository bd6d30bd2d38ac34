// Package atomicfile replaces files so that no reader, and no kill, ever
// meets half of one.
package atomicfile

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
)

// Durable says whether this process's writes wait for the disk, and so outlast a power
// cut. They outlast a kill either way. Change it only before the first of them.
var Durable = true

// Write streams what fill writes into a new file, which then takes the place of
// path. Fill may ignore write errors: the writer keeps the first, and Write returns it.
func Write(path string, fill func(*bufio.Writer) error) error {
	if err := write(path, fill); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

func write(path string, fill func(*bufio.Writer) error) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	// Renaming would destroy a device or a pipe, such as /dev/stdout.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return errors.New("it exists and is not a regular file; choose another name")
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(dir),
		renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // It only has work to do after an error that matters more.
	buffer := bufio.NewWriterSize(file, 1<<16)
	if err := fill(buffer); err != nil {
		return err
	}
	if err := buffer.Flush(); err != nil {
		return err
	}
	if !Durable {
		if err := file.Close(); err != nil {
			return err
		}
		return os.Rename(file.Name(), path)
	}
	return file.CloseAtomicallyReplace()
}

// WriteString replaces the file at path with text.
func WriteString(path, text string) error {
	return Write(path, func(w *bufio.Writer) error {
		_, err := w.WriteString(text)
		return err
	})
}

// Remove deletes those of the files that exist.
func Remove(paths ...string) error {
	var failures []error
	for _, path := range paths {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}

// Sweep deletes what a killed Write of any of the paths left behind: a hidden
// file of the same name, followed by the digits of a random 63-bit number.
func Sweep(paths ...string) error {
	const fewestDigits = 15 // More than a person's date or version has.
	var leftovers []string
	for _, path := range paths {
		dir := filepath.Dir(path)
		entries, _ := os.ReadDir(dir) // A folder that is absent has no leftovers.
		for _, entry := range entries {
			digits, found := strings.CutPrefix(entry.Name(), "."+filepath.Base(path))
			if found && len(digits) >= fewestDigits && strings.Trim(digits, "0123456789") == "" {
				leftovers = append(leftovers, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return Remove(leftovers...)
}
