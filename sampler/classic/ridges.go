package classic

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bound"
)

// touching is the share of a mode that another's Gaussian must claim to join it.
const touching = 0.01

// joinRidges makes one mode of maxima whose posteriors run into each other. The
// straight way between two points of a curved ridge dips as a valley does.
func (r *Run) joinRidges(numbers []int, logWeights []float64) {
	if r.Modes.Count == 1 {
		return
	}
	owners, periodic := r.Modes.Classify(r.history, numbers), sampler.PeriodicAxes(r.Axes)
	all := r.history.Gather(numbers)
	weights, logDensities := make([][]float64, r.Modes.Count), make([][]float64, r.Modes.Count)
	for m := range weights {
		weights[m] = slices.Clone(logWeights)
		for i, owner := range owners {
			if owner != m {
				weights[m][i] = logspace.Zero
			}
		}
		logMass := logspace.Sum(weights[m])
		if logMass == logspace.Zero {
			return
		}
		floats.AddConst(-logMass, weights[m])
		linalg.Exp(weights[m])
		points := new(linalg.Points).CopyFrom(all)
		bound.Unwrap(points, periodic, r.history.Point(r.Peaks[m].At))
		center, factor := points.WeightedShape(weights[m])
		shape := bound.NewEllipsoid(center, factor, periodic)
		logDensities[m] = all.Vector(nil)
		shape.Distances(logDensities[m], all)
		floats.Scale(-0.5, logDensities[m])
		floats.AddConst(logMass-shape.LogVolume, logDensities[m])
	}
	modes := slices.Clone(r.Modes.Modes)
	for a := range modes {
		for b := range modes {
			claimed := 0.0
			for i, weight := range weights[a] {
				claimed += weight / (1 + math.Exp(logDensities[a][i]-logDensities[b][i]))
			}
			for m, from := 0, modes[a]; claimed > touching && m < len(modes); m++ {
				if modes[m] == from {
					modes[m] = modes[b]
				}
			}
		}
	}
	left := slices.Compact(slices.Sorted(slices.Values(modes)))
	for m := range modes {
		modes[m] = slices.Index(left, modes[m])
	}
	r.Modes.Modes, r.Modes.Count = modes, len(left)
}
