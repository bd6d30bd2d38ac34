package service

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"

	"github.com/dustin/go-humanize"
)

const (
	// claimableShare of the memory goes to runs and readers. The rest is for garbage,
	// and for what their estimates miss.
	claimableShare = 0.65
	idleMemory     = 12 << 20  // Of a service with no run and no worker.
	workerMemory   = 128 << 10 // Of a worker's connection.
)

// errShort is wrapped by the error of a claim that the budget has no room for.
var errShort = errors.New("the service is short of memory")

// budget shares the service's memory. When it runs short, readers give way to runs,
// and then the largest run gives way to the others.
type budget struct {
	limit int64 // 0 is none.

	mu      sync.Mutex
	workers int
	claims  map[*claim]struct{}
	changed chan struct{} // Closed and replaced when a claim that waits should look again.
}

// claim is the part of the budget that one run, or one reader of a store, has.
type claim struct {
	budget *budget
	reader bool
	evict  context.CancelCauseFunc

	// The budget's mutex guards the rest.
	bytes   int64
	passing bool  // It will shrink by itself, so others may wait for that.
	evicted error // Why it has been told to end.
}

func newBudget(limit int64) *budget {
	return &budget{limit: limit, claims: map[*claim]struct{}{}, changed: make(chan struct{})}
}

// open gives an empty claim, whose holder has to end and close it after evict.
func (b *budget) open(reader bool, evict context.CancelCauseFunc) *claim {
	c := &claim{budget: b, reader: reader, evict: evict}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.claims[c] = struct{}{}
	return c
}

func (b *budget) setWorkers(workers int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.workers = workers
}

func (b *budget) capacity() int64 {
	return max(0, int64(claimableShare*float64(b.limit))-idleMemory-int64(b.workers)*workerMemory)
}

func (b *budget) announce() {
	close(b.changed)
	b.changed = make(chan struct{})
}

func (c *claim) close() {
	b := c.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.claims, c)
	b.announce()
}

func (c *claim) size() int64 {
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	return c.bytes
}

// keep makes the claim so many bytes, for as long as its holder likes.
func (c *claim) keep(ctx context.Context, bytes int64) error { return c.resize(ctx, bytes, false) }

// borrow makes the claim so many bytes, for a task that will soon end.
func (c *claim) borrow(ctx context.Context, bytes int64) error { return c.resize(ctx, bytes, true) }

func (c *claim) resize(ctx context.Context, bytes int64, passing bool) error {
	growth := bytes - c.size()
	for {
		changed, err := c.try(bytes, passing)
		if changed == nil {
			// The memory may still be others' garbage, and a plot takes it all at once.
			if limit := c.budget.limit; err == nil && limit > 0 && growth > limit/16 {
				debug.FreeOSMemory()
			}
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// try gives a channel to wait on, if memory is about to come free.
func (c *claim) try(bytes int64, passing bool) (<-chan struct{}, error) {
	b := c.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if c.passing || bytes < c.bytes {
		c.passing = false // Two that waited for each other would wait for ever.
		b.announce()
	}
	for c.evicted == nil {
		taken, leaving, largest := b.survey(c)
		lacking := taken + bytes - b.capacity()
		switch {
		case b.limit == 0 || lacking <= 0 || bytes <= c.bytes:
			c.bytes, c.passing = bytes, passing
			return nil, nil
		case lacking <= leaving:
			return b.changed, nil
		case c.reader || bytes > b.capacity() || largest == nil || !largest.reader && largest.bytes <= bytes:
			return nil, b.shortage(c, bytes)
		}
		largest.evicted = b.shortage(largest, largest.bytes)
		largest.evict(largest.evicted)
		b.announce()
	}
	return nil, c.evicted
}

// survey sums the other claims, and those of them that c can wait for. Of the rest
// it gives the first to evict: the largest reader, else the largest run.
func (b *budget) survey(c *claim) (taken, leaving int64, largest *claim) {
	for other := range b.claims {
		if other == c || other.bytes == 0 {
			continue
		}
		taken += other.bytes
		switch {
		// A reader lasts as long as its client likes, so no run waits for one.
		case other.evicted != nil, other.passing && (c.reader || !other.reader):
			leaving += other.bytes
		case largest == nil, other.reader && !largest.reader, other.reader == largest.reader && other.bytes > largest.bytes:
			largest = other
		}
	}
	return taken, leaving, largest
}

func (b *budget) shortage(c *claim, bytes int64) error {
	need, all := humanize.Bytes(uint64(bytes)), humanize.Bytes(uint64(b.capacity()))
	if c.reader {
		return fmt.Errorf("%w: reading the run takes about %s, of %s that all runs share; "+
			"try again when runs have ended, or have the operator give the service more memory", errShort, need, all)
	}
	return fmt.Errorf("%w, and this run is its largest: it needs about %s, of %s that all runs share. Its calls are stored; "+
		"resume it when others have ended, or have the operator give the service more memory", errShort, need, all)
}
