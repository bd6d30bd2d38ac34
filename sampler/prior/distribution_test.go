package prior

import (
	"encoding/json"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

type given = map[string]float64

type reference struct {
	Prior  *Distribution
	Bounds [2]*float64
	Points []struct {
		U, X float64
		Log  *float64
	}
}

func references(t testing.TB) []reference {
	t.Helper()
	text, err := os.ReadFile("testdata/reference.json")
	if err != nil {
		t.Fatal(err)
	}
	var all []reference
	if err := json.Unmarshal(text, &all); err != nil {
		t.Fatal(err)
	}
	return all
}

func mustLaw(t rapid.TB, d *Distribution) law {
	t.Helper()
	l, err := d.law()
	if err != nil {
		t.Fatalf("%v: %v", d, err)
	}
	return l
}

func TestAgreesWithScipy(t *testing.T) {
	checked := map[string]bool{}
	for _, want := range references(t) {
		checked[want.Prior.Name] = true
		l := mustLaw(t, want.Prior)
		for i, got := range []float64{l.lower, l.upper} {
			if bound := want.Bounds[i]; (bound == nil) != math.IsInf(got, 0) || (bound != nil && *bound != got) {
				t.Errorf("%v: wrong bound %v", want.Prior, got)
			}
		}
		for _, point := range want.Points {
			if got := l.quantile(point.U); !(math.Abs(got-point.X) <= 1e-11*math.Abs(point.X)) {
				t.Errorf("%v: quantile(%v) = %v, want %v", want.Prior, point.U, got, point.X)
			}
			if got := l.logDensity(point.X); point.Log != nil && !(math.Abs(got-*point.Log) <= 1e-9) {
				t.Errorf("%v: logDensity(%v) = %v, want %v", want.Prior, point.X, got, *point.Log)
			}
		}
	}
	for name := range families {
		if !checked[name] {
			t.Errorf("no reference values for %s", name)
		}
	}
}

// These need more relative accuracy than scipy's own formulas keep.
func TestLimitingForms(t *testing.T) {
	for _, test := range []struct {
		prior   Distribution
		u, want float64
	}{
		{Distribution{Name: "halfnorm", Arguments: nil}, 1e-200, 1e-200 * math.Sqrt(math.Pi/2)},
		{Distribution{Name: "truncnorm", Arguments: given{"min": 0}}, 1e-200, 1e-200 * math.Sqrt(math.Pi/2)},
		// A cut a million deviations from the mean leaves an exponential.
		{Distribution{Name: "truncnorm", Arguments: given{"min": 0, "loc": -1e6}}, 0.5, math.Ln2 / 1e6},
		{Distribution{Name: "truncnorm", Arguments: given{"max": 0, "loc": 1e6}}, 1e-100, -100 * math.Ln10 / 1e6},
		// A very wide normal is flat between its cuts.
		{Distribution{Name: "truncnorm", Arguments: given{"min": -1, "max": 3, "scale": 1e20}}, 0.125, -0.5},
		{Distribution{Name: "beta", Arguments: given{"a": 0.01, "b": 1}}, 0.6, math.Pow(0.6, 100)},
		{Distribution{Name: "beta", Arguments: given{"a": 2, "b": 3000}}, 1e-200, math.Sqrt(2e-200 / (3000 * 3001))},
		{Distribution{Name: "loguniform", Arguments: given{"min": 1e-300, "max": 1e300}}, 0.75, 1e150},
		{Distribution{Name: "sine"}, 1e-200, 2e-100},
		{Distribution{Name: "cosine", Arguments: given{"min": 0, "max": math.Pi / 6}}, 0.3, math.Asin(0.15)},
		{Distribution{Name: "t", Arguments: given{"df": 1}}, 1e-100, -1e100 / math.Pi},
		{Distribution{Name: "t", Arguments: given{"df": 1}}, 0.5 + 0x1p-40, math.Pi * 0x1p-40},
		{Distribution{Name: "invgamma", Arguments: given{"a": 1}}, 1e-250, 1 / (250 * math.Ln10)},
		// This mass is from scipy.integrate.quad.
		{Distribution{Name: "vonmises", Arguments: given{"kappa": 2000}}, 4.821759410760017e-41, -0.3},
	} {
		l := mustLaw(t, &test.prior)
		if got := l.quantile(test.u); !(math.Abs(got/test.want-1) <= 1e-9) {
			t.Errorf("%v: quantile(%v) = %v, want %v", &test.prior, test.u, got, test.want)
		}
	}
}

func drawDistribution(t *rapid.T) *Distribution {
	power := func(label string, least, most float64) float64 {
		return math.Pow(10, rapid.Float64Range(least, most).Draw(t, label))
	}
	d := &Distribution{Name: rapid.SampledFrom(slices.Sorted(maps.Keys(families))).Draw(t, "dist"), Arguments: given{
		"loc": rapid.Float64Range(-10, 10).Draw(t, "loc"), "scale": power("scale", -3, 100),
	}}
	switch g := d.Arguments; d.Name {
	case "t":
		g["df"] = power("df", -2, 5.99)
	case "vonmises":
		g["kappa"] = power("kappa", -3.9, 5.99)
	case "powerlaw":
		d.Arguments = given{"alpha": rapid.Float64Range(-30, 30).Draw(t, "alpha"), "min": power("min", -20, 0), "max": power("max", 0.1, 20)}
	case "sine", "cosine":
		d.Arguments = given{"min": rapid.Float64Range(0, 1.5).Draw(t, "min")}
	case "table":
		d.Lists = map[string][]float64{"x": {-1, 0, 1, 2, 5}, "pdf": {0, power("pdf", -10, 10), 0, 0, 1}}
	case "gamma", "invgamma":
		g["a"] = power("a", -2, 5.99)
	case "beta":
		g["a"], g["b"] = power("a", -2, 5.99), power("b", -2, 5.99)
	case "lognorm":
		g["s"] = power("s", -3, 3)
	case "loguniform":
		g["a"], g["b"] = power("a", -200, 0), power("b", 0.1, 200)
	case "truncnorm":
		g["a"] = rapid.Float64Range(-100, 100).Draw(t, "a")
		g["b"] = g["a"] + power("width", -6, 3)
	case "randint":
		d.Arguments = given{"low": -1, "high": math.Ceil(power("high", 0, 15))}
	}
	return d
}

func TestQuantilesAreFiniteBoundedAndOrdered(t *testing.T) {
	unit := rapid.OneOf(rapid.Float64Range(0, 1), rapid.Map(rapid.Float64Range(0, 1), func(u float64) float64 { return 1 - u }))
	rapid.Check(t, func(t *rapid.T) {
		d := drawDistribution(t)
		l := mustLaw(t, d)
		for range 20 {
			u, v := unit.Draw(t, "u"), unit.Draw(t, "v")
			x, y := l.quantile(min(u, v)), l.quantile(max(u, v))
			if !finite(x) || !finite(y) || x < l.lower || y > l.upper || x-y > 1e-9*(math.Abs(x)+math.Abs(l.loc)) {
				t.Fatalf("%v: quantiles of %v and %v are %v and %v", d, u, v, x, y)
			}
			if density := l.logDensity(x); !finite(density) {
				t.Fatalf("%v: logDensity(%v) = %v", d, x, density)
			}
		}
	})
}

func TestBadDistributions(t *testing.T) {
	for _, test := range []struct {
		prior Distribution
		want  string
	}{
		{Distribution{Name: "weibull", Arguments: nil}, "unknown dist"},
		{Distribution{Name: "norm", Arguments: given{"min": 0}}, "takes loc, scale"},
		{Distribution{Name: "norm", Arguments: given{"scale": 0}}, "scale must be greater than 0"},
		{Distribution{Name: "norm", Arguments: given{"loc": math.NaN()}}, "finite"},
		{Distribution{Name: "norm", Arguments: given{"loc": 1, "scale": 1e-20}}, "too narrow"},
		{Distribution{Name: "uniform", Arguments: nil}, "unbounded"},
		{Distribution{Name: "uniform", Arguments: given{"min": 0}}, "max is missing"},
		{Distribution{Name: "uniform", Arguments: given{"min": 0, "max": 1, "loc": 0}}, "not both"},
		{*Uniform(-1e308, 1e308), "too wide"},
		{*Uniform(1, 1), "less than max"},
		{Distribution{Name: "loguniform", Arguments: given{"min": 0, "max": 1}}, "min must be greater than 0"},
		{Distribution{Name: "loguniform", Arguments: given{"a": 1, "max": 2}}, "not both"},
		{Distribution{Name: "lognorm", Arguments: nil}, "s is missing"},
		{Distribution{Name: "gamma", Arguments: given{"a": -1}}, "a must be from"},
		{Distribution{Name: "beta", Arguments: given{"a": 1}}, "b is missing"},
		{Distribution{Name: "truncnorm", Arguments: nil}, "cuts"},
		{Distribution{Name: "truncnorm", Arguments: given{"a": 0, "max": 1}}, "cuts"},
		{Distribution{Name: "truncnorm", Arguments: given{"a": 2, "b": 1}}, "less than b"},
		{Distribution{Name: "truncnorm", Arguments: given{"a": 1e300, "scale": 1e300}}, "double precision"},
		{Distribution{Name: "randint", Arguments: given{"low": 0.5, "high": 3}}, "whole number"},
		{Distribution{Name: "randint", Arguments: given{"low": 0, "high": 1}}, "high is excluded"},
	} {
		if err := test.prior.Validate(); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%v: error %v, want %q", &test.prior, err, test.want)
		}
	}
}

func BenchmarkQuantile(b *testing.B) {
	for _, r := range references(b) {
		l := mustLaw(b, r.Prior)
		b.Run(r.Prior.String(), func(b *testing.B) {
			for u := 0.5; b.Loop(); u = math.Mod(u+math.Phi, 1) {
				l.quantile(u)
			}
		})
	}
}
