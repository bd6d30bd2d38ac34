package nested

import (
	"math"
	"slices"

	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/explore"
	"github.com/nestling/nestling/sampler/importance"
)

// misleadingShare of the evidence, at points that were taken for excluded, calls for a new exploration.
const misleadingShare = 0.05

// Done reports whether the exploration has ended.
func (e *Explorer) Done() bool { return e.Stage == sampler.Finished }

// Findings has the draws weighed by importance nested sampling.
func (e *Explorer) Findings() explore.Findings {
	return explore.Findings{Exploration: e, Peaks: e.Peaks(), Trace: e.Record, UsedMCMC: e.UsedMCMC(), Failure: e.Failure}
}

// Result has the nested estimate as its headline, since that error holds without
// verification. The modes keep the shares that all the draws give them.
func (e *Explorer) Result() *sampler.Result {
	ins := e.INS()
	if ins == nil || len(ins.Numbers) == 0 {
		return nil
	}
	result := importance.Summarize(e.history, ins.Weighted, float64(e.Calls()), ins.Partition, e.Peaks(), e.Record())
	if !e.ConstantEfficiency {
		result.Rescale(e.Estimate())
	}
	result.Evidence.Error += e.unseenPeak()
	return result
}

// Describe adds the nested estimate and that of importance nested sampling.
func (e *Explorer) Describe(result *sampler.Result, _ *sampler.Estimate) {
	plain := sampler.MethodEstimate{Name: "nested", Estimate: e.Estimate(), Caveat: e.Caveat()}
	result.Estimates = append(result.Estimates, plain)
	if ins := e.INS(); ins != nil && !e.UsedMCMC() { // INS needs the density of every draw.
		ins, _ := importance.Estimate(ins.LogWeights, float64(e.Calls()))
		result.Estimates = append(result.Estimates, sampler.MethodEstimate{Name: "ins", Estimate: ins})
	}
	if e.Shortfall != "" {
		result.Converged, result.Warnings = false, slices.Insert(result.Warnings, 0, e.Shortfall)
	}
	if result.Verification == nil && plain.Caveat != "" {
		result.Warnings = append(result.Warnings, "the nested estimate is not to be trusted: "+plain.Caveat)
	}
}

// Reconsider weighs the revived points, unless the verifier does.
func (e *Explorer) Reconsider(_ sampler.Goal, revived []int, verifying bool) (misled bool) {
	e.Attach(e.history)
	if len(revived) == 0 || verifying {
		return false
	}
	return e.history.Weigh(revived, e.LogCallDensity(revived)).LogEvidence() > e.logRunningEvidence()+math.Log(misleadingShare)
}
