package nested

import (
	"fmt"
	"slices"

	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler"
)

// A penalty excludes its point, but many codes make it milder toward the allowed
// region. Where draws from the prior seldom land there, the contour follows the
// penalties as it would any likelihood. They are too low ever to have weight.

const (
	// Penalties are followed if under one in rarity of the first draws is allowed.
	rarity = 50
	// With fewer values than this they may be mere codes for reasons, in no order.
	// They are then followed only as a last resort.
	slopeValues = 3
)

// contourValue is the value that the contour gives an answer.
func (e *Explorer) contourValue(answer float64) float64 {
	if answer > sampler.HighestPenalty || e.followsPenalties && sampler.IsPenalty(answer) {
		return answer
	}
	return logspace.Zero
}

// found reports whether the contour has held an allowed point.
func (c *Contour) found() bool { return c.BestLogLike > sampler.HighestPenalty }

func (c *Contour) holdsPenalty() bool {
	return slices.ContainsFunc([][]Point{c.Dead, c.Lowest, c.Higher}, func(points []Point) bool {
		return slices.ContainsFunc(points, func(point Point) bool { return sampler.IsPenalty(point.LogLike) })
	})
}

// considerPenalties starts to follow them if the draws from the prior, up to the
// given one, call for it.
func (e *Explorer) considerPenalties(last int) {
	draws, needed := e.live(), slopeValues
	switch {
	case e.followsPenalties || len(e.Dead) > 0 || rarity*len(e.Higher) >= draws || len(e.Lowest) > 0 && e.Lowest[0].LogLike > logspace.Zero:
		return
	case draws == max(MaxTies, 10*e.LivePoints) && !e.found():
		needed = 2
	case draws%(2*e.LivePoints) != 0:
		return
	}
	values := map[float64]bool{}
	for number := e.First; number <= last && len(values) < needed; number++ {
		if answer := e.history.Answer(number); sampler.IsPenalty(answer) {
			values[answer] = true
		}
	}
	if len(values) < needed {
		return
	}
	// A slope may lead to several regions, which few live points would not all reach.
	e.followsPenalties, e.FewestLivePoints = true, e.LivePoints
	e.Contour, e.Fit.Fresh = Contour{LogEvidence: logspace.Zero, BestLogLike: logspace.Zero}, nil
	for number := e.First; number <= last; number++ {
		e.accept(number, e.contourValue(e.history.Answer(number)))
	}
}

// whyNothingFound says why an exploration has ended with no allowed point.
func (e *Explorer) whyNothingFound() string {
	if e.followsPenalties {
		return fmt.Sprintf("no allowed point was found in %d calls: values of -1e30 and below exclude a point, and following their slope "+
			"led no higher than %.6g; make the penalty milder toward the allowed region, or rescale ln L if such values are meant",
			e.history.Told()-e.First, e.BestLogLike)
	}
	return fmt.Sprintf("no allowed point was found in %d draws from the prior: every call gave -inf, or one value of -1e30 or below, "+
		"or failed; check the likelihood, or narrow the priors to where it is finite", len(e.Lowest))
}

// withoutPenalties returns the dead points, with stand-ins for penalties. Those keep
// their order, but lie above the level at which other tools drop a point and its volume.
func (c *Contour) withoutPenalties() []Point {
	first := slices.IndexFunc(c.Dead, func(point Point) bool { return sampler.IsPenalty(point.LogLike) })
	if first < 0 {
		return c.Dead
	}
	dead, end, top := slices.Clone(c.Dead), first, sampler.HighestPenalty/10
	for end < len(dead) && sampler.IsPenalty(dead[end].LogLike) {
		end++
	}
	if end < len(dead) {
		top = min(top, dead[end].LogLike)
	}
	for i := first; i < end; i++ {
		dead[i].LogLike = top + (sampler.HighestPenalty-top)/2*float64(end-i)/float64(end-first)
		if i > first && c.Dead[i].LogLike == c.Dead[i-1].LogLike {
			dead[i].LogLike = dead[i-1].LogLike
		}
	}
	return dead
}
