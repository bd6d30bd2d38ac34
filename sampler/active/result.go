package active

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/nestling/nestling/emulator"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/explore"
	"github.com/nestling/nestling/sampler/importance"
	"github.com/nestling/nestling/sampler/modes"
)

// doubtDraws is how many emulated draws the model's own sd is averaged over.
const doubtDraws = 200

// Done reports whether the emulator has passed its check, or been given up.
func (l *Learner) Done() bool { return l.Phase == Learned || l.Phase == Inexact || l.Phase == Lost }

// Findings offers an inexact emulator as a proposal for the true likelihood.
func (l *Learner) Findings() explore.Findings {
	f := explore.Findings{
		Exploration: importance.Draws{History: l.history, Modes: func() modes.Partition { return l.sample().partition }}, Verified: l.Phase == Learned,
	}
	if l.Phase == Lost && l.Search != nil {
		f.Peaks = l.Search.Tops()
	}
	if l.Phase == Inexact {
		f.Adaptation = func() importance.Adaptation {
			return importance.Adaptation{Proposal: l.sample().proposal, Anchored: true}
		}
	}
	if l.Phase == Lost {
		f.GaveUp = l.Reason
	}
	return f
}

// Progress has a forecast only during a check.
func (l *Learner) Progress() sampler.Progress {
	progress := sampler.Progress{Stage: sampler.Learning, EmulatorError: sampler.RecentError(l.Predictions, l.history)}
	if l.Check != nil {
		progress.Stage, progress.CallsLeft = sampler.Verifying, l.Check.Planned-l.Check.Told
	}
	if l.Phase == Inexact {
		progress.Notice = "the emulator cannot reach the target: " + l.Reason + ". The run goes on by importance sampling of the true likelihood"
	}
	return progress
}

// Result is the emulated posterior, or nil if there is none yet. Its evidence is
// corrected and counts as converged only if the check has passed.
func (l *Learner) Result() *sampler.Result {
	p, piecewise := l.sample(), l.Emulator()
	if p == nil {
		return nil
	}
	emulated := &sampler.History{
		Dimensions: l.dimensions(), Points: slices.Clip(p.draws.Points), LogLikes: slices.Clip(p.draws.LogLikes),
		DerivedCount: len(piecewise.Patches[0].Model.Outputs) - 1,
	}
	var peaks []int
	for _, b := range l.live() {
		peak, _ := l.climb(b)
		peaks, emulated.Points = append(peaks, emulated.Asked()), append(emulated.Points, l.unwarped(peak)...)
	}
	emulated.LogLikes = append(emulated.LogLikes, l.logLikes(emulated.Gather(peaks))...)
	if emulated.DerivedCount > 0 {
		missing := slices.Repeat([]float64{math.NaN()}, emulated.DerivedCount)
		for _, prediction := range piecewise.PredictMeans(linalg.PointsOf(emulated.Points, l.dimensions())) {
			emulated.Derived = append(append(emulated.Derived, prediction.Derived...), missing[len(prediction.Derived):]...)
		}
	}
	result := importance.Summarize(emulated, p.allowed(), p.tries, p.partition, peaks, nil)
	l.describe(result)
	result.Emulated = emulated
	l.confirmBest(result, &p.partition)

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
		result.EmulatorChecked = result.Converged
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

// confirmBest gives a true call as the best point of each mode whose peak is excluded.
// The emulator's own would lie on the edge of that region, and as likely as not be excluded.
func (l *Learner) confirmBest(result *sampler.Result, modes *modes.Partition) {
	emulated := result.Emulated
	for _, b := range l.live() {
		if b.Patch.ExclusionClassifier == nil {
			continue
		}
		open := *b
		open.Patch.ExclusionClassifier, open.Patch.HeightClassifier = nil, nil
		if peak, _ := l.climb(&open); b.Patch.LogPosteriors(linalg.PointsOf(peak, len(peak)))[0] > logspace.Zero {
			continue
		}
		top, number := l.Observations[b.Top], emulated.Asked()
		point := l.unwarped(top.Point)
		_, logPrior := l.warped(point)
		emulated.Points, emulated.LogLikes = append(emulated.Points, point...), append(emulated.LogLikes, top.Value-logPrior)
		emulated.Derived = append(emulated.Derived, top.Derived...)
		for m, mode := range result.Modes {
			if both := modes.Classify(emulated, []int{mode.Best, number}); both[0] == both[1] {
				result.Modes[m].Best = number
			}
		}
		result.Best = slices.MaxFunc(result.Modes, func(a, b sampler.Mode) int { return emulated.Compare(a.Best, b.Best) }).Best
	}
}

// Describe adds what the learning has to say to a result of true calls. Its own has that already.
func (l *Learner) Describe(result *sampler.Result, _ *sampler.Estimate) {
	if result.Emulated == nil {
		l.describe(result)
		result.Converged = result.Converged && len(result.Warnings) == 0
	}
}

func (l *Learner) describe(result *sampler.Result) {
	p, piecewise := l.sample(), l.Emulator()
	// The model's own doubt, at draws from all over the posterior.
	w := p.allowed()
	count := min(len(w.Numbers), doubtDraws)
	sds, weights := make([]float64, count), resample.Weights(w.LogWeights[:count])
	for i, prediction := range piecewise.Predict(p.draws.Gather(w.Numbers[:count])) {
		sds[i] = prediction.SD
	}
	own := sampler.Estimate{LogEvidence: p.evidence.LogEvidence, Error: math.Hypot(p.evidence.Error, stat.Mean(sds, weights))}

	result.Estimates = append(result.Estimates, sampler.MethodEstimate{Name: "emulated", Estimate: own})
	result.Emulator = piecewise
	if l.Search != nil {
		l.Search.Describe(result)
	}
	result.Predictions = slices.DeleteFunc(slices.Clone(l.Predictions), func(p sampler.Prediction) bool { return p.Number >= l.history.Told() })
	if warning := cmp.Or(l.failuresMatter(), p.unseen); warning != "" {
		result.Warnings = append(result.Warnings, warning)
	}
}

// Sample is the posterior of an emulator alone, with its own estimate of the evidence,
// or nil if it cannot be sampled. The history gives the prior's constraints.
func Sample(piecewise *emulator.PiecewiseGP, settings Settings, goal sampler.Goal, history *sampler.History) *sampler.Result {
	l := &Learner{Settings: settings, Goal: goal, history: history}
	for k, patch := range piecewise.Patches {
		model, d := &patch.Model, len(settings.Axes)
		top := floats.MaxIdx(model.Outputs[0])
		best := Observation{Number: -1, Point: model.Points[top*d:][:d], Value: model.Outputs[0][top] + patch.Offset}
		for _, derived := range model.Outputs[1:] {
			best.Derived = append(best.Derived, derived[top])
		}
		l.Observations, l.Basins = append(l.Observations, best), append(l.Basins, &Basin{Patch: *patch, Best: best.Value, Top: k})
	}
	result := l.Result()
	if result != nil {
		result.Warnings, result.Emulator = nil, nil
	}
	return result
}
