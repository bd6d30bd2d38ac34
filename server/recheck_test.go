package server

import (
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	nestling "github.com/nestling/nestling/client/go"
	"github.com/nestling/nestling/internal/rig"
	"github.com/nestling/nestling/internal/runfile"
)

func TestResumingChecksManyStoredCalls(t *testing.T) {
	type model func(x, y float64) (logLike, derived float64)
	plain := func(x, y float64) (float64, float64) { return -(x*x + y*y) / 2, x + y }
	beyond := func(edge, value float64) model {
		return func(x, y float64) (float64, float64) {
			if x > edge {
				return value, 0
			}
			return plain(x, y)
		}
	}
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(1, 2))
	erratic := func(m model, noise, chance, outcome float64) model {
		return func(x, y float64) (float64, float64) {
			mu.Lock()
			defer mu.Unlock()
			logLike, derived := m(x, y)
			if random.Float64() < chance {
				return outcome, 0
			}
			return logLike + noise*random.NormFloat64(), derived + noise*random.NormFloat64()
		}
	}
	nan, cut := math.NaN(), math.Inf(-1)
	for name, test := range map[string]struct {
		before, after model
		refusal       string
	}{
		"same":              {beyond(1, cut), beyond(1, cut), ""},
		"noise and failure": {erratic(plain, 0.3, 0.1, nan), erratic(plain, 0.3, 0.1, nan), ""},
		"chance exclusions": {erratic(plain, 0, 0.05, cut), erratic(plain, 0, 0.05, cut), ""},
		"mended":            {beyond(1, nan), plain, ""},
		"derived":           {plain, func(x, y float64) (float64, float64) { return -(x*x + y*y) / 2, x - y }, "gives s = "},
		"new cut":           {plain, beyond(2, cut), "-Inf"},
		"new cut in noise":  {erratic(plain, 0.3, 0, 0), erratic(beyond(2, cut), 0.3, 0, 0), "-Inf"},
		"new failures":      {plain, beyond(2, nan), "fail"},
		"cut removed":       {beyond(1, cut), plain, "the run has -Inf"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			path := filepath.Join(dir, "run.yaml")
			must(t, os.WriteFile(path, []byte("params: {x: {prior: {min: -5, max: 5}}, y: {prior: {min: -5, max: 5}}, s: {derived: true}}\n"+
				"likelihood: {pool: p}\nseed: 1\nmax_calls: 1500\nmultinest: {live_points: 100}\n"), 0o600))
			file, err := runfile.Load(path)
			must(t, err)
			sit := func(m model) error {
				workers, stop, err := rig.Pool(nestling.Worker{Derived: 1, LogLike: func(params, derived []float64) (logLike float64, _ error) {
					logLike, derived[0] = m(params[0], params[1])
					return logLike, nil
				}}, 2)
				must(t, err)
				defer stop()
				driver, err := Open(t.Context(), dir, file)
				must(t, err)
				_, err = driver.Run(t.Context(), workers, Options{Parallel: 8})
				return errors.Join(err, driver.Close())
			}
			stored := func() string {
				data, err := os.ReadFile(filepath.Join(dir, "run.db"))
				must(t, err)
				return string(data)
			}
			must(t, sit(test.before))
			before := stored()
			err = sit(test.after)
			if test.refusal == "" {
				must(t, err)
			} else if !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), test.refusal) || stored() != before {
				t.Errorf("got %v, want a refusal with %q that alters nothing", err, test.refusal)
			}
		})
	}
}

func TestSlowCallsGetFewWitnesses(t *testing.T) {
	var never time.Time
	got := [...]int{
		witnessCount(time.Microsecond, 1, never), witnessCount(time.Hour, 1, never), witnessCount(time.Hour, 16, never),
		witnessCount(time.Hour, 16, time.Now().Add(3*time.Hour)),
	}
	if want := [...]int{mostWitnesses, fewestWitnesses, 16, 0}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
