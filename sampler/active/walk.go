package active

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/nestling/nestling/emulator"
	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/sampler"
	"github.com/nestling/nestling/sampler/mcmc"
)

// climb climbs a basin's mean from its best point, by Newton's method within
// the trusted region. The columns of shape are the axes of the Gaussian there.
func (l *Learner) climb(b *Basin) (peak []float64, shape *mat.Dense) {
	d, model := l.dimensions(), &b.Patch.Model
	peak = slices.Clone(l.Observations[b.Top].Point)
	height := model.Means(linalg.PointsOf(peak, d), 1)[0][0] + b.Patch.Offset
	for range 8 {
		gradient := model.Gradient(peak)
		shape = l.curvature(b, peak, gradient)
		var along, step mat.VecDense
		along.MulVec(shape.T(), mat.NewVecDense(d, gradient))
		step.MulVec(shape, &along)

		trials, trial := linalg.NewPoints(d, 12), make([]float64, d)
		for i := range trials.Count {
			floats.AddScaledTo(trial, peak, math.Pow(0.6, float64(i)), step.RawVector().Data)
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
// None is much longer than the training points reach.
func (l *Learner) curvature(b *Basin, point, gradient []float64) *mat.Dense {
	const step = 1e-4
	d, model := l.dimensions(), &b.Patch.Model
	factor := mat.NewDense(d, d, model.Frame.Factor)
	changes, moved := mat.NewDense(d, d, nil), make([]float64, d)
	for j := range d {
		floats.AddScaledTo(moved, point, step, mat.Col(nil, j, factor))
		changes.SetCol(j, floats.SubTo(moved, gradient, model.Gradient(moved)))
	}
	changes.Mul(factor.T(), changes)
	precision := mat.NewSymDense(d, nil)
	for i := range d {
		for j := range i + 1 {
			precision.SetSym(i, j, (changes.At(i, j)+changes.At(j, i))/(2*step))
		}
	}
	var eigen mat.EigenSym
	if !eigen.Factorize(precision, true) {
		return factor
	}
	shape := new(mat.Dense)
	eigen.VectorsTo(shape)
	values := eigen.Values(nil)
	shape.Apply(func(_, j int, entry float64) float64 { return entry / math.Sqrt(max(math.Abs(values[j]), 0.25)) }, shape)
	shape.Mul(factor, shape)
	return shape
}

// scatter places walkers: half of them around the peak, and half on the basin's
// own points, so that every mode that it knows gets some.
func (l *Learner) scatter(b *Basin, peak []float64, shape *mat.Dense, count int, temperature float64, random *rand.Rand) *linalg.Points {
	d, model := l.dimensions(), &b.Patch.Model
	var high []int
	for i, value := range model.Outputs[0] {
		if b.Best-b.Patch.Offset-value < temperature*l.depth(5) {
			high = append(high, i)
		}
	}
	walkers, point, normal := linalg.NewPoints(d, count), make([]float64, d), make([]float64, d)
	for i := range count {
		center, scale := peak, math.Sqrt(temperature*[]float64{1, 3, 10}[i%3])
		if i%2 == 1 && high != nil {
			start := high[i/2%len(high)]
			center, scale = model.Points[start*d:(start+1)*d], scale*random.Float64()/2
		}
		for j := range normal {
			normal[j] = scale * random.NormFloat64()
		}
		for j := range point {
			point[j] = center[j] + linalg.Dot(normal, shape.RawRowView(j))
		}
		walkers.Set(i, l.fold(point))
	}
	return walkers
}

// walk moves walkers under a patch's posterior, each at its own temperature, and returns their values.
func (l *Learner) walk(patch *emulator.Patch, walkers *linalg.Points, temperatures []float64, steps int, random *rand.Rand) []float64 {
	logPosteriors := func(points *linalg.Points) []float64 { return l.logPosteriors(patch, points) }
	return mcmc.Evolve(walkers, temperatures, sampler.PeriodicAxes(l.Axes), steps, logPosteriors, random)
}
