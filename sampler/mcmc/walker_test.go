package mcmc

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/bound"
)

// crescents is above zero on a curved, lopsided region in two pieces, which the
// walls cut and which wraps around the last axis.
func crescents(u []float64) float64 {
	bend := u[1] - 0.1 - 3*(u[0]-0.2)*(u[0]-0.2)
	wave := 0.3 * (1 - math.Cos(2*math.Pi*(u[2]-0.05)))
	return max(1-(u[0]-0.1)*(u[0]-0.1)/0.12-bend*bend/0.03, 0.5-math.Hypot(u[0]-0.8, u[1]-0.9)/0.35) - wave
}

func drawInside(random *rand.Rand) []float64 {
	for {
		if u := []float64{random.Float64(), random.Float64(), random.Float64()}; crescents(u) > 0 {
			return u
		}
	}
}

// crookedPlan has cells that fit the region badly, which must cost only speed.
func crookedPlan(galilean bool, history *sampler.History, random *rand.Rand) WalkPlan {
	var members []int
	for number := range 10 {
		u := drawInside(random)
		history.Points, history.LogLikes = append(history.Points, u...), append(history.LogLikes, crescents(u))
		members = append(members, number)
	}
	periodic := []int{2}
	left := bound.NewEllipsoid([]float64{0.2, 0.2, 0.1}, []float64{0.4, 0, 0, 0.2, 0.3, 0, -0.1, 0.1, 0.6}, periodic)
	right := bound.NewEllipsoid([]float64{0.7, 0.8, 0.5}, []float64{0.2, 0, 0, -0.1, 0.3, 0, 0, 0, 0}, periodic)
	plan := NewWalkPlan(galilean, 3, periodic)
	if galilean {
		plan.Scales[whitenedFlight], plan.Scales[scaledFlight] = 0.3, 0.3
		plan.Shares[whitenedFlight], plan.Shares[scaledFlight], plan.Steepness = 0.4, 0.4, []float64{1, 9, 2}
	}
	return plan.WithCells([]Cell{NewCell(&left, members, nil), NewCell(&right, members, nil)})
}

func startAt(plan *WalkPlan, history *sampler.History, u []float64, moves int, seed uint64) *Walker {
	history.Points, history.LogLikes = append(history.Points, u...), append(history.LogLikes, crescents(u))
	return NewWalker(plan, history, history.Told()-1, 0, moves, sampler.NewRandom(seed, 0))
}

func finish(plan *WalkPlan, history *sampler.History, w *Walker) {
	for w.Next(plan, history) {
		w.Tell(plan, -1, crescents(w.Trial), nil)
	}
}

func TestFlightsAreReversible(t *testing.T) {
	history, random := &sampler.History{Dimensions: 3}, rand.New(rand.NewPCG(1, 1))
	plan := crookedPlan(true, history, random)
	landed := 0
	for i := range 6000 {
		start := drawInside(random)
		velocity := []float64{0.05 * random.NormFloat64(), 0.05 * random.NormFloat64(), 0.05 * random.NormFloat64()}
		w := startAt(&plan, history, start, 0, 1)
		w.Kind = []int{whitenedFlight, scaledFlight}[i%2]
		copy(w.Direction, velocity)
		fly := func() {
			w.takeOff(&plan)
			for w.Next(&plan, history) {
				var gradient []float64
				if i%3 == 0 { // Any function of the place will do.
					gradient = []float64{math.Sin(2 * math.Pi * w.Trial[0]), math.Cos(2 * math.Pi * w.Trial[1]), 1}
				}
				w.Tell(&plan, -1, crescents(w.Trial), gradient)
			}
			floats.Scale(-1, w.Direction)
		}
		if fly(); slices.Equal(w.Position, start) {
			continue
		}
		landed++
		fly()
		miss := floats.Norm(geometry.Offset(make([]float64, 3), start, w.Position, plan.Periodic), 2) + floats.Distance(w.Direction, velocity, 2)
		if !(miss < 1e-8) {
			t.Fatalf("from %v at %v, there and back ends at %v at %v", start, velocity, w.Position, w.Direction)
		}
	}
	if landed < 2000 {
		t.Errorf("only %d flights ended inside", landed)
	}
}

func TestWalksLeaveAUniformDistributionUniform(t *testing.T) {
	const walks, bins = 20_000, 5 * 5 * 3 * 2
	bin := func(u []float64) int {
		return ((int(5*u[0])*5+int(5*u[1]))*3+int(3*u[2]))*2 + min(int(crescents(u)/0.2), 1)
	}
	for name, galilean := range map[string]bool{"slice": false, "galilean": true} {
		history, random := &sampler.History{Dimensions: 3}, rand.New(rand.NewPCG(1, 1))
		plan := crookedPlan(galilean, history, random)
		var ends, fresh [bins]float64
		left := 0
		for seed := range uint64(walks) {
			start := drawInside(random)
			w := startAt(&plan, history, start, 12, seed)
			finish(&plan, history, w)
			ends[bin(w.Position)]++
			fresh[bin(drawInside(random))]++
			if bin(w.Position) != bin(start) {
				left++
			}
		}
		var chiSquared, degrees float64
		for k := range bins {
			if sum := ends[k] + fresh[k]; sum >= 20 {
				chiSquared, degrees = chiSquared+(ends[k]-fresh[k])*(ends[k]-fresh[k])/sum, degrees+1
			}
		}
		if !(chiSquared < degrees+4*math.Sqrt(2*degrees)) || left < walks/2 {
			t.Errorf("%s: chi-squared is %.0f over %.0f bins, and %d walks left their bin", name, chiSquared, degrees, left)
		}
	}
}
