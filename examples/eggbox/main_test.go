package main

import (
	"math"
	"testing"
)

func TestSpotValue(t *testing.T) {
	if got, want := logLike(0.31, 0.62), 219.995352; !(math.Abs(got-want) <= 1e-6) {
		t.Errorf("ln L = %.7f, want %v", got, want)
	}
}
