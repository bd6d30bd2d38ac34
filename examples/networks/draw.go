package main

import (
	"image"
	"image/color"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/nestling/nestling/internal/linalg"
)

var (
	palette = []color.NRGBA{
		{0x1f, 0x5f, 0xa8, 0xff}, {0xf0, 0x8c, 0x00, 0xff}, {0x2a, 0x9d, 0x4a, 0xff}, {0xd0, 0x28, 0x28, 0xff}, {0x8e, 0x5c, 0xc0, 0xff},
		{0x80, 0x50, 0x30, 0xff}, {0xee, 0x80, 0xc8, 0xff}, {0x70, 0x70, 0x70, 0xff}, {0xb8, 0xc0, 0x10, 0xff}, {0x10, 0xc0, 0xd8, 0xff},
	}
	grey = color.Gray{0xa0}
)

const side = 4 * vg.Inch

func row(width vg.Length, plots ...*plot.Plot) picture {
	return picture{[][]*plot.Plot{plots}, width, side}
}

func newPlot(title, x, y string) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text, p.Legend.Top = title, x, y, true
	return p
}

// pairs takes the first two columns of the rows that keep accepts, or of all.
func pairs(m linalg.Matrix, keep func(i int) bool) (points plotter.XYs) {
	for i := range m.Rows {
		if keep == nil || keep(i) {
			points = append(points, plotter.XY{X: m.Row(i)[0], Y: m.Row(i)[1]})
		}
	}
	return points
}

func dots(p *plot.Plot, name string, points plotter.XYs, c color.Color) {
	scatter, err := plotter.NewScatter(points)
	check(err)
	scatter.GlyphStyle = draw.GlyphStyle{Color: c, Radius: 1.4, Shape: draw.CircleGlyph{}}
	p.Add(scatter)
	if name != "" {
		key := *scatter
		key.Radius = 3
		p.Legend.Add(name, &key)
	}
}

func curve(p *plot.Plot, name string, points plotter.XYs, c color.Color) {
	line, err := plotter.NewLine(points)
	check(err)
	line.Color, line.Width = c, 1.5
	p.Add(line)
	if name != "" {
		p.Legend.Add(name, line)
	}
}

// sweep gives rows that are zero but for one column, which runs between two values.
func sweep(columns, column int, from, to float64) linalg.Matrix {
	m := linalg.NewMatrix(2000, columns)
	for i, x := range floats.Span(make([]float64, m.Rows), from, to) {
		m.Row(i)[column] = x
	}
	return m
}

// strip lays square images side by side, in shades from black at low to white at high.
func strip(title string, images [][]float64, pixels int, low, high float64) *plot.Plot {
	const zoom = 4 // Pixels stay square when the picture is resampled.
	width := zoom * (pixels + 1)
	canvas := image.NewGray(image.Rect(0, 0, len(images)*width, zoom*pixels))
	for i := range canvas.Pix {
		x, y := i%canvas.Stride, i/canvas.Stride
		canvas.Pix[i] = 0xff
		if column := x % width / zoom; column < pixels {
			canvas.Pix[i] = uint8(0xff * min(max((images[x/width][y/zoom*pixels+column]-low)/(high-low), 0), 1))
		}
	}
	p := newPlot(title, "", "")
	p.Add(plotter.NewImage(canvas, 0, 0, 1, 1))
	p.HideAxes()
	return p
}
