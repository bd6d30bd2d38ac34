package server

import (
	"fmt"
	"time"

	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/server/store"
)

// estimateInterval is the least time between running estimates.
const estimateInterval = 500 * time.Millisecond

// countStages gives each stage the calls that it has made, so that they sum to the given total.
func (c *runState) countStages(records []sampler.StageRecord, tally store.Tally, total int) []report.Stage {
	inherited := tally.Free - c.cuts.before(tally.Sent)
	stages, before := make([]report.Stage, len(records)), 0
	for i, record := range records {
		end := total
		if i+1 < len(records) {
			next := records[i+1].First
			end = min(next-c.cuts.before(next)-min(next, inherited), total)
		}
		stages[i], before = report.Stage{Name: record.Name, Calls: end - before, Left: record.Left}, end
	}
	return stages
}

// estimateDue is how long it is until the running estimate should be renewed, and
// false if it is up to date. Like snapshots, estimates take a few per cent of a run.
func (l *loop) estimateDue() (time.Duration, bool) {
	return max(estimateInterval, snapshotSpacing*l.estimateCost) - time.Since(l.estimatedAt), l.estimatedTold != l.history.Told()
}

// estimate renews the sampler's running estimate, which is its Result.
func (l *loop) estimate() *store.Outcome {
	start := time.Now()
	outcome := l.findings(l.file)
	l.estimatedAt, l.estimatedTold = time.Now(), l.history.Told()
	l.estimateCost = l.estimatedAt.Sub(start)
	return outcome
}

// shareEstimate is estimate, and tells Options.Running, whose time counts toward the estimate's cost.
func (l *loop) shareEstimate() *store.Outcome {
	found := l.estimate()
	if l.options.Running == nil || found.Result == nil || len(found.Result.Samples) == 0 {
		return found
	}
	if run, err := l.conclude(found); err == nil && run.Status == Cancelled { // Otherwise the run is about to end, and says so itself.
		run.Status = Running
		l.options.Running(run)
	}
	l.estimateCost += time.Since(l.estimatedAt)
	l.estimatedAt = time.Now()
	return found
}

// followStages stores the outcome at the end of each stage, and says why if one was
// given up. Between those it keeps the running estimate fresh.
func (l *loop) followStages() {
	stages := l.Progress().Stages
	if wait, stale := l.estimateDue(); len(stages) > l.stagesSeen && l.stagesSeen > 0 {
		l.store.SetOutcome(l.shareEstimate())
	} else if stale && wait <= 0 {
		l.shareEstimate()
		l.gauge.askedAt = time.Time{}
		l.publish()
	}
	for i := l.stagesSeen; i > 0 && i < len(stages); i++ {
		if left := stages[i-1]; left.Left != "" && l.Progress().Notice == "" {
			l.notice(fmt.Sprintf("leaving the stage %q after %d calls: %s. Next is %q", left.Name, left.Calls, left.Left, stages[i].Name))
		}
	}
	l.stagesSeen = max(l.stagesSeen, len(stages))
}
