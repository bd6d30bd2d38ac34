package classic

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
)

const (
	// The walkers form islands that never exchange members, so that the scatter
	// of the islands' integrals measures the error, correlations included.
	islands, islandSize = 16, 16
	// spacing is the step in the power, times the standard deviation of ln L.
	spacing  = 0.8
	maxRungs = 400
)

// ladder is thermodynamic integration: ln Z is the integral, over the power from
// 0 to 1, of the mean of ln L under the prior times L to that power. The walkers
// are resampled from each rung to the next, and then moved.
type ladder struct {
	Power, Step float64
	Rungs       int
	// Base is taken from every ln L, lest a large offset swamp the sums.
	Base float64
	// Means and Variance are those of ln L on the last rung, and Integrals are
	// the areas so far. The slices have an entry for each island.
	Means, Integrals []float64
	Variance         float64
	// Correction is the trapezoid rule's leading error, known from the variances.
	Correction float64
	// Others are the positions at the start of the rung.
	Others [][]float64
	Scale  float64
}

// propose is a differential-evolution move, which takes the shape of the walkers'
// cloud. One in ten has full length, and can carry a walker to another mode.
func (l *ladder) propose(r *Run, w *walker) []float64 {
	random := w.Random.Stream()
	a, b := random.IntN(len(l.Others)), random.IntN(len(l.Others))
	scale := l.Scale * math.Exp(0.5*random.NormFloat64())
	if random.IntN(10) == 0 {
		scale = 1
	}
	return geometry.Moved(w.Position, scale, r.Search.Offset(l.Others[a], l.Others[b]))
}

func (r *Run) startTempering() {
	numbers := r.Search.PriorPoints()
	for id := range islands * islandSize {
		r.Walkers = append(r.Walkers, r.newWalker(numbers[id%len(numbers)]))
	}
	for i, number := range numbers {
		w := &r.Walkers[i%len(r.Walkers)]
		w.Trail = append(w.Trail, number)
	}
	r.Phase, r.Batch = tempering, 8+4*len(r.Axes)
	r.Tempering = &ladder{Base: r.Search.LogLike(r.Search.Modes[0].At), Integrals: make([]float64, islands), Scale: 1.7 / math.Sqrt(float64(len(r.Axes)))}
	r.nextRung()
}

// measure adds the area up to the present rung.
func (l *ladder) measure(r *Run) {
	means := make([]float64, islands)
	var all []float64
	accepted := 0
	for k := range means {
		start := len(all)
		for _, w := range r.Walkers[k*islandSize : (k+1)*islandSize] {
			accepted += w.Accepted
			for _, number := range w.Trail {
				all = append(all, r.Search.LogLike(number)-l.Base)
			}
		}
		if len(all) > start {
			means[k] = stat.Mean(all[start:], nil)
		} else { // There were too few allowed draws to go round.
			means[k] = stat.Mean(all, nil)
		}
	}
	variance := stat.Variance(all, nil)
	if l.Rungs > 0 {
		floats.AddScaled(l.Integrals, l.Step/2, geometry.Moved(means, 1, l.Means))
		l.Correction -= l.Step * l.Step * (variance - l.Variance) / 12
		l.Scale = min(l.Scale*retune(accepted, r.Batch*len(r.Walkers)), 1)
	}
	l.Means, l.Variance = means, variance
	l.Rungs++
}

func (r *Run) nextRung() {
	l := r.Tempering
	l.measure(r)
	switch {
	case l.Power == 1:
		// The walkers never enter the excluded part of the prior.
		share := float64(len(r.Search.PriorPoints())) / float64(r.Search.Draws)
		mean, sd := stat.MeanStdDev(l.Integrals, nil)
		r.Own = &sampler.MethodEstimate{Name: r.Method, Estimate: sampler.Estimate{
			LogEvidence: l.Base + mean + l.Correction + math.Log(share),
			Error:       math.Sqrt(sd*sd/islands + l.Correction*l.Correction + (1-share)/(share*float64(r.Search.Draws))),
		}}
		r.finish(r.fitTrails(8 * len(r.Walkers)))
		return
	case l.Rungs == maxRungs || !(l.Variance < math.Inf(1)):
		r.giveUp(fmt.Sprintf("%d temperatures did not lead from the prior to the posterior", l.Rungs))
		return
	}
	// No rung more than trebles the power, since ln L may spread out again.
	l.Step = spacing / math.Sqrt(l.Variance)
	if l.Power > 0 {
		l.Step = min(l.Step, 2*l.Power)
	}
	l.Step, l.Power = min(l.Step, 1-l.Power), min(l.Power+l.Step, 1)
	l.Others = nil
	for _, w := range r.Walkers {
		l.Others = append(l.Others, w.Position)
	}
	for island := range slices.Chunk(r.Walkers, islandSize) {
		r.resample(island, l.Step)
	}
	r.walk(0, len(r.Walkers), r.Batch)
}

// resample redraws an island's walkers systematically, by a power of their likelihoods.
func (r *Run) resample(island []walker, power float64) {
	before, logWeights := slices.Clone(island), make([]float64, len(island))
	for i, w := range before {
		logWeights[i] = power * (r.Search.LogLike(w.At) - r.Tempering.Base)
	}
	for i, parent := range resample.Systematic(resample.Weights(logWeights), len(island), r.Random.Stream().Float64()) {
		island[i].At, island[i].Position, island[i].Trail, island[i].Accepted = before[parent].At, before[parent].Position, nil, 0
	}
}
