package method

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/explore"
	"github.com/nestling/nestling/sampler/importance"
	"github.com/nestling/nestling/sampler/modes"
	"github.com/nestling/nestling/sampler/symmetry"
)

const (
	// An estimate is taken to be above its true value by no more than this many errors.
	credibleErrors = 2
	// A final result is disputed if it is this many combined errors below an earlier one.
	disputeErrors = 5
)

const unfinished = "exploration has not finished, so the evidence may be far too low and the constraints wrong"

var noEstimate = sampler.Progress{Evidence: sampler.Estimate{LogEvidence: logspace.Zero}}

// Result is that of the last attempt once the run has ended. Until then it is the best
// that any attempt has had, since a new one knows nothing for a long time.
func (p *pipeline) Result() *sampler.Result {
	last := p.present()
	result := p.resultOf(last, last.Verifier)
	if judge := p.step(last).judge; judge != nil && p.Done() && result != nil {
		result = judge(p, result)
	}
	for _, a := range slices.Backward(p.Attempts) {
		if !p.Done() {
			result = p.bestOf(a, result)
		} else if result != nil && a != last {
			p.compareWithAbandoned(a, result)
			p.checkCopies(a.Explorer.Findings().Order, result)
		}
	}
	if !p.Done() {
		result = better(result, p.Inherited, otherVersion)
	}
	if result == nil && !p.Done() && slices.Contains(p.Route, probes) && !p.Config.Emulates() {
		result = p.roughResult()
	}
	if result == nil {
		return nil
	}
	if notice := p.notice(); notice != "" {
		result.Warnings = append(result.Warnings, notice)
	}
	if warning := p.Gradients.warning(); warning != "" {
		result.Warnings = append(result.Warnings, warning)
	}
	result.Stages = slices.Clone(p.Stages)
	p.estimate = sampler.Progress{Evidence: result.Evidence, ESS: result.ESS}
	return result
}

// roughResult takes the first calls for draws of the prior, until an explorer has anything better.
func (p *pipeline) roughResult() *sampler.Result {
	numbers := p.history.AllowedAmong(0, p.history.Told())
	w := p.history.Weigh(numbers, slices.Repeat([]float64{math.Log(float64(p.history.Told()))}, len(numbers)))
	result := importance.Summarize(p.history, w, math.Inf(1), modes.Single(), nil, nil)
	if result != nil {
		result.Warnings = []string{unfinished}
	}
	return result
}

// resultOf is what an attempt gives with one of its verifiers, or with none.
func (p *pipeline) resultOf(a *attempt, v *importance.Verifier) (result *sampler.Result) {
	f := a.Explorer.Findings()
	if f.Failure != "" {
		return nil
	}
	var adapted *sampler.Estimate
	if v != nil && v.Drawing {
		var trace *sampler.NestedRecord
		if f.Trace != nil {
			trace = f.Trace()
		}
		result = v.Result(f.Peaks, trace)
	}
	if v != nil && v.Adaptation != nil {
		adapted = v.Adaptation.Evidence
		if result == nil && adapted != nil {
			result = v.Pooled(f.Peaks)
		}
	}
	reporter, reports := a.Explorer.(explore.Reporter)
	if result == nil && reports {
		result = reporter.Result()
	}
	if result == nil && v != nil {
		result = v.Pooled(f.Peaks)
	}
	if result == nil {
		if w := f.Posterior(); len(w.Numbers) > 0 {
			result = importance.Summarize(p.history, w, math.Inf(1), f.Partition(), f.Peaks, nil)
		}
	}
	if result == nil {
		return nil
	}
	if f.Order != nil {
		// The best point of all may be from before the order was set.
		result.Exchangeable = f.Order.Components()
		result.Best = result.BestOfModes(p.history)
	}
	if v != nil {
		result.Warnings = append(result.Warnings, v.Warnings()...)
	}
	if reports {
		reporter.Describe(result, adapted)
	}
	if result.Verification == nil && a.Phase != finished && result.Emulated == nil {
		result.Warnings = append(result.Warnings, unfinished)
	}
	return result
}

// bestOf gives one of an attempt's earlier results in place of the rival, if it is better.
func (p *pipeline) bestOf(a *attempt, rival *sampler.Result) *sampler.Result {
	for _, v := range a.Superseded {
		rival = better(rival, p.resultOf(a, v), missedPeak)
	}
	if a != p.present() {
		rival = better(rival, p.resultOf(a, a.Verifier), a.Left)
	}
	return rival
}

// better gives the result of a stage that was left, in place of the present one, if it shows
// more mass for sure. Where importance sampling errs much, it errs low.
func better(present, earlier *sampler.Result, left string) *sampler.Result {
	floor := func(r *sampler.Result) float64 { return r.Evidence.LogEvidence - credibleErrors*r.Evidence.Error }
	if earlier == nil || present != nil && !(floor(earlier) > floor(present)) {
		return present
	}
	result := *earlier
	result.Converged = false
	result.Warnings = append(slices.Clip(earlier.Warnings), "this is the result of an earlier stage, which the run has left: "+left)
	return &result
}

// compareWithAbandoned adds what an attempt that was left has to say of the final result. If that is
// well below what the attempt had already found, it has passed some mass by.
func (p *pipeline) compareWithAbandoned(a *attempt, result *sampler.Result) {
	var adapted *sampler.Estimate
	for _, v := range a.verifiers() {
		if v.Adaptation != nil && v.Adaptation.Evidence != nil {
			adapted = v.Adaptation.Evidence
		}
	}
	if adapted != nil {
		if gap := adapted.LogEvidence - result.Evidence.LogEvidence; gap > disputeErrors*math.Hypot(adapted.Error, result.Evidence.Error) {
			result.Converged = false
			result.Warnings = append(result.Warnings, fmt.Sprintf("ln Z is too low by %.2g or more: draws around the highest maxima gave %.6g, "+
				"and %s has not reached them; reparameterize the model, or narrow the priors", gap, adapted.LogEvidence, p.Route[p.present().Step]))
		}
	}
	if reporter, ok := a.Explorer.(explore.Reporter); ok && p.step(a).ownFigures {
		own := sampler.Result{Evidence: result.Evidence}
		reporter.Describe(&own, adapted)
		for _, estimate := range own.Estimates {
			estimate.Caveat = a.Left
			result.Estimates = append(result.Estimates, estimate)
		}
		result.Chains = cmp.Or(result.Chains, own.Chains)
	}
}

// checkCopies is for components that an earlier attempt found it could swap. Nested sampling
// has to keep every order of them by itself.
func (p *pipeline) checkCopies(order symmetry.Order, result *sampler.Result) {
	v := p.present().Verifier
	switch {
	case order == nil || result.Exchangeable != nil || result.Verification == nil || v == nil:
	case !v.CoversCopies(order, result.Modes[0].Best):
		result.Converged = false
		result.Warnings = append(result.Warnings, "the posterior has components that can be swapped, and the run has lost some of their "+
			"orders, so ln Z is too low; put the components in order by constraints")
	case p.Config.Exchangeable != nil:
		result.Warnings = append(result.Warnings, "the run fell back on nested sampling, so its samples have the exchangeable components in every order")
	}
}

// notice says why the run has become dearer than its user would expect, if it has.
func (p *pipeline) notice() string {
	a := p.present()
	if forecaster, ok := a.Explorer.(explore.Forecaster); ok && a.Phase != exploring {
		if notice := forecaster.Progress().Notice; notice != "" {
			return notice
		}
	}
	for i := len(p.Attempts) - 2; i >= 0; i-- {
		left, next := p.Attempts[i], p.Attempts[i+1]
		if complaint := p.step(left).complaint; complaint != "" && next.Step > left.Step {
			return fmt.Sprintf("%s: %s. The run goes on by %s, which takes some %d more calls",
				complaint, left.Left, p.Route[next.Step], p.step(next).calls(p.Config))
		}
	}
	return ""
}

func (p *pipeline) Progress() sampler.Progress {
	a, progress := p.present(), sampler.Progress{Stage: sampler.Exploring}
	if forecaster, ok := a.Explorer.(explore.Forecaster); ok {
		progress = forecaster.Progress()
	}
	switch {
	case a.Phase == finished:
		progress.Stage, progress.CallsLeft = sampler.Finished, 0
	case a.Phase == verifying:
		verified := a.Verifier.Progress()
		progress.Stage, progress.CallsLeft, progress.Efficiency = verified.Stage, verified.CallsLeft, verified.Efficiency
	case progress.Stage == sampler.Finished: // The explorer's last points are still out.
		progress.Stage = sampler.Climbing
	case progress.CallsLeft > 0 && progress.Stage == sampler.Exploring:
		progress.CallsLeft += verificationCalls(p.Config.Goal)
	}
	progress.Evidence, progress.ESS, progress.Stages = p.estimate.Evidence, p.estimate.ESS, slices.Clone(p.Stages)
	progress.Notice, progress.Warning = cmp.Or(progress.Notice, p.notice()), p.Gradients.warning()
	if p.step(a).judge != nil && a.Phase != finished {
		progress.Notice = "no proposal fits this posterior, so the run explores again with chains twice as long, at twice the cost"
	}
	return progress
}
