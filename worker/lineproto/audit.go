package lineproto

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/worker"
)

// A wrapper such as tee or ssh takes requests before the program is ready for them,
// so an exchange cannot see whether the program has more to say. Its batches then end
// with an audit: a point whose value is known is asked again. After a surplus answer,
// the value that comes back is another point's. Where noise or a plateau could hide that,
// the points with the highest and the lowest value are asked again.

const (
	// clearGap is how many times the noise two values differ by, if they cannot be confused.
	clearGap = 10
	// A program reads in turn if it has left requests waiting for so long in all, and
	// never took one early. After enoughTrials with no sign, it probably does.
	enoughPatience = 500 * time.Millisecond
	enoughTrials   = 3
	// exitPatience, with a few calls' time, is for a program to end after its input.
	exitPatience = 5 * time.Second
)

// outcome is the worst that a batch held. Surplus answers mostly follow the worse two.
type outcome int

const (
	allFinite outcome = iota
	someExcluded
	someFailed
)

func finite(logLike float64) bool { return logLike > sampler.HighestPenalty && !math.IsInf(logLike, 1) }

func outcomeOf(response *pb.EvaluateResponse) outcome {
	switch {
	case len(response.Errors) > 0:
		return someFailed
	case slices.ContainsFunc(response.LogLikes, func(logLike float64) bool { return !finite(logLike) }):
		return someExcluded
	}
	return allFinite
}

// habits is what the copies of a command have shown of how they read and answer.
type habits struct {
	readsAhead bool          // One has taken a request while it owed answers.
	trials     int           // Chances to do so.
	patience   time.Duration // How long they left a request waiting in those.
	noisy      bool          // One gave two values for a point.
	batched    bool          // One has been given several points at once.
	noise      float64       // The most that two such values have differed by.
	extremes   [2]*landmark  // The lowest and the highest.
	onTrial    bool          // One is making calls only to find out how they read.
	batches    [someFailed + 1]uint
	unaudited  int // Batches whose answers were passed on, and that no audit has followed.
}

func (h *habits) readsInTurn() bool { return !h.readsAhead && h.patience >= enoughPatience }

// wantsTrial goes on testing now and then, since a starved wrapper looks patient.
func (h *habits) wantsTrial() bool {
	return !h.readsAhead && (!h.readsInTurn() || (h.batches[allFinite]+h.batches[someExcluded]+h.batches[someFailed])%8 == 0)
}

// callsForAudit counts a batch, which is a process's unaudited-th since its last audit.
func (h *habits) callsForAudit(worst outcome, unaudited int) bool {
	h.batches[worst]++
	n := h.batches[worst]
	milestone := bits.OnesCount(n) == 1 && (n > 1 || worst != allFinite)
	switch {
	case h.readsInTurn():
		return false
	case !h.readsAhead: // The audit is a trial too.
		return milestone && worst != allFinite || h.trials < enoughTrials && unaudited > 1
	case h.noisy && !h.extremesDiffer(): // Each audit costs a restart.
		return milestone && bits.TrailingZeros(n)%3 == 0
	}
	return true
}

func (h *habits) extremesDiffer() bool {
	return h.extremes[0] != nil && h.extremes[1].logLike-h.extremes[0].logLike > clearGap*h.noise
}

// landmark is a point whose value a process has given.
type landmark struct {
	request *pb.EvaluateRequest
	logLike float64
	shared  bool // Other points have had the same value, so a match proves little.
}

// ledger is what is known of the pairing of one process's answers.
type ledger struct {
	landmark  *landmark
	unaudited int
	auditDue  bool
	last      outcome
}

// note takes the batch's last finite answer for a landmark, since a code that caches
// its slow part has that point at hand.
func (x *exchange) note(response *pb.EvaluateResponse) {
	l, h, width := &x.ledger, &x.group.habits, len(x.request.Parameters)
	mark := func(i int) *landmark {
		return &landmark{logLike: response.LogLikes[i], request: &pb.EvaluateRequest{
			Numbers: []uint64{0}, Parameters: x.request.Parameters, Points: x.request.Points[i*width:][:width:width],
			DerivedCount: x.request.DerivedCount, TimeoutSeconds: x.request.TimeoutSeconds,
		}}
	}
	l.last = outcomeOf(response)
	x.group.mu.Lock()
	defer x.group.mu.Unlock()
	if low := h.extremes[0]; low != nil && !slices.Equal(low.request.Parameters, x.request.Parameters) {
		h.extremes = [2]*landmark{} // They are asked in one batch.
	}
	last := -1
	for i, logLike := range response.LogLikes {
		if !finite(logLike) {
			continue
		}
		last = i
		if low := h.extremes[0]; low == nil || logLike < low.logLike {
			h.extremes[0] = mark(i)
		}
		if high := h.extremes[1]; high == nil || logLike > high.logLike {
			h.extremes[1] = mark(i)
		}
	}
	if last >= 0 {
		before, logLike := l.landmark, response.LogLikes[last]
		l.landmark = mark(last)
		l.landmark.shared = slices.Contains(response.LogLikes[:last], logLike) || before != nil && before.logLike == logLike
	} else if l.landmark == nil && l.unaudited > 0 {
		l.landmark = h.extremes[1] // From another copy, or from before a restart.
	}
	h.batched = h.batched || len(response.LogLikes) > 1
	l.auditDue = h.callsForAudit(l.last, l.unaudited+1) || l.auditDue && !h.readsInTurn()
}

// vet decides whether the answers of a batch may be passed on.
func (x *exchange) vet(response *pb.EvaluateResponse) error {
	x.mu.Lock()
	exact, framed := x.exact, x.packed
	x.mu.Unlock()
	if exact {
		return nil
	}
	l, proven := &x.ledger, false
	if !framed {
		x.note(response)
	}
	if l.auditDue && l.landmark != nil {
		var err error
		proven, err = x.audit(response)
		switch l.auditDue = false; {
		case errors.Is(err, errSurplus), err != nil && len(response.LogLikes) > 1:
			return err
		case err != nil: // Such as a program that exits after an @error.
			x.retire()
		}
	}
	x.group.mu.Lock()
	defer x.group.mu.Unlock()
	before := l.unaudited
	l.unaudited++
	if proven {
		l.unaudited = 0
	}
	x.group.habits.unaudited += l.unaudited - before
	return nil
}

// audit reports whether it has proved that all answers so far were paired rightly.
func (x *exchange) audit(response *pb.EvaluateResponse) (proven bool, err error) {
	for !x.group.claimTrial() && x.ctx.Err() == nil {
		time.Sleep(5 * time.Millisecond)
	}
	mark, known := x.ledger.landmark, x.group.knownHabits()
	marks, tolerance := []*landmark{mark}, 1e-9*math.Abs(mark.logLike)
	switch {
	case known.readsInTurn(): // As another copy has just shown.
		return false, nil
	case !known.readsAhead: // A trial needs a batch of two.
		defer x.group.endTrial()
		if known.trials >= enoughTrials && x.ledger.last == allFinite { // Other copies have made them meanwhile.
			return false, nil
		}
		marks = append(marks, mark)
	case known.extremesDiffer() && (known.noisy || mark.shared):
		marks, tolerance = known.extremes[:], (known.extremes[1].logLike-known.extremes[0].logLike)/4
	case known.noisy:
		return x.countToTheEnd(time.Since(x.begun))
	}
	miss, err := x.askAgain(marks)
	if err != nil {
		return false, err
	}
	response.RepeatedCalls += uint32(len(marks))
	if miss <= tolerance {
		return !mark.shared || marks[0] != marks[len(marks)-1], nil
	}
	if now := x.group.knownHabits(); now.readsAhead || !now.readsInTurn() && !now.noisy && x.ledger.last != allFinite {
		proven, err = x.countToTheEnd(time.Since(x.begun))
	} // Otherwise it is noise, since the exchange would have seen a surplus.
	x.group.mu.Lock()
	defer x.group.mu.Unlock()
	if h := &x.group.habits; err == nil && !math.IsNaN(miss) && miss < -sampler.HighestPenalty {
		h.noise = max(h.noise, miss)
	} else {
		h.extremes = [2]*landmark{} // They may be wrong, or fail at random.
	}
	return proven, err
}

// askAgain returns the most that an answer is off by, or NaN if one failed.
func (x *exchange) askAgain(marks []*landmark) (miss float64, err error) {
	request := proto.CloneOf(marks[0].request)
	for _, mark := range marks[1:] {
		request.Numbers, request.Points = append(request.Numbers, 0), append(request.Points, mark.request.Points...)
	}
	again, err := (&exchange{process: x.process, ctx: x.ctx, group: x.group, request: request, asked: time.Now()}).run()
	if err != nil {
		return 0, err
	}
	for i, mark := range marks {
		miss = max(miss, math.Abs(again.LogLikes[i]-mark.logLike))
	}
	return miss, nil
}

// claimTrial reports false while another copy is finding out how the program reads.
func (g *Group) claimTrial() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	h := &g.habits
	if h.readsAhead || h.readsInTurn() {
		return true
	}
	busy := h.onTrial
	h.onTrial = true
	return !busy
}

func (g *Group) endTrial() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.habits.onTrial = false
}

// countToTheEnd tells noise from a surplus. Once its input ends, a program says all
// that it has to say.
func (x *exchange) countToTheEnd(took time.Duration) (proven bool, err error) {
	x.stdin.Close()
	select {
	case <-x.exited:
		proven = true
	case <-x.ctx.Done():
	case <-time.After(exitPatience + 2*took):
	}
	x.retire()
	if err := x.ended(); !errors.Is(err, errEnded) {
		return false, err
	}
	x.group.mu.Lock()
	defer x.group.mu.Unlock()
	x.group.habits.noisy = true
	return proven, nil
}

// retire ends the process, which is then started again at once.
func (x *exchange) retire() {
	x.excused = true
	x.kill()
}

func (g *Group) knownHabits() habits {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.habits
}

func (g *Group) noteTrial(patience time.Duration, readAhead bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	h := &g.habits
	h.trials, h.patience, h.readsAhead = h.trials+1, h.patience+patience, h.readsAhead || readAhead
}

// miscount is the response of a program whose answers cannot be paired with points.
func (x *exchange) miscount(err error) *pb.EvaluateResponse {
	x.mu.Lock()
	width, failure := len(x.request.Parameters), x.failure
	x.mu.Unlock()
	remedy := fmt.Sprintf("read all %d values of each line, fixed parameters too", width)
	switch {
	case errors.Is(err, errEarly):
	case failure != "":
		remedy = fmt.Sprintf("print one @lnL or @error for each line, and no @lnL after an @error such as its last, %.200q", failure)
	default:
		remedy = "print one @lnL or @error for each line, also for an excluded point, and " + remedy
	}
	response := worker.Fault(pb.Fault_KIND_MISCOUNTED, "%v; %s%s", err, remedy, x.lastWords())
	// One call at a time, a program that reads in turn shows a surplus before its next
	// answer. Of two finite values for a point, though, the wrong one may have been taken.
	known := x.group.knownHabits()
	seenInTime := known.readsInTurn() && !known.batched && x.ledger.last != allFinite
	response.Fault.Taints = known.unaudited > 0 && !seenInTime
	return response
}
