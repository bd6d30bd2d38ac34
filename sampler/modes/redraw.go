package modes

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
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

// Redraw fits the borders of a partition's loose modes to some weighted points, and joins
// each to any mode that its posterior runs into.
func Redraw(partition Partition, history *sampler.History, known sampler.Weighted, periodic []int) Partition {
	if partition.Count == 1 || partition.Loose == 0 {
		return partition
	}
	numbers, weights := known.Clipped(history.Dimensions).Thinned(5000)
	all := history.Gather(numbers)
	redrawn := redraw(partition, all, weights, partition.Classify(history, numbers), periodic)
	if redrawn.Count == partition.Count {
		return redrawn
	}
	// A peak against a wall has no true shape, so plain distances may part the points better.
	round := reshaped(partition, func(_ int, e *bound.Ellipsoid) {
		*e = bound.NewEllipsoid(e.Center, geometry.Identity(len(e.Center)), e.Periodic)
	})
	if other := redraw(partition, all, weights, round.Classify(history, numbers), periodic); other.Count > redrawn.Count {
		return other
	}
	return redrawn
}

// reshaped changes copies of the ellipsoids in the splits that lead to loose modes.
func reshaped(partition Partition, change func(mode int, e *bound.Ellipsoid)) Partition {
	partition.Splits = slices.Clone(partition.Splits)
	for k := range partition.Splits {
		split := &partition.Splits[k]
		if partition.Modes[split.Owners[0]] < partition.Count-partition.Loose {
			continue
		}
		split.Ellipsoids = slices.Clone(split.Ellipsoids)
		for i, owner := range split.Owners {
			change(partition.Modes[owner], &split.Ellipsoids[i])
		}
	}
	return partition
}

// redraw runs EM from the points' first owners.
func redraw(partition Partition, all *linalg.Points, weights []float64, owners, periodic []int) Partition {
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
	return join(reshaped(partition, func(m int, e *bound.Ellipsoid) {
		if m >= partition.Count-partition.Loose && shapes[m] != nil {
			*e = *shapes[m]
		}
	}), shares, weights)
}

// reshare is a step of EM, with a Gaussian for each mode that has enough points for one.
// The others keep their shares.
func reshare(shares [][]float64, shapes []*bound.Ellipsoid, all *linalg.Points, weights []float64, periodic []int) {
	logSums, free := slices.Repeat([]float64{logspace.Zero}, all.Count), slices.Repeat([]float64{1}, all.Count)
	for m, share := range shares {
		own := floats.MulTo(all.Vector(nil), share, weights)
		mass := floats.Sum(own)
		shapes[m] = nil
		if mass*mass <= float64(all.Dimensions+2)*floats.Dot(own, own) {
			floats.Sub(free, share)
			continue
		}
		floats.Scale(1/mass, own)
		frame := geometry.FitFrame(all, own, periodic)
		shapes[m] = new(bound.NewEllipsoid(frame.Center, frame.Factor, periodic))
		for i, distance := range shapes[m].Distances(share, all) {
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

// join merges each loose mode with any that claims a part of its points.
func join(partition Partition, shares [][]float64, weights []float64) Partition {
	sets, firm := NewSets(partition.Count), partition.Count-partition.Loose
	for a := range sets {
		own := floats.MulTo(make([]float64, len(weights)), shares[a], weights)
		for b := range sets {
			// A set is firm if any of its modes is not loose, and two such are never joined.
			low, high := min(sets.Leader(a), sets.Leader(b)), max(sets.Leader(a), sets.Leader(b))
			if high >= firm && floats.Dot(own, shares[b]) > touching*floats.Sum(own) {
				sets.Join(high, low)
			}
		}
	}
	leaders := sets.Leaders()
	left := slices.Compact(slices.Sorted(slices.Values(leaders)))
	joined := Partition{Count: len(left)}
	for _, split := range partition.Splits {
		// A part of a firm mode gives its points back, since it may have taken some of another's too.
		split.Owners = slices.Clone(split.Owners)
		for i, owner := range split.Owners {
			if m := partition.Modes[owner]; m >= firm && leaders[m] < firm {
				split.Owners[i] = split.From
			}
		}
		joined.Splits = append(joined.Splits, split)
	}
	for _, m := range partition.Modes {
		joined.Modes = append(joined.Modes, slices.Index(left, leaders[m]))
	}
	return joined
}
