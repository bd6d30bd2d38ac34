package method_test

import (
	"math"
	"testing"

	"github.com/nestling/nestling/sampler"
)

// The climbs find the peak of a rugged likelihood and are then given up, and nested
// sampling takes a long time to come back to it.
func TestResultNeverFallsBelowTheBestSoFar(t *testing.T) {
	r := start(t, find(t, "rastrigin-5"))
	logLike, atLeaving := r.OnUnitCube(), math.Inf(-1)
	for steps, after := 0, 0; !r.Done() && after < 5; steps++ {
		stages := len(r.Progress().Stages)
		for r.history.Pending() < window && r.Ask() {
			continue
		}
		r.Tell(logLike(r.history.Point(r.history.Told())))
		left := r.Progress().Stages[0].Left != ""
		if !left || stages > 1 && steps%100 != 0 {
			continue
		}
		result := r.Result()
		if result == nil || result.Converged {
			t.Fatalf("after %d calls the result is %+v", r.history.Told(), result)
		}
		floor := result.Evidence.LogEvidence - 2*result.Evidence.Error
		if after++; after == 1 {
			atLeaving = floor
		}
		if floor < atLeaving || r.Progress().Evidence != result.Evidence {
			t.Errorf("after %d calls ln Z = %v, and progress has %v; it was above %.2f", r.history.Told(), result.Evidence, r.Progress().Evidence, atLeaving)
		}
	}
	if stages := r.Progress().Stages; len(stages) < 2 || stages[len(stages)-1].Name == sampler.VerificationStage {
		t.Errorf("the run did not fall back: %+v", stages)
	}
}
