package proposal

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/sampler"
)

const (
	// A periodic axis whose sd is under narrowPhase, in turns, stays clear of its seam.
	narrowPhase = 0.1
	// A winding is kept if it narrows its axis by this factor, and leaves it under widePhase.
	minNarrowing, widePhase = 0.7, 0.25
	windingFits             = 4
)

// Winding takes from a periodic axis the turns by which other axes wind it. That keeps volumes,
// and lays a helix, or a ring in two angles, straight.
type Winding struct {
	Axis    int
	Drivers []Driver
}

// Driver is an axis that winds another, by a parabola in its offset from a center.
type Driver struct {
	Axis                int
	Periodic            bool
	Center, Rate, Chirp float64
}

func (d Driver) offset(u float64) float64 {
	if d.Periodic {
		return geometry.Shortest(u-d.Center, 1)
	}
	return u - d.Center
}

func (d Driver) turns(u float64) float64 {
	offset := d.offset(u)
	return offset * (d.Rate + d.Chirp*offset)
}

func (w Winding) forward(points *linalg.Points, _ []float64) {
	axis := points.Axis(w.Axis)
	for _, driver := range w.Drivers {
		for i, u := range points.Axis(driver.Axis) {
			axis[i] -= driver.turns(u)
		}
	}
	for i, u := range axis {
		axis[i] = geometry.Inside(u - math.Floor(u))
	}
}

func (w Winding) backward(point []float64) bool {
	for _, driver := range w.Drivers {
		point[w.Axis] += driver.turns(point[driver.Axis])
	}
	return geometry.Wrap(point, []int{w.Axis})
}

// unwound has every driver that an axis may have, at a rate of zero: the plain axes, and the earlier periodic ones.
// A quick axis never drives a slow one, whose value its family shares.
func unwound(j int, center []float64, axes []sampler.Axis) Winding {
	w := Winding{Axis: j}
	for k, axis := range axes {
		if (k < j || !axis.Periodic) && (axis.Oversample <= 1 || axes[j].Oversample > 1) {
			w.Drivers = append(w.Drivers, Driver{Axis: k, Periodic: axis.Periodic, Center: center[k]})
		}
	}
	return w
}

// WindingsOf gives those of a Gaussian around a point of the cube.
func WindingsOf(center []float64, basis geometry.Basis, axes []sampler.Axis) (windings []Winding) {
	for _, j := range sampler.PeriodicAxes(axes) {
		w, parts := unwound(j, center, axes), linalg.PointsOf(slices.Concat(basis...), len(axes))
		var columns [][]float64
		for _, driver := range w.Drivers {
			columns = append(columns, parts.Axis(driver.Axis))
		}
		before := floats.Norm(parts.Axis(j), 2)
		if before < narrowPhase {
			continue
		}
		rates, rest := linalg.LeastSquares(columns, parts.Axis(j), slices.Repeat([]float64{1}, len(axes)))
		if floats.Norm(rest, 2) < minNarrowing*before {
			for k, rate := range rates {
				w.Drivers[k].Rate = rate
			}
			windings, basis = append(windings, w), Unwind(basis, []Winding{w})
		}
	}
	return windings
}

// Unwind gives a Gaussian's axes as they are after some windings about its center.
func Unwind(basis geometry.Basis, windings []Winding) geometry.Basis {
	basis = basis.Clone()
	for _, axis := range basis {
		for _, w := range windings {
			for _, driver := range w.Drivers {
				axis[w.Axis] -= driver.Rate * axis[driver.Axis]
			}
		}
	}
	return basis
}

// Windings lists those of a proposal's mixtures.
func (p *Proposal) Windings() (windings []Winding) {
	for _, mixture := range p.Mixtures {
		for _, m := range mixture.Transform {
			if w, ok := m.(Winding); ok {
				windings = append(windings, w)
			}
		}
	}
	return windings
}

// chooseWindings finds those of some weighted points, and applies them.
func chooseWindings(points *linalg.Points, weights []float64, settings Settings) (windings Transform) {
	center := make([]float64, points.Dimensions)
	for j := range center {
		center[j] = floats.Dot(weights, points.Axis(j))
	}
	for _, j := range sampler.PeriodicAxes(settings.Axes) {
		if _, before := geometry.CircularMean(points.Axis(j), weights); before > narrowPhase {
			w, after := fitWinding(points, weights, guessWindings(unwound(j, center, settings.Axes), settings.Windings))
			if after < min(minNarrowing*before, widePhase) {
				w.forward(points, nil)
				windings = append(windings, w)
			}
		}
		center[j], _ = geometry.CircularMean(points.Axis(j), weights)
	}
	return windings
}

// guessWindings has the known rates, no winding at all, and each sum or difference of two angles.
func guessWindings(none Winding, known []Winding) []Winding {
	guesses := []Winding{none}
	guess := func() []Driver {
		guesses = append(guesses, Winding{none.Axis, slices.Clone(none.Drivers)})
		return guesses[len(guesses)-1].Drivers
	}
	for k, driver := range none.Drivers {
		for _, rate := range []float64{-2, -1, 1, 2} {
			if driver.Periodic {
				guess()[k].Rate = rate
			}
		}
	}
	for _, w := range known {
		if w.Axis == none.Axis {
			drivers := guess()
			for k, driver := range w.Drivers {
				drivers[k].Rate = driver.Rate + 2*driver.Chirp*driver.offset(drivers[k].Center)
				drivers[k].Chirp = driver.Chirp
			}
		}
	}
	return guesses
}

// fitWinding improves the best guess by regression of what it leaves, and gives the sd that is then left.
func fitWinding(points *linalg.Points, weights []float64, guesses []Winding) (best Winding, spread float64) {
	var work linalg.Points
	unwind := func(w Winding) (phases []float64, mean, spread float64) {
		w.forward(work.CopyFrom(points), nil)
		mean, spread = geometry.CircularMean(work.Axis(w.Axis), weights)
		return work.Axis(w.Axis), mean, spread
	}
	best, spread = guesses[0], math.Inf(1)
	for _, w := range guesses {
		if _, _, own := unwind(w); own < spread {
			best, spread = w, own
		}
	}
	columns := [][]float64{slices.Repeat([]float64{1}, points.Count)}
	for _, driver := range best.Drivers {
		offsets := slices.Clone(points.Axis(driver.Axis))
		for i, u := range offsets {
			offsets[i] = driver.offset(u)
		}
		columns = append(columns, offsets, floats.MulTo(points.Vector(nil), offsets, offsets))
	}
	for range windingFits {
		phases, mean, _ := unwind(best)
		for i, phase := range phases {
			phases[i] = geometry.Shortest(phase-mean, 1)
		}
		changes, _ := linalg.LeastSquares(columns, phases, weights)
		for k := range best.Drivers {
			best.Drivers[k].Rate += changes[1+2*k]
			best.Drivers[k].Chirp += changes[2+2*k]
		}
	}
	_, _, spread = unwind(best)
	return best, spread
}
