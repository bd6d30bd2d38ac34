package format1

import (
	"math"
	"slices"

	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
)

// Ellipsoid is the image of the unit ball under x = Center + Factor z. Along a
// free axis, whose row of Factor is zero, it spans the cube. Along a periodic
// axis it wraps, and reaches at most half a turn from its center. It is never
// changed once made.
type Ellipsoid struct {
	Center    []float64
	Factor    []float64
	Whiten    []float64
	Periodic  []int
	LogVolume float64
}

// NewEllipsoid takes ownership of center and factor.
func NewEllipsoid(center, factor []float64, periodic []int) Ellipsoid {
	d := len(center)
	e := Ellipsoid{Center: center, Factor: factor, Whiten: linalg.InvertLower(factor, d), Periodic: periodic}
	e.LogVolume = logspace.UnitBall(e.rank()) + linalg.LogDiagonal(factor, d)
	return e
}

func (e *Ellipsoid) free(j int) bool { return e.Factor[j*len(e.Center)+j] == 0 }

// rank is the number of axes that are not free.
func (e *Ellipsoid) rank() int {
	rank := 0
	for j := range e.Center {
		if !e.free(j) {
			rank++
		}
	}
	return rank
}

// Distances writes each point's squared distance from the center, which is one
// on the surface, into dst. It moves points by whole turns along periodic axes.
func (e *Ellipsoid) Distances(dst []float64, points *linalg.Points) {
	Unwrap(points, e.Periodic, e.Center)
	points.Mahalanobis(dst, e.Center, e.Whiten)
}

// Unwrap moves points by whole turns, to within half a turn of a center.
func Unwrap(points *linalg.Points, periodic []int, center []float64) {
	for _, j := range periodic {
		axis := points.Axis(j)
		for i, x := range axis {
			axis[i] = x - math.RoundToEven(x-center[j])
		}
	}
}

// Nearest returns, for each point, the index of the ellipsoid whose center is
// nearest in that ellipsoid's own measure.
func Nearest(ellipsoids []Ellipsoid, points *linalg.Points) []int {
	nearest, _ := NearestDistances(ellipsoids, points)
	return nearest
}

// NearestDistances is Nearest, with the squared distances.
func NearestDistances(ellipsoids []Ellipsoid, points *linalg.Points) (nearest []int, least []float64) {
	nearest = make([]int, points.Count)
	least = slices.Repeat([]float64{math.Inf(1)}, points.Count)
	distances := points.Vector(nil)
	for k := range ellipsoids {
		ellipsoids[k].Distances(distances, points)
		for i, distance := range distances {
			if distance < least[i] {
				nearest[i], least[i] = k, distance
			}
		}
	}
	return nearest, least
}

// MinWidth is the thinnest ellipsoid whose squared lengths float64 can hold.
const MinWidth = 1e-150

// Partition assigns every point of the cube to a mode, by following the groups
// of ellipsoids as they split and merged.
type Partition struct {
	Splits []Split
	Modes  []int
	Count  int
	Loose  int
}

// Split hands the points of one group to others.
type Split struct {
	From       int
	Ellipsoids []Ellipsoid
	Owners     []int
	Carved     bool
}

// Groups returns the group of each numbered point. All begin in group zero.
func Groups(splits []Split, history *sampler.History, numbers []int) []int {
	groups := make([]int, len(numbers))
	if len(splits) > 0 {
		linalg.InBlocks(len(numbers), func(start, end int) { follow(groups[start:end], splits, history.Gather(numbers[start:end])) })
	}
	return groups
}

func follow(groups []int, splits []Split, points *linalg.Points) {
	var members []int
	for _, split := range splits {
		members = members[:0]
		for i, group := range groups {
			if group == split.From {
				members = append(members, i)
			}
		}
		selected := points.Select(members)
		if split.Carved {
			distances := selected.Vector(nil)
			split.Ellipsoids[0].Distances(distances, selected)
			for i, distance := range distances {
				if distance <= 1 {
					groups[members[i]] = split.Owners[0]
				}
			}
			continue
		}
		for i, nearest := range Nearest(split.Ellipsoids, selected) {
			groups[members[i]] = split.Owners[nearest]
		}
	}
}

// Classify returns the mode of each point.
func (p *Partition) Classify(history *sampler.History, numbers []int) []int {
	if p.Count == 1 {
		return make([]int, len(numbers))
	}
	modes := Groups(p.Splits, history, numbers)
	for i, group := range modes {
		modes[i] = p.Modes[group]
	}
	return modes
}

// Union is the part of the unit cube that lies in any of its ellipsoids.
type Union struct {
	Ellipsoids  []Ellipsoid
	LogEnvelope float64
	Tries, Hits int
}

// Scratch is the working memory of a Union's methods.
type Scratch struct {
	distances []float64
	counts    []int
}

// LogVolume is a Monte Carlo estimate, from the draws made so far.
func (u *Union) LogVolume() float64 {
	return u.LogEnvelope + math.Log(float64(u.Hits)/float64(u.Tries))
}

// Count returns how many ellipsoids hold each point. The slice is valid until
// the scratch is used again.
func (u *Union) Count(points *linalg.Points, scratch *Scratch) []int {
	scratch.distances = points.Vector(scratch.distances)
	scratch.counts = slices.Grow(scratch.counts[:0], points.Count)[:points.Count]
	counts := scratch.counts
	clear(counts)
	for k := range u.Ellipsoids {
		u.Ellipsoids[k].Distances(scratch.distances, points)
		for i, distance := range scratch.distances[:len(counts)] {
			inside := 0 // Counted without a branch, which would be mispredicted.
			if distance <= 1 {
				inside = 1
			}
			counts[i] += inside
		}
	}
	return counts
}
