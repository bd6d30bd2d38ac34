package emulator

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mathext"
	"pgregory.net/rapid"

	"github.com/nestling/nestling/emulator/gp"
	"github.com/nestling/nestling/emulator/svm"
	"github.com/nestling/nestling/internal/linalg"
)

var update = flag.Bool("update", false, "rewrite the fixture of the present format")

// The fixture has x uniform from 0 to 10, y normal with sd 2, and this likelihood.
func fixtureLogLike(x, y float64) float64 { return -(x-4)*(x-4)/(2*0.01) - (y-1)*(y-1)/(2*0.04) }

func toCube(x, y float64) []float64 { return []float64{x / 10, math.Erfc(-y/2/math.Sqrt2) / 2} }

func train() *File {
	const count = 24
	random, warp := rand.New(rand.NewPCG(1, 1)), Warp{1}
	cube := linalg.NewPoints(2, count)
	for i := range count {
		cube.Set(i, toCube(4+0.2*random.NormFloat64(), 1+0.4*random.NormFloat64()))
	}
	warped, logPriors := warp.Forward(cube)
	frame := gp.NewFrame(warped, slices.Repeat([]float64{1}, count), nil)
	model := gp.Model{
		Kernel: gp.RBF, Frame: frame, Terms: gp.Quadratic(2), Outputs: make([][]float64, 3), NoiseScale: make([]float64, count),
		Hyperparameters: gp.Hyperparameters{Lengths: []float64{1, 1}, Amplitude: 0.01, Noise: 1e-4},
	}
	for i := range count {
		x, y := 10*cube.Axis(0)[i], 2*mathext.NormalQuantile(cube.Axis(1)[i])
		model.Points = append(model.Points, warped.Point(make([]float64, 2), i)...)
		for o, value := range []float64{fixtureLogLike(x, y) + logPriors[i], x + y, math.NaN()} {
			model.Outputs[o] = append(model.Outputs[o], value)
		}
	}
	model.Prepare()
	allowAll := &svm.Classifier{Gamma: 1, Bias: 1, Support: []float64{0, 0}, Weights: []float64{0.5}, Indices: []int{0}}
	return &File{
		Model: &PiecewiseGP{Warp: warp, Patches: []*Patch{{Model: model, Trust: frame, Radius: 4, HeightClassifier: allowAll}}},
		Description: Description{
			Version: "fixture", Sampled: []string{"x", "y"}, Derived: []string{"sum", "undefined"}, Identity: "gaussian 1",
			Calls: count, Checked: true, TailLevel: math.Log(TailShare) - 4.04,
			Parameters: json.RawMessage(`[{"name":"x","prior":{"dist":"uniform","min":0,"max":10}},{"name":"mass","value":0.06},` +
				`{"name":"y","prior":{"dist":"norm","scale":2}},{"name":"sum","derived":true},{"name":"undefined","derived":true}]`),
		},
	}
}

func encoded(t testing.TB) []byte {
	var file bytes.Buffer
	if err := train().Write(&file); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestFirstFormatIsStillRead(t *testing.T) {
	if *update {
		if err := os.WriteFile(fmt.Sprintf("testdata/format%d.nestling", Format), encoded(t), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	data, err := os.ReadFile("testdata/format1.nestling")
	if err != nil {
		t.Fatal(err)
	}
	file, err := Read(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	got := file.Model.Predict(linalg.PointsOf(slices.Concat(toCube(4.1, 0.7), toCube(9, 0)), 2))
	if !(math.Abs(got[0].LogLike-fixtureLogLike(4.1, 0.7)) < 1e-6 && math.Abs(got[0].Derived[0]-4.8) < 1e-6) ||
		!math.IsNaN(got[0].Derived[1]) || !math.IsInf(got[1].LogLike, -1) || !file.Checked || file.Identity != "gaussian 1" {
		t.Errorf("predictions = %v, description = %+v", got, file.Description)
	}
}

func TestSavingChangesNoPrediction(t *testing.T) {
	charted := train()
	model := &charted.Model.(*PiecewiseGP).Patches[0].Model
	ruler := gp.Ruler{Open: true, Table: gp.Tabulate(math.Log)}
	model.Chart = &gp.Chart{Frame: model.Frame, Coordinates: []gp.Coordinate{{Center: -1, Exponent: -2}, {Ruler: ruler, Bent: true, Power: 0.5}}}
	model.Mapped, model.Outputs[1] = []int{1}, linalg.PointsOf(model.Points, 2).Axis(1)
	model.Prepare()
	points := linalg.PointsOf(slices.Concat(toCube(4.1, 0.7), toCube(3.7, 1.5)), 2)
	for _, saved := range []*File{train(), charted} {
		var data bytes.Buffer
		if err := saved.Write(&data); err != nil {
			t.Fatal(err)
		}
		file, err := Read(&data)
		if err != nil {
			t.Fatal(err)
		}
		if got, want := fmt.Sprint(file.Model.Predict(points)), fmt.Sprint(saved.Model.Predict(points)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func bodyOf(file []byte) string { return string(file[bytes.IndexByte(file, '\n')+1:]) }

func TestBadFilesNameTheirFault(t *testing.T) {
	good := encoded(t)
	refused := func(r io.Reader, want string) {
		t.Helper()
		if _, err := Read(r); err == nil || !strings.Contains(err.Error(), want) {
			t.Fatalf("error = %v, want one with %q", err, want)
		}
	}
	for length := range good {
		refused(bytes.NewReader(good[:length]), "cut short")
	}
	resealed := func(from, to string) string {
		return string(container.Seal([]byte(strings.Replace(bodyOf(good), from, to, 1))))
	}
	for text, want := range map[string]string{
		"SQLite format 3\x00":                              "not a nestling emulator",
		"nestling-emulator 2 anything":                     "later nestling",
		"nestling-emulator 1 x y\n":                        "first line",
		"nestling-emulator 1 99999999999 y\n":              "limit",
		string(good) + "\n":                                "checksum",
		strings.ReplaceAll(string(good), "\n", "\r\n"):     "checksum",
		strings.Replace(string(good), "true", "null", 1):   "checksum",
		resealed(`"kind":"gp"`, `"kind":"network"`):        `kind "network"`,
		resealed(`"sampled":["x","y"]`, `"sampled":["x"]`): "not valid",
		resealed(`"Radius"`, `"Reach"`):                    "not valid",
	} {
		refused(strings.NewReader(text), want)
	}
	refused(io.MultiReader(bytes.NewReader(good), rand.NewChaCha8([32]byte{})), "checksum") // It has no end.
}

// use reads a body whose checksum is right, and predicts with it if it is accepted.
func use(body string) (accepted bool) {
	file, err := Read(bytes.NewReader(container.Seal([]byte(body))))
	if err != nil {
		return false
	}
	point := slices.Repeat([]float64{0.4, 0.69}, len(file.Sampled))[:len(file.Sampled)]
	file.Model.Predict(linalg.PointsOf(point, len(point)))
	file.Model.Remoteness(linalg.PointsOf(point, len(point)))
	file.Model.Gradient(point)
	return true
}

func TestNoContentPanics(t *testing.T) {
	body := bodyOf(encoded(t))
	values := regexp.MustCompile(`-?\d[\d.e+-]*|\[[^\[\]]*\]|null`).FindAllStringIndex(body, -1)
	replacements := []string{"0", "-1", "3", "23", "1e308", "-1e308", "1e-320", "99999999999", "null", "[]", "[1]", "[[]]", "{}", "0,0"}
	accepted := 0
	for _, span := range values {
		for _, replacement := range replacements {
			if use(body[:span[0]] + replacement + body[span[1]:]) {
				accepted++
			}
		}
	}
	if accepted == 0 || accepted == len(values)*len(replacements) {
		t.Errorf("%d changed files were accepted, so the test shows nothing", accepted)
	}
	numbers := regexp.MustCompile(`-?\d+\.[\de+-]+`)
	rapid.Check(t, func(t *rapid.T) {
		use(numbers.ReplaceAllStringFunc(body, func(number string) string {
			return rapid.SampledFrom([]string{number, number, number, "0", "1e308", "-1e308", "1e-320"}).Draw(t, "number")
		}))
	})
}

func FuzzRead(f *testing.F) {
	f.Add(bodyOf(encoded(f)))
	f.Fuzz(func(_ *testing.T, body string) {
		_, _ = Read(strings.NewReader(body))
		use(body)
	})
}
