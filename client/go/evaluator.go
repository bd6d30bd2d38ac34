package nestling

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"runtime/debug"
	"sync/atomic"
	"time"

	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/worker"
)

// evaluator runs batches through a Go function.
type evaluator struct {
	Worker
	instance string
	alone    chan struct{} // If there is one slot: held until the function returns, however late.
}

func newEvaluator(w Worker) (*evaluator, error) {
	switch {
	case w.LogLike == nil:
		return nil, errors.New("nestling: Worker.LogLike is not set")
	case w.Slots < 0 || w.Slots > worker.MaxSlots:
		return nil, fmt.Errorf("nestling: Worker.Slots is %d, and has to be from 1 to %d", w.Slots, worker.MaxSlots)
	case w.Derived < 0:
		return nil, fmt.Errorf("nestling: Worker.Derived is %d, and cannot be negative", w.Derived)
	}
	e := &evaluator{Worker: w, instance: rand.Text()}
	if w.Slots <= 1 {
		e.Slots, e.alone = 1, make(chan struct{}, 1)
	}
	return e, nil
}

func (e *evaluator) Describe() *pb.DescribeResponse {
	return &pb.DescribeResponse{
		Identity: worker.Printable(e.ID), Parameters: e.Params, Slots: uint32(e.Slots), Instance: e.instance, EnforcesTimeout: true,
		HasGradients: e.WithGradient != nil,
	}
}

func (e *evaluator) Evaluate(ctx context.Context, request *pb.EvaluateRequest) *pb.EvaluateResponse {
	order, err := worker.MatchNames(request.Parameters, e.Params)
	if err != nil {
		return worker.Fault(pb.Fault_KIND_REFUSED, "%v", err)
	}
	if int(request.DerivedCount) != e.Derived {
		return worker.Fault(pb.Fault_KIND_REFUSED, "it gives %d derived values, but the run has %d derived parameters", e.Derived, request.DerivedCount)
	}
	if e.alone != nil {
		select {
		case e.alone <- struct{}{}:
		case <-ctx.Done():
			return worker.Stopping()
		}
	}
	b := &goBatch{evaluator: e, request: request, order: order, start: time.Now(), done: make(chan *pb.EvaluateResponse, 1)}
	go b.run()
	defer b.abandoned.Store(true)
	timeout := worker.Timeout(request)
	for left := timeout; timeout == 0 || left > 0; left = timeout - (time.Since(b.start) - time.Duration(b.callBegan.Load())) {
		var expired <-chan time.Time
		if timeout > 0 {
			expired = time.After(left)
		}
		select {
		case response := <-b.done:
			return response
		case <-ctx.Done():
			return worker.Stopping()
		case <-expired:
		}
	}
	return worker.TimedOut(request)
}

// goBatch is a batch under way in a goroutine of its own, which can be left behind.
type goBatch struct {
	*evaluator
	request   *pb.EvaluateRequest
	order     []int
	start     time.Time
	callBegan atomic.Int64 // From start.
	abandoned atomic.Bool
	done      chan *pb.EvaluateResponse
}

func (b *goBatch) run() {
	response := worker.Fault(pb.Fault_KIND_CRASHED, "the likelihood ended its goroutine")
	defer func() {
		if b.alone != nil {
			<-b.alone
		}
		b.done <- response
	}()
	count, width := len(b.request.Numbers), len(b.request.Parameters)
	values := &pb.EvaluateResponse{LogLikes: make([]float64, count), Derived: make([]float64, count*b.Derived)}
	params := make([]float64, 0, width) // A copy, so the function may change it.
	for i := 0; i < count && !b.abandoned.Load(); i++ {
		if b.request.TimeoutSeconds > 0 {
			b.callBegan.Store(int64(time.Since(b.start)))
		}
		params = worker.AppendInOrder(params[:0], b.request.Points[i*width:][:width], b.order)
		var gradient []float64
		if b.request.WantsGradients && b.WithGradient != nil {
			gradient = worker.GradientAt(values, i, count, width)
			clear(gradient)
		}
		logLike, err := b.call(params, values.Derived[i*b.Derived:][:b.Derived:b.Derived], gradient)
		if gradient != nil {
			worker.RestoreOrder(gradient, b.order)
		}
		values.LogLikes[i] = logLike
		if err != nil {
			values.LogLikes[i] = math.NaN()
			values.Errors = append(values.Errors, &pb.PointError{Index: uint32(i), Message: worker.Printable(err.Error())})
		}
	}
	values.Seconds = time.Since(b.start).Seconds()
	response = values
}

func (e *evaluator) call(params, derived, gradient []float64) (logLike float64, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n\n%s", cause, debug.Stack())
		}
	}()
	if gradient != nil {
		logLike, err = e.WithGradient(params, derived, gradient)
	} else {
		logLike, err = e.LogLike(params, derived)
	}
	if err == nil && (math.IsNaN(logLike) || math.IsInf(logLike, 1)) {
		err = fmt.Errorf("the likelihood returned %v", logLike)
	}
	return logLike, err
}
