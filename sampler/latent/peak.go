package latent

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/proposal"
)

const (
	// Mass matters down to relevantDepth below the peak, and half more for each hyperparameter but the first.
	// Conditionals are kept down to keptDepths times that.
	relevantDepth, keptDepths = 7, 3
	// A surface loses a conditional that it misses by lostDivergence, since draws would then overlook the mass there.
	lostDivergence = 3
	// Of the proposal's wider part, spreadShare goes to Gaussians around up to spreadCount conditionals, each spreadWidth times as wide as the peak.
	spreadShare, spreadCount, spreadWidth = 0.7, 60, 0.8
	// One that the last surface lost draws this many times more new ones to it.
	lostPull = 3
)

// peak is the proposal around a maximum, as it adapts.
type peak struct {
	Part    part
	LogMass float64
	Axes    geometry.Basis // Of the hyperparameters' posterior.
	// Spread reaches evenly over all the hyperparameters at which conditionals have found mass, and a little beyond.
	Spread proposal.Proposal

	// Known are the conditionals that the surface was fitted to, and Fresh those that test it. The first is at the top.
	Known, Fresh conditionals
	// LogDraws is the density from which each of the Fresh was drawn, in normal coordinates.
	LogDraws []float64
	Rays     []*ray
	// The last test showed the surface's mean Divergence, the share of the mass that it Lost, and whether it lost no conditional that matters.
	Divergence, Lost float64
	Flawless         bool
}

func (p *peak) depth() float64 { return relevantDepth + float64(len(p.Axes)-1)/2 }

// widened is the hyperparameters' proposal, with a share for its wider part.
func (p *peak) widened(share float64) proposal.Proposal {
	if len(p.Axes) == 0 {
		return proposal.Proposal{}
	}
	return p.Part.Hyper.Blend(p.Part.Hyper.Widened(len(p.Axes)).Blend(p.Spread, spreadShare), share)
}

// test puts fresh conditionals across the peak, and well beyond it.
func (p *peak) test(s *setting, count int) {
	l, q, drawn := s.Layout, p.widened(testWideShare), &sampler.History{Dimensions: len(p.Axes)}
	for drawn.Asked() < 2*count {
		drawn.Points = q.Draw(drawn.Points, len(p.Axes), nil, 1, s.Random.Stream())
	}
	normal, logDraws := l.hyperSpace(drawn), q.LogDensity(drawn, resample.Indices(0, drawn.Asked()))
	for i := range logDraws {
		logDraws[i] += normal.LogPrior(normal.Position(i))
	}
	for i, floor := 0, slices.Max(logDraws)-p.depth(); i < len(logDraws) && len(p.Fresh) < count; i++ {
		if hyper := normal.Position(i); logDraws[i] > floor {
			p.Fresh, p.LogDraws = append(p.Fresh, s.newConditional(hyper, p.Part.Surface.at(l, hyper), fewSteps)), append(p.LogDraws, logDraws[i])
		}
	}
}

// learn judges the surface by the fresh conditionals, and then fits it to them too.
func (p *peak) learn(l *layout) {
	top, logWeights := p.Known[0].logMass(l), make([]float64, len(p.Fresh))
	for i, c := range p.Fresh {
		logWeights[i] = c.logMass(l) - p.LogDraws[i]
	}
	weights, lost := resample.Weights(logWeights), map[*conditional]bool{}
	for _, r := range p.Rays {
		p.Fresh, weights = append(p.Fresh, r.Found[1:]...), append(weights, make([]float64, len(r.Found)-1)...)
	}
	p.Divergence, p.Lost, p.Flawless = 0, 0, true
	for i, c := range p.Fresh {
		divergence := l.divergence(c.Gaussian, p.Part.Surface.at(l, c.Hyper))
		if !(divergence < lostDivergence) {
			divergence, lost[c], p.Lost = lostDivergence, true, p.Lost+weights[i]
			p.Flawless = p.Flawless && c.logMass(l) < top-p.depth()
		}
		p.Divergence += weights[i] * divergence
		if c.Settled && c.logMass(l) > top-keptDepths*p.depth() {
			p.Known = append(p.Known, c)
		}
	}
	p.Fresh, p.LogDraws, p.Rays = nil, nil, nil
	frame := geometry.NewFrame(p.Known[0].Hyper, p.Axes.Factor(), nil)
	p.Part.Surface = fitSurface(l, p.Known, frame.Widths())
	p.spread(l, frame.Scaled(spreadWidth), lost)
}

// spread weighs each conditional that matters by how few others are near it.
func (p *peak) spread(l *layout, frame geometry.Frame, lost map[*conditional]bool) {
	relevant := slices.DeleteFunc(slices.Clone(p.Known), func(c *conditional) bool { return c.logMass(l) < p.Known[0].logMass(l)-p.depth() })
	weights := make([]float64, len(relevant))
	for i, c := range relevant {
		frame.Center = c.Hyper
		for _, other := range relevant {
			weights[i] += math.Exp(-frame.Distance(other.Hyper) / 2)
		}
		weights[i] = 1 / weights[i]
		if lost[c] {
			weights[i] *= lostPull
		}
	}
	floats.Scale(1/floats.Sum(weights), weights)
	kept, weights := resample.Thin(weights, spreadCount, 0.5)
	mixture := proposal.NewPopulation(l.hyperSpace(nil).Axes).Mixture
	for i, c := range resample.At(relevant, kept) {
		mixture.Components = append(mixture.Components, proposal.NewComponent(weights[i], c.Hyper, frame.Factor))
	}
	p.Spread = proposal.Proposal{Mixtures: []proposal.Mixture{mixture}, Shares: []float64{1}}
}
