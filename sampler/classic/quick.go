package classic

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/sampler"
)

// With quick parameters, Metropolis steps come in two blocks, as in a Cholesky factor that has the slow
// parameters first (Lewis 2013, arXiv:1304.4473). A slow step carries the quick parameters along with their
// conditional mean, and a quick step moves them alone. A cycle is a slow step for each slow parameter, and then the quick steps.

// mostQuickSteps, for each quick parameter, give an independent draw of them, so more would only fill the store.
const mostQuickSteps = 4

// cycle is the state of a batch of blocked steps.
type cycle struct {
	Left int // Slow steps of the batch that are yet to start.
	// Waiting is how many walkers, the last ones, are yet to start this cycle's quick steps.
	Waiting int
	Quick   bool // Whether the steps under way are quick.
	Steps   int  // Quick steps of each walker in this batch.
}

// quickAxes are those that Metropolis steps move apart from the others, with the steps that they get in a cycle.
func (r *Run) quickAxes() (quick []int, steps int) {
	quick, oversample := sampler.QuickAxes(r.Axes)
	if len(quick) == len(r.Axes) {
		return nil, 0
	}
	return quick, min(oversample, mostQuickSteps) * len(quick)
}

func (r *Run) slowDimensions() int {
	quick, _ := r.quickAxes()
	return len(r.Axes) - len(quick)
}

// walkChains starts a batch of steps for the Metropolis chains.
func (r *Run) walkChains() {
	for id := range r.Walkers {
		r.Walkers[id].Accepted, r.Walkers[id].QuickAccepted = 0, 0
	}
	r.Cycle = cycle{Left: r.Batch}
	r.nextTurn()
}

// nextTurn starts the next steps of the batch, and reports whether there are any. Only as many chains as there are
// workers take quick steps at once, so that each keeps a worker's cache. All wait for the last of them, since
// answers are told in order, and a slow call would hold up the quick ones.
func (r *Run) nextTurn() bool {
	c := &r.Cycle
	quick, quickSteps := r.quickAxes()
	switch {
	case c.Waiting > 0:
		first := len(r.Walkers) - c.Waiting
		c.Quick, c.Waiting = true, max(c.Waiting-max(r.history.Slots, 1), 0)
		r.walk(first, len(r.Walkers)-c.Waiting, quickSteps)
	case c.Left > 0:
		steps := c.Left
		if quick != nil {
			steps, c.Waiting, c.Steps = min(steps, r.slowDimensions()), len(r.Walkers), c.Steps+quickSteps
		}
		c.Quick, c.Left = false, c.Left-steps
		r.walk(0, len(r.Walkers), steps)
	default:
		return false
	}
	return true
}

// shape gives a group's steps a new Gaussian. It returns the factors by which its
// slow and its quick widths have shrunk, in the geometric mean.
func (g *group) shape(frame geometry.Frame, quick []int) (slowShrinking, quickShrinking float64) {
	slowWas, quickWas := g.LogSlowWidth, g.LogQuickWidth
	d, logQuickVolume := len(frame.Center), 0.0
	g.Frame, g.QuickAxes = frame, linalg.ConditionalAxes(frame.Whiten, d, quick)
	for k, j := range quick {
		logQuickVolume += math.Log(g.QuickAxes[k][j]) // The axes are triangular.
	}
	g.LogSlowWidth = (frame.LogDeterminant() - logQuickVolume) / float64(d-len(quick))
	g.LogQuickWidth = logQuickVolume / float64(max(len(quick), 1))
	return math.Exp(slowWas - g.LogSlowWidth), math.Exp(quickWas - g.LogQuickWidth)
}

// proposeQuick leaves the slow coordinates exactly as they are.
func (g *group) proposeQuick(w *walker) []float64 {
	normal := make([]float64, len(g.QuickAxes))
	for k := range normal {
		normal[k] = w.Random.Stream().NormFloat64()
	}
	return geometry.Moved(w.Position, g.QuickScale, g.QuickAxes.Combine(normal))
}

// removeQuick takes from a step its part along the quick axes, which are orthonormal once whitened.
func (g *group) removeQuick(step []float64) {
	if g.QuickAxes == nil {
		return
	}
	linalg.MulLower(g.Whiten, step)
	along := g.QuickAxes.Along(linalg.MulTransposed(g.Whiten, step))
	linalg.MulLower(g.Factor, step)
	floats.Sub(step, g.QuickAxes.Combine(along))
}
