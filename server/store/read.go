package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/nestling/nestling/internal/folderlock"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/server/disk"
)

// Run is a stored run: its state at the last snapshot, and what came after.
type Run struct {
	Format   int
	Shape    Shape
	Manifest []byte
	Snapshot Snapshot
	Tally    Tally
	// Outcome is the last that was stored, or nil. It may be from before or after the snapshot.
	Outcome *Outcome
	// Summary is the result.json of an Outcome that is final, or nil.
	Summary []byte

	// History is as it was at the snapshot, with room for every point that was sent.
	// Its derived values are NaN where the call failed.
	History *sampler.History
	// Messages says why calls among the points told failed.
	Messages Messages

	// Ahead holds the answers that the sampler had not been told, by number.
	Ahead map[int]Evaluation
	// Retried holds newer evaluations of points that it had been told.
	Retried []Evaluation
	// Windows are the changes of the window since the snapshot.
	Windows []WindowChange
	// Answered is whether any call has succeeded, with an allowed point.
	Answered bool

	lastLog int64
}

var errDamaged = errors.New("its contents fail their checks")

// Read loads the run in a folder. It does not disturb a writer.
func Read(ctx context.Context, dir string) (*Run, error) {
	return load(ctx, dir, func(run *Run) *sampler.History { return newHistory(dir, run.Shape, true) })
}

// Read loads the run that the writer is to resume.
func (s *Store) Read(ctx context.Context) (*Run, error) {
	dir := filepath.Dir(s.path)
	run, err := load(ctx, dir, func(run *Run) *sampler.History { return NewHistory(dir, run.Shape) })
	if disk.IsFull(err) {
		return nil, errors.New(err.Error()) // Scratch files are too large for a service's reserve, which must not be spent on them.
	}
	return run, err
}

// Skim is Read, but a run that has a Summary gets no History, and so takes little time and no space.
func Skim(ctx context.Context, dir string) (*Run, error) {
	return load(ctx, dir, func(run *Run) *sampler.History {
		if run.Summary != nil {
			return nil
		}
		return newHistory(dir, run.Shape, true)
	})
}

// load checks the whole store, and fills the history that it is given once all but the log has been read, if any.
func load(ctx context.Context, dir string, history func(*Run) *sampler.History) (*Run, error) {
	var run *Run
	err := read(ctx, dir, func(db *sql.DB) error {
		run = &Run{Ahead: map[int]Evaluation{}}
		var snapshotLog, lastLog int64
		err := transact(db, func(tx *sql.Tx) (err error) {
			if err := run.readHeader(tx); err != nil {
				return err
			}
			if run.Format > 1 {
				if run.Outcome, err = readOutcome(tx, run.Shape); err != nil {
					return err
				}
				run.Summary = readSummary(tx)
			}
			if snapshotLog, err = run.readSnapshot(tx); err != nil {
				return err
			}
			// What a writer adds from now on would pile up in Ahead.
			return tx.QueryRow(`SELECT coalesce(max(id), 0) FROM log`).Scan(&lastLog)
		})
		if err != nil {
			return err
		}
		if run.History = history(run); run.History != nil {
			if err := run.sizeHistory(); err != nil {
				return err
			}
		}
		if err := run.readLog(ctx, db, snapshotLog, lastLog); err != nil || run.History == nil {
			return err
		}
		_, err = run.History.Reserve(run.History, max(run.Tally.Sent, run.History.Asked()))
		return err
	})
	if err != nil {
		return nil, err
	}
	return run, nil
}

// Busy reports whether a writer has the folder.
func Busy(dir string) bool { return folderlock.Inspect(filepath.Join(dir, lockName)).Held }

type formatError int

func (e formatError) Error() string {
	return fmt.Sprintf("it has format version %d, and this nestling reads up to version %d; use the nestling that wrote it", int(e), FormatVersion)
}

func read(ctx context.Context, dir string, load func(*sql.DB) error) error {
	path := filepath.Join(dir, FileName)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: %w", dir, ErrNoRun)
	} else if err != nil {
		return err
	}
	err := readBeside(ctx, folderlock.Inspect(filepath.Join(dir, lockName)), path, load)
	switch code := sqliteCode(err); {
	case err == nil:
		return nil
	case code == sqlite3.SQLITE_READONLY:
		return fmt.Errorf("cannot read %s, whose writer is in the midst of a commit or was killed in one: %w; try again, or resume the run", path, err)
	case errors.Is(err, errDamaged) || code == sqlite3.SQLITE_CORRUPT || code == sqlite3.SQLITE_NOTADB || isShortRead(err):
		return fmt.Errorf("%s is damaged or cut short (%w), and has been left as it is; "+
			"restore it from a whole copy, or start afresh in another folder", path, err)
	default:
		return fmt.Errorf("cannot read %s: %w", path, err)
	}
}

// readBeside loads a store that may have a writer.
func readBeside(ctx context.Context, writer folderlock.State, path string, load func(*sql.DB) error) (err error) {
	// Read-only mode could not roll back the journal of a writer that was
	// killed. SQLite falls back to it if the file is write-protected.
	mode, tries := "rw", 1
	if writer.Unseen {
		// Without its locks, SQLite would take a living writer's journal for a dead one's and
		// undo its commit. A read may also meet half a commit, which the checksums show.
		mode, tries = "ro", 20
	}
	for ; tries > 0; tries-- {
		var db *sql.DB
		if db, err = connect(path, mode); err != nil {
			return err
		}
		err = errors.Join(load(db), db.Close())
		if err == nil || ctx.Err() != nil || tries == 1 {
			break
		}
		time.Sleep(flushInterval / 7) // Out of step with the writer.
	}
	return err
}

// isShortRead reports that the file ended within a page.
func isShortRead(err error) bool {
	fault, ok := errors.AsType[*sqlite.Error](err)
	return ok && fault.Code() == sqlite3.SQLITE_IOERR_SHORT_READ
}

func (r *Run) readHeader(tx *sql.Tx) error {
	var id int
	if err := tx.QueryRow(`SELECT * FROM pragma_application_id, pragma_user_version`).Scan(&id, &r.Format); err != nil {
		return err
	}
	if id != applicationID {
		return errDamaged
	}
	if r.Format < 1 || r.Format > FormatVersion {
		return formatError(r.Format)
	}
	err := tx.QueryRow(`SELECT dimensions, derived, manifest FROM run`).Scan(&r.Shape.Dimensions, &r.Shape.Derived, &r.Manifest)
	if errors.Is(err, sql.ErrNoRows) || err == nil && (r.Shape.Dimensions < 1 || r.Shape.Derived < 0) {
		return errDamaged
	}
	return err
}

// readSnapshot loads the newest snapshot that is whole, and returns the last
// row of the log that was written before it.
func (r *Run) readSnapshot(tx *sql.Tx) (int64, error) {
	rows, err := tx.Query(`SELECT log_id, told, window_size, checksum, pending, state FROM snapshots ORDER BY id DESC`)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	for rows.Next() {
		var logID, sum int64
		var pending []byte
		if err := rows.Scan(&logID, &r.Snapshot.Told, &r.Snapshot.Window, &sum, &pending, &r.Snapshot.State); err != nil {
			return 0, err
		}
		if sum == checksum(pending, r.Snapshot.State) && r.Snapshot.Told >= 0 {
			r.Snapshot.Pending = make([]float64, len(pending)/8)
			(&scanner{rest: pending}).floats(r.Snapshot.Pending)
			return logID, nil
		}
	}
	if err := rows.Err(); err != nil {
		return 0, err
	}
	return 0, errDamaged
}

// sizeHistory gives the history its pending points, and blank rows for those told.
func (r *Run) sizeHistory() error {
	h, told := r.History, r.Snapshot.Told
	asked := told + len(r.Snapshot.Pending)/h.Dimensions
	if _, err := h.Reserve(h, asked); err != nil {
		return err
	}
	blank := func(values []float64, width int) []float64 { return slices.Grow(values, asked*width)[:told*width] }
	h.Points, h.LogLikes, h.Derived = append(blank(h.Points, h.Dimensions), r.Snapshot.Pending...), blank(h.LogLikes, 1), blank(h.Derived, h.DerivedCount)
	return nil
}

func (r *Run) readLog(ctx context.Context, db *sql.DB, snapshotLog, lastLog int64) error {
	found := make([]bool, r.Snapshot.Told)
	for r.lastLog < lastLog {
		if err := ctx.Err(); err != nil {
			return err
		}
		r.lastLog++
		// One query a row, since the writer cannot commit during a query.
		var sum int64
		var records []byte
		err := db.QueryRow(`SELECT checksum, records FROM log WHERE id = ?`, r.lastLog).Scan(&sum, &records)
		if errors.Is(err, sql.ErrNoRows) || err == nil && (sum != checksum(records) || !r.apply(records, r.lastLog > snapshotLog, found)) {
			return errDamaged
		} else if err != nil {
			return err
		}
	}
	if lastLog < snapshotLog || slices.Contains(found, false) {
		return errDamaged
	}
	return ctx.Err()
}

// apply takes in one row of the log, and reports whether it was well formed.
func (r *Run) apply(records []byte, afterSnapshot bool, found []bool) bool {
	in := scanner{rest: records}
	row := make([]float64, r.Shape.Dimensions+1+r.Shape.Derived)
	point, values := row[:r.Shape.Dimensions], row[r.Shape.Dimensions:]
	for len(in.rest) > 0 {
		switch kind := in.bytes(1)[0]; kind {
		case kindAnswer, kindSloped, kindFailure:
			e := Evaluation{Number: in.integer(), Point: point, Derived: values[1:]}
			in.floats(point)
			if kind != kindFailure {
				in.floats(values)
			} else {
				e.Message = string(in.bytes(in.integer()))
				for i := range values {
					values[i] = math.NaN()
				}
			}
			e.LogLike = values[0]
			if sampler.IsPenalty(e.LogLike) {
				e.LogLike, e.Penalty = math.Inf(-1), e.LogLike
			}
			if kind == kindSloped && e.Number < r.Snapshot.Told {
				in.bytes(8 * len(point)) // The sampler has had it.
			} else if kind == kindSloped {
				e.Gradient = make([]float64, len(point))
				in.floats(e.Gradient)
			}
			r.place(e, afterSnapshot, found)
		case kindWindow:
			if change := (WindowChange{Step: in.integer(), Size: in.integer()}); afterSnapshot {
				r.Windows = append(r.Windows, change)
			}
		case kindSlots:
			if slots := in.integer(); len(r.Windows) > 0 {
				r.Windows[len(r.Windows)-1].Slots = slots
			}
		case kindAbandon:
			from := in.integer()
			maps.DeleteFunc(r.Ahead, func(number int, _ Evaluation) bool { return number >= from })
		case kindTally:
			r.Tally = Tally{Sent: in.integer(), Abandoned: in.integer(), Repeated: in.integer(), Free: in.integer(), Slow: in.integer()}
		default:
			return false
		}
	}
	return !in.bad
}

// place files an evaluation whose slices are scratch space.
func (r *Run) place(e Evaluation, afterSnapshot bool, found []bool) {
	r.Answered = r.Answered || e.LogLike > math.Inf(-1)
	if e.Number < r.Snapshot.Told && !afterSnapshot {
		found[e.Number] = true
		if h := r.History; h != nil {
			copy(h.Point(e.Number), e.Point)
			h.SetAnswer(e.Number, e.Answer())
			copy(h.DerivedAt(e.Number), e.Derived)
			r.Messages.Keep(e.Number, e.Message)
		}
		return
	}
	e.Point, e.Derived = slices.Clone(e.Point), slices.Clone(e.Derived)
	if e.Number < r.Snapshot.Told {
		r.Retried = append(r.Retried, e)
	} else {
		r.Ahead[e.Number] = e
	}
}
