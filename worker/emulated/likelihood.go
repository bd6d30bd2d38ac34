package emulated

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/nestling/nestling/emulator"
	pb "github.com/nestling/nestling/proto/nestling/v1"
	"github.com/nestling/nestling/sampler/prior"
	"github.com/nestling/nestling/worker"
)

const (
	// UnlearnedDepth is how far below its peak the likelihood is put where the
	// emulator has learned nothing.
	UnlearnedDepth = 1000
)

// LogLikes gives a value for each row of inputs, and a row of derived values.
//
// The learned region may be 1e-10 of the prior, where no sampler would find it
// among excluded points. So around it the value is negligible but finite, and
// falls with the distance. Outside the trained priors it is -Inf.
func (b *Binding) LogLikes(rows []float64) (logLikes, derived []float64) {
	points, inside := b.locate(rows)
	logLikes, derived = make([]float64, points.Count), nans(points.Count*len(b.outputs))
	remoteness := b.Model.Remoteness(points)
	for i, p := range b.Model.PredictMeans(points) {
		switch unlearned := b.MaxLogLike - UnlearnedDepth - min(remoteness[i]/2, 1e25); {
		case !inside[i]:
			logLikes[i] = math.Inf(-1)
		case p.LogLike > unlearned:
			logLikes[i] = p.LogLike
			for k, output := range b.outputs {
				derived[i*len(b.outputs)+k] = p.Derived[output]
			}
		default:
			logLikes[i] = unlearned
		}
	}
	return logLikes, derived
}

// Under binds the emulator to a later run's parameters, if it covers their priors.
func (e *Emulator) Under(space *prior.Space) (*Binding, error) {
	b, err := e.Bind(space.InputNames(), space.DerivedNames())
	if err != nil {
		return nil, err
	}
	inputs := space.Parameters(prior.Sampled, prior.Fixed)
	lowest, highest := space.Reach()
	for _, fixed := range b.fixed {
		if p := inputs[fixed.place]; p.Value == nil || *p.Value != fixed.value {
			return nil, fmt.Errorf("%q was fixed at %v when the emulator was trained; fix it there, or train a new emulator", p.Name, fixed.value)
		}
	}
	trainedLowest, trainedHighest := e.Space.Reach()
	for j, trained := range e.Space.Parameters(prior.Sampled) {
		p, was := inputs[b.places[j]], slices.Index(e.Space.InputNames(), trained.Name)
		within := trained.Periodic || lowest[b.places[j]] >= trainedLowest[was] && highest[b.places[j]] <= trainedHighest[was]
		within = within && e.Space.Covers(space, trained.Name)
		whole := p.Integer() || p.Value != nil && *p.Value == math.Trunc(*p.Value)
		switch {
		case p.Mapped() != trained.Mapped():
			return nil, fmt.Errorf("the worker maps %q in only one of this run and the emulator's training; give it as it was then, %v", p.Name, trained.Prior)
		case p.Mapped(), within && (whole || !trained.Integer()):
		case p.Value != nil:
			return nil, fmt.Errorf("%q is fixed at %v, outside the prior that the emulator was trained under, %v; "+
				"fix it within that, or train a new emulator", p.Name, *p.Value, trained.Prior)
		default:
			return nil, fmt.Errorf("the prior of %q, %v, reaches beyond the one that the emulator was trained under, %v; "+
				"keep within that, or train a new emulator", p.Name, p.Prior, trained.Prior)
		}
	}
	return b, nil
}

// CheckConstraints refuses a later run that allows what the emulator never saw.
func (e *Emulator) CheckConstraints(constraints []string) error {
	for _, trained := range e.Constraints {
		if !slices.Contains(constraints, trained) {
			return fmt.Errorf("it was trained under the constraint %q; keep that, or train a new emulator", trained)
		}
	}
	return nil
}

// Evaluator serves the run whose parameters the binding has.
func (b *Binding) Evaluator(slots int) worker.Evaluator { return evaluator{b, slots} }

type evaluator struct {
	*Binding
	slots int
}

func (e evaluator) Describe() *pb.DescribeResponse {
	return &pb.DescribeResponse{Identity: e.WorkerIdentity(), Instance: e.Checksum, Slots: uint32(e.slots)}
}

func (e evaluator) Evaluate(_ context.Context, request *pb.EvaluateRequest) *pb.EvaluateResponse {
	start := time.Now()
	logLikes, derived := e.LogLikes(request.Points)
	return &pb.EvaluateResponse{LogLikes: logLikes, Derived: derived, Seconds: time.Since(start).Seconds()}
}

// Support says how well an emulator backs a posterior that was computed from it.
type Support struct {
	// The shares of the posterior where it has learned nothing, and where the
	// trained posterior had only its last emulator.TailShare.
	Unlearned, Tail float64
	SD              float64 // The root mean square of its sd of ln L.
}

// Support judges equally weighted rows of inputs.
func (b *Binding) Support(rows []float64) Support {
	points, _ := b.locate(rows)
	var s Support
	var sampled []float64
	share := 1 / float64(points.Count)
	for i, p := range b.Model.Predict(points) {
		if !(p.LogLike > b.MaxLogLike-UnlearnedDepth) {
			s.Unlearned += share
			continue
		}
		sampled = b.pick(sampled, rows[i*b.width:])
		if p.LogLike+b.Space.LogDensity(sampled) < b.TailLevel {
			s.Tail += share
		}
		s.SD += share * p.SD * p.SD
	}
	s.SD = math.Sqrt(s.SD)
	return s
}

// Doubts are the reasons, a sentence each, not to trust a posterior with this support.
func (b *Binding) Doubts(s Support) []string {
	// An error of mostSD in ln L moves a mean by about as many sd.
	const mostTail, mostSD, remedy = 0.1, 0.2, "Run the true likelihood under these priors; gp.reuse keeps the earlier calls."
	var doubts []string
	if !b.Checked {
		doubts = append(doubts, "Do not trust this result: the emulator never passed its check against the true likelihood.")
	}
	if s.Unlearned+s.Tail > mostTail {
		doubts = append(doubts, fmt.Sprintf("Do not trust this result: %.0f%% of its posterior lies in the last %g%% of the posterior "+
			"that the emulator was trained on, where it was not checked. %s", 100*(s.Unlearned+s.Tail), 100*emulator.TailShare, remedy))
	}
	if s.SD > mostSD {
		doubts = append(doubts, fmt.Sprintf("Do not trust this result: the emulator is unsure of ln L by %.2g where this posterior lies. %s", s.SD, remedy))
	}
	return doubts
}
