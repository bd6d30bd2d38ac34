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
	// whitenedFlight has the cell's shape, and the cell's ellipsoid stands in for the gradient.
	whitenedFlight = alongQuick + 1 + iota
	// scaledFlight knows only each axis's width with the others fixed, which suits a curved
	// ridge, whose covariance is far wider than the ridge itself. Finite differences stand in.
	scaledFlight
	moveKinds
)

const (
	// flightsPerWalk is how many flights would fill a walk. Longer walks thus have longer
	// flights, whose reach grows as their length, and not as its square root.
	flightsPerWalk = 6
	// landingShare is the share of flights that their speed is tuned to bring down inside the contour.
	landingShare = 0.7
	// differenceStep is the step of a finite difference, in conditional sd.
	differenceStep = 1e-3
	// maxWalls, times the dimension, is the most walls that one step may meet.
	maxWalls = 20
)

// Flight is the state of Galilean Monte Carlo (Feroz and Skilling 2013, arXiv:1312.5638).
// A step goes from x to x + v, reflects v off the contour through that corner, and goes on
// to x + v + v', where the likelihood is nearly that at x. The normal depends only on the
// corner, which the way back shares, so a step is reversible and keeps volumes.
//
// Only a flight's end has to be inside the contour. In many dimensions every point is close
// to it, and a flight that turned back at each step outside would be a random walk.
type Flight struct {
	Steps int // In each flight of this walk. A step counts as a move.
	// Due is how many steps each kind is owed.
	Due  [moveKinds]float64
	Left int // The corners to come. With none, Trial is the end.
	// Differencing means that Trial is beside the corner.
	Differencing bool
	Corner       []float64
	LogLike      float64   // The value there.
	Slopes       []float64 // The gradient there, or the finite differences so far.
	// Steepness sums the squared slopes along each axis, with each corner given equal weight.
	Steepness []float64
}

// widths are inverse to the rms slopes. A covariance overstates them on a curved ridge, so it gives only their median.
func (c *Cell) widths(steepness []float64) []float64 {
	var sizes []float64
	for j, squares := range steepness {
		if squares > 0 {
			sizes = append(sizes, c.Conditional[j]*math.Sqrt(squares))
		}
	}
	if sizes == nil {
		return c.Conditional
	}
	slices.Sort(sizes)
	widths := slices.Clone(c.Marginal)
	for j, squares := range steepness {
		widths[j] = min(widths[j], sizes[len(sizes)/2]/math.Sqrt(squares))
	}
	return widths
}

// flightSpeed steers a kind's speed toward landingShare.
func flightSpeed(speed float64, tally MoveTally) float64 {
	const damping = 5 // In flights, since a rare kind has few.
	return min(max(speed*math.Exp(2*(tally.Landed-landingShare*tally.Flights)/(tally.Flights+damping)), 1e-6), 0.4)
}

// spend counts moves as made. Flights fall due by that count alone, which spreads
// them evenly over a walk, whatever its course.
func (w *Walker) spend(plan *WalkPlan, moves int) {
	w.Left -= moves
	for k := whitenedFlight; k < moveKinds; k++ {
		w.Flight.Due[k] += plan.Shares[k] * float64(moves)
	}
}

func (w *Walker) flying() bool { return w.Kind >= whitenedFlight }

// beginFlight draws a velocity, if a flight is due.
func (w *Walker) beginFlight(plan *WalkPlan) bool {
	f, cell, random := &w.Flight, &plan.Cells[w.Cell], w.Random.Stream()
	kind := floats.MaxIdx(f.Due[:])
	if !plan.Galilean || w.QuickLeft > 0 || f.Due[kind] < float64(f.Steps) {
		return false
	}
	w.Kind = kind
	f.Due[kind] -= float64(f.Steps)
	w.spend(plan, f.Steps)
	w.Kinds[kind].Moves += float64(f.Steps)
	w.Kinds[kind].Flights++
	speed := plan.Scales[kind] * (0.7 + 0.6*random.Float64())
	for j := range w.Direction {
		w.Direction[j] = speed * random.NormFloat64()
	}
	if kind == whitenedFlight {
		mulLower(cell.Factor, w.Direction)
	} else {
		floats.Mul(w.Direction, cell.Widths)
	}
	w.takeOff(plan)
	return true
}

// takeOff flies to the first corner, with Direction as the velocity.
func (w *Walker) takeOff(plan *WalkPlan) {
	copy(w.Trial, w.Position)
	w.Flight.Left = w.Flight.Steps
	w.Moving = w.fly(plan, 1)
}

// fly moves Trial for a time, like a billiard ball among the cube's walls.
func (w *Walker) fly(plan *WalkPlan, left float64) bool {
	cell, velocity, d := &plan.Cells[w.Cell], w.Direction, len(w.Trial)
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
		if w.Kind == scaledFlight {
			velocity[wall] = -velocity[wall]
			continue
		}
		normal := w.spare()
		copy(normal, cell.Factor[wall*d:(wall+1)*d])
		w.mirror(cell, normal, velocity[wall])
	}
	return false
}

// mirror reflects the velocity in the space where it was drawn round. The normal is
// given in that space, with its product with the velocity, and is overwritten.
func (w *Walker) mirror(cell *Cell, normal []float64, product float64) {
	scale := -2 * product / floats.Dot(normal, normal)
	if math.IsNaN(scale) || math.IsInf(scale, 0) {
		return
	}
	if w.Kind == whitenedFlight {
		mulLower(cell.Factor, normal)
	} else {
		floats.Mul(normal, cell.Widths)
	}
	floats.AddScaled(w.Direction, scale, normal)
}

// tellFlight puts the next point into Trial, or ends the flight. It reports whether the walker moves to Trial.
func (w *Walker) tellFlight(plan *WalkPlan, logLike float64, gradient []float64) bool {
	f := &w.Flight
	switch {
	case f.Left == 0:
		w.Moving = false
		if logLike > w.Level {
			w.Kinds[w.Kind].Landed++
		}
		return logLike > w.Level
	case f.Differencing:
		f.Slopes = append(f.Slopes, (logLike-f.LogLike)/w.difference(plan, len(f.Slopes)))
		f.Differencing = len(f.Slopes) < len(w.Trial)
		copy(w.Trial, f.Corner)
	default:
		f.Corner, f.LogLike, f.Slopes = append(f.Corner[:0], w.Trial...), logLike, append(f.Slopes[:0], gradient...)
		f.Differencing = w.Kind == scaledFlight && gradient == nil && logLike > math.Inf(-1)
	}
	if f.Differencing {
		w.Trial[len(f.Slopes)] += w.difference(plan, len(f.Slopes))
		return false
	}
	w.reflect(plan)
	if f.Left--; f.Left > 0 {
		w.Moving = w.fly(plan, 2)
	} else {
		w.Moving = w.fly(plan, 1) && w.cell(plan, w.Trial) == w.Cell
	}
	return false
}

// difference is the step of a finite difference, which points away from the nearer wall.
func (w *Walker) difference(plan *WalkPlan, j int) float64 {
	return math.Copysign(min(differenceStep*plan.Cells[w.Cell].Conditional[j], 0.1), 0.5-w.Flight.Corner[j])
}

// reflect turns the velocity at the corner: by the slopes if they
// give a direction, and otherwise by the cell's ellipsoid.
func (w *Walker) reflect(plan *WalkPlan) {
	f, cell := &w.Flight, &plan.Cells[w.Cell]
	slopes := f.Slopes
	if squared := floats.Dot(slopes, slopes); !(squared > 0) || math.IsInf(squared, 1) {
		offset := geometry.Offset(w.spare(), cell.Center, f.Corner, plan.Periodic)
		for _, j := range cell.Flat {
			offset[j] = 0
		}
		mulLower(cell.Whiten, offset)
		slopes = mulUpper(offset, cell.Whiten, offset)
	} else if f.Left == 1 {
		f.noteSteepness(cell, w.spare())
	}
	product, normal := floats.Dot(slopes, w.Direction), w.spare()
	if w.Kind == whitenedFlight {
		mulUpper(normal, cell.Factor, slopes)
	} else {
		floats.MulTo(normal, cell.Widths, slopes)
	}
	w.mirror(cell, normal, product)
}

func (f *Flight) noteSteepness(cell *Cell, scratch []float64) {
	if f.Steepness == nil {
		f.Steepness = make([]float64, len(f.Slopes))
	}
	floats.MulTo(scratch, f.Slopes, cell.Widths)
	if squared := floats.Dot(scratch, scratch); squared > 0 {
		for j, slope := range f.Slopes {
			f.Steepness[j] += slope * slope / squared
		}
	}
}

// mulUpper sets dst, which may be x, to the transpose of a lower triangle times x.
func mulUpper(dst, lower, x []float64) []float64 {
	d := len(x)
	for i, xi := range x {
		dst[i] = 0
		linalg.AddScaled(dst[:i+1], xi, lower[i*d:i*d+i+1])
	}
	return dst
}
