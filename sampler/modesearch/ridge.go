package modesearch

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/sampler/laplace"
	"github.com/nestling/nestling/sampler/modes"
	"github.com/nestling/nestling/sampler/proposal"
)

const (
	// A mode's longest axis is traced if, so many sd along it, the posterior has fallen
	// farther than a Gaussian on both sides. On one side alone, that is only skew.
	lookAhead = 3
	// A trace steps by firstPace sd at first, and then so as to land about a sd off the crest.
	// A step that lands over maxSwerve off is taken again, shorter.
	firstPace, maxSwerve = 1, 2.5
	maxSetbacks          = 7
	// A trace can be led astray, so each ridge is traced in two units: the parameters' widths, and their
	// geometric means with the widths when the others are fixed. In more dimensions that is too costly.
	mostTracedTwice = 20
)

// trace follows a mode's longest axis outward, bending with the crest. A thin, curved tail
// can hold a percent of the mass where no draw around the peak ever lands.
type trace struct {
	From []float64 // The last position on the crest.
	// Basis has the next step, and then the axes across the ridge.
	Basis geometry.Basis
	// Widths are the units of the parameters, which say what is along and what is across.
	Widths          []float64
	Mode            int
	Paces, Setbacks int
	Sloped, Jagged  bool // As for a climb.
}

// Crest is a Gaussian on a ridge.
type Crest struct {
	Center  []float64 // A point of the unit cube.
	Basis   geometry.Basis
	Mode    int
	LogMass float64
}

func (s *Search) startTraces() {
	s.Phase = tracing
	d := len(s.Axes)
	for mode, p := range s.Modes {
		bulk, free, between := geometry.NewFrame(make([]float64, d), p.Bulk.Factor(), nil), make([]float64, d), make([]float64, d)
		for j := range free {
			free[j], between[j] = bulk.Width(j), math.Sqrt(bulk.ConditionalWidth(j)*bulk.Width(j))
		}
		s.lookAhead(mode, between)
		if d <= mostTracedTwice {
			s.lookAhead(mode, free)
		}
	}
}

// lookAhead starts a trace each way along the axis that is longest in some units.
func (s *Search) lookAhead(mode int, widths []float64) {
	p := &s.Modes[mode]
	axes := p.Bulk.Stretched(widths, -1).Principal().Stretched(widths, 1)
	var ends [][]float64
	for _, sign := range []float64{-1, 1} {
		t := trace{Mode: mode, From: s.Position(p.At), Basis: slices.Clone(axes), Widths: widths}
		t.Basis[0] = geometry.Scaled(sign*firstPace, axes[0])
		s.Traces, ends = append(s.Traces, t), append(ends, geometry.Moved(t.From, sign*lookAhead, axes[0]))
	}
	s.submitPositions(len(s.Traces)-2, ends)
}

func (s *Search) tellTrace(id, first int) {
	switch t := &s.Traces[id]; {
	case t.Paces == 0 && s.Height(s.Modes[t.Mode].At)-max(s.Height(first), s.Height(first+1)) > lookAhead*lookAhead/2+0.5:
		s.askPace(id)
		s.askPace(id + 1)
	case t.Paces > 0 && s.pace(t, first):
		s.askPace(id)
	}
}

func (s *Search) askPace(id int) {
	t := &s.Traces[id]
	t.Paces++
	if d := len(s.Axes); t.Paces <= 30+2*d && t.Setbacks < maxSetbacks {
		t.Sloped = s.Sloped() && !t.Jagged
		s.Queue.Promise(id, 1+laplace.StencilCalls(d, !t.Sloped))
	}
}

// position is the end of the next step, and then the stencil around it.
func (t *trace) position(index int) []float64 {
	center := geometry.Moved(t.From, 1, t.Basis[0])
	if index == 0 {
		return center
	}
	return laplace.Stencil(t.Basis, center, laplace.Stride, index-1)
}

// pace moves a trace to the crest beside its last step, and reports whether to go on.
func (s *Search) pace(t *trace, first int) bool {
	d, mode, height := len(s.Axes), t.Mode, s.Height(first)
	slope, hessian := s.ReadStencil(first+1, height, laplace.Stride, !t.Sloped)
	if t.Sloped && !s.CrossTerms(hessian, t.Basis, first+1, laplace.Stride) {
		t.Jagged = !math.IsInf(height, -1)
		return t.Jagged || t.shorten()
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
	if !slices.ContainsFunc(s.Crests, func(c Crest) bool { return c.Mode == mode }) {
		// The peak's own Gaussian is too long to follow the bend.
		top := s.Modes[mode].At
		s.Crests = append(s.Crests, Crest{s.history.Point(top), t.Basis.Scaled(1), mode, s.LogMass(top, t.Basis)})
	}
	sides := t.Basis[1:]
	t.From = geometry.Moved(s.Position(first), 1, sides.Combine(swerve.RawVector().Data))
	step := geometry.Moved(t.Basis[0], -1, sides.Combine(turn.RawVector().Data))
	standard := floats.DivTo(make([]float64, d), step, t.Widths)
	floats.Div(standard, t.Widths)

	var lower mat.TriDense
	across.LTo(&lower)
	whiten, axes := linalg.InvertLower(mat.DenseCopyOf(&lower).RawMatrix().Data, d-1), geometry.Basis{step}
	for row := range slices.Chunk(whiten, d-1) {
		side := sides.Combine(row)
		floats.AddScaled(side, -floats.Dot(side, standard)/floats.Dot(step, standard), step)
		floats.Scale(min(1, 1/floats.Norm(side, 2)), side)
		axes = append(axes, side)
	}
	center, inside := s.UnitCube(t.From)
	logMass := height + gain + axes.LogVolume() + float64(d)*laplace.LogPeriod
	if !inside || logMass < s.logEvidence()+modes.LogNegligible {
		return false
	}
	s.Crests, t.Basis, t.Setbacks = append(s.Crests, Crest{center, axes.Scaled(1), mode, logMass}), axes, max(t.Setbacks-1, 0)
	// The swerve goes as the square of the step.
	floats.Scale(min(math.Pow(2*gain, -0.25), 1.4, 1/floats.Norm(step, 2)), step)
	return true
}

func (t *trace) shorten() bool {
	floats.Scale(0.55, t.Basis[0])
	t.Setbacks += 2
	return true
}

// ridges has the Gaussians along the modes' ridges, with shares that go as a power of their masses.
func (s *Search) ridges(power float64) (p proposal.Proposal) {
	logEvidence := s.logEvidence()
	for _, crest := range s.Crests {
		p.Add(s.Gaussians(crest.Center, []geometry.Basis{crest.Basis}), math.Exp(power*(crest.LogMass-logEvidence)))
	}
	return p
}
