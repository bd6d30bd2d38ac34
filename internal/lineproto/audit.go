package lineproto

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/nestling/nestling/internal/worker"
	pb "github.com/nestling/nestling/proto/nestling/v1"
)

// A wrapper such as tee or ssh takes requests before the program is ready for them,
// so an exchange cannot see whether the program has more to say. Its batches then end
// with an audit: a point whose value is known is asked again. After a surplus answer,
// the value that comes back is another point's.

const (
	// quickCall is the longest call that is cheap enough to add to every batch.
	quickCall = 25 * time.Millisecond
	// auditInterval is the most batches of slower calls between two audits.
	auditInterval = 32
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

func finite(logLike float64) bool { return logLike > -1e30 && !math.IsInf(logLike, 1) }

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
	quickest   time.Duration // Of the calls with a finite value.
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
	quick := h.quickest > 0 && h.quickest <= quickCall
	switch {
	case h.readsInTurn():
		return false
	case !h.readsAhead: // The audit is a trial too.
		return milestone && worst != allFinite || h.trials < enoughTrials && (quick && unaudited > 1 || n%auditInterval == 0)
	case h.noisy: // Each audit costs a restart.
		return milestone && bits.TrailingZeros(n)%3 == 0
	}
	return quick || milestone || worst == someFailed || unaudited >= auditInterval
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
	l.last = outcomeOf(response)
	x.group.mu.Lock()
	defer x.group.mu.Unlock()
	for i, logLike := range slices.Backward(response.LogLikes) {
		if !finite(logLike) {
			continue
		}
		l.landmark = &landmark{
			request: &pb.EvaluateRequest{
				Numbers: []uint64{0}, Parameters: x.request.Parameters, Points: x.request.Points[i*width:][:width:width],
				DerivedCount: x.request.DerivedCount, TimeoutSeconds: x.request.TimeoutSeconds,
			},
			logLike: logLike,
			shared:  slices.Contains(response.LogLikes[:i], logLike) || l.landmark != nil && l.landmark.logLike == logLike,
		}
		if callTime := time.Duration(response.Seconds / float64(len(response.LogLikes)) * float64(time.Second)); h.quickest == 0 || callTime < h.quickest {
			h.quickest = callTime
		}
		break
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
	if l.unaudited++; proven {
		l.unaudited = 0
	}
	x.group.habits.unaudited += l.unaudited - before
	return nil
}

// audit reports whether it has proved that all answers so far were paired rightly.
func (x *exchange) audit(response *pb.EvaluateResponse) (proven bool, err error) {
	mark, known := x.ledger.landmark, x.group.knownHabits()
	if !known.readsAhead || !known.noisy {
		request := proto.CloneOf(mark.request)
		if !known.readsAhead { // A trial needs a batch of two.
			request.Numbers, request.Points = slices.Repeat(request.Numbers, 2), slices.Repeat(request.Points, 2)
		}
		response.RepeatedCalls = uint32(len(request.Numbers))
		again, err := (&exchange{process: x.process, ctx: x.ctx, group: x.group, request: request, asked: time.Now()}).run()
		if err != nil {
			return false, err
		}
		if math.Abs(again.LogLikes[0]-mark.logLike) <= 1e-9*math.Abs(mark.logLike) {
			return !mark.shared, nil
		}
		if now := x.group.knownHabits(); !now.readsAhead && (now.readsInTurn() || now.noisy || x.ledger.last == allFinite) {
			return false, nil // It is noise, since the exchange would have seen a surplus.
		}
	}
	return x.countToTheEnd(time.Since(x.begun))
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
