package svm

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/internal/linalg"
)

type reference struct {
	Fits []struct {
		Settings       Settings
		Points, Probes [][]float64
		Labels         []bool
		Decisions      []float64
	}
	Depths []struct {
		D             int
		Sigmas, Depth float64
	}
}

func readReference(t *testing.T) (r reference) {
	text, err := os.ReadFile("testdata/reference.json")
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	if err != nil || len(r.Fits) == 0 || len(r.Depths) == 0 {
		t.Fatal("no reference values: ", err)
	}
	return r
}

func toPoints(rows [][]float64) *linalg.Points {
	points := linalg.NewPoints(len(rows[0]), len(rows))
	for i, row := range rows {
		points.Set(i, row)
	}
	return points
}

func decide(c *Classifier, points *linalg.Points) []float64 {
	decisions := make([]float64, points.Count)
	c.Decide(decisions, points)
	return decisions
}

// ball labels normal points by whether they lie in a ball whose edge is blurred by noise.
// A larger sample starts with the smaller one.
func ball(d, n int, noise float64) (*linalg.Points, []bool) {
	random, points, labels := rand.New(rand.NewPCG(1, 1)), linalg.NewPoints(d, n), make([]bool, n)
	point := make([]float64, d)
	for i := range n {
		for j := range point {
			point[j] = random.NormFloat64()
		}
		points.Set(i, point)
		labels[i] = floats.Dot(point, point)+noise*random.NormFloat64() < float64(d)
	}
	return points, labels
}

// checkOptimal tests the Karush-Kuhn-Tucker conditions, which only the best classifier meets.
func checkOptimal(t *testing.T, c *Classifier, points *linalg.Points, labels []bool, settings Settings) {
	t.Helper()
	if sum := floats.Sum(c.Weights); !c.Converged || !(math.Abs(sum) <= 1e-9*floats.Norm(c.Weights, 1)) {
		t.Fatalf("converged is %v, and the weights sum to %v", c.Converged, sum)
	}
	for i, margin := range decide(c, points) {
		weight := 0.0
		if k := slices.Index(c.Indices, i); k >= 0 {
			weight = c.Weights[k]
		}
		if !labels[i] {
			margin, weight = -margin, -weight
		}
		const slack = 1.1 * tolerance
		if weight < 0 || weight > settings.C || weight < settings.C && !(margin > 1-slack) || weight > 0 && !(margin < 1+slack) {
			t.Fatalf("point %d has weight %v and margin %v", i, weight, margin)
		}
	}
}

func TestAgainstScikitLearn(t *testing.T) {
	for _, fit := range readReference(t).Fits {
		got := decide(Train(toPoints(fit.Points), fit.Labels, fit.Settings), toPoints(fit.Probes))
		if !floats.EqualApprox(got, fit.Decisions, 5*tolerance) {
			t.Errorf("%+v: decisions = %.4f, want %.4f", fit.Settings, got, fit.Decisions)
		}
	}
}

func TestDepthAgainstSciPy(t *testing.T) {
	for _, want := range readReference(t).Depths {
		if got := Depth(want.D, want.Sigmas); !(math.Abs(got/want.Depth-1) < 1e-8) {
			t.Errorf("Depth = %v, want %+v", got, want)
		}
	}
}

var cases = []struct {
	d, n     int
	noise    float64
	settings Settings
}{
	{1, 500, 0, Settings{1e7, 1}},
	{2, 3000, 0, Settings{1e7, 0.5}},
	{5, 3000, 0, Settings{1e7, 0.2}},
	{24, 3000, 0, Settings{1e7, 1.0 / 24}},
	{2, 1000, 0.3, Settings{1e7, 0.5}},
	{5, 2000, 1, Settings{1e4, 0.2}},
	{3, 1500, 1, Settings{10, 100}},
}

func TestTrainingReachesTheOptimum(t *testing.T) {
	for _, test := range cases {
		t.Run(fmt.Sprint(test), func(t *testing.T) {
			points, labels := ball(test.d, test.n, test.noise)
			checkOptimal(t, Train(points, labels, test.settings), points, labels, test.settings)
		})
	}
}

func TestCoincidentPointsWithBothLabels(t *testing.T) {
	points, labels := ball(2, 200, 0)
	for i := range 20 {
		points.Set(i, points.Point(make([]float64, 2), 100+i))
	}
	settings := Settings{1e7, 0.5}
	checkOptimal(t, Train(points, labels, settings), points, labels, settings)
}

func TestRetrainAfterAnyChange(t *testing.T) {
	settings := Settings{1e5, 0.3}
	points, labels := ball(3, 400, 0.1)
	earlier := Train(points, labels, settings)
	if again := Retrain(earlier, points, labels, settings); !slices.Equal(again.Weights, earlier.Weights) {
		t.Error("an optimal start was not kept")
	}
	for name, test := range map[string]struct {
		d, n     int
		noise    float64
		settings Settings
	}{
		"appended": {3, 450, 0.1, settings}, "removed": {3, 100, 0.1, settings}, "relabeled": {3, 400, 0.3, settings},
		"moved": {4, 400, 0.1, settings}, "softer": {3, 400, 0.1, Settings{1, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			points, labels := ball(test.d, test.n, test.noise)
			checkOptimal(t, Retrain(earlier, points, labels, test.settings), points, labels, test.settings)
		})
	}
}

func TestOneClass(t *testing.T) {
	points, _ := ball(2, 5, 0)
	for label, want := range map[bool]float64{true: 1, false: -1} {
		got := decide(Train(points, slices.Repeat([]bool{label}, 5), Settings{1, 1}), points)
		if !slices.Equal(got, slices.Repeat([]float64{want}, 5)) {
			t.Errorf("all %v: decisions = %v", label, got)
		}
	}
}

func TestRepeatableSavedAndShared(t *testing.T) {
	points, labels := ball(3, 700, 0)
	c := Train(points, labels, Settings{1e7, 0.3})
	var saved bytes.Buffer
	var loaded Classifier
	if err := gob.NewEncoder(&saved).Encode(Train(points, labels, Settings{1e7, 0.3})); err != nil {
		t.Fatal(err)
	}
	if err := gob.NewDecoder(&saved).Decode(&loaded); err != nil || !reflect.DeepEqual(c, &loaded) {
		t.Fatalf("a second fit, saved and loaded, differs (error %v)", err)
	}
	want := decide(c, points)
	linalg.Each(4, func(int) {
		if !slices.Equal(decide(&loaded, points), want) {
			t.Error("concurrent decisions differ")
		}
	})
}

func BenchmarkTrain(b *testing.B) {
	for _, test := range cases {
		fewer, fewerLabels := ball(test.d, test.n-10, test.noise)
		points, labels := ball(test.d, test.n, test.noise)
		for warm, earlier := range []*Classifier{nil, Train(fewer, fewerLabels, test.settings)} {
			b.Run(fmt.Sprint(test, []string{"cold", "warm"}[warm]), func(b *testing.B) {
				for b.Loop() {
					Retrain(earlier, points, labels, test.settings)
				}
			})
		}
	}
}
