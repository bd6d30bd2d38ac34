package server

import (
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nestling/nestling/benchmarks/rig"
	nestling "github.com/nestling/nestling/client/go"
	"github.com/nestling/nestling/runfile"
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
	// The posterior is near the middle of the prior, and these lie in its corner.
	withMode := func(m model, width float64) model {
		return func(x, y float64) (float64, float64) {
			logLike, derived := m(x, y)
			return max(logLike, 5-((x-4)*(x-4)+(y-4)*(y-4))/(2*width*width)), derived
		}
	}
	counting := func() model {
		var calls atomic.Int64
		return func(x, y float64) (float64, float64) { return -(x*x + y*y) / 2, float64(calls.Add(1)) }
	}
	sharp := func(x, y float64) (float64, float64) { return -(x*x + y*y) / 0.02, x + y }
	sharpUpTo := func(edge, value float64) model {
		return func(x, y float64) (float64, float64) {
			if x > edge {
				return value, 0
			}
			return sharp(x, y)
		}
	}
	nan, cut := math.NaN(), math.Inf(-1)
	for name, test := range map[string]struct {
		before, after model
		refusal       string
	}{
		"distant mode":              {sharp, withMode(sharp, 0.1), "but the run has"},
		"distant mode in noise":     {erratic(sharp, 0.3, 0, 0), erratic(withMode(sharp, 0.1), 0.3, 0, 0), "but the run has"},
		"distant cut removed":       {sharpUpTo(3, cut), withMode(sharp, 0.1), "but the run has"},
		"narrow mode in new code":   {sharp, withMode(sharp, 0.01), "but the run has"},
		"noise in new code":         {erratic(sharp, 0.3, 0.1, nan), erratic(sharp, 0.3, 0.1, nan), ""},
		"chance cuts in new code":   {erratic(sharp, 0, 0.05, cut), erratic(sharp, 0, 0.05, cut), ""},
		"hopeless part in new code": {sharp, sharpUpTo(3, cut), ""},
		"same":                      {beyond(1, cut), beyond(1, cut), ""},
		"noise and failure":         {erratic(plain, 0.3, 0.1, nan), erratic(plain, 0.3, 0.1, nan), ""},
		"chance exclusions":         {erratic(plain, 0, 0.05, cut), erratic(plain, 0, 0.05, cut), ""},
		"derived count":             {counting(), counting(), ""},
		"mended":                    {beyond(1, nan), plain, ""},
		"derived":                   {plain, func(x, y float64) (float64, float64) { return -(x*x + y*y) / 2, x - y }, "gives s = "},
		"new cut":                   {plain, beyond(2, cut), "-Inf"},
		"new cut in noise":          {erratic(plain, 0.3, 0, 0), erratic(beyond(2, cut), 0.3, 0, 0), "-Inf"},
		"new failures":              {plain, beyond(2, nan), "fail"},
		"cut removed":               {beyond(1, cut), plain, "the run has -Inf"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			path := filepath.Join(dir, "run.yaml")
			must(t, os.WriteFile(path, []byte("params: {x: {prior: {min: -5, max: 5}}, y: {prior: {min: -5, max: 5}}, s: {derived: true}}\n"+
				"likelihood: {pool: p}\nseed: 1\nmax_calls: 1500\nmultinest: {live_points: 100}\n"), 0o600))
			file, err := runfile.Load(path)
			must(t, err)
			sit := func(m model, fingerprint string) error {
				workers, stop, err := rig.Pool(nestling.Worker{Derived: 1, LogLike: func(params, derived []float64) (logLike float64, _ error) {
					logLike, derived[0] = m(params[0], params[1])
					return logLike, nil
				}}, 2)
				must(t, err)
				defer stop()
				driver, err := Open(t.Context(), dir, file)
				must(t, err)
				_, err = driver.Run(t.Context(), workers, Options{Parallel: 8, Fingerprint: fingerprint})
				return errors.Join(err, driver.Close())
			}
			stored := func() string {
				data, err := os.ReadFile(filepath.Join(dir, "run.db"))
				must(t, err)
				return string(data)
			}
			must(t, sit(test.before, "old"))
			before := stored()
			fingerprint := "old"
			if strings.HasSuffix(name, "in new code") {
				fingerprint = "new"
			}
			err = sit(test.after, fingerprint)
			if test.refusal == "" {
				must(t, err)
			} else if !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), test.refusal) || stored() != before {
				t.Errorf("got %v, want a refusal with %q that alters nothing", err, test.refusal)
			}
		})
	}
}

func TestSlowCallsGetFewCheckPoints(t *testing.T) {
	routine := func(callTime time.Duration, slots int, deadline time.Time) int {
		return checkBudget{callTime, slots, deadline}.routine()
	}
	var never time.Time
	got := [...]int{
		routine(time.Microsecond, 1, never), routine(time.Hour, 1, never), routine(time.Hour, 16, never),
		routine(time.Hour, 16, time.Now().Add(3*time.Hour)),
	}
	if want := [...]int{mostCheckPoints, fewestCheckPoints, 16, 0}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
