package runfile_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/runfile"
)

const chainsFile = `params: {a: {prior: {min: 0, max: 10}}, b: {prior: {min: 0, max: 2}}, c: {prior: {min: 0, max: 1}}}
likelihood: {pool: p}
method: metropolis
metropolis: {chains: 8, covmat: start.covmat}
`

func loadWithCovmat(t *testing.T, covmat string) (*runfile.File, error) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range map[string]string{"run.yaml": chainsFile, "start.covmat": covmat} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return runfile.Load(filepath.Join(dir, "run.yaml"))
}

func TestCovmatIsMatchedByNameAndSentAsNumbers(t *testing.T) {
	for _, text := range []string{
		"# b other a\n4 0 1\n0 0 0\n1 0 1\n",
		"\ufeff# from an earlier run\r\n#a\tb\r\n\r\n0.1D+01, 1\r\n1, 4.0E0 # last\r\n",
	} {
		file, err := loadWithCovmat(t, text)
		if err != nil {
			t.Fatal(err)
		}
		sent, _ := json.Marshal(file)
		if file, err = runfile.Parse(sent, "sent"); err != nil {
			t.Fatal(err)
		}
		got, want := file.MethodConfig().Metropolis, []float64{0.01, 0.05, 0, 0.05, 1, 0, 0, 0, 0}
		if got.Chains != 8 || !floats.EqualApprox(got.Covariance, want, 1e-12) {
			t.Errorf("%q gives %+v, want %v", text, got, want)
		}
	}
}

func TestBadCovmatsAreExplained(t *testing.T) {
	for text, want := range map[string]string{
		"":                      "no line above",
		"1 0\n0 1\n":            "no line above",
		"# a b\n1 0\n0 x\n":     `:3: "x" is not a number`,
		"# a b\n1\n0 1\n":       "row 1 has 1 numbers",
		"# a b\n1 0.5\n0 1\n":   "symmetric",
		"# a b\n1 0\n0 nan\n":   "finite",
		"# a b\n1 2\n2 1\n":     "positive definite",
		"# a a\n1 0\n0 1\n":     "twice",
		"# x y\n1 0\n0 1\n":     "none is a sampled parameter",
		"# a b\n1,5 0\n0 1,5\n": "a point for decimals",
	} {
		if _, err := loadWithCovmat(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error = %v, want one with %q", text, err, want)
		}
	}
	if _, err := runfile.Parse([]byte(chainsFile), "sent"); err == nil || !strings.Contains(err.Error(), "only nestling run can read") {
		t.Errorf("a path from a client: error = %v", err)
	}
}
