package format1

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/nestling/nestling/emulator"
	"github.com/nestling/nestling/emulator/svm"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/active"
)

// Basin is the learning of one part of the posterior, which may hold many modes
// if the valleys between them are shallow.
//
// While its points are still far below the peak, its model is fitted to the best
// of them alone. So it closes in on a small posterior in a wide prior.
type Basin struct {
	Patch   emulator.StoredPatch
	Streak  int
	Dropped bool
}

// depth is how far below its peak a Gaussian posterior holds so many sigmas.
func (l *Learner) depth(sigmas float64) float64 { return svm.Depth(l.dimensions(), sigmas) }

// unsettled returns the basins that still need points. Repeated failures of the
// check raise the number of right predictions that it takes.
func (l *Learner) unsettled() []int {
	// With no check to follow, a lucky streak is final. It gets likelier the longer
	// the learning has gone on beyond what a quadratic needs.
	needed := max(4, l.dimensions()/2) + max((len(l.Observations)-l.Inherited)/l.enough()-1, 0)
	if l.Goal.Verify {
		needed = (6 + l.dimensions()/2) * max(l.Checks, 1)
	}
	var unsettled []int
	for k, b := range l.Basins {
		if !b.Dropped && b.Streak < needed {
			unsettled = append(unsettled, k)
		}
	}
	return unsettled
}

// A check has this many calls, or up to checkBlocks times as many if only its
// error falls short. With 20, one estimate in 25 is beyond three errors.
const checkCalls = 64

// Check tests a frozen emulator with fresh true calls, and uses it as a control
// variate: Z = Z̃ + mean((L - L̃)/q), where Z̃ is the emulator's own evidence.
type Check struct {
	Emulated sampler.Estimate
	Doubt    float64
	Trials   []Trial
	Told     int
}

// Trial is one call of a check.
type Trial struct {
	Expected, Found float64
	Original        int
}

// unfenced is a patch that knows of no excluded points.
func unfenced(patch *emulator.Patch) *emulator.Patch {
	open := *patch
	open.HeightClassifier, open.ExclusionClassifier = nil, nil
	return &open
}

// failuresMatter says so if a call failed where the posterior may have mass, by
// the models' means or by its nearest good neighbor.
func (l *Learner) failuresMatter() string {
	if l.Goal.ExcludeFailures {
		return ""
	}
	patchwork, count := l.Emulator(), 0
	best := logspace.Zero
	for _, o := range l.Observations {
		best = max(best, o.Value)
	}
	for index, o := range l.Observations {
		if !o.Failed {
			continue
		}
		order := l.byDistance(index)
		height := l.Observations[order[slices.IndexFunc(order, func(i int) bool { return !l.Observations[i].Failed })]].Value
		for _, patch := range patchwork.Patches {
			if expected := unfenced(patch).LogPosteriors(l.gather([]int{index}))[0]; expected > logspace.Zero {
				height = max(expected, height-l.depth(2))
			}
		}
		if height > best-l.depth(3) {
			count++
		}
	}
	if count == 0 {
		return ""
	}
	return fmt.Sprintf("%d failed calls lie where the emulator expects posterior mass; %s", count, sampler.FailureRemedy)
}

// corrections are the told calls' (L - L̃)/(q Z̃).
func (c *Check) corrections() []float64 {
	corrections := make([]float64, c.Told)
	for k, trial := range c.Trials[:c.Told] {
		corrections[k] = trial.Found - trial.Expected
	}
	return corrections
}

// estimate is the corrected evidence. Its error has Student's factor for the few
// calls that make up the scatter. So few can miss a rare large correction, so the
// scatter is taken as no less than the model expects.
func (c *Check) estimate() sampler.Estimate {
	corrections := c.corrections()
	mean, variance := stat.MeanVariance(corrections, nil)
	n := float64(c.Told)
	if variance > 0 {
		freedom := min(max(2*n*variance*variance/stat.Moment(4, corrections, nil), 4), n)
		variance *= freedom / (freedom - 2)
	}
	return sampler.Estimate{
		LogEvidence: c.Emulated.LogEvidence + math.Log1p(mean),
		Error:       math.Hypot(c.Emulated.Error, math.Sqrt(max(variance, c.Doubt)/n)/(1+mean)),
	}
}

// divergence is four times the squared Hellinger distance between the two
// posteriors. That is their KL divergence when they are close, and stays finite
// where one of them is zero.
func (c *Check) divergence() float64 {
	var expected, found, shared float64
	for _, trial := range c.Trials[:c.Told] {
		expected, found, shared = expected+trial.Expected, found+trial.Found, shared+math.Sqrt(trial.Expected*trial.Found)
	}
	if shared == 0 {
		return 4
	}
	return max(4*(1-shared/math.Sqrt(expected*found)), 0)
}

// activeSettings fix the course of the learning.
type activeSettings struct {
	Axes []sampler.Axis
	Seed uint64
}

// Phase is what a learner is doing.
type Phase int

// The phases of learning.
const (
	Designing Phase = iota // Filling the prior with points.
	Learning
	Scouting // Looking for other basins.
	Checking
	Learned // The emulator has passed its check, or none was asked for.
	// Inexact means that the emulator stays too rough to stand for the
	// posterior, though it would do as a proposal. Lost means that it would not.
	Inexact
	Lost
)

// Observation is a call of the true likelihood.
type Observation struct {
	Point  []float64
	Value  float64
	Failed bool
}

// Learner is one run of active learning.
type Learner struct {
	Settings     activeSettings
	Goal         sampler.Goal
	Phase        Phase
	Observations []Observation
	Inherited    int
	Basins       []*Basin
	Checks       int
	Check        *Check
	history      *sampler.History
	patchwork    *emulator.PiecewiseGP
}

// Attach gives a restored learner its history.
func (l *Learner) Attach(history *sampler.History) {
	l.history = history
	l.patchwork = &emulator.PiecewiseGP{Warp: sampler.OpenAxes(l.Settings.Axes)}
	for _, basin := range l.Basins {
		if !basin.Dropped {
			patch := basin.Patch.Patch()
			patch.Model.Prepare()
			l.patchwork.Patches = append(l.patchwork.Patches, patch)
		}
	}
}

func (l *Learner) dimensions() int { return len(l.Settings.Axes) }

// enough is the fewest points that a model is fitted to.
func (l *Learner) enough() int {
	d := l.dimensions()
	return (d+1)*(d+2)/2 + d + 2
}

func (l *Learner) gather(observations []int) *linalg.Points {
	points := linalg.NewPoints(l.dimensions(), len(observations))
	for i, index := range observations {
		points.Set(i, l.Observations[index].Point)
	}
	return points
}

// Emulator is the emulator as it stands, or nil before there is one.
func (l *Learner) Emulator() *emulator.PiecewiseGP {
	if l.patchwork.Patches == nil {
		return nil
	}
	return l.patchwork
}

// Result is the emulated posterior, or nil if there is none yet. It is sampled anew,
// so it agrees with the run's own only within its errors. The evidence is the check's.
func (l *Learner) Result() *sampler.Result {
	result := l.resample()
	if result == nil {
		return nil
	}
	if warning := l.failuresMatter(); warning != "" {
		result.Warnings = append(result.Warnings, warning)
	}

	headline := result.Estimates[0].Estimate
	if l.Phase == Learned && l.Check != nil {
		headline = l.Check.estimate()
		result.Verification = &sampler.Verification{
			Draws: l.Check.Told, Rounds: l.Checks, ParetoK: math.NaN(), Divergence: l.Check.divergence(),
		}
		for k, trial := range l.Check.Trials[:l.Check.Told] {
			if trial.Original == k {
				result.Verification.Calls++
			}
		}
		result.Converged = len(result.Warnings) == 0
	} else if l.Goal.Verify || len(l.unsettled()) > 0 {
		result.Warnings = append(result.Warnings, "the emulator has not passed a check, so the evidence and the constraints may be wrong")
	}
	added := max(headline.Error*headline.Error-result.Evidence.Error*result.Evidence.Error, 0)
	for m := range result.Modes {
		local := &result.Modes[m].Evidence
		logShare := local.LogEvidence - result.Evidence.LogEvidence
		// A mode has had only its share of the true calls.
		*local = sampler.Estimate{
			LogEvidence: headline.LogEvidence + logShare,
			Error:       math.Sqrt(local.Error*local.Error + added/max(math.Exp(logShare), 1.0/checkCalls)),
		}
	}
	result.Evidence = headline
	return result
}

// Describe adds what the learning has to say to a result.
func (l *Learner) Describe(result *sampler.Result) {
	if emulated := l.resample(); emulated != nil {
		result.Estimates = append(result.Estimates, emulated.Estimates...)
	}
	if warning := l.failuresMatter(); warning != "" {
		result.Warnings = append(result.Warnings, warning)
	}
}

func (l *Learner) resample() *sampler.Result {
	if l.Emulator() == nil {
		return nil
	}
	result := active.Sample(l.patchwork, active.Settings{Axes: l.Settings.Axes, Seed: l.Settings.Seed}, l.Goal, l.history)
	if result != nil && l.Check != nil {
		result.Estimates[0].LogEvidence = l.Check.Emulated.LogEvidence
	}
	return result
}

// offset is the shortest way from one point to another.
func (l *Learner) offset(from, to []float64) []float64 {
	way := floats.SubTo(make([]float64, len(from)), to, from)
	for j, axis := range l.Settings.Axes {
		if axis.Periodic {
			way[j] -= math.RoundToEven(way[j])
		}
	}
	return way
}

// byDistance returns every observation, nearest to the given one first.
func (l *Learner) byDistance(index int) []int {
	distances, order := make([]float64, len(l.Observations)), make([]int, len(l.Observations))
	for i, o := range l.Observations {
		distances[i] = floats.Norm(l.offset(l.Observations[index].Point, o.Point), 2)
	}
	floats.ArgsortStable(distances, order)
	return order
}
