package classic

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/mathext"

	"github.com/nestling/nestling/internal/linalg"
	"github.com/nestling/nestling/internal/logspace"
	"github.com/nestling/nestling/sampler/bound"
	"github.com/nestling/nestling/sampler/importance"
)

// The methods work on a chart where the prior is a standard normal. It has no
// edges, so every maximum is a stationary point, and a parameter that the data
// leave free is exactly Gaussian. A periodic axis is only stretched, to the
// length at which its prior has that normal's height.
var (
	period    = math.Sqrt(2 * math.Pi)
	logPeriod = math.Log(period)
)

// position is where a point of the history lies on the chart.
func (r *Run) position(number int) []float64 {
	y := slices.Clone(r.history.Point(number))
	for j, u := range y {
		if y[j] = u * period; !r.Axes[j].Periodic {
			y[j] = mathext.NormalQuantile(u)
		}
	}
	return y
}

// unitCube is the inverse of position. It reports false if rounding has put the
// point on a face, from which it is then moved inside.
func (r *Run) unitCube(y []float64) ([]float64, bool) {
	point := make([]float64, len(y))
	for j := range y {
		if point[j] = y[j]/period - math.Floor(y[j]/period); !r.Axes[j].Periodic {
			point[j] = math.Erfc(-y[j]/math.Sqrt2) / 2
		}
	}
	inside := bound.InCube(point)
	for j, u := range point {
		if point[j] = min(u, 1-0x1p-53); !(u > 0) {
			point[j] = bound.MinWidth
		}
	}
	return point, inside
}

func (r *Run) logPrior(y []float64) float64 {
	sum := -float64(len(y)) * logPeriod
	for j, x := range y {
		if !r.Axes[j].Periodic {
			sum -= x * x / 2
		}
	}
	return sum
}

// logLike takes a failed call for an excluded point.
func (r *Run) logLike(number int) float64 {
	if !r.history.Allowed(number) {
		return logspace.Zero
	}
	return r.history.LogLikes[number]
}

// height is the log of likelihood times prior, on the chart.
func (r *Run) height(number int) float64 { return r.logLike(number) + r.logPrior(r.position(number)) }

// offset is the shortest way between two positions.
func (r *Run) offset(from, to []float64) []float64 {
	way := floats.SubTo(make([]float64, len(to)), to, from)
	for j := range way {
		if r.Axes[j].Periodic {
			way[j] -= period * math.RoundToEven(way[j]/period)
		}
	}
	return way
}

func moved(from []float64, scale float64, way []float64) []float64 {
	return floats.AddScaledTo(make([]float64, len(from)), from, scale, way)
}

// frame holds the axes of a Gaussian, each one standard deviation long.
type frame [][]float64

// combine is the sum of the axes, each times its coefficient.
func (f frame) combine(coefficients []float64) []float64 {
	sum := make([]float64, len(f))
	for k, axis := range f {
		floats.AddScaled(sum, coefficients[k], axis)
	}
	return sum
}

// scaled returns the principal axes times a scale, with none longer than the prior's.
func (f frame) scaled(scale float64) frame {
	d := len(f)
	var svd mat.SVD
	if !svd.Factorize(mat.NewDense(d, d, slices.Concat(f...)), mat.SVDFullV) {
		return f
	}
	var directions mat.Dense
	svd.VTo(&directions)
	principal := make(frame, d)
	for k, width := range svd.Values(nil) {
		principal[k] = mat.Col(nil, k, &directions)
		floats.Scale(min(max(scale*width, bound.MinWidth), 1), principal[k])
	}
	return principal
}

// separate turns the frame within its Gaussian, until its last axes change only the
// quick coordinates. Vectors that are given along the frame turn with it.
func (f frame) separate(quick []int, along ...[]float64) {
	pivot := 0
	for j := range f {
		if slices.Contains(quick, j) {
			continue
		}
		for k := pivot + 1; k < len(f); k++ {
			length := math.Hypot(f[pivot][j], f[k][j])
			if length == 0 {
				continue
			}
			cos, sin := f[pivot][j]/length, f[k][j]/length
			turn := func(a, b *float64) { *a, *b = cos**a+sin**b, cos**b-sin**a }
			for i := range f {
				turn(&f[pivot][i], &f[k][i])
			}
			for _, vector := range along {
				if vector != nil {
					turn(&vector[pivot], &vector[k])
				}
			}
			f[k][j] = 0
		}
		pivot++
	}
}

// factor is the Cholesky factor of the covariance.
func (f frame) factor() []float64 {
	return linalg.PointsOf(slices.Concat(f...), len(f)).Orthonormalize(slices.Repeat([]float64{bound.MinWidth}, len(f)))
}

func (f frame) logVolume() float64 { return linalg.LogDiagonal(f.factor(), len(f)) }

// gaussians is an even mixture of Gaussians around a point of the history.
func (r *Run) gaussians(center int, frames []frame) importance.Mixture {
	d := len(r.Axes)
	mixture := importance.Mixture{Chart: importance.Chart{Cuts: make([]float64, d), Probit: make([]bool, d)}}
	for _, f := range frames {
		mean, factor := r.position(center), f.factor()
		for j, axis := range r.Axes {
			if mixture.Chart.Probit[j] = !axis.Periodic; axis.Periodic {
				mixture.Chart.Cuts[j], mean[j] = r.history.Point(center)[j]-0.5, 0.5
				floats.Scale(1/period, factor[j*d:(j+1)*d])
			}
		}
		mixture.Components = append(mixture.Components, importance.Component{
			Weight: 1 / float64(len(frames)), Mean: mean, Factor: factor, Whiten: linalg.InvertLower(factor, d),
		})
	}
	return mixture
}

// slopes are the derivatives of the unit cube's coordinates by the chart's.
func (r *Run) slopes(point []float64) []float64 {
	slopes := make([]float64, len(point))
	for j, u := range point {
		if slopes[j] = 1 / period; !r.Axes[j].Periodic {
			slopes[j] *= math.Exp(-math.Pow(mathext.NormalQuantile(u), 2) / 2)
		}
	}
	return slopes
}
