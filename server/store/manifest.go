package store

import (
	"context"
	"database/sql"
)

// ReadManifest reads a run's manifest alone, which is quick however long the run.
func ReadManifest(ctx context.Context, dir string) ([]byte, error) {
	var run Run
	err := read(ctx, dir, func(db *sql.DB) error { return transact(db, run.readHeader) })
	return run.Manifest, err
}
