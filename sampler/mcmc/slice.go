package mcmc

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/sampler"
)

// The kinds of slice.
const (
	alongWhitened   = iota // One of the cell's whitened axes.
	alongDifference        // The line between two live points.
	alongAxis              // A coordinate axis.
	leap                   // The same, across all the modes.
	// orbit is a great circle around the cell's center, in whitened space. Where a
	// line is soon out of a round contour, it changes every coordinate at once.
	orbit
	alongQuick // One of the cell's quick axes.
)

const (
	// bracketWidths is a bracket's length over the rms move that it leads to.
	bracketWidths = 5
	// leapWidth is a leap's bracket, in sd of all the live points.
	leapWidth = 6
	// maxShrinks ends a slice through a lucky value of a noisy likelihood.
	maxShrinks = 40
)

// SliceMove is the state of one step of slice sampling (Neal 2003,
// doi:10.1214/aos/1056562461). Its bracket is laid at random around the point and
// only shrinks. Stepping out would cost two more calls a step, to learn a length
// that the earlier walks already tell.
type SliceMove struct {
	Low, High, At float64 // Along the direction, whose whitened length is about one.
	Shrinks       int
	// Spoke leads from an orbit's center to the walker, and Squared is its whitened
	// length, squared. The places on an orbit are angles.
	Spoke   []float64
	Squared float64
	// Turns holds each kind's last axis. Taking axes in turn forgets the start
	// sooner than taking them at random.
	Turns [alongQuick + 1]int
}

func (w *Walker) beginSlice(plan *WalkPlan, history *sampler.History) {
	cell, d, random := &plan.Cells[w.Cell], len(w.Position), w.Random.Stream()
	if w.QuickLeft > 0 {
		w.Kind, w.QuickLeft = alongQuick, w.QuickLeft-1
	} else {
		w.pickKind(plan)
		w.spend(plan, 1)
		if plan.Quick != nil {
			w.QuickLeft = plan.Oversample
		}
	}
	if w.Kind == alongDifference && !w.takeDifference(plan, history) || w.Kind == orbit && !w.takeOrbit(plan) {
		w.Kind = alongWhitened
	}
	w.Moving = true
	w.Kinds[w.Kind].Moves++
	j := (w.Slice.Turns[w.Kind] + 1) % d
	if w.Kind == alongQuick {
		j %= len(plan.Quick)
	}
	w.Slice.Turns[w.Kind] = j
	width := plan.Scales[w.Kind]
	switch w.Kind {
	case alongWhitened:
		for i := range w.Direction {
			w.Direction[i] = cell.Factor[i*d+j]
		}
	case alongQuick:
		copy(w.Direction, cell.QuickAxes[j])
	case alongAxis, leap:
		clear(w.Direction)
		w.Direction[j] = cell.Conditional[j]
		if w.Kind == leap {
			width *= plan.Span[j] / cell.Conditional[j]
		}
	}
	w.Slice.Low = -width * random.Float64()
	w.Slice.High, w.Slice.Shrinks = w.Slice.Low+width, 0
}

// takeDifference sets the direction from two live points, neither of them the
// start, since a direction must not depend on where the walk is.
func (w *Walker) takeDifference(plan *WalkPlan, history *sampler.History) bool {
	members, random := plan.Cells[w.Cell].Members, w.Random.Stream()
	a, b := members[random.IntN(len(members))], members[random.IntN(len(members))]
	if a == b || a == w.Start || b == w.Start {
		return false
	}
	geometry.Offset(w.Direction, history.Point(b), history.Point(a), plan.Periodic)
	floats.Scale(1/math.Sqrt(2*float64(len(w.Direction))), w.Direction)
	return true
}

// takeOrbit sets the spoke, and a direction as long and at right angles to it. The
// axes that are flat stay as they are.
func (w *Walker) takeOrbit(plan *WalkPlan) bool {
	cell, s, d := &plan.Cells[w.Cell], &w.Slice, len(w.Position)
	if d-len(cell.Flat) < 2 {
		return false
	}
	s.Spoke = geometry.Offset(slices.Grow(s.Spoke[:0], d)[:d], cell.Center, w.Position, plan.Periodic)
	for j := range w.Direction {
		w.Direction[j] = w.Random.Stream().NormFloat64()
	}
	for _, j := range cell.Flat {
		s.Spoke[j], w.Direction[j] = 0, 0
	}
	whitened := w.spare()
	copy(whitened, s.Spoke)
	mulLower(cell.Whiten, whitened)
	s.Squared = floats.Dot(whitened, whitened)
	if s.Squared == 0 {
		return false
	}
	floats.AddScaled(w.Direction, -floats.Dot(w.Direction, whitened)/s.Squared, whitened)
	floats.Scale(math.Sqrt(s.Squared/floats.Dot(w.Direction, w.Direction)), w.Direction)
	mulLower(cell.Factor, w.Direction)
	return true
}

// turn puts Trial on the orbit. It fails more than half a period from the center,
// from where the way back would follow another orbit.
func (w *Walker) turn(plan *WalkPlan) bool {
	sin, cos := math.Sincos(w.Slice.At)
	floats.AddScaledTo(w.Trial, w.Position, cos-1, w.Slice.Spoke)
	floats.AddScaled(w.Trial, sin, w.Direction)
	return !slices.ContainsFunc(plan.Periodic, func(j int) bool { return math.Abs(cos*w.Slice.Spoke[j]+sin*w.Direction[j]) > 0.5 })
}

// nextOnSlice draws from the bracket. Points beyond the cube or the cell shrink
// it at no call.
func (w *Walker) nextOnSlice(plan *WalkPlan) bool {
	for s := &w.Slice; w.Moving; w.tellSlice(false) {
		s.At = s.Low + (s.High-s.Low)*w.Random.Stream().Float64()
		if w.Kind != orbit {
			floats.AddScaledTo(w.Trial, w.Position, s.At, w.Direction)
		} else if !w.turn(plan) {
			continue
		}
		if geometry.Wrap(w.Trial, plan.Periodic) && (w.Kind == leap || w.cell(plan, w.Trial) == w.Cell) {
			return true
		}
	}
	return false
}

func (w *Walker) tellSlice(inside bool) {
	s := &w.Slice
	switch {
	case inside && w.Kind == orbit:
		w.Kinds[orbit].Squares += 2 * s.Squared * (1 - math.Cos(s.At))
		w.Kinds[orbit].Angles += s.At * s.At
	case inside:
		// A leap between modes is worth no more than a fresh draw within one.
		w.Kinds[w.Kind].Squares += min(s.At*s.At, 16)
	case s.At < 0:
		s.Low = s.At
	default:
		s.High = s.At
	}
	s.Shrinks++
	w.Moving = !inside && s.Shrinks < maxShrinks
}
