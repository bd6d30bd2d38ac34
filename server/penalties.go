package server

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/nestling/nestling/server/store"
)

// A run may follow penalties for a long time before it finds an allowed point. Until
// then it has no probe, and the penalties have to show that the likelihood is the same.

// mildestPenalties gives a few stored calls with distinct penalties, or nil if those
// are all one value, which any broken likelihood might give.
func mildestPenalties(run *store.Run) (mildest []store.Evaluation) {
	consider := func(e store.Evaluation) {
		place, known := slices.BinarySearchFunc(mildest, e, func(a, b store.Evaluation) int { return cmp.Compare(b.Penalty, a.Penalty) })
		if e.Penalty != 0 && !known && place < fewestCheckPoints {
			mildest = slices.Insert(mildest, place, e)
			mildest = mildest[:min(len(mildest), fewestCheckPoints)]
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
	defer l.watch(session)()
	points := make([]*checkPoint, len(stored))
	for i, e := range stored {
		points[i] = &checkPoint{point: e.Point}
	}
	l.tally.Repeated += len(stored)
	if err := l.callAgain(ctx, session, points, 0); err != nil {
		return err
	}
	for i, w := range points {
		if was := stored[i].Penalty; !(math.Abs(w.answer/was-1) < tolerance) {
			return l.refuse(fmt.Errorf("its likelihood has changed %s", DescribeFailure(l.file.Params, w.point,
				fmt.Sprintf("it gives ln L = %.10g, but the run has %.10g", w.answer, was))))
		}
	}
	return nil
}
