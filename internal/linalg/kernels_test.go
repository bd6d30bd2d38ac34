package linalg

import (
	"bytes"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"
)

// atEachLevel runs a test on all that the processor supports. The twins also run
// at the width of AVX-512, so that any processor tests the blocking around it.
func atEachLevel(t *testing.T, test func(t *testing.T)) {
	defer func(chosen *kernels) { active = chosen }(active)
	wide := twins(maxWidth)
	wide.name = "wide"
	for _, active = range append(supportedLevels(), wide) {
		t.Run(active.name, test)
	}
}

func TestKernelsMatchTheirTwins(t *testing.T) {
	for _, level := range vectorLevels() {
		for n := range 100 {
			if kernel := level.disagreement(n); kernel != "" {
				t.Errorf("%s: %s differs from its twin at size %d", level.name, kernel, n)
			}
		}
	}
}

func TestChoiceOfLevel(t *testing.T) {
	sound, soundToo, broken := twins(8), twins(16), twins(16)
	sound.name, soundToo.name, broken.name = "avx2", "avx512", "avx512"
	broken.tanh = func([]float64) {}
	for _, test := range []struct {
		top         *kernels
		limit, want string
	}{
		{soundToo, "", "avx512"}, {soundToo, "AVX2", "avx2"}, {soundToo, "go", "go"}, {soundToo, "sse", "avx512"},
		{broken, "", "avx2"}, {broken, "avx512", "avx2"},
	} {
		if got := choose([]*kernels{twins(8), sound, test.top}, test.limit).name; got != test.want {
			t.Errorf("limit %q chose %s, want %s", test.limit, got, test.want)
		}
	}
}

func TestFunctionsOverTheirWholeRanges(t *testing.T) {
	linear := func(from, to float64) []float64 { return floats.Span(make([]float64, 10001), from, to) }
	positive := append(floats.LogSpan(make([]float64, 1001), 1e-300, 1e300), 0, math.Inf(1))
	atEachLevel(t, func(t *testing.T) {
		for _, test := range []struct {
			name      string
			vector    func([]float64)
			scalar    func(float64) float64
			arguments []float64
		}{
			{"Exp", Exp, math.Exp, append(linear(-707, 709), 0, -800, math.Inf(-1))},
			{"Tanh", Tanh, math.Tanh, slices.Concat(linear(-25, 25), linear(-1, 1), positive)},
			{"Sqrt", Sqrt, math.Sqrt, positive},
		} {
			got := slices.Clone(test.arguments)
			test.vector(got)
			for i, x := range test.arguments {
				alone := []float64{x}
				test.vector(alone)
				if want := test.scalar(x); !scalar.EqualWithinULP(got[i], want, 4) || alone[0] != got[i] {
					t.Fatalf("%s(%v) = %v, or %v alone; want %v", test.name, x, got[i], alone[0], want)
				}
			}
		}
	})
}

func TestVectorLevelsMakeNoDenormals(t *testing.T) {
	const leastNormal = 0x1p-1022
	defer func(chosen *kernels) { active = chosen }(active)
	for _, active = range vectorLevels() {
		x := floats.Span(make([]float64, 1000), -750, -700)
		Exp(x)
		tiny, product := Matrix{1, 1, 1, []float64{1e-155}}, NewMatrix(1, 1)
		Mul(product, 1, tiny, false, tiny, false, 0)
		if slices.ContainsFunc(append(x, product.Data...), func(x float64) bool { return x != 0 && !(x >= leastNormal) }) {
			t.Errorf("%s made a denormal number", active.name)
		}
		if tiny.Data[0]*tiny.Data[0] == 0 {
			t.Errorf("%s left the processor flushing to zero", active.name)
		}
	}
}

func TestGeneratedCodeIsCurrent(t *testing.T) {
	if testing.Short() {
		t.Skip("building the generator takes a while")
	}
	// Listing the sources makes go test drop its cached verdict when they change.
	if _, err := os.ReadDir("generate"); err != nil {
		t.Fatal(err)
	}
	folder := t.TempDir()
	assembly, stubs := filepath.Join(folder, "kernels_amd64.s"), filepath.Join(folder, "kernels_amd64.go")
	if output, err := exec.Command("go", "run", "-C", "generate", ".", "-pkg", "linalg", "-out", assembly, "-stubs", stubs).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	body := func(path string) []byte {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		_, text, _ = bytes.Cut(text, []byte("\n")) // The first line quotes the command.
		return text
	}
	for _, path := range []string{assembly, stubs} {
		if name := filepath.Base(path); !bytes.Equal(body(path), body(name)) {
			t.Errorf("%s is out of date; run go generate ./internal/linalg", name)
		}
	}
}
