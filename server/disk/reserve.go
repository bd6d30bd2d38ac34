package disk

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
)

const (
	reserveName    = "reserve.tmp"
	largestReserve = 16 << 20
	smallestDraw   = 64 << 10
)

// Reserve is a file that holds space until a write needs it. Unlike a watch on the
// free space, that works under a quota, and when another program fills the disk.
type Reserve struct {
	path  string
	size  int64
	short atomic.Bool

	mu   sync.Mutex
	held int64
}

// OpenReserve takes up or makes the reserve in a folder that the caller has to itself.
func OpenReserve(dir string) *Reserve {
	r := &Reserve{path: filepath.Join(dir, reserveName), size: largestReserve}
	if _, size, err := Space(dir); err == nil && size > 0 {
		r.size = min(r.size, size/16)
	}
	if info, err := os.Stat(r.path); err == nil {
		r.held = info.Size()
	}
	r.short.Store(r.held < r.size)
	r.Refill()
	return r
}

// Short reports that the disk has been full, and that Refill has not found space
// since. No new work should start meanwhile.
func (r *Reserve) Short() bool { return r.short.Load() }

// Draw calls write, and gives up space until it succeeds. It leaves a quarter of
// the reserve, since another program may take whatever is freed.
func (r *Reserve) Draw(write func() error) error { return r.draw(r.size/4, write) }

// Spend is Draw for what cannot wait, and may use the whole reserve.
func (r *Reserve) Spend(write func() error) error { return r.draw(0, write) }

func (r *Reserve) draw(floor int64, write func() error) error {
	for bytes := int64(smallestDraw); ; bytes *= 2 {
		err := write()
		if !IsFull(err) || !r.release(bytes, floor) {
			return err
		}
	}
}

func (r *Reserve) release(bytes, floor int64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.short.Store(true)
	left := max(r.held-bytes, floor)
	if left >= r.held || os.Truncate(r.path, left) != nil {
		return false
	}
	r.held = left
	return true
}

// Refill ends a shortage if there is space for the reserve and as much again, so
// that the work does not stop again at once.
func (r *Reserve) Refill() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.short.Load() {
		return
	}
	lacking := 2*r.size - r.held
	if free, size, err := Space(filepath.Dir(r.path)); err == nil && size > 0 && free < lacking {
		return
	}
	err := appendFiller(r.path, lacking)
	if err == nil {
		r.held = r.size
	}
	// Any other fault only leaves the reserve small, and is no reason to wait.
	_ = os.Truncate(r.path, r.held)
	r.short.Store(IsFull(err))
}

// appendFiller writes random bytes, since zeros take no space on a disk that compresses.
func appendFiller(path string, bytes int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, rand.Reader, bytes)
	return errors.Join(err, file.Close()) // NFS reports a full quota only now.
}
