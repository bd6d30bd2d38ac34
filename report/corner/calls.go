package corner

import (
	"fmt"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"

	"github.com/nestling/nestling/report/posterior"
	"github.com/nestling/nestling/report/tex"
	"github.com/nestling/nestling/sampler"
)

const (
	maxCallAxes = 6
	// scatterBand is the room for the ticks and the label of a panel of predictions.
	scatterBand = 62
)

var (
	trainingColor = color.NRGBA{0x1a, 0x1a, 0x1a, 0xa0}
	checkColor    = color.NRGBA{0xf0, 0x9c, 0x00, 0xff}
	guideColor    = color.RGBA{0xaa, 0xaa, 0xaa, 0xff}
)

// call is a true call that trained or checked an emulator.
type call struct {
	row   []float64
	check bool
}

// scatter is a panel of predictions, with a line on which right ones lie.
type scatter struct {
	title string
	x, y  *axis
	guide [2]vertex
	marks []mark
}

type mark struct {
	vertex
	spread float64
	check  bool
}

// NewCalls computes the plot of an emulator's training: where the likelihood was
// called, over the posterior's contours, and what was predicted of those calls.
func NewCalls(source *posterior.Source) (*Figure, error) {
	var names []string
	for _, column := range source.Columns {
		if !column.Derived {
			names = append(names, column.Name)
		}
	}
	truth, predictions := source.TrueCalls(), source.Result.Predictions
	checks, end := map[int]bool{}, 0
	for _, p := range predictions {
		checks[p.Number], end = p.Check, max(end, p.Number+1)
	}
	if source.Calls != nil {
		end = len(truth.LogLikes)
	}
	calls := []call{}
	for number, logLike := range truth.LogLikes[:end] {
		if !math.IsNaN(logLike) {
			calls = append(calls, call{truth.Point(number), checks[number]})
		}
	}
	f := &Figure{calls: calls}
	if err := f.compute(source, names[:min(len(names), maxCallAxes)]); err != nil {
		return nil, err
	}
	if len(names) > maxCallAxes {
		f.Notes = append(f.Notes, fmt.Sprintf("Only the first %d of %d sampled parameters are shown.", maxCallAxes, len(names)))
	}
	outside := 0
	for _, c := range calls {
		if slices.ContainsFunc(f.axes, func(a *axis) bool { return !inView(a.position(c.row[a.index])) }) {
			outside++
		}
	}
	if outside > 0 {
		f.Notes = append(f.Notes, fmt.Sprintf("%d of the %d calls lie beyond the range of at least one axis.", outside, len(calls)))
	}
	if later := len(truth.LogLikes) - end; later > 0 {
		f.Notes = append(f.Notes, fmt.Sprintf("The %d calls that came after the training are not shown.", later))
	}
	if len(f.axes) == 1 {
		f.Notes = append(f.Notes, "Dots: training calls. Diamonds: check calls.")
	}
	f.compare(predictions, truth.LogLikes, source.LogLikes[source.Result.Best], len(names))
	return f, nil
}

func inView(position float64) bool { return position >= 0 && position <= 1 }

// compare makes the panels of predictions, each made before its call was answered.
func (f *Figure) compare(predictions []sampler.Prediction, logLikes []float64, peak float64, dimensions int) {
	// The depth is about five sigma of a Gaussian posterior.
	depth := 12 + 1.5*float64(dimensions)
	level := func(name string) *axis {
		return &axis{label: `\mathrm{` + name + `}\ \ln L - \ln L_\mathrm{max}`, start: -depth, end: depth / 12}
	}
	values := scatter{title: "Predicted before each call", x: level("true"), y: level("predicted")}
	values.guide = [2]vertex{{-depth, -depth}, {depth / 12, depth / 12}}
	var checks, training []mark
	for _, p := range predictions {
		truth := logLikes[p.Number] - peak
		if !(truth > -depth) || !posterior.Finite(p.LogLike) {
			continue
		}
		values.marks = append(values.marks, mark{vertex{truth, p.LogLike - peak}, 0, p.Check})
		if miss := (mark{vertex{truth, p.LogLike - peak - truth}, p.SD, p.Check}); p.Check {
			checks = append(checks, miss)
		} else {
			training = append(training, miss)
		}
	}
	misses := scatter{title: "Errors at the check calls, with the emulator's sd", x: values.x, marks: checks}
	if len(checks) == 0 {
		misses.title, misses.marks = "Errors at the last training calls, with the emulator's sd", training[len(training)*3/4:]
	}
	reach := 1e-3
	for _, m := range misses.marks {
		reach = max(reach, 1.15*min(math.Abs(m.y), 1e300))
	}
	misses.y = &axis{label: `\mathrm{predicted} - \mathrm{true}`, start: -reach, end: reach}
	misses.guide = [2]vertex{{-depth, 0}, {depth / 12, 0}}
	f.scatters = []scatter{values, misses}
}

// widenForCalls shows the calls around the posterior, which stays legible.
func (a *axis) widenForCalls() {
	width := a.end - a.start
	a.setView(a.start-0.4*width, a.end+0.4*width)
}

// drawCalls marks the calls in a panel, the checks on top. A marginal has them
// along its foot.
func (p *page) drawCalls(b panel, i, j int) {
	for _, check := range []bool{false, true} {
		for _, c := range p.calls {
			at := vertex{p.axes[i].position(c.row[p.axes[i].index]), p.axes[j].position(c.row[p.axes[j].index])}
			if i == j {
				at.y = 0.03
				if check {
					at.y = 0.07
				}
			}
			if c.check == check && inView(at.x) && inView(at.y) {
				p.drawCall(b.at(at), check)
			}
		}
	}
}

func (p *page) drawCall(at vg.Point, check bool) {
	var path vg.Path
	if !check {
		const radius = 1.4
		path.Move(at.Add(pt(radius, 0)))
		path.Arc(at, radius, 0, 2*math.Pi)
		p.fill(path, trainingColor)
		return
	}
	const radius = 2.6
	path.Move(at.Add(pt(radius, 0)))
	for _, corner := range []vg.Point{pt(0, radius), pt(-radius, 0), pt(0, -radius)} {
		path.Line(at.Add(corner))
	}
	path.Close()
	p.fill(path, checkColor)
	p.stroke(path, 0.4, ink)
}

// placeScatters makes room for a column of panels on the right.
func (p *page) placeScatters() {
	if len(p.scatters) == 0 {
		return
	}
	between := float64(scatterBand + labelBand/2)
	side := min(max((p.height-p.bottom-labelBand-margin/2-between)/2, 170), 330)
	p.height = max(p.height, p.bottom+2*side+between+labelBand+margin/2)
	top := panel{p.width + scatterBand + margin, p.height - margin/2 - labelBand - side, side}
	p.scatterPanels = []panel{top, {top.x, top.y - between - side, side}}
	p.width = top.x + side + margin
}

func (p *page) drawScatter(s scatter, b panel) {
	place := func(v vertex) vertex { return vertex{s.x.position(v.x), s.y.position(v.y)} }
	p.stroke(b.path([]vertex{place(s.guide[0]), place(s.guide[1])}), 0.9, guideColor)
	for _, m := range s.marks {
		if at := place(m.vertex); m.spread > 0 && posterior.Finite(m.spread) && inView(at.x) {
			p.stroke(b.path([]vertex{{at.x, clamp(s.y.position(m.y - m.spread))}, {at.x, clamp(s.y.position(m.y + m.spread))}}), 0.6, guideColor)
		}
	}
	for _, m := range s.marks {
		at := place(m.vertex)
		p.drawCall(b.at(vertex{clamp(at.x), clamp(at.y)}), m.check)
	}
	xTicks, xLabel := s.x.ticks()
	yTicks, yLabel := s.y.ticks()
	p.drawFrame(b, xTicks, yTicks)
	widest := 0.0
	for _, t := range xTicks {
		box := typeset(t.label)
		p.text(box, b.x+t.position*b.side-tickSize*box.Width/2, b.y-tickLength-tickSize*0.8, tickSize, ink)
	}
	for _, t := range yTicks {
		box := typeset(t.label)
		widest = max(widest, tickSize*box.Width)
		p.text(box, b.x-tickLength-tickSize*box.Width, b.y+t.position*b.side-tickSize*box.Ascent/2, tickSize, ink)
	}
	fitted := func(box tex.Box, largest float64) (size, indent float64) {
		size = min(largest, b.side/box.Width)
		return size, (b.side - size*box.Width) / 2
	}
	title, below, beside := tex.Text(s.title), typeset(xLabel), typeset(yLabel)
	size, indent := fitted(title, noteSize)
	p.text(title, b.x+indent, b.y+b.side+7, size, ink)
	size, indent = fitted(below, titleSize)
	p.text(below, b.x+indent, b.y-tickLength-tickSize-0.7*labelBand, size, ink)
	size, indent = fitted(beside, titleSize)
	baseline := b.x - tickLength - widest - 0.4*labelBand
	p.fill(beside.Outline(func(x, y float64) vg.Point { return pt(baseline-size*y, b.y+indent+size*x) }), ink)
}
