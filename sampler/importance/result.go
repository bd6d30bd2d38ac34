package importance

import (
	"math"
	"slices"

	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/symmetry"
)

// weights are those of the last round's told draws, and their number, counting
// the draws that left the cube.
func (v *Verifier) weights() (w sampler.Weighted, draws float64) {
	round := v.round()
	told := min(v.history.Told()-round.First, round.Calls) // Later attempts may have added points.
	fresh := resample.Indices(round.First+len(v.logProposals), round.First+told)
	v.logProposals = append(v.logProposals, round.Proposal.LogDensity(v.history, fresh)...)

	draws = float64(round.Tries) * float64(told) / float64(max(round.Calls, 1))
	logDraws := math.Log(draws)
	w = sampler.Weighted{Numbers: make([]int, 0, told), LogWeights: make([]float64, 0, told)}
	for i, logProposal := range v.logProposals {
		if number := round.First + i; v.history.Allowed(number) {
			w.Add(number, v.history.LogLikes[number]-logProposal-logDraws)
		}
	}
	return w, draws
}

// Result is the verified result, or nil while the draws are too few or are not
// to be trusted.
func (v *Verifier) Result(peaks []int, record *sampler.NestedRecord) *sampler.Result {
	if v.Adapting() {
		return nil
	}
	w, draws := v.weights()
	evidence, ess := v.estimate(w, draws)
	if ess < minESS/2 || v.doubt(w, evidence) != "" {
		return nil
	}
	result := Summarize(v.history, w, draws, v.Partition, peaks, record)
	if v.round().Families != nil {
		v.widenErrors(result, draws)
	}
	result.Evidence.Error = math.Hypot(result.Evidence.Error, v.residual())
	for m := range result.Modes {
		result.Modes[m].Evidence.Error = math.Hypot(result.Modes[m].Evidence.Error, v.residual())
	}
	result.Converged = v.Finished && v.Doubt == "" && v.Shortfall == ""
	result.Verification = &sampler.Verification{
		Calls: v.Check.Calls + len(v.logProposals) - v.round().Calls, Draws: int(math.Round(draws)), Rounds: len(v.rounds()), ParetoK: paretoK(v.round().byFamily(w)),
	}
	for _, round := range v.Rounds {
		result.Verification.Calls += round.Calls
	}
	return result
}

// Fault says why a finished verification calls for a more thorough exploration, if it does.
func (v *Verifier) Fault() string {
	switch {
	case !v.Finished:
	case v.Adapting():
		return v.Doubt
	case v.Doubt != "" || v.Latest.ESS < v.Goal.ESS || v.Latest.Evidence.Error > v.Goal.LogEvidenceError:
		return "verification failed with the proposal that it gave"
	case v.unseen() != "":
		return "Markov chains kept finding mass that its proposal does not reach"
	}
	return ""
}

// Warnings say why a finished verification has not converged.
func (v *Verifier) Warnings() []string {
	if !v.Finished {
		return nil
	}
	return slices.DeleteFunc([]string{v.Doubt, v.Shortfall}, func(warning string) bool { return warning == "" })
}

// Covers reports whether the last round's draws would reach the given points
// often enough for the mass around them to be counted.
func (v *Verifier) Covers(numbers []int) bool { return v.covers(v.history, numbers) }

func (v *Verifier) covers(history *sampler.History, numbers []int) bool {
	return !v.Adapting() && slices.Max(v.logRatios(history, numbers)) < v.Latest.Evidence.LogEvidence+math.Log(maxCoveredRatio*v.round().Expected)
}

// CoversCopies reports whether they reach a peak in other orders of its components, if they do in its own.
func (v *Verifier) CoversCopies(order symmetry.Order, peak int) bool {
	const count = 100
	copies, random := v.history.Select(slices.Repeat([]int{peak}, count)), sampler.NewRandom(0, 0)
	for i := range count {
		copy(copies.Point(i), order[i%len(order)].Components.Shuffled(copies.Point(i), random.Stream()))
	}
	return !v.Covers([]int{peak}) || v.covers(copies, resample.Indices(0, count))
}

// logRatios is L/q at some points, for the last round's proposal.
func (v *Verifier) logRatios(history *sampler.History, numbers []int) []float64 {
	return history.Weigh(numbers, v.round().Proposal.LogDensity(history, numbers)).LogWeights
}
