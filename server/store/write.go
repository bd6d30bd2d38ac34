package store

import (
	"database/sql"
	"time"

	"github.com/nestling/nestling/server/disk"
)

// flushInterval leaves half a second for the commit itself, so that an answer
// is on disk within a second of its arrival.
const flushInterval = 500 * time.Millisecond

// Snapshot is a sampler's state, with what the log cannot supply to rebuild its
// history.
type Snapshot struct {
	State   []byte
	Told    int
	Pending []float64 // The points asked for and not yet told, in order.
	Window  int
}

// Append logs evaluations, in any order of their numbers. A later evaluation
// replaces an earlier one of the same number.
func (s *Store) Append(evaluations ...Evaluation) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range evaluations {
		s.buffer.evaluation(&evaluations[i])
	}
}

// SetWindow logs a change of the window, which replay has to follow.
func (s *Store) SetWindow(change WindowChange) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.buffer.begin(kindWindow, change.Step, change.Size)
	s.buffer.begin(kindSlots, change.Slots)
}

// SetTally replaces the counts of calls.
func (s *Store) SetTally(tally Tally) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tally = tally
}

// SetManifest replaces the manifest at the next commit.
func (s *Store) SetManifest(manifest []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.manifest = manifest
}

// SetOutcome replaces the stored outcome at the next commit.
func (s *Store) SetOutcome(outcome *Outcome) {
	encoded := outcome.encode()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outcome = encoded
}

// Checkpoint is what changes together with a snapshot.
type Checkpoint struct {
	Snapshot Snapshot
	Tally    Tally
	// Where one of these is nil, what is stored stays.
	Manifest []byte
	Outcome  *Outcome
	// Abandon voids the evaluations logged so far from the number AbandonFrom on.
	Abandon     bool
	AbandonFrom int
}

// Save commits a checkpoint and all that has been appended, or none of it.
// Every point that the sampler has been told must have been appended.
func (s *Store) Save(checkpoint Checkpoint) error {
	return s.patiently(func() error { return s.commit(&checkpoint) })
}

// Failed is closed when a commit fails. Flush then returns the reason.
func (s *Store) Failed() <-chan struct{} { return s.failed }

func (s *Store) flushRegularly() {
	ticker := time.NewTicker(flushInterval)
	defer ticker.Stop()
	for {
		select {
		case <-s.stop:
			return
		case <-ticker.C:
			if s.flushIfSpace() != nil {
				return
			}
		}
	}
}

func (s *Store) commit(checkpoint *Checkpoint) error {
	s.commitMu.Lock()
	defer s.commitMu.Unlock()
	if s.err != nil {
		return s.err // A later commit would leave a gap in the log.
	}
	batches, manifest, outcome, undo := s.take(checkpoint)
	if checkpoint != nil && checkpoint.Outcome != nil {
		outcome = checkpoint.Outcome.encode()
	}
	lastLog := s.lastLog
	if batches == nil && manifest == nil && outcome == nil && checkpoint == nil {
		return nil
	}
	err := transact(s.db, func(tx *sql.Tx) error {
		if err := s.lock.Renew(); err != nil {
			return err
		}
		for _, batch := range batches {
			s.lastLog++
			if _, err := tx.Exec(`INSERT INTO log VALUES (?, ?, ?)`, s.lastLog, checksum(batch), batch); err != nil {
				return err
			}
		}
		if manifest != nil {
			if _, err := tx.Exec(`UPDATE run SET manifest = ?`, string(manifest)); err != nil {
				return err
			}
		}
		if outcome != nil {
			if err := writeOutcome(tx, outcome); err != nil {
				return err
			}
		}
		if checkpoint == nil {
			return nil
		}
		return insertSnapshot(tx, &checkpoint.Snapshot, s.lastLog)
	})
	if err == nil {
		return nil
	}
	err = s.writeError(err)
	if s.outlasting.Load() != nil && disk.IsFull(err) {
		s.lastLog = lastLog
		undo()
		return err
	}
	s.err = err
	close(s.failed)
	return err
}

// take gives what the next commit writes. Undo puts it back, without the checkpoint.
func (s *Store) take(checkpoint *Checkpoint) (batches [][]byte, manifest, outcome []byte, undo func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	appended, tally, committed, pending := s.buffer.batches(), s.tally, s.committed, s.manifest
	undo = func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.buffer.full, s.committed = append(appended, s.buffer.full...), committed
		if checkpoint != nil && s.tally == checkpoint.Tally {
			s.tally = tally
		}
		if s.manifest == nil {
			s.manifest = pending
		}
		if s.outcome == nil {
			s.outcome = outcome
		}
	}
	manifest, outcome, s.manifest, s.outcome = s.manifest, s.outcome, nil, nil
	if checkpoint != nil {
		s.tally = checkpoint.Tally
		if checkpoint.Manifest != nil {
			manifest = checkpoint.Manifest
		}
		if checkpoint.Abandon {
			s.buffer.begin(kindAbandon, checkpoint.AbandonFrom)
		}
	}
	if s.tally != s.committed {
		s.buffer.begin(kindTally, s.tally.Sent, s.tally.Abandoned, s.tally.Repeated, s.tally.Free, s.tally.Slow)
		s.committed = s.tally
	}
	return s.buffer.take(), manifest, outcome, undo
}

func insertSnapshot(tx *sql.Tx, snapshot *Snapshot, logID int64) error {
	// Deleting first lets the new snapshot reuse the old one's pages.
	if _, err := tx.Exec(`DELETE FROM snapshots WHERE id < (SELECT max(id) FROM snapshots)`); err != nil {
		return err
	}
	pending := appendFloats(nil, snapshot.Pending...)
	_, err := tx.Exec(`INSERT INTO snapshots VALUES (NULL, ?, ?, ?, ?, ?, ?)`,
		logID, snapshot.Told, snapshot.Window, checksum(pending, snapshot.State), pending, snapshot.State)
	return err
}
