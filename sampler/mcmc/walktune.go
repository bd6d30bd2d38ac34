package mcmc

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/sampler"
)

const (
	// Walks are lengthened until their ends correlate this little with their starts.
	targetCorrelation = 0.3
	// orbitShare is the most that orbits take, since they do not change the radius.
	orbitShare = 0.35
	// leastShare keeps every kind of move in use, so that its worth stays known.
	leastShare = 0.04
	// leastWalks is how many walks it takes to tune anything.
	leastWalks = 30
)

// MoveTally counts what one kind of move has cost and achieved.
type MoveTally struct {
	Moves, Calls float64
	Clean        float64 // Galilean moves that went as their kind intends.
	Squares      float64 // The whitened distances moved, squared.
	Angles       float64 // The angles that orbits turned through, squared.
}

// WalkTally sums up finished walks.
type WalkTally struct {
	Walks float64
	Kinds [moveKinds]MoveTally
	// Ends has an entry for each axis, and then for each whitened axis.
	Ends []EndSums
	// Heights is for the log of the height of ln L above the contour.
	Heights EndSums
}

// EndSums are the sums that give the correlation of a coordinate between the
// starts and the ends of walks.
type EndSums struct{ Start, End, StartSquared, EndSquared, Product float64 }

func (s *EndSums) add(a, b float64) {
	*s = EndSums{s.Start + a, s.End + b, s.StartSquared + a*a, s.EndSquared + b*b, s.Product + a*b}
}

// correlation is zero for a coordinate that is constant or not finite.
func (s *EndSums) correlation(n float64) float64 {
	spread := (s.StartSquared - s.Start*s.Start/n) * (s.EndSquared - s.End*s.End/n)
	if !(spread > 1e-12*s.StartSquared*s.EndSquared) {
		return 0
	}
	return (s.Product - s.Start*s.End/n) / math.Sqrt(spread)
}

// Add takes in a finished walk.
func (t *WalkTally) Add(plan *WalkPlan, w *Walker, history *sampler.History) {
	t.Walks++
	for k, kind := range w.Kinds {
		sum := &t.Kinds[k]
		sum.Moves, sum.Calls, sum.Clean = sum.Moves+kind.Moves, sum.Calls+kind.Calls, sum.Clean+kind.Clean
		sum.Squares, sum.Angles = sum.Squares+kind.Squares, sum.Angles+kind.Angles
	}
	from, to := plan.coordinates(history.Point(w.Start)), plan.coordinates(w.Position)
	if t.Ends == nil {
		t.Ends = make([]EndSums, len(from))
	}
	for j, a := range from {
		t.Ends[j].add(a, to[j])
	}
	t.Heights.add(math.Log(history.Answer(w.Start)-w.Level), math.Log(w.LogLike-w.Level))
}

// coordinates places a point within its cell, by the axes and by the whitened axes.
func (p *WalkPlan) coordinates(point []float64) []float64 {
	d := len(point)
	both := make([]float64, 2*d)
	cell := &p.Cells[p.cell(point, both[:d])]
	copy(both[d:], geometry.Offset(both[:d], cell.Center, point, p.Periodic))
	floats.Div(both[:d], cell.Marginal)
	mulLower(cell.Whiten, both[d:])
	return both
}

// correlation is the correlation between the starts and ends of walks, in the slowest
// quarter of the coordinates. That in the likelihood counts double, since it
// biases the evidence directly.
func (t *WalkTally) correlation() float64 {
	correlations := make([]float64, len(t.Ends))
	for j := range t.Ends {
		correlations[j] = t.Ends[j].correlation(t.Walks)
	}
	slices.Sort(correlations)
	slowest := correlations[3*len(correlations)/4:]
	return max(floats.Sum(slowest)/float64(len(slowest)), 2*t.Heights.correlation(t.Walks))
}

// Tuned returns the plan as it should be after the tallied walks, which were
// stretch times as long as it says. It empties the tally if it used it.
func (p WalkPlan) Tuned(t *WalkTally, stretch int) WalkPlan {
	if t.Walks < leastWalks {
		return p
	}
	least, most := p.stepLimits(float64(len(t.Ends) / 2))
	// Memory fades exponentially with the steps. Half the correction damps the noise.
	fading := math.Log(min(max(t.correlation(), 0.003), 0.9)) / float64(stretch)
	p.Steps = int(min(max(float64(p.Steps)*math.Sqrt(math.Log(targetCorrelation)/fading), least), most))

	var worth [moveKinds]float64
	for k, kind := range t.Kinds {
		if kind.Moves == 0 {
			continue
		}
		worth[k] = math.Pow(kind.Squares/(kind.Calls+1), 6)
		switch {
		case p.Galilean:
			p.Scales[k] = galileanSpeed(p.Scales[k], k, kind)
		case k == orbit:
			p.Scales[k] = min(max(bracketWidths*math.Sqrt(kind.Angles/kind.Moves), p.Scales[k]/4, 1e-6), 2*math.Pi)
		case k != leap:
			p.Scales[k] = max(bracketWidths*math.Sqrt(kind.Squares/kind.Moves), p.Scales[k]/4, 1e-6)
		}
	}
	shared, first, end := 1-glideShare, bounce, differencedBounce+1
	if !p.Galilean {
		if total := floats.Sum(worth[:alongQuick]); total > 0 {
			p.Shares[orbit] = max(orbitShare*worth[orbit]/total, leastShare)
		}
		shared, first, end = 1-p.Shares[orbit], 0, orbit
	}
	if total := floats.Sum(worth[first:end]); total > 0 {
		for k := first; k < end; k++ {
			p.Shares[k] = leastShare + (shared-leastShare*float64(end-first))*worth[k]/total
		}
	}
	*t = WalkTally{}
	return p
}
