package method_test

import (
	"cmp"
	"fmt"
	"math"
	"testing"

	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/method"
)

// belowCut cuts the peak off cutGaussian, half an sd before its top.
func belowCut(u []float64) bool { return (u[0]+u[1]-1)/math.Sqrt2 < -0.5*cutSD }

const cutSD = 0.05

func cutGaussian(u []float64) float64 {
	if !belowCut(u) {
		return math.Inf(-1)
	}
	return -math.Pow(math.Hypot(u[0]-0.5, u[1]-0.5)/cutSD, 2)/2 - math.Log(2*math.Pi*cutSD*cutSD)
}

func TestNoMethodGivesAForbiddenPoint(t *testing.T) {
	for _, name := range method.Names() {
		for _, verify := range []bool{true, false} {
			t.Run(fmt.Sprint(name, " ", verify), func(t *testing.T) {
				s, history := onSquare(t, name, func(config *method.Config, history *sampler.History) {
					config.Goal.Verify, history.Allows = verify, belowCut
					if name == "bambi" { // Its networks need more points.
						config.MultiNest.LivePoints = 400
					}
				})
				result, err := sampler.Run(s, history, 2, cutGaussian)
				if err != nil || result.Converged != verify {
					t.Fatalf("the result is %.300v, and the error %v", result, err)
				}
				if verify {
					within(t, "ln Z", result.Evidence.LogEvidence, math.Log(math.Erfc(0.5/math.Sqrt2)/2), result.Evidence.Error)
				}
				numbers := []int{result.Best, result.Modes[0].Best}
				for _, sample := range result.Samples {
					numbers = append(numbers, sample.Number)
				}
				for _, number := range numbers {
					if point := cmp.Or(result.Emulated, history).Point(number); !belowCut(point) {
						t.Fatalf("the result has the point %v", point)
					}
				}
			})
		}
	}
}

func TestBestFitOfGPAtAnExclusionIsATrueCall(t *testing.T) {
	s, history := onSquare(t, "gp")
	result, err := sampler.Run(s, history, 1, cutGaussian)
	if err != nil || result.Emulated == nil {
		t.Fatalf("the result is %.300v, and the error %v", result, err)
	}
	for _, best := range []int{result.Best, result.Modes[0].Best} {
		if got, want := result.Emulated.LogLikes[best], history.LogLikes[history.Best(0)]; got != want {
			t.Errorf("the best fit has ln L = %v, and the best call %v", got, want)
		}
	}
}
