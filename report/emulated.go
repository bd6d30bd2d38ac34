package report

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"github.com/nestling/nestling/emulator"
	"github.com/nestling/nestling/report/posterior"
)

func saveEmulator(w *bufio.Writer, run Run, source *posterior.Source) error {
	result := run.Result
	model, ok := result.Emulator.(emulator.Model)
	if !ok {
		return errors.New("this kind of emulator cannot be saved")
	}
	parameters, err := json.Marshal(run.Space)
	if err != nil {
		return err
	}
	file := emulator.File{Model: model, Description: emulator.Description{
		Version: run.Version, Parameters: parameters, Sampled: run.Space.SampledNames(), Derived: run.Space.DerivedNames(),
		Constraints: run.Constraints, Identity: run.Identity, Calls: run.Calls, Checked: result.EmulatorChecked,
		MaxLogLike: source.LogLikes[result.Best], TailLevel: tailLevel(source),
	}}
	return file.Write(w)
}

// tailLevel is the log-posterior below which emulator.TailShare of the weight lies.
func tailLevel(source *posterior.Source) float64 {
	type level struct{ logPosterior, weight float64 }
	samples := source.Result.Samples
	levels, row := make([]level, len(samples)), make([]float64, len(source.Columns))
	for i, weight := range posterior.Weights(samples) {
		source.Row(row, samples[i].Number)
		levels[i] = level{source.LogLikes[samples[i].Number] + source.LogPrior(row), weight}
	}
	slices.SortFunc(levels, func(a, b level) int { return cmp.Compare(a.logPosterior, b.logPosterior) })
	i := 0
	for below := levels[0].weight; below < emulator.TailShare; below += levels[i].weight {
		i++
	}
	return levels[i].logPosterior
}
