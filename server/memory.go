package server

import (
	"os"
	"runtime/debug"
)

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
