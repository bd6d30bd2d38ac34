package runfile

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
)

const vectors = `
params:
  theta: {shape: 2, prior: {dist: t, df: 3, loc: group, scale: [tau, 2]}, latex: \theta, ref: [1, 2]}
  group: {shape: 2, sorted: true, prior: [0, top]}
  tau:   {prior: {dist: table, x: [0, 1, 4], pdf: [1, 2, 0]}}
  top:   10
  w:     {shape: 3, prior: {dist: dirichlet, alpha: [1, 2, 3]}}
  beta:  {shape: 2, prior: {dist: multivariate_normal, mean: [5, 6], cov: [[1, 0.5], [0.5, 2]]}}
  known: {shape: 2, value: [7, 8]}
  out:   {shape: 2, derived: true}
guesses: {beta: [[5, 6], [4, 7]]}
likelihood:
  - {name: a, command: ./a, params: [theta, known, out]}
  - {name: b, command: ./b, params: [w_0, w_1, w_2, beta_1, beta_0]}
`

func TestVectorsAndHierarchies(t *testing.T) {
	file, err := Parse([]byte(vectors), "run.yaml")
	if err != nil {
		t.Fatal(err)
	}
	space := file.Params
	first, _ := space.Parameter("theta_0")
	second, _ := space.Parameter("theta_1")
	if got := first.Prior.String() + second.Prior.String() + second.LaTeX; got != `t(df=3, loc=group_0, scale=tau)t(df=3, loc=group_1, scale=2)\theta_{1}` {
		t.Errorf("theta is %s", got)
	}
	term := file.Parts()[0].Params
	if got := strings.Join(slices.Concat(term.InputNames(), term.DerivedNames()), " "); got != "theta_0 theta_1 known_0 known_1 out_0 out_1" {
		t.Errorf("the first term has %s", got)
	}
	guesses := file.MethodConfig().Guesses
	for _, point := range guesses {
		for i, u := range point {
			if math.IsNaN(u) {
				point[i] = 0.1
			}
		}
	}
	got := slices.Concat(space.Inputs(nil, guesses[0])[:2], space.Inputs(nil, guesses[2])[9:])
	if !slices.EqualFunc(got, []float64{1, 2, 4, 7, 7, 8}, func(a, b float64) bool { return math.Abs(a-b) < 1e-9 }) || file.IgnoredGuesses() != nil {
		t.Errorf("the refs and the last guess came back as %v, with the notices %q", got, file.IgnoredGuesses())
	}
	text, _ := json.Marshal(file)
	if again, err := Parse(text, "run.json"); err != nil || !reflect.DeepEqual(again, file) {
		t.Errorf("%s did not come back: %v", text, err)
	}
}

func TestBadVectors(t *testing.T) {
	for _, test := range [][3]string{
		{"[tau, 2]", "[tau, 2, 3]", "line 3: parameter \"theta\": scale has 3 items, and shape is 2"},
		{"loc: group", "loc: w", `loc names "w", a vector of 3`},
		{"loc: group", "loc: grup", `or the name of a parameter, not "grup"; add it under params, or did you mean "group"?`},
		{"loc: group", "loc: Tau", `not "Tau"; write tau`},
		{"loc: group", `loc: "w[0]"`, `not "w[0]"; write w_0`},
		{"loc: group", `loc: "w[3]"`, "up to its shape less one"},
		{"loc: group", "loc: exp(tau)", "cannot be a formula"},
		{"shape: 3, ", "", "alpha is a list, which only a vector takes; write shape: 3 beside prior"},
		{"shape: 2, prior: {dist: multivariate_normal, mean: [5, 6],", "prior: {dist: multivariate_normal,", "cov is a list, which only a vector takes; write shape: 2"},
		{"[tau, 2]", "[beta_0, 2]", "line 3: parameter \"theta_0\": scale must be greater than 0, but beta_0 can be as low as -Inf"},
		{"loc: group", "loc: out", "known only after a call"},
		{"[0, top]", "{min: 0, max: [1, 2]}", "line 4: parameter \"group_1\": the elements of a sorted vector must have the same prior"},
		{"[0.5, 2]]", "[0.6, 2]]", "cov must be symmetric"},
		{"[[1, 0.5], [0.5, 2]]", "[1, 2]", "cov must be 2 rows of 2 numbers"},
		{"top:   10", "w_1:   10", `"w_1" is also the name of an element`},
		{"shape: 3", "shape: 1999", "the limit is 2000"},
		{"x: [0, 1, 4]", "x: [0, 4, 1]", "x must rise"},
		{"[4, 7]]", "[4, 7, 8]]", "beta has 3 items, and shape is 2"},
	} {
		if _, err := Parse([]byte(strings.Replace(vectors, test[0], test[1], 1)), "run.yaml"); err == nil || !strings.Contains(err.Error(), test[2]) {
			t.Errorf("with %s: error %v, want %q", test[1], err, test[2])
		}
	}
}
