package server

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"math"

	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/method"
	"github.com/nestling/nestling/server/pool"
	"github.com/nestling/nestling/server/store"
)

// create begins a new run in the store. Known are earlier calls, and may be nil.
func (l *loop) create(known *sampler.History) (err error) {
	if l.runState, err = newRunState(l.dir, l.file, known, l.warmStart); err != nil {
		return err
	}
	first, err := l.snapshot()
	if err != nil {
		return err
	}
	encoded, err := l.amend(func(*manifest) {})
	if err != nil {
		return err
	}
	if l.stopping.Load() { // The run may have given up its folder by now.
		return context.Canceled
	}
	return l.store.Create(l.inbox.shape, encoded, first)
}

// resume brings the sampler to where the stored run had got, and gives it any
// new goal. It writes nothing until the likelihood has proved to be the same.
func (l *loop) resume(ctx context.Context) error {
	run := l.stored
	if err := l.recheck(ctx, callsOf(run, l.file)); err != nil {
		return err
	}
	if err := l.recheckPenalties(ctx, run); err != nil {
		return err
	}
	l.gauge.setStage(stageResuming)
	if !method.CanRestore(run.Snapshot.State) {
		return l.resumeOtherRevision(ctx, run)
	}
	c, err := restore(run, l.file)
	if err != nil {
		return fmt.Errorf("%s: %w", l.dir, err)
	}
	before := c.steps()
	agreed, err := c.replay(ctx, run)
	if err != nil {
		return err
	}
	if err := l.store.Resume(run); err != nil {
		return err
	}
	l.runState, l.spare, l.offered = c, run.Ahead, c.history.Told()

	checkpoint := store.Checkpoint{Abandon: agreed < run.Tally.Sent, AbandonFrom: agreed}
	if checkpoint.Abandon {
		l.notice(fmt.Sprintf("from point %d on the sampler asks for other points than before, as it may on another kind of "+
			"processor or build; up to %d calls go unused", agreed, run.Tally.Sent-agreed))
		l.tally.Abandoned += run.Tally.Sent - agreed
		l.tally.Sent = agreed
	}
	l.sentBefore = l.tally.Sent

	for _, e := range run.Retried {
		c.repair(e)
	}
	newGoal := l.file.Goal() != l.manifest.Config.Goal()
	if newGoal || len(run.Retried) > 0 {
		c.sampler.Reconsider(l.goal())
	}
	if checkpoint.Manifest, err = l.takeSettings(ctx); err != nil {
		return err
	}
	// A snapshot here keeps any later replay from crossing what has just changed.
	if checkpoint.Abandon || newGoal || c.steps() != before || len(run.Retried)+len(run.Windows) > 0 {
		if err := l.saveWithOutcome(checkpoint); err != nil {
			return err
		}
	} else {
		l.store.SetManifest(checkpoint.Manifest)
	}
	if l.options.RetryFailed {
		return l.retryFailed(ctx)
	}
	return nil
}

// takeSettings puts the run file as it now is into the manifest, and returns that.
func (l *loop) takeSettings(ctx context.Context) (encoded []byte, err error) {
	allowed := l.manifest.Allowed
	if l.file.Goal() != l.manifest.Config.Goal() { // It sets how well the fraction is measured.
		if allowed, err = AllowedFraction(ctx, l.file); err != nil {
			return nil, err
		}
	}
	return l.amend(func(m *manifest) { m.Config, m.Folder, m.Allowed = l.file, l.file.Folder, allowed })
}

// retryFailed calls the failed points again, and has the sampler reconsider.
func (l *loop) retryFailed(ctx context.Context) error {
	maps.DeleteFunc(l.spare, func(_ int, e store.Evaluation) bool { return e.Failed() })
	if l.failed == 0 {
		return nil
	}
	if err := l.callFailedAgain(ctx); err != nil {
		return err
	}
	l.sampler.Reconsider(l.goal())
	return l.saveWithOutcome(store.Checkpoint{})
}

func (l *loop) callFailedAgain(ctx context.Context) error {
	failed := l.failures(math.MaxInt)
	l.gauge.setStage(stageRetrying)
	// Under the run's own id, workers would answer from their memory of it.
	session, err := l.openSession(l.workers, "-"+rand.Text(), l.options.Deadline, nil)
	if err != nil {
		return err
	}
	defer l.watch(session)()
	var batch pool.Answers
	var evaluations []store.Evaluation
	for sent, answered := 0, 0; answered < len(failed); answered += len(evaluations) {
		for ; sent < min(len(failed), answered+session.MostAtOnce()); sent++ {
			l.enqueue(failed[sent])
		}
		if len(l.numbers) > 0 {
			l.dispatch(session)
		}
		select {
		case <-session.Ready():
		case <-ctx.Done():
			session.Close()
		}
		err := session.Take(&batch)
		for _, message := range batch.Notices {
			l.notice(message)
		}
		evaluations = toEvaluations(evaluations[:0], &batch, l.history.DerivedCount)
		for i := range evaluations {
			evaluations[i].Point = l.history.Point(evaluations[i].Number)
			l.repair(evaluations[i])
		}
		l.store.Append(evaluations...)
		l.tally.Repeated += len(evaluations)
		l.store.SetTally(l.counts())
		if err != nil {
			return err // The next resume finds the new values in the log.
		}
	}
	l.notice(fmt.Sprintf("%d of %d failed points now have a value", len(failed)-l.failed, len(failed)))
	l.tally.Repeated += session.Stats().RepeatedCalls
	return nil
}
