// Package scratch keeps growing arrays in mapped files, so that they take disk space
// and no memory that the system cannot take back.
package scratch

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ErrAddresses means that the process may map no more, as under ulimit -v.
var ErrAddresses = errors.New("the limit on virtual memory is reached")

// Arrays are slices of numbers, each in a file that has no name and so cannot outlive the process.
// The slices, and all views of them, hold for as long as the Arrays can be reached.
type Arrays struct {
	files   *files
	cleanup runtime.Cleanup
}

// files is apart from Arrays so that the goroutine which tends them does not keep those alive.
type files struct {
	mu     sync.Mutex
	list   []*file
	closed chan struct{}
}

type file struct {
	*os.File
	claimed int // In bytes.
	// Earlier mappings stay, for the views of them. They show the same pages as the last.
	mappings [][]byte
}

// New makes so many empty arrays in a folder.
func New(dir string, count int) (*Arrays, error) {
	runtime.GC() // Arrays that are no longer used give their space back.
	f := &files{closed: make(chan struct{})}
	for range count {
		opened, err := os.CreateTemp(dir, ".nestling-scratch-*.tmp")
		if err == nil {
			f.list, err = append(f.list, &file{File: opened}), os.Remove(opened.Name())
		}
		if err != nil {
			f.close()
			return nil, err
		}
	}
	a := &Arrays{files: f}
	a.cleanup = runtime.AddCleanup(a, (*files).close, f)
	go f.tend()
	return a, nil
}

// Grow gives each slice its capacity, in the array of the same index. It copies only a slice that is not there yet.
// The disk space is claimed at once, since a write to a mapping cannot report the lack of it. On failure no slice changes.
func (a *Arrays) Grow(slices []*[]float64, capacities []int) error {
	defer runtime.KeepAlive(a)
	grown := make([][]float64, len(slices))
	for i, values := range slices {
		f := a.files.list[i]
		placed := cap(*values) > 0 && f.holds(unsafe.SliceData(*values))
		var err error
		if grown[i], err = a.files.extend(f, max(capacities[i], len(*values))); err != nil {
			return err
		}
		if grown[i] = grown[i][:len(*values)]; !placed {
			copy(grown[i], *values)
		}
	}
	for i, values := range slices {
		*values = grown[i]
	}
	return nil
}

// Close gives the space back at once. No slice may be in the arrays.
func (a *Arrays) Close() {
	a.cleanup.Stop()
	a.files.close()
	runtime.KeepAlive(a)
}

func first(mapping []byte) *float64 { return (*float64)(unsafe.Pointer(unsafe.SliceData(mapping))) }

func (f *file) holds(start *float64) bool {
	for _, mapping := range f.mappings {
		if first(mapping) == start {
			return true
		}
	}
	return false
}

// extend returns the first so many numbers of a file.
func (all *files) extend(f *file, count int) ([]float64, error) {
	size := 8 * count
	if size == 0 {
		return nil, nil
	}
	if size > f.claimed {
		if err := claim(f.File, f.claimed, size); err != nil {
			_ = f.Truncate(int64(f.claimed)) // What it did get is of more use to others.
			return nil, err
		}
		f.claimed = size
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	if len(f.mappings) == 0 || size > len(f.mappings[len(f.mappings)-1]) {
		mapping, err := unix.Mmap(int(f.Fd()), 0, 2*size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
		if errors.Is(err, unix.ENOMEM) {
			return nil, ErrAddresses
		} else if err != nil {
			return nil, fmt.Errorf("cannot map a file: %w", err)
		}
		_ = unix.Madvise(mapping, unix.MADV_RANDOM) // Only advice: old points are read singly.
		f.mappings = append(f.mappings, mapping)
	}
	return unsafe.Slice(first(f.mappings[len(f.mappings)-1]), count), nil
}

// fill claims space by writing to it. A network file system reports a lack of it only at the sync.
func fill(f *os.File, from, to int) error {
	zeros := make([]byte, 64<<10)
	for ; from < to; from += len(zeros) {
		if _, err := f.WriteAt(zeros[:min(len(zeros), to-from)], int64(from)); err != nil {
			return err
		}
	}
	return f.Sync()
}

// tend keeps the files out of memory. It also has the collector look for their last user, since
// it knows nothing of their disk space.
func (all *files) tend() {
	trimming, collecting := time.Tick(20*time.Millisecond), time.Tick(10*time.Second)
	for {
		select {
		case <-all.closed:
			return
		case <-trimming:
			all.trim()
		case <-collecting:
			go runtime.GC()
		}
	}
}

func (all *files) close() {
	all.mu.Lock()
	defer all.mu.Unlock()
	close(all.closed)
	for _, f := range all.list {
		for _, mapping := range f.mappings {
			_ = unix.Munmap(mapping) // It fails only for what is no mapping.
		}
		f.Close()
	}
	all.list = nil
}
