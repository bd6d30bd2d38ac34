package gp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/resample"
)

// Survey is the data from which a model's mean is chosen, by weighted least squares.
type Survey struct {
	Points          *linalg.Points
	Values, Weights []float64
	// Core is how many of the first points set the frames.
	Core     int
	Periodic []int
	Rulers   []Ruler
}

const (
	// maxSearch limits the multiplications of one search for a chart, which the next takes up.
	maxSearch = 1e9
	// maxScales is how many parameters may be scales.
	maxScales = 3
	// A change of the chart must leave no more than this share of the squared misfit.
	minGain = 0.9
	// A fit that leaves these shares is as good as rounding, or a ruler's table, allows.
	exact, nearlyExact = 1e-20, 1e-10
)

// Choose returns a model with no data, whose frame, chart and terms suit the
// survey. It starts from those of an earlier model.
func (s *Survey) Choose(earlier *Model) Model {
	m := Model{Frame: s.frame(s.Points)}
	if earlier.Chart == nil {
		m.Terms = m.chooseTerms(s, earlier.Terms)
		if s.misfit(&m).left <= exact {
			return m
		}
	}
	chart, found := s.search(earlier.Chart)
	charted := Model{Frame: m.Frame, Chart: chart, Terms: chart.quadratic(s.Points.Dimensions)}
	if chart != nil && found.left <= nearlyExact {
		return charted
	}
	if earlier.Chart != nil {
		m.Terms = m.chooseTerms(s, nil)
	}
	if chart != nil {
		charted.Terms = charted.chooseTerms(s, earlier.Terms)
		if s.misfit(&charted).score < s.misfit(&m).score {
			return charted
		}
	}
	return m
}

func (s *Survey) frame(points *linalg.Points) geometry.Frame {
	return NewFrame(points.Select(resample.Indices(0, s.Core)), s.Weights[:s.Core], s.Periodic)
}

// misfit is how badly a mean fits.
type misfit struct {
	score float64 // The lower the better.
	left  float64 // The share of the squared values that it leaves.
}

var useless = misfit{math.Inf(1), 1}

// misfit scores a model's mean by the Bayesian information criterion.
func (s *Survey) misfit(m *Model) misfit {
	n, choices := s.Points.Count, len(m.Terms)-len(Quadratic(s.Points.Dimensions))
	spare := float64(n - len(Quadratic(s.Points.Dimensions)))
	if n < len(m.Terms)+2 {
		return useless
	}
	basis, _ := orthonormalBasis(m.Terms, m.variablesAt(s.Points), func(column []float64) { floats.Mul(column, s.Weights) })
	residual := s.targets(m.Chart)
	whole := linalg.Dot(residual, residual)
	for t := range basis.Rows {
		linalg.AddScaled(residual, -linalg.Dot(residual, basis.Row(t)), basis.Row(t))
	}
	left := linalg.Dot(residual, residual)
	if math.IsNaN(left) {
		return useless
	}
	// Each choice is charged for, since many were tried.
	price := max(2*math.Log(float64(n)), -spare*math.Log(minGain)/2)
	score := spare*math.Log(max(left, exact*whole)/float64(n-len(m.Terms))) + math.Log(float64(n))*float64(choices)
	if m.Chart != nil {
		for _, c := range m.Chart.Coordinates {
			if c.Bent && !c.Signed || c.Exponent != 0 {
				score += price
			}
		}
	}
	return misfit{score, left / whole}
}

// targets are the weighted values that a mean in a chart must fit.
func (s *Survey) targets(chart *Chart) []float64 {
	targets := slices.Clone(s.Values)
	chart.addPrior(targets, -1, s.Points)
	floats.Mul(targets, s.Weights)
	return targets
}

// search changes one coordinate at a time, for as long as a quadratic then fits better.
func (s *Survey) search(earlier *Chart) (*Chart, misfit) {
	d := s.Points.Dimensions
	start := make([]Coordinate, d)
	var free []int
	for j, ruler := range s.Rulers {
		readings := make([]float64, s.Core)
		for i, x := range s.Points.Axis(j)[:s.Core] {
			readings[i], _ = ruler.read(x)
		}
		start[j] = Coordinate{Ruler: ruler, Center: stat.Mean(readings, s.Weights[:s.Core]), Bent: ruler.Signed && ruler.Table != nil}
		if !ruler.Signed && !slices.Contains(s.Periodic, j) {
			free = append(free, j)
		}
	}
	var best *Chart
	least, work := useless, 0.0
	try := func(coordinates []Coordinate) bool {
		chart := &Chart{Coordinates: coordinates}
		placed, _ := chart.place(s.Points)
		chart.Frame = s.frame(placed)
		terms := chart.quadratic(d)
		work += float64(s.Points.Count * len(terms) * len(terms))
		found := s.misfit(&Model{Chart: chart, Terms: terms})
		if found.score >= least.score-1 {
			return false
		}
		best, least = chart, found
		return true
	}
	if !try(start) {
		return nil, useless
	}
	if earlier != nil {
		resumed := slices.Clone(start)
		for j, c := range earlier.Coordinates {
			resumed[j].Bent, resumed[j].Power, resumed[j].Exponent = c.Bent, c.Power, c.Exponent
		}
		try(resumed)
	}
	// Scales come first, since powers would otherwise be spent on making up for them.
	for round, changed := 0, true; changed || round < 2; round++ {
		changed = false
		for k := range free {
			from, j := best, free[(k+s.Points.Count)%len(free)]
			if round == 0 {
				from = &Chart{Coordinates: start}
			}
			for _, c := range from.alternatives(j, round == 0) {
				coordinates := slices.Clone(from.Coordinates)
				coordinates[j] = c
				changed = least.left > nearlyExact && try(coordinates) || changed
			}
			if work > maxSearch {
				break
			}
		}
		if work > maxSearch {
			break
		}
	}
	if !slices.ContainsFunc(best.Coordinates, func(c Coordinate) bool { return c.Bent }) && !best.scaled() {
		return nil, useless
	}
	return best, least
}

// alternatives lists what else one coordinate might be.
func (c *Chart) alternatives(j int, scalesOnly bool) (alternatives []Coordinate) {
	present, scales := c.Coordinates[j], 0
	for k, other := range c.Coordinates {
		if k != j && other.Exponent != 0 {
			scales++
		}
	}
	add := func(bent bool, power, exponent float64) {
		if bent != present.Bent || power != present.Power || exponent != present.Exponent {
			alternatives = append(alternatives, Coordinate{present.Ruler, present.Center, bent, power, exponent})
		}
	}
	if scales < maxScales {
		for _, exponent := range []float64{-2, -1, 1} { // An sd, a variance and a precision.
			add(true, 0, exponent)
		}
	}
	if scalesOnly {
		return alternatives
	}
	add(false, 0, 0)
	for _, power := range []float64{1, 0.5, 0, -0.5, -1} {
		if power != 1 || present.Table != nil || present.Open {
			add(true, power, 0)
		}
	}
	return alternatives
}
