package store

import (
	"os"
	"path/filepath"
	"testing"
)

// A writer on another host, whose locks this host cannot see, is in the midst of a commit.
func TestReaderLeavesAnUnseenWritersCommitAlone(t *testing.T) {
	source, dir := t.TempDir(), t.TempDir()
	path := filepath.Join(source, FileName)
	if err := createFile(path, Shape{Dimensions: 1}, []byte("{}"), Snapshot{State: []byte{1}}); err != nil {
		t.Fatal(err)
	}
	db, err := connect(path, "rw")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	// The small cache makes SQLite write the journal and change the file before the commit.
	if _, err := db.Exec(`PRAGMA cache_size = 1; BEGIN; INSERT INTO log VALUES (1, 0, zeroblob(1000000))`); err != nil {
		t.Fatal(err)
	}
	if err := os.CopyFS(dir, os.DirFS(source)); err != nil {
		t.Fatal(err)
	}
	lease := filepath.Join(dir, lockName+".node7@0a1b2c3d@lease")
	if err := os.WriteFile(lease, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	journal := filepath.Join(dir, FileName+"-journal")
	_, err = Read(t.Context(), dir)
	if _, gone := os.Stat(journal); err == nil || gone != nil {
		t.Fatalf("the reader undid the commit (%v, %v)", err, gone)
	}
	if err := os.Remove(lease); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(t.Context(), dir); err != nil {
		t.Errorf("with the writer dead, the store cannot be read: %v", err)
	}
}
