package compare

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/report/posterior"
	"github.com/nestling/nestling/report/summary"
	"github.com/nestling/nestling/sampler/prior"
)

// maxNested is the most continuous parameters whose density samples can give.
const maxNested = 4

// Fixed is a parameter's value in a nested model.
type Fixed struct {
	Name  string
	Value float64
}

// SavageDickey compares a run's model with the one that has some parameters fixed,
// which comes first. The priors are separable, so the nested model's Bayes factor
// is the marginal posterior density over the prior's, at those values. In the
// unit cube that is the posterior density itself.
func SavageDickey(name string, run report.Run, fixed []Fixed, priorOdds []float64) (Comparison, error) {
	c := Comparison{Models: make([]Model, 1), Warnings: []string{}}
	if err := c.add(name, report.Summarize(run)); err != nil {
		return c, err
	}
	if run.Allowed != nil {
		return c, fmt.Errorf("%s has constraints, so its prior is not separable; run the nested model and compare the evidences", name)
	}
	near, logSteps, err := neighborhoodOf(run, fixed)
	if err != nil {
		return c, err
	}
	var labels []string
	for _, f := range fixed {
		labels = append(labels, fmt.Sprintf("%s=%v", f.Name, f.Value))
	}
	logDensity, sd, ok := near.logDensity()
	if !ok {
		return c, fmt.Errorf("too few samples of %s lie near %s to give the posterior's density there; run the nested model and "+
			"compare the evidences, or raise target.ess (this run has %.0f)", name, strings.Join(labels, ", "), run.Result.ESS)
	}
	logRatio, full := logDensity-logSteps, &c.Models[1]
	c.Models[0] = Model{Name: strings.Join(labels, ","), Evidence: summary.Evidence{
		LogEvidence: full.LogEvidence + summary.Number(logRatio), LogEvidenceError: summary.Number(math.Hypot(float64(full.LogEvidenceError), sd)),
	}}
	full.LogBayesFactor, full.LogBayesFactorError = -logRatio, sd
	return c, c.weigh([]float64{sd, 0}, priorOdds)
}

// neighborhoodOf measures a run's samples from the nested values. It keeps only
// those with the values of any integers, whose log prior probability it returns.
func neighborhoodOf(run report.Run, fixed []Fixed) (n neighborhood, logSteps float64, err error) {
	space, sampled := run.Space, run.Space.Parameters(prior.Sampled)
	values := slices.Repeat([]float64{math.NaN()}, len(sampled))
	var continuous, integers []int
	for _, f := range fixed {
		j := slices.Index(space.SampledNames(), f.Name)
		switch {
		case j < 0:
			return n, 0, fmt.Errorf("no sampled parameter is named %q, and a fixed or derived one has no prior density; choose from %s", f.Name, posterior.Choices(space.SampledNames()))
		case slices.Contains(continuous, j) || slices.Contains(integers, j):
			return n, 0, fmt.Errorf("%q is given twice; give it one value", f.Name)
		case slices.ContainsFunc(sampled, prior.Parameter.Mapped):
			return n, 0, fmt.Errorf("the worker maps this run's priors, so their density is unknown and may not be separable; " +
				"run the nested model and compare the evidences")
		case space.Dependent(j):
			return n, 0, fmt.Errorf("the prior of %s depends on other parameters, so it is not separable; run the nested model and compare the evidences", f.Name)
		case sampled[j].Integer():
			integers = append(integers, j)
		default:
			continuous = append(continuous, j)
		}
		values[j] = f.Value
		if _, outside := space.Locate(nil, values); outside != nil || sampled[j].Integer() && f.Value != math.Round(f.Value) {
			return n, 0, fmt.Errorf("%s = %v is outside its prior, %v, so that model is not nested in this one", f.Name, f.Value, sampled[j].Prior)
		}
	}
	if len(continuous) > maxNested {
		return n, 0, fmt.Errorf("samples cannot give a density in %d dimensions; fix at most %d parameters, or compare evidences", len(continuous), maxNested)
	}
	center, _ := space.Locate(nil, values)
	for _, j := range integers {
		logSteps += math.Log(space.Density(j, center))
	}
	for _, j := range continuous {
		below := center[j]
		if sampled[j].Periodic {
			below = 0.5
		}
		n.below = append(n.below, below)
	}
	history, _ := run.Sampled()
	var theta []float64
	for i, weight := range posterior.Weights(run.Result.Samples) {
		point := history.Point(run.Result.Samples[i].Number)
		theta, n.sumSquares = space.Sampled(theta, point), n.sumSquares+weight*weight
		if slices.ContainsFunc(integers, func(j int) bool { return theta[j] != values[j] }) {
			continue
		}
		for _, j := range continuous {
			offset := point[j] - center[j]
			if sampled[j].Periodic {
				offset = geometry.Shortest(offset, 1)
			}
			n.offsets = append(n.offsets, offset)
		}
		n.weights = append(n.weights, weight)
	}
	return n, logSteps, nil
}
