package modesearch

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/laplace"
	"github.com/nestling/nestling/sampler/modes"
)

const (
	// The first wave has few climbs, since each goes all the way. Later ones mostly stop early.
	firstStarts = 3
	// Later climbs start from axis scans, from the most surprising draws, from the most isolated ones (so
	// many for each mode), and from the candidates that the deepest valleys part from higher draws.
	risingStarts, surprisingStarts, isolatedStarts, partedStarts = 6, 4, 2, 5
	// Each of the two rankings gives so many candidates.
	candidatesPerAxis = 10
	// isolatedAmong is how many of the first draws are compared with each other.
	isolatedAmong = 2000
	// Workers wait while candidates are compared with the draws. So only as many of the highest draws are
	// taken as keep that to mostCompared coordinates, which is all of them in up to 100 dimensions.
	mostCompared = 1e10
	// Draws are copied so many at a time, which fit in the processor's cache.
	cachedDraws = 256
)

// screeningStops are where the way from a candidate to its nearest better draw is tested.
var screeningStops = []float64{0.2, 0.5}

// fresh appends to taken the first so many of some ranked draws that are not in it, and have started no climb.
func (s *Search) fresh(taken, ranked []int, count float64) []int {
	for end := len(taken) + int(count); len(taken) < end && len(ranked) > 0; ranked = ranked[1:] {
		if !slices.Contains(s.Starts, ranked[0]) && !slices.Contains(taken, ranked[0]) {
			taken = append(taken, ranked[0])
		}
	}
	return taken
}

// screenStarts picks some starts outright. For many more candidates it asks whether a valley
// parts them from the nearest higher draw, which costs far less than a climb.
func (s *Search) screenStarts(numbers []int) {
	isolated := s.byIsolation(numbers)
	s.Phase, s.Candidates = screening, nil
	if len(s.Peaks) == 0 {
		s.Chosen = s.fresh(nil, isolated, firstStarts)
		return
	}
	if s.Known != nil {
		s.pickThriftily(numbers, isolated)
	} else {
		s.pick(numbers, isolated)
	}
	var positions [][]float64
	for i, better := range s.nearestBetter(append(s.Tops(), numbers...)) {
		positions = append(positions, s.Stops(s.Candidates[i], better, screeningStops)...)
	}
	if positions != nil {
		s.submitPositions(0, positions)
	}
}

// pick chooses the starts and the candidates of a wave.
func (s *Search) pick(numbers, isolated []int) {
	surprising := s.bySurprise(numbers)
	s.Chosen = s.fresh(s.fresh(s.newImages(), s.rises(), risingStarts), surprising, s.waveEffort()*surprisingStarts)
	s.Chosen = s.fresh(s.Chosen, isolated, s.waveEffort()*isolatedStarts*float64(len(s.newModes())))
	count := s.waveEffort() * candidatesPerAxis * float64(len(s.Axes))
	s.Candidates = s.fresh(s.fresh(slices.Clone(s.Chosen), surprising, count), isolated, count)[len(s.Chosen):]
}

// nearestBetter gives each candidate the nearest of some draws that is higher, or else the first.
func (s *Search) nearestBetter(numbers []int) []int {
	nearest := slices.Repeat(numbers[:1], len(s.Candidates))
	least, periodic := slices.Repeat([]float64{math.Inf(1)}, len(nearest)), sampler.PeriodicAxes(s.Axes)
	slices.SortStableFunc(numbers, func(a, b int) int { return s.history.Compare(b, a) })
	most := mostCompared / float64(len(nearest)*len(s.Axes))
	for some := range slices.Chunk(numbers[:int(min(float64(len(numbers)), most+1))], cachedDraws) {
		points := s.history.Gather(some)
		distances := points.Vector(nil)
		for i, candidate := range s.Candidates {
			if s.history.Compare(some[0], candidate) <= 0 {
				continue
			}
			geometry.Unwrap(points, periodic, s.history.Point(candidate))
			points.SquaredDistances(distances, s.history.Point(candidate))
			k, _ := modes.NearestBetter(distances, func(k int) bool { return s.history.Compare(some[k], candidate) > 0 })
			if distances[k] < least[i] {
				nearest[i], least[i] = some[k], distances[k]
			}
		}
	}
	return nearest
}

// chooseByDips reads the answers to screenStarts, which start at the number first.
func (s *Search) chooseByDips(first int) {
	dips, best := map[int]float64{}, s.LogLike(s.history.Best(s.First))+2
	for i, candidate := range s.Candidates {
		for k := range screeningStops {
			if number := first + i*len(screeningStops) + k; s.history.Allowed(number) {
				dips[candidate] = max(dips[candidate], (s.LogLike(candidate)-s.LogLike(number)-modes.CalledValley)/(best-s.LogLike(candidate)))
			}
		}
	}
	s.Candidates = slices.DeleteFunc(s.Candidates, func(number int) bool { return dips[number] == 0 })
	slices.SortStableFunc(s.Candidates, func(a, b int) int { return cmp.Compare(dips[b], dips[a]) })
	if s.Known != nil {
		s.chooseThriftily(dips)
		return
	}
	s.Chosen = s.fresh(s.Chosen, s.Candidates, s.waveEffort()*partedStarts)
}

// byIsolation ranks the first draws by how many others are nearer than the nearest better point.
func (s *Search) byIsolation(numbers []int) []int {
	numbers = append(s.Tops(), numbers[:min(len(numbers), isolatedAmong)]...)
	slices.SortStableFunc(numbers, func(a, b int) int { return s.history.Compare(b, a) })
	isolation := map[int]int{}
	for i, nearer := range modes.Isolation(s.history, numbers, sampler.PeriodicAxes(s.Axes)) {
		isolation[numbers[i]] += nearer
	}
	numbers = slices.DeleteFunc(numbers, func(number int) bool { return slices.Contains(s.Tops(), number) })
	slices.SortStableFunc(numbers, func(a, b int) int { return isolation[b] - isolation[a] })
	return numbers
}

// firstBasis is that of the nearest peak, if there is one, since a start is mostly on its slope.
func (s *Search) firstBasis(start int) geometry.Basis {
	if len(s.Peaks) == 0 {
		return laplace.RoundBasis(len(s.Axes))
	}
	nearest := s.nearestPeak(start)
	stretch := floats.DivTo(make([]float64, len(s.Axes)), s.PlainSlopes(nearest.At), s.PlainSlopes(start))
	if s.Known != nil { // It is not, and its own peak may be far narrower.
		return nearest.Bulk.Stretched(stretch, 1).Scaled(0.2)
	}
	return nearest.Bulk.Stretched(stretch, 1).Scaled(1)
}
