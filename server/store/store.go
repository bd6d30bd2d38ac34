// Package store keeps one run in one SQLite file: a manifest, an append-only
// log of evaluations, the latest result, and the sampler's last two snapshots.
//
// There is one writer, whose lock dies with its process, and any number of
// readers. The file uses a rollback journal, because SQLite's write-ahead log
// does not work between the hosts of a network file system.
//
// The file has applicationID as its application_id, and FormatVersion as its
// user_version. Every checksum is a CRC-32C. Its tables are:
//
//   - run: one row, with the Shape and the Manifest in JSON.
//   - log: rows of the records that records.go describes. Points are in the unit
//     cube, and numbered from 0 in the order asked. A later record replaces an
//     earlier one with the same number.
//   - result: one row, an Outcome of proto/nestling/store, written at each stop and
//     at the end of each stage. A finished run is read from it, with no sampler.
//   - summary: one row, the result.json of a run that has ended.
//   - snapshots: the last two states of the sampler. A resume restores one, and
//     repeats the asks and tells that followed it. Only the revision of the sampler
//     that made a snapshot can use it.
//
// Format 1 has no result or summary. Package format1 computes its figures, and the
// first resume stores them as format 2.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/nestling/nestling/internal/atomicfile"
	"github.com/nestling/nestling/internal/folderlock"
)

const (
	// FileName is the name of the store in a run's folder.
	FileName = "run.db"
	// FormatVersion is the layout that this package writes. It reads the earlier one too.
	FormatVersion = 2

	lockName      = "run.lock"
	draftName     = ".nestling-new.db"
	probeName     = ".nestling-probe"
	applicationID = 0x4e53544c // "NSTL"
)

const schema = `
CREATE TABLE run (dimensions INTEGER NOT NULL, derived INTEGER NOT NULL, manifest TEXT NOT NULL);
CREATE TABLE log (id INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, records BLOB NOT NULL);
CREATE TABLE snapshots (id INTEGER PRIMARY KEY, log_id INTEGER NOT NULL, told INTEGER NOT NULL,
	window_size INTEGER NOT NULL, checksum INTEGER NOT NULL, pending BLOB, state BLOB NOT NULL);` + resultTables

// resultTables are what format 2 adds to format 1.
const resultTables = `
CREATE TABLE result (checksum INTEGER NOT NULL, outcome BLOB NOT NULL);
CREATE TABLE summary (checksum INTEGER NOT NULL, json BLOB NOT NULL);`

var (
	// ErrNoRun means that a folder holds no store.
	ErrNoRun = errors.New("no run is stored there")
	// ErrLocked means that another process is writing to the folder.
	ErrLocked = folderlock.ErrHeld
)

// Shape is the width of an evaluation.
type Shape struct {
	Dimensions int
	Derived    int
}

// Store is the writer of one run. Nothing may be appended before Create or
// Resume. Its methods are safe for concurrent use.
type Store struct {
	path string
	lock *folderlock.Lock

	mu       sync.Mutex // Guards the fields that the next commit takes.
	buffer   buffer
	tally    Tally
	manifest []byte
	outcome  []byte

	commitMu  sync.Mutex
	db        *sql.DB
	committed Tally
	lastLog   int64
	err       error
	failed    chan struct{}

	outlasting atomic.Pointer[outlasting] // Nil if a full disk is a failure.
	behind     atomic.Bool                // The last routine commit found no space.

	stop    chan struct{}
	flusher sync.WaitGroup
}

// Open takes the writer's lock on a folder, which it makes if need be. It
// changes nothing that is stored.
func Open(ctx context.Context, dir string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, fmt.Errorf("cannot make the output folder: %w", err)
	}
	lock, err := folderlock.Acquire(ctx, filepath.Join(dir, lockName))
	switch {
	case errors.Is(err, ErrLocked):
		return nil, fmt.Errorf("%s: %w; wait for it to end, or choose another folder", dir, err)
	case err != nil:
		return nil, fmt.Errorf("cannot lock %s: %w", dir, err)
	}
	s := &Store{path: filepath.Join(dir, FileName), lock: lock, failed: make(chan struct{}), stop: make(chan struct{})}
	s.rollBack()
	s.flusher.Go(s.flushRegularly)
	return s, nil
}

// rollBack undoes the last commit of a writer that was killed in it, which a reader
// cannot always do. If it fails, so does the next read, with a better message.
func (s *Store) rollBack() {
	if _, err := os.Stat(s.path + "-journal"); err != nil {
		return
	}
	if db, err := connect(s.path, "rw"); err == nil {
		_, _ = db.Exec(`PRAGMA user_version`)
		db.Close()
	}
}

// Create starts a run from its first snapshot, in place of any that is stored.
func (s *Store) Create(shape Shape, manifest []byte, first Snapshot) error {
	return s.patiently(func() error { return s.create(shape, manifest, first) })
}

func (s *Store) create(shape Shape, manifest []byte, first Snapshot) error {
	// The file gets its name only when whole, so an empty one is always damage.
	draft := filepath.Join(filepath.Dir(s.path), draftName)
	if err := s.lock.Renew(); err != nil {
		return s.writeError(err)
	}
	if err := atomicfile.Remove(draft, draft+"-journal", s.path+"-journal"); err != nil {
		return s.writeError(err)
	}
	err := createFile(draft, shape, manifest, first)
	if err == nil {
		err = os.Rename(draft, s.path)
	}
	if err != nil {
		return errors.Join(s.writeError(err), atomicfile.Remove(draft, draft+"-journal"))
	}
	return s.resume(&Run{Format: FormatVersion})
}

func createFile(path string, shape Shape, manifest []byte, first Snapshot) error {
	db, err := connect(path, "rwc")
	if err != nil {
		return err
	}
	defer db.Close()
	return transact(db, func(tx *sql.Tx) error {
		marks := fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d;", applicationID, FormatVersion)
		if _, err := tx.Exec(marks + schema); err != nil {
			return err
		}
		if _, err := tx.Exec(`INSERT INTO run VALUES (?, ?, ?)`, shape.Dimensions, shape.Derived, string(manifest)); err != nil {
			return err
		}
		return insertSnapshot(tx, &first, 0)
	})
}

// SetAside gives the stored run another name in its folder, and returns that path.
func (s *Store) SetAside(name string) (string, error) {
	path := filepath.Join(filepath.Dir(s.path), name)
	return path, os.Rename(s.path, path)
}

// Remove deletes the stored run.
func (s *Store) Remove() error { return atomicfile.Remove(s.path, s.path+"-journal") }

// Resume goes on writing the run that Read returned while the lock was held. A run of
// format 1 must have been given its Outcome, and becomes one of the present format.
func (s *Store) Resume(run *Run) error {
	return s.patiently(func() error { return s.resume(run) })
}

func (s *Store) resume(run *Run) error {
	s.commitMu.Lock()
	defer s.commitMu.Unlock()
	if s.err != nil {
		return s.err
	}
	db, err := connect(s.path, "rw")
	if err != nil {
		return s.writeError(err)
	}
	if run.Format < FormatVersion {
		if err := transact(db, run.migrate); err != nil {
			return errors.Join(s.writeError(err), db.Close())
		}
	}
	s.db, s.lastLog, s.committed = db, run.lastLog, run.Tally
	s.SetTally(run.Tally)
	return nil
}

func (r *Run) migrate(tx *sql.Tx) error {
	if _, err := tx.Exec(fmt.Sprintf("%s PRAGMA user_version = %d", resultTables, FormatVersion)); err != nil {
		return err
	}
	return writeOutcome(tx, r.Outcome.encode())
}

// Close commits what has been appended, and gives up the lock. Whatever is
// appended afterwards is dropped.
func (s *Store) Close() error {
	close(s.stop)
	s.flusher.Wait()
	err := s.Flush()
	s.commitMu.Lock()
	defer s.commitMu.Unlock()
	s.err = fs.ErrClosed
	if s.db != nil {
		err = errors.Join(err, s.db.Close())
	}
	return errors.Join(err, s.lock.Close())
}

func (s *Store) writeError(err error) error {
	remedy := "if the disk or the quota is full, make room"
	switch {
	case errors.Is(err, folderlock.ErrLost):
		remedy = "wait for that one to end"
	case sqliteCode(err) == sqlite3.SQLITE_BUSY:
		remedy = "close the other program that is reading it"
	case sqliteCode(err) == sqlite3.SQLITE_CANTOPEN, sqliteCode(err) == sqlite3.SQLITE_READONLY, errors.Is(err, fs.ErrPermission):
		remedy = "see that the folder and its files can be written, and that the limit on open files is not reached"
	}
	return fmt.Errorf("cannot write %s: %w; %s, then run the same command again, which goes on from what was stored", s.path, s.markFull(err), remedy)
}

func transact(db *sql.DB, work func(*sql.Tx) error) error {
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	if err := work(tx); err != nil {
		_ = tx.Rollback() // SQLite may have rolled back already; the first error is the cause.
		return err
	}
	return tx.Commit()
}

// sqliteCode is the primary result code of an error, or 0.
func sqliteCode(err error) int {
	if cause, ok := errors.AsType[*sqlite.Error](err); ok {
		return cause.Code() & 0xff
	}
	return 0
}
