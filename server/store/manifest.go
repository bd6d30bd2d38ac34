package store

import (
	"context"
	"database/sql"
)

// ReadManifest reads a run's manifest alone, which is quick however long the run.
func ReadManifest(ctx context.Context, dir string) (manifest []byte, err error) {
	err = read(ctx, dir, func(db *sql.DB) error {
		return transact(db, func(tx *sql.Tx) (err error) {
			_, manifest, err = readHeader(tx)
			return err
		})
	})
	return manifest, err
}
