package modesearch

import (
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/laplace"
)

// A large pool waits for rounds of calls, so there the search spends calls to save rounds.

// climbing counts the climbs under way, with the one that is being planned.
func (s *Search) climbing() int {
	if s.Phase != climbing {
		return len(s.Climbs)
	}
	return min(len(s.Queue.Jobs)+1, len(s.Climbs))
}

// wholeIsSooner reports whether whole Hessians would end the climbs sooner. On curved ridges they take
// a third of the steps of quasi-Newton climbs in 8 dimensions, and a seventh in 20.
func (s *Search) wholeIsSooner() bool {
	d, h := len(s.Axes), s.history
	step := func(whole bool) float64 {
		return h.RoundTime(s.climbing()*laplace.StencilCalls(d, whole)) + h.RoundTime(0)
	}
	return h.Wide() && !h.Sloped && step(true) < max(2, float64(d)/3)*step(false)
}

// stencilsAhead is how many a climb can ask with its steps, on workers that would else be idle.
func (s *Search) stencilsAhead(c *climb) int {
	if quick, _ := sampler.QuickAxes(s.Axes); !s.history.Wide() || c.Sloped || quick != nil || s.Order != nil {
		return 0
	}
	return 2 * s.history.Slots / (s.climbing() * laplace.StencilCalls(len(s.Axes), c.Whole))
}

// sweepsEarly reports whether a sweep should go with a new mode's own draws, so that one wave of climbs follows both.
func (s *Search) sweepsEarly() bool {
	return s.history.Wide() && s.significant() > s.Found && s.Depth*QuietDraws >= leastSweep
}

// waveEffort is the factor on the numbers of the next wave's starts.
func (s *Search) waveEffort() float64 {
	if s.Doubled {
		return 2 * s.Effort
	}
	return s.Effort
}
