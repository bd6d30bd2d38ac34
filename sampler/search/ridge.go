package search

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/sampler/importance"
)

const (
	// A mode's longest axis is traced if, so many sd along it, the posterior has fallen
	// farther than a Gaussian on both sides. On one side alone, that is only skew.
	lookAhead = 3
	// A trace steps by firstPace sd at first, and ends after maxPaces.
	firstPace, maxPaces = 1.2, 16
	// A step is taken again at half its length if it lands more than so many sd off the crest.
	maxSwerve = 4
)

// trace follows a mode's longest axis outward, bending with the crest. A thin, curved tail
// can hold a percent of the mass where no draw around the peak ever lands.
type trace struct {
	From []float64 // The last position on the crest.
	// Frame has the next step, and then the axes across the ridge.
	Frame Frame
	// Widths are the mode's along each parameter. They say what is across.
	Widths []float64
	Top    float64 // The mode's height.
	Paces  int
}

// Crest is a Gaussian on a ridge.
type Crest struct {
	Center []float64 // A point of the unit cube.
	Frame  Frame
}

func (s *Search) startTraces() {
	s.Phase = tracing
	d := len(s.Axes)
	for _, p := range s.Modes {
		factor, widths := p.Bulk.Factor(), make([]float64, d)
		for j := range widths {
			widths[j] = floats.Norm(factor[j*d:(j+1)*d], 2)
		}
		axes := p.Bulk.stretched(widths, -1).principal().stretched(widths, 1)
		var ends [][]float64
		for _, sign := range []float64{-1, 1} {
			t := trace{From: s.Position(p.At), Frame: slices.Clone(axes), Widths: widths, Top: s.Height(p.At)}
			t.Frame[0] = floats.ScaleTo(make([]float64, d), sign*firstPace, axes[0])
			s.Traces, ends = append(s.Traces, t), append(ends, Moved(t.From, sign*lookAhead, axes[0]))
		}
		s.submitPositions(len(s.Traces)-2, ends)
	}
}

func (s *Search) tellTrace(id, first int) {
	switch t := &s.Traces[id]; {
	case t.Paces == 0 && t.Top-max(s.Height(first), s.Height(first+1)) > lookAhead*lookAhead/2+0.5:
		s.askPace(id)
		s.askPace(id + 1)
	case t.Paces > 0 && s.pace(t, first):
		s.askPace(id)
	}
}

func (s *Search) askPace(id int) {
	t := &s.Traces[id]
	if t.Paces++; t.Paces <= maxPaces {
		center := Moved(t.From, 1, t.Frame[0])
		s.submitPositions(id, append([][]float64{center}, t.Frame.stencil(center, stride, true)...))
	}
}

// pace moves a trace to the crest beside its last step, and reports whether to go on.
func (s *Search) pace(t *trace, first int) bool {
	d, height := len(s.Axes), s.Height(first)
	slope, hessian := s.readStencil(first+1, height, stride, true)
	for i := range d {
		if math.IsNaN(hessian.At(i, i)) {
			hessian.SetSym(i, i, 1)
		}
	}
	var across mat.Cholesky
	var swerve, turn mat.VecDense
	if math.IsInf(height, -1) || !across.Factorize(hessian.SliceSym(1, d)) ||
		across.SolveVecTo(&swerve, mat.NewVecDense(d-1, slope[1:])) != nil ||
		across.SolveVecTo(&turn, mat.NewVecDense(d-1, mat.Col(nil, 0, hessian)[1:])) != nil {
		return t.shorten()
	}
	gain := floats.Dot(swerve.RawVector().Data, slope[1:]) / 2
	if gain > maxSwerve*maxSwerve/2 {
		return t.shorten()
	}
	sides := t.Frame[1:]
	t.From = Moved(s.Position(first), 1, sides.combine(swerve.RawVector().Data))
	step := Moved(t.Frame[0], -1, sides.combine(turn.RawVector().Data))
	standard := floats.DivTo(make([]float64, d), step, t.Widths)
	floats.Div(standard, t.Widths)

	var lower mat.TriDense
	across.LTo(&lower)
	whiten, axes := linalg.InvertLower(mat.DenseCopyOf(&lower).RawMatrix().Data, d-1), Frame{step}
	for row := range slices.Chunk(whiten, d-1) {
		side := sides.combine(row)
		floats.AddScaled(side, -floats.Dot(side, standard)/floats.Dot(step, standard), step)
		floats.Scale(min(1, 1/floats.Norm(side, 2)), side)
		axes = append(axes, side)
	}
	center, inside := s.UnitCube(t.From)
	if !inside || height+gain+axes.logVolume()+float64(d)*LogPeriod < s.logFloor() {
		return false
	}
	s.Crests = append(s.Crests, Crest{center, axes.scaled(1)})
	if t.Frame = axes; gain < 1 {
		floats.Scale(min(1.3, 1/floats.Norm(step, 2)), step)
	}
	return true
}

func (t *trace) shorten() bool {
	floats.Scale(0.5, t.Frame[0])
	t.Paces += 2
	return true
}

// Ridges has the Gaussians along the modes' ridges. It is empty if none is curved.
func (s *Search) Ridges() (p importance.Proposal) {
	for _, crest := range s.Crests {
		p.Mixtures = append(p.Mixtures, s.gaussians(crest.Center, []Frame{crest.Frame}))
		p.Shares = append(p.Shares, 1/float64(len(s.Crests)))
	}
	return p
}
