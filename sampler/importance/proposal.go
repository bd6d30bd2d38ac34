package importance

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bound"
)

const (
	// The defensive parts keep the weights bounded where the mixtures are thin.
	priorShare  = 0.01
	ladderShare = 0.05
	wholeShare  = 0.4
	// The draws that a mode gets however faint it is, and that one above the
	// mode floor gets, for a local evidence with a meaningful error.
	minModeDraws   = 30
	floorModeDraws = 250
)

// Proposal is a frozen density on the unit cube. No Monte Carlo volume enters
// it: a draw that leaves the cube counts, with weight zero.
type Proposal struct {
	Mixtures   []Mixture
	Ellipsoids []bound.Ellipsoid // Each is drawn from uniformly.
	// Shares are those of the mixtures and then the ellipsoids.
	Shares []float64

	cumulative []float64
}

// FitWeighted fits a proposal to points whose weights sum to the evidence, for a
// round that aims at some ESS.
func FitWeighted(history *sampler.History, numbers []int, logWeights []float64, partition *bound.Partition,
	ladder [][]bound.Ellipsoid, settings Settings, ess float64,
) Proposal {
	all := weighted{numbers, logWeights}
	p := fitProposal(history, all.byMode(history, partition), scaledWeights, ladder, settings, ess)
	if !settings.Walked || partition.Count == 1 {
		return p
	}
	// Where the modes are countless, one warped density over them all does better
	// than one for each of those that were told apart.
	if whole, ok := fitMixture(history, all, true, settings); ok {
		floats.Scale(1-wholeShare, p.Shares)
		p.Mixtures, p.Shares = slices.Insert(p.Mixtures, 0, whole), slices.Insert(p.Shares, 0, wholeShare)
	}
	return p
}

// FitChains is FitWeighted for a history of Markov-chain samples. They need only
// follow the posterior within each mode.
func FitChains(history *sampler.History, partition *bound.Partition, ladder [][]bound.Ellipsoid, settings Settings, ess float64) Proposal {
	numbers := history.AllowedAmong(0, history.Told())
	all := weighted{numbers, make([]float64, len(numbers))}
	return fitProposal(history, all.byMode(history, partition), valuesAlone, ladder, settings, ess)
}

// FitSamples is FitWeighted for a history of posterior samples whose values of
// ln L are not known, and are given as zero.
func FitSamples(history *sampler.History, logWeights []float64, partition *bound.Partition, settings Settings, ess float64) Proposal {
	all := weighted{make([]int, len(logWeights)), logWeights}
	for i := range all.numbers {
		all.numbers[i] = i
	}
	return fitProposal(history, all.byMode(history, partition), weightsAlone, nil, settings, ess)
}

// knowledge is what a fit can go by.
type knowledge int

const (
	scaledWeights knowledge = iota // They sum to the evidence.
	valuesAlone                    // A mode's mass is then judged from its mixture.
	weightsAlone
)

// fitProposal gives each mode a mixture.
func fitProposal(history *sampler.History, modes []weighted, known knowledge, ladder [][]bound.Ellipsoid, settings Settings, ess float64) Proposal {
	mixtures, fitted := make([]Mixture, len(modes)), make([]bool, len(modes))
	logMasses := make([]float64, len(modes))
	linalg.Each(len(modes), func(m int) {
		mixtures[m], fitted[m] = fitMixture(history, modes[m], known == scaledWeights, settings)
		logMasses[m] = logspace.Sum(modes[m].logWeights)
		if known == valuesAlone {
			logMasses[m] = logspace.Zero
			if fitted[m] {
				logMasses[m] = mixtures[m].logMeanRatio(history, modes[m].numbers)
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
			draws = max(draws, floorModeDraws)
		}
		p.Mixtures, p.Shares = append(p.Mixtures, mixtures[m]), append(p.Shares, draws)
	}
	floats.Scale((1-priorShare-ladderShare)/floats.Sum(p.Shares), p.Shares)

	for _, rung := range ladder {
		logVolume := logspace.Zero
		for _, e := range rung {
			logVolume = logspace.Add(logVolume, e.LogVolume)
		}
		for _, e := range rung {
			p.Ellipsoids = append(p.Ellipsoids, e)
			p.Shares = append(p.Shares, ladderShare/float64(len(ladder))*math.Exp(e.LogVolume-logVolume))
		}
	}
	p.Ellipsoids, p.Shares = append(p.Ellipsoids, bound.Cube(history.Dimensions)), append(p.Shares, priorShare)
	floats.Scale(1/floats.Sum(p.Shares), p.Shares)
	return p
}

// Draw writes a draw into dst, and reports whether it is in the cube.
func (p *Proposal) Draw(dst []float64, random *rand.Rand) bool {
	k := p.pick(random)
	if k < len(p.Mixtures) {
		return p.Mixtures[k].draw(dst, random)
	}
	return p.Ellipsoids[k-len(p.Mixtures)].Draw(dst, random)
}

func (p *Proposal) pick(random *rand.Rand) int {
	if p.cumulative == nil {
		p.cumulative = floats.CumSum(make([]float64, len(p.Shares)), p.Shares)[:len(p.Shares)-1]
	}
	return sort.SearchFloat64s(p.cumulative, random.Float64())
}

// LogDensity returns the density at the numbered points.
func (p *Proposal) LogDensity(history *sampler.History, numbers []int) []float64 {
	result := make([]float64, len(numbers))
	// Charting is most of the work, and neighbors in a blend often share their chart.
	recharts := make([]bool, len(p.Mixtures))
	for k := range recharts {
		recharts[k] = k == 0 || !reflect.DeepEqual(p.Mixtures[k].Chart, p.Mixtures[k-1].Chart)
	}
	linalg.InBlocks(len(numbers), func(start, end int) {
		points, sums := history.Gather(numbers[start:end]), result[start:end]
		for i := range sums {
			sums[i] = logspace.Zero
		}
		var work linalg.Points
		var logJacobians []float64
		for k := range p.Mixtures {
			if recharts[k] {
				logJacobians = p.Mixtures[k].Chart.forward(work.CopyFrom(points))
			}
			logShare := math.Log(p.Shares[k])
			for i, logDensity := range p.Mixtures[k].logChartedDensity(&work, logJacobians) {
				sums[i] = logspace.Add(sums[i], logShare+logDensity)
			}
		}
		distances := points.Vector(nil)
		for k, e := range p.Ellipsoids {
			logDensity := math.Log(p.Shares[len(p.Mixtures)+k]) - e.LogVolume
			e.Distances(distances, points)
			for i, distance := range distances {
				if distance <= 1 {
					sums[i] = logspace.Add(sums[i], logDensity)
				}
			}
		}
	})
	return result
}
