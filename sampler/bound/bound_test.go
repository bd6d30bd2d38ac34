package bound_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler/bound"
	"github.com/nestling/nestling/sampler/modes"
)

func ball(radius float64, periodic []int, center ...float64) bound.Ellipsoid {
	d := len(center)
	factor := make([]float64, d*d)
	for j := range d {
		factor[j*d+j] = radius
	}
	return bound.NewEllipsoid(center, factor, periodic)
}

func randomEllipsoid(random *rand.Rand, d int) bound.Ellipsoid {
	center, factor := make([]float64, d), make([]float64, d*d)
	for i := range d {
		center[i] = 0.5
		for j := range i {
			factor[i*d+j] = 0.01 * random.NormFloat64()
		}
		factor[i*d+i] = 0.01 * math.Exp(random.NormFloat64()/2)
	}
	return bound.NewEllipsoid(center, factor, nil)
}

// support is the point of an ellipsoid, less its center, that is farthest along a direction.
func support(e *bound.Ellipsoid, direction []float64) []float64 {
	point := linalg.MulTransposed(e.Factor, direction)
	length := math.Sqrt(linalg.Dot(point, point))
	for j := range point {
		point[j] /= length
	}
	linalg.MulLower(e.Factor, point)
	return point
}

func TestOverlapIsExactAtTangency(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		d := rapid.IntRange(1, 8).Draw(t, "dimensions")
		a, b := randomEllipsoid(random, d), randomEllipsoid(random, d)
		direction := make([]float64, d)
		for j := range direction {
			direction[j] = random.NormFloat64()
		}
		// At this offset the two touch, on a plane across the direction.
		offset := support(&a, direction)
		linalg.AddScaled(offset, 1, support(&b, direction))
		for _, scale := range []float64{1 - 1e-5, 1 + 1e-5} {
			copy(b.Center, a.Center)
			linalg.AddScaled(b.Center, scale, offset)
			if bound.Overlap(&a, &b) != (scale < 1) || bound.Overlap(&b, &a) != (scale < 1) {
				t.Fatalf("wrong answer at %v times the touching offset", scale)
			}
		}
	})
}

func TestConnectFollowsChainsAcrossTheSeam(t *testing.T) {
	periodic := []int{0}
	got := modes.Connect([]bound.Ellipsoid{
		ball(0.05, periodic, 0.02, 0.5), ball(0.05, periodic, 0.5, 0.5), ball(0.05, periodic, 0.88, 0.5), ball(0.05, periodic, 0.96, 0.5),
	})
	if want := []int{0, 1, 0, 0}; !slices.Equal(got, want) {
		t.Errorf("labels = %v, want %v", got, want)
	}
}

func TestUnionDrawsUniformlyAndKnowsItsVolume(t *testing.T) {
	const r = 0.1
	disc, lens := math.Pi*r*r, r*r*(2*math.Pi/3-math.Sqrt(3)/2)
	for _, test := range []struct {
		name         string
		ellipsoids   []bound.Ellipsoid
		area, shared float64
	}{
		{"cut by a wall", []bound.Ellipsoid{ball(r, nil, 0.5, 0.5), ball(r, nil, 0.6, 0.5), ball(r, nil, 0, 0.2)}, 2.5*disc - lens, lens},
		{"from the box", []bound.Ellipsoid{ball(r, nil, 0.5, 0.5), ball(r, nil, 0.6, 0.5)}, 2*disc - lens, lens},
		{"across the seam", []bound.Ellipsoid{ball(r, []int{0}, 0.97, 0.5), ball(r, []int{0}, 0.07, 0.5)}, 2*disc - lens, lens},
	} {
		union, random := bound.NewUnion(test.ellipsoids), rand.New(rand.NewPCG(1, 1))
		var scratch bound.Scratch
		var draws []float64
		shared := 0.0
		for union.Hits < 100_000 {
			draws = union.Draw(draws, random, &scratch)
			for point := range slices.Chunk(draws, 2) {
				if test.ellipsoids[0].Distance(point) <= 1 && test.ellipsoids[1].Distance(point) <= 1 {
					shared++
				}
			}
		}
		n := float64(union.Hits)
		if want := n * test.shared / test.area; !(math.Abs(shared-want) < 4*math.Sqrt(want)) {
			t.Errorf("%s: %v draws in the overlap, want %.0f", test.name, shared, want)
		}
		if got := union.LogVolume() - math.Log(test.area); !(math.Abs(got) < 4/math.Sqrt(n)) {
			t.Errorf("%s: the log-volume is off by %v", test.name, got)
		}
	}
}

func TestDrawDoesNotAllocate(t *testing.T) {
	union, random := bound.NewUnion([]bound.Ellipsoid{ball(0.1, nil, 0.2, 0.2), ball(0.1, nil, 0.7, 0.7)}), rand.New(rand.NewPCG(1, 1))
	var scratch bound.Scratch
	draws := union.Draw(nil, random, &scratch)
	if count := testing.AllocsPerRun(100, func() { draws = union.Draw(draws, random, &scratch) }); count > 0 {
		t.Errorf("%v allocations a block", count)
	}
}

func drawFrom(shapes []bound.Ellipsoid, count int, random *rand.Rand) *linalg.Points {
	point := make([]float64, len(shapes[0].Center))
	points := linalg.NewPoints(len(point), count)
	for i := 0; i < count; {
		if shapes[i%len(shapes)].Draw(point, random) {
			points.Set(i, point)
			i++
		}
	}
	return points
}

func TestBoundHoldsPointsThatItWasNotFittedTo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		d := rapid.IntRange(1, 12).Draw(t, "dimensions")
		shapes := []bound.Ellipsoid{randomEllipsoid(random, d), randomEllipsoid(random, d)}
		shapes[0].Center[0], shapes[1].Center[0] = 0.2, 0.8
		fitter := bound.Fitter{LogPointVolume: min(shapes[0].LogVolume, shapes[1].LogVolume) - math.Log(200)}
		union := bound.NewUnion(fitter.Decompose(bound.Cloud{Points: drawFrom(shapes, 400, random), Core: 400}, nil))
		if chains := slices.Compact(modes.Connect(union.Ellipsoids)); len(chains) != 2 {
			t.Fatalf("%d chains of ellipsoids, want 2", len(chains))
		}
		missed := 0
		for _, count := range union.Count(drawFrom(shapes, 2000, random), new(bound.Scratch)) {
			missed += 1 - min(count, 1)
		}
		if missed > 40 {
			t.Fatalf("the bound misses %d of 2000 fresh points", missed)
		}
	})
}

func TestFlatAxesAreLeftFree(t *testing.T) {
	const d = 30
	factor := make([]float64, d*d)
	factor[0] = 0.01
	slab := bound.NewEllipsoid(slices.Repeat([]float64{0.5}, d), factor, nil)
	fitter := bound.Fitter{LogPointVolume: logspace.Zero}
	got := fitter.Enclose(bound.Cloud{Points: drawFrom([]bound.Ellipsoid{slab}, 1000, rand.New(rand.NewPCG(1, 1))), Core: 1000}, nil)
	bounded := floats.Count(func(entry float64) bool { return entry != 0 }, got.Factor)
	if excess := got.LogVolume - slab.LogVolume; bounded != 1 || excess < 0 || excess > 0.3 {
		t.Errorf("%d bounded axes and an excess log-volume of %v, want 1 and a small margin", bounded, excess)
	}
}
