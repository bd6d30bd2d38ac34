package server

import (
	"cmp"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/prior"
	"github.com/nestling/nestling/server/pool"
	"github.com/nestling/nestling/server/store"
)

// The driver's own stages, which come before the sampler's.
const (
	stageStarting sampler.Stage = "starting"
	stageChecking sampler.Stage = "checking the likelihood"
	stageResuming sampler.Stage = "resuming"
	stageRetrying sampler.Stage = "retrying failed points"
)

// longestForecast is in calls. A projection beyond it only means that the sampler cannot tell yet.
const longestForecast = 1_000_000_000

// Progress is how a run stands, for display only.
type Progress struct {
	sampler.Progress
	// Stages hides the sampler's own, and has the calls of each.
	Stages             []report.Stage
	Calls, FailedCalls int // Of the points told, and of any whose failure stopped the run.
	ExcludedCalls      int
	// Counted is false until the run has read its stored calls, and so knows their outcomes.
	Counted          bool
	CallTime         time.Duration // Of recent calls, else the declared cost.
	Slots, BusySlots int
	TimeLeft         time.Duration // 0 if there is no projection.
	Waiting          string        // What holds the run up, if anything does.
}

// Progress may be called from any goroutine at any time.
func (d *Driver) Progress() Progress {
	g := &d.gauge
	g.mu.Lock()
	defer g.mu.Unlock()
	progress := g.progress
	if progress.Stage == "" {
		progress.Stage, progress.Evidence.LogEvidence = stageStarting, math.Inf(-1)
	}
	progress.Slots, progress.BusySlots, progress.Waiting = g.pool.Slots, g.pool.BusySlots, g.pool.Waiting
	fatal := int(g.fatal.Load())
	progress.Calls, progress.FailedCalls = progress.Calls+fatal, progress.FailedCalls+fatal
	progress.CallTime = cmp.Or(g.pool.CallTime, time.Duration(d.file.Likelihood.Cost))
	return progress
}

// gauge carries figures between the loop, the collector and the display.
type gauge struct {
	// The loop reads these often.
	slots, depth, callTime, repeated, slow atomic.Int64
	// fatal counts the failed calls that stopped the run, which are neither stored nor told.
	fatal atomic.Int64
	// retry is the session that is calling stored points again, if there is one.
	retry atomic.Pointer[pool.Session]

	mu       sync.Mutex
	pool     pool.Stats
	progress Progress
	tally    store.Tally
	allowed  *prior.Fraction

	// The pace is measured from the first answer, which leaves out start-up.
	firstAt   time.Time
	firstTold int
	askedAt   time.Time // When the sampler was last asked for its progress.
}

func (g *gauge) start(tally store.Tally, allowed *prior.Fraction) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.tally, g.allowed, g.progress = tally, allowed, Progress{Calls: tally.Calls()}
}

func (g *gauge) setStage(stage sampler.Stage) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.progress.Stage, g.progress.Evidence.LogEvidence = stage, math.Inf(-1)
}

// observe takes the pool's figures, and reports whether the window may change.
func (g *gauge) observe(session *pool.Session) bool {
	stats, depth := session.Stats(), int64(session.Depth())
	g.callTime.Store(int64(stats.CallTime))
	g.repeated.Store(int64(stats.RepeatedCalls))
	g.slow.Store(int64(stats.SlowCalls))
	if retry := g.retry.Load(); retry != nil {
		shown := retry.Stats()
		stats.BusySlots, stats.Waiting = shown.BusySlots, shown.Waiting
	}
	g.mu.Lock()
	g.pool = stats
	g.mu.Unlock()
	sameSlots := g.slots.Swap(int64(stats.Portion)) == int64(stats.Portion)
	return g.depth.Swap(depth) != depth || !sameSlots
}

// update takes the sampler's figures. It is called by the loop.
func (g *gauge) update(c *runState, tally store.Tally, maxCalls int) {
	now, told := time.Now(), c.history.Told()
	estimate := now.Sub(g.askedAt) > pollInterval/2 || g.callTime.Load() > int64(pollInterval/2) ||
		c.history.Pending() == 0 && c.sampler.Done()
	var progress sampler.Progress
	if estimate {
		g.askedAt, progress = now, c.sampler.Progress()
		progress.Evidence = renormalized(progress.Evidence, g.allowed)
		if !c.errorKnown {
			progress.Evidence.Error = math.NaN()
		}
	}
	forbidden := c.cuts.before(told)
	inherited := min(told, tally.Free-c.cuts.before(tally.Sent))
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.firstAt.IsZero() && g.pool.CallTime > 0 {
		g.firstAt, g.firstTold = now, told
	}
	g.tally, g.progress.Calls, g.progress.FailedCalls = tally, told+tally.Abandoned-forbidden-inherited, c.failed
	g.progress.ExcludedCalls, g.progress.Counted = c.excluded-forbidden, true
	if !estimate {
		return
	}
	if progress.CallsLeft > longestForecast {
		progress.CallsLeft = 0
	}
	if maxCalls > 0 {
		progress.CallsLeft = min(progress.CallsLeft, max(0, maxCalls-g.progress.Calls))
	}
	g.progress.Progress, g.progress.TimeLeft = progress, 0
	g.progress.Stages = c.countStages(progress.Stages, tally, g.progress.Calls)
	if !g.firstAt.IsZero() && told > g.firstTold+c.window {
		left := float64(now.Sub(g.firstAt)) * float64(progress.CallsLeft) / float64(told-g.firstTold)
		g.progress.TimeLeft = time.Duration(min(left, math.MaxInt64/2))
	}
}

// sustainedCallTime leaves out a start-up that counted as part of the first calls.
// It is 0 until each worker could have answered twice since then, and a few more, since answers may come in bursts.
func (g *gauge) sustainedCallTime() time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	calls := g.progress.Calls - g.tally.Abandoned - g.firstTold
	if g.firstAt.IsZero() || calls < 2*max(g.pool.Slots, 1)+4 {
		return 0
	}
	return min(g.pool.CallTime, time.Since(g.firstAt)*time.Duration(g.pool.Slots)/time.Duration(calls))
}

func (g *gauge) counts() store.Tally {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.tally
}
