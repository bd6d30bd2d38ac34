package server

import (
	"math"
	"slices"

	"github.com/nestling/nestling/sampler"
)

// leastESSForError is the fewest effective samples whose scatter says how good their mean is.
// With one, the error comes out as 1 however far off ln Z is.
const leastESSForError = 100

// errorHolds reports whether a result's error means anything. Until a run is done, that of
// other explorers than nested sampling leaves out whatever they have yet to find or to learn.
func errorHolds(result *sampler.Result, done bool) bool {
	switch {
	case result == nil:
		return false
	case result.Converged, done && result.Nested != nil: // The volumes give that error, not the weights.
		return true
	}
	return result.ESS >= leastESSForError && (done || result.Nested != nil || result.Verification != nil)
}

// shownResult has NaN for errors of ln Z that do not hold. The stored result keeps them, since samplers rank results by them.
func shownResult(found *sampler.Result, done bool) *sampler.Result {
	if found == nil || errorHolds(found, done) {
		return found
	}
	result := *found
	result.Evidence.Error = math.NaN()
	result.Modes, result.Estimates = slices.Clone(result.Modes), slices.Clone(result.Estimates)
	for i := range result.Modes {
		result.Modes[i].Evidence.Error = math.NaN()
	}
	for i := range result.Estimates {
		if !done {
			result.Estimates[i].Error = math.NaN()
		}
	}
	return &result
}
