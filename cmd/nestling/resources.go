package main

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"os"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	// gcPercent is below Go's default, which would let garbage grow as large as all the
	// runs and the stacks of all the workers' goroutines.
	gcPercent = 30
	// heapShare leaves room for SQLite, and for the new array of a history that grows.
	// The collector learns of that only once it has been made.
	heapShare = 0.6
)

// availableMemory is the least of the machine's memory and the limits of the cgroups
// that the process is in. It is 0 if none can be read.
func availableMemory() (least int64) {
	for _, source := range []memlimit.Provider{memlimit.FromCgroup, memlimit.FromSystem} {
		if limit, err := source(); err == nil && limit < math.MaxInt64 && (least == 0 || int64(limit) < least) {
			least = int64(limit)
		}
	}
	return least
}

// tuneCollector keeps garbage from taking the process past its memory.
func tuneCollector(memory int64) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	if os.Getenv("GOMEMLIMIT") == "" && memory > 0 {
		debug.SetMemoryLimit(int64(heapShare * float64(memory)))
	}
}

// watchOpenFiles warns each time that the process comes near its limit, until ctx ends.
func watchOpenFiles(ctx context.Context, log *slog.Logger) {
	const near, eased = 0.8, 0.7
	for warned, ticks := false, time.Tick(2*time.Second); ; {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
		open, limit, err := openFiles()
		if err != nil {
			return
		}
		share := float64(open) / float64(limit)
		if share >= near && !warned {
			log.Warn("near the limit on open files, at which no worker can join and no run can start; each worker takes one, "+
				"so raise the hard limit (ulimit -Hn), or give fewer workers more slots each", "open", open, "limit", limit)
		}
		warned = share >= near || warned && share >= eased
	}
}

func openFiles() (open, limit uint64, err error) {
	var limits syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limits); err != nil {
		return 0, 0, err
	}
	folder, err := os.Open("/dev/fd")
	if errors.Is(err, syscall.EMFILE) {
		return limits.Cur, limits.Cur, nil
	} else if err != nil {
		return 0, 0, err
	}
	defer folder.Close()
	names, err := folder.Readdirnames(0)
	return uint64(len(names)), limits.Cur, err
}
