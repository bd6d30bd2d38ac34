package store

import (
	"errors"
	"fmt"
	"os"

	"github.com/dustin/go-humanize"

	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/server/disk"
	"github.com/nestling/nestling/server/scratch"
)

// LargestInMemory is the bytes beyond which a history moves to scratch files. Only tests change it.
var LargestInMemory = 64 << 20

// Bytes is the size of one point with its values.
func (s Shape) Bytes() int { return 8 * (s.Dimensions + 1 + s.Derived) }

// NewHistory is an empty history for the writer of the run in dir.
func NewHistory(dir string, shape Shape) *sampler.History { return newHistory(dir, shape, false) }

func newHistory(dir string, shape Shape, reader bool) *sampler.History {
	b := &backing{dir: dir, shape: shape, reader: reader}
	return &sampler.History{Dimensions: shape.Dimensions, DerivedCount: shape.Derived, Reserve: b.reserve}
}

// backing decides where a history's arrays are.
type backing struct {
	dir    string
	shape  Shape
	reader bool            // It can do without the run's disk, since it adds nothing to the run.
	arrays *scratch.Arrays // Nil while the history is in memory.
}

func (b *backing) reserve(h *sampler.History, points int) (room int, err error) {
	most := LargestInMemory / b.shape.Bytes()
	if b.arrays == nil && points <= most {
		return most, nil
	}
	room = points + most/4
	if err = b.grow(h, b.dir, room); err == nil {
		return room, nil
	}
	// The folder may be read-only, or on a file system that maps no files.
	elsewhere := !disk.IsFull(err) || b.reader && !scratch.InMemory(os.TempDir())
	if b.arrays == nil && elsewhere && b.grow(h, os.TempDir(), room) == nil {
		return room, nil
	}
	remedy := "make room there"
	if errors.Is(err, scratch.ErrAddresses) {
		remedy = "raise ulimit -v, which counts mapped files though they take no memory"
	} else if !disk.IsFull(err) {
		remedy = "set TMPDIR to a folder with that much room"
	}
	return 0, fmt.Errorf("cannot keep %s of calls in scratch files in %s: %w; %s, then run the same command again, which goes on from what was stored",
		humanize.Bytes(uint64(room*b.shape.Bytes())), b.dir, err, remedy)
}

// grow makes the arrays in dir, unless there are some.
func (b *backing) grow(h *sampler.History, dir string, room int) (err error) {
	slices, capacities := []*[]float64{&h.Points, &h.LogLikes, &h.Derived}, []int{room * b.shape.Dimensions, room, room * b.shape.Derived}
	arrays := b.arrays
	if arrays == nil {
		if arrays, err = scratch.New(dir, len(slices)); err != nil {
			return err
		}
	}
	if err = arrays.Grow(slices, capacities); err == nil {
		b.arrays = arrays
	} else if b.arrays == nil {
		arrays.Close()
	}
	return err
}

// Reserve is that of the run's history, and waits for space if the store does.
func (s *Store) Reserve(h *sampler.History, points int) (room int, err error) {
	err = s.patiently(func() (err error) {
		room, err = h.Reserve(h, points)
		return err
	})
	return room, err
}
