package server

import (
	"context"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/runfile"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/prior"
	"github.com/nestling/nestling/server/store"
)

// cuts tells which of a history's points the prior's constraints forbid. To the
// sampler and the store those are excluded points like any other, but no worker
// sees them, and they are not calls.
type cuts struct {
	allows    func(unitCube []float64) bool // Nil if there are no constraints.
	history   *sampler.History
	forbidden []int
	tested    int
}

// before counts the forbidden points whose numbers are lower than end.
func (c *cuts) before(end int) int {
	for ; c.allows != nil && c.tested < min(end, c.history.Asked()); c.tested++ {
		if !c.allows(c.history.Point(c.tested)) {
			c.forbidden = append(c.forbidden, c.tested)
		}
	}
	count, _ := slices.BinarySearch(c.forbidden, end)
	return count
}

func (c *cuts) forbids(number int) bool { return c.before(number+1) > c.before(number) }

// AllowedFraction is nil if the file has no constraints.
func AllowedFraction(ctx context.Context, file *runfile.File) (*prior.Fraction, error) {
	if len(file.Constraints) == 0 {
		return nil, nil
	}
	constraints, err := prior.NewConstraints(file.Params, file.Constraints)
	if err != nil {
		return nil, refusal{err}
	}
	fraction, err := constraints.Fraction(ctx, min(0.002, file.Target.LogEvidenceError/10))
	if err != nil && ctx.Err() == nil {
		err = refusal{err}
	}
	return &fraction, err
}

// callsOf gives those of a stored run's answers that came from its likelihood.
func callsOf(run *store.Run, file *runfile.File) iter.Seq[store.Evaluation] {
	return func(yield func(store.Evaluation) bool) {
		allows := file.Allows()
		for e := range answersOf(run) {
			if (allows == nil || allows(e.Point)) && !yield(e) {
				return
			}
		}
	}
}

func (l *loop) answerByConstraints(number int) {
	e := store.Evaluation{
		Number: number, Point: l.history.Point(number), LogLike: math.Inf(-1),
		Derived: slices.Repeat([]float64{math.NaN()}, l.history.DerivedCount),
	}
	delete(l.spare, number)
	l.store.Append(e)
	l.inbox.deliver(e)
}

// renormalized takes an evidence to the prior that the constraints leave.
func renormalized(e sampler.Estimate, allowed *prior.Fraction) sampler.Estimate {
	if allowed == nil {
		return e
	}
	return sampler.Estimate{LogEvidence: e.LogEvidence - math.Log(allowed.Value), Error: math.Hypot(e.Error, allowed.Error/allowed.Value)}
}

// renormalize does so for every figure of an outcome.
func (m *manifest) renormalize(run report.Run) report.Run {
	run.Constraints, run.Allowed = m.Config.Constraints, m.Allowed
	if m.Allowed == nil || run.Result == nil {
		return run
	}
	result := *run.Result
	result.Evidence = renormalized(result.Evidence, m.Allowed)
	result.Information = max(result.Information+math.Log(m.Allowed.Value), 0)
	result.Modes, result.Estimates = slices.Clone(result.Modes), slices.Clone(result.Estimates)
	for i, mode := range result.Modes {
		result.Modes[i].Evidence = renormalized(mode.Evidence, m.Allowed)
	}
	for i, own := range result.Estimates {
		result.Estimates[i].Estimate = renormalized(own.Estimate, m.Allowed)
	}
	// The sampler does not know of this error, and stops just within its target.
	const leeway = 1.02
	run.Result = &result
	if run.Status == Converged && result.Evidence.Error > leeway*m.Config.Target.LogEvidenceError {
		run.Status = Unverified
		run.Warnings = append(run.Warnings, fmt.Sprintf("The target was not met, since the share of the priors that the constraints allow is "+
			"known only to %.2g%%. Sample parameters that meet them by construction, or loosen the target.", 100*m.Allowed.Error/m.Allowed.Value))
	}
	return run
}
