package report

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"

	"github.com/nestling/nestling/emulator"
	"github.com/nestling/nestling/internal/report/atomicfile"
	"github.com/nestling/nestling/internal/report/corner"
	"github.com/nestling/nestling/internal/report/posterior"
)

// writeEmulator saves and plots the emulator that a run has trained, or removes
// those of an earlier result.
func writeEmulator(dir string, run Run) error {
	if run.OnEmulator || run.Guided {
		return nil // A file of that name may be the run's own likelihood.
	}
	saved, plot := filepath.Join(dir, EmulatorFile), filepath.Join(dir, EmulatorPlotFile)
	if !run.hasSamples() || run.Result.Emulator == nil {
		return atomicfile.Remove(saved, plot)
	}
	source := run.source()
	return errors.Join(
		atomicfile.Write(saved, func(w *bufio.Writer) error { return saveEmulator(w, run, source) }),
		atomicfile.Write(plot, func(w *bufio.Writer) error {
			figure, err := corner.NewCalls(source)
			if err != nil {
				return err
			}
			return figure.Write(w, "png")
		}),
	)
}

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
