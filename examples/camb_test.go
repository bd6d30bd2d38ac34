// Package examples tests the likelihoods that are written in Python with CAMB.
package examples

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nestling/nestling/benchmarks/problems"
)

func needPython(t *testing.T, program, what string) {
	t.Helper()
	if exec.Command("python3", "-c", program).Run() != nil {
		t.Skip("this needs python3", what)
	}
}

// answers returns the numbers on each @lnL line, and checks that a malformed request fails alone.
func answers(t *testing.T, example, data string, requests ...string) (values [][2]float64) {
	t.Helper()
	if _, err := os.Stat(filepath.Join(problems.DataFolder(), data)); err != nil {
		t.Skipf("%v; set NESTLING_DATA to the folder that %s/README.md describes", err, example)
	}
	needPython(t, "import camb; assert camb.__version__ == '2.0.4'", "with CAMB 2.0.4, which gave the expected values")
	command := exec.Command("python3", filepath.Join(example, "likelihood.py"), problems.DataFolder())
	command.Stdin = strings.NewReader("1 2\n" + strings.Join(requests, "\n") + "\n")
	output, err := command.CombinedOutput()
	for line := range strings.Lines(string(output)) {
		var answer [2]float64
		if n, _ := fmt.Sscanf(line, "@lnL %g %g", &answer[0], &answer[1]); n > 0 {
			values = append(values, answer)
		}
	}
	if err != nil || len(values) != len(requests) || strings.Count(string(output), "@error") != 1 {
		t.Fatalf("error %v, and output:\n%s", err, output)
	}
	return values
}

func near(t *testing.T, what string, got, want float64) {
	const tolerance = 1e-3
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s = %.6f, want %v", what, got, want)
	}
}

func TestPlanckBestFit(t *testing.T) {
	got := answers(t, "planck-lite", "plik-lite", "0.022383 0.12011 67.32 0.0543 3.0448 0.96605")[0]
	near(t, "ln L", got[0], -292.517868)
	near(t, "sigma8", got[1], 0.8120) // Table 1 of arXiv:1807.06209, from an older CAMB.
}

func TestBBNSpotValues(t *testing.T) {
	got := answers(t, "bbn-bao-neff", "desi-dr2", "0.0222 0.298 68.5 3.044", "0.0220 0.30 67.5 2.9")
	near(t, "ln L", got[0][0], -5.631003) // Rounding inside CAMB moves these by about 1e-4.
	near(t, "ln L", got[1][0], -5.934954)
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	// The flags -I and -S hide the installed packages.
	for _, test := range []struct{ flags, needs, want string }{{"-IS", "sys", "pip install camb"}, {"-B", "camb", "https://github.com/"}} {
		for _, example := range []string{"planck-lite", "bbn-bao-neff"} {
			t.Run(example+test.flags, func(t *testing.T) {
				needPython(t, "import "+test.needs, "with "+test.needs)
				output, err := exec.Command("python3", test.flags, filepath.Join(example, "likelihood.py"), t.TempDir()).CombinedOutput()
				if err == nil || !strings.Contains(string(output), test.want) || strings.Contains(string(output), "Traceback") {
					t.Errorf("error %v, and output:\n%s", err, output)
				}
			})
		}
	}
}
