package report

import (
	"bytes"

	"github.com/nestling/nestling/report/corner"
)

// PlotsPNG draws in memory the plots that a run's folder would have, by their names.
// Those that were drawn before an error are returned with it.
func PlotsPNG(run Run, s Summary) (map[string][]byte, error) {
	if !run.hasSamples() {
		return nil, ErrNoSamples
	}
	images := map[string][]byte{}
	for _, plot := range posteriorPlots(run, s) {
		figure, err := plot.figure()
		if err != nil {
			return images, err
		}
		var png bytes.Buffer
		if err := figure.Write(&png, "png"); err != nil {
			return images, err
		}
		images[plot.name] = png.Bytes()
	}
	return images, nil
}

type namedPlot struct {
	name   string
	figure func() (*corner.Figure, error)
}

func posteriorPlots(run Run, s Summary) []namedPlot {
	plots := []namedPlot{{CornerFile, func() (*corner.Figure, error) { return corner.New(run.source(), nil) }}}
	if _, long := s.Split(); long != nil {
		plots = append(plots, namedPlot{VectorsFile, func() (*corner.Figure, error) { return corner.NewVectors([]Summary{s}, nil, nil) }})
	}
	return plots
}
