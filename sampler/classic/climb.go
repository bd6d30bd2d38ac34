package classic

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/nestling/nestling/sampler"
)

const (
	// stride is the step of a finite difference, in standard deviations. It is
	// long, so that numerical noise in the likelihood does not swamp a curvature.
	stride = 0.3
	// A climb ends when it gains less than this twice in a row.
	settled = 0.005
	// maxLeap limits a step, in the prior's standard deviations.
	maxLeap = 1
	// collapse is the loss of log-volume, in one step, that shows a spike on a broader base.
	collapse = 1.5
	// maxNewtonSteps limits the dear steps that measure the whole Hessian.
	maxNewtonSteps = 8
)

// trials are the multiples of a step that are tried at once.
var trials = []float64{3, 1, 0.4, 0.1, 0.01}

// climb goes up to a maximum by quasi-Newton steps (BFGS, in product form), or
// by Newton's. Differences are taken along the axes of the Gaussian that it has
// learned so far, which keeps them accurate however thin the peak is.
type climb struct {
	At     int // The best point so far.
	Frame  frame
	Newton bool
	// Stepping is set while steps are out, and not a stencil.
	Stepping bool
	Stride   float64
	// Slope is the last gradient, and Step the move since, both along the frame.
	Slope, Step []float64
	// Rescaled is set if the last stencil found the frame far from true.
	Rescaled    bool
	Steps, Idle int
	// Base is the weightiest Gaussian that the climb left for a much narrower one.
	Base *peak
}

func (r *Run) askStencil(id int) {
	c := &r.Climbs[id]
	center := r.position(c.At)
	// Far from a narrow peak, ln L is too large for a short stride to register.
	c.Stepping, c.Stride = false, max(stride, 1e-4*floats.Norm(c.Step, 2))
	if quick, _ := sampler.QuickAxes(r.Axes); quick != nil {
		c.Frame.separate(quick, c.Slope, c.Step)
	}
	var stencil [][]float64
	for _, axis := range c.Frame {
		stencil = append(stencil, moved(center, c.Stride, axis), moved(center, -c.Stride, axis))
	}
	for i := 0; c.Newton && i < len(c.Frame); i++ {
		for k := range i {
			diagonal := moved(c.Frame[i], 1, c.Frame[k])
			stencil = append(stencil, moved(center, c.Stride, diagonal), moved(center, -c.Stride, diagonal))
		}
	}
	r.submitPositions(id, stencil)
}

func (r *Run) tellClimb(id, first int) {
	c := &r.Climbs[id]
	if c.Stepping {
		r.takeStep(id, first)
		return
	}
	d, center := len(c.Frame), r.height(c.At)
	// along reads a pair of the stencil. A wall on either side counts as a sharp bend.
	along := func(pair int) (slope, curvature float64) {
		ahead, behind := r.height(first+2*pair)-center, r.height(first+2*pair+1)-center
		switch {
		case !math.IsInf(ahead+behind, 0):
			return (ahead - behind) / (2 * c.Stride), -(ahead + behind) / (c.Stride * c.Stride)
		case ahead > 0:
			return ahead / c.Stride, math.NaN()
		case behind > 0:
			return -behind / c.Stride, math.NaN()
		}
		return 0, math.NaN()
	}
	slope, hessian := make([]float64, d), mat.NewSymDense(d, nil)
	for i := range d {
		var curvature float64
		slope[i], curvature = along(i)
		hessian.SetSym(i, i, curvature)
	}
	for i, pair := 0, d; c.Newton && i < d; i++ {
		for k := range i {
			_, curvature := along(pair)
			if cross := (curvature - hessian.At(i, i) - hessian.At(k, k)) / 2; !math.IsNaN(cross) {
				hessian.SetSym(i, k, cross)
			}
			pair++
		}
	}
	before := peak{At: c.At, Frame: make(frame, d)}
	for i, axis := range c.Frame {
		before.Frame[i] = slices.Clone(axis)
	}
	if c.Newton {
		c.newton(slope, hessian)
	} else {
		c.quasiNewton(slope, hessian)
	}
	if c.Rescaled && before.Frame.logVolume()-c.Frame.logVolume() > collapse {
		if before.LogMass = r.logMass(c.At, before.Frame); c.Base == nil || before.LogMass > c.Base.LogMass {
			c.Base = &before
		}
	}

	c.Stepping, c.Step = true, slices.Clone(c.Slope)
	if length := floats.Norm(c.Frame.combine(c.Step), 2); length > maxLeap {
		floats.Scale(maxLeap/length, c.Step)
	}
	from, way := r.position(c.At), c.Frame.combine(c.Step)
	steps := make([][]float64, len(trials))
	for i, multiple := range trials {
		steps[i] = moved(from, multiple, way)
	}
	r.submitPositions(id, steps)
}

// stretch is the factor that gives an axis a curvature of one.
func stretch(curvature float64) float64 { return min(max(1/math.Sqrt(math.Abs(curvature)), 1e-4), 10) }

func (c *climb) quasiNewton(slope []float64, hessian *mat.SymDense) {
	c.Rescaled = false
	for i, axis := range c.Frame {
		factor := 0.4
		if curvature := hessian.At(i, i); !math.IsNaN(curvature) {
			factor = min(stretch(curvature), 1/floats.Norm(axis, 2))
		}
		// Small corrections would only undo what the updates have learned.
		if factor > 0.5 && factor < 2 {
			continue
		}
		c.Rescaled = true
		floats.Scale(factor, axis)
		if slope[i] *= factor; c.Step != nil {
			c.Slope[i], c.Step[i] = c.Slope[i]*factor, c.Step[i]/factor
		}
	}
	if c.Step != nil {
		change := moved(c.Slope, -1, slope)
		squared, bend := floats.Dot(c.Step, c.Step), floats.Dot(c.Step, change)
		if bend > 0.01*math.Sqrt(squared)*floats.Norm(change, 2) && bend > 1e-3*squared {
			way, along := c.Frame.combine(c.Step), floats.Dot(c.Step, slope)
			for i, axis := range c.Frame {
				v := c.Step[i]/math.Sqrt(squared*bend) - change[i]/bend
				floats.AddScaled(axis, v, way)
				slope[i] += v * along
			}
		}
	}
	c.Slope = slope
}

func (c *climb) newton(slope []float64, hessian *mat.SymDense) {
	d := len(slope)
	for i := range d {
		if math.IsNaN(hessian.At(i, i)) {
			hessian.SetSym(i, i, 1)
		}
	}
	var eigen mat.EigenSym
	if c.Slope, c.Rescaled = slope, false; !eigen.Factorize(hessian, true) {
		return
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	axes := make(frame, d)
	c.Slope = make([]float64, d)
	for k, curvature := range eigen.Values(nil) {
		vector := mat.Col(nil, k, &vectors)
		axes[k] = c.Frame.combine(vector)
		factor := min(stretch(curvature), 1/floats.Norm(axes[k], 2))
		floats.Scale(factor, axes[k])
		c.Slope[k], c.Rescaled = factor*floats.Dot(vector, slope), c.Rescaled || factor < 0.5 || factor > 2
	}
	c.Frame = axes
}

func (r *Run) takeStep(id, first int) {
	c := &r.Climbs[id]
	before, multiple := r.height(c.At), 0.0
	for i := range trials {
		if r.height(first+i) > r.height(c.At) {
			c.At, multiple = first+i, trials[i]
		}
	}
	floats.Scale(multiple, c.Step)
	c.Steps++
	gain := r.height(c.At) - before
	if c.Idle++; gain > settled {
		c.Idle = 0
	}
	if c.Newton && (c.Steps == maxNewtonSteps || gain < 10*settled && !c.Rescaled) ||
		!c.Newton && (c.Idle >= 2 && !c.Rescaled || c.Idle >= 5 || c.Steps > 60+10*len(c.Frame)) {
		if c.Base != nil {
			r.Bases, c.Base = append(r.Bases, *c.Base), nil
		}
		return
	}
	r.askStencil(id)
}
