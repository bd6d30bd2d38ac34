// Package problems holds likelihoods whose evidence is known, for tests and
// benchmarks. The true values come from closed forms or quadrature.
package problems

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/nestling/nestling/sampler"
)

// Problem is a likelihood with a uniform prior on a box.
type Problem struct {
	Name     string
	About    string // What sets a generated member apart, if its kind says.
	Min, Max []float64
	// LogLike is safe for concurrent use.
	LogLike func(theta []float64) float64
	// Gradient, if set, writes that of LogLike into dst.
	Gradient    func(dst, theta []float64)
	LogEvidence float64
	// Mean and SD are the posterior's, for as many leading parameters as known.
	Mean, SD []float64
	// Modes are the separate modes, where they are known.
	Modes []Mode

	kinds []sampler.Axis // Of the leading parameters, if they are not plain.
}

// Mode is a known mode of a posterior.
type Mode struct {
	Center []float64 // The leading parameters, enough to tell the modes apart.
	Share  float64   // Its part of the evidence.
}

// Find returns the problem with a name such as "eggbox" or "shells-10".
// The error is ErrNoData if the problem needs files that DataFolder lacks.
func Find(name string) (Problem, error) {
	if problem, ok := findHard(name); ok {
		return problem, nil
	}
	if _, ok := union3Fits[name]; ok {
		return union3(name)
	}
	family, suffix, _ := strings.Cut(name, "-")
	d, _ := strconv.Atoi(suffix)
	var problem Problem
	switch build := families[family]; {
	case name == "eggbox":
		problem = eggbox()
	case name == "desi-lcdm":
		problem = desi()
	case family == "random":
		problem = random(d)
	case cores[family] != nil:
		problem = generate(family, d)
	case hierarchies[family] != nil:
		problem = Hierarchy(family, d, 0)
	case hunts[family] != nil:
		problem = newHunt(family, d).problem()
	case build != nil && d >= 2:
		problem = build(d)
	default:
		return Problem{}, fmt.Errorf("no problem is named %q; use eggbox, desi-lcdm, "+
			"desi-union3-lcdm, desi-union3-curved, desi-union3-w0wa, one of random, %s with any number, or one of "+
			"shells, gauss, bent, rosenbrock, rastrigin, loggamma and funnel with a dimension, as in gauss-8",
			name, strings.Join(slices.Concat(Kinds, RuggedKinds, HierarchicalKinds), ", "))
	}
	problem.Name = name
	return problem, nil
}

// Axes describes the parameters to a sampler.
func (p Problem) Axes() []sampler.Axis {
	axes := make([]sampler.Axis, len(p.Min))
	copy(axes, p.kinds)
	for j := range axes {
		axes[j].Name = fmt.Sprint("x", j)
	}
	return axes
}

// Transform writes the parameters at a point of the unit cube into dst.
func (p Problem) Transform(dst, unitCube []float64) []float64 {
	for j, u := range unitCube {
		dst[j] = p.Min[j] + u*(p.Max[j]-p.Min[j])
	}
	return dst
}

// OnUnitCube returns the log-likelihood as a function of the unit cube, for
// one goroutine.
func (p Problem) OnUnitCube() func([]float64) float64 {
	theta := make([]float64, len(p.Min))
	return func(unitCube []float64) float64 { return p.LogLike(p.Transform(theta, unitCube)) }
}

// WithGradient has a function of the unit cube leave its gradient in a history, as a worker that has one would.
// The differences that stand in for it are not counted as calls.
func WithGradient(logLike func([]float64) float64, history *sampler.History) func([]float64) float64 {
	return func(unitCube []float64) float64 {
		point := slices.Clone(unitCube)
		history.Gradient = make([]float64, len(point))
		for j, u := range unitCube {
			above, below := min(u+1e-8, (1+u)/2), max(u-1e-8, u/2)
			point[j] = above
			rise := logLike(point)
			point[j] = below
			history.Gradient[j], point[j] = (rise-logLike(point))/(above-below), u
		}
		return logLike(unitCube)
	}
}

// Sloped is WithGradient for the problem's own function, by its Gradient if it has one.
func (p Problem) Sloped(history *sampler.History) func([]float64) float64 {
	if p.Gradient == nil {
		return WithGradient(p.OnUnitCube(), history)
	}
	theta, gradient := make([]float64, len(p.Min)), make([]float64, len(p.Min))
	widths := floats.SubTo(make([]float64, len(p.Min)), p.Max, p.Min)
	return func(unitCube []float64) float64 {
		p.Gradient(gradient, p.Transform(theta, unitCube))
		floats.Mul(gradient, widths)
		history.Gradient = gradient
		return p.LogLike(theta)
	}
}

// Narrowed cuts the prior to so many sd around the posterior's mean, which must
// be far enough out to leave the evidence integral whole.
func (p Problem) Narrowed(sds float64) Problem {
	p.Min, p.Max = slices.Clone(p.Min), slices.Clone(p.Max)
	for j, sd := range p.SD {
		width := p.Max[j] - p.Min[j]
		p.Min[j], p.Max[j] = max(p.Min[j], p.Mean[j]-sds*sd), min(p.Max[j], p.Mean[j]+sds*sd)
		p.LogEvidence += math.Log(width / (p.Max[j] - p.Min[j]))
	}
	return p
}

// box starts a problem with the same prior on each of d parameters.
func box(d int, low, high float64) Problem {
	return Problem{Min: slices.Repeat([]float64{low}, d), Max: slices.Repeat([]float64{high}, d)}
}

// LogNormal is the log of the normal density.
func LogNormal(x, mean, sd float64) float64 {
	z := (x - mean) / sd
	return -z*z/2 - math.Log(sd*math.Sqrt(2*math.Pi))
}

// integrate applies the midpoint rule, which converges very fast for the
// smooth and well-contained integrands here.
func integrate(low, high float64, f func(float64) float64) float64 {
	const steps = 4000
	sum, step := 0.0, (high-low)/steps
	for i := range steps {
		sum += f(low + (float64(i)+0.5)*step)
	}
	return sum * step
}

// SlowCalls counts the points whose slow coordinates differ from those of the point
// before, as one worker that caches its last slow work would.
func SlowCalls(history *sampler.History, axes []sampler.Axis) (calls int) {
	for number := range history.Told() {
		for j, axis := range axes {
			if axis.Oversample <= 1 && (number == 0 || history.Point(number)[j] != history.Point(number - 1)[j]) {
				calls++
				break
			}
		}
	}
	return calls
}

// Padded adds parameters that are measured to a twentieth of their priors, which
// leaves the evidence as it is.
func (p Problem) Padded(extra int) Problem {
	d, own := len(p.Min), p.LogLike
	p.Gradient = nil
	p.Min, p.Max = slices.Concat(p.Min, make([]float64, extra)), slices.Concat(p.Max, slices.Repeat([]float64{1}, extra))
	p.LogLike = func(theta []float64) float64 {
		sum := own(theta[:d])
		for _, x := range theta[d:] {
			sum += LogNormal(x, 0.5, 0.05)
		}
		return sum
	}
	return p
}
