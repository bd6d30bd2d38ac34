package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime/debug"
	"slices"
	"time"

	"github.com/nestling/nestling/internal/failure"
	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/runfile"
	"github.com/nestling/nestling/server/pool"
	"github.com/nestling/nestling/server/store"
)

const (
	// stopGrace is how long a stopped run waits for its sampler's best answer.
	stopGrace    = 800 * time.Millisecond
	pollInterval = 100 * time.Millisecond
	// The probe moves toward the peak as a run goes on, and is stored this often.
	probeInterval = time.Second

	failuresShown = 3   // Kinds of failure that the user sees as they happen.
	failuresKept  = 100 // Messages stored whole, as are the first of this many kinds; of the rest, the gist.
)

// collector is the goroutine that stores answers and passes them to the loop.
type collector struct {
	*Driver
	session *pool.Session

	batch       pool.Answers
	evaluations []store.Evaluation
	polledAt    time.Time
	probedAt    time.Time
	failures    int
	kinds       map[string]bool // Of the failures so far.
}

type ending struct {
	outcome report.Run
	err     error
}

// collect starts the loop, and serves it until it ends or has to be stopped.
func (d *Driver) collect(ctx context.Context, l *loop) (report.Run, error) {
	c := &collector{Driver: d, session: l.session, kinds: map[string]bool{}}
	c.poll()
	loopCtx, stopLoop := context.WithCancel(ctx)
	defer stopLoop()
	ended := make(chan *ending, 1)
	go func() {
		e := &ending{}
		defer func() { ended <- e }()
		defer recoverAs(&e.err)
		debug.SetPanicOnFault(true) // A scratch file's disk may fail.
		e.outcome, e.err = l.run(loopCtx)
	}()

	e, cause := c.serve(ctx, l.options.Drain, ended)
	select {
	case <-l.options.Drain: // It may have come with the stop. Workers keep only the calls of a drained session.
		c.drain()
	default:
	}
	stopLoop()
	c.session.Close()
	if err := c.take(); cause == nil && e == nil && !errors.Is(err, pool.ErrClosed) {
		cause = err
	}
	if !c.probedAt.IsZero() {
		cause = cmp.Or(cause, c.keepProbe())
	}
	grace := time.After(stopGrace)
	// The answers are safe before the sampler is waited for.
	cause = cmp.Or(cause, d.store.Flush())
	if e == nil {
		select {
		case e = <-ended:
		case <-grace:
			e = &ending{err: context.Canceled}
		}
	}
	if errors.Is(e.err, context.Canceled) || errors.Is(e.err, pool.ErrClosed) {
		return d.Cancelled(), cause
	}
	return e.outcome, cmp.Or(cause, e.err)
}

// Cancelled is the outcome of a run that was stopped before it could give a result.
func (d *Driver) Cancelled() report.Run { return identify(d.file, Cancelled, d.gauge.counts()) }

// recoverAs turns a panic into an error, so that it fails one run alone.
func recoverAs(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("a fault in nestling stopped the run, whose calls are stored: %v\n%s", cause, debug.Stack())
	}
}

// serve returns the loop's ending, or nil if the loop has to be stopped.
func (c *collector) serve(ctx context.Context, drain <-chan struct{}, ended <-chan *ending) (*ending, error) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case e := <-ended:
			return e, nil
		case <-ctx.Done():
			return nil, nil
		case <-c.store.Failed():
			return nil, c.store.Flush()
		case <-drain:
			drain = nil
			c.drain()
		case <-c.session.Ready():
			if err := c.take(); err != nil {
				return nil, err
			}
		case <-ticker.C:
			c.poll()
			if retry := c.gauge.retry.Load(); c.session.Drained() && (retry == nil || retry.Drained()) {
				return nil, nil
			}
		}
	}
}

// drain starts no more calls.
func (c *collector) drain() {
	c.session.Drain(time.Now())
	if retry := c.gauge.retry.Load(); retry != nil {
		retry.Drain(time.Now())
	}
}

// poll tells the loop how the pool stands.
func (c *collector) poll() {
	c.polledAt = time.Now()
	if c.gauge.observe(c.session) {
		c.inbox.wake()
	}
}

// take stores the answers that have arrived, and only then delivers them.
func (c *collector) take() error {
	err := c.session.Take(&c.batch)
	for _, message := range c.batch.Notices {
		c.notice(message)
	}
	if len(c.batch.Numbers) == 0 {
		return err
	}
	if time.Since(c.polledAt) > pollInterval/5 {
		c.poll()
	}
	if time.Since(c.probedAt) > probeInterval {
		err = cmp.Or(err, c.keepProbe())
	}
	c.evaluations = toEvaluations(c.evaluations[:0], &c.batch, c.inbox.shape.Derived)
	c.inbox.locate(c.evaluations)
	for i, gradient := range c.batch.Gradients {
		if e := &c.evaluations[i]; gradient != nil {
			e.Gradient = c.file.Params.CubeGradient(e.Point, gradient)
		}
	}
	if len(c.batch.Failures) > 0 {
		if stop := c.handleFailures(); stop != nil {
			err = stop
		}
	}
	c.store.Append(c.evaluations...)
	c.inbox.deliver(c.evaluations...)
	return err
}

// keepProbe stores the probe. The first is stored no later than the first answer
// with a finite value, so every such run can tell whether its likelihood changed.
func (c *collector) keepProbe() error {
	probe := c.session.Stats().Probe
	if probe == nil {
		return nil
	}
	c.probedAt = time.Now()
	encoded, err := c.amend(func(m *manifest) { m.Probe = probe })
	if err == nil {
		c.store.SetManifest(encoded)
	}
	return err
}

func (c *collector) handleFailures() error {
	for i := range c.evaluations {
		e := &c.evaluations[i]
		if !e.Failed() {
			continue
		}
		if c.file.Likelihood.OnFailure == runfile.StopOnFailure {
			stop := fmt.Errorf("on_failure is stop, and a call failed %s", DescribeFailure(c.file.Params, e.Point, e.Message))
			arrived := len(c.evaluations)
			// Left out of the store, the points are called again on resuming.
			c.evaluations = slices.DeleteFunc(c.evaluations, func(e store.Evaluation) bool { return e.Failed() })
			c.gauge.fatal.Add(int64(arrived - len(c.evaluations)))
			return stop
		}
		kind := failure.Kind(e.Message)
		novel := !c.kinds[kind] && len(c.kinds) < failuresKept
		if novel {
			c.kinds[kind] = true
		}
		if novel && len(c.kinds) <= failuresShown {
			c.notice("a call failed " + DescribeFailure(c.file.Params, e.Point, e.Message))
		}
		c.failures++
		if c.failures > failuresKept && !novel {
			e.Message = failure.Gist(e.Message)
		}
	}
	return nil
}

// toEvaluations appends a batch's answers, as yet without their points.
func toEvaluations(dst []store.Evaluation, batch *pool.Answers, derived int) []store.Evaluation {
	failures := batch.Failures
	for i, number := range batch.Numbers {
		e := store.Evaluation{Number: int(number), LogLike: batch.LogLikes[i], Derived: batch.Derived[i*derived : (i+1)*derived]}
		if math.IsNaN(e.LogLike) {
			e.Message, failures = failures[0].Message, failures[1:]
		}
		if len(batch.Penalties) > 0 {
			e.Penalty = batch.Penalties[i]
		}
		dst = append(dst, e)
	}
	return dst
}
