package report

import (
	"math"
	"slices"

	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/report/posterior"
	"github.com/nestling/nestling/sampler"
)

// A thinned sample has about this many rows, or more for a high target that was
// met. Each mode keeps about modeRows, however faint it is.
const (
	emulatedRows = 20_000
	trueRows     = 500_000
	modeRows     = 1000
	sketchValues = 1_000_000 // In all the rows of a sketch.
)

// Thin cuts down a sample that runs to millions for the sake of the evidence. The
// result states the effective size of what is left, so the files and the figures
// agree. If that size met the target it stays above it, or the sample stays whole.
func Thin(result *sampler.Result, targetESS float64) *sampler.Result {
	if result == nil {
		return nil
	}
	if result.Emulated == nil && result.ESS < targetESS {
		targetESS = 0
	}
	rows := max(trueRows, 4*targetESS)
	if result.Emulated != nil {
		rows = max(emulatedRows, 4*targetESS)
	}
	if thinned := thinTo(result, rows); thinned.ESS >= targetESS {
		return thinned
	}
	return result
}

// Sketch cuts down a result that will soon be replaced, so that its chains stay small however many columns they have.
func Sketch(result *sampler.Result, columns int) *sampler.Result {
	return thinTo(result, sketchValues/float64(columns))
}

func thinTo(result *sampler.Result, rows float64) *sampler.Result {
	if float64(len(result.Samples)) <= 1.5*rows {
		return result
	}
	thinned := *result
	thinned.Samples, thinned.Modes = nil, slices.Clone(result.Modes)
	for m, members := range (&posterior.Source{Result: result}).ByMode() {
		samples := resample.At(result.Samples, members)
		if len(samples) == 0 {
			continue
		}
		weights := posterior.Weights(samples)
		heaviest := slices.Index(weights, slices.Max(weights))
		logShare := samples[heaviest].LogWeight - math.Log(weights[heaviest])
		kept, weights := resample.Thin(weights, max(rows*math.Exp(logShare), modeRows), 0.5)
		for k, sample := range resample.At(samples, kept) {
			sample.LogWeight = logShare + math.Log(weights[k])
			thinned.Samples = append(thinned.Samples, sample)
		}
		thinned.Modes[m].ESS = min(effectiveSize(weights), result.Modes[m].ESS)
	}
	thinned.ESS = effectiveSize(posterior.Weights(thinned.Samples))
	return &thinned
}

func effectiveSize(weights []float64) float64 {
	sum := 0.0
	for _, weight := range weights {
		sum += weight * weight
	}
	return 1 / sum
}
