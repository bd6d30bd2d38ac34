package atomicfile

import (
	"bufio"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheOldFileStaysUntilTheNewOneIsWhole(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "chain.txt")
	if err := WriteString(path, "old"); err != nil {
		t.Fatal(err)
	}
	full := errors.New("disk full")
	err := Write(path, func(w *bufio.Writer) error {
		_, _ = w.WriteString(strings.Repeat("new", 1<<16))
		if text, _ := os.ReadFile(path); string(text) != "old" {
			t.Errorf("a reader saw %d bytes of the new file", len(text))
		}
		return full
	})
	text, _ := os.ReadFile(path)
	if entries, _ := os.ReadDir(dir); !errors.Is(err, full) || string(text) != "old" || len(entries) != 1 {
		t.Errorf("error %v left %q and %v", err, text, entries)
	}
}

func TestSweepRemovesOnlyUnfinishedWrites(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "chain.txt")
	if err := errors.Join(WriteString(filepath.Join(dir, ".chain.txt.swp"), "an editor's"), WriteString(filepath.Join(dir, ".chain.txt2026"), "a person's")); err != nil {
		t.Fatal(err)
	}
	err := Write(path, func(*bufio.Writer) error { return Sweep(path) })
	if entries, _ := os.ReadDir(dir); !errors.Is(err, os.ErrNotExist) || len(entries) != 2 {
		t.Errorf("a write that was swept gave %v and left %v", err, entries)
	}
}
