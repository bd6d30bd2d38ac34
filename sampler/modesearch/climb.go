package modesearch

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/sampler/laplace"
	"github.com/nestling/nestling/sampler/modes"
)

const (
	// A Gaussian that loses this much log-volume in one step was the broad base under a narrow spike.
	collapse = 1.5
	// A climb is in a funnel's neck if it has gone on rising for neckSteps, while its Gaussian's mass became negligible.
	neckSteps = 6
	narrowest = 1e-14
)

// climb is one with the search's reasons to end it early.
type climb struct {
	laplace.Climb
	// Explained is set if it was stopped on its way to a known peak.
	Explained bool
	OnRidge   bool // As that of a Peak.
	// Base is the most massive Gaussian that the climb left for a much narrower one.
	Base *Peak
	// Heaviest is the most massive of all its Gaussians, which it had at HeaviestStep.
	Heaviest     *Peak
	HeaviestStep int
	// InNeck is set if it has gone back there, since a neck has no top and little mass.
	InNeck bool
	// Ahead are the steps whose stencils were asked with them, from the place AheadFirst of that job on.
	Ahead      []int
	AheadFirst int
	WholeSteps int // Those that had a whole Hessian.
}

func (s *Search) askStencil(id int) {
	s.Climbs[id].Whole = s.wholeIsSooner(&s.Climbs[id])
	s.Climbs[id].PlanStencil(&s.Coordinates, laplace.Stride)
	s.askClimb(id)
}

// askClimb asks for the positions of its plan. Newton's climbs have a phase to themselves.
func (s *Search) askClimb(id int) {
	c := &s.Climbs[id]
	if c.Newton {
		s.Queue.Promise(id, c.Calls())
		return
	}
	positions := c.Positions(&s.Coordinates)
	if c.Stepping && s.checksWay(c) {
		positions = append(positions, s.Stops(c.At, s.nearestPeak(c.At).At, risingStops)...)
	}
	c.Ahead, c.AheadFirst = nil, len(positions)
	if c.Stepping {
		var ahead [][]float64
		ahead, c.Ahead = c.StencilsAhead(&s.Coordinates, s.stencilsAhead(c))
		positions = append(positions, ahead...)
	}
	s.submitPositions(id, positions)
}

func (s *Search) tellClimb(id, first int) {
	c := &s.Climbs[id]
	if c.Stepping {
		s.takeStep(id, first)
		return
	}
	c.Explained = !c.Newton && s.headsForPeak(c.At, first)
	if c.Explained {
		return
	}
	before := Peak{At: c.At, Basis: c.Basis.Clone()}
	c.ReadSlopes(&s.Coordinates, first)
	if c.Rescaled && before.Basis.LogVolume()-c.Basis.LogVolume() > collapse {
		before.LogMass = s.LogMass(c.At, before.Basis)
		if c.Base == nil || before.LogMass > c.Base.LogMass {
			c.Base = &before
		}
	}
	c.InNeck = !c.Newton && s.descendsNeck(c)
	if c.InNeck {
		c.At, c.Basis, c.Base = c.Heaviest.At, c.Heaviest.Basis, nil
		return
	}
	c.PlanSteps()
	s.askClimb(id)
}

// descendsNeck notes the mass of a climb's Gaussian. A pointed top also loses that, but rises no more than about d.
func (s *Search) descendsNeck(c *climb) bool {
	// Below rounding a neck seems to stop narrowing, and so to gain mass without end.
	if c.Heaviest != nil && (c.Basis.NarrowerThan(narrowest) || floats.Min(s.history.Point(c.At)) <= laplace.Least) {
		return true
	}
	logMass := s.LogMass(c.At, c.Basis)
	if c.Heaviest == nil || logMass > c.Heaviest.LogMass {
		c.Heaviest, c.HeaviestStep = &Peak{At: c.At, Basis: c.Basis.Clone(), LogMass: logMass}, c.Steps
	}
	return c.Steps >= c.HeaviestStep+neckSteps && logMass < c.Heaviest.LogMass+modes.LogNegligible &&
		s.Height(c.At) > s.Height(c.Heaviest.At)+float64(10+2*len(s.Axes))
}

func (s *Search) takeStep(id, first int) {
	c := &s.Climbs[id]
	c.Explained = s.checksWay(c) && s.risesToPeak(c.At, first+c.Calls())
	if c.Explained {
		return
	}
	if c.Glide(&s.Coordinates, first) {
		s.askClimb(id)
		return
	}
	ended := c.TakeStep(&s.Coordinates, first)
	c.Explained = !c.Newton && (s.hopeless(c) || s.arrived(c.At))
	if c.Explained {
		return
	}
	if ended {
		if c.Base != nil {
			s.Bases, c.Base = append(s.Bases, *c.Base), nil
		}
		return
	}
	if c.Whole {
		c.WholeSteps++
	}
	if k := slices.Index(c.Ahead, c.At-first); k >= 0 && c.Whole == s.wholeIsSooner(c) {
		c.Stepping = false
		s.tellClimb(id, first+c.AheadFirst+k*c.Calls())
		return
	}
	s.askStencil(id)
}
