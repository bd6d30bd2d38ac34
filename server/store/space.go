package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/nestling/nestling/server/disk"
)

// So many batches may wait for a commit before AwaitSpace makes one. Runs that share a service get fewer.
const largestBacklog, largestSharedBacklog = 64, 2

// outlasting is what a store needs to outlast a full disk.
type outlasting struct {
	ctx     context.Context
	reserve *disk.Reserve
	disk.Patience
}

// OutlastFullDisk makes a lack of space no failure. What has been appended is kept
// until it can be committed, for which it draws on the reserve, and Create, Save and
// Flush wait until ctx ends. Call it before Create or Resume.
func (s *Store) OutlastFullDisk(ctx context.Context, reserve *disk.Reserve) {
	s.outlasting.Store(&outlasting{ctx: ctx, reserve: reserve})
}

// WaitsForSpace reports whether a full disk holds the run up.
func (s *Store) WaitsForSpace() bool {
	o := s.outlasting.Load()
	return o != nil && (o.reserve.Short() || o.Waiting() || s.behind.Load())
}

// AwaitSpace returns once more answers can be asked for, or stopping is true. It
// also keeps answers from piling up in memory before a slow disk.
func (s *Store) AwaitSpace(stopping func() bool) error {
	most := largestBacklog
	if s.outlasting.Load() != nil {
		most = largestSharedBacklog
	}
	s.mu.Lock()
	backlog := len(s.buffer.full)
	s.mu.Unlock()
	if backlog > most {
		if err := s.flushIfSpace(); err != nil {
			return err
		}
	}
	for s.WaitsForSpace() && !stopping() {
		time.Sleep(flushInterval / 10)
	}
	return nil
}

// patiently waits for space for a write that loses nothing by waiting.
func (s *Store) patiently(write func() error) error {
	if o := s.outlasting.Load(); o != nil {
		return o.Await(o.ctx, write)
	}
	return write()
}

// flushIfSpace leaves the answers for a later commit if there is no space.
func (s *Store) flushIfSpace() error {
	o := s.outlasting.Load()
	if o == nil {
		return s.commitLog()
	}
	err := o.reserve.Draw(s.commitLog)
	s.behind.Store(disk.IsFull(err))
	if disk.IsFull(err) {
		return nil
	}
	return err
}

// Flush commits all that has been appended.
func (s *Store) Flush() error {
	o := s.outlasting.Load()
	if o == nil {
		return s.commitLog()
	}
	err := o.Await(o.ctx, func() error { return o.reserve.Draw(s.commitLog) })
	if disk.IsFull(err) { // This is the last chance.
		return o.reserve.Spend(s.commitLog)
	}
	return err
}

func (s *Store) commitLog() error { return s.commit(nil) }

// markFull lets disk.IsFull know SQLite's errors. SQLite tells only of a full disk,
// and takes a full quota for any failed write, or for a journal that cannot be opened.
func (s *Store) markFull(err error) error {
	switch sqliteCode(err) {
	case sqlite3.SQLITE_FULL:
	case sqlite3.SQLITE_IOERR:
		if cause, _ := errors.AsType[*sqlite.Error](err); cause.Code() != sqlite3.SQLITE_IOERR_WRITE && cause.Code() != sqlite3.SQLITE_IOERR_FSYNC {
			return err
		}
	case sqlite3.SQLITE_CANTOPEN:
		probe := filepath.Join(filepath.Dir(s.path), probeName)
		if !disk.IsFull(errors.Join(os.WriteFile(probe, nil, 0o600), os.Remove(probe))) {
			return err
		}
	default:
		return err
	}
	return fullError{err}
}

// fullError marks an error as disk.ErrFull, and keeps its words.
type fullError struct{ error }

func (e fullError) Unwrap() []error { return []error{e.error, disk.ErrFull} }
