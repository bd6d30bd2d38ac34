// Package corner draws corner plots: the marginal posterior of each parameter,
// and for each pair the regions of highest density that hold 68% and 95%. A long
// vector has a plot of its elements' intervals instead.
package corner

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/report/posterior"
	"github.com/nestling/nestling/report/summary"
	"github.com/nestling/nestling/report/tex"
)

// MaxParameters is the most parameters in one plot.
const MaxParameters = 30

const (
	// Samples are thinned to about maxPoints, and failed points to maxFailed.
	maxPoints = 12000
	maxFailed = 400
	// curveCells is the number of cells along a one-dimensional marginal.
	curveCells = 400
	// An integer with at most maxBars values in view is drawn as bars.
	maxBars = 60
)

// shares are the posterior masses inside the contours, outermost first.
var shares = []float64{0.95, 0.68}

// Figure is a corner plot, ready to be written in any format.
type Figure struct {
	// Notes are sentences on what the plot leaves out. They are also drawn.
	Notes []string

	axes        []*axis
	curves      [][]vertex       // The outline of each marginal.
	regions     map[pair][]shape // For each panel, one shape for each share.
	failed      [][]float64      // For each axis, the failed points' values; nil if derived.
	failedCalls int

	layers []layer // Set in place of the curves and regions when runs are overlaid.

	// These are set in the plot of an emulator's training.
	calls    []call
	scatters []scatter

	// These are set, in place of all else, in the plot of long vectors.
	strips      []strip
	stripLabels []string // Of the runs, if they are overlaid.
}

// pair names a panel by its horizontal and its vertical axis.
type pair struct{ x, y int }

// shape is a region, given by its outlines.
type shape [][]vertex

const emulatedNote = "The posterior is an emulator's."

// New computes the plot of the named parameters, or of the scalars if none is named.
// If only long vectors are named, it is their plot. The source must have samples.
func New(source *posterior.Source, names []string) (*Figure, error) {
	if namesLongVectors(source.Columns, names) {
		return NewVectors([]summary.Summary{summary.New(source)}, nil, names)
	}
	f := &Figure{}
	if err := f.compute(source, names); err != nil {
		return nil, err
	}
	if source.Emulated {
		f.Notes = append(f.Notes, emulatedNote)
	}
	return f, nil
}

func (f *Figure) compute(source *posterior.Source, names []string) error {
	columns, notes, err := choose(source.Columns, names)
	if err != nil {
		return err
	}
	f.Notes = notes
	samples := source.Result.Samples
	weights, modes := posterior.Weights(samples), source.ByMode()
	kept, keptWeights := resample.Thin(weights, maxPoints, 0.5)
	failed := f.failedRows(source.TrueCalls())

	var values [][]float64
	var skipped []string
	for len(columns) > 0 && len(f.axes) < MaxParameters {
		batch := columns[:min(len(columns), MaxParameters-len(f.axes))]
		columns = columns[len(batch):]
		for k, all := range source.Values(samples, batch) {
			column := source.Columns[batch[k]]
			a := newAxis(batch[k], column, all, weights, modes)
			if a == nil {
				skipped = append(skipped, drawableName(batch[k], column.Name))
				continue
			}
			var marks []float64
			if !column.Derived && !column.Mapped {
				for _, row := range failed {
					marks = append(marks, row[batch[k]])
				}
			}
			if f.calls != nil {
				a.widenForCalls()
			} else {
				a.widen(marks)
			}
			f.axes, f.failed, values = append(f.axes, a), append(f.failed, marks), append(values, resample.At(all, kept))
		}
	}
	if len(f.axes) == 0 {
		return fmt.Errorf("nothing to plot: %s takes no range of values; name other parameters", listed(skipped))
	}
	if len(columns) > 0 {
		f.Notes = append(f.Notes, fmt.Sprintf("Only the first %d of %d parameters are shown.",
			len(f.axes), len(f.axes)+len(skipped)+len(columns)))
	}
	f.noteSkipped(skipped)
	c := cloud{weights: keptWeights, modes: make([]int, len(kept)), modeCount: max(len(modes), 1)}
	for i, sample := range resample.At(samples, kept) {
		c.modes[i] = min(max(sample.Mode, 0), c.modeCount-1)
	}
	return f.estimate(c, values)
}

func (f *Figure) noteSkipped(names []string) {
	if len(names) > 0 {
		f.Notes = append(f.Notes, "Constant or undefined, so not shown: "+listed(names)+".")
	}
}

func drawableName(index int, name string) string {
	if tex.Text(name).Incomplete {
		return fmt.Sprintf("parameter %d", index+1)
	}
	return name
}

func listed(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// failedRows counts the failed calls, and returns an even choice of their points.
func (f *Figure) failedRows(source *posterior.Source) [][]float64 {
	for _, logLike := range source.LogLikes {
		if math.IsNaN(logLike) {
			f.failedCalls++
		}
	}
	var rows [][]float64
	seen := 0
	for number, logLike := range source.LogLikes {
		if math.IsNaN(logLike) {
			if seen*maxFailed >= len(rows)*f.failedCalls {
				rows = append(rows, source.Point(number))
			}
			seen++
		}
	}
	return rows
}

// cloud is what all panels share of the thinned samples.
type cloud struct {
	weights   []float64
	modes     []int
	modeCount int
}

// points groups by mode the samples whose coordinates are both defined.
func (c cloud) points(x, y []float64) [][]point {
	modes := make([][]point, c.modeCount)
	for i, mode := range c.modes {
		if !math.IsNaN(x[i] + y[i]) {
			modes[mode] = append(modes[mode], point{x[i], y[i], c.weights[i]})
		}
	}
	return modes
}

// estimate fills in the curves and the regions.
func (f *Figure) estimate(c cloud, values [][]float64) error {
	cells := 240
	if len(f.axes) > 8 {
		cells = 120 // The panels are small.
	}
	random := rand.New(rand.NewPCG(1, 2))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	start := func(panel func()) {
		group.Go(func() (err error) {
			// No caller could recover from a panic here, and it would end every run in the process.
			defer func() {
				if cause := recover(); cause != nil {
					err = fmt.Errorf("a fault in nestling kept a panel from being drawn: %v", cause)
				}
			}()
			panel()
			return nil
		})
	}
	f.curves, f.regions = make([][]vertex, len(f.axes)), map[pair][]shape{}
	placed := make([][]float64, len(f.axes))
	for j, a := range f.axes {
		placed[j] = a.place(values[j], cells, random)
		line := a.place(values[j], curveCells, random)
		start(func() { f.curves[j] = a.outline(c.points(line, make([]float64, len(line)))) })
		for i := range j {
			shapes := make([]shape, len(shares))
			f.regions[pair{i, j}] = shapes
			start(func() {
				modes := c.points(placed[i], placed[j])
				density := surface(modes, f.axes[i].span(cells), a.span(cells))
				if density.flat() {
					shapes[0] = shape{{{0, 0}, {1, 0}, {1, 1}, {0, 1}}}
					return
				}
				for k, level := range levels(density, modes, shares) {
					if level > 0 {
						shapes[k] = density.contours(level)
					}
				}
			})
		}
	}
	return group.Wait()
}

// outline returns the marginal's curve, with its peak at a height of one.
func (a *axis) outline(modes [][]point) []vertex {
	var line []vertex
	if width := a.end - a.start; a.column.Integer && width <= maxBars {
		values, weights := a.marginal.Atoms()
		for i, value := range values {
			if x := a.position(value); x >= 0 && x <= 1 {
				left, right := max(x-0.35/width, 0), min(x+0.35/width, 1)
				line = append(line, vertex{left, 0}, vertex{left, weights[i]}, vertex{right, weights[i]}, vertex{right, 0})
			}
		}
	} else {
		for i, height := range curve(modes, a.span(curveCells)) {
			line = append(line, vertex{(float64(i) + 0.5) / curveCells, height})
		}
		line[0].x, line[curveCells-1].x = 0, 1
	}
	peak := math.SmallestNonzeroFloat64
	for _, v := range line {
		peak = max(peak, v.y)
	}
	for i := range line {
		line[i].y /= peak
	}
	return line
}
