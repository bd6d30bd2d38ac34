package corner

import (
	"errors"
	"fmt"
	"image/color"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot/vg"

	"github.com/nestling/nestling/report/posterior"
	"github.com/nestling/nestling/report/summary"
	"github.com/nestling/nestling/report/tex"
)

const (
	// A longer vector goes on in further strips, so that its bars stay apart.
	stripBars = 250
	// These are in points.
	stripWidth, stripHeight = 760, 150
	stripLeft, stripFoot    = 78, 34 // The room for ticks and labels.
	widestBar               = 7
)

// strip is a panel with the intervals of a stretch of a vector's elements.
type strip struct {
	y       *axis
	slots   int // The same in all of a vector's strips, of which the last may not be full.
	indices []int
	bars    [][]summary.Parameter // For each run, one for each index; unnamed if the run lacks it.
}

// NewVectors computes the plot of the medians and intervals of the elements of the
// named long vectors, or of all. Several runs are drawn side by side, with their labels.
func NewVectors(runs []summary.Summary, labels, names []string) (*Figure, error) {
	var all []string
	byName := map[string][]summary.Parameter{}
	for k, run := range runs {
		for _, p := range run.Parameters {
			if byName[p.Name] == nil {
				all, byName[p.Name] = append(all, p.Name), make([]summary.Parameter, len(runs))
			}
			byName[p.Name][k] = p
		}
	}
	f := &Figure{stripLabels: labels}
	_, long := posterior.Split(all)
	var skipped []string
	for _, v := range long {
		if len(names) > 0 && !slices.Contains(names, v.Name) {
			continue
		}
		var indices []int
		bars := make([][]summary.Parameter, len(runs))
		for _, e := range v.Elements {
			indices = append(indices, e.Index)
			for k, p := range byName[all[e.Column]] {
				bars[k] = append(bars[k], p)
			}
		}
		if !f.addStrips(v, indices, bars) {
			skipped = append(skipped, drawableName(v.Elements[0].Column, v.Name))
		}
	}
	if f.strips == nil {
		return nil, errors.New("nothing to plot: no long vector takes a range of values")
	}
	f.noteSkipped(skipped)
	if slices.ContainsFunc(runs, func(s summary.Summary) bool { return s.Posterior == summary.Emulated }) {
		f.Notes = append(f.Notes, emulatedNote)
	}
	return f, nil
}

// addStrips reports false if the vector has no range that can be drawn.
func (f *Figure) addStrips(v posterior.Vector, indices []int, bars [][]summary.Parameter) bool {
	y := vectorAxis(slices.Concat(bars...))
	if y == nil {
		return false
	}
	y.label = vectorLabel(v, bars[0][0].Latex)
	count := (len(indices)*len(bars) + stripBars - 1) / stripBars
	slots := (len(indices) + count - 1) / count
	for start := 0; start < len(indices); start += slots {
		end := min(start+slots, len(indices))
		s := strip{y: y, slots: slots, indices: indices[start:end]}
		for _, run := range bars {
			s.bars = append(s.bars, run[start:end])
		}
		f.strips = append(f.strips, s)
	}
	return true
}

func drawable(p summary.Parameter) bool {
	return p.Name != "" && posterior.Finite(float64(p.Interval95.Upper-p.Interval95.Lower))
}

// vectorAxis takes in every interval. It is logarithmic if the medians span decades.
func vectorAxis(elements []summary.Parameter) *axis {
	lower, upper := math.Inf(1), math.Inf(-1)
	least, greatest := lower, upper
	for _, p := range elements {
		if drawable(p) {
			lower = min(lower, float64(p.Interval95.Lower), float64(p.Interval68.Lower))
			upper = max(upper, float64(p.Interval95.Upper), float64(p.Interval68.Upper))
			least, greatest = min(least, float64(p.Median)), max(greatest, float64(p.Median))
		}
	}
	a := &axis{logarithmic: lower > 0 && greatest > 30*least}
	lower, upper = a.coordinate(lower), a.coordinate(upper)
	padding := max(0.05*(upper-lower), 2e-15*math.Abs(lower), 1e-300)
	if lower == upper {
		padding = max(math.Abs(lower), 1) / 10
	}
	a.start, a.end = lower-padding, upper+padding
	if !measurable(a.start, a.end) {
		return nil
	}
	return a
}

// vectorLabel is the first element's label without its index, or else is made from the name.
func vectorLabel(v posterior.Vector, first string) string {
	stem, found := strings.CutSuffix(first, fmt.Sprintf("_{%d}", v.Elements[0].Index))
	if !found {
		stem = ""
	}
	if label := tex.Label(v.Name, stem); !typeset(label).Incomplete {
		return label
	}
	return tex.Numbered(v.Elements[0].Column)
}

// stripRows keeps the page from growing much taller than it is wide.
func (p *page) stripRows() int {
	columns := int(math.Ceil(math.Sqrt(float64(len(p.strips)) / 8)))
	return (len(p.strips) + columns - 1) / columns
}

func (p *page) placeStrips() {
	rows := p.stripRows()
	columns := (len(p.strips) + rows - 1) / rows
	p.left, p.bottom = stripLeft, margin/2+float64(len(p.notes))*noteBand
	p.width = float64(columns)*(stripLeft+stripWidth) + margin
	p.height = p.bottom + float64(rows)*(stripFoot+stripHeight) + labelBand + margin/2
}

func (p *page) drawStrips() {
	rows := p.stripRows()
	for k, s := range p.strips {
		p.drawStrip(s, stripLeft+float64(k/rows)*(stripLeft+stripWidth), p.bottom+stripFoot+float64(rows-1-k%rows)*(stripFoot+stripHeight))
	}
	x, y := p.left, p.height-labelBand+margin/2
	entry := func(caption string, height float64, c color.Color) {
		const swatch = 22
		box := tex.Text(caption)
		size := min(tickSize, (stripWidth/float64(max(len(p.stripLabels), 3))-swatch-21)/box.Width)
		p.fill(rectangle(x, y+(10-height)/2, swatch, height), c)
		p.text(box, x+swatch+7, y+1, size, ink)
		x += swatch + 21 + size*box.Width
	}
	if p.stripLabels == nil {
		entry("median of each element, by its index", 2, ink)
		entry("68%", 10, fills[1])
		entry("95%", 10, fills[0])
	}
	for k, label := range p.stripLabels {
		entry(label, 10, layerColors[k])
	}
}

func (p *page) drawStrip(s strip, left, bottom float64) {
	pitch := stripWidth / float64(s.slots)
	width := min(0.75*pitch/float64(len(s.bars)), widestBar)
	height := func(value summary.Number) float64 { return bottom + stripHeight*s.y.position(float64(value)) }
	if zero := s.y.position(0); inView(zero) {
		p.stroke(segment(left, height(0), left+stripWidth, height(0)), 0.6, guideColor)
	}
	for k, bars := range s.bars {
		var outer, inner, medians vg.Path
		for i, b := range bars {
			if !drawable(b) {
				continue
			}
			x := left + (float64(i)+0.5)*pitch + (float64(k)-float64(len(s.bars))/2)*width
			bar := func(i summary.Interval) vg.Path {
				return rectangle(x, height(i.Lower), width, height(i.Upper)-height(i.Lower))
			}
			outer = append(outer, bar(b.Interval95)...)
			if b.Interval68.Kind != posterior.Unconstrained {
				inner = append(inner, bar(b.Interval68)...)
			}
			medians = append(medians, rectangle(x, height(b.Median)-0.8, width, 1.6)...)
		}
		pale, solid := fills[0], fills[1]
		if p.stripLabels != nil {
			pale, solid = wash(layerColors[k]), layerColors[k]
		}
		p.fill(outer, pale)
		p.fill(inner, solid)
		p.fill(medians, ink)
	}

	frame := rectangle(left, bottom, stripWidth, stripHeight)
	multiple, place := tickStep(0, float64(s.slots)/2, true)
	for i, index := range s.indices {
		if (s.indices[0]+i)%int(multiple*math.Pow10(place)) == 0 {
			x, box := left+(float64(i)+0.5)*pitch, typeset(strconv.Itoa(index))
			frame = append(frame, segment(x, bottom, x, bottom-tickLength)...)
			p.text(box, x-tickSize*box.Width/2, bottom-tickLength-tickSize, tickSize, ink)
		}
	}
	ticks, label := s.y.ticks()
	for _, t := range ticks {
		y, box := bottom+t.position*stripHeight, typeset(t.label)
		frame = append(frame, segment(left-tickLength, y, left, y)...)
		p.text(box, left-tickLength-2-tickSize*box.Width, y-tickSize*box.Ascent/2, tickSize, ink)
	}
	p.stroke(frame, 0.9, ink)
	box := typeset(label)
	size := min(labelSize, stripHeight/box.Width)
	baseline, along := left-stripLeft+0.8*labelBand, bottom+(stripHeight-size*box.Width)/2
	p.fill(box.Outline(func(x, y float64) vg.Point { return pt(baseline-size*y, along+size*x) }), ink)
}
