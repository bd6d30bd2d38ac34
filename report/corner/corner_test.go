package corner

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/nestling/nestling/report/posterior"
	"github.com/nestling/nestling/sampler"
)

type draw func(*rand.Rand) (x, y float64)

// figureOf plots n draws in the unit square, as a single mode.
func figureOf(t *testing.T, n int, periodic bool, next draw) *Figure {
	t.Helper()
	random := rand.New(rand.NewPCG(1, 1))
	rows, result := make([][2]float64, n), &sampler.Result{Modes: make([]sampler.Mode, 1)}
	for i := range rows {
		rows[i][0], rows[i][1] = next(random)
		result.Samples = append(result.Samples, sampler.Sample{Number: i, LogWeight: -math.Log(float64(n))})
	}
	f, err := New(&posterior.Source{
		Columns: []posterior.Column{{Name: "x", Max: 1, Periodic: periodic}, {Name: "y", Max: 1}},
		Result:  result, LogLikes: make([]float64, n),
		Row: func(dst []float64, number int) { copy(dst, rows[number][:]) },
	}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// winding counts the turns of the outlines around a position.
func (s shape) winding(x, y float64) (turns int) {
	for _, outline := range s {
		for i, a := range outline {
			b := outline[(i+1)%len(outline)]
			if (a.y <= y) != (b.y <= y) && a.x+(y-a.y)/(b.y-a.y)*(b.x-a.x) > x {
				turns += int(math.Copysign(1, b.y-a.y))
			}
		}
	}
	return turns
}

func (f *Figure) covers(level int, x, y float64) bool {
	return f.regions[pair{0, 1}][level].winding(f.axes[0].position(x), f.axes[1].position(y)) != 0
}

func TestContoursHoldTheirShareAndKeepTheShape(t *testing.T) {
	const n = 3000
	for _, test := range []struct {
		name            string
		periodic        bool
		next            draw
		inside, outside [2]float64 // Of the 95% region.
	}{
		{"thin and tilted", false, func(r *rand.Rand) (float64, float64) {
			x := 0.5 + 0.1*r.NormFloat64()
			return x, x + 0.01*r.NormFloat64()
		}, [2]float64{0.68, 0.68}, [2]float64{0.5, 0.535}},
		{"ring", false, func(r *rand.Rand) (float64, float64) {
			sin, cos := math.Sincos(2 * math.Pi * r.Float64())
			radius := 0.3 + 0.015*r.NormFloat64()
			return 0.5 + radius*cos, 0.5 + radius*sin
		}, [2]float64{0.8, 0.5}, [2]float64{0.74, 0.5}},
		{"lattice of peaks", false, func(r *rand.Rand) (float64, float64) {
			return 0.2*float64(1+r.IntN(4)) + 0.012*r.NormFloat64(), 0.2*float64(1+r.IntN(4)) + 0.012*r.NormFloat64()
		}, [2]float64{0.4, 0.6}, [2]float64{0.45, 0.6}},
		{"peak in a corner", false, func(r *rand.Rand) (float64, float64) {
			return r.ExpFloat64() / 200, 1 - r.ExpFloat64()/200
		}, [2]float64{1e-6, 1 - 1e-6}, [2]float64{0.02, 0.98}},
		{"across the seam", true, func(r *rand.Rand) (float64, float64) {
			return posterior.Wrap(0.02*r.NormFloat64(), 0, 1), 0.5 + 1e-10*r.NormFloat64()
		}, [2]float64{0.97, 0.5}, [2]float64{0.06, 0.5}},
	} {
		f := figureOf(t, n, test.periodic, test.next)
		random := rand.New(rand.NewPCG(2, 2))
		for level, share := range shares {
			held := 0.0
			for range n {
				if x, y := test.next(random); f.covers(level, x, y) {
					held += 1.0 / n
				}
			}
			// Both the plotted and the fresh draws add counting noise.
			if tolerance := 4 * math.Sqrt(2*share*(1-share)/n); math.Abs(held-share) > tolerance {
				t.Errorf("%s: the %g contour holds %.3f of fresh draws", test.name, share, held)
			}
		}
		if !f.covers(0, test.inside[0], test.inside[1]) || f.covers(0, test.outside[0], test.outside[1]) {
			t.Errorf("%s: the 95%% region should cover %v and not %v", test.name, test.inside, test.outside)
		}
	}
}

func TestMarginalsKeepTheirEdges(t *testing.T) {
	// x meets the prior's edge at its peak, and y ends in cliffs inside the prior.
	f := figureOf(t, 5000, false, func(r *rand.Rand) (float64, float64) { return r.ExpFloat64() / 50, 0.4 + 0.2*r.Float64() })
	if height := f.curves[0][0].y; height < 0.95 {
		t.Errorf("height at the edge = %.2f, want the peak", height)
	}
	for _, v := range f.curves[1] {
		y := f.axes[1].start + v.x*(f.axes[1].end-f.axes[1].start)
		if distance := math.Abs(y - 0.5); distance < 0.098 && v.y < 0.8 || distance > 0.102 && v.y > 0 {
			t.Fatalf("height at %.4f = %.2f, want a box from 0.4 to 0.6", y, v.y)
		}
	}
}

func TestContoursEncloseExactlyTheHighCorners(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const side = 7
		g := &grid{side, side, rapid.SliceOfN(rapid.SampledFrom([]float64{0, 0.2, 0.9, 3}), side*side, side*side).Draw(t, "values")}
		region := shape(g.contours(0.5))
		for k, value := range g.values {
			nudged := func(i int) float64 { return 1e-6 + float64(i)/(side-1)*(1-2e-6) }
			if turns := region.winding(nudged(k%side), nudged(k/side)); turns != int(min(value/0.5, 1)) {
				t.Fatalf("corner %d, of value %g, has winding number %d", k, value, turns)
			}
		}
	})
}

func TestTicksAreFewShortAndDistinct(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		width := math.Pow(10, rapid.Float64Range(-150, 150).Draw(t, "log width"))
		start := width * rapid.Float64Range(-1e12, 1e12).Draw(t, "start")
		ticks, _ := (&axis{label: "x", start: start, end: start + width}).ticks()
		if len(ticks) < 2 || len(ticks) > 6 {
			t.Fatalf("ticks = %v", ticks)
		}
		last := math.Inf(-1)
		for _, tick := range ticks {
			value, err := strconv.ParseFloat(tick.label, 64)
			if err != nil || value <= last || len(tick.label) > 8 || math.Abs(tick.position-0.5) > 0.501 {
				t.Fatalf("ticks = %v", ticks)
			}
			last = value
		}
	})
}

func TestANarrowAxisMovesItsDigitsToTheLabel(t *testing.T) {
	ticks, label := (&axis{label: "x", start: 0.2 - 3e-10, end: 0.2 + 3e-10}).ticks()
	if label != `(x - 0.2)\,/\,10^{-10}` || ticks[0].label != "-2" || math.Abs(ticks[0].position-1.0/6) > 1e-3 {
		t.Errorf("label %q, ticks %v", label, ticks)
	}
}
