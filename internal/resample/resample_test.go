package resample

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestEvenlyKeepsOrderAndAtMostSoMany(t *testing.T) {
	for most, want := range map[int][]int{0: {}, 3: {2, 4, 6}, 9: {2, 3, 4, 5, 6, 7}} {
		if got := Evenly(Indices(2, 8), most); !slices.Equal(got, want) {
			t.Errorf("at most %d: %v, want %v", most, got, want)
		}
	}
}

func TestResamplingFollowsTheWeights(t *testing.T) {
	const count = 10_000
	weights := Weights([]float64{-1e4, math.Inf(-1), -1e4 + 2, -1e4 - 3, math.Inf(-1)})
	systematic, multinomial := make([]float64, len(weights)), make([]float64, len(weights))
	for _, i := range Systematic(weights, count, 0.5) {
		systematic[i]++
	}
	for _, i := range Multinomial(weights, count, rand.New(rand.NewPCG(1, 1))) {
		multinomial[i]++
	}
	for i, weight := range weights {
		want := count * weight
		if !(math.Abs(systematic[i]-want) < 1 && math.Abs(multinomial[i]-want) <= 4*math.Sqrt(want*(1-weight))) {
			t.Errorf("position %d was drawn %v and %v times, want %.1f", i, systematic[i], multinomial[i], want)
		}
	}
}

func TestThinKeepsHeavySamplesAndPoolsLightOnes(t *testing.T) {
	kept, weights := Thin([]float64{0.125, 0.5, 0.125, 0.125, 0.125}, 4, 0)
	if !slices.Equal(kept, []int{1, 2, 4}) || !slices.Equal(weights, []float64{0.5, 0.25, 0.25}) {
		t.Errorf("kept %v with weights %v", kept, weights)
	}
}
