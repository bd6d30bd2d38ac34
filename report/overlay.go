package report

import (
	"fmt"

	"github.com/nestling/nestling/internal/owned"
	"github.com/nestling/nestling/report/corner"
	"github.com/nestling/nestling/report/posterior"
)

// PlotOverlay is Plot for several runs, with a label for each.
func PlotOverlay(path string, runs []Run, labels, names []string) (file owned.File, notes []string, err error) {
	sources := make([]*posterior.Source, len(runs))
	for k, run := range runs {
		if !run.hasSamples() {
			return file, nil, fmt.Errorf("%s: %w", labels[k], ErrNoSamples)
		}
		sources[k] = run.source()
	}
	return draw(path, func() (*corner.Figure, error) { return corner.NewOverlay(sources, labels, names) })
}
