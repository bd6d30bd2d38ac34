package report

import (
	"bufio"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nestling/nestling/emulator"
	"github.com/nestling/nestling/internal/report/atomicfile"
	"github.com/nestling/nestling/internal/report/chains"
	"github.com/nestling/nestling/internal/report/corner"
	"github.com/nestling/nestling/internal/report/summary"
)

// The names of the files in a run's folder.
const (
	ResultFile = "result.json"
	CornerFile = "corner.png"
	TableFile  = "table.tex"
	// These are written by a run that trains an emulator.
	EmulatorFile     = emulator.FileName
	EmulatorPlotFile = "emulator.png"
)

// ErrNoSamples means that a run has nothing to plot or export yet.
var ErrNoSamples = errors.New("the run has no posterior samples yet; let it go on, and try again")

// WriteAll writes every output into a run's folder, which the caller must have
// to itself, and returns the summary that it wrote. Outputs of an earlier result
// are replaced or removed. One that fails does not keep the others from being written.
func WriteAll(dir string, run Run) (Summary, error) {
	result, table, plot := filepath.Join(dir, ResultFile), filepath.Join(dir, TableFile), filepath.Join(dir, CornerFile)
	getDist, multiNest := chainRoot(DefaultPath(dir, "getdist")), chainRoot(DefaultPath(dir, "multinest"))
	others := slices.Concat([]string{table, plot}, chains.GetDistFiles(getDist), chains.MultiNestFiles(multiNest))

	s := Summarize(run)
	err := errors.Join(
		atomicfile.Sweep(append(others, result, filepath.Join(dir, EmulatorFile), filepath.Join(dir, EmulatorPlotFile))...),
		atomicfile.Write(result, func(w *bufio.Writer) error { return s.WriteJSON(w) }),
		writeEmulator(dir, run),
	)
	if !run.hasSamples() {
		return s, errors.Join(err, atomicfile.Remove(others...))
	}
	source := run.source()
	_, plotErr := Plot(plot, run, nil)
	return s, errors.Join(err, plotErr, atomicfile.WriteString(table, s.LaTeX()),
		chains.WriteGetDist(getDist, source), chains.WriteMultiNest(multiNest, source, s))
}

// Formats lists what Export can write.
func Formats() []string { return []string{"getdist", "multinest", "latex", "csv"} }

// DefaultPath is where an export belongs in a run's folder.
func DefaultPath(dir, format string) string {
	switch format {
	case "latex":
		return filepath.Join(dir, TableFile)
	case "csv":
		return filepath.Join(dir, "samples.csv")
	}
	return filepath.Join(dir, format)
}

// Export writes one of the Formats. The path is a file for latex and csv. For
// getdist and multinest it is a folder, in which the chain's root is "chain".
func Export(format, path string, run Run) error {
	if !slices.Contains(Formats(), format) {
		return fmt.Errorf("unknown format %q; choose one of %s", format, strings.Join(Formats(), ", "))
	}
	if !run.hasSamples() {
		return ErrNoSamples
	}
	source := run.source()
	switch format {
	case "getdist":
		return chains.WriteGetDist(chainRoot(path), source)
	case "multinest":
		return chains.WriteMultiNest(chainRoot(path), source, summary.New(source))
	case "latex":
		return atomicfile.WriteString(path, summary.New(source).LaTeX())
	}
	return chains.WriteCSV(path, source)
}

// Plot writes a corner plot as PNG, PDF or SVG, after the path's extension. It
// shows the named parameters, or all if none is named. The notes, which are also
// on the plot, say what was left out.
func Plot(path string, run Run, names []string) (notes []string, err error) {
	format := strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))
	if !slices.Contains(corner.Formats(), format) {
		return nil, fmt.Errorf("cannot tell the format of %q; end the name with .%s", path, strings.Join(corner.Formats(), " or ."))
	}
	if !run.hasSamples() {
		return nil, ErrNoSamples
	}
	figure, err := corner.New(run.source(), names)
	if err != nil {
		return nil, err
	}
	return figure.Notes, atomicfile.Write(path, func(w *bufio.Writer) error { return figure.Write(w, format) })
}

func chainRoot(dir string) string { return filepath.Join(dir, "chain") }

func (run Run) hasSamples() bool { return run.Result != nil && len(run.Result.Samples) > 0 }
