package prior

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"
)

// declare reads lines of a name and a prior's JSON. A name such as x:3 is a vector, and x<3 a sorted one.
func declare(t testing.TB, lines ...string) (parameters []Parameter) {
	t.Helper()
	for _, line := range lines {
		name, text, _ := strings.Cut(line, " ")
		p := Parameter{Name: name, Sorted: strings.Contains(name, "<")}
		var into any = &p.Prior
		if !strings.HasPrefix(text, "{") {
			into = &p.Value
		}
		if err := json.Unmarshal([]byte(text), into); err != nil {
			t.Fatal(line, err)
		}
		switch i := strings.IndexAny(name, ":<_"); {
		case i < 0:
			parameters = append(parameters, p)
		case name[i] == '_':
			p.Name = name[:i]
			parameters = append(parameters, p.Element(int(name[i+1]-'0')))
		default:
			p.Name = name[:i]
			parameters = append(parameters, p.Elements(int(name[i+1]-'0'))...)
		}
	}
	return parameters
}

// The parents come last, so that the order of the maps is not that of the file.
var parents = []string{
	`c 2.5`, `mu {"dist":"norm","loc":"top"}`, `tau {"dist":"lognorm","s":0.5}`, `top {"dist":"uniform","min":-1,"max":1}`,
	`lo {"dist":"uniform","min":0.5,"max":1}`, `hi {"dist":"uniform","min":2,"max":4}`,
}

var children = [][]string{
	{`x:3 {"dist":"norm","loc":"mu","scale":"tau"}`},
	{`x {"dist":"norm","loc":"tau","scale":"tau"}`, `y {"dist":"halfcauchy","loc":"x","scale":"c"}`},
	{`x {"dist":"uniform","min":"lo","max":"hi"}`, `y {"dist":"uniform","loc":"mu","scale":"tau"}`},
	{`x {"dist":"truncnorm","min":"lo","max":"hi","loc":"mu","scale":"tau"}`},
	{`x {"dist":"truncnorm","min":0,"loc":"mu","scale":"tau"}`, `y {"dist":"truncnorm","a":1,"b":2,"loc":"mu","scale":"tau"}`},
	{`x {"dist":"loguniform","min":"lo","max":"hi"}`, `y {"dist":"powerlaw","alpha":"mu","min":"lo","max":"hi"}`},
	{`x {"dist":"beta","a":"hi","b":"tau","min":"top","max":"hi"}`, `y {"dist":"gamma","a":"hi","scale":"tau","loc":1}`},
	{`x {"dist":"t","df":"hi","loc":"mu","scale":"tau"}`, `y {"dist":"invgamma","a":"hi","scale":"tau"}`},
	{`x {"dist":"lognorm","s":"lo","scale":"tau"}`, `y {"dist":"vonmises","kappa":"hi","loc":"mu"}`, `z {"dist":"rayleigh","scale":"tau"}`},
	{`x {"dist":"table","x":[0,1,3],"pdf":[1,3,0],"loc":"mu"}`, `y {"dist":"sine","min":1}`, `z {"dist":"cosine","max":0.5}`},
	{`x<4 {"dist":"norm","loc":"mu","scale":"tau"}`, `y {"dist":"norm","loc":"x_2"}`},
	{`x<3 {"dist":"uniform","min":"lo","max":5}`},
	{`w_0 {"dist":"dirichlet","alpha":0.7}`, `w_1 {"dist":"dirichlet","alpha":3}`, `w_2 {"dist":"dirichlet","alpha":2}`, `y {"dist":"expon","scale":"w_2"}`},
	{`v_0 {"dist":"multivariate_normal","mean":"mu","scale":"tau","cov":[2]}`, `v_1 {"dist":"multivariate_normal","mean":1,"scale":"tau","cov":[1.2,1]}`},
}

// eachHierarchy gives random points of each space, which has been through its JSON form.
func eachHierarchy(t *testing.T, check func(t *testing.T, space *Space, u []float64)) {
	for _, lines := range children {
		t.Run(lines[0], func(t *testing.T) {
			declared, space := mustSpace(t, declare(t, slices.Concat(lines, parents)...)), &Space{}
			text, _ := json.Marshal(declared)
			if err := json.Unmarshal(text, space); err != nil || !reflect.DeepEqual(space, declared) || space.ChangesFrom(declared) != nil {
				t.Fatalf("%s did not come back: %v", text, err)
			}
			random, u := rand.New(rand.NewPCG(1, 1)), make([]float64, space.Dimensions())
			for range 20 {
				for i := range u {
					u[i] = 0.01 + 0.98*random.Float64()
				}
				check(t, space, u)
			}
		})
	}
}

func spare(space *Space, axis int) bool { return space.sampled[axis].Name == "w_2" }

func TestCubeGradientMatchesDifferences(t *testing.T) {
	eachHierarchy(t, func(t *testing.T, space *Space, u []float64) {
		weights := make([]float64, space.InputCount())
		for i := range weights {
			weights[i] = math.Cos(float64(i))
		}
		gradient := space.CubeGradient(u, weights)
		for i, got := range gradient {
			const step = 1e-6
			above, below := slices.Clone(u), slices.Clone(u)
			above[i], below[i] = u[i]+step, u[i]-step
			want := (floats.Dot(weights, space.Inputs(nil, above)) - floats.Dot(weights, space.Inputs(nil, below))) / (2 * step)
			if !(math.Abs(got-want) <= 1e-6*(1+math.Abs(want))) {
				t.Fatalf("by %s at %v: %v, want %v", space.sampled[i].Name, u, got, want)
			}
		}
		if back := space.SampledGradient(u, gradient); space.sampled[0].Vector != "w" {
			for i, position := range space.positions {
				if !(math.Abs(back[i]-weights[position]) <= 1e-8) {
					t.Fatalf("the gradient by %s came back as %v, want %v", space.sampled[i].Name, back[i], weights[position])
				}
			}
		}
	})
}

// The cube is flat, so the density of the values is the determinant of the inverse map.
func TestInverseDensityAndBounds(t *testing.T) {
	eachHierarchy(t, func(t *testing.T, space *Space, u []float64) {
		x := space.Sampled(nil, u)
		back, inside := space.UnitCube(nil, x)
		logDensity := 0.0
		for i, p := range space.Parameters(Sampled) {
			if lower, upper := p.Bounds(); !(x[i] >= lower && x[i] <= upper) {
				t.Fatalf("%s = %v is outside %v to %v", p.Name, x[i], lower, upper)
			}
			if spare(space, i) {
				continue
			}
			logDensity += math.Log(space.Density(i, u))
			if !inside || !(math.Abs(back[i]-u[i]) <= 1e-9) {
				t.Fatalf("%v came back as %v", u, back)
			}
		}
		if got := space.LogDensity(x); !(math.Abs(got-logDensity) <= 1e-8) {
			t.Fatalf("log density %v, want %v", got, logDensity)
		}
	})
}

func TestFacesOfTheCubeGiveFiniteValues(t *testing.T) {
	eachHierarchy(t, func(t *testing.T, space *Space, u []float64) {
		for i := range u {
			u[i] = math.Round(2*u[i]) / 2
		}
		x := space.Sampled(nil, u)
		for i, p := range space.Parameters(Sampled) {
			if lower, upper := p.Bounds(); !finite(x[i]) || x[i] < lower || x[i] > upper {
				t.Fatalf("at %v, %s is %v", u, p.Name, x[i])
			}
		}
	})
}

func TestJointDensitiesAreTheKnownOnes(t *testing.T) {
	normal, _ := distmv.NewNormal([]float64{3, 1}, mat.NewSymDense(2, []float64{2, 1.2, 1.2, 1}), nil)
	for _, test := range []struct {
		lines []string
		x     []float64
		want  float64
	}{
		{children[12][:3], []float64{0.2, 0.5, 0.3}, distmv.NewDirichlet([]float64{0.7, 3, 2}, nil).LogProb([]float64{0.2, 0.5, 0.3})},
		{children[12][:3], []float64{0.2, 0.5, 0.4}, math.Inf(-1)},
		{append([]string{"mu 3", "tau 1"}, children[13]...), []float64{2, 0.5}, normal.LogProb([]float64{2, 0.5})},
		{[]string{`x<3 {"dist":"uniform","min":0,"max":2}`}, []float64{0.1, 1, 1.5}, math.Log(6.0 / 8)},
		{[]string{`x<3 {"dist":"uniform","min":0,"max":2}`}, []float64{1, 0.1, 1.5}, math.Inf(-1)},
	} {
		space := mustSpace(t, declare(t, test.lines...))
		_, inside := space.UnitCube(nil, test.x)
		if got := space.LogDensity(test.x); got != test.want && !(math.Abs(got-test.want) < 1e-12) || inside != finite(test.want) {
			t.Errorf("%s at %v: log density %v, want %v; inside = %v", test.lines[0], test.x, got, test.want, inside)
		}
	}
}

func TestJointPriorsKeepTheirTails(t *testing.T) {
	sorted := mustSpace(t, declare(t, `x<2 {"dist":"uniform","min":0,"max":1}`)).Sampled(nil, []float64{1e-100, 1e-100})
	simplex := mustSpace(t, declare(t, `w:2 {"dist":"dirichlet","alpha":0.1}`))
	low, high := simplex.Sampled(nil, []float64{0x1p-20, 0}), simplex.Sampled(nil, []float64{1 - 0x1p-20, 0})
	if !(math.Abs(sorted[1]/1.5e-100-1) < 1e-12 && low[0] < 1e-50 && math.Abs(high[1]/low[0]-1) < 1e-9) {
		t.Errorf("sorted %v, simplex %v and %v", sorted, low, high)
	}
}

func TestBoundsAndAxesOfAHierarchy(t *testing.T) {
	space := mustSpace(t, declare(t, slices.Concat([]string{
		`a {"dist":"uniform","min":"lo","max":"hi"}`, `b {"dist":"halfnorm","loc":"lo","scale":"tau"}`,
		`d {"dist":"truncnorm","a":-1,"b":2,"loc":"top","scale":"hi"}`, `e {"dist":"halfnorm","loc":"mu"}`,
	}, parents)...))
	var bounds []float64
	var named []string
	for i, axis := range space.Axes() {
		if lower, upper := space.Parameters(Sampled)[i].Bounds(); axis.Parent {
			named = append(named, axis.Name)
		} else if bounds = append(bounds, lower, upper); axis.OpenBelow {
			t.Errorf("%s is open below", axis.Name)
		}
	}
	wantEqual(t, bounds, 0.5, 4, 0.5, math.Inf(1), -5, 9, math.Inf(-1), math.Inf(1))
	wantEqual(t, named, "mu", "tau", "top", "lo", "hi")
}

func TestLocateAssumesTheMediansOfUnknownParents(t *testing.T) {
	space, nan := mustSpace(t, declare(t, `x:2 {"dist":"norm","loc":"mu","scale":"s"}`, `mu {"dist":"norm","loc":3}`,
		`s {"dist":"uniform","min":0,"max":4}`, `y<3 {"dist":"uniform","min":0,"max":1}`)), math.NaN()
	u, outside := space.Locate(nil, []float64{5, nan, nan, -1, nan, 0.9, nan})
	wantEqual(t, outside, 3)
	if !math.IsNaN(u[1]) || !math.IsNaN(u[6]) || u[2] != 0.5 || u[3] != 0.5 {
		t.Fatalf("got %v", u)
	}
	u[1], u[6] = 0.5, 0.5
	if x := space.Sampled(nil, u); math.Abs(x[0]-5) > 1e-12 || math.Abs(x[5]-0.9) > 1e-12 {
		t.Errorf("the known values came back as %v", x)
	}
}

func TestConstraintsSeeThroughParents(t *testing.T) {
	space := mustSpace(t, declare(t, `x {"dist":"uniform","min":0,"max":"top"}`, `top {"dist":"uniform","min":0,"max":1}`, `w:3 {"dist":"dirichlet","alpha":1}`))
	constraints, err := NewConstraints(space, []string{"x < 0.5", "w_2 > 0.5"})
	if err != nil {
		t.Fatal(err)
	}
	got, err := constraints.Fraction(t.Context(), 0.01)
	if want := (1 + math.Ln2) / 2 / 4; err != nil || math.Abs(got.Value-want) > 4*got.Error {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestChangesAndCoverOfDependentPriors(t *testing.T) {
	const flat, top = `{"dist":"uniform","min":0,"max":1}`, `top {"dist":"uniform","min":0,"max":1}`
	for _, test := range []struct {
		was, is string
		covers  bool
	}{
		{`x:2 ` + flat, `x<2 ` + flat, true},
		{`x<2 ` + flat, `x:2 ` + flat, false},
		{`x:2 {"dist":"dirichlet","alpha":1}`, `x:2 ` + flat, false},
		{`x:2 {"dist":"dirichlet","alpha":1}`, `x:2 {"dist":"dirichlet","alpha":2}`, true},
		{`x:2 {"dist":"uniform","min":0,"max":"top"}`, `x:2 ` + flat, false},
		{`x:2 {"dist":"halfnorm","scale":"top"}`, `x:2 {"dist":"halfnorm"}`, true},
		{`x:2 {"dist":"table","x":[0,1,2,3],"pdf":[1,0,0,1]}`, `x:2 {"dist":"table","x":[0,1,2,3],"pdf":[1,1,0,1]}`, false},
	} {
		was, is := mustSpace(t, declare(t, test.was, top)), mustSpace(t, declare(t, test.is, top))
		if changes := is.ChangesFrom(was); len(changes) != 2 || was.Covers(is, "x_1") != test.covers || !was.Covers(was, "x_1") {
			t.Errorf("from %s to %s: changes %q, covers = %v", test.was, test.is, changes, was.Covers(is, "x_1"))
		}
	}
}

func TestBadHierarchies(t *testing.T) {
	for want, lines := range map[string][]string{
		"a needs b needs a":        {`a {"dist":"norm","loc":"b"}`, `b {"dist":"norm","loc":"a"}`},
		"depends on itself":        {`v<2 {"dist":"norm","loc":"v_0"}`},
		"which is no parameter":    {`a {"dist":"norm","loc":"b"}`},
		"mu can be as low as -Inf": {`a {"dist":"norm","scale":"mu"}`},
		"n can be as low as 0":     {`a {"dist":"norm","scale":"n"}`, `n {"dist":"randint","low":0,"high":5}`},
		"of a randint prior":       {`a {"dist":"randint","low":0,"high":5,"loc":"mu"}`},
		"known only after a call":  {`a {"dist":"norm","loc":"b"}`, `b {"dist":"worker"}`},
		"as high as 4, and max":    {`a {"dist":"uniform","min":"hi","max":3}`},
		"reaches from 1e+07":       {`a {"dist":"gamma","a":"b"}`, `b {"dist":"uniform","min":1e7,"max":1.1e7}`},
		"greater than 0, not -1":   {`a {"dist":"norm","loc":"mu","scale":"b"}`, `b -1`},
		"df is missing":            {`a {"dist":"t","loc":"mu"}`},
		"not positive definite":    {`v_0 {"dist":"multivariate_normal","cov":[1]}`, `v_1 {"dist":"multivariate_normal","cov":[2,1]}`},
		"at least 2":               {`w:1 {"dist":"dirichlet","alpha":1}`},
		"is for a vector":          {`w {"dist":"dirichlet","alpha":1}`},
		"one continuous variable":  {`n<2 {"dist":"randint","low":0,"high":5}`},
		"must be consecutive":      {`v_1 {"dist":"norm"}`},
		`"mu" is given twice`:      {`mu:2 {"dist":"norm"}`},
	} {
		if _, err := NewSpace(declare(t, slices.Concat(lines, parents)...)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v, want %q", lines, err, want)
		}
	}
}

func BenchmarkHierarchy(b *testing.B) {
	theta := declare(b, `theta {"dist":"norm","loc":"mu","scale":"tau"}`)[0]
	parameters := append(theta.Elements(1000), declare(b, parents...)...)
	space, _ := NewSpace(parameters)
	u := slices.Repeat([]float64{0.3}, space.Dimensions())
	inputs := space.Inputs(nil, u)
	for name, work := range map[string]func(){
		"NewSpace":     func() { _, _ = NewSpace(parameters) },
		"Inputs":       func() { space.Inputs(inputs, u) },
		"CubeGradient": func() { space.CubeGradient(u, inputs) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				work()
			}
		})
	}
}
