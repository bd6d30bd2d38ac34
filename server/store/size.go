package store

import (
	"context"
	"database/sql"
)

// Size says how large a stored run is.
type Size struct {
	Shape    Shape
	Tally    Tally
	Snapshot int // The bytes of the larger snapshot.
}

// Measure reads only the end of the log, so it takes little memory however large the run.
func Measure(ctx context.Context, dir string) (size Size, err error) {
	err = read(ctx, dir, func(db *sql.DB) error {
		return transact(db, func(tx *sql.Tx) (err error) {
			var run Run
			if err := run.readHeader(tx); err != nil {
				return err
			}
			size.Shape = run.Shape
			const query = `SELECT coalesce(max(coalesce(length(pending), 0) + length(state)), 0) FROM snapshots`
			if err := tx.QueryRow(query).Scan(&size.Snapshot); err != nil {
				return err
			}
			size.Tally, err = lastTally(tx, size.Shape)
			return err
		})
	})
	return size, err
}

func lastTally(tx *sql.Tx, shape Shape) (Tally, error) {
	rows, err := tx.Query(`SELECT checksum, records FROM log ORDER BY id DESC`)
	if err != nil {
		return Tally{}, err
	}
	defer rows.Close()
	for rows.Next() {
		var sum int64
		var records []byte
		if err := rows.Scan(&sum, &records); err != nil {
			return Tally{}, err
		}
		part := Run{Shape: shape, Ahead: map[int]Evaluation{}}
		if sum != checksum(records) || !part.apply(records, true, nil) {
			return Tally{}, errDamaged
		}
		if part.Tally != (Tally{}) {
			return part.Tally, nil
		}
	}
	return Tally{}, rows.Err()
}
