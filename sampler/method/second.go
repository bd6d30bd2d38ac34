package method

import (
	"fmt"
	"math"

	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/nested"
)

const (
	// maxSecondCalls is the most that a second exploration is enlarged to, so as to
	// meet the target.
	maxSecondCalls = 10_000_000
	// maxDisagreement is in combined errors.
	maxDisagreement = 3
)

// unverifiable reports that chains explored to the end, and that no proposal could
// be fitted to what they found.
func (r *run) unverifiable() bool {
	e := r.Explorer
	return e.Walked() && e.Shortfall == "" && r.verifying() && r.Verifier.Finished && r.Verifier.Result(nil, nil) == nil
}

// exploreAgainIfNeeded answers a failed verification. After few live points the run starts again
// with them all. After chains, the only check left is a second run with chains twice as long.
func (r *run) exploreAgainIfNeeded() {
	if r.Search != nil && r.Verifier.Fault() != "" {
		r.exploreInFull()
	}
	if r.Earlier != nil || !r.unverifiable() {
		return
	}
	r.Earlier = r.Explorer
	settings := r.Earlier.Settings
	settings.Stretch, settings.ChainLivePoints = 2, 0
	if growth := 1.2 * r.deficit(r.Earlier); growth > 1 && 2*growth*r.Earlier.AllCalls() < maxSecondCalls {
		settings.LivePoints = int(growth * float64(settings.LivePoints))
	}
	r.explore(settings)
}

// deficit is the factor by which the live points are too few for the nested
// estimate to meet the target.
func (r *run) deficit(e *nested.Explorer) float64 {
	return max(math.Pow(e.Estimate().Error/r.Goal.LogEvidenceError, 2), r.Goal.ESS/e.ESS())
}

// judgeBySecondRun decides the status of a result whose headline is the second
// run's nested estimate.
func (r *run) judgeBySecondRun(result *sampler.Result) {
	first, second := r.Earlier.Estimate(), r.Explorer.Estimate()
	gap := math.Abs(first.LogEvidence - second.LogEvidence)
	var faults []string
	if caveat := r.Explorer.Caveat(); caveat != "" {
		faults = append(faults, "the nested estimate is not to be trusted: "+caveat)
	}
	if gap > maxDisagreement*math.Hypot(first.Error, second.Error) {
		second.Error = math.Hypot(second.Error, gap)
		rescale(result, second)
		faults = append(faults, fmt.Sprintf("doubling the chains' length moved ln Z by %.2g, so they do not mix; the stated error "+
			"includes that shift, but the true one may be larger; reparameterize the model, or try another method", gap))
	} else if deficit := r.deficit(r.Explorer); deficit > 1 {
		faults = append(faults, fmt.Sprintf("the target was not met: nested sampling reached an error of %.2g and an ESS of %.0f, "+
			"and would need about %.2g calls; loosen the target, or raise multinest.live_points to %.0f",
			second.Error, result.ESS, deficit*r.Explorer.AllCalls(), math.Ceil(1.1*deficit*float64(r.Explorer.LivePoints))))
	}
	if hidden := r.Verifier.FailuresMatter(second); hidden != "" {
		faults = append(faults, hidden)
	}
	result.Converged = faults == nil
	result.Warnings = faults
	result.Warnings = append(result.Warnings, "no proposal fits this posterior, so ln Z is the nested estimate, checked only by the "+
		"rank test and by a second run with chains twice as long")
}
