package symmetry

import (
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/sampler"
)

// The evidence is multiplied by the number of orders, which is right only if exactly one of them holds.
func TestEveryOrderOfAPointIsArrangedIntoTheSameOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	draw := func(scale float64) (point []float64) {
		for range 9 {
			point = append(point, scale*random.Float64())
		}
		return point
	}
	components := Components{{1, 5}, {2, 6}, {3, 7}, {4, 8}}
	for trial := range 200 {
		center, widths := draw(1), draw(0.1)
		if trial%2 == 0 { // Two places are alike.
			center[2], center[6], widths[2], widths[6] = center[1], center[5], widths[1], widths[5]
		}
		axes := make([]sampler.Axis, 9)
		axes[5].Periodic = trial%3 == 0
		order := (&Trial{Axes: axes, Groups: []Components{components}}).Order(center, widths)
		point := draw(1)
		order.Arrange(point)
		other := components.Shuffled(point, random)
		if !order.Holds(point) || order.Holds(other) {
			t.Fatalf("%v should hold, and %v not", point, other)
		}
		if order.Arrange(other); !slices.Equal(point, other) {
			t.Fatalf("%v became %v", point, other)
		}
	}
}

func TestComponentsAreFoundInEitherLayoutOrByName(t *testing.T) {
	for _, want := range []Components{{{1, 2}, {3, 4}, {5, 6}}, {{0, 3}, {1, 4}, {2, 5}}, {{0, 1}, {3, 2}, {6, 4}}} {
		trial := Trial{Axes: make([]sampler.Axis, 7), Point: []float64{0.1, 0.2, 0.3, 0.45, 0.6, 0.72, 0.9}, Widths: slices.Repeat([]float64{0.01}, 7)}
		for j, name := range []string{"h1", "c1", "c2", "h2", "c3", "floor", "h3"} {
			trial.Axes[j].Name = name
		}
		run(&trial, func(u []float64) (logLike float64) {
			for _, c := range want {
				logLike -= 100 * u[c[0]] * u[c[1]] * u[c[1]]
			}
			return logLike
		})
		if len(trial.Groups) != 1 || !slices.EqualFunc(trial.Groups[0], want, slices.Equal) {
			t.Errorf("groups = %v, want %v", trial.Groups, want)
		}
	}
}

// Beside a thin ridge ln L is so large that the other parameters are lost in its rounding.
func TestAThinRidgeDoesNotMakeOtherParametersSeemAlike(t *testing.T) {
	for _, declared := range [][]Components{nil, {{{2}, {3}, {4}}}} {
		peak := []float64{0.5, 0.5, 0.2, 0.4, 0.7}
		trial := Trial{Axes: make([]sampler.Axis, 5), Declared: declared, Point: slices.Clone(peak), Widths: slices.Repeat([]float64{0.01}, 5)}
		run(&trial, func(u []float64) float64 { return -1e22*(u[0]-u[1])*(u[0]-u[1]) - 50*floats.Distance(u, peak, 2) })
		if len(trial.Groups) > 0 || (trial.Refuted != "") != (declared != nil) {
			t.Errorf("groups = %v; refuted: %q", trial.Groups, trial.Refuted)
		}
	}
}

func run(trial *Trial, logLike func(u []float64) float64) {
	history, random := &sampler.History{Dimensions: len(trial.Axes)}, rand.New(rand.NewPCG(1, 1))
	for points := trial.Next(history, random); points != nil; points = trial.Next(history, random) {
		for _, u := range points {
			history.Points, history.LogLikes = append(history.Points, u...), append(history.LogLikes, logLike(u))
		}
	}
}
