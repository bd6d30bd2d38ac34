package server

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/runfile"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/method"
	"github.com/nestling/nestling/server/store"
	"github.com/nestling/nestling/server/store/format1"
)

// storedSampler gives a stored outcome in place of a sampler, and asks for nothing.
type storedSampler struct {
	sampler.Sampler // Nil: it is never told anything, nor saved.
	store.Outcome
	format1 bool
}

func (s storedSampler) Ask() bool               { return false }
func (s storedSampler) Done() bool              { return s.Outcome.Done }
func (s storedSampler) Depth(int) int           { return 1 }
func (s storedSampler) Result() *sampler.Result { return s.Outcome.Result }

func (s storedSampler) Err() error {
	if s.Failure == "" {
		return nil
	}
	return errors.New(s.Failure)
}

func (s storedSampler) Progress() sampler.Progress {
	progress := sampler.Progress{Stage: sampler.Finished, Evidence: sampler.Estimate{LogEvidence: math.Inf(-1)}}
	if result := s.Outcome.Result; result != nil {
		progress.Evidence, progress.ESS, progress.Stages = result.Evidence, result.ESS, result.Stages
	}
	return progress
}

// findings is the sampler's best answer, in the form that is stored.
func (c *runState) findings(file *runfile.File) *store.Outcome {
	if stored, ok := c.sampler.(storedSampler); ok {
		c.errorKnown = errorHolds(stored.Outcome.Result, stored.Outcome.Done)
		return &stored.Outcome
	}
	outcome := &store.Outcome{Told: c.history.Told(), Done: c.sampler.Done()}
	if err := c.sampler.Err(); err != nil && outcome.Done {
		outcome.Failure = err.Error()
	} else {
		outcome.Result = report.Thin(c.sampler.Result(), file.Target.ESS)
	}
	c.errorKnown = errorHolds(outcome.Result, outcome.Done)
	return outcome
}

// needsSampler reports whether a run's snapshot gives a later answer than its stored outcome.
func needsSampler(run *store.Run) bool {
	o := run.Outcome
	current := o != nil && len(run.Retried) == 0 && (o.Done || o.Told == run.Snapshot.Told+len(run.Ahead))
	return !current && method.CanRestore(run.Snapshot.State)
}

// fromOutcome gives a run as it is stored, with no sampler and no pending point. It takes
// the answers that it uses out of run.Ahead, and gives a run of format 1 its Outcome.
func fromOutcome(run *store.Run, file *runfile.File) (*runState, error) {
	c := stateAtSnapshot(run, file)
	if run.Format == 1 {
		old, err := format1.Read(run.Snapshot.State, c.history, func() bool {
			e, ok := run.Ahead[c.history.Told()]
			return ok && sameBits(e.Point, c.history.Point(e.Number)) && c.absorb(run.Ahead)
		})
		if err != nil {
			return nil, err
		}
		run.Outcome = &store.Outcome{Told: c.history.Told(), Done: old.Done, Failure: old.Failure, Result: report.Thin(old.Result, file.Target.ESS)}
	}
	c.history.Points = c.history.Points[:c.history.Told()*c.history.Dimensions]
	for c.absorb(run.Ahead) {
		continue
	}
	for _, e := range run.Retried {
		c.repair(e)
	}
	var outcome store.Outcome
	if run.Outcome != nil {
		outcome = *run.Outcome
	}
	if outcome.Told > c.history.Told() {
		return nil, errors.New("its result refers to points that were not stored")
	}
	c.sampler = storedSampler{Outcome: outcome, format1: run.Format == 1}
	return c, nil
}

// absorb adds the next answer to the history, if ahead has it, and tells no sampler.
func (c *runState) absorb(ahead map[int]store.Evaluation) bool {
	h := c.history
	e, ok := ahead[h.Told()]
	if !ok {
		return false
	}
	delete(ahead, e.Number)
	if h.Pending() == 0 {
		h.Points = append(h.Points, e.Point...)
	}
	c.note(e.Answer(), e.Derived, extra{message: e.Message})
	h.LogLikes = append(h.LogLikes, 0)
	h.SetAnswer(e.Number, e.Answer())
	return true
}

// resumeOtherRevision takes up a run whose snapshot is of no use to this sampler.
// One that has what is now asked of it stays as it is.
func (l *loop) resumeOtherRevision(ctx context.Context, run *store.Run) error {
	c, err := fromOutcome(run, l.file)
	if err != nil {
		return fmt.Errorf("%s: %w", l.dir, err)
	}
	if err := l.store.Resume(run); err != nil {
		return err
	}
	l.runState, l.offered, l.sentBefore = c, c.history.Told(), l.tally.Sent
	checkpoint := store.Checkpoint{Abandon: l.offered < l.tally.Sent, AbandonFrom: l.offered}
	retrying := l.options.RetryFailed && c.failed > 0
	settled := len(run.Retried) == 0 && !retrying && l.satisfiedBy(run.Outcome)
	if checkpoint.Manifest, err = l.takeSettings(ctx); err != nil {
		return err
	}
	if settled {
		l.store.SetManifest(checkpoint.Manifest)
		return nil
	}
	l.tally.Abandoned, l.tally.Sent, l.sentBefore = l.tally.Abandoned+l.tally.Sent-l.offered, l.offered, l.offered
	earlier := c.sampler.Result()
	if retrying {
		if err := l.callFailedAgain(ctx); err != nil {
			return err
		}
		earlier = nil // The points that were mended may lie in a mode that it lacks.
	}
	config, err := configure(l.file)
	if err != nil {
		return err
	}
	config.Goal = l.goal()
	if l.file.StartFrom != "" && (earlier == nil || earlier.Verification == nil) {
		if warmStart, err := ReadWarmStart(ctx, l.file); err == nil { // Without it the run explores, which is only more expensive.
			config.Start = &warmStart.Start
		}
	}
	if c.sampler, err = method.Continue(config, c.history, earlier); err != nil {
		return refusal{err}
	}
	stages := slices.DeleteFunc(c.sampler.Progress().Stages, func(s sampler.StageRecord) bool { return s.Name == sampler.VerificationStage })
	l.notice(fmt.Sprintf("another version of nestling made this run, so it cannot go on exactly as it would have. "+
		"It keeps its %d calls, and goes on with the stage %q", l.tally.Calls(), stages[len(stages)-1].Name))
	return l.saveWithOutcome(checkpoint)
}

// satisfiedBy reports whether a stored outcome is final under the run file as it now is.
func (l *loop) satisfiedBy(outcome *store.Outcome) bool {
	was, is := l.manifest.Config.Goal(), l.file.Goal()
	if outcome == nil || !outcome.Done {
		return false
	}
	r := outcome.Result
	return was == is || r != nil && r.Converged && r.Evidence.Error <= is.LogEvidenceError && r.ESS >= is.ESS && (is.ExcludeFailures || !was.ExcludeFailures)
}
