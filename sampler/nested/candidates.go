package nested

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bound"
	"github.com/nestling/nestling/sampler/modes"
)

const (
	// Points are searched in blocks of consecutive draws, which have about the
	// same density.
	scanBlock     = 1500
	maxScanBlocks = 24
	// A candidate mode is higher than at least this many of its nearest neighbors.
	minIsolation  = 30
	maxCandidates = 24
)

// candidateMode is a point that stands above all around it.
type candidateMode struct {
	neighborhood []int // The point, then its nearest neighbors.
	isolation    int   // How many points are nearer than the nearest better one.
}

// findCandidateModes starts a group at each point that may mark a mode that no
// group holds. A narrow mode is easily left without live points, but a few
// draws will have landed on its slopes.
func (e *Explorer) findCandidateModes() {
	var numbers []int
	if e.UsedMCMC() {
		numbers = e.fairPoints() // The steps of one chain huddle together, as on a peak.
	} else {
		numbers = e.history.AllowedAmong(e.First, e.history.Told())
	}
	var candidates []candidateMode
	// Modes part from each other early, so the first blocks are searched most.
	blocks := float64(len(numbers)) / scanBlock
	for i, end := 0, 0; i < maxScanBlocks && end < len(numbers); i++ {
		start := max(end, int(blocks*float64(i*i)/(maxScanBlocks*maxScanBlocks))*scanBlock)
		end = min(start+scanBlock, len(numbers))
		candidates = append(candidates, e.candidatesAmong(numbers[start:end], max(0.9/float64(i+1), 0.15))...)
	}
	slices.SortStableFunc(candidates, func(a, b candidateMode) int { return b.isolation - a.isolation })

	for _, s := range candidates[:min(len(candidates), maxCandidates)] {
		e.adopt(s.neighborhood)
	}
}

// adopt starts a group from a point and its lower neighbors.
func (e *Explorer) adopt(neighborhood []int) {
	fitter := bound.NewFitter(sampler.PeriodicAxes(e.Axes))
	e.sortBestFirst(neighborhood)
	parent := modes.Groups(e.Splits, e.history, neighborhood[:1])[0]
	e.Splits = append(e.Splits, modes.Split{
		From: parent, Ellipsoids: []bound.Ellipsoid{fitter.Enclose(e.cloud(neighborhood, 0), nil)},
		Owners: []int{len(e.Groups)}, Carved: true,
	})
	g := newGroup(parent, e.history.LogLikes[neighborhood[len(neighborhood)/2]], nil)
	g.Members = neighborhood
	e.Groups = append(e.Groups, g)
}

// Investigate resumes a finished exploration, to climb from points that weigh
// far more than was expected. No point may be pending. It reports whether there
// is anything to ask: a point on the slope of a known mode costs nothing.
func (e *Explorer) Investigate(suspects []int) bool {
	for e.End() < e.history.Asked() {
		e.Sources.add(foreign)
	}
	for _, suspect := range suspects {
		if neighborhood := e.neighborhood(suspect); neighborhood != nil && !slices.Contains(e.Peaks(), suspect) {
			e.adopt(neighborhood)
		}
	}
	e.ins = nil
	e.startClimbs()
	return e.Stage != sampler.Finished
}

// neighborhood returns a point and its nearest lower neighbors, or nil if it has
// too few. Distances are measured among the draws made at about the same time.
func (e *Explorer) neighborhood(number int) []int {
	numbers := []int{number}
	for other := max(number-20*scanBlock, e.First); other < min(number+20*scanBlock, e.history.Told()); other++ {
		if e.history.Allowed(other) && e.history.LogLikes[other] < e.history.LogLikes[number] {
			numbers = append(numbers, other)
		}
	}
	if len(numbers) < bound.MinPoints(e.history.Dimensions) {
		return nil
	}
	return e.nearestOf(numbers, geometry.SquaredDistancesFrom(nil, e.whitened(numbers), 0))
}

func (e *Explorer) whitened(numbers []int) *linalg.Points {
	points := e.history.Gather(numbers)
	for j := range points.Dimensions {
		floats.AddConst(-floats.Sum(points.Axis(j))/float64(points.Count), points.Axis(j))
	}
	geometry.Orthonormalize(points)
	return points
}

// nearestOf returns enough of the nearest points to fit an ellipsoid. It sorts
// the distances.
func (e *Explorer) nearestOf(numbers []int, distances []float64) []int {
	order := make([]int, len(numbers))
	floats.ArgsortStable(distances, order)
	return resample.At(numbers, order[:bound.MinPoints(e.history.Dimensions)])
}

// candidatesAmong looks for peaks in the best share of a block.
func (e *Explorer) candidatesAmong(block []int, share float64) []candidateMode {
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
	points := e.whitened(numbers)

	var candidates []candidateMode
	var distances []float64
	for i := 1; i < int(share*float64(len(numbers))); i++ {
		logLike := e.history.LogLikes[numbers[i]]
		if logLike > e.level() || logLike == e.history.LogLikes[numbers[i-1]] || slices.Contains(known, numbers[i]) {
			continue
		}
		distances = geometry.SquaredDistancesFrom(distances, points, i)
		if _, nearer := modes.NearestBetter(distances, func(k int) bool { return k < i }); nearer >= minIsolation+bound.MinPoints(d) {
			candidates = append(candidates, candidateMode{e.nearestOf(numbers[i:], distances[i:]), nearer})
		}
	}
	return candidates
}
