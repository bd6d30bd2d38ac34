package method

import (
	"fmt"
	"math"

	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/explore"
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
func (a *attempt) unverifiable() bool {
	e := a.nestedExplorer()
	return e != nil && e.UsedMCMC() && e.Shortfall == "" && a.Verifier != nil && a.Verifier.Finished && a.Verifier.Result(nil, nil) == nil
}

// startLongerChains makes the only check that is then left: a second run with chains twice as long.
func startLongerChains(p *pipeline) explore.Explorer {
	if !p.present().unverifiable() {
		return nil
	}
	earlier := p.present().nestedExplorer()
	settings := earlier.Settings
	settings.ChainLengthFactor, settings.ChainLivePoints = 2, 0
	if growth := 1.2 * deficit(earlier, p.Config.Goal); growth > 1 && 2*growth*earlier.AllCalls() < maxSecondCalls {
		settings.LivePoints = int(growth * float64(settings.LivePoints))
	}
	return p.newNested(settings)
}

// deficit is the factor by which the live points are too few for the nested
// estimate to meet the target.
func deficit(e *nested.Explorer, goal sampler.Goal) float64 {
	return max(math.Pow(e.Estimate().Error/goal.LogEvidenceError, 2), goal.ESS/e.ESS())
}

// judgeBySecondRun decides the status of a result whose headline is the second
// run's nested estimate, unless that run could be verified after all.
func judgeBySecondRun(p *pipeline, result *sampler.Result) *sampler.Result {
	before, last := p.Attempts[len(p.Attempts)-2], p.present()
	earlier, explorer := before.nestedExplorer(), last.nestedExplorer()
	if explorer.Shortfall != "" {
		result = p.resultOf(before, nil)
		result.Warnings = append(result.Warnings, "no proposal fits this posterior, and the second run that checks the nested estimate was cut short")
		return result
	}
	result.Estimates = append(result.Estimates, sampler.MethodEstimate{Name: "shorter_chains", Estimate: earlier.Estimate(), Caveat: earlier.Caveat()})
	if !last.unverifiable() {
		return result
	}
	first, second := earlier.Estimate(), explorer.Estimate()
	gap := math.Abs(first.LogEvidence - second.LogEvidence)
	var faults []string
	if caveat := explorer.Caveat(); caveat != "" {
		faults = append(faults, "the nested estimate is not to be trusted: "+caveat)
	}
	if gap > maxDisagreement*math.Hypot(first.Error, second.Error) {
		second.Error = math.Hypot(second.Error, gap)
		result.Rescale(second)
		faults = append(faults, fmt.Sprintf("doubling the chains' length moved ln Z by %.2g, so they do not mix; the stated error "+
			"includes that shift, but the true one may be larger; reparameterize the model, or try another method", gap))
	} else if deficit := deficit(explorer, p.Config.Goal); deficit > 1 {
		faults = append(faults, fmt.Sprintf("the target was not met: nested sampling reached an error of %.2g and an ESS of %.0f, "+
			"and would need about %.2g calls; loosen the target, or raise multinest.live_points to %.0f",
			second.Error, result.ESS, deficit*explorer.AllCalls(), math.Ceil(1.1*deficit*float64(explorer.LivePoints))))
	}
	if hidden := last.Verifier.FailuresMatter(second); hidden != "" {
		faults = append(faults, hidden)
	}
	result.Converged = faults == nil
	result.Warnings = faults
	result.Warnings = append(result.Warnings, "no proposal fits this posterior, so ln Z is the nested estimate, checked only by the "+
		"rank test and by a second run with chains twice as long")
	return result
}
