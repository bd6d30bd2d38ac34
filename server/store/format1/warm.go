package format1

import (
	"math"
	"slices"

	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
)

type warmPhase int

const (
	reweighting warmPhase = iota
	reweighted
	warmVerifying // The survey included.
	lost
)

// warmRun is one run from an earlier posterior.
type warmRun struct {
	Phase           warmPhase
	Lost, Resampled string
	Old             *Draws
	Modes           Partition
	Verifier        *Verifier
	history         *sampler.History
}

// Attach gives a restored run its history.
func (r *warmRun) Attach(history *sampler.History) {
	if r.history = history; r.Verifier != nil {
		r.Verifier.Attach(history, r)
	}
}

// reweigh gives the earlier samples their new weights.
func (r *warmRun) reweigh() (numbers []int, logWeights []float64) {
	for number, logDensity := range r.Old.LogDensities[:min(len(r.Old.LogDensities), r.history.Told())] {
		if r.history.Allowed(number) {
			numbers, logWeights = append(numbers, number), append(logWeights, r.history.LogLikes[number]-logDensity)
		}
	}
	return numbers, logWeights
}

// Done reports whether the run has its result.
func (r *warmRun) Done() bool {
	return r.Phase == reweighted || r.Phase == warmVerifying && r.Verifier.Finished
}

// Posterior is empty, since the survey makes all the draws.
func (r *warmRun) Posterior() (numbers []int, logWeights []float64) { return nil, nil }

// LogDensity is that of no draws.
func (r *warmRun) LogDensity(numbers []int) []float64 {
	return slices.Repeat([]float64{logspace.Zero}, len(numbers))
}

// Partition has the modes of the earlier posterior.
func (r *warmRun) Partition() Partition { return r.Modes }

// Result is the best answer so far, or nil.
func (r *warmRun) Result() *sampler.Result {
	var result *sampler.Result
	switch r.Phase {
	case reweighted:
		numbers, logWeights := r.reweigh()
		k, _ := Dominated(logWeights)
		result = Summarize(r.history, numbers, logWeights, r.Old.Count, &r.Modes, nil, nil)
		result.Converged, result.Verification = true, &sampler.Verification{Draws: int(math.Round(r.Old.Count)), ParetoK: k}
	case warmVerifying:
		result = r.Verifier.Result(nil, nil)
	}
	if result == nil {
		if r.Phase == warmVerifying {
			result = r.Verifier.Pooled(nil)
		}
		if result == nil {
			return nil
		}
		result.Warnings = []string{"verification has not finished, so the evidence and the constraints may be far from right"}
	}
	if r.Phase == warmVerifying {
		result.Warnings = append(result.Warnings, r.Verifier.Warnings()...)
	}
	result.Warnings = append(result.Warnings, "the run started from an earlier posterior, so only that one's modes were considered")
	return result
}

// Draws describes samples that were independent draws of a known density.
type Draws struct {
	LogDensities []float64
	Count        float64
}
