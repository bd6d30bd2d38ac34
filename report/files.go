package report

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nestling/nestling/emulator"
	"github.com/nestling/nestling/internal/atomicfile"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/owned"
	"github.com/nestling/nestling/report/chains"
	"github.com/nestling/nestling/report/corner"
	"github.com/nestling/nestling/report/summary"
)

// The names of the files in a run's folder.
const (
	ResultFile = "result.json"
	CornerFile = "corner.png"
	TableFile  = "table.tex"
	// VectorsFile is written by a run that has a long vector.
	VectorsFile = "vectors.png"
	// These are written by a run that trains an emulator.
	EmulatorFile     = emulator.FileName
	EmulatorPlotFile = "emulator.png"
)

// ErrNoSamples means that a run has nothing to plot or export yet.
var ErrNoSamples = errors.New("the run has no posterior samples yet; let it go on, and try again")

// Outputs lists the files that WriteAll may replace or remove in a run's folder.
func Outputs(dir string, run Run) []string {
	paths := []string{filepath.Join(dir, ResultFile), filepath.Join(dir, TableFile), filepath.Join(dir, CornerFile), filepath.Join(dir, VectorsFile)}
	// Otherwise a file of that name may be the run's own likelihood, or one that it cannot write again.
	if !run.OnEmulator && !run.Guided && !run.FromStore {
		paths = append(paths, filepath.Join(dir, EmulatorFile), filepath.Join(dir, EmulatorPlotFile))
	}
	return slices.Concat(paths,
		chains.GetDistFiles(chainRoot(DefaultPath(dir, "getdist"))), chains.MultiNestFiles(chainRoot(DefaultPath(dir, "multinest"))))
}

// SummaryFile is result.json.
func SummaryFile(dir string, s Summary) owned.File {
	return owned.File{Path: filepath.Join(dir, ResultFile), Fill: func(w *bufio.Writer) error { return s.WriteJSON(w) }}
}

// WriteAll writes every output into a run's folder, which the caller must have
// to itself, and returns the summary that it wrote. The run's earlier outputs are
// replaced or removed. One that fails does not keep the others from being written,
// and a plot that cannot be drawn is only a warning.
func WriteAll(dir string, run Run) (Summary, error) {
	source := run.source().Tabulated()
	s := summarize(run, source)
	ledger, left := owned.In(dir, run.ID), Outputs(dir, run)
	failures := []error{atomicfile.Sweep(left...)}
	write := func(files ...owned.File) {
		files = slices.DeleteFunc(files, func(file owned.File) bool { return !slices.Contains(left, file.Path) })
		for _, file := range files {
			left = slices.DeleteFunc(left, func(path string) bool { return path == file.Path })
		}
		errs := make([]error, len(files))
		linalg.Each(len(files), func(i int) { errs[i] = ledger.Write(files[i]) })
		failures = append(failures, errs...)
	}
	// The plots come last, so that nothing that befalls them can lose a result.
	plot := func(name string, figure func() (*corner.Figure, error)) {
		file, _, err := draw(filepath.Join(dir, name), figure)
		if err == nil {
			write(file)
			return
		}
		s.Warnings = append(s.Warnings, fmt.Sprintf("There is no %s: %v.", name, err))
		failures = append(failures, ledger.Write(SummaryFile(dir, s)))
	}

	write(SummaryFile(dir, s))
	if run.hasSamples() && (!run.Deferred || run.Result.Emulator != nil) { // No store has the emulator.
		write(owned.Text(filepath.Join(dir, TableFile), s.LaTeX()))
		write(slices.Concat(chains.GetDist(chainRoot(DefaultPath(dir, "getdist")), source),
			chains.MultiNest(chainRoot(DefaultPath(dir, "multinest")), source, s))...)
		source = run.source() // The table of samples makes room for the plots.
		if saved := filepath.Join(dir, EmulatorFile); run.Result.Emulator != nil && slices.Contains(left, saved) {
			write(owned.File{Path: saved, Fill: func(w *bufio.Writer) error { return saveEmulator(w, run, source) }})
			plot(EmulatorPlotFile, func() (*corner.Figure, error) { return corner.NewCalls(source) })
		}
		for _, p := range posteriorPlots(run, s) {
			plot(p.name, p.figure)
		}
	}
	write(owned.Absent(left...)...)
	return s, errors.Join(failures...)
}

// PackedSamples is the samples for a client library. It is empty if there are none.
func PackedSamples(path string, run Run) owned.File {
	if !run.hasSamples() {
		return owned.Text(path, "")
	}
	return chains.Packed(path, run.source())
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

// Export gives the files of one of the Formats. The path is a file for latex and csv.
// For getdist and multinest it is a folder, in which the chain's root is "chain".
func Export(format, path string, run Run) ([]owned.File, error) {
	if !slices.Contains(Formats(), format) {
		return nil, fmt.Errorf("unknown format %q; choose one of %s", format, strings.Join(Formats(), ", "))
	}
	if !run.hasSamples() {
		return nil, ErrNoSamples
	}
	source := run.source()
	switch format {
	case "getdist":
		return chains.GetDist(chainRoot(path), source), nil
	case "multinest":
		source = source.Tabulated()
		return chains.MultiNest(chainRoot(path), source, summary.New(source)), nil
	case "latex":
		return []owned.File{owned.Text(path, summary.New(source).FullLaTeX())}, nil
	}
	return []owned.File{chains.CSV(path, source)}, nil
}

// Plot draws a corner plot as PNG, PDF or SVG, after the path's extension. It
// shows the named parameters, or the scalars if none is named. If only long vectors are
// named, it is their plot. The notes, which are also on the plot, say what was left out.
func Plot(path string, run Run, names []string) (file owned.File, notes []string, err error) {
	if !run.hasSamples() {
		return file, nil, ErrNoSamples
	}
	return draw(path, func() (*corner.Figure, error) { return corner.New(run.source(), names) })
}

// PlotFormat is the format that a plot's path asks for.
func PlotFormat(path string) (string, error) {
	format := strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))
	if !slices.Contains(corner.Formats(), format) {
		return "", fmt.Errorf("cannot tell the format of %q; end the name with .%s", path, strings.Join(corner.Formats(), " or ."))
	}
	return format, nil
}

// draw renders a figure. The plotting library panics at values that it cannot place.
func draw(path string, build func() (*corner.Figure, error)) (file owned.File, notes []string, err error) {
	format, err := PlotFormat(path)
	if err != nil {
		return file, nil, err
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a fault in nestling kept the plot from being drawn: %v", cause)
		}
	}()
	figure, err := build()
	if err != nil {
		return file, nil, err
	}
	var image bytes.Buffer
	if err := figure.Write(&image, format); err != nil {
		return file, nil, err
	}
	return owned.Text(path, image.String()), figure.Notes, nil
}

func chainRoot(dir string) string { return filepath.Join(dir, "chain") }

func (run Run) hasSamples() bool { return run.Result != nil && len(run.Result.Samples) > 0 }
