package server

import (
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/report/corner"
	"github.com/nestling/nestling/report/posterior"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/server/store"
)

// ErrMemory is wrapped by the error of a run that has outgrown Options.Memory.
var ErrMemory = errors.New("the run has reached its memory budget")

// footprint is what the memory of a run is estimated from, since Go cannot say
// whose the heap is. It has lengths, not capacities, so a resumed run stops at the same place.
type footprint struct {
	shape           store.Shape
	points, pending int
	snapshot        int // In bytes.
}

// history is the bytes of the calls that are in memory, which is none once they have moved to scratch files.
func (f footprint) history() int64 {
	if bytes := f.points * f.shape.Bytes(); bytes <= store.LargestInMemory {
		return int64(bytes)
	}
	return 0
}

func (f footprint) bytes() int64 {
	const (
		// The history's arrays are copied when they grow, and a result has a weight
		// and a few more numbers for each point.
		historyCopies, bytesPerPoint = 2, 64
		// The sampler's state, its encoding and the database's copy.
		snapshotCopies = 3
		// A pending point is also in the inbox, with the pool and in the snapshot.
		pendingCopies = 3 + snapshotCopies
		// Its answer passes through the pool and the inbox.
		answerCopies = 2
	)
	pending := 8 * int64(f.pending) * int64(pendingCopies*f.shape.Dimensions+answerCopies*f.shape.Derived)
	return historyCopies*f.history() + bytesPerPoint*int64(f.points) + snapshotCopies*int64(f.snapshot) + pending
}

// withBuffers adds the store's cache and its uncommitted answers, which grow with a young run.
func withBuffers(bytes int64) int64 {
	const least, most = 256 << 10, 8 << 20
	return bytes + min(max(bytes/2, least), most)
}

// checkMemory keeps the run within its own budget, and claims its share of the service's.
func (l *loop) checkMemory() error {
	h := l.history
	need := footprint{l.inbox.shape, h.Asked(), h.Pending(), l.savedSize}.bytes()
	if l.emulating {
		// A Gaussian process has a few square matrices, with a row for each point that it learns from.
		const matrices, mostLearned = 3, 2500
		learned := int64(min(h.Asked(), mostLearned))
		need += matrices * 8 * learned * learned
	}
	if budget := l.options.Memory; budget > 0 && need > budget {
		return fmt.Errorf("%w of %.4g MB, after %d calls, which are stored", ErrMemory, float64(budget)/1e6, h.Told())
	}
	if l.options.Claim == nil {
		return nil
	}
	l.clearForGrowth()
	need = withBuffers(need)
	if need <= l.claimed && need > l.claimed/2 {
		return nil
	}
	l.claimed = need + need/32
	return l.options.Claim(l.claimed)
}

// clearForGrowth frees garbage just before a large history is copied, which is when
// a run takes the most. The collector would learn of the copy only once it is made.
func (l *loop) clearForGrowth() {
	const large = 1 << 20 // Numbers.
	h := l.history
	capacity := cap(h.Points) + cap(h.Derived)
	outgrown := (h.Asked()+l.window)*h.Dimensions > cap(h.Points) || h.Asked()*h.DerivedCount > cap(h.Derived)
	if outgrown && capacity != l.cleared && capacity > large && h.Asked()*l.inbox.shape.Bytes() <= store.LargestInMemory {
		l.cleared = capacity
		debug.FreeOSMemory()
	}
}

// StoredMemory is about the bytes that it takes to read a store and go on with its run.
func StoredMemory(size store.Size) int64 {
	return withBuffers(footprint{shape: size.Shape, points: size.Tally.Sent + size.Tally.Abandoned, snapshot: size.Snapshot}.bytes())
}

// OutcomeMemory is about the bytes that an outcome takes while it is summarized or
// exported, and perhaps plotted. Files are streamed, so their size does not count.
func OutcomeMemory(outcome report.Run, plotted bool) int64 {
	held := func(h *sampler.History) int64 { return 8 * int64(cap(h.Points)+cap(h.LogLikes)+cap(h.Derived)) }
	h := outcome.History
	bytes := min(held(h), 2*footprint{shape: store.Shape{Dimensions: h.Dimensions, Derived: h.DerivedCount}, points: h.Asked()}.history())
	if outcome.Result == nil {
		return bytes
	}
	if emulated := outcome.Result.Emulated; emulated != nil {
		bytes += held(emulated)
	}
	// A summary has a table of some columns of the samples, and sorts one at a time.
	const bytesPerSample, bytesPerColumn = 160, 4 << 10
	columns := int64(len(outcome.Space.ColumnNames()))
	tabled := min(columns, int64(posterior.TabledColumns(len(outcome.Result.Samples))))
	table := int64(len(outcome.Result.Samples))*(9*tabled+bytesPerSample) + bytesPerColumn*columns
	if !plotted {
		return bytes + table
	}
	// The plot comes after the summary, and has its own table of the columns that it shows.
	shown := min(columns, corner.MaxParameters)
	return bytes + max(table, int64(len(outcome.Result.Samples))*(8*shown+bytesPerSample)+plotMemory(shown))
}

// plotMemory is for the fonts, and for the pixels of a corner plot at its largest.
func plotMemory(parameters int64) int64 {
	const fonts, bytesPerPixel, border, panel, longestSide = 8 << 20, 6, 700, 400, 5000
	side := min(border+panel*parameters, longestSide)
	return fonts + bytesPerPixel*side*side
}
