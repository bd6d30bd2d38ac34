package server

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/nestling/nestling/internal/failure"
	"github.com/nestling/nestling/server/pool"
	"github.com/nestling/nestling/server/store"
)

const (
	recheckTime                        = time.Second
	fewestCheckPoints, mostCheckPoints = 5, 300
	// After a change of the code, the check takes this long, or this share of the run's calls.
	thoroughTime, thoroughShare  = 20 * time.Second, 0.05
	fewestThorough, mostThorough = 20, 100_000
	// A point is called this often before its difference is believed, unless
	// calls are slow and give the same finite value each time.
	mostTries, slowTries = 8, 3
)

// recheck returns an ErrMismatch unless the workers reproduce the probe and a
// choice of the stored calls, in the posterior and over the whole prior. It writes nothing.
func (l *loop) recheck(ctx context.Context, calls iter.Seq[store.Evaluation]) error {
	l.gauge.setStage(stageChecking)
	if err := l.session.Verify(ctx); err != nil {
		return err
	}
	stats := l.session.Stats()
	budget := checkBudget{stats.CallTime, stats.Portion, l.options.Deadline}
	choice := findCandidates(calls, l.inbox.shape)
	distant := 2 * budget.routine() / 5
	near := budget.routine() - distant
	if was, is := l.manifest.Fingerprint, l.options.Fingerprint; was != "" && is != "" && was != is {
		distant = max(distant, budget.thorough(choice.total))
		l.notice(fmt.Sprintf("the likelihood's code or command has changed, so up to %d stored calls are made again, to see that its values have not",
			min(choice.total, near+distant)))
	}
	// Far from the posterior a likelihood's noise may be much greater, so each group is judged by its own.
	var noise noiseModel
	for _, points := range [][]*checkPoint{choice.nearPosterior(near), choice.overPrior(distant)} {
		noise.ranges = make([]float64, 1+l.inbox.shape.Derived)
		if err := l.examine(ctx, points, &noise, stats.CallTime); err != nil {
			return err
		}
	}
	_, err := l.amend(func(m *manifest) { m.Fingerprint = cmp.Or(l.options.Fingerprint, m.Fingerprint) })
	return err
}

// watch lets progress and a drain reach a session beside the run's own. Its result closes that session.
func (l *loop) watch(session *pool.Session) (end func()) {
	l.gauge.retry.Store(session)
	return func() {
		l.gauge.retry.Store(nil)
		session.Close()
	}
}

// examine calls the check points again, until each agrees or one surely does not.
func (l *loop) examine(ctx context.Context, points []*checkPoint, noise *noiseModel, callTime time.Duration) error {
	if len(points) == 0 {
		return nil
	}
	session, err := l.session.Aside()
	if err != nil {
		return err
	}
	defer l.watch(session)()

	made := 0
	defer func() {
		made += session.Stats().RepeatedCalls
		l.tally.Repeated += made
		if l.options.Observer != nil {
			l.options.Observer.Repeated(pool.Probed, made)
		}
	}()
	for try := 1; len(points) > 0; try++ {
		if err := l.callAgain(ctx, session, points, made); err != nil {
			return err
		}
		made += len(points)
		points = noise.unexplained(points)
		if try == 1 {
			points = noise.worst(points, max(2, min(made, mostCheckPoints)/30))
		}
		for _, w := range points {
			column := noise.column(w)
			exact := noise.ranges[column] == 0 && !math.IsNaN(w.fresh[0][0])
			if try == mostTries || try >= slowTries && exact && callTime > recheckTime {
				return l.mismatch(w, column)
			}
		}
	}
	return nil
}

// checkBudget says how many stored calls can be made again.
type checkBudget struct {
	callTime time.Duration
	slots    int
	deadline time.Time
}

// within is how many calls the workers answer in a time.
func (b checkBudget) within(span time.Duration) int {
	return int(min(max(span, 0)/max(b.callTime, time.Microsecond), mostThorough)) * max(b.slots, 1)
}

// limited leaves most of a limited time to the run, which else might never advance.
func (b checkBudget) limited(count int) int {
	if b.deadline.IsZero() {
		return count
	}
	return min(count, b.within(time.Until(b.deadline)/4))
}

func (b checkBudget) routine() int {
	return b.limited(min(max(b.within(recheckTime), b.slots, fewestCheckPoints), mostCheckPoints))
}

func (b checkBudget) thorough(stored int) int {
	return b.limited(min(max(b.within(thoroughTime), int(thoroughShare*float64(stored)), b.slots, fewestThorough), mostThorough))
}

// callAgain gives each check point one more fresh answer. Its points are numbered from first.
func (l *loop) callAgain(ctx context.Context, session *pool.Session, points []*checkPoint, first int) error {
	for part := range slices.Chunk(points, session.MostAtOnce()) {
		if err := l.callTogether(ctx, session, part, first); err != nil {
			return err
		}
		first += len(part)
	}
	return nil
}

func (l *loop) callTogether(ctx context.Context, session *pool.Session, points []*checkPoint, first int) error {
	for i, w := range points {
		l.input = l.file.Params.Inputs(l.input, w.point)
		l.numbers, l.inputs = append(l.numbers, uint64(first+i)), append(l.inputs, l.input...)
	}
	l.dispatch(session)
	var batch pool.Answers
	for left := len(points); left > 0; left -= len(batch.Numbers) {
		select {
		case <-session.Ready():
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := session.Take(&batch); err != nil {
			return err
		}
		for _, e := range toEvaluations(nil, &batch, l.inbox.shape.Derived) {
			w := points[e.Number-first]
			w.answer = e.Answer()
			w.fresh, w.failure = append(w.fresh, append([]float64{e.LogLike}, e.Derived...)), cmp.Or(e.Message, w.failure)
		}
	}
	return nil
}

func (l *loop) mismatch(w *checkPoint, column int) error {
	name := append([]string{"ln L"}, l.file.Params.DerivedNames()...)[column]
	now := w.fresh[0]
	if i := slices.IndexFunc(w.fresh, hasValue); i >= 0 {
		now = w.fresh[i]
	}
	difference := fmt.Sprintf("it gives %s = %.10g, but the run has %.10g", name, now[column], w.stored[column])
	if math.IsNaN(now[0]) {
		difference = fmt.Sprintf("the run has ln L = %.10g, but each call now fails: %s", w.stored[0], failure.Gist(w.failure))
	}
	return fmt.Errorf("%w: %s", pool.ErrMismatch, DescribeFailure(l.file.Params, w.point, difference))
}
