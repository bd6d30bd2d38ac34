package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/report"
	"github.com/nestling/nestling/runfile"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/prior"
	"github.com/nestling/nestling/sampler/warm"
	"github.com/nestling/nestling/server/pool"
)

// leastReweighted is the share of the default ESS that new weights have to leave.
// Any new information lowers the ESS, so the whole would always mean new samples.
const leastReweighted = 0.25

// Reweighting is what a finished run gives to one with a new prior or new terms.
type Reweighting struct {
	WarmStart *WarmStart
	// Known has, for each part of the new likelihood, the earlier run's values, or nil.
	Known []map[string]pool.Value
	// trials are a few of the samples, as inputs of the new run, to test old terms at.
	// excluded are a few points that the earlier likelihood ruled out. The samples
	// cannot show that it still does.
	trials, excluded []float64
	old              []bool // For each part, whether the earlier samples stand for it.
	file             *runfile.File
}

// PlanReweighting reads the run that file.StartFrom names.
func PlanReweighting(ctx context.Context, file *runfile.File) (*Reweighting, error) {
	return interruptibly(ctx, func() (*Reweighting, error) { return planReweighting(ctx, file) })
}

func planReweighting(ctx context.Context, file *runfile.File) (*Reweighting, error) {
	earlier, err := Inspect(ctx, file.Path(file.StartFrom))
	if err != nil {
		return nil, err
	}
	samples, err := samplesOf(earlier, file.Params.SampledNames())
	if err = cmp.Or(checkUnmapped(file), err); err != nil {
		return nil, refuseStart(file, err)
	}
	warmStart, rows := place(samples, file)
	parts := len(file.Parts())
	r := &Reweighting{WarmStart: warmStart, Known: make([]map[string]pool.Value, parts), old: make([]bool, parts), file: file}
	was := earlier.Config.(*runfile.File)
	sources, obstacle := matchTerms(was, file)
	obstacle = cmp.Or(obstacle, compareRuns(earlier, was, file))
	if obstacle != nil {
		r.WarmStart.description += ". Its samples cannot just be weighed anew, so new ones are drawn: " + obstacle.Error()
		return r, nil
	}
	r.inherit(earlier, samples.Values, rows, sources)
	r.noteExcluded(earlier, was.Allows())
	return r, nil
}

// matchTerms gives each of the new parts its term in the earlier run: nil if it is
// new, and one with no name if it was the whole likelihood.
func matchTerms(was, file *runfile.File) (sources []*runfile.Term, err error) {
	sources = make([]*runfile.Term, len(file.Parts()))
	if len(was.Likelihood.Terms) == 0 {
		sources[0] = &runfile.Term{}
		return sources, nil
	}
	for _, old := range was.Likelihood.Terms {
		k := slices.IndexFunc(file.Likelihood.Terms, func(t runfile.Term) bool { return t.Name == old.Name })
		if k < 0 {
			return nil, fmt.Errorf("the term %s has been removed", old.Name)
		}
		sources[k] = &old
	}
	return sources, nil
}

// compareRuns says why the earlier draws would not cover the new posterior, if so.
func compareRuns(earlier report.Run, was, file *runfile.File) error {
	switch {
	case earlier.Status != Converged || earlier.Result.Verification == nil:
		return fmt.Errorf("it is %s", earlier.Status)
	case earlier.Emulated():
		return errors.New("an emulator weighted them")
	case earlier.Result.Exchangeable != nil:
		return errors.New("they have their components in one order, and the new terms may tell the orders apart")
	case was.Params.SlowInputs() != nil:
		return errors.New("they share their slow values")
	}
	for _, constraint := range was.Constraints {
		if !slices.Contains(file.Constraints, constraint) {
			return fmt.Errorf("the constraint %q has been removed", constraint)
		}
	}
	before := was.Params.Parameters(prior.Sampled, prior.Fixed)
	for _, p := range file.Params.Parameters(prior.Sampled, prior.Fixed) {
		i := slices.IndexFunc(before, func(q prior.Parameter) bool { return q.Name == p.Name })
		if i < 0 && p.Value != nil {
			continue
		}
		if i < 0 || before[i].Kind() != p.Kind() || before[i].Mapped() || before[i].Integer() != p.Integer() || p.Value != nil && *p.Value != *before[i].Value {
			return fmt.Errorf("%s is new, or is sampled or fixed in another way", p.Name)
		}
		lower, upper := p.Bounds()
		if wasLower, wasUpper := before[i].Bounds(); lower < wasLower || upper > wasUpper || p.Prior != nil && !was.Params.Covers(file.Params, p.Name) {
			return fmt.Errorf("the prior of %s is wider", p.Name)
		}
	}
	if was.Params.Dimensions() != file.Params.Dimensions() {
		return errors.New("a parameter has been removed")
	}
	return nil
}

// inherit gives the earlier samples their density in the new unit cube, and notes
// each old term's value at them.
func (r *Reweighting) inherit(earlier report.Run, values []float64, rows []int, sources []*runfile.Term) {
	file, result, d := r.file, earlier.Result, r.file.Params.Dimensions()
	draws := &warm.Draws{Count: float64(result.Verification.Draws), LeastESS: file.Target.ESS}
	if draws.LeastESS == sampler.DefaultGoal().ESS {
		draws.LeastESS *= leastReweighted
	}
	logEvidence := result.Evidence.LogEvidence // Over the whole cube, as the weights are.
	if earlier.Allowed != nil {
		logEvidence += math.Log(earlier.Allowed.Value)
	}
	for _, row := range rows {
		sample := result.Samples[row]
		logPriorRatio := earlier.Space.LogDensity(earlier.Space.Sampled(nil, earlier.History.Point(sample.Number))) - file.Params.LogDensity(values[row*d:][:d])
		draws.LogDensities = append(draws.LogDensities, earlier.History.LogLikes[sample.Number]-sample.LogWeight-logEvidence+logPriorRatio)
	}
	r.WarmStart.Draws, r.WarmStart.Inherited = draws, len(rows)

	stored, inputNames := earlier.Space.DerivedNames(), file.Params.InputNames()
	for k, part := range file.Parts() {
		derived := resample.Places(part.Params.DerivedNames(), stored)
		r.old[k] = sources[k] != nil
		if sources[k] == nil || slices.Contains(derived, -1) {
			r.WarmStart.Inherited = 0
			continue
		}
		inputs, chiSquared := resample.Places(part.Params.InputNames(), inputNames), slices.Index(stored, sources[k].ChiSquared())
		r.Known[k] = map[string]pool.Value{}
		for i, row := range rows {
			number, point := result.Samples[row].Number, file.Params.Inputs(nil, r.WarmStart.Points[i*d:][:d])
			value := pool.Value{LogLike: earlier.History.LogLikes[number], Derived: pick(nil, earlier.Derived(number), derived)}
			if sources[k].Name != "" {
				value.LogLike = -earlier.Derived(number)[chiSquared] / 2
			}
			r.Known[k][pool.PointKey(pick(nil, point, inputs))] = value
		}
	}
	for i := 0; i < len(rows); i += len(rows)/3 + 1 {
		r.trials = append(r.trials, file.Params.Inputs(nil, r.WarmStart.Points[i*d:][:d])...)
	}
}

// noteExcluded takes the latest such points, which are those nearest the posterior.
func (r *Reweighting) noteExcluded(earlier report.Run, allowed func([]float64) bool) {
	const most = 10
	space, allows := r.file.Params, r.file.Allows()
	places := resample.Places(space.SampledNames(), earlier.Space.SampledNames())
	for number := earlier.History.Told() - 1; number >= 0 && len(r.excluded) < most*space.InputCount(); number-- {
		if earlier.History.Allowed(number) || allowed != nil && !allowed(earlier.History.Point(number)) {
			continue
		}
		point, inside := space.UnitCube(nil, pick(nil, earlier.Space.Sampled(nil, earlier.History.Point(number)), places))
		if inside && (allows == nil || allows(point)) {
			r.excluded = append(r.excluded, space.Inputs(nil, point)...)
		}
	}
}

// Check calls the old terms at a few points, to see that they are still the same.
func (r *Reweighting) Check(ctx context.Context, sum *pool.Sum) error {
	names := r.file.Params.InputNames()
	ruledOut := make([]bool, len(r.excluded)/len(names))
	for k, part := range r.file.Parts() {
		if !r.old[k] {
			continue
		}
		values, err := sum.Call(ctx, k, names, slices.Concat(r.excluded, r.trials))
		if err != nil {
			return err
		}
		for i := range ruledOut {
			ruledOut[i] = ruledOut[i] || !finite(values[i].LogLike)
		}
		for i, value := range values[len(ruledOut):] {
			inputs := pick(nil, r.trials[i*len(names):], resample.Places(part.Params.InputNames(), names))
			if stored, ok := r.Known[k][pool.PointKey(inputs)]; ok && !(math.Abs(value.LogLike-stored.LogLike) < pool.Tolerance(stored.LogLike, 0)) {
				return r.changed(fmt.Sprintf("term %d of the likelihood gives ln L = %.10g at %v, but the run has %.10g. %s",
					k+1, value.LogLike, inputs, stored.LogLike, value.Failure))
			}
		}
	}
	if i := slices.Index(ruledOut, false); i >= 0 {
		return r.changed(fmt.Sprintf("its likelihood excluded %v or failed there, and now has a value.", r.excluded[i*len(names):][:len(names)]))
	}
	return nil
}

func (r *Reweighting) changed(difference string) error {
	return refusal{fmt.Errorf("cannot reweight %s: %s\nThe old terms must be there unchanged: under their old names, or first if "+
		"the run had only one. For a changed or noisy likelihood, use nestling run with start_from", r.file.StartFrom, difference)}
}
