// Package usage measures the CPU time and the memory of this process.
package usage

import (
	"os"
	"runtime"
	"syscall"
	"time"

	"github.com/nestling/nestling/sampler"
)

func read() (used syscall.Rusage) {
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &used) // It cannot fail for this process.
	return used
}

// CPUTime is that of all threads so far.
func CPUTime() time.Duration {
	used := read()
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}

// Start is CPUTime, once the garbage of setting up is gone, so that a run is not charged for it.
func Start() time.Duration {
	runtime.GC()
	return CPUTime()
}

// OwnTime is the CPU time of a run since its Start, less the likelihood's.
// It finds that by making the calls again, since a clock around each would cost as much as some calls.
func OwnTime(start time.Duration, history *sampler.History, logLike func(unitCube []float64) float64) time.Duration {
	end := CPUTime()
	for number := range history.Told() {
		logLike(history.Point(number))
	}
	return end - start - (CPUTime() - end)
}

// PeakMegabytes is the most memory that has been resident.
func PeakMegabytes() float64 { return megabytes(read().Maxrss) }

// PeakMegabytesOf is that of a process that has ended.
func PeakMegabytesOf(ended *os.ProcessState) float64 {
	return megabytes(ended.SysUsage().(*syscall.Rusage).Maxrss)
}

func megabytes(maxrss int64) float64 {
	unit := 1024.0
	if runtime.GOOS == "darwin" {
		unit = 1
	}
	return float64(maxrss) * unit / 1e6
}
