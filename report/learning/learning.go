// Package learning reports on the training of a network: its learning curves and its confusion table.
package learning

import (
	"fmt"
	"image/color"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"

	"github.com/nestling/nestling/emulator/nn"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/table"
)

var (
	trainingColor   = color.RGBA{0x1f, 0x5f, 0xa8, 0xff}
	validationColor = color.RGBA{0xd9, 0x73, 0x0d, 0xff}
)

// A panel draws one of the measures.
type panel struct {
	label string
	log   bool
	value func(nn.Measures) float64
}

// floor keeps a perfect fit on a logarithmic axis.
const floor = 1e-16

var panels = [2][2]panel{
	{
		{"squared error (whitened)", true, func(m nn.Measures) float64 { return max(m.SquaredError, floor) }},
		{"1 − correlation", true, func(m nn.Measures) float64 { return max(1-m.Correlation, floor) }},
	}, {
		{"ln likelihood a point", false, func(m nn.Measures) float64 { return m.LogLike }},
		{"ln posterior a point", false, func(m nn.Measures) float64 { return m.LogPosterior }},
	},
}

// Plot writes a PNG of the four measures, for the start whose weights were kept.
func Plot(w io.Writer, report *nn.Report) error {
	steps := slices.DeleteFunc(slices.Clone(report.Steps), func(s nn.Step) bool { return s.Start != report.Best.Start })
	plots := [][]*plot.Plot{make([]*plot.Plot, 2), make([]*plot.Plot, 2)}
	for i := range panels {
		for j, panel := range panels[i] {
			var err error
			if plots[i][j], err = panel.plot(steps, report.Best, i+j == 0); err != nil {
				return err
			}
		}
	}
	return WritePNG(w, plots, 4.5*vg.Inch, 3*vg.Inch)
}

// WritePNG draws rows of plots, each of the given size.
func WritePNG(w io.Writer, plots [][]*plot.Plot, width, height vg.Length) error {
	const pad = 10
	tiles := draw.Tiles{Rows: len(plots), Cols: len(plots[0]), PadX: 2 * pad, PadY: pad, PadTop: pad, PadBottom: pad, PadLeft: pad, PadRight: pad}
	image := vgimg.NewWith(vgimg.UseWH(width*vg.Length(tiles.Cols), height*vg.Length(tiles.Rows)), vgimg.UseDPI(110))
	for i, row := range plot.Align(plots, tiles, draw.New(image)) {
		for j, canvas := range row {
			plots[i][j].Draw(canvas)
		}
	}
	_, err := vgimg.PngCanvas{Canvas: image}.WriteTo(w)
	return err
}

func (n panel) plot(steps []nn.Step, best nn.Step, legend bool) (*plot.Plot, error) {
	p := plot.New()
	p.X.Label.Text, p.Y.Label.Text, p.Legend.Top = "iteration", n.label, true
	var training, validation plotter.XYs
	for _, step := range steps {
		training = append(training, n.point(step.Iteration, step.Training)...)
		validation = append(validation, n.point(step.Iteration, step.Validation)...)
	}
	for _, curve := range []struct {
		name   string
		points plotter.XYs
		color  color.Color
	}{{"training", training, trainingColor}, {"validation", validation, validationColor}} {
		line, err := plotter.NewLine(curve.points)
		if err != nil {
			return nil, err
		}
		line.Color, line.Width = curve.color, 1.5
		p.Add(line)
		if legend {
			p.Legend.Add(curve.name, line)
		}
	}
	kept, err := plotter.NewScatter(n.point(best.Iteration, best.Validation))
	if err != nil {
		return nil, err
	}
	kept.Shape, kept.Radius = draw.CircleGlyph{}, 3
	p.Add(kept)
	if legend {
		p.Legend.Add("kept", kept)
	}
	p.X.Tick.Marker = plot.TickerFunc(wholeTicks)
	// The library's ticks panic or never end on an axis with too few numbers between its ends.
	if least := max(1e-9*math.Abs(p.Y.Max), floor); p.Y.Max >= p.Y.Min && p.Y.Max-p.Y.Min < least {
		p.Y.Max += least
	}
	if n.log && p.Y.Max > 20*p.Y.Min {
		p.Y.Scale, p.Y.Tick.Marker = plot.LogScale{}, plot.LogTicks{Prec: -1}
	}
	return p, nil
}

// point is empty if the measure is undefined, or too large for an axis.
func (n panel) point(iteration int, measures nn.Measures) plotter.XYs {
	if y := n.value(measures); math.Abs(y) < 1e100 {
		return plotter.XYs{{X: float64(iteration), Y: y}}
	}
	return nil
}

func wholeTicks(low, high float64) (ticks []plot.Tick) {
	step := 1.0
	for i := 0; (high-low)/step > 7; i++ {
		step *= [3]float64{2, 2.5, 2}[i%3]
	}
	for x := step * math.Ceil(low/step); x <= high; x += step {
		ticks = append(ticks, plot.Tick{Value: x, Label: fmt.Sprint(x)})
	}
	return ticks
}

// Table gives every iteration's measures.
func Table(report *nn.Report) table.Output {
	names := []string{"start", "iteration", "alpha", "determined_weights"}
	for _, set := range []string{"training_", "validation_"} {
		names = append(names, set+"squared_error", set+"rms", set+"correlation", set+"log_likelihood", set+"log_posterior")
	}
	values := linalg.NewMatrix(len(report.Steps), len(names))
	for i, step := range report.Steps {
		row := []float64{float64(step.Start), float64(step.Iteration), step.Alpha, step.Determined}
		for _, m := range []nn.Measures{step.Training, step.Validation} {
			row = append(row, m.SquaredError, m.RMS, m.Correlation, m.LogLike, m.LogPosterior)
		}
		copy(values.Row(i), row)
	}
	return table.Output{Names: names, Values: values}
}

// Confusion counts points by their true class, in rows, and the predicted one, in columns.
type Confusion [][]int

// NewConfusion takes each point's probabilities and true class.
func NewConfusion(probabilities linalg.Matrix, classes []int) Confusion {
	c := make(Confusion, probabilities.Cols)
	for i := range c {
		c[i] = make([]int, len(c))
	}
	for i, class := range classes {
		c[class][floats.MaxIdx(probabilities.Row(i))]++
	}
	return c
}

// Accuracy is the share of the points that were put in their own class.
func (c Confusion) Accuracy() float64 {
	right, all := 0, 0
	for i, row := range c {
		right += row[i]
		for _, count := range row {
			all += count
		}
	}
	return float64(right) / float64(all)
}

// Table gives the counts with the classes' names.
func (c Confusion) Table(classes []string) table.Output {
	values := linalg.NewMatrix(len(c), len(c)+1)
	for i, row := range c {
		values.Row(i)[0] = float64(i)
		for j, count := range row {
			values.Row(i)[j+1] = float64(count)
		}
	}
	return table.Output{Names: append([]string{"true/predicted"}, classes...), Values: values, Labels: classes}
}

// Text lays the counts out for a terminal.
func (c Confusion) Text(classes []string) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	short := func(class string) string { return fmt.Sprintf("%.20s\t", strings.Join(strings.Fields(class), " ")) }
	fmt.Fprint(w, "true \\ predicted\t")
	for _, class := range classes {
		fmt.Fprint(w, short(class))
	}
	for i, row := range c {
		fmt.Fprint(w, "\n", short(classes[i]))
		for _, count := range row {
			fmt.Fprint(w, count, "\t")
		}
	}
	fmt.Fprintln(w)
	w.Flush()
	return text.String()
}
