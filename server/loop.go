package server

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/server/pool"
	"github.com/nestling/nestling/server/store"
)

const (
	// Snapshots are spaced by this many times their cost, so they take a few per
	// cent of a run. A call that takes longer gets a snapshot before it is sent.
	snapshotSpacing  = 40
	snapshotInterval = 2 * time.Second // The least time between routine snapshots.
	// mostUnsaved is the bytes of calls that bring on a snapshot however soon, since a resume holds those in memory.
	mostUnsaved = 64 << 20
)

// loop is the goroutine that owns the sampler.
type loop struct {
	*Driver
	*runState
	workers *pool.Pool
	session *pool.Session
	options Options

	stopping atomic.Bool // Spares the loop a look at its context for each point.
	tally    store.Tally // Repeated and Slow leave out the session's own counts.
	answers  answers
	offered  int // The points before this one have been given to the inbox.

	spare      map[int]store.Evaluation // Stored answers to points not yet offered.
	sentBefore int                      // Tally.Sent when the run was resumed.

	// capped is set once max_calls has held back an Ask. No routine snapshot is
	// taken from then on, so a raised limit gives the run that had none.
	capped    bool
	savedAt   time.Time
	savedStep int
	saveCost  time.Duration
	firstTold time.Time
	savedSize int   // Of the last snapshot, in bytes.
	claimed   int64 // The bytes that Options.Claim last granted.
	savedTold int
	reserved  int // The points that the history has room for.
	cleared   int // The capacity of the history when room was last made for it to grow.

	// emulating holds until a gp run falls back on a method of many calls.
	emulating             bool
	announced, warned     string // The sampler's last notice and warning.
	advised, warnedOfDisk bool
	timed                 bool // The cost of a call has been measured, or need not be.

	stagesSeen, estimatedTold int
	estimatedAt               time.Time
	estimateCost              time.Duration

	numbers       []uint64
	inputs, input []float64
}

// run returns the outcome when the run has ended or ctx has.
func (l *loop) run(ctx context.Context) (report.Run, error) {
	defer context.AfterFunc(ctx, func() { l.stopping.Store(true) })()
	if err := l.begin(ctx); err != nil {
		return report.Run{}, err
	}
	l.savedAt, l.savedStep, l.savedTold = time.Now(), l.steps(), l.history.Told()
	l.estimatedAt, l.stagesSeen = l.savedAt, len(l.sampler.Progress().Stages)
	if err := l.sample(ctx); err != nil {
		return report.Run{}, err
	}
	l.warn(l.sampler.Progress().Warning) // A quick run may end before its progress is next read.
	// A stopped run's last points may never have reached a worker.
	for _, number := range slices.Backward(l.session.Withdraw()) {
		if int(number) == l.tally.Sent-1 && l.tally.Sent > l.sentBefore {
			l.tally.Sent--
		}
	}
	l.gauge.observe(l.session)
	l.store.SetTally(l.counts())
	if !l.sampler.Done() && !l.capped && l.steps() != l.savedStep {
		// Before the result, for which a stop may not leave time.
		if err := l.save(store.Checkpoint{}); err != nil {
			return report.Run{}, err
		}
	}
	found := l.estimate()
	if l.sampler.Done() && l.steps() != l.savedStep {
		if err := l.save(store.Checkpoint{Outcome: found}); err != nil {
			return report.Run{}, err
		}
	} else {
		l.store.SetOutcome(found)
	}
	l.publish()
	return l.conclude(found)
}

// begin gives the loop its sampler, unless it has one.
func (l *loop) begin(ctx context.Context) error {
	switch {
	case l.runState != nil:
		return nil
	case l.stored != nil:
		return l.resume(ctx)
	case l.reused != nil:
		return l.startFromReusedCalls(ctx)
	}
	return l.create(nil)
}

// conclude is the best answer so far.
func (l *loop) conclude(found *store.Outcome) (report.Run, error) {
	run, err := l.outcome(found, l.file, l.counts())
	if err != nil {
		return run, err
	}
	l.mu.Lock()
	m := l.manifest
	l.mu.Unlock()
	return m.qualify(run)
}

// sample follows one rule: ask while the window has room, else tell one answer.
// The sequence of asks and tells thus depends on the window alone, and not on how
// answers are timed or batched.
func (l *loop) sample(ctx context.Context) error {
	l.adjustWindow()
	for !l.stopping.Load() {
		var err error
		asked := l.history.Asked()
		room := asked-l.history.Told() < l.window
		allowed := l.file.MaxCalls == 0 || l.callsBefore(asked) < l.file.MaxCalls
		switch {
		case room && allowed && asked >= l.reserved:
			l.reserved, err = l.store.Reserve(l.history, asked+1)
			l.warnOfDisk()
		case room && allowed && l.sampler.Ask():
			if l.overdue() {
				err = l.send()
			} else if l.options.Memory > 0 { // A deep window of long points may alone be too much.
				err = l.checkMemory()
			}
		case l.sampler.Done():
			return nil
		case room && !allowed && !l.capped:
			l.capped = true
			if err = l.save(store.Checkpoint{}); err == nil {
				err = l.send()
			}
		case l.tellNext():
			if l.onlyFailures() {
				err = l.checkFirstCalls()
			}
		case l.offered < l.sendable():
			if !l.holdBack(ctx) {
				err = l.send()
			}
		case l.offered > l.history.Told():
			l.awaitAnswers(ctx)
		case !allowed:
			return nil
		default:
			return errors.New("the sampler asks for no point and is not done, which is a fault in nestling")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// awaitAnswers also returns when the running estimate is due, so that a stalled run shows its latest.
func (l *loop) awaitAnswers(ctx context.Context) {
	var due <-chan time.Time
	if wait, stale := l.estimateDue(); stale {
		due = time.After(wait)
	}
	select {
	case <-l.inbox.ready:
	case <-due:
		l.followStages()
	case <-ctx.Done():
	}
	l.publish()
	l.adjustWindow()
}

func (l *loop) tellNext() bool {
	a := &l.answers
	if a.used == len(a.extras) {
		l.inbox.take(a)
		if len(a.extras) == 0 {
			return false
		}
	}
	row := a.values[a.used*(1+l.history.DerivedCount):][:1+l.history.DerivedCount]
	l.tell(row[0], row[1:], a.extras[a.used])
	a.used++
	return true
}

// adjustWindow follows the pool, as far as the sampler can do without answers.
func (l *loop) adjustWindow() {
	// A window that is given stands for the pool too, so that the run can be repeated on any.
	window, slots := l.options.Parallel, l.options.Parallel/sampler.Window(1)
	if window == 0 {
		slots = max(int(l.gauge.slots.Load()), 1)
		window = max(1, min(int(l.gauge.depth.Load()), l.sampler.Depth(slots)))
	}
	if (window != l.window || slots != l.history.Slots) && !l.capped && !l.sampler.Done() {
		l.window, l.history.Slots = window, slots
		l.store.SetWindow(store.WindowChange{Step: l.steps(), Size: window, Slots: slots})
	}
}

// slow reports whether a call costs so much more than a snapshot that no point
// should be sent before a snapshot holds it. Resuming then needs no replay.
func (l *loop) slow() bool {
	callTime := time.Duration(l.gauge.callTime.Load())
	return callTime == 0 || callTime > snapshotSpacing*l.saveCost || l.emulating && callTime > l.saveCost
}

// overdue reports whether to send in the midst of a run of asks and tells. That
// may be long, and where each ask is a search, workers would stand idle.
func (l *loop) overdue() bool {
	if !l.slow() {
		return l.history.Asked()-l.offered > l.window/8
	}
	return l.emulating && time.Since(l.savedAt) > snapshotSpacing/4*l.saveCost
}

// holdBack waits a little, and says so, if sending now would take snapshots back
// to back, as it would when many slow workers answer in quick succession.
func (l *loop) holdBack(ctx context.Context) bool {
	gap := min(snapshotSpacing/2*l.saveCost, time.Duration(l.gauge.callTime.Load())/4)
	wait := gap - time.Since(l.savedAt)
	if wait <= 0 || !l.slow() {
		return false
	}
	select {
	case <-time.After(wait):
	case <-ctx.Done():
	}
	return true
}

// sendable is the number of the first point that cannot be sent yet.
func (l *loop) sendable() int {
	end := l.history.Asked()
	for l.file.MaxCalls > 0 && end > l.tally.Sent && l.callsBefore(end) > l.file.MaxCalls {
		end--
	}
	return end
}

// callsBefore is what the run will have cost once the points before end are sent.
func (l *loop) callsBefore(end int) int { return end + l.tally.Abandoned - l.freeBefore(end) }

func (l *loop) freeBefore(end int) int { return l.cuts.before(end) + min(end, l.manifest.Inherited) }

// send hands the new points to the pool, apart from those with a stored answer.
func (l *loop) send() error {
	due := time.Since(l.savedAt) > max(snapshotInterval, snapshotSpacing*l.saveCost) ||
		(l.history.Told()-l.savedTold)*l.inbox.shape.Bytes() > max(mostUnsaved, 4*l.savedSize)
	if (due || l.slow()) && !l.capped && l.steps() != l.savedStep {
		if err := l.save(store.Checkpoint{}); err != nil {
			return err
		}
	}
	if err := cmp.Or(l.measureCost(), l.checkMemory(), l.store.AwaitSpace(l.stopping.Load)); err != nil || l.stopping.Load() {
		return err
	}
	first, end := l.offered, max(l.offered, l.sendable())
	l.inbox.expect(first, l.history.Points[first*l.history.Dimensions:end*l.history.Dimensions])
	l.offered, l.tally.Sent = end, max(l.tally.Sent, end)
	l.store.SetTally(l.counts()) // Before any of their answers can be stored.
	for number := first; number < end; number++ {
		if l.cuts.forbids(number) {
			l.answerByConstraints(number)
		} else if !l.answerFromStore(number) {
			l.enqueue(number)
		}
	}
	l.dispatch(l.session)
	l.publish()
	l.followStages()
	l.announce()
	err := l.advise()
	l.adjustWindow()
	return err
}

func (l *loop) answerFromStore(number int) bool {
	e, ok := l.spare[number]
	delete(l.spare, number)
	if !ok || !sameBits(e.Point, l.history.Point(number)) {
		if number < l.sentBefore {
			l.tally.Repeated++
		}
		return false
	}
	if number >= l.sentBefore { // It had been abandoned, and is wanted after all.
		l.tally.Abandoned--
		l.store.Append(e)
	}
	l.inbox.deliver(e)
	return true
}

func (l *loop) enqueue(number int) {
	l.input = l.file.Params.Inputs(l.input, l.history.Point(number))
	l.numbers, l.inputs = append(l.numbers, uint64(number)), append(l.inputs, l.input...)
}

func (l *loop) dispatch(session *pool.Session) {
	session.Submit(l.numbers, l.inputs)
	l.numbers, l.inputs = l.numbers[:0], l.inputs[:0]
}

// save commits a snapshot along with the rest of the checkpoint.
func (l *loop) save(checkpoint store.Checkpoint) (err error) {
	start := time.Now()
	if checkpoint.Snapshot, err = l.snapshot(); err != nil {
		return err
	}
	checkpoint.Tally, l.savedSize = l.counts(), len(checkpoint.Snapshot.State)
	err = l.store.Save(checkpoint)
	l.savedAt, l.savedStep, l.savedTold = time.Now(), l.steps(), l.history.Told()
	l.saveCost = l.savedAt.Sub(start)
	return err
}

// saveWithOutcome is for a checkpoint after which the stored outcome would no longer hold.
func (l *loop) saveWithOutcome(checkpoint store.Checkpoint) error {
	checkpoint.Outcome = l.estimate()
	return l.save(checkpoint)
}

func (l *loop) counts() store.Tally {
	tally := l.tally
	tally.Repeated += int(l.gauge.repeated.Load())
	tally.Slow += int(l.gauge.slow.Load())
	tally.Free = l.freeBefore(tally.Sent)
	return tally
}

func (l *loop) publish() {
	l.gauge.update(l.runState, l.counts(), l.file.MaxCalls)
}

// checkFirstCalls ends a run that has only had failures. A likelihood that fails
// on nine tenths of the prior fails the first 132 calls once in a million runs.
// One that fails quickly is given more chances.
func (l *loop) checkFirstCalls() error {
	const fewest, most, patience = 132, 5000, 2 * time.Second
	if l.firstTold.IsZero() {
		l.firstTold = time.Now()
	}
	succeeded := func(x float64) bool { return finite(x) || math.IsInf(x, -1) && l.cuts.allows == nil }
	if l.failed < fewest || l.failed < most && time.Since(l.firstTold) < patience || slices.ContainsFunc(l.answers.values, succeeded) {
		return nil
	}
	return l.allFailed(l.file.Params)
}
