package corner

import (
	"fmt"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"

	"github.com/nestling/nestling/internal/resample"
	"github.com/nestling/nestling/report/posterior"
	"github.com/nestling/nestling/report/summary"
	"github.com/nestling/nestling/report/tex"
)

// layerColors are from Okabe and Ito's palette, which suits colour blindness.
var layerColors = []color.NRGBA{
	{0x00, 0x72, 0xb2, 0xff}, {0xd5, 0x5e, 0x00, 0xff}, {0x00, 0x9e, 0x73, 0xff}, {0xcc, 0x79, 0xa7, 0xff},
	{0xe6, 0x9f, 0x00, 0xff}, {0x56, 0xb4, 0xe9, 0xff}, {0x33, 0x33, 0x33, 0xff},
}

// wash is a color that lets others show through.
func wash(c color.NRGBA) color.NRGBA {
	c.A = 0x40
	return c
}

// layer is one run of an overlay: a figure of the axes that it has.
type layer struct {
	Figure
	label  string
	places []int // Of its axes, among the overlay's.
	values [][]float64
}

// NewOverlay computes one plot of several runs, each drawn wherever it has the
// parameters. The names are as for New. Every source must have samples.
func NewOverlay(sources []*posterior.Source, labels, names []string) (*Figure, error) {
	if len(sources) > len(layerColors) {
		return nil, fmt.Errorf("at most %d runs can be told apart in one plot, not %d; plot fewer", len(layerColors), len(sources))
	}
	var columns []posterior.Column
	f := &Figure{}
	for k, source := range sources {
		f.layers = append(f.layers, layer{label: labels[k]})
		for _, column := range source.Columns {
			if j := columnNamed(columns, column.Name); j < 0 {
				columns = append(columns, column)
			} else {
				columns[j] = widened(columns[j], column)
			}
		}
	}
	if namesLongVectors(columns, names) {
		runs := make([]summary.Summary, len(sources))
		for k, source := range sources {
			runs[k] = summary.New(source)
		}
		return NewVectors(runs, labels, names)
	}
	chosen, notes, err := choose(columns, names)
	if err != nil {
		return nil, err
	}
	f.Notes = notes
	if len(chosen) > MaxParameters {
		f.Notes = append(f.Notes, fmt.Sprintf("Only the first %d of %d parameters are shown.", MaxParameters, len(chosen)))
	}
	chosen = chosen[:min(len(chosen), MaxParameters)]
	values := make([]map[string][]float64, len(sources))
	for k, source := range sources {
		values[k] = valuesByName(source, resample.At(columns, chosen))
	}
	for _, j := range chosen {
		f.addSharedAxis(sources, values, j, columns[j])
	}
	if len(f.axes) == 0 {
		return nil, fmt.Errorf("nothing to plot: the parameters take no range of values; name others")
	}
	f.curves, f.failed = make([][]vertex, len(f.axes)), make([][]float64, len(f.axes))
	for k, source := range sources {
		l := &f.layers[k]
		kept, weights := resample.Thin(posterior.Weights(source.Result.Samples), maxPoints, 0.5)
		c := cloud{weights: weights, modeCount: max(len(source.Result.Modes), 1)}
		for _, sample := range resample.At(source.Result.Samples, kept) {
			c.modes = append(c.modes, min(max(sample.Mode, 0), c.modeCount-1))
		}
		for j := range l.values {
			l.values[j] = resample.At(l.values[j], kept)
		}
		if err := l.estimate(c, l.values); err != nil {
			return nil, err
		}
	}
	return f, nil
}

func columnNamed(columns []posterior.Column, name string) int {
	return slices.IndexFunc(columns, func(c posterior.Column) bool { return c.Name == name })
}

// valuesByName reads those of the columns that a source has, in one pass over its samples.
func valuesByName(source *posterior.Source, columns []posterior.Column) map[string][]float64 {
	var own []int
	for _, column := range columns {
		if j := columnNamed(source.Columns, column.Name); j >= 0 {
			own = append(own, j)
		}
	}
	byName := map[string][]float64{}
	for k, values := range source.Values(source.Result.Samples, own) {
		byName[source.Columns[own[k]].Name] = values
	}
	return byName
}

// widened is a column that can hold the values of two.
func widened(a, b posterior.Column) posterior.Column {
	// The ends of a range that a worker maps are known only to within rounding.
	a.Periodic = a.Periodic && b.Periodic && math.Abs(a.Min-b.Min)+math.Abs(a.Max-b.Max) < 1e-9*(a.Max-a.Min)
	a.Mapped, a.Hyper = a.Mapped || b.Mapped, a.Hyper || b.Hyper
	a.Integer, a.Logarithmic = a.Integer && b.Integer, a.Logarithmic && b.Logarithmic
	a.Min, a.Max = min(a.Min, b.Min), max(a.Max, b.Max)
	return a
}

// addSharedAxis gives a parameter a view that takes in every run's samples of it.
func (f *Figure) addSharedAxis(sources []*posterior.Source, byName []map[string][]float64, index int, column posterior.Column) {
	var values, weights []float64
	own := make([][]float64, len(sources))
	for k, source := range sources {
		if own[k] = byName[k][column.Name]; own[k] != nil {
			values, weights = append(values, own[k]...), append(weights, posterior.Weights(source.Result.Samples)...)
		}
	}
	runs := 0.0
	for _, weight := range weights {
		runs += weight
	}
	for i := range weights {
		weights[i] /= runs
	}
	shared := newAxis(index, column, values, weights, nil)
	if shared == nil {
		return
	}
	shared.constraint = ""
	for k, source := range sources {
		if own[k] == nil {
			continue
		}
		a, l := *shared, &f.layers[k]
		ownColumn := source.Columns[columnNamed(source.Columns, column.Name)]
		ownColumn.Periodic = column.Periodic
		a.marginal = posterior.NewMarginal(ownColumn, own[k], posterior.Weights(source.Result.Samples))
		if math.IsNaN(a.marginal.Mean) {
			continue
		}
		if first, last := a.marginal.Support(); !column.Integer && !column.Periodic {
			a.first, a.last = a.coordinate(first), a.coordinate(last)
		}
		l.axes, l.places, l.values = append(l.axes, &a), append(l.places, len(f.axes)), append(l.values, own[k])
	}
	f.axes = append(f.axes, shared)
}

// drawLayers draws every run's regions and curves, and their legend.
func (p *page) drawLayers() {
	const swatch, line, headroom = 22, 20, 0.92
	legend := p.panel(max(len(p.axes)-1, 1), 0)
	for k, l := range p.layers {
		solid, pale := layerColors[k], wash(layerColors[k])
		for j, row := range l.places {
			for i, column := range l.places[:j] {
				for _, region := range l.regions[pair{i, j}] {
					var path vg.Path
					for _, outline := range region {
						path = append(path, p.panel(column, row).path(outline)...)
						path.Close()
					}
					p.fill(path, pale)
					p.stroke(path, 0.9, solid)
				}
			}
			curve := slices.Clone(l.curves[j])
			for i := range curve {
				curve[i].y *= headroom
			}
			p.stroke(p.panel(row, row).path(curve), 1.5, solid)
		}
		x, y, label := legend.x+0.08*legend.side, legend.y+legend.side-float64(k+1)*line, tex.Text(l.label)
		p.fill(rectangle(x, y, swatch, 12), pale)
		p.stroke(rectangle(x, y, swatch, 12), 1.2, solid)
		p.text(label, x+swatch+7, y+1.5, min(tickSize+1, (0.92*legend.side-swatch)/label.Width), ink)
	}
}
