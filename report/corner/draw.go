package corner

import (
	"fmt"
	"image/color"
	"image/png"
	"io"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgpdf"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/nestling/nestling/report/tex"
)

// Lengths are in points.
const (
	gap        = 7
	margin     = 12
	tickLength = 4
	tickSize   = 12.5
	labelSize  = 17
	titleSize  = 15
	noteSize   = 12
	labelBand  = 28 // The room for a line of labelSize or titleSize.
	noteBand   = 17

	dotsPerInch = 200
	maxPixels   = 5000 // Along one side.
)

// Blue and vermilion stay distinct under all common kinds of colour blindness.
var (
	fills       = []color.Color{color.RGBA{0xb5, 0xd3, 0xec, 0xff}, color.RGBA{0x3f, 0x87, 0xc4, 0xff}}
	tailFill    = color.RGBA{0xe8, 0xf1, 0xf9, 0xff}
	lineColor   = color.RGBA{0x12, 0x4a, 0x80, 0xff}
	ink         = color.RGBA{0x1a, 0x1a, 0x1a, 0xff}
	noteColor   = color.RGBA{0x55, 0x55, 0x55, 0xff}
	failedColor = color.NRGBA{0xd5, 0x4a, 0x00, 0xc0}
)

// Formats lists the file formats that Write takes.
func Formats() []string { return []string{"png", "pdf", "svg"} }

// Write encodes the figure in one of the Formats.
func (f *Figure) Write(w io.Writer, format string) error {
	p := newPage(f)
	width, height := vg.Length(p.width), vg.Length(p.height)
	var vector vg.CanvasWriterTo
	switch format {
	case "png":
		dpi := min(dotsPerInch, int(maxPixels/float64(max(width, height)/vg.Inch)))
		canvas := vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(dpi))
		p.draw(canvas)
		return (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(w, canvas.Image())
	case "pdf":
		vector = vgpdf.New(width, height)
	case "svg":
		vector = vgsvg.New(width, height)
	default:
		return fmt.Errorf("corner: unknown format %q", format)
	}
	vector.SetColor(color.White)
	vector.Fill(rectangle(0, 0, p.width, p.height))
	p.draw(vector)
	_, err := vector.WriteTo(w)
	return err
}

// page is a figure's layout. Its origin is at the lower left.
type page struct {
	*Figure
	canvas vg.Canvas

	width, height float64
	side          float64 // Of a panel.
	left, bottom  float64 // Of the lower left panel.
	tickWidth     float64 // Of the widest label on a vertical axis.

	ticks          [][]tick
	labels, titles []tex.Box
	notes          []tex.Box
	scatterPanels  []panel
}

func typeset(latex string) tex.Box { return tex.Parse(latex).Typeset() }

func newPage(f *Figure) *page {
	n := len(f.axes)
	p := &page{Figure: f, side: max(155, 300/math.Sqrt(float64(n))), left: margin}
	for j, a := range f.axes {
		ticks, label := a.ticks()
		p.ticks, p.labels = append(p.ticks, ticks), append(p.labels, typeset(label))
		p.titles = append(p.titles, append(tex.Parse(a.label), tex.Parse(a.constraint)...).Typeset())
		for _, t := range ticks {
			if j > 0 {
				p.tickWidth = max(p.tickWidth, tickSize*typeset(t.label).Width)
			}
		}
	}
	for _, note := range f.Notes {
		p.notes = append(p.notes, tex.Text(note))
	}
	if f.strips != nil {
		p.placeStrips()
		return p
	}
	if n > 1 {
		p.left += labelBand + p.tickWidth + tickLength
	} else if f.failedCalls > 0 {
		p.notes = append(p.notes, tex.Text("Red marks: "+p.failedCaption()+"."))
	}
	p.bottom = margin + float64(len(p.notes))*noteBand + labelBand + tickSize + tickLength
	extent := float64(n)*(p.side+gap) - gap
	p.width = p.left + extent + max(p.titleWidth(n-1)-p.side, 0) + margin
	p.height = p.bottom + extent + labelBand + margin/2
	if n == 1 && f.layers != nil {
		p.width += p.side // For the legend.
	}
	p.placeScatters()
	return p
}

// titleWidth lets a long title run on into the empty space to its right.
func (p *page) titleWidth(j int) float64 { return min(titleSize*p.titles[j].Width, 1.6*p.side) }

func (p *page) failedCaption() string {
	if p.failedCalls == 1 {
		return "1 failed call"
	}
	if p.failedCalls > maxFailed {
		return fmt.Sprintf("%d of %d failed calls", maxFailed, p.failedCalls)
	}
	return fmt.Sprintf("%d failed calls", p.failedCalls)
}

func (p *page) draw(canvas vg.Canvas) {
	p.canvas = canvas
	p.drawLayers()
	if p.strips != nil {
		p.drawStrips()
	}
	for j := range p.axes {
		for i := range j {
			p.drawPair(i, j)
		}
		p.drawMarginal(j)
		p.drawLabels(j)
	}
	if len(p.axes) > 1 && p.layers == nil {
		p.drawLegend()
	}
	for k, s := range p.scatters {
		p.drawScatter(s, p.scatterPanels[k])
	}
	for k, note := range p.notes {
		y := margin + float64(len(p.notes)-1-k)*noteBand
		p.text(note, p.left, y, min(noteSize, (p.width-p.left-margin)/note.Width), noteColor)
	}
}

// panel is the square in a column and a row, counted from the upper left.
type panel struct{ x, y, side float64 }

func (p *page) panel(column, row int) panel {
	return panel{p.left + float64(column)*(p.side+gap), p.bottom + float64(len(p.axes)-1-row)*(p.side+gap), p.side}
}

func (b panel) at(v vertex) vg.Point { return pt(b.x+v.x*b.side, b.y+v.y*b.side) }

func (b panel) path(line []vertex) (path vg.Path) {
	for i, v := range line {
		if i == 0 {
			path.Move(b.at(v))
		} else {
			path.Line(b.at(v))
		}
	}
	return path
}

func (p *page) drawPair(i, j int) {
	b := p.panel(i, j)
	for k, region := range p.regions[pair{i, j}] {
		var path vg.Path
		for _, outline := range region {
			path = append(path, b.path(outline)...)
			path.Close()
		}
		p.fill(path, fills[k])
		p.stroke(path, 0.7, lineColor)
	}
	p.drawCalls(b, i, j)
	var marks vg.Path
	for k := range min(len(p.failed[i]), len(p.failed[j])) {
		x, y := p.axes[i].position(p.failed[i][k]), p.axes[j].position(p.failed[j][k])
		marks = append(marks, failedMark(b.at(vertex{clamp(x), clamp(y)}), x == clamp(x) && y == clamp(y))...)
	}
	p.stroke(marks, 0.8, failedColor)
	p.drawFrame(b, p.ticks[i], p.ticks[j])
}

func clamp(x float64) float64 { return min(max(x, 0), 1) }

// failedMark is a cross, or a small square for a point that lies beyond the
// frame and is drawn on it.
func failedMark(at vg.Point, inView bool) (path vg.Path) {
	x, y := float64(at.X), float64(at.Y)
	if !inView {
		return rectangle(x-1.2, y-1.2, 2.4, 2.4)
	}
	return append(segment(x-2, y-2, x+2, y+2), segment(x-2, y+2, x+2, y-2)...)
}

func (p *page) drawMarginal(j int) {
	const headroom = 0.92
	b, a := p.panel(j, j), p.axes[j]
	line := make([]vertex, len(p.curves[j]))
	for i, v := range p.curves[j] {
		line[i] = vertex{v.x, headroom * v.y}
	}
	if a.column.Integer {
		p.fill(b.path(under(line, 0, 1)), fills[0])
	} else {
		p.fill(b.path(under(line, 0, 1)), tailFill)
		for k, share := range shares {
			start, end := a.intervalPositions(share)
			p.fill(b.path(under(line, start, end)), fills[k])
		}
	}
	p.stroke(b.path(line), 1.3, lineColor)
	p.drawCalls(b, j, j)
	var marks vg.Path
	for _, value := range p.failed[j] {
		if x := a.position(value); x == clamp(x) {
			marks = append(marks, b.path([]vertex{{x, 0}, {x, 0.05}})...)
		} else {
			marks = append(marks, failedMark(b.at(vertex{clamp(x), 0.025}), false)...)
		}
	}
	p.stroke(marks, 0.8, failedColor)
	p.drawFrame(b, p.ticks[j], nil)

	title, width := p.titles[j], p.titleWidth(j)
	p.text(title, b.x+max(p.side-width, 0)/2, b.y+p.side+max(9, 3+titleSize*title.Descent), width/title.Width, ink)
}

// under returns the outline of the area under a line, between two positions.
func under(line []vertex, start, end float64) []vertex {
	var area []vertex
	for _, v := range line {
		if v.x >= start && v.x <= end {
			area = append(area, v)
		}
	}
	if len(area) == 0 {
		return nil
	}
	return append(area, vertex{area[len(area)-1].x, 0}, vertex{area[0].x, 0})
}

func (p *page) drawFrame(b panel, horizontal, vertical []tick) {
	path := rectangle(b.x, b.y, b.side, b.side)
	for _, t := range horizontal {
		x := b.x + t.position*b.side
		path = append(path, segment(x, b.y, x, b.y+tickLength)...)
	}
	for _, t := range vertical {
		y := b.y + t.position*b.side
		path = append(path, segment(b.x, y, b.x+tickLength, y)...)
	}
	p.stroke(path, 0.9, ink)
}

// drawLabels writes a parameter's ticks and label below its column and beside its row.
func (p *page) drawLabels(j int) {
	below, beside := p.panel(j, len(p.axes)-1), p.panel(0, j)
	spacing := p.side
	if ticks := p.ticks[j]; len(ticks) > 1 {
		spacing *= ticks[1].position - ticks[0].position
	}
	for _, t := range p.ticks[j] {
		box := typeset(t.label)
		width, height := tickSize*box.Width, tickSize*box.Ascent
		// A label at the end of an axis moves clear of the next panel's, if it has room.
		x := min(max(t.position*p.side-width/2, -1), p.side-width+1)
		if shift := math.Abs(x + width/2 - t.position*p.side); shift < 1 || shift+width+4 < spacing {
			p.text(box, below.x+x, below.y-tickLength-tickSize*0.8, tickSize, ink)
		}
		if j > 0 {
			y := min(max(t.position*p.side-height/2, -1), p.side-height+1)
			p.text(box, beside.x-tickLength-width, beside.y+y, tickSize, ink)
		}
	}
	label := p.labels[j]
	size := min(labelSize, p.side/label.Width, labelBand/(label.Ascent+label.Descent))
	along := (p.side - size*label.Width) / 2
	p.text(label, below.x+along, below.y-tickLength-tickSize-0.7*labelBand, size, ink)
	if j > 0 {
		baseline := beside.x - tickLength - p.tickWidth - 0.4*labelBand
		p.fill(label.Outline(func(x, y float64) vg.Point { return pt(baseline-size*y, beside.y+along+size*x) }), ink)
	}
}

// drawLegend uses the empty square at the upper right.
func (p *page) drawLegend() {
	const swatch, line = 22, 20
	b := p.panel(len(p.axes)-1, 0)
	x, y := b.x+0.08*b.side, b.y+b.side-line
	entry := func(caption string) {
		box := tex.Text(caption)
		p.text(box, x+swatch+7, y+1.5, min(tickSize+1, (0.92*b.side-swatch)/box.Width), ink)
		y -= line
	}
	for k := len(shares) - 1; k >= 0; k-- {
		p.fill(rectangle(x, y, swatch, 12), fills[k])
		p.stroke(rectangle(x, y, swatch, 12), 0.7, lineColor)
		entry(fmt.Sprintf("%.0f%% of the posterior", 100*shares[k]))
	}
	if p.calls != nil {
		p.drawCall(pt(x+swatch/2, y+6), false)
		entry("training calls")
	}
	if slices.ContainsFunc(p.calls, func(c call) bool { return c.check }) {
		p.drawCall(pt(x+swatch/2, y+6), true)
		entry("check calls")
	}
	if p.failedCalls == 0 {
		return
	}
	p.stroke(failedMark(pt(x+swatch/2, y+6), true), 1, failedColor)
	entry(p.failedCaption())
	for j, values := range p.failed {
		for _, value := range values {
			if at := p.axes[j].position(value); at != clamp(at) {
				p.stroke(failedMark(pt(x+swatch/2, y+6), false), 1, failedColor)
				entry("failed beyond the frame")
				return
			}
		}
	}
}

func (p *page) text(box tex.Box, left, baseline, size float64, c color.Color) {
	p.fill(box.Outline(func(x, y float64) vg.Point { return pt(left+size*x, baseline+size*y) }), c)
}

func (p *page) fill(path vg.Path, c color.Color) {
	if len(path) > 0 {
		p.canvas.SetColor(c)
		p.canvas.Fill(path)
	}
}

func (p *page) stroke(path vg.Path, width vg.Length, c color.Color) {
	if len(path) > 0 {
		p.canvas.SetColor(c)
		p.canvas.SetLineWidth(width)
		p.canvas.Stroke(path)
	}
}

func pt(x, y float64) vg.Point { return vg.Point{X: vg.Length(x), Y: vg.Length(y)} }

func segment(x0, y0, x1, y1 float64) (path vg.Path) {
	path.Move(pt(x0, y0))
	path.Line(pt(x1, y1))
	return path
}

func rectangle(x, y, width, height float64) vg.Path {
	return vg.Rectangle{Min: pt(x, y), Max: pt(x+width, y+height)}.Path()
}
