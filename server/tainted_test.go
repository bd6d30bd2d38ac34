package server

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/nestling/nestling/benchmarks/rig"
	nestling "github.com/nestling/nestling/client/go"
	"github.com/nestling/nestling/runfile"
)

func TestTaintedRunIsNeitherReadNorLost(t *testing.T) {
	dir := t.TempDir()
	file, err := runfile.Parse([]byte("params: {x: {prior: {min: -5, max: 5}}}\nlikelihood: {pool: p}\nseed: 1\nmax_calls: 600\n"), "run file")
	must(t, err)
	workers, stop, err := rig.Pool(nestling.Worker{LogLike: func(x, _ []float64) (float64, error) { return -x[0] * x[0], nil }}, 1)
	must(t, err)
	defer stop()
	sit := func(taint bool) (id string) {
		driver, err := Open(t.Context(), dir, file)
		must(t, err)
		outcome, err := driver.Run(t.Context(), workers, Options{Parallel: 8})
		must(t, err)
		_, err = driver.WriteOutputs(t.Context(), outcome)
		must(t, err)
		encoded, err := driver.amend(func(m *manifest) { m.Probe.Tainted = taint })
		driver.store.SetManifest(encoded)
		must(t, errors.Join(err, driver.Close()))
		return driver.id
	}
	first := sit(true)
	if _, err := Inspect(t.Context(), dir); !errors.Is(err, errTainted) {
		t.Errorf("reading it gave %v", err)
	}
	if sit(false) == first {
		t.Error("it was resumed")
	}
	_, err = os.Stat(filepath.Join(dir, "run.tainted-"+first+".db"))
	must(t, err)
}
