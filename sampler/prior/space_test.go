package prior

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/nestling/nestling/sampler"
)

func mixed() []Parameter {
	return []Parameter{
		{Name: "phase", Prior: Uniform(0, 8), Periodic: true},
		{Name: "age", Derived: true, Min: new(0.0)},
		{Name: "mass", Value: new(0.06)},
		{Name: "h", Prior: Normal(70, 2), LaTeX: "H_0"},
		{Name: "n", Prior: &Distribution{Name: "randint", Arguments: given{"low": 0, "high": 10}}},
	}
}

func mustSpace(t *testing.T, parameters []Parameter) *Space {
	t.Helper()
	space, err := NewSpace(parameters)
	if err != nil {
		t.Fatal(err)
	}
	return space
}

func wantEqual[T comparable](t *testing.T, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSpaceKeepsFileOrder(t *testing.T) {
	space, point := mustSpace(t, mixed()), []float64{0.25, 0.5, 0.999}
	wantEqual(t, space.Inputs(nil, point), 2, 0.06, 70, 9)
	wantEqual(t, space.Sampled(nil, point), 2, 70, 9)
	wantEqual(t, space.InputNames(), "phase", "mass", "h", "n")
	wantEqual(t, space.SampledNames(), "phase", "h", "n")
	wantEqual(t, space.DerivedNames(), "age")
	wantEqual(t, []int{space.Dimensions(), space.InputCount()}, 3, 4)
	wantEqual(t, space.Axes(), sampler.Axis{Name: "phase", Periodic: true},
		sampler.Axis{Name: "h", OpenBelow: true, OpenAbove: true}, sampler.Axis{Name: "n", Integer: true})
	var bounds []float64
	for _, p := range space.Parameters() {
		lower, upper := p.Bounds()
		bounds = append(bounds, lower, upper)
	}
	wantEqual(t, bounds, 0, 8, 0, math.Inf(1), 0.06, 0.06, math.Inf(-1), math.Inf(1), 0, 9)
}

func TestLogDensity(t *testing.T) {
	space := mustSpace(t, mixed())
	got, want := space.LogDensity([]float64{2, 70, 9}), -math.Log(8*2*math.Sqrt(2*math.Pi)*10)
	if !(math.Abs(got-want) <= 1e-14) {
		t.Errorf("got %v, want %v", got, want)
	}
	for _, outside := range [][]float64{{9, 70, 9}, {2, 70, 10}, {2, 70, 0.5}} {
		if got := space.LogDensity(outside); !math.IsInf(got, -1) {
			t.Errorf("LogDensity(%v) = %v, want -Inf", outside, got)
		}
	}
}

func TestTransformsDoNotAllocate(t *testing.T) {
	for _, r := range references(t) {
		space := mustSpace(t, []Parameter{{Name: "x", Prior: r.Prior}})
		dst, point := make([]float64, 1), []float64{0.7}
		if n := testing.AllocsPerRun(10, func() { space.Inputs(dst, point); space.Sampled(dst, point) }); n != 0 {
			t.Errorf("%v: %v allocations", r.Prior, n)
		}
	}
}

func TestSpaceSurvivesJSON(t *testing.T) {
	space := mustSpace(t, mixed())
	text, err := json.Marshal(space)
	if err != nil {
		t.Fatal(err)
	}
	var loaded Space
	if err := json.Unmarshal(text, &loaded); err != nil {
		t.Fatal(err)
	}
	wantEqual(t, loaded.ChangesFrom(space))
	if err := json.Unmarshal([]byte(`[{"name": "x", "prior": {"dist": "norm", "scale": -1}}]`), &loaded); err == nil {
		t.Error("a negative scale was loaded")
	}
}

func TestChangesFrom(t *testing.T) {
	for _, test := range []struct {
		edit func(p []Parameter)
		want []string
	}{
		{func(p []Parameter) { p[3].LaTeX, p[1].Min = "h", nil }, nil},
		{func(p []Parameter) { p[0].Prior = &Distribution{Name: "uniform", Arguments: given{"scale": 8}} }, nil},
		{func(p []Parameter) { p[1], p[2] = p[2], p[1] }, nil},
		{func(p []Parameter) { p[3].Prior = Normal(70, 3) }, []string{"h was norm(loc=70, scale=2), and is now norm(loc=70, scale=3)"}},
		{func(p []Parameter) { p[0].Periodic = false }, []string{"phase was periodic uniform(min=0, max=8), and is now uniform(min=0, max=8)"}},
		{func(p []Parameter) { p[2].Value = new(0.1) }, []string{"mass was fixed at 0.06, and is now fixed at 0.1"}},
		{func(p []Parameter) { p[2].Value, p[2].Derived = nil, true }, []string{"mass was fixed at 0.06, and is now derived"}},
		{func(p []Parameter) { p[4].Name = "k" }, []string{"n has been removed", "k has been added"}},
		{func(p []Parameter) { p[2], p[3] = p[3], p[2] }, []string{"the order has changed: h now stands where mass did"}},
	} {
		edited := mixed()
		test.edit(edited)
		wantEqual(t, mustSpace(t, edited).ChangesFrom(mustSpace(t, mixed())), test.want...)
	}
}

func TestBadParameters(t *testing.T) {
	flat := Uniform(0, 1)
	for want, parameters := range map[string][]Parameter{
		"no parameter is sampled": {{Name: "x", Value: new(1.0)}},
		"given twice":             {{Name: "x", Prior: flat}, {Name: "x", Derived: true}},
		"exactly one":             {{Name: "x"}},
		"cannot hold spaces":      {{Name: "x y", Prior: flat}},
		"control character":       {{Name: "x", Prior: flat, LaTeX: "\theta"}},
		"two ends":                {{Name: "x", Prior: Normal(0, 1), Periodic: true}},
		"inside prior":            {{Name: "x", Prior: flat, Min: new(0.5)}},
		"not a finite":            {{Name: "x", Value: new(math.NaN())}},
	} {
		if _, err := NewSpace(parameters); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want %q", err, want)
		}
	}
}
