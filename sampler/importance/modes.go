package importance

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bound"
)

const (
	// touching is the share of a mode that another's Gaussian must claim to join it.
	touching = 0.01
	// redrawings is how often the modes' Gaussians share out the points anew.
	redrawings = 4
)

// modes is the exploration's partition, with its loose modes redrawn to fit some weighted
// points, and each joined to any mode that its posterior runs into.
func (v *Verifier) modes(known weighted) bound.Partition {
	partition := v.exploration.Partition()
	if partition.Count == 1 || partition.Loose == 0 {
		return partition
	}
	numbers, weights := known.clipped(4 * (len(v.Axes) + 2)).thinned(5000)
	all := v.history.Gather(numbers)
	owners := partition.Classify(v.history, numbers)
	redrawn := redraw(partition, all, weights, owners, sampler.PeriodicAxes(v.Axes))
	if redrawn.Count < partition.Count {
		// A peak against a wall has no true shape, so plain distances may part the points better.
		if other := redraw(partition, all, weights, v.byDistance(numbers, owners), sampler.PeriodicAxes(v.Axes)); other.Count > redrawn.Count {
			return other
		}
	}
	return redrawn
}

// byDistance gives each point to the mode whose best point is nearest.
func (v *Verifier) byDistance(numbers, owners []int) []int {
	tops := slices.Repeat([]int{-1}, slices.Max(owners)+1)
	for i, m := range owners {
		if tops[m] < 0 || v.history.Compare(numbers[i], tops[m]) > 0 {
			tops[m] = numbers[i]
		}
	}
	points := v.history.Gather(numbers)
	nearest, distances, least := make([]int, len(numbers)), points.Vector(nil), slices.Repeat([]float64{math.Inf(1)}, len(numbers))
	for m, top := range tops {
		if top < 0 {
			continue
		}
		bound.Unwrap(points, sampler.PeriodicAxes(v.Axes), v.history.Point(top))
		points.SquaredDistances(distances, v.history.Point(top))
		for i, distance := range distances {
			if distance < least[i] {
				nearest[i], least[i] = m, distance
			}
		}
	}
	return nearest
}

// redraw runs EM from the points' first owners.
func redraw(partition bound.Partition, all *linalg.Points, weights []float64, owners, periodic []int) bound.Partition {
	shares, shapes := make([][]float64, partition.Count), make([]*bound.Ellipsoid, partition.Count)
	for m := range shares {
		shares[m] = all.Vector(nil)
	}
	for i, owner := range owners {
		shares[owner][i] = 1
	}
	for range redrawings {
		reshare(shares, shapes, all, weights, periodic)
	}
	partition.Splits = slices.Clone(partition.Splits)
	for k := range partition.Splits {
		split := &partition.Splits[k]
		split.Ellipsoids = slices.Clone(split.Ellipsoids)
		for i, owner := range split.Owners {
			if m := partition.Modes[owner]; m >= partition.Count-partition.Loose && shapes[m] != nil {
				split.Ellipsoids[i] = *shapes[m]
			}
		}
	}
	return join(partition, shares, weights)
}

// reshare is a step of EM, with a Gaussian for each mode that has enough points for one.
// The others keep their shares.
func reshare(shares [][]float64, shapes []*bound.Ellipsoid, all *linalg.Points, weights []float64, periodic []int) {
	logSums, free := slices.Repeat([]float64{logspace.Zero}, all.Count), slices.Repeat([]float64{1}, all.Count)
	for m, share := range shares {
		own := floats.MulTo(all.Vector(nil), share, weights)
		mass := floats.Sum(own)
		if shapes[m] = nil; mass*mass <= float64(all.Dimensions+2)*floats.Dot(own, own) {
			floats.Sub(free, share)
			continue
		}
		floats.Scale(1/mass, own)
		points := new(linalg.Points).CopyFrom(all)
		bound.Unwrap(points, periodic, all.Point(make([]float64, all.Dimensions), floats.MaxIdx(own)))
		center, factor := points.WeightedShape(own)
		shapes[m] = new(bound.NewEllipsoid(center, factor, periodic))
		shapes[m].Distances(share, all)
		for i, distance := range share {
			share[i] = math.Log(mass) - shapes[m].LogVolume - distance/2
			logSums[i] = logspace.Add(logSums[i], share[i])
		}
	}
	for m, share := range shares {
		for i := 0; shapes[m] != nil && i < len(share); i++ {
			share[i] = max(free[i], 0) * math.Exp(max(share[i]-logSums[i], -200))
		}
	}
}

func join(partition bound.Partition, shares [][]float64, weights []float64) bound.Partition {
	leaders, firm := make([]int, partition.Count), partition.Count-partition.Loose
	for m := range leaders {
		leaders[m] = m
	}
	for a := range leaders {
		for b := range leaders {
			own := floats.MulTo(make([]float64, len(weights)), shares[a], weights)
			// A leader is firm if any of its modes is, and two such are never joined.
			low, high := min(leaders[a], leaders[b]), max(leaders[a], leaders[b])
			touches := high >= firm && floats.Dot(own, shares[b]) > touching*floats.Sum(own)
			for m := 0; touches && m < len(leaders); m++ {
				if leaders[m] == high {
					leaders[m] = low
				}
			}
		}
	}
	left := slices.Compact(slices.Sorted(slices.Values(leaders)))
	joined := bound.Partition{Splits: partition.Splits, Count: len(left)}
	for _, m := range partition.Modes {
		joined.Modes = append(joined.Modes, slices.Index(left, leaders[m]))
	}
	return joined
}
