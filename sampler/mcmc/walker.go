// Package mcmc holds the Markov chains. Those on a density share the Metropolis rule, Accept.
//
// A Walker moves inside a likelihood contour, and gives nested sampling its new live points where
// ellipsoids waste their draws: in many dimensions, and on curved or rugged likelihoods.
//
//  1. It starts at a live point, under a WalkPlan that has the shape of each mode.
//  2. It makes slices of several kinds. Whitened axes suit correlated parameters, and differences of live
//     points the shapes that a covariance misses. Coordinate axes suit independent parameters and the
//     prior's walls, leaps across the modes suit lattices of peaks, and orbits suit round contours.
//  3. A Galilean walk also makes flights, which reflect off the contour and so follow a curved ridge. They
//     hardly change the likelihood and cannot cross between peaks, so slices keep a share of the calls.
//     A wrong gradient only makes a flight end outside the contour, which costs calls and brings no bias.
//  4. Now and then it tries the same place in another mode, so that the modes' shares of the live points
//     follow their volumes.
//  5. Its end is the new live point.
//
// A tally of finished walks tunes the next plan. That favors the moves that go farthest for a call, and
// lengthens the walks until their ends have forgotten their starts. Drift tells where they have fallen
// behind the contour even so.
package mcmc

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/sampler"
)

// jumpShare is how often a move is preceded by a jump to another mode.
const jumpShare = 0.1

// Walker is one Markov chain that leaves the uniform distribution inside a
// likelihood contour as it is. It has one point out at a time: Next prepares
// Trial, and Tell takes its value.
type Walker struct {
	Random sampler.Random
	Level  float64 // The contour.
	Start  int     // The number of the live point that it set out from.

	// Position is where it stands, Number that point's number, and Cell its cell.
	Position []float64
	Number   int
	LogLike  float64
	Cell     int

	Trial     []float64
	Left      int // Moves yet to begin, apart from the quick ones.
	QuickLeft int
	Moving    bool // A move is under way.
	Jumping   bool // Trial is a jump, which comes before the move.
	// Replaying means that the walk is over, and Trial is its end, asked for again.
	Replaying bool
	Kind      int
	// Direction is a slice's line, or a Galilean velocity.
	Direction []float64
	Slice     SliceMove
	Flight    Flight
	Kinds     [moveKinds]MoveTally

	scratch []float64
}

// NewWalker begins a walk of so many moves at a told point above the level.
func NewWalker(plan *WalkPlan, history *sampler.History, start int, level float64, moves int, random sampler.Random) *Walker {
	d := history.Dimensions
	w := &Walker{
		Random: random, Level: level, Start: start, Left: moves,
		Position: slices.Clone(history.Point(start)), Number: start, LogLike: history.Answer(start),
		Trial: make([]float64, d), Direction: make([]float64, d),
	}
	w.Cell = w.cell(plan, w.Position)
	for k := range w.Slice.Turns {
		w.Slice.Turns[k] = w.Random.Stream().IntN(d)
	}
	if plan.Galilean {
		w.Flight.Steps = max(moves/flightsPerWalk, 2)
		for k := whitenedFlight; k < moveKinds; k++ {
			w.Flight.Due[k] = float64(w.Flight.Steps) * w.Random.Stream().Float64()
		}
	}
	return w
}

func (w *Walker) cell(plan *WalkPlan, point []float64) int {
	return plan.cell(point, w.spare())
}

func (w *Walker) spare() []float64 {
	if w.scratch == nil {
		w.scratch = make([]float64, len(w.Position))
	}
	return w.scratch
}

// Next puts the next point to evaluate into Trial, or reports that the walk is over.
func (w *Walker) Next(plan *WalkPlan, history *sampler.History) bool {
	for {
		if !w.Moving {
			if w.QuickLeft == 0 {
				if w.Left <= 0 {
					return false
				}
				w.Jumping = !w.Jumping && w.jump(plan)
				if w.Jumping {
					return true
				}
			}
			if !w.beginFlight(plan) {
				w.beginSlice(plan, history)
			}
		}
		if w.Moving && (w.flying() || w.nextOnSlice(plan)) {
			w.Kinds[w.Kind].Calls++
			return true
		}
	}
}

// Tell takes the value at Trial, and the gradient there or nil. A failed call,
// NaN, counts as outside.
func (w *Walker) Tell(plan *WalkPlan, number int, logLike float64, gradient []float64) {
	inside := logLike > w.Level
	switch {
	case w.Replaying:
		inside = inside && w.Number != w.Start
		if !inside {
			w.Number = w.Start
		}
	case w.Jumping:
	case w.flying():
		inside = w.tellFlight(plan, logLike, gradient)
	default:
		w.tellSlice(inside)
	}
	if !inside {
		return
	}
	if plan.Galilean && !w.Jumping {
		w.Kinds[w.Kind].Progress += plan.progress(w.spare(), w.Position, w.Trial)
	}
	w.Position, w.Trial, w.Number, w.LogLike = w.Trial, w.Position, number, logLike
	if w.Jumping || w.Kind == leap {
		w.Cell = w.cell(plan, w.Position)
	}
}

// jump now and then tries the same place in another mode. Without it the modes'
// shares of the live points would drift at random, until some had none.
func (w *Walker) jump(plan *WalkPlan) bool {
	random := w.Random.Stream()
	if len(plan.Cells) == 1 || random.Float64() >= jumpShare {
		return false
	}
	other := (w.Cell + 1 + random.IntN(len(plan.Cells)-1)) % len(plan.Cells)
	floats.SubTo(w.Trial, w.Position, plan.Cells[w.Cell].Center)
	floats.Add(w.Trial, plan.Cells[other].Center)
	return geometry.Wrap(w.Trial, plan.Periodic) && w.cell(plan, w.Trial) == other
}

// pickKind draws a kind of slice by the plan's shares.
func (w *Walker) pickKind(plan *WalkPlan) {
	pick := w.Random.Stream().Float64()
	for k, share := range plan.Shares[:alongQuick] {
		if share > 0 && pick >= 0 {
			w.Kind, pick = k, pick-share
		}
	}
}
