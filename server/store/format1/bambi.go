package format1

import (
	"math"
	"slices"

	"github.com/nestling/nestling/sampler"
)

// Result is the inner run's. Once that rests on verification, all of its samples
// are true calls. Until then it is marked as emulated.
func (s *Screen) Result() *sampler.Result {
	result := s.inner.Result()
	if result == nil {
		return nil
	}
	result.Nested = nil // Its files could not say which values are emulated.
	for k := range result.Estimates {
		if result.Estimates[k].Caveat == "" && s.Mixed.Told() > s.history.Told() {
			result.Estimates[k].Caveat = "it rests partly on emulated values"
		}
	}
	modes := make([][]int, len(result.Modes))
	for _, sample := range result.Samples {
		if number, isTrue := slices.BinarySearch(s.Origins, sample.Number); isTrue {
			modes[sample.Mode] = append(modes[sample.Mode], number)
		}
	}
	if result.Verification == nil {
		result.Emulated = s.withDerived()
		return result
	}

	for i := range result.Samples {
		result.Samples[i].Number, _ = slices.BinarySearch(s.Origins, result.Samples[i].Number)
	}
	result.Best = s.best(result.Best, slices.Concat(modes...))
	for m := range result.Modes {
		result.Modes[m].Best = s.best(result.Modes[m].Best, modes[m])
	}
	return result
}

// best is the true call at a point of Mixed, or else the highest of some others.
func (s *Screen) best(mixed int, others []int) int {
	if number, isTrue := slices.BinarySearch(s.Origins, mixed); isTrue {
		return number
	}
	return slices.MaxFunc(others, s.history.Compare)
}

// withDerived is Mixed, with derived values for the true calls and NaN for the rest.
func (s *Screen) withDerived() *sampler.History {
	mixed := *s.Mixed
	mixed.DerivedCount = s.history.DerivedCount
	mixed.Derived = slices.Repeat([]float64{math.NaN()}, mixed.DerivedCount*mixed.Told())
	for number := range s.history.Told() {
		copy(mixed.DerivedAt(s.Origins[number]), s.history.DerivedAt(number))
	}
	return &mixed
}

// Screen stands between a nested run and the true likelihood.
type Screen struct {
	Mixed   *sampler.History
	Origins []int
	inner   *run
	history *sampler.History
}

// Attach gives a screen its run, and the history of true calls.
func (s *Screen) Attach(inner *run, history *sampler.History) { s.inner, s.history = inner, history }
