package main

import (
	"fmt"
	"math"
	"testing"
)

func TestSpotValue(t *testing.T) {
	var got float64
	_, err := fmt.Sscanf(answer("0.31 0.62 0.7 0.64 0.55 0.68 0.73 0.6 0.66 0.71"), "@lnL %g", &got)
	if want := -81.513551; err != nil || !(math.Abs(got-want) <= 1e-6) {
		t.Errorf("ln L = %.7f (%v), want %v", got, err, want)
	}
}
