// Package disk lets a service outlast a full disk or quota. What can be written
// later waits, and what would be lost draws on a reserve.
package disk

import (
	"context"
	"errors"
	"sync/atomic"
	"syscall"
	"time"
)

// ErrFull marks a lack of space that no system error shows, as SQLite's does not.
var ErrFull = errors.New("the disk or the quota is full")

// IsFull reports whether a write failed for lack of space.
func IsFull(err error) bool {
	return errors.Is(err, ErrFull) || errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}

// Space gives the bytes that are free on a folder's file system, and its size.
// It knows nothing of quotas.
func Space(dir string) (free, size int64, err error) {
	var stat syscall.Statfs_t
	if err := syscall.Statfs(dir, &stat); err != nil {
		return 0, 0, err
	}
	block := uint64(stat.Bsize)
	return int64(stat.Bavail * block), int64(stat.Blocks * block), nil
}

// Patience repeats writes until there is space for them. Its zero value is ready.
type Patience struct{ waiting atomic.Int32 }

// Waiting reports whether some write has found no space, and is yet to succeed.
func (p *Patience) Waiting() bool { return p.waiting.Load() > 0 }

// Await calls write until it does not fail for lack of space. If ctx ends first,
// the error wraps both the write's and ctx's.
func (p *Patience) Await(ctx context.Context, write func() error) error {
	const shortest, longest = 250 * time.Millisecond, 10 * time.Second
	for pause := shortest; ; pause = min(2*pause, longest) {
		err := write()
		if !IsFull(err) {
			return err
		}
		if pause == shortest {
			p.waiting.Add(1)
			defer p.waiting.Add(-1)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return errors.Join(err, ctx.Err())
		}
	}
}
