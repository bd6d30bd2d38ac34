package bambi

import (
	"math"
	"slices"

	"github.com/nestling/nestling/emulator"
	"github.com/nestling/nestling/emulator/svm"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/sampler"
)

const (
	// maxFinalTraining is how many of a mode's verified draws its last network learns.
	maxFinalTraining = 2500
	// maxFinalError, the RMS error in ln L under the posterior, moves a mean by
	// about 0.1 sd.
	maxFinalError = 0.14
)

// finalNetworks are those that a finished run saves.
type finalNetworks struct {
	*emulator.Networks
	checked bool
}

// Result is the inner run's. Once that rests on verification, all of its samples
// are true calls. Until then it is marked as emulated.
func (s *Screen) Result() *sampler.Result {
	result := s.inner.Result()
	if result == nil {
		return nil
	}
	result.Predictions = slices.DeleteFunc(slices.Clone(s.Predictions), func(p sampler.Prediction) bool { return p.Number >= s.history.Told() })
	s.renumber(result.Stages)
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
	if s.inner.Done() && s.Guide == nil {
		if s.final == nil {
			s.final = s.finish(modes)
		}
		if len(s.final.Ranges) > 0 {
			result.Emulator = s.final.Networks
			result.EmulatorChecked = s.final.checked && result.Converged && s.keepsEvidence(result.Samples)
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

// keepsEvidence reports whether the saved networks, all together, would give
// verified samples their total weight. A false peak in the tails would not.
func (s *Screen) keepsEvidence(samples []sampler.Sample) bool {
	numbers := make([]int, len(samples))
	for i, sample := range samples {
		numbers[i] = sample.Number
	}
	logWeights := s.final.LogLikes(s.Mixed.Gather(numbers))
	for i, sample := range samples {
		logWeights[i] += sample.LogWeight - s.Mixed.LogLikes[sample.Number]
	}
	return math.Abs(logspace.Sum(logWeights)) < maxFinalError/3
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

// finish trains a last network on each mode's true samples, which span its
// posterior as no range of the descent does.
func (s *Screen) finish(modes [][]int) *finalNetworks {
	d := len(s.Axes)
	results := make([]trained, len(modes))
	linalg.Each(len(modes), func(m int) {
		if len(modes[m]) == 0 {
			return
		}
		peak, depth := s.history.LogLikes[slices.MaxFunc(modes[m], s.history.Compare)], svm.Depth(d, 4)
		numbers := slices.DeleteFunc(slices.Clone(modes[m]), func(number int) bool { return s.history.LogLikes[number] < peak-4*depth })
		numbers = numbers[max(len(numbers)-maxFinalTraining, 0):]
		// Low points from all around keep the network from rising again outside.
		low := slices.DeleteFunc(s.amid(numbers), func(number int) bool { return s.history.LogLikes[number] >= peak-depth })
		low = slices.DeleteFunc(low, func(number int) bool { return slices.Contains(numbers, number) })
		training := TrainingSet{Floor: peak - depth, Scale: depth, Seed: s.Seed + uint64(m), Iterations: 120}
		numbers = append(numbers, resample.Evenly(low, maxFinalTraining/2)...)
		results[m] = learn(s.Axes, training, s.history.Select(numbers))
	})

	// The ranges of the descent are too coarse to be believed above the last networks' floors.
	final := &finalNetworks{Networks: &emulator.Networks{Warp: sampler.OpenAxes(s.Axes), DerivedCount: s.history.DerivedCount}}
	ceiling := math.Inf(1)
	for m, t := range results {
		if t.Range != nil {
			ceiling = min(ceiling, t.Floor)
		} else if 100*len(modes[m]) > len(modes[0]) {
			ceiling = math.Inf(1)
			break
		}
	}
	for _, r := range s.Archive {
		if lowered := *r; r.Floor < ceiling {
			lowered.Ceiling = min(r.Ceiling, ceiling)
			final.Ranges = append(final.Ranges, &lowered)
		}
	}
	var squares, count float64
	for m, t := range slices.Backward(results) {
		// A mode with no network of its own counts as wholly wrong.
		if t.Range == nil {
			squares, count = squares+holdout*float64(len(modes[m])), count+holdout*float64(len(modes[m]))
			continue
		}
		final.Ranges = append(final.Ranges, t.Range)
		ownSquares, ownCount := t.errorsAbove(t.Offset - svm.Depth(d, 3))
		squares, count = squares+ownSquares, count+ownCount
	}
	final.checked = count >= 50 && squares < count*maxFinalError*maxFinalError
	return final
}

// amid returns the true calls in and around the box of some of them.
func (s *Screen) amid(others []int) []int {
	box, kept := s.history.Gather(others), resample.Indices(0, s.history.Told())
	for j := range box.Dimensions {
		low, high := slices.Min(box.Axis(j)), slices.Max(box.Axis(j))
		kept = slices.DeleteFunc(kept, func(number int) bool {
			u := s.history.Point(number)[j]
			return u < low-(high-low)/4 || u > high+(high-low)/4
		})
	}
	return kept
}
