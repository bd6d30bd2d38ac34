package server

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/nestling/nestling/server/pool"
	"github.com/nestling/nestling/server/store"
)

const (
	recheckTime                    = time.Second
	fewestWitnesses, mostWitnesses = 5, 300
	// After a change of the code, the check takes this long, or this share of the run's calls.
	thoroughTime, thoroughShare  = 20 * time.Second, 0.05
	fewestThorough, mostThorough = 20, 100_000
	// A point is called this often before its difference is believed, unless
	// calls are slow and give the same finite value each time.
	mostTries, slowTries = 8, 3
	// noiseMargin multiplies the widest range of the repeated values at any point.
	noiseMargin = 6
)

// recheck returns an ErrMismatch unless the workers reproduce the probe and a
// choice of the stored calls, in the posterior and over the whole prior. It writes nothing.
func (l *loop) recheck(ctx context.Context, calls iter.Seq[store.Evaluation]) error {
	l.gauge.setStage(stageChecking)
	if err := l.session.Verify(ctx); err != nil {
		return err
	}
	stats := l.session.Stats()
	budget := witnessBudget{stats.CallTime, stats.Portion, l.options.Deadline}
	choice := findCandidates(calls, l.inbox.shape)
	distant := 2 * budget.routine() / 5
	near := budget.routine() - distant
	if was, is := l.manifest.Fingerprint, l.options.Fingerprint; was != "" && is != "" && was != is {
		distant = max(distant, budget.thorough(choice.total))
		l.notice(fmt.Sprintf("the likelihood's code or command has changed, so up to %d stored calls are made again, to see that its values have not",
			min(choice.total, near+distant)))
	}
	// Far from the posterior a likelihood's noise may be much greater, so each group is judged by its own.
	var shown doubts
	for _, witnesses := range [][]*witness{choice.nearPosterior(near), choice.overPrior(distant)} {
		shown.noise = make([]float64, 1+l.inbox.shape.Derived)
		if err := l.examine(ctx, witnesses, &shown, stats.CallTime); err != nil {
			return err
		}
	}
	_, err := l.amend(func(m *manifest) { m.Fingerprint = cmp.Or(l.options.Fingerprint, m.Fingerprint) })
	return err
}

// examine calls the witnesses again, until each agrees or one surely does not.
func (l *loop) examine(ctx context.Context, witnesses []*witness, doubts *doubts, callTime time.Duration) error {
	if len(witnesses) == 0 {
		return nil
	}
	session, err := l.session.Aside()
	if err != nil {
		return err
	}
	defer session.Close()
	l.gauge.retry.Store(session)
	defer l.gauge.retry.Store(nil)

	made := 0
	defer func() {
		made += session.Stats().RepeatedCalls
		l.tally.Repeated += made
		if l.options.Observer != nil {
			l.options.Observer.Repeated(pool.Probed, made)
		}
	}()
	for try := 1; len(witnesses) > 0; try++ {
		if err := l.callAgain(ctx, session, witnesses, made); err != nil {
			return err
		}
		made += len(witnesses)
		witnesses = doubts.sift(witnesses)
		if try == 1 {
			witnesses = doubts.worst(witnesses, max(2, min(made, mostWitnesses)/30))
		}
		for _, w := range witnesses {
			column := doubts.column(w)
			exact := doubts.noise[column] == 0 && !math.IsNaN(w.fresh[0][0])
			if try == mostTries || try >= slowTries && exact && callTime > recheckTime {
				return l.mismatch(w, column)
			}
		}
	}
	return nil
}

// witnessBudget says how many stored calls can be made again.
type witnessBudget struct {
	callTime time.Duration
	slots    int
	deadline time.Time
}

// within is how many calls the workers answer in a time.
func (b witnessBudget) within(span time.Duration) int {
	return int(min(max(span, 0)/max(b.callTime, time.Microsecond), mostThorough)) * max(b.slots, 1)
}

// limited leaves most of a limited time to the run, which else might never advance.
func (b witnessBudget) limited(count int) int {
	if b.deadline.IsZero() {
		return count
	}
	return min(count, b.within(time.Until(b.deadline)/4))
}

func (b witnessBudget) routine() int {
	return b.limited(min(max(b.within(recheckTime), b.slots, fewestWitnesses), mostWitnesses))
}

func (b witnessBudget) thorough(stored int) int {
	return b.limited(min(max(b.within(thoroughTime), int(thoroughShare*float64(stored)), b.slots, fewestThorough), mostThorough))
}

// callAgain gives each witness one more fresh answer. Its points are numbered from first.
func (l *loop) callAgain(ctx context.Context, session *pool.Session, witnesses []*witness, first int) error {
	for i, w := range witnesses {
		l.input = l.file.Params.Inputs(l.input, w.point)
		l.numbers, l.inputs = append(l.numbers, uint64(first+i)), append(l.inputs, l.input...)
	}
	l.dispatch(session)
	var batch pool.Answers
	for left := len(witnesses); left > 0; left -= len(batch.Numbers) {
		select {
		case <-session.Ready():
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := session.Take(&batch); err != nil {
			return err
		}
		for _, e := range toEvaluations(nil, &batch, l.inbox.shape.Derived) {
			w := witnesses[e.Number-first]
			w.answer = e.Answer()
			w.fresh, w.failure = append(w.fresh, append([]float64{e.LogLike}, e.Derived...)), cmp.Or(e.Message, w.failure)
		}
	}
	return nil
}

func (l *loop) mismatch(w *witness, column int) error {
	name := append([]string{"ln L"}, l.file.Params.DerivedNames()...)[column]
	now := w.fresh[0]
	if i := slices.IndexFunc(w.fresh, hasValue); i >= 0 {
		now = w.fresh[i]
	}
	difference := fmt.Sprintf("it gives %s = %.10g, but the run has %.10g", name, now[column], w.stored[column])
	if math.IsNaN(now[0]) {
		difference = fmt.Sprintf("the run has ln L = %.10g, but each call now fails: %s", w.stored[0], lastLine(w.failure))
	}
	return fmt.Errorf("%w: %s", pool.ErrMismatch, DescribeFailure(l.file.Params, w.point, difference))
}

// doubts is what repeated calls have shown of a likelihood's randomness.
type doubts struct {
	noise    []float64 // Of ln L and of each derived value.
	flickers bool      // One point has been both allowed and excluded.
}

func hasValue(answer []float64) bool { return finite(answer[0]) }

// sift keeps the witnesses whose difference the noise does not explain.
func (d *doubts) sift(witnesses []*witness) []*witness {
	for _, w := range witnesses {
		for _, a := range w.fresh {
			for _, b := range w.fresh {
				d.flickers = d.flickers || hasValue(a) && math.IsInf(b[0], -1)
				if hasValue(a) && hasValue(b) {
					for column := range d.noise {
						d.noise[column] = max(d.noise[column], gap(a[column], b[column]))
					}
				}
			}
		}
	}
	return slices.DeleteFunc(witnesses, func(w *witness) bool { return d.column(w) < 0 })
}

// column is the first value that differs, or -1.
func (d *doubts) column(w *witness) int {
	for column := range d.noise {
		if d.excess(w, column) > 0 {
			return column
		}
	}
	return -1
}

// excess is how far the nearest fresh value is beyond what is allowed.
func (d *doubts) excess(w *witness, column int) float64 {
	stillWeightless := func(answer []float64) bool { return !(answer[0] > w.stored[0]) }
	if w.weightless && slices.ContainsFunc(w.fresh, stillWeightless) {
		return 0
	}
	if column > 0 && d.noise[column] > 0 && d.noise[0] == 0 {
		return 0 // It varies where ln L does not, so it tells of the call, as a count or a time does.
	}
	if !hasValue(w.stored) || !slices.ContainsFunc(w.fresh, hasValue) {
		agrees := func(answer []float64) bool { return hasValue(answer) == hasValue(w.stored) }
		if column > 0 || d.flickers || slices.ContainsFunc(w.fresh, agrees) {
			return 0
		}
		return math.Inf(1)
	}
	least, allowed := math.Inf(1), noiseMargin*d.noise[column]
	for _, answer := range w.fresh {
		if hasValue(answer) {
			least = min(least, gap(answer[column], w.stored[column]))
		}
	}
	if finite(w.tolerance[column]) {
		allowed += w.tolerance[column]
	}
	if least <= allowed {
		return 0
	}
	return least - allowed
}

// worst keeps a few witnesses for each value, since with noise they all differ.
// Failures are ranked apart, so that chance ones do not crowd out the rest.
func (d *doubts) worst(witnesses []*witness, each int) (kept []*witness) {
	for column := range d.noise {
		slices.SortStableFunc(witnesses, func(a, b *witness) int { return cmp.Compare(d.excess(b, column), d.excess(a, column)) })
		taken := map[bool]int{}
		for _, w := range witnesses {
			failed := w.failure != ""
			if d.excess(w, column) == 0 || taken[failed] == each {
				continue
			}
			if taken[failed]++; !slices.Contains(kept, w) {
				kept = append(kept, w)
			}
		}
	}
	return kept
}

// gap is infinite between a finite value and one that is not.
func gap(a, b float64) float64 {
	switch {
	case finite(a) && finite(b):
		return math.Abs(a - b)
	case finite(a) || finite(b):
		return math.Inf(1)
	}
	return 0
}
