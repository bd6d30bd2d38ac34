// Package program makes a likelihood of an unchanged code, which reads a
// parameter file and prints a number. Each point gets its own process, in its own
// scratch folder.
package program

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/runfile"
	"github.com/nestling/nestling/worker"
)

// MaxKept is how many scratch folders of failed calls a Runner keeps.
const MaxKept = 100

// Runner runs a program at points. It is a worker.Evaluator.
type Runner struct {
	recipe   *recipe
	scratch  *scratch
	slots    int
	instance string

	calls   sync.RWMutex // Read-locked by each batch.
	started atomic.Bool  // The program has been started at least once.
	kept    atomic.Int64
}

// New checks the program of a run file, and makes no call. The calls' folders go
// in the given one, or else in a new temporary folder.
func New(file *runfile.File, slots int, folder string) (*Runner, error) {
	recipe, err := newRecipe(file)
	if err != nil {
		return nil, err
	}
	scratch, err := openScratch(folder)
	if err != nil {
		return nil, fmt.Errorf("cannot make the program's scratch folder: %w", err)
	}
	return &Runner{recipe: recipe, scratch: scratch, slots: slots, instance: rand.Text()}, nil
}

// Close waits for the calls, whose contexts have to have ended. It removes the
// scratch folder if it made it and no failed call is kept there.
func (r *Runner) Close() {
	r.calls.Lock()
	defer r.calls.Unlock()
	r.scratch.close()
}

// Describe gives an identity that changes with the template and the patterns.
func (r *Runner) Describe() *pb.DescribeResponse {
	return &pb.DescribeResponse{
		Identity: r.recipe.identity, Parameters: r.recipe.inputs,
		Slots: uint32(r.slots), Instance: r.instance, EnforcesTimeout: true,
	}
}

// fault is an error that leaves a whole batch with no answer.
type fault struct {
	kind pb.Fault_Kind
	error
}

// Evaluate runs the program at each point in turn.
func (r *Runner) Evaluate(ctx context.Context, request *pb.EvaluateRequest) *pb.EvaluateResponse {
	r.calls.RLock()
	defer r.calls.RUnlock()
	order, err := worker.MatchNames(request.Parameters, r.recipe.inputs)
	derived := int(request.DerivedCount)
	if derived != len(r.recipe.derived) && derived != 0 {
		err = fmt.Errorf("it has patterns for %d derived values, but the run has %d derived parameters", len(r.recipe.derived), derived)
	}
	if err != nil {
		return worker.Fault(pb.Fault_KIND_REFUSED, "%v", err)
	}
	began := time.Now()
	response := &pb.EvaluateResponse{Identity: r.recipe.identity, Derived: make([]float64, len(request.Numbers)*derived)}
	for point := range slices.Chunk(request.Points, len(request.Parameters)) {
		i := len(response.LogLikes)
		c := call{Runner: r, point: worker.AppendInOrder(nil, point, order), timeout: worker.Timeout(request)}
		logLike, err := c.perform(ctx, response.Derived[i*derived:][:derived])
		if ctx.Err() != nil {
			return worker.Stopping()
		}
		if f, ok := errors.AsType[fault](err); ok {
			return worker.Fault(f.kind, "%v", err)
		}
		if err != nil {
			logLike = math.NaN()
			response.Errors = append(response.Errors, &pb.PointError{Index: uint32(i), Message: worker.Printable(err.Error())})
		}
		response.LogLikes = append(response.LogLikes, logLike)
	}
	response.Seconds = time.Since(began).Seconds()
	return response
}
