package latent

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/mcmc"
)

const (
	// So many chains make up to maxLegs of legSteps each.
	chainCount, legSteps, maxLegs = 40, 45, 7
	// Heavy weights among linked parameters may be the mouth of a long ridge, which no scan has followed. So the chains go on longer, and less is borne.
	linkedLegs, linkedLengthening = 2, 3
	// Every hyperTurn-th step moves the hyperparameters.
	hyperTurn = 3
	// A step grows when it is accepted, so that about half are.
	paceGrowth = 1.25
	// The round must be so long that, in all but beyondShare of the chains' states, one draw would hold under 1/dilution of its weight.
	beyondShare, dilution = 0.003, 150
	// That may make it maxLengthening times as long as for the target's ESS, or for leastESS.
	maxLengthening, leastESS = 50, 2000
	// No value is pulled by more than maxDrift, since a table's slope is rough.
	maxDrift = 2
)

// walk checks the proposal by Markov chains, which show mass where its draws do not go. They move all the standard values
// at once, by steps that leave a standard normal as it is, so their pace does not fall with the dimension. With gradients
// they also drift toward high weights. These are the pCN and pCNL steps of Cotter et al. (arXiv:1202.0709).
type walk struct {
	Density     *Density
	Chains      []chain
	Steps, Legs int
	LogEvidence float64
	Cost        float64 // The last trial's calls for each effective sample.
	// LogRatios are the importance weights, over the evidence, of the chains' states in this leg.
	LogRatios []float64
	// Demanded is the calls that they ask of the round.
	Demanded float64
}

type chain struct {
	Part            int
	Axes            geometry.Basis
	At, Next        state
	Pace, HyperPace float64
}

type state struct {
	Hyper, Standard, Drift []float64
	// Height is the posterior's, as a density of the hyperparameters and the standard values.
	Height, LogRatio float64
}

func (e *Explorer) newWalk(known sampler.Weighted) *walk {
	l, history := e.Setting.Layout, e.Setting.history
	logEvidence, ess := logspace.SumAndESS(known.LogWeights)
	w := &walk{Density: e.proposal(finalWideShare).Whole.(*Density), LogEvidence: logEvidence, Cost: float64(e.LastTrial.Calls) / ess, Legs: 1}
	if l.Links != nil { // No scan has shown what lies along their ridges.
		w.Legs = linkedLegs
	}
	starts := resample.At(known.Numbers, resample.Systematic(resample.Weights(known.LogWeights), chainCount, e.Setting.Random.Stream().Float64()))
	for _, number := range starts {
		var logParts []float64
		for m := range e.Peaks {
			logParts = append(logParts, w.Density.logPart(m, history, []int{number})[0])
		}
		c := chain{Part: floats.MaxIdx(logParts), At: state{Height: logspace.Zero}, Pace: 0.5, HyperPace: mcmc.StepScale(max(len(l.Hyper), 1))}
		c.Axes, c.Next.Hyper = e.Peaks[c.Part].Axes, probits(history.Point(number), l.Hyper)
		c.Next.Standard, _ = e.Peaks[c.Part].Part.standardize(l, c.Next.Hyper, probits(history.Point(number), l.Latent))
		w.Chains = append(w.Chains, c)
	}
	return w
}

func (w *walk) calls(*setting) int {
	if w.Steps == w.Legs*legSteps {
		return 0
	}
	return len(w.Chains)
}

func (w *walk) position(s *setting, index int) []float64 {
	c := &w.Chains[index]
	return w.Density.Parts[c.Part].position(s.Layout, c.Next.Hyper, c.Next.Standard)
}

// movesHyper is true of the first step, which only measures the starts.
func (w *walk) movesHyper() bool {
	return w.Steps == 0 || w.Steps%hyperTurn == 0 && len(w.Density.Layout.Hyper) > 0
}

// aim is the mean of a step of the standard values.
func (c *chain) aim(from state) []float64 {
	kept := math.Sqrt(1 - c.Pace*c.Pace)
	return geometry.Moved(geometry.Scaled(kept, from.Standard), 1-kept, from.Drift)
}

func (w *walk) read(s *setting, told []answer) {
	l, random := s.Layout, s.Random.Stream()
	logDensities := w.Density.LogDensity(s.history, resample.Indices(told[0].Number, told[0].Number+len(told)))
	for i, a := range told {
		c, p := &w.Chains[i], &w.Density.Parts[w.Chains[i].Part]
		_, logVolume := p.standardize(l, c.Next.Hyper, probits(s.history.Point(a.Number), l.Latent))
		c.Next.Height, c.Next.LogRatio, c.Next.Drift = a.Height+logVolume, a.LogLike-logDensities[i]-w.LogEvidence, p.drift(l, c.Next, a.Gradient)
		logOdds, pace := c.Next.Height-c.At.Height, &c.HyperPace
		if !w.movesHyper() {
			there, back := floats.Distance(c.Next.Standard, c.aim(c.At), 2), floats.Distance(c.At.Standard, c.aim(c.Next), 2)
			logOdds, pace = logOdds+(there*there-back*back)/(2*c.Pace*c.Pace), &c.Pace
		}
		if mcmc.Accept(logOdds, 1, random) || w.Steps == 0 {
			c.At, *pace = c.Next, *pace*paceGrowth
		} else {
			*pace /= paceGrowth
		}
		c.Pace, w.LogRatios = min(c.Pace, 1), append(w.LogRatios, c.At.LogRatio)
	}
	w.Steps++
	for i := range w.Chains {
		c := &w.Chains[i]
		c.Next = c.At
		if w.movesHyper() {
			c.Next.Hyper = geometry.Moved(c.At.Hyper, c.HyperPace, c.Axes.Combine(normals(len(c.Axes), 1, random)))
		} else {
			c.Next.Standard = geometry.Moved(c.aim(c.At), c.Pace, normals(len(l.Latent), 1, random))
		}
	}
}

// drift is the slope of the log of the importance weight by the standard values, or zero if the gradient is not known.
func (p *part) drift(l *layout, at state, gradient []float64) []float64 {
	if gradient == nil {
		return make([]float64, len(l.Latent))
	}
	drift := l.whitenSlope(p.Surface.at(l, at.Hyper), resample.At(gradient, l.Latent))
	for i, value := range at.Standard {
		if p.Tables[i].From != nil {
			_, below := p.Tables[i].Inverse().At(value - cellWidth)
			_, above := p.Tables[i].Inverse().At(value + cellWidth)
			drift[i] = drift[i]*(below+above)/2 + math.Log(above/below)/(2*cellWidth)
		}
		drift[i] = min(max(drift[i]+value, -maxDrift), maxDrift)
	}
	return drift
}

// afterWalking ends once a leg asks for little more than the last did, or than the round would have anyway.
func (e *Explorer) afterWalking() {
	w, lengthening := e.Walk, float64(maxLengthening)
	if e.Setting.Layout.Links != nil {
		lengthening = linkedLengthening
	}
	usual := max(e.Goal.ESS, leastESS) * w.Cost
	w.LogRatios = w.LogRatios[len(w.LogRatios)-chainCount*legSteps:]
	slices.Sort(w.LogRatios)
	demanded := dilution * math.Exp(w.LogRatios[int(float64(len(w.LogRatios))*(1-beyondShare))])
	settled := demanded < 1.5*max(usual, w.Demanded)
	w.Demanded, w.LogRatios = max(w.Demanded, demanded), nil
	switch {
	case !(w.Demanded < lengthening*usual) || !settled && w.Legs == maxLegs:
		e.giveUp("Markov chains find mass that its proposal does not reach")
	case settled:
		w.Chains, w.Density = nil, nil
		e.enter(ended)
	default:
		w.Legs++
		e.enter(walking)
	}
}
