package method_test

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/method"
)

// onSquare starts a run of a function of the unit square.
func onSquare(t *testing.T, name string, changes ...func(*method.Config, *sampler.History)) (sampler.Sampler, *sampler.History) {
	t.Helper()
	config := method.Config{
		Method: name, Axes: make([]sampler.Axis, 2), Seed: 1, Goal: sampler.Goal{LogEvidenceError: 0.05, ESS: 500, Verify: true},
		MultiNest: method.MultiNest{LivePoints: 100},
	}
	history := &sampler.History{Dimensions: 2}
	for _, change := range changes {
		change(&config, history)
	}
	s, err := method.New(config, history)
	if err != nil {
		t.Fatal(err)
	}
	return s, history
}

func defaults(config *method.Config, _ *sampler.History) { config.MultiNest = method.MultiNest{} }

// islands has a normalized Gaussian in each of two discs, which fill 6e-8 of the square.
func islands(scale float64) func([]float64) float64 {
	const radius, sd = 1e-4, 1.5e-5
	return func(u []float64) float64 {
		r := min(math.Hypot(u[0]-0.3, u[1]-0.6), math.Hypot(u[0]-0.8, u[1]-0.2))
		if r > radius {
			return -scale * (1 + r)
		}
		return -r*r/(2*sd*sd) - math.Log(2*math.Pi*sd*sd)
	}
}

func TestEveryMethodFollowsASlopedPenalty(t *testing.T) {
	check := func(t *testing.T, s sampler.Sampler, history *sampler.History, scale float64) {
		result, err := sampler.Run(s, history, window, islands(scale))
		if err != nil || !result.Converged || len(result.Modes) != 2 {
			t.Fatalf("the result is %.300v, and the error %v", result, err)
		}
		within(t, "ln Z", result.Evidence.LogEvidence, math.Ln2, result.Evidence.Error)
		if slices.ContainsFunc(history.LogLikes, sampler.IsPenalty) {
			t.Error("a penalty counts as a likelihood")
		}
		for i := 0; result.Nested != nil && i < len(result.Nested.Dead); i++ {
			if p := result.Nested.Dead[i]; p.LogLike <= sampler.HighestPenalty || p.LogLike <= p.Birth {
				t.Fatalf("other tools would drop the dead point %+v", p)
			}
		}
	}
	for _, name := range method.Names() {
		t.Run(name, func(t *testing.T) {
			s, history := onSquare(t, name)
			check(t, s, history, 1e90)
		})
	}
	for _, scale := range []float64{1e30, math.MaxFloat64 / 4} {
		s, history := onSquare(t, "auto", defaults)
		check(t, s, history, scale)
	}
}

func TestPenaltiesThatAreNotNeededChangeNothing(t *testing.T) {
	points := func(edge float64, penalty func(u []float64) float64) []float64 {
		s, history := onSquare(t, "auto", defaults)
		if _, err := sampler.Run(s, history, window, func(u []float64) float64 {
			if u[0] > edge {
				return penalty(u)
			}
			return -100 * u[1] * u[1]
		}); err != nil {
			t.Fatal(err)
		}
		return history.Points
	}
	for name, test := range map[string]struct {
		edge    float64
		penalty func(u []float64) float64
	}{
		"-1e30":                      {0.005, func([]float64) float64 { return -1e30 }},
		"-1e100":                     {0.005, func([]float64) float64 { return -1e100 }},
		"two codes, the worse first": {0.005, func(u []float64) float64 { return []float64{-1e100, -1e30}[int(2*u[0])] }},
		"a slope beside ample room":  {0.3, func(u []float64) float64 { return -1e90 * u[0] }},
	} {
		if !slices.Equal(points(test.edge, test.penalty), points(test.edge, func([]float64) float64 { return math.Inf(-1) })) {
			t.Errorf("%s gives another run than -Inf", name)
		}
	}
}

func TestValuesThatCannotBeWeighedEndTheRun(t *testing.T) {
	for _, name := range method.Names() {
		s, history := onSquare(t, name)
		result, err := sampler.Run(s, history, window, func(u []float64) float64 {
			if u[0] > 0.8 {
				return 1e30
			}
			return -u[1]
		})
		imprecise, ok := errors.AsType[*method.PrecisionError](err)
		if !ok || result != nil || history.LogLikes[imprecise.Number] != 1e30 || history.Told() > imprecise.Number+window {
			t.Errorf("%s ends after %d calls with the error %v", name, history.Told(), err)
		}
	}
	for phrase, logLike := range map[string]func([]float64) float64{
		"take any constant out": func(u []float64) float64 { return -1e15 - 1e4*math.Hypot(u[0]-0.5, u[1]-0.5) },
		"following their slope": func(u []float64) float64 { return -1e40 * (1 + u[0]) },
	} {
		s, history := onSquare(t, "auto")
		if result, err := sampler.Run(s, history, window, logLike); result != nil || !strings.Contains(cmp.Or(err, errors.New("")).Error(), phrase) {
			t.Errorf("the error %v does not say %q", err, phrase)
		}
	}
}
