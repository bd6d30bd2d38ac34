package latent

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bound"
	"github.com/nestling/nestling/sampler/importance"
	"github.com/nestling/nestling/sampler/modes"
	"github.com/nestling/nestling/sampler/proposal"
)

const (
	// The wider part of the hyperparameters' proposal has these shares of the conditionals, the trials and the final proposal.
	testWideShare, trialWideShare, finalWideShare = 0.8, 0.5, 0.12
	// Each generation of conditionals, and each trial, is larger by growth.
	maxGenerations, growth = 9, 1.25
	// A surface is good if it misses fresh conditionals by under goodDivergence on the posterior's average, and loses no
	// mass that matters. For strictGenerations it must not lose a single conditional that does.
	goodDivergence, strictGenerations = 0.2, 4
	// A trial is steady if no draw holds more of the weight than steadyShare.
	steadyShare = 0.04
	// A peak gets leastShare of the draws, however faint.
	leastShare = 0.02
)

func (e *Explorer) startAdapting(climbs []*climb) {
	l := e.Setting.Layout
	for _, c := range climbs {
		known := slices.DeleteFunc(c.conditionals(), func(own *conditional) bool { return own != c.Center && !own.Settled })
		p := &peak{LogMass: c.logMass(l), Axes: c.Newton.Basis, Known: known, Rays: e.Setting.newRays(c), Flawless: true}
		p.Part = part{Surface: c.Surface, Tables: make([]proposal.MarginalMap, len(l.Latent))}
		for _, own := range c.Survey.Scans {
			p.Part.Tables[own.Latent] = own.table(len(l.Latent))
		}
		if len(l.Hyper) > 0 {
			normal := l.hyperSpace(nil)
			center, _ := normal.UnitCube(c.Center.Hyper)
			p.Part.Hyper.Add(normal.Gaussians(center, []geometry.Basis{p.Axes}), 1)
		}
		e.Peaks = append(e.Peaks, p)
	}
	e.startFitting()
}

func (e *Explorer) shares() []float64 {
	var logMasses []float64
	for _, p := range e.Peaks {
		logMasses = append(logMasses, p.LogMass)
	}
	return resample.Weights(logMasses)
}

func (e *Explorer) proposal(wideShare float64) proposal.Proposal {
	q := &Density{Layout: e.Setting.Layout, Shares: e.shares()}
	for m, p := range e.Peaks {
		q.Parts, q.Shares[m] = append(q.Parts, p.Part), max(q.Shares[m], leastShare)
		q.Parts[m].Hyper = p.widened(wideShare)
	}
	floats.Scale(1/floats.Sum(q.Shares), q.Shares)
	return proposal.Proposal{Whole: q}
}

func (e *Explorer) grown(count int) int {
	return int(float64(count) * math.Pow(growth, float64(e.Generations)))
}

// startFitting puts fresh conditionals across each peak, and well beyond it.
func (e *Explorer) startFitting() {
	l, k := e.Setting.Layout, len(e.Setting.Layout.Hyper)
	count := e.grown(16 + 6*k)
	if e.Generations == 0 { // The rays do the rest.
		count /= 2
	}
	if e.Setting.history.Sloped && l.stencilCalls(true) < len(l.Latent)/4 {
		count *= 2
	}
	for _, p := range e.Peaks {
		if k > 0 {
			p.test(&e.Setting, count)
		}
	}
	e.enter(fitting)
}

func (e *Explorer) afterFitting() {
	l, history := e.Setting.Layout, e.Setting.history
	for _, p := range e.Peaks {
		for _, r := range p.Rays {
			if bent := r.bent(); bent != nil {
				e.promote(bent)
				return
			}
		}
		if len(l.Hyper) > 0 {
			p.learn(l)
		}
	}
	q, calls := e.proposal(trialWideShare), e.grown(400+100*len(l.Hyper))*len(e.Peaks)
	if !drawable(q.Whole) {
		e.giveUp("its latent parameters are too narrow, or too far out in their priors, for double precision")
		return
	}
	block, points := importance.NewBlock(q, history.Asked(), calls, e.Setting.Axes, e.Setting.Random.Stream())
	e.Trial = &block
	e.enter(trying)
	e.Runner.Queue.Submit(0, points...)
}

// drawable reports whether a fair share of a density's draws stay in the cube.
func drawable(q proposal.Density) bool {
	const tries = 30
	random := sampler.NewRandom(0, 0)
	for range tries {
		if q.Draw(random.Stream()) != nil {
			return true
		}
	}
	return false
}

// afterTrial fits the hyperparameters' proposal to the trial's draws. It goes on to the check once both that and the surface will do.
func (e *Explorer) afterTrial() {
	e.LastTrial, e.Trial, e.Generations = e.Trial, nil, e.Generations+1
	w := e.Findings().Posterior()
	if len(w.Numbers) == 0 {
		e.giveUp("none of its draws was allowed")
		return
	}
	e.refit(w)
	divergence, lost, flawless := 0.0, 0.0, true
	for m, share := range e.shares() {
		divergence, lost = divergence+share*e.Peaks[m].Divergence, lost+share*e.Peaks[m].Lost
		flawless = flawless && (e.Peaks[m].Flawless || share < leastShare || e.Generations > strictGenerations)
	}
	steady := slices.Max(w.LogWeights)-w.LogEvidence() < math.Log(steadyShare)
	tolerance := importance.Tolerance(e.Goal)
	fitted := e.Generations > 1 || len(e.Setting.Layout.Hyper) == 0 // The first test is only of a plane.
	switch good := divergence < goodDivergence && lost < tolerance && flawless && steady && fitted; {
	case e.Generations < maxGenerations && !good:
		e.startFitting()
	case lost > 4*tolerance:
		e.giveUp("the latent parameters change too unevenly with the hyperparameters")
	default:
		e.Walk = e.newWalk(w)
		e.enter(walking)
	}
}

// refit shares a trial's weighted draws among the peaks, by their densities.
func (e *Explorer) refit(w sampler.Weighted) {
	l, history, q := e.Setting.Layout, e.Setting.history, e.LastTrial.Proposal.Whole.(*Density)
	k, logTotals := len(l.Hyper), q.LogDensity(history, w.Numbers)
	for m, p := range e.Peaks {
		own := sampler.Weighted{Numbers: resample.Indices(0, len(w.Numbers)), LogWeights: q.logPart(m, history, w.Numbers)}
		hyper := l.hyperHistory(history, w.Numbers)
		hyper.LogLikes = q.Parts[m].logHyper(hyper, len(w.Numbers))
		for i, number := range w.Numbers {
			own.LogWeights[i] += w.LogWeights[i] - logTotals[i]
			hyper.LogLikes[i] += history.LogLikes[number] - logTotals[i] + math.Log(q.Shares[m])
		}
		logMass, ess := logspace.SumAndESS(own.LogWeights)
		if p.LogMass = logMass; k == 0 || !(ess > float64(10+5*k)) {
			continue
		}
		single := modes.Single()
		fit := proposal.FitWeighted(hyper, own, &single, nil, proposal.Settings{Axes: l.hyperSpace(nil).Axes, ModeFloor: math.Inf(1)}, ess)
		if len(fit.Mixtures) > 0 {
			p.Part.Hyper = fit
		}
	}
}

// partition gives a point to the peak that is nearest, with each parameter in units of its width there.
func (e *Explorer) partition() modes.Partition {
	if len(e.Peaks) < 2 {
		return modes.Single()
	}
	l, normal, d, random := e.Setting.Layout, e.Setting.normal(), len(e.Setting.Axes), sampler.NewRandom(0, 0)
	var ellipsoids [][]bound.Ellipsoid
	for _, p := range e.Peaks {
		const draws = 50
		top := l.join(p.Known[0].Hyper, l.mean(p.Known[0].Gaussian))
		center, _ := normal.UnitCube(top)
		squares, factor := make([]float64, d), make([]float64, d*d)
		for range draws {
			hyper := slices.Clone(p.Known[0].Hyper)
			for _, axis := range p.Axes {
				floats.AddScaled(hyper, random.Stream().NormFloat64(), axis)
			}
			for j, y := range p.Part.position(l, hyper, normals(len(l.Latent), 1, random.Stream())) {
				squares[j] += (y - top[j]) * (y - top[j])
			}
		}
		for j, slope := range normal.Slopes(center) {
			factor[j*d+j] = slope * math.Sqrt(squares[j]/draws)
		}
		ellipsoids = append(ellipsoids, []bound.Ellipsoid{bound.NewEllipsoid(center, factor, nil)})
	}
	return modes.Among(ellipsoids)
}
