package mcmc

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
)

// The kinds of Galilean flight. Each takes the normal from the likelihood's own
// gradient where there is one.
const (
	// glide is slow enough to go straight half the time. Reflections alone keep a
	// point at nearly the same likelihood.
	glide = iota
	// bounce is as fast as reflection allows, with the cell's ellipsoid as an
	// emulator of the contour.
	bounce
	// differencedBounce takes the normal from finite differences.
	differencedBounce
)

// What a Galilean move waits to be told.
const (
	ahead = iota
	differencing
	reflected
)

const (
	glideShare = 0.3
	// flightMoves is how many moves are made before the velocity is drawn afresh.
	flightMoves = 4
	// differenceStep is the step of a finite difference, in conditional sd.
	differenceStep = 1e-3
	// maxWalls, times the dimension, is the most walls that one move may meet.
	maxWalls = 20
)

// Flight is the state of Galilean Monte Carlo (Feroz and Skilling 2013,
// arXiv:1312.5638). A move goes from x to x + v. If that is outside the contour,
// v is reflected there and the move goes on to x + v + v'. If that is outside too,
// the walker stays at x and turns back. The normal depends only on the place of
// the reflection, which the way back shares, so the move is exactly reversible.
type Flight struct {
	Left    int // Moves before the next velocity.
	Waiting int
	// Velocity is Walker.Direction as walls and the reflection have changed it.
	Velocity []float64
	Corner   []float64 // Where it is reflected.
	LogLike  float64   // The value there.
	Slopes   []float64 // The gradient there, or the finite differences so far.
	Squared  float64   // The velocity's whitened length, squared.
}

// galileanSpeed steers a kind's speed toward the share of clean moves that suits it.
func galileanSpeed(speed float64, kind int, tally MoveTally) float64 {
	target := 0.7
	if kind == glide {
		target = 0.5
	}
	return min(max(speed*math.Exp(2*(tally.Clean/tally.Moves-target)), 1e-6), 0.7)
}

func (w *Walker) beginFlight(plan *WalkPlan) {
	f, random := &w.Flight, w.Random.Stream()
	if f.Left == 0 {
		w.pickKind(plan)
		speed := plan.Scales[w.Kind] * (0.5 + random.Float64())
		for j := range w.Direction {
			w.Direction[j] = speed * random.NormFloat64()
		}
		f.Left, f.Squared = flightMoves, floats.Dot(w.Direction, w.Direction)
		mulLower(plan.Cells[w.Cell].Factor, w.Direction)
	}
	f.Left--
	f.Waiting, f.Velocity = ahead, append(f.Velocity[:0], w.Direction...)
}

func (w *Walker) nextInFlight(plan *WalkPlan) bool {
	f := &w.Flight
	for w.Moving {
		from := f.Corner
		switch f.Waiting {
		case differencing:
			j := len(f.Slopes)
			copy(w.Trial, f.Corner)
			w.Trial[j] += w.difference(plan, j)
			return true
		case ahead:
			from = w.Position
		}
		copy(w.Trial, from)
		switch {
		case !w.fly(plan):
			w.turnBack()
		case w.cell(plan, w.Trial) == w.Cell:
			return true
		default:
			w.tellFlight(plan, math.Inf(-1), nil)
		}
	}
	return false
}

// difference is the step of a finite difference, which points away from the nearer wall.
func (w *Walker) difference(plan *WalkPlan, j int) float64 {
	return math.Copysign(min(differenceStep*plan.Cells[w.Cell].Conditional[j], 0.1), 0.5-w.Flight.Corner[j])
}

// fly moves Trial by the velocity, like a billiard ball among the cube's walls.
func (w *Walker) fly(plan *WalkPlan) bool {
	cell, velocity, d := &plan.Cells[w.Cell], w.Flight.Velocity, len(w.Trial)
	left := 1.0
	for range maxWalls * d {
		wall, until := -1, left
		for j, v := range velocity {
			if end := w.Trial[j] + until*v; (end < 0 && v < 0 || end > 1 && v > 0) && !slices.Contains(plan.Periodic, j) {
				wall, until = j, (max(math.Copysign(1, v), 0)-w.Trial[j])/v
			}
		}
		floats.AddScaled(w.Trial, until, velocity)
		if wall < 0 {
			return geometry.Wrap(w.Trial, plan.Periodic)
		}
		left -= until
		normal := w.spare()
		copy(normal, cell.Factor[wall*d:(wall+1)*d])
		mirror(cell, velocity, normal, velocity[wall])
	}
	return false
}

// mirror reflects a velocity in whitened space. The normal is given in that space,
// with its product with the velocity, and is overwritten.
func mirror(cell *Cell, velocity, normal []float64, product float64) {
	if scale := -2 * product / floats.Dot(normal, normal); !math.IsNaN(scale) && !math.IsInf(scale, 0) {
		mulLower(cell.Factor, normal)
		floats.AddScaled(velocity, scale, normal)
	}
}

func (w *Walker) turnBack() {
	floats.Scale(-1, w.Direction)
	w.Moving = false
}

// tellFlight reports whether the walker moves to Trial.
func (w *Walker) tellFlight(plan *WalkPlan, logLike float64, gradient []float64) bool {
	f, tally := &w.Flight, &w.Kinds[w.Kind]
	switch {
	case f.Waiting == differencing:
		f.Slopes = append(f.Slopes, (logLike-f.LogLike)/w.difference(plan, len(f.Slopes)))
		if len(f.Slopes) == len(w.Trial) {
			w.reflect(plan)
		}
	case logLike > w.Level:
		if w.Kind != glide || f.Waiting == ahead {
			tally.Clean++
		}
		tally.Squares += f.Squared
		copy(w.Direction, f.Velocity)
		w.Moving = false
		return true
	case f.Waiting == reflected:
		w.turnBack()
	default:
		f.Corner, f.LogLike, f.Slopes, f.Waiting = append(f.Corner[:0], w.Trial...), logLike, append(f.Slopes[:0], gradient...), differencing
		if w.Kind != differencedBounce || gradient != nil || !(logLike > math.Inf(-1)) {
			w.reflect(plan)
		}
	}
	return false
}

// reflect turns the velocity at the corner: by the slopes if they
// give a direction, and otherwise by the cell's ellipsoid.
func (w *Walker) reflect(plan *WalkPlan) {
	f, cell := &w.Flight, &plan.Cells[w.Cell]
	f.Waiting = reflected
	if length := floats.Norm(f.Slopes, 2); length > 0 && !math.IsInf(length, 1) {
		mirror(cell, f.Velocity, linalg.MulTransposed(cell.Factor, f.Slopes), floats.Dot(f.Slopes, f.Velocity))
		return
	}
	// The whitened normal of an ellipsoid is the whitened offset from its center.
	d, offset := len(f.Corner), geometry.Offset(w.spare(), cell.Center, f.Corner, plan.Periodic)
	for _, j := range cell.Flat {
		offset[j] = 0
	}
	product, squared := 0.0, 0.0
	for i := range d {
		row := cell.Whiten[i*d : i*d+i+1]
		normal := linalg.Dot(row, offset)
		product, squared = product+normal*linalg.Dot(row, f.Velocity), squared+normal*normal
	}
	if squared > 0 {
		floats.AddScaled(f.Velocity, -2*product/squared, offset)
	}
}
