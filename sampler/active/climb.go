package active

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/nestling/nestling/emulator"
	"github.com/nestling/nestling/internal/geometry"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/mcmc"
)

// climb climbs a basin's mean from its best point, by Newton's method within
// the trusted region. It also returns the Gaussian there.
func (l *Learner) climb(b *Basin) (peak []float64, shape geometry.Basis) {
	d, model := l.dimensions(), &b.Patch.Model
	peak = slices.Clone(l.Observations[b.Top].Point)
	height := model.Means(linalg.PointsOf(peak, d), 1)[0][0] + b.Patch.Offset
	for range 8 {
		gradient := model.Gradient(peak)
		shape = l.curvature(b, peak, gradient)
		step := shape.Combine(shape.Along(gradient))

		trials, trial := linalg.NewPoints(d, 12), make([]float64, d)
		for i := range trials.Count {
			floats.AddScaledTo(trial, peak, math.Pow(0.6, float64(i)), step)
			for j, u := range trial {
				if !l.Axes[j].Periodic {
					trial[j] = min(max(u, peak[j]/20), 1-(1-peak[j])/20)
				}
			}
			trials.Set(i, l.fold(trial))
		}
		heights := l.logPosteriors(&b.Patch, trials)
		best := floats.MaxIdx(heights)
		if !(heights[best] > height+1e-7) {
			break
		}
		peak, height = trials.Point(peak, best), heights[best]
	}
	return peak, shape
}

// curvature returns the axes of the Gaussian that the mean resembles at a point.
// None is more than twice as long as the training points are spread.
func (l *Learner) curvature(b *Basin, point, gradient []float64) geometry.Basis {
	const step = 1e-4 // The mean has no noise, so a difference can be short.
	model := &b.Patch.Model
	basis, hessian := model.Frame.Basis(), mat.NewSymDense(len(point), nil)
	var changes [][]float64
	for i, axis := range basis {
		changes = append(changes, basis.Along(geometry.Moved(gradient, -1, model.Gradient(geometry.Moved(point, step, axis)))))
		for j := range i + 1 {
			hessian.SetSym(i, j, (changes[i][j]+changes[j][i])/(2*step))
		}
	}
	axes, _, curvatures := basis.Diagonalize(hessian)
	if axes == nil {
		return basis
	}
	for k, axis := range axes {
		floats.Scale(1/math.Sqrt(max(math.Abs(curvatures[k]), 0.25)), axis)
	}
	return axes
}

// scatter places walkers: half of them around the peak, and half on the basin's
// own points, so that every mode that it knows gets some.
func (l *Learner) scatter(b *Basin, peak []float64, shape geometry.Basis, count int, temperature float64, random *rand.Rand) *linalg.Points {
	d, model := l.dimensions(), &b.Patch.Model
	var high []int
	for i, value := range model.Outputs[0] {
		if b.Best-b.Patch.Offset-value < temperature*l.depth(5) {
			high = append(high, i)
		}
	}
	walkers, normal := linalg.NewPoints(d, count), make([]float64, d)
	for i := range count {
		center, scale := peak, math.Sqrt(temperature*[]float64{1, 3, 10}[i%3])
		if i%2 == 1 && high != nil {
			start := high[i/2%len(high)]
			center, scale = model.Points[start*d:(start+1)*d], scale*random.Float64()/2
		}
		for j := range normal {
			normal[j] = scale * random.NormFloat64()
		}
		walkers.Set(i, l.fold(geometry.Moved(center, 1, shape.Combine(normal))))
	}
	return walkers
}

// walk moves walkers under a patch's posterior, each at its own temperature, and returns their values.
func (l *Learner) walk(patch *emulator.Patch, walkers *linalg.Points, temperatures []float64, steps int, random *rand.Rand) []float64 {
	logPosteriors := func(points *linalg.Points) []float64 { return l.logPosteriors(patch, points) }
	return mcmc.Evolve(walkers, temperatures, sampler.PeriodicAxes(l.Axes), steps, logPosteriors, random)
}
