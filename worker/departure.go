package worker

import (
	"context"
	"slices"
	"time"

	pb "github.com/nestling/nestling/proto/nestling/v1"
)

const (
	// failureLinger is how long a worker whose likelihood cannot start waits for a run
	// to tell. It is longer than a run waits between tries to connect.
	failureLinger = 3 * time.Second
	// goodbyeTime is for the last answers to reach a caller.
	goodbyeTime = time.Second
)

// Departure says how a worker stops. With the zero value, it does so as soon as its
// context ends.
type Departure struct {
	// Drain is how long the calls under way may take once the context has ended.
	Drain time.Duration
	// Hurry, when closed, cuts the drain short.
	Hurry <-chan struct{}
	// Broken gives the reason why the likelihood cannot start. The worker tells its
	// runs, and then stops with that error.
	Broken <-chan error
}

// workUntil returns when the worker has stopped and all of its calls have ended.
func (r *recent) workUntil(ctx context.Context, d Departure) (err error) {
	defer r.close()
	select {
	case <-r.ctx.Done():
		select {
		case err = <-d.Broken: // It says more than that the network failed too.
		default:
		}
	case <-ctx.Done():
		r.turnAway("")
		r.linger(d.Drain, d.Hurry, func() bool { return !slices.ContainsFunc(r.latest, r.owes) })
	case err = <-d.Broken:
		r.turnAway(err.Error())
		r.linger(failureLinger, ctx.Done(), func() bool { return r.told })
	}
	return err
}

// turnAway gives all new requests the answer that the worker is leaving.
func (r *recent) turnAway(failure string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.farewell == nil {
		r.farewell = Fault(pb.Fault_KIND_LEAVING, "%s", failure)
	}
}

// linger calls done with the mutex held.
func (r *recent) linger(limit time.Duration, hurry <-chan struct{}, done func() bool) {
	for expired := time.After(limit); ; {
		r.mu.Lock()
		finished := done()
		r.mu.Unlock()
		if finished {
			return
		}
		select {
		case <-time.After(10 * time.Millisecond):
		case <-expired:
			return
		case <-hurry:
			return
		case <-r.ctx.Done():
			return
		}
	}
}

// owes reports whether a call has yet to be handed over. A caller that is absent is
// awaited only for as long as it would take to repeat the call.
func (r *recent) owes(c *call) bool {
	return c != nil && r.calls[c.key] == c && !c.delivered && (c.ended.IsZero() || time.Since(c.ended) < c.ended.Sub(c.began))
}

// close returns when every call has ended.
func (r *recent) close() {
	r.turnAway("")
	r.mu.Lock()
	r.stop()
	r.mu.Unlock()
	r.running.Wait()
}

// Unstarted stands in for a likelihood that could not be started at all, while
// Departure.Broken says why.
type Unstarted struct{}

// Describe implements Evaluator.
func (Unstarted) Describe() *pb.DescribeResponse { return &pb.DescribeResponse{EnforcesTimeout: true} }

// Evaluate implements Evaluator.
func (Unstarted) Evaluate(context.Context, *pb.EvaluateRequest) *pb.EvaluateResponse {
	return Fault(pb.Fault_KIND_INTERRUPTED, "")
}
