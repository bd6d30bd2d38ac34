package classic

import (
	"fmt"
	"math"

	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/importance"
)

// maxLaplaceError is the error past which the posterior is called far from Gaussian.
const maxLaplaceError = 0.3

// Progress has no forecast.
func (r *Run) Progress() sampler.Progress {
	if r.Phase == searching {
		return sampler.Progress{Stage: r.Search.Stage()}
	}
	return sampler.Progress{Stage: sampler.Exploring}
}

// Result is a rough posterior while Metropolis chains run: their samples, and each
// mode with its mass by Laplace's approximation.
func (r *Run) Result() *sampler.Result {
	if r.Phase != burningIn && r.Phase != sampling {
		return nil
	}
	var w sampler.Weighted
	for m, g := range r.Groups {
		// Thinned to their ESS, the samples are about independent.
		samples := trails(r.members(m), int(g.ESS)+1)
		for _, number := range samples {
			w.Add(number, r.Search.Modes[m].LogMass-math.Log(float64(len(samples))))
		}
	}
	result := importance.Summarize(r.history, w, math.Inf(1), r.Search.Partition(), r.Search.Tops(), nil)
	if result == nil {
		return nil
	}
	result.Evidence.Error = 1
	for m := range result.Modes {
		result.Modes[m].Evidence.Error = 1
	}
	return result
}

// Describe adds the method's own figures to a result, and judges them by it.
func (r *Run) Describe(result *sampler.Result, adapted *sampler.Estimate) {
	r.Search.Describe(result)
	if len(r.Groups) > 0 && r.Steps > 0 {
		result.Chains = &sampler.Chains{Count: r.chains() * len(r.Groups), Steps: r.Steps}
		for _, g := range r.Groups {
			result.Chains.RMinusOne, result.Chains.ESS = max(result.Chains.RMinusOne, g.RMinusOne), result.Chains.ESS+g.ESS
		}
	}
	var own sampler.MethodEstimate
	switch {
	case r.Own != nil:
		own = *r.Own
	case r.Method == Laplace && adapted != nil:
		// The approximation has no error of its own, so the trial rounds measure one.
		own.Name, own.LogEvidence = r.Method, r.Search.LogLaplace()
		own.Error = math.Hypot(own.LogEvidence-adapted.LogEvidence, adapted.Error)
	default:
		return
	}
	gap := math.Abs(own.LogEvidence - result.Evidence.LogEvidence)
	switch {
	case r.Method == Laplace && own.Error > maxLaplaceError:
		own.Caveat = "the posterior is far from Gaussian"
	case !(gap < 4*math.Hypot(own.Error, result.Evidence.Error)):
		own.Caveat = fmt.Sprintf("it is %.2g from the importance-sampled value, so its chains have missed a phase or not mixed", gap)
	}
	result.Estimates = append(result.Estimates, own)
}
