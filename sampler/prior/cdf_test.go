package prior

import (
	"math"
	"testing"

	"pgregory.net/rapid"
)

func TestCDFAgreesWithScipy(t *testing.T) {
	for _, want := range references(t) {
		l := mustLaw(t, want.Prior)
		for _, point := range want.Points {
			// Rounding of the value itself leaves this much of the cube open.
			step := 1e-11 * max(math.Abs(point.X), math.Abs(l.loc))
			below, above := l.cdf(max(point.X-step, l.lower)), l.cdf(min(point.X+step, l.upper))
			if want.Prior.Name == "randint" {
				if got := l.quantile(l.cdf(point.X)); got != point.X {
					t.Errorf("%v: %v came back as %v", want.Prior, point.X, got)
				}
			} else if point.X > l.least && !(below <= point.U*(1+1e-9) && above >= point.U*(1-1e-9)) {
				t.Errorf("%v: cdf(%v) = %v, want %v", want.Prior, point.X, l.cdf(point.X), point.U)
			}
		}
	}
}

func TestCDFStaysInsideTheCube(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := drawDistribution(t)
		l := mustLaw(t, d)
		x := min(max(rapid.Float64().Draw(t, "x"), l.lower), l.upper)
		if u := l.cdf(x); !(u > 0 && u < 1) {
			t.Fatalf("%v: cdf(%v) = %v", d, x, u)
		}
	})
}

func TestUnitCubeWrapsAndRefuses(t *testing.T) {
	space, err := NewSpace([]Parameter{
		{Name: "x", Prior: Uniform(0, 4)}, {Name: "phase", Prior: Uniform(0, 360), Periodic: true},
		{Name: "n", Prior: &Distribution{Name: "randint", Arguments: given{"low": 0, "high": 2}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	if u, inside := space.UnitCube(nil, []float64{1, -90, 1}); !inside || u[0] != 0.25 || u[1] != 0.75 || u[2] != 0.75 {
		t.Errorf("got %v, inside = %v", u, inside)
	}
	for _, outside := range [][]float64{{5, 0, 0}, {math.NaN(), 0, 0}, {1, math.Inf(1), 0}, {1, 0, 0.5}} {
		if _, inside := space.UnitCube(nil, outside); inside {
			t.Errorf("%v is inside", outside)
		}
	}
}
