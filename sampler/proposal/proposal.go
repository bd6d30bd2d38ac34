// Package proposal holds the densities that importance sampling draws from, and fits them
// to weighted points: Gaussian mixtures, by EM, in coordinates that bring each mode near to one Gaussian.
package proposal

import (
	"cmp"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bound"
	"github.com/nestling/nestling/sampler/modes"
	"github.com/nestling/nestling/sampler/symmetry"
)

const (
	// The defensive parts keep the weights bounded where the mixtures are thin.
	priorShare  = 0.01
	regionShare = 0.05
	wholeShare  = 0.4
	// A mode gets minModeDraws however faint it is.
	minModeDraws = 30
	// FloorModeDraws go to a mode above the mode floor, so that its local evidence has a meaningful error.
	FloorModeDraws = 250
)

// Proposal is a frozen density on the unit cube. No Monte Carlo volume enters
// it: a draw that leaves the cube counts, with weight zero.
type Proposal struct {
	Mixtures   []Mixture
	Ellipsoids []bound.Ellipsoid // Each is drawn from uniformly.
	// Shares are those of the mixtures and then the ellipsoids.
	Shares []float64
	// Order, if set, confines the draws to one copy of a symmetric posterior. The density
	// is then that of draws which go on to any of the copies, and holds only for points that are in order.
	Order symmetry.Order
	// Whole, if set, stands for all the above.
	Whole Density

	cumulative []float64
}

// Density is a proposal of an explorer's own making.
type Density interface {
	// Draw returns a point, or nil if it has left the cube.
	Draw(random *rand.Rand) []float64
	LogDensity(history *sampler.History, numbers []int) []float64
}

// Settings are what a fit needs to know beside its points.
type Settings struct {
	Axes []sampler.Axis
	// ModeFloor is the local log-evidence above which a mode gets FloorModeDraws. It is +Inf if there is none.
	ModeFloor float64
	UsedMCMC  bool // Markov chains made the points, so their weights are rough.
	Emulated  bool // Draws cost little, so a plainer proposal will do.
	// Windings are guesses for the fit. Points alone hardly show a phase that turns many times.
	Windings []Winding
}

// FitWeighted fits a proposal to points whose weights sum to the evidence, for a
// round that aims at some ESS.
func FitWeighted(history *sampler.History, all sampler.Weighted, partition *modes.Partition,
	regions [][]bound.Ellipsoid, settings Settings, ess float64,
) Proposal {
	p := fitProposal(history, partition.Divide(history, all), scaledWeights, regions, settings, ess)
	if !settings.UsedMCMC || partition.Count == 1 {
		return p
	}
	// Where the modes are countless, one transformed density over them all does better
	// than one for each of those that were told apart.
	if whole, ok := fitMixture(history, all, true, settings); ok {
		floats.Scale(1-wholeShare, p.Shares)
		p.Mixtures, p.Shares = slices.Insert(p.Mixtures, 0, whole), slices.Insert(p.Shares, 0, wholeShare)
	}
	return p
}

// FitChains is FitWeighted for a history of Markov-chain samples. They need only
// follow the posterior within each mode.
func FitChains(history *sampler.History, partition *modes.Partition, regions [][]bound.Ellipsoid, settings Settings, ess float64) Proposal {
	numbers := history.AllowedAmong(0, history.Told())
	all := sampler.Weighted{Numbers: numbers, LogWeights: make([]float64, len(numbers))}
	return fitProposal(history, partition.Divide(history, all), valuesAlone, regions, settings, ess)
}

// FitSamples is FitWeighted for a history of posterior samples whose values of
// ln L are not known, and are given as zero.
func FitSamples(history *sampler.History, logWeights []float64, partition *modes.Partition, settings Settings, ess float64) Proposal {
	all := sampler.Weighted{Numbers: resample.Indices(0, len(logWeights)), LogWeights: logWeights}
	return fitProposal(history, partition.Divide(history, all), weightsAlone, nil, settings, ess)
}

// knowledge is what a fit can go by.
type knowledge int

const (
	scaledWeights knowledge = iota // They sum to the evidence.
	valuesAlone                    // A mode's mass is then judged from its mixture.
	weightsAlone
)

// fitProposal gives each mode a mixture.
func fitProposal(history *sampler.History, modes []sampler.Weighted, known knowledge, regions [][]bound.Ellipsoid, settings Settings, ess float64) Proposal {
	mixtures, fitted := make([]Mixture, len(modes)), make([]bool, len(modes))
	logMasses := make([]float64, len(modes))
	linalg.Each(len(modes), func(m int) {
		mixtures[m], fitted[m] = fitMixture(history, modes[m], known == scaledWeights, settings)
		logMasses[m] = modes[m].LogEvidence()
		if known == valuesAlone {
			logMasses[m] = logspace.Zero
			if fitted[m] {
				logMasses[m] = mixtures[m].logMeanRatio(history, modes[m].Numbers)
			}
		}
	})
	var p Proposal
	logEvidence := logspace.Sum(logMasses)
	for m, logMass := range logMasses {
		if !fitted[m] {
			continue
		}
		draws := max(ess*math.Exp(logMass-logEvidence), minModeDraws)
		if logMass > settings.ModeFloor {
			draws = max(draws, FloorModeDraws)
		}
		p.Add(mixtures[m], draws)
	}
	floats.Scale((1-priorShare-regionShare)/floats.Sum(p.Shares), p.Shares)

	for _, region := range regions {
		logVolume := bound.LogTotalVolume(region)
		for _, e := range region {
			p.Ellipsoids = append(p.Ellipsoids, e)
			p.Shares = append(p.Shares, regionShare/float64(len(regions))*math.Exp(e.LogVolume-logVolume))
		}
	}
	p.Ellipsoids, p.Shares = append(p.Ellipsoids, bound.Cube(history.Dimensions)), append(p.Shares, priorShare)
	p.Normalize()
	return p
}

// LogDensity returns the density at the numbered points.
func (p *Proposal) LogDensity(history *sampler.History, numbers []int) []float64 {
	if p.Whole != nil {
		return p.Whole.LogDensity(history, numbers)
	}
	result := slices.Repeat([]float64{logspace.Zero}, len(numbers))
	// Transforming is most of the work, and neighbors in a blend often share their transform.
	differs := make([]bool, len(p.Mixtures))
	for k := range differs {
		differs[k] = k == 0 || !reflect.DeepEqual(p.Mixtures[k].Transform, p.Mixtures[k-1].Transform)
	}
	linalg.InBlocks(len(numbers), func(start, end int) {
		points, sums := history.Gather(numbers[start:end]), result[start:end]
		var work linalg.Points
		var logJacobians []float64
		for k := range p.Mixtures {
			if differs[k] {
				logJacobians = p.Mixtures[k].Transform.forward(work.CopyFrom(points))
			}
			logShare := math.Log(p.Shares[k])
			for i, logDensity := range p.Mixtures[k].logTransformedDensity(&work, logJacobians) {
				sums[i] = logspace.Add(sums[i], logShare+logDensity)
			}
		}
		for k, e := range p.Ellipsoids {
			logDensity := math.Log(p.Shares[len(p.Mixtures)+k]) - e.LogVolume
			for _, i := range e.Holds(points) {
				sums[i] = logspace.Add(sums[i], logDensity)
			}
		}
		floats.AddConst(-p.Order.LogCopies(), sums)
	})
	return result
}

// Parameters counts the free numbers of a proposal's Gaussians.
func (p *Proposal) Parameters() (count float64) {
	for _, m := range p.Mixtures {
		count += float64(m.Parameters)
	}
	return count
}

// ExpectedWeights is the mean and the greatest weight, over the evidence, that a proposal's
// draws would have on all but a share of some weighted points. The mean is the
// calls for each effective sample.
func (p *Proposal) ExpectedWeights(history *sampler.History, known sampler.Weighted, share float64) (mean, worst float64) {
	logEvidence := known.LogEvidence()
	numbers, weights := known.Thinned(10_000)
	type draw struct{ weight, ratio float64 }
	draws := make([]draw, len(numbers))
	for i, logProposal := range p.LogDensity(history, numbers) {
		draws[i] = draw{weights[i], math.Exp(history.LogLikes[numbers[i]] - logEvidence - logProposal)}
	}
	slices.SortFunc(draws, func(a, b draw) int { return cmp.Compare(b.ratio, a.ratio) })
	beyond := 0.0
	for _, d := range draws {
		beyond += d.weight
		if beyond > share {
			mean, worst = mean+d.weight*d.ratio, max(worst, d.ratio)
		}
	}
	return mean, worst
}
