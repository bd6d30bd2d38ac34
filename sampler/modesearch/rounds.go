package modesearch

import (
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/laplace"
)

// A large pool waits for rounds of calls, so there the search spends calls to save rounds.

// usualSteps, and one for each parameter, are more than a climb takes unless it crawls along a ridge.
const usualSteps = 18

// climbing counts the climbs under way, with the one that is being planned.
func (s *Search) climbing() int {
	if s.Phase != climbing {
		return len(s.Climbs)
	}
	return min(len(s.Queue.Jobs)+1, len(s.Climbs))
}

// wholeIsSooner reports whether whole Hessians would end a climb sooner. They about halve the steps of a quasi-Newton climb, and
// cut those of a long one on a curved ridge to a third in 8 dimensions, or a seventh in 20. A climb that crawls even so goes on without them.
func (s *Search) wholeIsSooner(c *climb) bool {
	d, h, saving := len(s.Axes), s.history, 2.0
	if c.Steps >= usualSteps+d {
		saving = max(saving, float64(d)/3)
	}
	step := func(whole bool) float64 {
		return h.RoundTime(s.climbing()*laplace.StencilCalls(d, whole)) + h.RoundTime(0)
	}
	return h.Wide() && !h.Sloped && c.WholeSteps < usualSteps+d && step(true) < saving*step(false)
}

// stencilsAhead is how many a climb can ask with its steps, on workers that would else be idle.
func (s *Search) stencilsAhead(c *climb) int {
	if quick, _ := sampler.QuickAxes(s.Axes); !s.history.Wide() || c.Sloped || quick != nil || s.Order != nil {
		return 0
	}
	return s.history.Slots / (s.climbing() * laplace.StencilCalls(len(s.Axes), c.Whole))
}

// sweepsEarly reports whether a sweep should go with a new mode's own draws, so that one wave of climbs follows both.
func (s *Search) sweepsEarly() bool {
	return s.history.Wide() && s.Known == nil && s.significant() > s.Found && s.Depth*QuietDraws >= leastSweep
}

// waveEffort is the factor on the numbers of the next wave's starts.
func (s *Search) waveEffort() float64 {
	if s.Doubled {
		return 2 * s.Effort
	}
	return s.Effort
}
