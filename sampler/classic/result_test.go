package classic

import (
	"testing"

	"github.com/nestling/nestling/sampler"
)

func TestASurveyDisputesOnlyAMuchLowerEvidence(t *testing.T) {
	r := &Run{Surveyed: &sampler.Estimate{LogEvidence: -468, Error: 0.1}}
	for logEvidence, stands := range map[float64]bool{-489: false, -468.3: true, -460: true} {
		result := &sampler.Result{Evidence: sampler.Estimate{LogEvidence: logEvidence, Error: 0.02}, Converged: true}
		if r.Dispute(result); result.Converged != stands || (result.Warnings == nil) != stands {
			t.Errorf("at %v: converged = %v, warnings %q", logEvidence, result.Converged, result.Warnings)
		}
	}
}
