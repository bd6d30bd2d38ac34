package problems

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/nestling/nestling/sampler"
)

// Pool stands in for some workers whose calls take a log-normal time, with a mean of one. Its clock is not the machine's.
type Pool struct {
	Workers int
	Sigma   float64
	Random  *rand.Rand
	// Now is the time at which the last point was told.
	Now float64

	free, due []float64 // When each worker is next free, and when each pending point is answered.
}

// Step asks or tells one point, as the server's driver would.
func (p *Pool) Step(s sampler.Sampler, history *sampler.History, logLike func([]float64) float64) {
	if p.free == nil {
		p.free = make([]float64, p.Workers)
	}
	history.Slots = p.Workers
	if history.Pending() < min(sampler.Window(p.Workers), s.Depth(p.Workers)) && s.Ask() {
		end := max(p.free[0], p.Now) + math.Exp(p.Sigma*(p.Random.NormFloat64()-p.Sigma/2))
		at, _ := slices.BinarySearch(p.free[1:], end)
		p.free, p.due = slices.Insert(p.free[1:], at, end), append(p.due, end)
		return
	}
	p.Now, p.due = max(p.Now, p.due[0]), p.due[1:]
	s.Tell(logLike(history.Point(history.Told())))
}
