package server

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
)

// ErrMemory is wrapped by the error of a run that has outgrown Options.Memory.
var ErrMemory = errors.New("the run has reached its memory budget")

// checkMemory estimates what the run holds, since Go cannot say whose the heap is.
// It uses lengths, not capacities, so a resumed run stops at the same place.
func (l *loop) checkMemory() error {
	const (
		// The history's arrays are copied when they grow, and a result has a weight
		// and a few more numbers for each point.
		historyCopies, bytesPerPoint = 2, 64
		// The sampler's state, its encoding and the database's copy.
		snapshotCopies = 3
		// A pending point is also in the inbox, with the pool and in the snapshot.
		pendingCopies = 3 + snapshotCopies
	)
	h := l.history
	need := historyCopies*8*int64(len(h.Points)+len(h.LogLikes)+len(h.Derived)) + bytesPerPoint*int64(h.Asked()) + snapshotCopies*int64(l.savedSize)
	need += pendingCopies * 8 * int64(h.Pending()*h.Dimensions)
	if budget := l.options.Memory; budget > 0 && need > budget {
		return fmt.Errorf("%w of %.4g MB, after %d calls, which are stored", ErrMemory, float64(budget)/1e6, h.Told())
	}
	return nil
}

// largeHistory is the number of stored coordinates, 32 MB of them, from which
// memory matters more than the collector's time.
const largeHistory = 4 << 20

// limitGarbage keeps a long run's memory near what it holds. By default Go lets
// garbage grow as large as the live heap, and keeps the arrays that the history
// has outgrown. Those arrays hold no pointers, so collecting often costs little.
func (l *loop) limitGarbage() {
	capacity := cap(l.history.Points)
	if capacity == l.capacity || capacity < largeHistory {
		return
	}
	l.capacity = capacity
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(10)
	}
	debug.FreeOSMemory()
}
