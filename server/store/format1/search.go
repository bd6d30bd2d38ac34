package format1

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"

	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
)

// searchChart gives the coordinates in which the prior is a standard normal. They have no
// edges, so every maximum is a stationary point, and a parameter that the data
// leave free is exactly Gaussian.
type searchChart struct {
	Axes    []sampler.Axis
	history *sampler.History
}

var normalPeriod = math.Sqrt(2 * math.Pi)

// Slopes are the derivatives of the unit cube's coordinates by the chart's.
func (c *searchChart) Slopes(point []float64) []float64 {
	slopes := make([]float64, len(point))
	for j, u := range point {
		if slopes[j] = 1 / normalPeriod; !c.Axes[j].Periodic {
			slopes[j] *= math.Exp(-math.Pow(mathext.NormalQuantile(u), 2) / 2)
		}
	}
	return slopes
}

// ellipsoid is a Gaussian, one sd wide, in coordinates that have the given slopes by the chart's.
func (c *searchChart) ellipsoid(center, slopes []float64, axes Frame) Ellipsoid {
	d, factor := len(c.Axes), axes.Factor()
	for j, slope := range slopes {
		floats.Scale(slope, factor[j*d:(j+1)*d])
	}
	return NewEllipsoid(slices.Clone(center), factor, sampler.PeriodicAxes(c.Axes))
}

// Posterior weighs the draws, each by the density of them all.
func (s *Search) Posterior() (numbers []int, logWeights []float64) {
	if s.earlier != nil {
		if numbers, logWeights = s.earlier.Posterior(); s.Blocks == nil {
			return numbers, logWeights
		}
	}
	for k := range s.Blocks {
		numbers = slices.Concat(numbers, s.Blocks[k].Allowed(s.Chart.history))
	}
	logWeights = s.LogDensity(numbers)
	for i, number := range numbers {
		logWeights[i] = s.Chart.history.LogLikes[number] - logWeights[i]
	}
	return numbers, logWeights
}

// LogDensity is the draws per unit volume at some points.
func (s *Search) LogDensity(numbers []int) []float64 {
	logDensities := slices.Repeat([]float64{logspace.Zero}, len(numbers))
	if s.earlier != nil {
		logDensities = s.earlier.LogDensity(numbers)
	}
	for k := range s.Blocks {
		s.Blocks[k].AddDensity(logDensities, s.Chart.history, numbers)
	}
	return logDensities
}

// Partition gives a point to the nearest of the Modes, in that mode's own measure,
// unless a peak that the earlier exploration knew is nearer.
func (s *Search) Partition() Partition {
	partition := Partition{Modes: []int{0}, Count: 1}
	if s.earlier != nil {
		partition = s.earlier.Partition()
	}
	if len(s.Modes) == 0 {
		return partition
	}
	groups, firm := len(partition.Modes), partition.Count
	if s.earlier == nil {
		firm = 0 // The one group that there is keeps no point.
	}
	peaks := append(slices.Clone(s.Modes), slices.DeleteFunc(slices.Clone(s.Peaks), func(p Peak) bool { return !p.Known })...)
	ellipsoids := s.Ellipsoids(peaks)
	partition = Partition{Splits: slices.Clone(partition.Splits), Modes: slices.Clone(partition.Modes), Count: firm + len(s.Modes), Loose: len(s.Modes)}
	for m := range s.Modes {
		partition.Modes = append(partition.Modes, firm+m)
	}
	for group := range groups {
		owners := slices.Repeat([]int{group}, len(peaks))
		for m := range s.Modes {
			owners[m] = groups + m
		}
		partition.Splits = append(partition.Splits, Split{From: group, Ellipsoids: ellipsoids, Owners: owners})
	}
	return partition
}

// Frame holds the axes of a Gaussian, each one standard deviation long.
type Frame [][]float64

// Factor is the Cholesky factor of the covariance.
func (f Frame) Factor() []float64 {
	return linalg.PointsOf(slices.Concat(f...), len(f)).Orthonormalize(slices.Repeat([]float64{MinWidth}, len(f)))
}

// Peak is a distinct maximum, with the Gaussian of its Hessian.
type Peak struct {
	At      int
	LogMass float64
	Bulk    Frame
	Known   bool
}

// Ellipsoids are the bulks of some peaks in the unit cube, one sd wide.
func (s *Search) Ellipsoids(peaks []Peak) (ellipsoids []Ellipsoid) {
	for _, p := range peaks {
		top := s.Chart.history.Point(p.At)
		ellipsoids = append(ellipsoids, s.Chart.ellipsoid(top, s.Chart.Slopes(top), p.Bulk))
	}
	return ellipsoids
}

type searchPhase int

const (
	drawing searchPhase = iota
	sifting
	climbing
	merging
	polishing
	gauging
	tracing
	ended
)

// Search is one search. As an importance.Exploration it stands for its own draws
// and those of the exploration that it follows.
type Search struct {
	Chart   searchChart
	Phase   searchPhase
	Blocks  []Block
	Peaks   []Peak
	Modes   []Peak
	earlier Exploration
}

// Attach gives a restored search what it refers to.
func (s *Search) Attach(history *sampler.History, earlier Exploration) {
	s.Chart.history, s.earlier = history, earlier
}

// Done reports whether the search has ended. No point is pending then.
func (s *Search) Done() bool { return s.Phase == ended }

// Tops lists the best point of each peak.
func (s *Search) Tops() (numbers []int) {
	for _, p := range s.Peaks {
		numbers = append(numbers, p.At)
	}
	return numbers
}
