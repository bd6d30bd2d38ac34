package rugged

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler/laplace"
	"github.com/nestling/nestling/sampler/modes"
)

const (
	// Differences are taken over so many widths, which steps across a jagged top.
	stride = 1.5
	// A rough climb ends when a step gains less than roughGain. One that is far below the best
	// maximum only has to show where its top is, and ends at faintGain.
	roughGain, faintGain = 0.05, 0.5
	// A climb is far below if so many more steps at its pace would leave it negligible.
	hopefulSteps = 10
	// Two maxima are one if they are within so many widths along each rugged axis, and looseWidths along the others.
	sameWidths, looseWidths = 3, 10
	// A component has not moved if it is within so many widths. An alias of any signal that matters is farther.
	agreeWidths = 5
	// The first guess at the width along a rugged axis, in the prior's standard deviations. A climb widens an axis faster than it narrows one.
	ruggedWidth = 0.0005
)

// Maximum is a local one, with the Gaussian that its climb learned.
type Maximum struct {
	At      int
	Basis   geometry.Basis
	Widths  []float64 // Marginal ones, in normal coordinates.
	LogMass float64   // As likelyMass gives it.
	// Polished means that its Hessian has been measured.
	Polished bool
}

// climb is one from a draw to a maximum.
type climb struct {
	laplace.Climb
	From int
	// Splits means that it began with two components on one signal.
	Splits bool
	// Axes are those along which a scan's climb measures its Basins at the end.
	Axes   []int
	Basins []float64
}

func (s *Search) newMaximum(c *laplace.Climb) Maximum {
	m := Maximum{At: c.At, Basis: c.Basis.Scaled(1), Widths: make([]float64, len(s.Axes)), Polished: c.Newton}
	m.LogMass = s.likelyMass(m.At, m.Basis)
	for _, axis := range m.Basis {
		for j, x := range axis {
			m.Widths[j] = math.Hypot(m.Widths[j], x)
		}
	}
	return m
}

// likelyMass is Laplace's approximation, but for a peak at least nearly as wide as the highest one. A short climb
// may leave its Gaussian far too narrow, and must not be passed over for that.
func (s *Search) likelyMass(at int, basis geometry.Basis) float64 {
	return max(s.LogMass(at, basis), s.Height(at)+s.LogLeastVolume)
}

func (s *Search) weighMaxima() {
	highest := slices.MaxFunc(s.Maxima, func(a, b Maximum) int { return cmp.Compare(s.Height(a.At), s.Height(b.At)) })
	s.LogLeastVolume = s.LogMass(highest.At, highest.Basis) - s.Height(highest.At) - 1
	for k := range s.Maxima {
		m := &s.Maxima[k]
		m.LogMass = s.likelyMass(m.At, m.Basis)
	}
}

// firstBasis is the guess at a maximum of which nothing is known.
func (s *Search) firstBasis() geometry.Basis {
	basis := laplace.RoundBasis(len(s.Axes))
	for _, j := range s.ruggedAxes() {
		basis[j][j] = ruggedWidth
	}
	return basis
}

func (s *Search) startClimb(from int, basis geometry.Basis, newton bool) {
	s.Phase = climbing
	c := climb{Climb: laplace.Climb{At: from, Basis: basis.Clone(), Newton: newton}, From: from}
	c.PlanStencil(&s.Coordinates, stride)
	s.Queue.Submit(len(s.Climbs), s.Points(c.Positions(&s.Coordinates))...)
	s.Climbs = append(s.Climbs, c)
}

func (s *Search) tellClimb(id, first int) {
	c := &s.Climbs[id]
	switch before := s.Height(c.At) - c.Glided; {
	case c.Axes != nil:
		c.Basins = s.readBasin(c, first)
		return
	case !c.Stepping:
		c.ReadSlopes(&s.Coordinates, first)
		c.PlanSteps()
	case c.Glide(&s.Coordinates, first):
	case !c.TakeStep(&s.Coordinates, first) && !s.highEnough(&c.Climb, s.Height(c.At)-before):
		c.PlanStencil(&s.Coordinates, stride)
	case s.Scan != nil:
		s.askBasin(id)
		return
	default:
		return
	}
	s.Queue.Submit(id, s.Points(c.Positions(&s.Coordinates))...)
}

// highEnough ends a climb before it has settled, since most maxima have next to no mass.
func (s *Search) highEnough(c *laplace.Climb, gain float64) bool {
	if c.Newton {
		return c.Steps >= 3
	}
	faint := len(s.Maxima) > 0 && s.likelyMass(c.At, c.Basis)+hopefulSteps*c.Pace < s.logFloor()
	if faint {
		return c.Steps >= 2 && gain < faintGain && !c.Rescaled || c.Steps >= 4
	}
	return c.Steps >= 3 && max(gain, c.Pace) < roughGain
}

// same reports whether two maxima are one.
func (s *Search) same(a, b *Maximum) bool {
	for j, offset := range s.Offset(s.Position(a.At), s.Position(b.At)) {
		limit := float64(looseWidths)
		switch {
		case s.isRugged(j) || s.Scans == nil && s.Scan == nil:
			limit = sameWidths
		case s.Axes[j].Periodic: // Two phases may make a ring.
			continue
		}
		if math.Abs(offset) > limit*math.Hypot(a.Widths[j], b.Widths[j]) {
			return false
		}
	}
	return true
}

// list adds a maximum unless it is known, and gives its index.
func (s *Search) list(m Maximum) int {
	for k := range s.Maxima {
		if known := &s.Maxima[k]; s.same(known, &m) {
			if gain := s.Height(m.At) - s.Height(known.At); m.Polished && !known.Polished && gain > -1 || gain > 0 && !known.Polished || gain > 1 {
				*known = m
			}
			return k
		}
	}
	s.Maxima = append(s.Maxima, m)
	return len(s.Maxima) - 1
}

// LogLaplace is the summed mass of the maxima's Gaussians.
func (s *Search) LogLaplace() float64 {
	sum := logspace.Zero
	for _, m := range s.Maxima {
		sum = logspace.Add(sum, m.LogMass)
	}
	return sum
}

func (s *Search) logFloor() float64 { return s.LogLaplace() + modes.LogNegligible }

// heaviest lists at most so many of the maxima that hold more than a share of the mass, the heaviest first.
func (s *Search) heaviest(count int, logShare float64) (indices []int) {
	logLeast := s.LogLaplace() + logShare
	for k, m := range s.Maxima {
		if m.LogMass > logLeast {
			indices = append(indices, k)
		}
	}
	slices.SortStableFunc(indices, func(a, b int) int { return cmp.Compare(s.Maxima[b].LogMass, s.Maxima[a].LogMass) })
	return indices[:min(len(indices), count)]
}

// tops are the best points of the maxima that have some mass.
func (s *Search) tops() (numbers []int) {
	if s.Phase == arranging { // Some are yet to be told.
		return nil
	}
	for _, k := range s.heaviest(len(s.Maxima), modes.LogNegligible) {
		numbers = append(numbers, s.Maxima[k].At)
	}
	return numbers
}

// cubeWidths are a maximum's widths in the unit cube.
func (s *Search) cubeWidths(m *Maximum) []float64 {
	return floats.MulTo(make([]float64, len(m.Widths)), m.Widths, s.Slopes(s.history.Point(m.At)))
}

// agree reports whether one maximum's value along an axis is another's along the same axis, or its like.
func (s *Search) agree(a *Maximum, j int, b *Maximum, k int) bool {
	offset := s.Position(a.At)[j] - s.Position(b.At)[k]
	if s.Axes[j].Periodic {
		offset = geometry.Shortest(offset, laplace.Period)
	}
	return math.Abs(offset) < agreeWidths*math.Hypot(a.Widths[j], b.Widths[k])
}
