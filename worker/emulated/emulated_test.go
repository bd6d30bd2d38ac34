package emulated

import (
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/runfile"
)

// fixture has x uniform from 0 to 10, mass fixed, y normal with sd 2, and a
// Gaussian likelihood at x = 4 ± 0.1, y = 1 ± 0.2.
func fixture(t *testing.T) *Emulator {
	e, err := Open("../../emulator/testdata/format1.nestling")
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func under(t *testing.T, params string) (*Binding, error) {
	file, err := runfile.Parse([]byte("likelihood: {emulator: e}\nparams: {"+params+"}"), "run file")
	if err != nil {
		t.Fatal(err)
	}
	return fixture(t).Under(file.Params)
}

func TestPredictsInTheParametersOwnUnits(t *testing.T) {
	e := fixture(t)
	got, err := e.Predict([]string{"y", "x"}, []float64{0.8, 4.2, 0, 9})
	if err != nil {
		t.Fatal(err)
	}
	near, far := got[0], got[1]
	if !floats.EqualApprox(append(near.Gradient, near.LogLike, near.Derived[0]), []float64{5, -20, -2.5, 5}, 1e-6) || !(near.SD < 0.02) {
		t.Errorf("near the peak: %+v", near)
	}
	if !math.IsInf(far.LogLike, -1) || !math.IsNaN(far.SD) || len(far.Gradient) != 2 || len(far.Derived) != 2 {
		t.Errorf("far from it: %+v", far)
	}
	for want, request := range map[string]struct {
		names string
		rows  []float64
	}{
		`"x" is 11, outside`:   {"x y", []float64{11, 0}},
		`"y" is NaN`:           {"x y", []float64{4, math.NaN()}},
		"was fixed at 0.06":    {"x y mass", []float64{4, 1, 0.1}},
		`needs a value of "y"`: {"x", []float64{4}},
		`no parameter "z"`:     {"x y z", []float64{4, 1, 0}},
		"twice":                {"x y x", []float64{4, 1, 4}},
		"whole points":         {"x y", []float64{4, 1, 4}},
	} {
		if _, err := e.Predict(strings.Fields(request.names), request.rows); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want one with %q", err, want)
		}
	}
}

func TestOnlyCoveredPriorsAreAccepted(t *testing.T) {
	for params, want := range map[string]string{
		"x: [0, 10], mass: 0.06, y: {prior: {dist: norm, scale: 2}}":     "",
		"y: [0, 2], x: {prior: {dist: norm, loc: 4, scale: 0.1}}, sum: ": "",
		"x: 4, y: {prior: {dist: norm, loc: 1}}":                         "",
		"x: [0, 10.1], y: 1":                                             `prior of "x"`,
		"x: {prior: {dist: norm, loc: 4, scale: 2}}, y: 1":               `prior of "x"`,
		"x: 4, y: {prior: {dist: norm, scale: 2.1}}":                     `prior of "y"`,
		"x: 4, y: [-20, 20]":                                             `prior of "y"`,
		"x: -1, y: [0, 1]":                                               `"x" is fixed at -1`,
		"x: 4, y: [0, 1], mass: [0, 1]":                                  `"mass" was fixed`,
		"x: 4, y: [0, 1], mass: 0.1":                                     `"mass" was fixed`,
		"x: 4, y: [0, 1], age: {derived: true}":                          `no derived parameter "age"`,
	} {
		if _, err := under(t, params); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error = %v, want %q", params, err, want)
		}
	}
}

func TestUnlearnedRegionLeadsToThePosterior(t *testing.T) {
	b, err := under(t, "x: [0, 10], y: 1, sum: ")
	if err != nil {
		t.Fatal(err)
	}
	got, derived := b.LogLikes([]float64{4, 1, 6, 1, 9, 1, 11, 1})
	if !(math.Abs(got[0]) < 1e-6 && got[1] < -UnlearnedDepth && got[2] < got[1] && got[3] < got[2]) || !math.IsInf(got[3], -1) ||
		!(math.Abs(derived[0]-5) < 1e-6) || !math.IsNaN(derived[1]) {
		t.Errorf("ln L = %v, derived = %v", got, derived)
	}
	if doubts := b.Doubts(b.Support([]float64{4, 1, 4.2, 1})); len(doubts) > 0 {
		t.Errorf("at the peak: %q", doubts)
	}
	if doubts := b.Doubts(b.Support([]float64{4.45, 1, 4.5, 1})); len(doubts) != 1 || !strings.Contains(doubts[0], "100% of its posterior") {
		t.Errorf("in the tail: %q", doubts)
	}
	if b.Checked = false; len(b.Doubts(Support{SD: 1})) != 2 {
		t.Error("an unchecked, unsure emulator does not raise both doubts")
	}
}
