package method

import (
	"testing"

	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/importance"
)

func TestAnEarlierAttemptDisputesOnlyAMuchLowerEvidence(t *testing.T) {
	left := &attempt{Verifier: &importance.Verifier{Adaptation: &importance.Adaptation{Evidence: &sampler.Estimate{LogEvidence: -468, Error: 0.1}}}}
	p := &pipeline{Route: []string{climbs, allLivePoints}, Attempts: []*attempt{left, {Step: 1}}}
	for logEvidence, stands := range map[float64]bool{-489: false, -468.3: true, -460: true} {
		result := &sampler.Result{Evidence: sampler.Estimate{LogEvidence: logEvidence, Error: 0.02}, Converged: true}
		p.compareWithAbandoned(left, result)
		if result.Converged != stands || (result.Warnings == nil) != stands {
			t.Errorf("at %v: converged = %v, warnings %q", logEvidence, result.Converged, result.Warnings)
		}
	}
}
