package toy

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/emulator/nn"
	"github.com/nestling/nestling/internal/linalg"
)

// SincScore is how a network does on fresh points of the ramped sinc.
type SincScore struct {
	RMS      float64 // Against the noise-free curve.
	Coverage float64 // The share of the points within their error bars.
}

// ScoreSinc scores a network on fresh points.
func ScoreSinc(net *nn.Network, fresh nn.Data) SincScore {
	values, sds := net.PredictWithErrors(fresh.Inputs)
	var score SincScore
	share := 1 / float64(values.Rows)
	for i, x := range fresh.Inputs.Data {
		score.RMS += share * math.Pow(values.Data[i]-SincCurve(x), 2)
		if math.Abs(values.Data[i]-fresh.Targets.Data[i]) < sds.Data[i] {
			score.Coverage += share
		}
	}
	score.RMS = math.Sqrt(score.RMS)
	return score
}

// ScoreNeal gives the accuracy on fresh points of a network, and of the true rule on the same noisy inputs.
func ScoreNeal(net *nn.Network, fresh nn.Data) (network, rule float64) {
	probabilities, share := net.Predict(fresh.Inputs), 1/float64(len(fresh.Classes))
	for i, class := range fresh.Classes {
		if floats.MaxIdx(probabilities.Row(i)) == class {
			network += share
		}
		if NealRule(fresh.Inputs.Row(i)) == class {
			rule += share
		}
	}
	return network, rule
}

// ScoreBlobs gives the share of points whose single feature is nearest to their own blob's median.
func ScoreBlobs(features linalg.Matrix) float64 {
	var medians [4]float64
	for blob := range medians {
		var own []float64
		for i := blob; i < features.Rows; i += 4 {
			own = append(own, features.Data[i])
		}
		slices.Sort(own)
		medians[blob] = own[len(own)/2]
	}
	right := 0.0
	for i, feature := range features.Data {
		own := math.Abs(feature - medians[i%4])
		if !slices.ContainsFunc(medians[:], func(median float64) bool { return math.Abs(feature-median) < own }) {
			right++
		}
	}
	return right / float64(features.Rows)
}
