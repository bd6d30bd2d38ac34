package main

import (
	"math"
	"testing"
)

func TestSpotValue(t *testing.T) {
	if got, want := logLike(0.3, 101.5), -5.350656; !(math.Abs(got-want) <= 1e-6) {
		t.Errorf("ln L = %.7f, want %v", got, want)
	}
}

func TestEvidenceByQuadrature(t *testing.T) {
	// The grid reaches over seven standard deviations each way.
	const steps, omegaStep, hrdStep = 50, 0.0015, 0.12
	sum := 0.0
	for i := -steps; i <= steps; i++ {
		for j := -steps; j <= steps; j++ {
			sum += math.Exp(logLike(0.298+float64(i)*omegaStep, 101.5+float64(j)*hrdStep))
		}
	}
	got, want := math.Log(sum*omegaStep*hrdStep/(0.98*990)), -16.2051
	if !(math.Abs(got-want) <= 1e-4) {
		t.Errorf("ln Z = %.5f, want %v", got, want)
	}
}
