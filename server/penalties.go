package server

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/nestling/nestling/server/pool"
	"github.com/nestling/nestling/server/store"
)

// A run may follow penalties for a long time before it finds an allowed point. Until
// then it has no probe, and the penalties have to show that the likelihood is the same.

// mildestPenalties gives a few stored calls with distinct penalties, or nil if those
// are all one value, which any broken likelihood might give.
func mildestPenalties(run *store.Run) (mildest []store.Evaluation) {
	consider := func(e store.Evaluation) {
		place, known := slices.BinarySearchFunc(mildest, e, func(a, b store.Evaluation) int { return cmp.Compare(b.Penalty, a.Penalty) })
		if e.Penalty != 0 && !known && place < fewestWitnesses {
			mildest = slices.Insert(mildest, place, e)
			mildest = mildest[:min(len(mildest), fewestWitnesses)]
		}
	}
	for number := range run.History.Told() {
		if answer := run.History.Answer(number); !run.History.Allowed(number) && finite(answer) {
			consider(store.Evaluation{Point: run.History.Point(number), Penalty: answer})
		}
	}
	for _, e := range run.Ahead {
		consider(e)
	}
	if len(mildest) < 2 {
		return nil
	}
	return mildest
}

// recheckPenalties refuses a run with no allowed point, unless the workers give its mildest penalties again.
func (l *loop) recheckPenalties(ctx context.Context, run *store.Run) error {
	const tolerance = 1e-6
	if run.Answered {
		return nil
	}
	stored := mildestPenalties(run)
	if stored == nil {
		return nil
	}
	session, err := l.session.Aside()
	if err != nil {
		return err
	}
	defer session.Close()
	l.gauge.retry.Store(session)
	defer l.gauge.retry.Store(nil)
	for i, e := range stored {
		l.numbers, l.inputs = append(l.numbers, uint64(i)), append(l.inputs, l.file.Params.Inputs(nil, e.Point)...)
	}
	l.dispatch(session)
	l.tally.Repeated += len(stored)

	var batch pool.Answers
	for left := len(stored); left > 0; left -= len(batch.Numbers) {
		select {
		case <-session.Ready():
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := session.Take(&batch); err != nil {
			return err
		}
		for _, e := range toEvaluations(nil, &batch, l.inbox.shape.Derived) {
			if was := stored[e.Number]; !(math.Abs(e.Answer()/was.Penalty-1) < tolerance) {
				return l.refuse(fmt.Errorf("its likelihood has changed %s", DescribeFailure(l.file.Params, was.Point,
					fmt.Sprintf("it gives ln L = %.10g, but the run has %.10g", e.Answer(), was.Penalty))))
			}
		}
	}
	return nil
}
