package active

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/nestling/nestling/emulator"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/modes"
)

const (
	// A check has this many calls, or up to checkBlocks times as many if only its
	// error falls short. With 20, one estimate in 25 is beyond three errors.
	checkCalls  = 64
	checkBlocks = 3
	// They are picked from a pool, whose own scatter is then negligible.
	poolSize = 4000
	// maxTrustedSD is where the model's doubt stops meaning much.
	maxTrustedSD = 5
	// defensiveShare of the calls go where the emulator expects little or nothing.
	defensiveShare = 0.15
	// maxDivergence, from the true posterior, is a shift of about 0.1 sd.
	maxDivergence = 0.01
	// maxInfluence is how far one call may move ln Z.
	maxInfluence = 0.01
	// maxDerivedError is in units of the derived value's posterior sd.
	maxDerivedError = 0.1
	// maxRoughness is the divergence at which the emulator is no use as a proposal.
	maxRoughness = 0.4
	// A call that is this far above the emulator shows a peak that it has smoothed away.
	maxMissedHeight = 3
	// Fewer calls than this say too little of the divergence to cut a check short.
	minCheckCalls = 8
)

// Check tests a frozen emulator with fresh true calls, and uses it as a control
// variate: Z = Z̃ + mean((L - L̃)/q), where Z̃ is the emulator's own evidence.
type Check struct {
	Emulated sampler.Estimate // Z̃.
	ESS      float64          // Of the emulated samples.
	// Doubt is the variance of a correction that the model itself expects.
	Doubt     float64
	DerivedSD []float64 // Under the emulated posterior.
	Trials    []Trial
	Planned   int
	Told      int
}

// Trial is one call of a check.
type Trial struct {
	Point []float64 // In the unit cube.
	// LogScale is ln(q Z̃). Expected is L̃ over that scale, and Found is L.
	LogScale, Expected, Found float64
	LogLike, SD               float64 // The emulator's.
	// Derived holds the emulator's values, and once told, their errors.
	Derived []float64
	// Original is the first trial at this point. Only that one is called.
	Original int
}

// startCheck freezes the emulator, and draws the calls that will test it.
func (l *Learner) startCheck() {
	if len(l.missedPoints()) > 0 {
		l.fail(math.Inf(1), "it misses a peak that the calls have found")
		return
	}
	p, piecewise := l.sample(), l.Emulator()
	if p == nil {
		l.fail(math.Inf(1), "its posterior could not be sampled")
		return
	}
	if p.partition.Count > maxModes {
		l.giveUp(Lost, tooManyModes)
		return
	}
	random := l.random(l.newStream())
	pool := p.trials(piecewise, l.history, random)

	// Half of the calls go by the model's doubt, where a correction is likeliest.
	doubts, chances := make([]float64, len(pool)), make([]float64, len(pool))
	for k, trial := range pool {
		doubts[k] = min(math.Exp(trial.LogLike+min(trial.SD, maxTrustedSD)-trial.LogScale)-trial.Expected, 3) + 1e-12
	}
	// That includes what a classifier excludes against the model's own opinion.
	floats.AddTo(chances, doubts, disputes(piecewise, pool))
	floats.Scale(0.5/floats.Sum(chances), chances)
	floats.AddConst(0.5/float64(len(pool)), chances)
	c := &Check{Emulated: p.evidence, ESS: p.ess}
	for k, doubt := range doubts {
		c.Doubt += doubt * doubt / (chances[k] * float64(len(pool)*len(pool)))
	}
	for _, k := range resample.Multinomial(chances, checkCalls*checkBlocks, random) {
		trial, favor := pool[k], chances[k]*float64(len(pool))
		trial.LogScale, trial.Expected, trial.Derived = trial.LogScale+math.Log(favor), trial.Expected/favor, slices.Clone(trial.Derived)
		c.Trials = append(c.Trials, trial)
		c.Trials[len(c.Trials)-1].Original = slices.IndexFunc(c.Trials, func(t Trial) bool { return slices.Equal(t.Point, trial.Point) })
	}
	for o := range len(piecewise.Patches[0].Model.Outputs) - 1 {
		values, weights := derivedColumn(c.Trials, o)
		c.DerivedSD = append(c.DerivedSD, stat.PopStdDev(values, weights))
	}
	l.Phase, l.Check = Checking, c
	l.Checks++
	l.planBlock()
}

// trials picks a pool of calls from the cheap draws, so that their density is
// exact too. Most follow the emulated posterior, and none is forbidden.
func (p *posterior) trials(piecewise *emulator.PiecewiseGP, history *sampler.History, random *rand.Rand) []Trial {
	chances, slight := make([]float64, len(p.logWeights)), make([]float64, len(p.logWeights))
	for i, logWeight := range p.logWeights {
		chances[i] = math.Exp(logWeight - p.evidence.LogEvidence)
		if chances[i]*p.tries < 0.05 && !history.Forbids(p.draws.Point(i)) {
			slight[i] = 1
		}
	}
	if count := floats.Sum(slight); count > 0 {
		floats.Scale(1-defensiveShare, chances)
		floats.AddScaled(chances, defensiveShare/count, slight)
	}
	picks := resample.Multinomial(chances, poolSize, random)
	trials := make([]Trial, len(picks))
	for k, prediction := range piecewise.Predict(p.draws.Gather(picks)) {
		i := picks[k]
		logScale := math.Log(chances[i]*p.tries) + p.logProposals[i] + p.evidence.LogEvidence
		trials[k] = Trial{
			Point: p.draws.Point(i), LogScale: logScale, Expected: math.Exp(prediction.LogLike - logScale),
			LogLike: prediction.LogLike, SD: prediction.SD, Derived: prediction.Derived,
		}
	}
	return trials
}

// disputes gives, for each excluded trial, the correction that it would make if
// the models were right and the classifiers wrong.
func disputes(piecewise *emulator.PiecewiseGP, pool []Trial) []float64 {
	open := emulator.PiecewiseGP{Warp: piecewise.Warp}
	for _, patch := range piecewise.Patches {
		open.Patches = append(open.Patches, unclassified(patch))
	}
	points, peak := linalg.NewPoints(len(pool[0].Point), len(pool)), logspace.Zero
	for k, trial := range pool {
		points.Set(k, trial.Point)
		peak = max(peak, trial.LogLike)
	}
	disputes := open.LogLikes(points)
	for k, trial := range pool {
		disputes[k] = min(math.Exp(min(disputes[k], peak)-trial.LogScale), 3)
		if trial.LogLike > logspace.Zero {
			disputes[k] = 0
		}
	}
	return disputes
}

func derivedColumn(trials []Trial, output int) (values, weights []float64) {
	for _, trial := range trials {
		if trial.Derived != nil {
			values, weights = append(values, trial.Derived[output]), append(weights, trial.Expected)
		}
	}
	return values, weights
}

func (l *Learner) planBlock() {
	c := l.Check
	for end := c.Planned + checkCalls; c.Planned < end; c.Planned++ {
		if trial := &c.Trials[c.Planned]; trial.Original == c.Planned {
			point, _ := l.warped(trial.Point)
			l.plan(Request{Phase: Checking, Index: l.Checks}, point)
		}
	}
	c.answerRepeats()
	if c.Told == c.Planned {
		l.fail(math.Inf(1), "its posterior rests on a few points")
	}
}

// answerRepeats tells the next trials, for as long as they repeat earlier ones.
func (c *Check) answerRepeats() {
	for ; c.Told < c.Planned && c.Trials[c.Told].Original < c.Told; c.Told++ {
		c.Trials[c.Told] = c.Trials[c.Trials[c.Told].Original]
	}
}

// missedPoints lists the calls in the posterior's bulk that were far above
// the emulator. A model can pass off a narrow peak as noise, and a check that
// draws from the model would never come near it.
func (l *Learner) missedPoints() []int {
	all := l.everything()
	points := l.gather(all)
	expected, _ := l.Emulator().LogPosteriors(points)
	bulk := floats.Max(l.constrain(expected, points, l.forbids)) - l.depth(2)
	return slices.DeleteFunc(all, func(i int) bool { return l.Observations[i].Value <= max(bulk, expected[i]+maxMissedHeight) })
}

// checked takes the answer to one of the check's calls.
func (l *Learner) checked(number, index int) {
	c := l.Check
	trial := &c.Trials[c.Told]
	c.Told++
	l.assign(index)
	l.Predictions = append(l.Predictions, sampler.Prediction{Number: number, LogLike: trial.LogLike, SD: trial.SD, Check: true})
	if !l.history.Allowed(number) {
		trial.Derived = nil
	} else {
		trial.Found = math.Exp(min(l.history.LogLikes[number]-trial.LogScale, 100))
	}
	if trial.Derived != nil {
		floats.Sub(trial.Derived, l.history.DerivedAt(number))
	}
	c.answerRepeats()

	divergence, influence := c.divergence(), c.influence()
	switch {
	// A check that can no longer pass is cut short, unless its calls must decide
	// what comes next.
	case c.Told < c.Planned && (l.spent() || c.Told < minCheckCalls || divergence*float64(c.Told) < 1.2*maxDivergence*checkCalls):
	case divergence > maxDivergence:
		l.fail(divergence, fmt.Sprintf("its posterior is %.2g nats from the true one", divergence))
	case influence > maxInfluence:
		l.fail(divergence, fmt.Sprintf("one call of its check moved ln Z by %.2g", influence))
	case !(c.derivedError() <= maxDerivedError):
		l.fail(divergence, fmt.Sprintf("a derived value is off by %.2g of its sd", c.derivedError()))
	case c.estimate().Error <= l.Goal.LogEvidenceError && c.ESS >= l.Goal.ESS:
		l.Phase = Learned
	case c.Planned < len(c.Trials) && c.estimate().Error < l.Goal.LogEvidenceError*math.Sqrt(float64(len(c.Trials))/float64(c.Told)):
		l.planBlock()
	default:
		l.fail(divergence, fmt.Sprintf("its evidence has an error of %.2g", c.estimate().Error))
	}
}

// fail goes back to learning, with the check's calls as training points, or
// gives up if the budget is spent.
func (l *Learner) fail(divergence float64, reason string) {
	switch {
	case !l.spent():
		l.learnAgain()
	case divergence < maxRoughness:
		l.giveUp(Inexact, reason)
	default:
		l.giveUp(Lost, reason)
	}
}

// unclassified is a patch that knows of no excluded points.
func unclassified(patch *emulator.Patch) *emulator.Patch {
	open := *patch
	open.HeightClassifier, open.ExclusionClassifier = nil, nil
	return &open
}

// failuresMatter says so if a call failed where the posterior may have mass, by the models' means or
// by its nearest good neighbor. It counts such calls and cannot weigh them, as the verifier
// does, since the learner's points have no known density.
func (l *Learner) failuresMatter() string {
	if l.Goal.ExcludeFailures {
		return ""
	}
	piecewise, count := l.Emulator(), 0
	best := logspace.Zero
	for _, o := range l.Observations {
		best = max(best, o.Value)
	}
	for index, o := range l.Observations {
		if !o.Failed {
			continue
		}
		good, _ := modes.NearestBetter(l.distancesFrom(index), func(i int) bool { return !l.Observations[i].Failed })
		height := l.Observations[good].Value
		for _, patch := range piecewise.Patches {
			if expected := unclassified(patch).LogPosteriors(l.gather([]int{index}))[0]; expected > logspace.Zero {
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
