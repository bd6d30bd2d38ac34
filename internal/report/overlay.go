package report

import (
	"bufio"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nestling/nestling/internal/report/atomicfile"
	"github.com/nestling/nestling/internal/report/corner"
	"github.com/nestling/nestling/internal/report/posterior"
)

// PlotOverlay is Plot for several runs, with a label for each.
func PlotOverlay(path string, runs []Run, labels, names []string) (notes []string, err error) {
	format := strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))
	if !slices.Contains(corner.Formats(), format) {
		return nil, fmt.Errorf("cannot tell the format of %q; end the name with .%s", path, strings.Join(corner.Formats(), " or ."))
	}
	sources := make([]*posterior.Source, len(runs))
	for k, run := range runs {
		if !run.hasSamples() {
			return nil, fmt.Errorf("%s: %w", labels[k], ErrNoSamples)
		}
		sources[k] = run.source()
	}
	figure, err := corner.NewOverlay(sources, labels, names)
	if err != nil {
		return nil, err
	}
	return figure.Notes, atomicfile.Write(path, func(w *bufio.Writer) error { return figure.Write(w, format) })
}
