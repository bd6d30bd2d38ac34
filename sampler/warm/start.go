package warm

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bound"
	"github.com/nestling/nestling/sampler/modes"
	"github.com/nestling/nestling/sampler/proposal"
	"github.com/nestling/nestling/sampler/symmetry"
)

// Start is an earlier posterior, in this run's unit cube.
type Start struct {
	// Points has a row for each sample, in the order drawn. A NaN stands for a
	// parameter that the earlier posterior did not have.
	Points     []float64
	LogWeights []float64
	// Draws is set if the samples can be weighed anew, without drawing any more.
	Draws *Draws
	// Exchangeable are the components that the samples are known to have in one order only.
	Exchangeable []symmetry.Components
}

// From is the start that a result of true calls gives.
func From(result *sampler.Result, history *sampler.History) *Start {
	start := &Start{}
	for _, group := range result.Exchangeable {
		start.Exchangeable = append(start.Exchangeable, group)
	}
	for _, sample := range slices.SortedFunc(slices.Values(result.Samples), func(a, b sampler.Sample) int { return a.Number - b.Number }) {
		start.Points, start.LogWeights = append(start.Points, history.Point(sample.Number)...), append(start.LogWeights, sample.LogWeight)
	}
	return start
}

// Draws describes samples that were independent draws of a known density.
type Draws struct {
	LogDensities []float64 // Draws per unit volume, at each sample.
	Count        float64   // Those with no weight included.
	// LeastESS is what their new weights have to reach, beside the goal's error.
	LeastESS float64
}

// samples thins the posterior to what a fit can use, and draws what it lacks from
// the prior. The fit holds every fourth point out. Those are taken from the end, so
// that they are not the neighbors in a Markov chain of the points that it learns from.
func (s *Start) samples(d int, random *rand.Rand) (*sampler.History, []float64) {
	if len(s.LogWeights) == 0 {
		return &sampler.History{Dimensions: d}, nil
	}
	copies := map[int]float64{}
	rows := resample.Systematic(resample.Weights(s.LogWeights), min(2500+25*d*d, 30_000), 0.5)
	for _, row := range rows {
		copies[row]++
	}
	rows = slices.Compact(rows)
	samples := &sampler.History{Dimensions: d, LogLikes: make([]float64, len(rows))}
	var logWeights []float64
	heldOut := (len(rows) + 3) / 4
	for i := range rows {
		k := i - i/4 - 1
		if i%4 == 0 {
			k = len(rows) - heldOut + i/4
		}
		for _, u := range s.Points[rows[k]*d:][:d] {
			if math.IsNaN(u) {
				u = max(random.Float64(), geometry.MinWidth)
			}
			samples.Points = append(samples.Points, u)
		}
		logWeights = append(logWeights, math.Log(copies[rows[k]]))
	}
	return samples, logWeights
}

// crowded picks some samples, less those in the sparse tails that bridge modes.
func crowded(samples *sampler.History) []int {
	const most, neighbor, share = 2000, 5, 0.9
	numbers := resample.Evenly(resample.Indices(0, samples.Told()), most)
	points, room := samples.Gather(numbers), map[int]float64{}
	points.WeightedShape(resample.Equal(len(numbers)))
	var distances []float64
	for i, number := range numbers {
		distances = geometry.SquaredDistancesFrom(distances, points, i)
		for range neighbor {
			distances[floats.MinIdx(distances)] = math.Inf(1)
		}
		room[number] = floats.Min(distances)
	}
	slices.SortStableFunc(numbers, func(a, b int) int { return cmp.Compare(room[a], room[b]) })
	return numbers[:int(share*float64(len(numbers)))]
}

// findModes parts the samples where their ellipsoids do not touch. A few stray
// samples make no mode.
func findModes(samples *sampler.History, axes []sampler.Axis) modes.Partition {
	numbers := crowded(samples)
	fitter, cube := bound.NewFitter(sampler.PeriodicAxes(axes)), bound.Cube(len(axes))
	ellipsoids := fitter.Decompose(bound.Cloud{Points: samples.Gather(numbers), Core: len(numbers)}, &cube)
	groups := modes.Connect(ellipsoids)
	members, pieces := map[int]int{}, make([][]bound.Ellipsoid, len(groups))
	for _, nearest := range bound.Nearest(ellipsoids, samples.Gather(numbers)) {
		members[groups[nearest]]++
	}
	for k, group := range groups {
		if members[group] >= bound.MinPoints(len(axes)) {
			pieces[group] = append(pieces[group], ellipsoids[k])
		}
	}
	pieces = slices.DeleteFunc(pieces, func(own []bound.Ellipsoid) bool { return own == nil })
	if len(pieces) == 0 {
		return modes.Single()
	}
	return modes.Among(pieces)
}

// guess fits the first proposal, in one order of any components that can be swapped.
func (r *Run) guess() {
	samples := r.Samples
	for number := range samples.Told() {
		r.Order.Arrange(samples.Point(number))
	}
	r.Modes = findModes(samples, r.Axes)
	r.Proposal = proposal.FitSamples(samples, r.LogWeights, &r.Modes, proposal.Settings{Axes: r.Axes, ModeFloor: math.Inf(1)}, sampler.DefaultGoal().ESS)
	r.Samples, r.LogWeights = nil, nil
	if len(r.Proposal.Mixtures) == 0 {
		r.Phase, r.GaveUp = lost, tooFewSamples
	}
}

// trySwaps finds the components that the samples may have in one order only. The others' mass would else be lost.
func (r *Run) trySwaps() {
	frame := geometry.FitFrame(r.Samples.Gather(resample.Indices(0, r.Samples.Told())), resample.Weights(r.LogWeights), sampler.PeriodicAxes(r.Axes))
	r.Swaps.Widths = frame.Widths()
	if points := r.Swaps.Next(r.history, r.Random.Stream()); points != nil {
		r.Queue.Submit(0, points...)
		return
	}
	if r.Swaps.Refuted != "" {
		r.Phase, r.GaveUp = lost, "its samples have their components in one order, and this likelihood tells the orders apart"
		return
	}
	r.Phase, r.Order = drawingAfresh, r.Swaps.Order(frame.Center, r.Swaps.Widths)
	r.guess()
}
