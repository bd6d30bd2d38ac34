package store

import (
	"context"
	"database/sql"
	"errors"
	"path/filepath"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/nestling/nestling/internal/atomicfile"
	"github.com/nestling/nestling/internal/folderlock"
	"github.com/nestling/nestling/sampler"
)

// Copy writes the store in dir, as it was after one commit, into the folder to.
// A writer may be at work, and waits only while the file is read.
func Copy(ctx context.Context, dir, to string) error {
	target, err := filepath.Abs(filepath.Join(to, FileName))
	if err != nil {
		return err
	}
	return read(ctx, dir, func(db *sql.DB) error {
		if err := atomicfile.Remove(target); err != nil {
			return err
		}
		if _, err := db.ExecContext(ctx, `VACUUM INTO ?`, target); err != nil {
			return err
		}
		if !folderlock.Inspect(filepath.Join(dir, lockName)).Unseen {
			return nil
		}
		// No lock held this writer back, so only the checksums can show half a commit.
		_, err := load(ctx, to, func(*Run) *sampler.History { return nil })
		return err
	})
}

// IsDamage reports whether an error blames what a store holds.
func IsDamage(err error) bool {
	code := sqliteCode(err)
	return errors.Is(err, errDamaged) || code == sqlite3.SQLITE_CORRUPT || code == sqlite3.SQLITE_NOTADB || isShortRead(err)
}
