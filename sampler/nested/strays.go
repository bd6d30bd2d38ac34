package nested

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bound"
)

const (
	// Points are searched in blocks of consecutive draws, which have about the
	// same density, and only the best fifth of a block can be a peak.
	strayBlock     = 1500
	maxStrayBlocks = 24
	// A stray peak is higher than at least this many of its nearest neighbors.
	strayNeighbors = 30
	maxStrays      = 24
)

// stray is a point that stands above all around it.
type stray struct {
	neighborhood []int // The point, then its nearest neighbors.
	isolation    int   // How many points are nearer than the nearest better one.
}

// findStrayPeaks starts a group at each point that may mark a mode that no
// group holds. A narrow mode is easily left without live points, but a few
// draws will have landed on its slopes.
func (e *Explorer) findStrayPeaks() {
	var numbers []int
	for number := e.First; number < e.history.Told(); number++ {
		if e.history.Allowed(number) {
			numbers = append(numbers, number)
		}
	}
	var strays []stray
	// Modes part from each other early, so the first blocks lie closest.
	blocks := float64(len(numbers)) / strayBlock
	for i, end := 0, 0; i < maxStrayBlocks && end < len(numbers); i++ {
		start := max(end, int(blocks*float64(i*i)/(maxStrayBlocks*maxStrayBlocks))*strayBlock)
		end = min(start+strayBlock, len(numbers))
		strays = append(strays, e.straysAmong(numbers[start:end])...)
	}
	slices.SortStableFunc(strays, func(a, b stray) int { return b.isolation - a.isolation })

	fitter := bound.Fitter{Periodic: sampler.PeriodicAxes(e.Axes), LogPointVolume: logspace.Zero}
	for _, s := range strays[:min(len(strays), maxStrays)] {
		parent := bound.Groups(e.Splits, e.history.Gather(s.neighborhood[:1]))[0]
		e.sortBestFirst(s.neighborhood)
		e.Splits = append(e.Splits, bound.Split{
			From: parent, Ellipsoids: []bound.Ellipsoid{fitter.Enclose(e.cloud(s.neighborhood, 0), nil)},
			Owners: []int{len(e.Groups)}, Carved: true,
		})
		g := newGroup(parent, e.history.LogLikes[s.neighborhood[len(s.neighborhood)/2]], nil)
		g.Members = s.neighborhood
		e.Groups = append(e.Groups, g)
	}
}

func (e *Explorer) straysAmong(block []int) []stray {
	d := e.history.Dimensions
	// The groups' best points take part, to stand for the modes that are known.
	numbers := slices.Clone(block)
	var known []int
	for _, g := range e.Groups {
		if len(g.Members) > 0 {
			known = append(known, g.Members[0])
		}
	}
	numbers = append(numbers, known...)
	e.sortBestFirst(numbers)
	numbers = slices.Compact(numbers)
	points := e.history.Gather(numbers)
	for j := range d {
		floats.AddConst(-floats.Sum(points.Axis(j))/float64(points.Count), points.Axis(j))
	}
	points.Orthonormalize(slices.Repeat([]float64{bound.MinWidth}, d))

	var strays []stray
	point, distances := make([]float64, d), points.Vector(nil)
	for i := 1; i < len(numbers)/5; i++ {
		logLike := e.history.LogLikes[numbers[i]]
		if logLike > e.level() || logLike == e.history.LogLikes[numbers[i-1]] || slices.Contains(known, numbers[i]) {
			continue
		}
		points.SquaredDistances(distances, points.Point(point, i))
		nearestBetter := floats.Min(distances[:i])
		var nearer []int
		for k := i; k < len(distances); k++ {
			if distances[k] < nearestBetter {
				nearer = append(nearer, k)
			}
		}
		if len(nearer) < strayNeighbors+bound.MinPoints(d) {
			continue
		}
		slices.SortStableFunc(nearer, func(a, b int) int { return cmp.Compare(distances[a], distances[b]) })
		found := stray{isolation: len(nearer)}
		for _, k := range nearer[:bound.MinPoints(d)] {
			found.neighborhood = append(found.neighborhood, numbers[k])
		}
		strays = append(strays, found)
	}
	return strays
}
