package lineproto

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/worker"
)

const (
	// firstCallLeeway lets a program compile or load in its first call, before it
	// is known how long that takes.
	firstCallLeeway = 10 * time.Second
	// longestLinger is the most that a call waits for a surplus answer to its last
	// point. One that comes later is caught by the next call.
	longestLinger = 5 * time.Millisecond
	// longestTease is the most that a request's last value is held back.
	longestTease = 200 * time.Millisecond
)

var (
	errEnded     = errors.New("the program ended")
	errTimeout   = errors.New("timeout")
	errStartup   = errors.New("start-up timeout")
	errReordered = errors.New("the program wants its values in another order")
)

// exchange is one batch on its way through one process.
//
// Answers are paired with points by count, so a surplus answer would shift all
// that follow, and the true last one would come too late to show it. Hence the
// last request is held back but for its first byte. When the program has taken
// that byte it is reading again, so all that it had to say about the other points
// is in the pipe and can be counted. The same sign marks the end of its start-up.
// Behind a wrapper that reads ahead, the sign fails, and an audit takes its place.
type exchange struct {
	*process
	ctx     context.Context
	group   *Group
	request *pb.EvaluateRequest

	lines   []byte
	order   []int
	first   bool      // The process has yet to answer.
	asked   time.Time // When the exchange began.
	begun   time.Time // When the program began on the batch; zero until then.
	unread  bool      // It has taken no whole request of this batch.
	mayBait bool      // It is a single point, and no audit.
	baited  bool      // It has taken the first byte of a further line.
}

// call returns nil if the batch should go to the next process in the slot.
func (g *Group) call(ctx context.Context, r *replica, p *process, request *pb.EvaluateRequest) *pb.EvaluateResponse {
	p.call.Lock()
	defer p.call.Unlock()
	x := &exchange{process: p, ctx: ctx, group: g, request: request, lines: r.requests, asked: time.Now(), unread: true, mayBait: len(request.Numbers) == 1}
	response, err := x.run()
	if errors.Is(err, errPacked) {
		response, err = x.runPacked()
	}
	r.requests = x.lines
	took := time.Since(x.begun)
	if err == nil && x.baited {
		response.RepeatedCalls++
		err = x.finishBait()
	}
	if err == nil {
		err = x.vet(response)
	}
	if err != nil {
		response = x.fault(err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	g.mu.Lock()
	defer g.mu.Unlock()
	if p.params != nil || p.answers > 0 {
		g.params = p.params
	}
	g.proven, g.saysReady = g.proven || p.answers > 1, g.saysReady || p.ready
	if err == nil && x.first {
		g.firstCall = max(g.firstCall, took)
	}
	if response != nil {
		response.Identity, response.Instance = p.identity, p.instance
	}
	return response
}

func (x *exchange) run() (*pb.EvaluateResponse, error) {
	count, derived := len(x.request.Numbers), int(x.request.DerivedCount)
	response := &pb.EvaluateResponse{LogLikes: make([]float64, 0, count), Derived: make([]float64, count*derived)}
	x.group.mu.Lock()
	guess := x.group.params
	x.group.mu.Unlock()
	x.mu.Lock()
	x.batch, x.derived, x.slopes, x.first = response, derived, 0, x.answers == 0
	if x.request.WantsGradients {
		x.slopes, x.points = len(x.request.Parameters), count
	}
	if !x.first {
		x.begun, x.progress, x.tail = x.asked, x.asked, x.tail[:0]
	}
	if !x.first || x.params != nil {
		guess = x.params
	}
	framed := x.packed && !x.first
	x.mu.Unlock()
	if framed {
		return x.runPacked()
	}
	x.order, _ = worker.MatchNames(x.request.Parameters, guess) // checkOrder has the last word.
	x.format()
	if !x.first {
		if err := x.checkOrder(); err != nil {
			return nil, err
		}
	}

	rest := x.lines
	if x.first && count > 1 {
		// Start-up has to be seen to end before a call can be timed.
		end := bytes.IndexByte(rest, '\n') + 1
		if err := x.sendLast(0, end, false); err != nil {
			return nil, err
		}
		rest, count = rest[end:], count-1
	}
	head := bytes.LastIndexByte(rest[:len(rest)-1], '\n') + 1
	if count > 1 {
		x.unread = false
		if err := x.write(rest[:head], count-1); err != nil {
			return nil, err
		}
	}
	if err := x.sendLast(len(x.lines)-len(rest)+head, len(x.lines), count > 1); err != nil {
		return nil, err
	}
	return response, x.conclude(response)
}

func (x *exchange) format() {
	x.lines = x.lines[:0]
	for point := range slices.Chunk(x.request.Points, len(x.request.Parameters)) {
		x.lines = appendRequest(x.lines, point, x.order)
	}
}

// checkOrder compares the order of the lines with the program's @params.
func (x *exchange) checkOrder() error {
	x.mu.Lock()
	defer x.mu.Unlock()
	order, err := worker.MatchNames(x.request.Parameters, x.params)
	switch {
	case err != nil:
		return refusal{err}
	case !slices.Equal(order, x.order) && (x.params != nil || x.answers > 0):
		return errReordered
	}
	return nil
}

type refusal struct{ error }

// sendLast sends the request in lines[start:end] once the program has been seen
// to wait for it, and awaits its answer.
func (x *exchange) sendLast(start, end int, afterOthers bool) error {
	if err := x.knock(x.lines[start:start+1], afterOthers); err != nil {
		return err
	}
	x.mu.Lock()
	starting, broken := x.answers == 0, x.broken
	if x.packed && broken == nil {
		broken = errPacked
	}
	if starting {
		x.begun, x.progress = time.Now(), time.Now()
	}
	x.mu.Unlock()
	if broken != nil {
		return broken
	}
	if starting {
		if err := x.checkOrder(); err != nil {
			return err
		}
	}
	x.unread = false
	rest, err := x.tease(x.lines[start+1 : end])
	if err != nil {
		return err
	}
	if err = x.write(rest, 1); err == nil && x.mayBait {
		err = x.bait(x.lines[:1])
	}
	if err != nil {
		return err
	}
	if err := x.awaitAnswers(); err != nil || !starting {
		return err
	}
	return x.checkOrder() // @params may have been in the program's buffer until now.
}

// knock writes one byte. It returns when the program has taken it and has answered
// all earlier requests, if it was owed any, and notes which came first.
func (x *exchange) knock(first []byte, owed bool) error {
	known := x.group.knownHabits()
	trial := known.wantsTrial() && owed
	if !trial {
		if err := x.awaitAnswers(); err != nil {
			return err
		}
	}
	// Taking the byte along with earlier requests would prove nothing.
	if _, err := x.await(x.inputRead); err != nil {
		return err
	}
	if err := x.write(first, 0); err != nil {
		return err
	}
	if trial {
		start := time.Now()
		patience, err := x.await(func() bool { return x.inputRead() || x.answered() || time.Since(start) > 4*enoughPatience })
		if err != nil {
			return err
		}
		taken := x.inputRead()
		x.catchUp(x.stdout, true)
		x.group.noteTrial(patience, taken && x.owes())
		if err := x.awaitAnswers(); err != nil {
			return err
		}
	}
	_, err := x.await(x.inputRead)
	x.catchUp(x.stdout, true)
	return err
}

// tease sends a process's first requests up to their last value, and returns the rest.
// A program that answers by then reads too few values, and would take the others for
// the next point.
func (x *exchange) tease(line []byte) (rest []byte, err error) {
	x.mu.Lock()
	answers, exact := x.answers, x.exact
	x.mu.Unlock()
	last := bytes.LastIndexByte(line, ' ') + 1
	if answers > 1 || exact || last == 0 {
		return line, nil
	}
	start := time.Now()
	if err = x.write(line[:last], 0); err == nil {
		err = x.knock(line[last:last+1], false)
	}
	if err == nil && answers == 1 { // Behind a wrapper only time tells, and only after start-up.
		x.group.mu.Lock()
		usual := x.group.firstCall
		x.group.mu.Unlock()
		x.awaitExit(min(2*usual, longestTease))
		x.catchUp(x.stdout, true)
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if answers == 1 {
		x.begun, x.progress = x.begun.Add(time.Since(start)), time.Now()
	}
	if err = cmp.Or(err, x.broken); errors.Is(err, errSurplus) && answers == 0 {
		err = errEarly
	}
	return line[last+1:], err
}

// send writes text and awaits the answers that it calls for.
func (x *exchange) send(text []byte, answers int) error {
	if err := x.write(text, answers); err != nil {
		return err
	}
	return x.awaitAnswers()
}

func (x *exchange) write(text []byte, answers int) error {
	x.mu.Lock()
	x.expected += answers
	x.mu.Unlock()
	for len(text) > 0 {
		_ = x.stdin.SetWriteDeadline(time.Now().Add(50 * time.Millisecond)) // Write fails too if this does.
		n, err := x.stdin.Write(text)
		text = text[n:]
		if errors.Is(err, os.ErrDeadlineExceeded) {
			if _, err := x.check(); err != nil {
				return err
			}
		} else if err != nil {
			x.awaitExit(time.Second)
			return x.ended()
		}
	}
	return nil
}

func (x *exchange) awaitAnswers() error {
	for !x.answered() {
		left, err := x.check()
		if err != nil && !x.answered() { // The last answer may have come just before the end.
			return err
		}
		x.pause(left)
	}
	return nil
}

// await polls, as no event says that a pipe has been emptied. A program that is
// waiting needs microseconds, which is less than Go's timers resolve. It returns
// for how long the condition was seen not to hold.
func (x *exchange) await(condition func() bool) (waited time.Duration, err error) {
	for start := time.Now(); ; {
		since := time.Since(start)
		if condition() {
			return waited, nil
		}
		left, err := x.check()
		if err != nil {
			return waited, err
		}
		waited = since
		if waited < 2*time.Millisecond {
			nap := unix.NsecToTimeval(int64(10*time.Microsecond + waited/4))
			_, _ = unix.Select(0, nil, nil, nil, &nap) // An early end does no harm.
		} else {
			x.pause(min(left, waited/8, 50*time.Millisecond))
		}
	}
}

func (x *exchange) pause(longest time.Duration) {
	timer := time.NewTimer(longest)
	defer timer.Stop()
	select {
	case <-x.changed:
	case <-x.exited:
	case <-x.ctx.Done():
	case <-timer.C:
	}
}

// check returns how long the exchange may still wait, or why it has to end.
func (x *exchange) check() (time.Duration, error) {
	if x.hasExited() {
		return 0, x.ended()
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if err := cmp.Or(x.broken, x.ctx.Err()); err != nil {
		return 0, err
	}
	deadline, reason := x.deadline()
	const recheck = time.Second // What other copies show may move the deadline.
	if deadline.IsZero() {
		return recheck, nil
	}
	if left := time.Until(deadline); left > 0 {
		return min(left, recheck), nil
	}
	return 0, reason
}

func (x *exchange) ended() error {
	x.mu.Lock()
	defer x.mu.Unlock()
	return cmp.Or(x.broken, x.ctx.Err(), errEnded)
}

// deadline is zero if there is none.
func (x *exchange) deadline() (time.Time, error) {
	timeout, startup := worker.Timeout(x.request), x.group.command.StartupTimeout
	if x.begun.IsZero() {
		return x.asked.Add(cmp.Or(startup, DefaultStartupTimeout)), errStartup
	}
	if x.answers == 0 && !x.ready {
		// This call may hold the rest of the start-up.
		x.group.mu.Lock()
		usual, saysReady := x.group.firstCall, x.group.saysReady
		x.group.mu.Unlock()
		switch {
		case saysReady || usual == 0 && startup > 0:
			return x.asked.Add(cmp.Or(startup, DefaultStartupTimeout) + timeout), errStartup
		case timeout == 0:
		case usual == 0 && x.instance == x.group.instance:
			timeout += firstCallLeeway
		default:
			timeout += 2 * usual
		}
	}
	if timeout == 0 {
		return time.Time{}, nil
	}
	return x.progress.Add(timeout), errTimeout
}

// conclude looks for a surplus answer for as long as that costs little.
func (x *exchange) conclude(response *pb.EvaluateResponse) error {
	took := time.Since(x.begun)
	linger := min(took/200, longestLinger)
	if x.first {
		linger = longestLinger
	}
	if linger >= time.Millisecond {
		time.Sleep(linger)
	}
	x.catchUp(x.stdout, true)
	if len(x.request.Numbers) == 1 {
		x.catchUp(x.stderr, false)
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	response.Seconds = took.Seconds()
	for gradient := range slices.Chunk(response.Gradients, len(x.request.Parameters)) {
		worker.RestoreOrder(gradient, x.order)
	}
	// In a larger batch, nobody knows which point the output is about.
	if len(x.request.Numbers) == 1 && len(response.Errors) == 1 {
		response.Errors[0].Message = worker.Printable(response.Errors[0].Message + x.tail.quote())
	}
	return x.broken
}

// fault ends the process and says what that means for the points.
func (x *exchange) fault(err error) *pb.EvaluateResponse {
	if !x.first && errors.As(err, &refusal{}) {
		return worker.Fault(pb.Fault_KIND_REFUSED, "%v", err) // It can still serve other runs.
	}
	if !x.hasExited() {
		x.kill()
	}
	if x.first {
		// A crash is no fault of the point if its values were in the wrong order.
		if wrong := x.checkOrder(); wrong != nil && (!x.unread || !errors.Is(err, errEnded)) {
			err = wrong
		}
	}
	crashed := func(format string, args ...any) *pb.EvaluateResponse {
		kind := pb.Fault_KIND_CRASHED
		if x.unread || errors.Is(err, errEnded) && x.preempted() {
			kind = pb.Fault_KIND_INTERRUPTED
		}
		return worker.Fault(kind, "%s%s", fmt.Sprintf(format, args...), x.lastWords())
	}
	x.excused = true
	switch {
	case x.ctx.Err() != nil:
		return worker.Stopping()
	case errors.As(err, &refusal{}):
		return worker.Fault(pb.Fault_KIND_REFUSED, "%v", err)
	case errors.Is(err, errReordered):
		return nil
	case errors.Is(err, errStartup):
		x.startupErr = fmt.Errorf("was still starting after %v; raise likelihood.startup_timeout (--startup-timeout for a worker), "+
			"print @ready when start-up is over, and check that it reads %d values and flushes its output",
			cmp.Or(x.group.command.StartupTimeout, DefaultStartupTimeout), len(x.request.Parameters))
		return nil
	case errors.Is(err, errEnded) && x.unread:
		x.excused = false
		return nil
	case errors.Is(err, errEnded):
		return crashed("the program %s", x.ending())
	case errors.Is(err, errTimeout) && x.first:
		return crashed("the call took longer than the timeout of %v (or the program does not flush its output, or waits for more than %d values)",
			worker.Timeout(x.request), len(x.request.Parameters))
	case errors.Is(err, errTimeout):
		return crashed("the call took longer than the timeout of %v (or the program printed no answer)", worker.Timeout(x.request))
	case x.first && x.unread:
		x.startupErr = fmt.Errorf("broke the protocol before it read a point: %w", err)
		return nil
	case errors.Is(err, errSurplus), errors.Is(err, errEarly):
		return x.miscount(err)
	}
	return crashed("%v", err)
}
