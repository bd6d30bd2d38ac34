package method

import (
	"cmp"
	"math"
	"slices"

	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/importance"
)

func (r *run) Result() *sampler.Result {
	explorer := r.Explorer
	if r.Earlier != nil && (explorer.Stage == sampler.Exploring || explorer.Shortfall != "") {
		result := (&run{Explorer: r.Earlier, history: r.history}).Result()
		result.Warnings = append(result.Warnings, "no proposal fits this posterior, and the second run that checks "+
			"the nested estimate has not finished")
		return result
	}
	survey := explorer.Survey()
	if survey == nil || len(survey.Numbers) == 0 || explorer.Failure != "" {
		return nil
	}
	record, draws := explorer.Record(), float64(explorer.Calls())
	plain := sampler.MethodEstimate{Name: "nested", Estimate: explorer.Estimate(), Caveat: explorer.Caveat()}
	if r.Search != nil && len(r.Search.Modes) > 0 {
		plain.Caveat = cmp.Or(plain.Caveat, "it may lack peaks that later climbs found")
	}
	logEvidence, ess := logspace.SumAndESS(survey.LogWeights)
	ins := sampler.MethodEstimate{
		Name: "ins", Estimate: sampler.Estimate{LogEvidence: logEvidence, Error: math.Sqrt(max(1/ess-1/draws, 0))},
	}

	var result *sampler.Result
	if r.verifying() {
		result = r.Verifier.Result(r.peaks(), record)
	}
	if result == nil {
		result = importance.Summarize(r.history, survey.Numbers, survey.LogWeights, draws, &survey.Partition, explorer.Peaks(), record)
		if !explorer.ConstantEfficiency {
			rescale(result, plain.Estimate)
		}
	}
	result.Estimates = []sampler.MethodEstimate{plain, ins}
	result.Warnings = r.warnings(result, plain)
	result.Converged = result.Converged && explorer.Shortfall == ""
	if explorer.Walked() {
		result.Estimates = result.Estimates[:1] // INS needs the density of every draw.
	}
	if r.Earlier != nil {
		result.Estimates = append(result.Estimates,
			sampler.MethodEstimate{Name: "shorter_chains", Estimate: r.Earlier.Estimate(), Caveat: r.Earlier.Caveat()})
		if r.unverifiable() {
			r.judgeBySecondRun(result)
		}
	}
	return result
}

func (r *run) peaks() []int {
	if r.Search == nil {
		return r.Explorer.Peaks()
	}
	return append(r.Explorer.Peaks(), r.Search.Tops()...)
}

// rescale makes the nested estimate the headline, since its error holds without
// verification. The modes keep the shares that all the draws give them.
func rescale(result *sampler.Result, plain sampler.Estimate) {
	for m := range result.Modes {
		mode := &result.Modes[m]
		logShare := mode.Evidence.LogEvidence - result.Evidence.LogEvidence
		mode.Evidence = sampler.Estimate{
			LogEvidence: plain.LogEvidence + logShare,
			Error:       math.Sqrt(plain.Error*plain.Error + max(-math.Expm1(logShare), 0)/mode.ESS),
		}
	}
	result.Evidence = plain
}

func (r *run) warnings(result *sampler.Result, plain sampler.MethodEstimate) []string {
	warnings := []string{r.Explorer.Shortfall}
	if r.verifying() {
		warnings = append(warnings, r.Verifier.Warnings()...)
	}
	if r.Explorer.Stage == sampler.Exploring {
		warnings = append(warnings, "exploration has not finished, so the evidence may be far too low and the constraints wrong")
	}
	if result.Verification == nil && plain.Caveat != "" {
		warnings = append(warnings, "the nested estimate is not to be trusted: "+plain.Caveat)
	}
	return slices.DeleteFunc(warnings, func(warning string) bool { return warning == "" })
}
