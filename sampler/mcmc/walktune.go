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
	// leastSliceShare of a Galilean walk's calls go to slices, since flights hardly change the likelihood.
	leastSliceShare = 0.15
	// leastWalks is how many walks it takes to tune anything.
	leastWalks = 30
)

// MoveTally counts what one kind of move has cost and achieved.
type MoveTally struct {
	Moves, Calls float64
	// Landed counts the Flights that ended inside the contour.
	Flights, Landed float64
	Progress        float64 // The distances moved, squared and weighed by urgency.
	Squares         float64 // The whitened distances moved, squared.
	Angles          float64 // The angles that orbits turned through, squared.
}

// WalkTally sums up finished walks.
type WalkTally struct {
	Walks float64
	Kinds [moveKinds]MoveTally
	// Ends has an entry for each axis, and then for each whitened axis.
	Ends []EndSums
	// Heights is for the log of the height of ln L above the contour.
	Heights EndSums
	// Along is for the place along the plan's heading.
	Along EndSums
	// Steepness sums that of the walks' flights.
	Steepness []float64
}

// EndSums are the sums that give the correlation of a coordinate between the
// starts and the ends of walks.
type EndSums struct{ Start, End, StartSquared, EndSquared, Product float64 }

func (s *EndSums) add(a, b float64) {
	*s = EndSums{s.Start + a, s.End + b, s.StartSquared + a*a, s.EndSquared + b*b, s.Product + a*b}
}

func (s *EndSums) squaredSteps() float64 { return s.StartSquared + s.EndSquared - 2*s.Product }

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
		sum.Moves, sum.Calls, sum.Progress = sum.Moves+kind.Moves, sum.Calls+kind.Calls, sum.Progress+kind.Progress
		sum.Flights, sum.Landed = sum.Flights+kind.Flights, sum.Landed+kind.Landed
		sum.Squares, sum.Angles = sum.Squares+kind.Squares, sum.Angles+kind.Angles
	}
	from, to := plan.coordinates(history.Point(w.Start)), plan.coordinates(w.Position)
	if t.Ends == nil {
		t.Ends, t.Steepness = make([]EndSums, len(from)), make([]float64, len(w.Position))
	}
	for j, a := range from {
		t.Ends[j].add(a, to[j])
	}
	t.Along.add(floats.Dot(plan.Heading, from[:len(plan.Heading)]), floats.Dot(plan.Heading, to[:len(plan.Heading)]))
	if w.Flight.Steepness != nil {
		floats.Add(t.Steepness, w.Flight.Steepness)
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
func (p WalkPlan) Tuned(t *WalkTally, stretch, livePoints int) WalkPlan {
	if t.Walks < leastWalks {
		return p
	}
	least, most := p.stepLimits(float64(len(t.Ends) / 2))
	// Memory fades exponentially with the steps. Half the correction damps the noise.
	fading := math.Log(min(max(t.correlation(), 0.003), 0.9)) / float64(stretch)
	growth := math.Sqrt(math.Log(targetCorrelation) / fading)
	if p.Drift.add(t, livePoints); p.Drift.Score > driftWarning {
		growth = max(growth, 1.5)
	}
	p.Steps = int(min(max(float64(p.Steps)*growth, least), most))

	var worth [moveKinds]float64
	for k, kind := range t.Kinds {
		if kind.Moves == 0 {
			continue
		}
		worth[k] = math.Pow(kind.Squares/(kind.Calls+1), 6)
		switch {
		case k >= whitenedFlight:
			p.Scales[k] = flightSpeed(p.Scales[k], kind)
		case k == orbit:
			p.Scales[k] = min(max(bracketWidths*math.Sqrt(kind.Angles/kind.Moves), p.Scales[k]/4, 1e-6), 2*math.Pi)
		case k != leap:
			p.Scales[k] = max(bracketWidths*math.Sqrt(kind.Squares/kind.Moves), p.Scales[k]/4, 1e-6)
		}
	}
	if total := floats.Sum(worth[:alongQuick]); total > 0 {
		p.Shares[orbit] = max(orbitShare*worth[orbit]/total, leastShare)
	}
	divide(p.Shares[:orbit], 1-p.Shares[orbit], worth[:orbit])
	if p.Galilean {
		p.shareFlights(t)
	}
	p.Heading, p.Steepness = t.heading(p.Heading), t.Steepness
	p.Memory = make([]float64, len(p.Memory))
	for j := range p.Memory {
		p.Memory[j] = t.Ends[j].correlation(t.Walks)
	}
	*t = WalkTally{}
	return p
}

// divide shares out a whole by worth, with leastShare at least for each. It does nothing if all are worthless.
func divide(shares []float64, whole float64, worth []float64) {
	if total := floats.Sum(worth); total > 0 {
		for k := range shares {
			shares[k] = leastShare + (whole-leastShare*float64(len(shares)))*worth[k]/total
		}
	}
}

// shareFlights divides the calls among the slices and each kind of flight, by their progress for a call.
func (p *WalkPlan) shareFlights(t *WalkTally) {
	rivals := [...]MoveTally{{}, t.Kinds[whitenedFlight], t.Kinds[scaledFlight]}
	for _, kind := range t.Kinds[:alongQuick] {
		rivals[0].Moves, rivals[0].Calls, rivals[0].Progress = rivals[0].Moves+kind.Moves, rivals[0].Calls+kind.Calls, rivals[0].Progress+kind.Progress
	}
	worth, shares := make([]float64, len(rivals)), slices.Repeat([]float64{leastShare}, len(rivals))
	for k, rival := range rivals {
		rate := rival.Progress / (rival.Calls + 1)
		worth[k] = rate * rate * rate
	}
	divide(shares, 1-leastSliceShare, worth)
	shares[0] += leastSliceShare
	for k, rival := range rivals {
		shares[k] *= (rival.Moves + 1) / (rival.Calls + 1)
	}
	floats.ScaleTo(p.Shares[whitenedFlight:], 1/floats.Sum(shares), shares[1:])
}
