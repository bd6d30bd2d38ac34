package main

import (
	"math"
	"testing"
)

func TestLikelihoodMatchesSumOverEveryPixel(t *testing.T) {
	sky, planted := simulate()
	edges := []cluster{{0, 0, 2, 9}, {200, 200, 2, 3}, {0.2, 199.9, 0.5, 6}, {100, 100, 0, 9}}
	for _, c := range append(edges, planted...) {
		want := 0.0
		for row := range sky {
			for column, data := range sky[row] {
				residual := data - c.signal(row, column)
				want += (data*data - residual*residual) / 2
			}
		}
		if got := sky.logLike(c); !(math.Abs(got-want) <= 1e-10) {
			t.Errorf("%v: ln L = %v, want %v", c, got, want)
		}
	}
}

func TestPlantedClustersStandOutAsExpected(t *testing.T) {
	sky, planted := simulate()
	if len(planted) != 8 {
		t.Fatalf("%d clusters, want 8", len(planted))
	}
	for _, c := range planted {
		// At the truth, ln L is normal with mean snr²/2 and standard deviation snr.
		snr := c.amplitude * c.radius * math.Sqrt(math.Pi)
		if got := sky.logLike(c); !(math.Abs(got-snr*snr/2) <= 4*snr) {
			t.Errorf("%v: ln L = %.1f, want %.1f ± %.1f", c, got, snr*snr/2, snr)
		}
	}
}

func BenchmarkLogLike(b *testing.B) {
	sky, planted := simulate()
	for b.Loop() {
		sky.logLike(planted[0])
	}
}
