package summary

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/report/posterior"
	"github.com/nestling/nestling/sampler"
)

// maxProbabilities is the most values of an integer that are listed one by one.
const maxProbabilities = 32

// New computes the figures of a result, and leaves the facts about the run to
// the caller. If there is no result yet, the figures are NaN and the lists empty.
func New(source *posterior.Source) Summary {
	nan := Number(math.NaN())
	s := Summary{
		Evidence: Evidence{nan, nan}, Posterior: "true", InformationGain: nan, MaxLogLike: nan,
		Stages: []Stage{}, Parameters: []Parameter{}, Modes: []Mode{}, Estimates: map[string]Estimate{},
		Warnings: []string{}, Failures: []FailedCall{}, FailureKinds: []FailureKind{},
	}
	if source.Emulated {
		s.Posterior = Emulated
	}
	result := source.Result
	if result == nil {
		return s
	}
	s.Evidence = newEvidence(result.Evidence)
	s.ESS, s.InformationGain = Number(result.ESS), Number(result.Information)
	s.Warnings = append(s.Warnings, result.Warnings...)
	for _, estimate := range result.Estimates {
		s.Estimates[estimate.Name] = Estimate{newEvidence(estimate.Estimate), estimate.Caveat}
	}
	if nested := result.Nested; nested != nil {
		s.Nested = &Nested{nested.LivePoints, len(nested.Dead), Number(nested.RankPValue)}
	}
	if c := result.Chains; c != nil {
		s.Chains = &Chains{c.Count, c.Steps, Number(c.RMinusOne), Number(c.ESS)}
	}
	if search := result.Search; search != nil {
		s.Search = &Search{Depth: search.Depth, Climbs: search.Climbs, QuietDraws: search.QuietDraws, UnseenShare: search.UnseenShare}
	}
	s.Exchangeable = ComponentNames(result.Exchangeable, func(j int) string { return source.Columns[j].Name })
	if v := result.Verification; v != nil {
		s.Verification = &Verification{v.Calls, v.Draws, v.Rounds, Number(v.ParetoK), nan}
		if result.Emulated != nil {
			s.Verification.Divergence = Number(v.Divergence)
		}
	}
	if len(result.Samples) > 0 {
		s.addPosterior(source.Tabulated())
	}
	return s
}

// ComponentNames turns groups of axes into groups of names.
func ComponentNames(groups [][][]int, name func(axis int) string) (names [][][]string) {
	for _, group := range groups {
		components := make([][]string, len(group))
		for c, axes := range group {
			for _, j := range axes {
				components[c] = append(components[c], name(j))
			}
		}
		names = append(names, components)
	}
	return names
}

func (s *Summary) addPosterior(source *posterior.Source) {
	result := source.Result
	s.MaxLogLike = Number(source.LogLikes[result.Best])
	s.Parameters = describeAll(source, result.Samples, result.Best, result.ESS)
	for i, members := range source.ByMode() {
		mode := result.Modes[i]
		parameters := s.Parameters
		if len(members) < len(result.Samples) || mode.Best != result.Best {
			parameters = describeAll(source, resample.At(result.Samples, members), mode.Best, mode.ESS)
		}
		s.Modes = append(s.Modes, Mode{
			Evidence:    newEvidence(mode.Evidence),
			Probability: Number(min(math.Exp(mode.Evidence.LogEvidence-result.Evidence.LogEvidence), 1)),
			ESS:         Number(mode.ESS),
			MaxLogLike:  Number(source.LogLikes[mode.Best]),
			Parameters:  parameters,
		})
	}
	order, separating := s.SeparatingOrder()
	for _, j := range order[:separating] {
		s.Separating = append(s.Separating, s.Parameters[j].Name)
	}
	s.warnOfUndefined()
}

// warnOfUndefined has one warning for a long vector, about its worst element.
func (s *Summary) warnOfUndefined() {
	undefined := func(p Parameter) bool { return !p.Mean.finite() || p.Undefined > posterior.NegligibleShare }
	warn := func(p Parameter, others string) {
		text := fmt.Sprintf("%q has no finite value anywhere in the posterior; check what the likelihood returns for it.", p.Name)
		if p.Mean.finite() {
			text = fmt.Sprintf("%q is NaN or infinite in %.3g%% of the posterior. Its figures describe the rest, "+
				"and the GetDist chain leaves it out.", p.Name, 100*p.Undefined)
		}
		s.Warnings = append(s.Warnings, text+others)
	}
	scalars, long := s.Split()
	for _, p := range resample.At(s.Parameters, scalars) {
		if undefined(p) {
			warn(p, "")
		}
	}
	for _, v := range long {
		var affected []Parameter
		for _, e := range v.Elements {
			if p := s.Parameters[e.Column]; undefined(p) {
				affected = append(affected, p)
			}
		}
		if affected != nil {
			warn(slices.MaxFunc(affected, func(a, b Parameter) int { return cmp.Compare(a.Undefined, b.Undefined) }),
				fmt.Sprintf(" Such values occur in %d of the %d elements of %q.", len(affected), len(v.Elements), v.Name))
		}
	}
}

func newEvidence(e sampler.Estimate) Evidence {
	return Evidence{Number(e.LogEvidence), Number(e.Error)}
}

func describeAll(source *posterior.Source, samples []sampler.Sample, best int, ess float64) []Parameter {
	weights, bestFit := posterior.Weights(samples), source.Point(best)
	// Samples that share their slow values are worth less than their weights say.
	inflation := Number(1)
	if apparent := 1 / floats.Dot(weights, weights); source.Shared && apparent > ess {
		inflation = Number(math.Sqrt(apparent / ess))
	}
	inflation *= Number(posterior.EmulatorInflation(source.Result, ess))
	parameters := make([]Parameter, len(source.Columns))
	const atOnce = 8 // Each marginal holds a sorted copy of its column.
	var batch [][]float64
	for last, values := range source.EachColumn(samples) {
		if batch = append(batch, slices.Clone(values)); len(batch) < atOnce && last < len(parameters)-1 {
			continue
		}
		linalg.Each(len(batch), func(i int) {
			j := last + 1 - len(batch) + i
			column := source.Columns[j]
			parameters[j] = Describe(column, posterior.NewMarginal(column, batch[i], weights), bestFit[j])
			parameters[j].MeanError *= inflation
			parameters[j].SDError *= inflation
		})
		batch = nil
	}
	return parameters
}

// Describe collects the figures of one marginal.
func Describe(column posterior.Column, m *posterior.Marginal, bestFit float64) Parameter {
	interval := func(level float64) Interval {
		kind, lower, upper := m.Interval(level)
		return Interval{kind, Number(lower), Number(upper)}
	}
	p := Parameter{
		Name: column.Name, Latex: column.Latex,
		Derived: column.Derived, Periodic: column.Periodic, Integer: column.Integer,
		Mean: Number(m.Mean), MeanError: Number(m.MeanError), SD: Number(m.SD), SDError: Number(m.SDError),
		Median: Number(m.Quantile(0.5)), Interval68: interval(0.68), Interval95: interval(0.95),
		BestFit: Number(bestFit), Undefined: Number(m.Undefined),
	}
	if column.Periodic {
		p.Period = Number(column.Max - column.Min)
	}
	if !column.Integer {
		return p
	}
	if values, weights := m.Atoms(); len(values) <= maxProbabilities {
		for i, value := range values {
			p.Probabilities = append(p.Probabilities, Probability{Number(value), Number(weights[i])})
		}
	}
	return p
}
