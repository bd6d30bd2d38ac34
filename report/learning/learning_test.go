package learning

import (
	"io"
	"math"
	"testing"

	"github.com/nestling/nestling/emulator/nn"
)

func TestOddCurvesArePlotted(t *testing.T) {
	for _, curve := range [][]float64{
		{1}, {1e20, 1e20}, {3, math.Nextafter(3, 4)}, {0, 5e-324}, {-math.MaxFloat64, math.MaxFloat64}, {1e-16, 1e308}, {-1e99, 1e99},
		{1, math.NaN(), 2}, {math.Inf(-1), math.Inf(1)},
	} {
		var report nn.Report
		for i, value := range curve {
			measures := nn.Measures{SquaredError: math.Abs(value), Correlation: value, LogLike: value, LogPosterior: -value}
			report.Steps = append(report.Steps, nn.Step{Iteration: i, Training: measures, Validation: measures})
		}
		report.Best = report.Steps[0]
		if err := Plot(io.Discard, &report); err != nil {
			t.Errorf("%v: %v", curve, err)
		}
	}
}
