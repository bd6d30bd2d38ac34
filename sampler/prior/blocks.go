package prior

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// block maps one axis of the cube, or all those of a vector with a joint prior. Its
// methods take whole points: u in the cube, and x of the sampled values. An element
// depends only on the block's parents and on the elements before it.
type block interface {
	axes() span
	// fill writes the block's values.
	fill(x, u []float64)
	// invert writes its coordinates, which are NaN for a value that is unknown or outside the prior.
	invert(u, x []float64)
	logDensity(x []float64) float64
	// pullBack writes its gradient by the cube, and adds its parents' shares to byX.
	pullBack(byU, byX, x, u []float64)
}

// span is the axes from first up to end.
type span struct{ first, end int }

func (s span) axes() span                   { return s }
func (s span) of(point []float64) []float64 { return point[s.first:s.end] }

// single is a parameter that depends at most on its parents.
type single struct {
	span
	law *conditional
}

func (b *single) fill(x, u []float64) {
	if b.law.links == nil { // Most are so, and need no copy of the law.
		x[b.first] = b.law.base.quantile(u[b.first])
		return
	}
	l := b.law.at(x)
	x[b.first] = l.quantile(u[b.first])
}

func (b *single) invert(u, x []float64) {
	u[b.first] = math.NaN()
	if b.law.known(x) {
		l := b.law.at(x)
		u[b.first] = l.locate(x[b.first])
	}
}

func (b *single) logDensity(x []float64) float64 {
	if !b.law.known(x) {
		return math.Inf(-1)
	}
	l := b.law.at(x)
	return l.logDensity(x[b.first])
}

func (b *single) pullBack(byU, byX, x, u []float64) {
	b.pullBackAfter(&built{}, byU, byX, x, u)
}

func (b *single) pullBackAfter(last *built, byU, byX, x, u []float64) {
	if i := b.first; byX[i] != 0 {
		byU[i] = b.law.pullBack(last.at(b.law, x), byX, x, u[i], x[i], byX[i])
	}
}

// sorted is independent draws from one law, in rising order. Each axis places the
// least of the draws that remain.
type sorted struct {
	span
	law *conditional
}

// ranks writes the quantiles of the draws.
func (b *sorted) ranks(dst, u []float64) {
	logAbove := 0.0
	for i := b.first; i < b.end; i++ {
		logAbove += math.Log1p(-offFaces(u[i])) / float64(b.end-i)
		dst[i] = -math.Expm1(logAbove)
	}
}

func (b *sorted) fill(x, u []float64) {
	l, previous := b.law.at(x), math.Inf(-1)
	b.ranks(x, u)
	for i := b.first; i < b.end; i++ {
		previous = max(l.quantile(x[i]), previous)
		x[i] = previous
	}
}

func (b *sorted) invert(u, x []float64) {
	if !b.law.known(x) {
		fill(b.of(u), math.NaN())
		return
	}
	l, before := b.law.at(x), 0.0
	for i := b.first; i < b.end; i++ {
		logAbove := math.Log1p(-l.locate(x[i]))
		u[i], before = offFaces(-math.Expm1(float64(b.end-i)*(logAbove-before))), logAbove
		if i > b.first && x[i] < x[i-1] {
			u[i] = math.NaN()
		}
	}
}

func (b *sorted) logDensity(x []float64) float64 {
	if !b.law.known(x) || !slices.IsSorted(b.of(x)) {
		return math.Inf(-1)
	}
	l := b.law.at(x)
	sum, _ := math.Lgamma(float64(b.end - b.first + 1))
	for _, value := range b.of(x) {
		sum += l.logDensity(value)
	}
	return sum
}

func (b *sorted) pullBack(byU, byX, x, u []float64) {
	b.ranks(byU, u)
	l, later := b.law.at(x), 0.0
	for i := b.end - 1; i >= b.first; i-- {
		rank := offFaces(byU[i])
		later += b.law.pullBack(&l, byX, x, rank, x[i], byX[i]) * (1 - rank)
		byU[i] = later / (float64(b.end-i) * (1 - offFaces(u[i])))
	}
}

// simplex is a Dirichlet vector. Each axis breaks a share off what remains of 1. The
// last element takes the rest, so its axis is spare: nothing depends on it.
type simplex struct {
	span
	shares []beta
}

// simplexTolerance lets the rounded values of a chain file count as summing to 1.
const simplexTolerance = 1e-4

func (b *simplex) fill(x, u []float64) {
	rest := 1.0
	for k, share := range b.shares {
		v := offFaces(u[b.first+k])
		taken, left := share.split(v, 1-v)
		x[b.first+k], rest = max(rest*taken, tiny), rest*left
	}
	x[b.end-1] = max(rest, tiny)
}

func (b *simplex) invert(u, x []float64) {
	u, x = b.of(u), b.of(x)
	fill(u, math.NaN())
	sum := floats.Sum(x)
	if math.Abs(sum-1) > simplexTolerance {
		return
	}
	// What remains after each element has more digits as a sum than as a difference.
	after := slices.Clone(x[1:])
	for k := len(after) - 2; k >= 0; k-- {
		after[k] += after[k+1]
	}
	rest := 1.0
	for k, share := range b.shares {
		if rest -= x[k]; math.IsNaN(sum) {
			after[k] = rest
		}
		switch whole := x[k] + after[k]; {
		case !(x[k] >= 0 && after[k] >= 0):
			return
		case x[k] <= after[k]:
			u[k] = offFaces(share.cdf(x[k] / max(whole, tiny)))
		default:
			u[k] = offFaces(1 - beta{a: share.b, b: share.a}.cdf(after[k]/whole))
		}
	}
	if !math.IsNaN(sum) {
		u[len(u)-1] = 0.5
	}
}

// logDensity is that of all the elements but the last, as scipy's is.
func (b *simplex) logDensity(x []float64) float64 {
	x = b.of(x)
	if !(math.Abs(floats.Sum(x)-1) <= simplexTolerance) || slices.Min(x) < 0 {
		return math.Inf(-1)
	}
	last := len(x) - 1
	sum := logPower(max(x[last], tiny), b.shares[last-1].b-1)
	for k, share := range b.shares {
		sum += logPower(max(x[k], tiny), share.a-1) - share.logNorm
	}
	return sum
}

func (b *simplex) pullBack(byU, byX, x, _ []float64) {
	byU[b.end-1] = 0
	rest, byRest := x[b.end-1], byX[b.end-1]
	for k, share := range slices.Backward(b.shares) {
		i := b.first + k
		taken, left := x[i]/(x[i]+rest), rest/(x[i]+rest)
		rest += x[i]
		logDensity := logPower(taken, share.a-1) + logPower(left, share.b-1) - share.logNorm
		byU[i] = (byX[i] - byRest) * rest * math.Exp(-logDensity)
		byRest = byX[i]*taken + byRest*left
	}
}

// correlated is a multivariate normal vector: mean + scale × (factor z).
type correlated struct {
	span
	laws   []conditional
	factor [][]float64 // The rows of the covariance's Cholesky factor, up to the diagonal.
}

func (b *correlated) scores(z, u []float64) {
	for k, coordinate := range b.of(u) {
		z[k] = normal{}.quantile(offFaces(coordinate))
	}
}

func (b *correlated) fill(x, u []float64) {
	z := b.of(x)
	b.scores(z, u)
	for k, row := range slices.Backward(b.factor) {
		mean, scale := b.laws[k].placement(x)
		z[k] = anyNumber.hold(mean + scale*floats.Dot(row, z[:k+1]))
	}
}

// whiten writes the scores that give the values, and returns the log of the map's determinant.
func (b *correlated) whiten(z, x []float64) (logDeterminant float64) {
	for k, row := range b.factor {
		mean, scale := b.laws[k].placement(x)
		z[k] = ((x[b.first+k]-mean)/scale - floats.Dot(row[:k], z[:k])) / row[k]
		logDeterminant += math.Log(scale) + math.Log(row[k])
	}
	return logDeterminant
}

func (b *correlated) invert(u, x []float64) {
	z := b.of(u)
	b.whiten(z, x)
	for k, score := range z {
		if z[k] = math.NaN(); finite(score) {
			z[k] = offFaces(normal{}.cdf(score))
		}
	}
}

func (b *correlated) logDensity(x []float64) float64 {
	z := make([]float64, len(b.factor))
	sum := -b.whiten(z, x) - floats.Dot(z, z)/2 - float64(len(z))*logSqrt2Pi
	if math.IsNaN(sum) {
		return math.Inf(-1)
	}
	return sum
}

func (b *correlated) pullBack(byU, byX, x, u []float64) {
	z, byZ := make([]float64, len(b.factor)), b.of(byU)
	b.scores(z, u)
	clear(byZ)
	for k, row := range b.factor {
		_, scale := b.laws[k].placement(x)
		b.laws[k].pullBackPlacement(byX, floats.Dot(row, z[:k+1]), byX[b.first+k])
		floats.AddScaled(byZ[:k+1], scale*byX[b.first+k], row)
	}
	for k, score := range z {
		byZ[k] *= math.Exp(-normal{}.logDensity(score))
	}
}

func fill(values []float64, value float64) {
	for i := range values {
		values[i] = value
	}
}
